import { spawn } from "node:child_process";
import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Database } from "../support/sqlite.js";
import { HAS_PROC, isAlive, scratch, until } from "../support/wakeful.ts";
import { agent, crashBeforeSending, eventsAbout, GATE, pidsIn } from "./support.ts";

const NO_RESPAWN = "[daemon]\nrespawn = false\n";
const COUNTED = `echo x >> count; echo before; ${GATE}; echo after; exit 5`;
const daemonPidOf = async (wakeful) => (await wakeful.call("daemon_status")).pid;

/** Changes a stored command while no daemon runs. */
function rewrite(wakeful, id, change) {
  const database = new Database(join(wakeful.home, "wakeful.db"));
  const record = JSON.parse(database.prepare("SELECT record FROM commands WHERE id = ?").pluck().get(id));
  change(record, database);
  database.prepare("UPDATE commands SET record = ? WHERE id = ?").run(JSON.stringify(record), id);
  database.close();
}

test("commands outlive the daemon, whether they end before or after it is back", async () => {
  const wakeful = scratch({ config: NO_RESPAWN });
  const [early, late] = [agent(wakeful), agent(wakeful)];
  const started = [await early.bash(COUNTED, { background: true }), await late.bash(COUNTED, { background: true })];
  const limited = await wakeful.call("command_start", { command: "sleep 100", timeout_s: 1 });
  await wakeful.kill("daemon");
  early.open();
  await until(() => !isAlive(started[0].pid) && !isAlive(limited.pid));
  await daemonPidOf(wakeful);
  late.open();

  for (const [index, owner] of [early, late].entries()) {
    const { id } = started[index];
    expect(await owner.nextNotices()).toMatchObject([
      { attributes: { id, exit_code: 5 }, text: expect.stringMatching(/before\nafter$/) },
    ]);
    expect(owner.read("count")).toBe("x\n");
  }
  await wakeful.kill("daemon");
  expect([await early.notices(), await late.notices()]).toEqual([[], []]);
  expect(await wakeful.events("shell.watch_exit")).toHaveLength(3);
  expect((await wakeful.call("shell_wait", { id: limited.id })).status).toBe("timed_out");
});

test("a foreground call and a pty ride out the death of the actor and of the daemon", async () => {
  const wakeful = scratch();
  const { bash, call, read, open, notices } = agent(wakeful);
  const { id } = await call("shell_spawn", { command: 'while read -r line; do echo "got $line"; done', pty: true });
  const result = bash(`echo x >> count; ${GATE}; export AFTER=all; echo done`);
  await until(() => read("count"));
  await wakeful.call("restart_actor", { name: "shell-host" });
  await call("shell_write", { id, text: "one\n" }, { requestId: "write" });
  await wakeful.kill("daemon");
  await call("shell_write", { id, text: "one\n" }, { requestId: "write" });
  await call("shell_write", { id, text: "two\n", eof: true });
  open();

  expect(await result).toMatchObject({ exit_code: 0, output: "done\n" });
  expect((await call("shell_wait", { id, offset: 0 })).output).toBe("one\ngot one\ntwo\ngot two\n");
  expect([read("count"), (await bash("echo $AFTER")).output, await notices()]).toEqual(["x\n", "all\n", []]);
  expect(
    (await wakeful.events("shell.notice")).filter(({ payload }) => payload.reason === "host-restarted"),
  ).toHaveLength(2);
});

test("with the keeper, commands are lost: each is told once, stopped, and not run again", async () => {
  const wakeful = scratch();
  const [watcher, spawner, waiter] = [agent(wakeful), agent(wakeful), agent(wakeful)];
  const watched = await watcher.bash(`setsid sleep 100 & echo $!; ${COUNTED}`, { background: true });
  const spawned = await spawner.call("shell_spawn", { command: "sleep 100" });
  const foreground = waiter.bash(COUNTED);
  const [escaped] = pidsIn((await watcher.wait(watched.id, { until: "before" })).output);
  const attached = wakeful.start(["run", "echo up; sleep 100"]);
  await until(() => waiter.read("count") && attached.stdout);
  await wakeful.kill("keeper");

  const lost = { status: "indeterminate", exit_code: null, terminated: expect.stringContaining("keeper died") };
  expect(await foreground).toMatchObject(lost);
  expect(await attached.done).toMatchObject({ code: 125, stderr: expect.stringContaining("indeterminate") });
  expect(await watcher.nextNotices()).toMatchObject([
    { channel: "shell-exit", text: expect.stringMatching(/^LOST.*indeterminate.*before$/s) },
  ]);
  expect(await spawner.nextNotices()).toMatchObject([
    { channel: "shell-notice", attributes: { reason: "host-crash", id: spawned.id } },
  ]);
  expect(await eventsAbout(wakeful, "shell.watch_exit", watched.id)).toMatchObject([lost]);
  expect([watched.pid, spawned.pid, escaped].filter(isAlive)).toEqual([]);
  expect([watcher.read("count"), waiter.read("count"), await waiter.notices()]).toEqual(["x\n", "x\n", []]);
  expect((await waiter.bash("echo next")).output).toBe("next\n");
});

test("an exit that the keeper wrote down outlives it, and pids that passed to a stranger are left alone", async ({
  onTestFinished,
}) => {
  const wakeful = scratch({ config: NO_RESPAWN });
  const [finished, lost] = [agent(wakeful), agent(wakeful)];
  const [first, second] = [
    await finished.bash(COUNTED, { background: true }),
    await lost.bash("exec sleep 100", { background: true }),
  ];
  const { keeper_pid } = await wakeful.call("daemon_status");
  await wakeful.kill("daemon");
  finished.open();
  await until(() => existsSync(join(wakeful.home, "shell/exits", first.id)));
  for (const pid of [keeper_pid, second.pid]) process.kill(pid, "SIGKILL");

  // `ps` gives start times to the second, and no pid comes round again in one.
  if (!HAS_PROC) await new Promise((resolve) => setTimeout(resolve, 1000));
  const stranger = spawn("sleep", ["100"], { detached: true, env: wakeful.env });
  onTestFinished(() => void stranger.kill());
  rewrite(wakeful, second.id, (record) => {
    for (const named of [record.keeper, record.leader, record.command]) named.pid = stranger.pid;
  });

  expect(await finished.wait(first.id)).toMatchObject({ status: "exited", exit_code: 5, output: "before\nafter\n" });
  expect((await lost.wait(second.id)).status).toBe("indeterminate");
  await lost.call("shell_kill", { id: second.id });
  expect([stranger.exitCode, stranger.signalCode, isAlive(stranger.pid)]).toEqual([null, null, true]);
  expect(readdirSync(join(wakeful.home, "shell/exits"))).toEqual([]);
});

test("a command that a crash kept from reaching the keeper is started by the repeat of its request", async () => {
  const wakeful = scratch({ config: NO_RESPAWN });
  const { bash, read } = agent(wakeful);
  const { id } = await bash("sleep 100", { background: true });
  await wakeful.kill("daemon");
  const unsent = process.getBuiltinModule("node:crypto").hash("sha256", "unsent").slice(0, 12);
  rewrite(wakeful, id, (record, database) => {
    const copy = {
      ...record,
      phase: "recorded",
      leader: undefined,
      command: { ...record.command, id: unsent, pid: null },
    };
    const insert = database.prepare("INSERT INTO commands (id, owner, project, record) VALUES (?, ?, ?, ?)");
    insert.run(unsent, record.identity.owner, record.project, JSON.stringify(copy));
  });
  expect(await bash("echo x >> count; exit 5", {}, { requestId: "unsent" })).toMatchObject({
    id: unsent,
    exit_code: 5,
  });
  expect(read("count")).toBe("x\n");
});

test("and so is one whose idle keeper has left since", async () => {
  const wakeful = scratch({ config: NO_RESPAWN });
  const { id, repeat } = await crashBeforeSending(wakeful, "echo x >> count; exit 5");
  expect(await repeat()).toMatchObject({ id, status: "exited", exit_code: 5 });
  expect(wakeful.read("count")).toBe("x\n");
});

test("the keeper brings back a daemon that crashed, but not one that was stopped, and leaves with its last command", async () => {
  const wakeful = scratch();
  const { bash, open, wait } = agent(wakeful);
  const { id } = await bash(COUNTED, { background: true });
  const isUp = async () => (await wakeful.cli(["daemon", "status"])).code === 0;
  const { keeper_pid } = await wakeful.call("daemon_status");
  await wakeful.kill("daemon");
  await until(isUp);

  // A keeper whose socket was deleted is found again.
  rmSync(join(wakeful.home, "run/keeper.sock"));
  await wakeful.call("restart_actor", { name: "shell-host" });
  await until(async () => (await wakeful.call("daemon_status")).keeper_pid === keeper_pid);

  expect((await wakeful.call("daemon_stop")).commands_running).toBe(1);
  open();
  await until(() => wakeful.processes().length === 0, "the keeper to leave");
  expect(existsSync(join(wakeful.home, "run/keeper.sock"))).toBe(false);
  await daemonPidOf(wakeful);
  expect((await wait(id)).exit_code).toBe(5);
});

test("stopping the daemon with its commands leaves nothing", async () => {
  const wakeful = scratch();
  const { id } = await wakeful.call("command_start", { command: "sleep 100" });
  await wakeful.call("bash", { command: "sleep 100 &" });
  expect((await wakeful.call("daemon_stop", { kill_commands: true })).commands_running).toBe(0);
  await until(() => wakeful.processes().length === 0);
  expect(await wakeful.call("shell_wait", { id })).toMatchObject({
    status: "stopped",
    terminated: expect.stringContaining("--kill-commands"),
  });
});
