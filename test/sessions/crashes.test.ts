import { join } from "node:path";
import { expect, test } from "vitest";
import { agentScratch, awaitFile, background, bash, count, latch, userText } from "../support/sessions.ts";
import { Database } from "../support/sqlite.js";
import { isAlive, limitFileSize, linuxTest, until } from "../support/wakeful.ts";

const JOB = `echo x >> runs; ${awaitFile("go")}; echo built; touch ended; exit 5`;

async function sleepingSession(config = "") {
  const opening = [{ calls: [background(JOB)] }, "Waiting."];
  const agent = await agentScratch(({ round }) => opening[round] ?? "Told.", { config });
  const session = await agent.start();
  await agent.reaches(session, "waiting");
  await until(() => agent.wakeful.read("runs"));
  return { ...agent, session };
}

async function expectToldOnce({ model, wakeful, settled, session }) {
  expect(await settled(session)).toMatchObject({ status: "idle", last_text: "Told." });
  const history = userText(model.requests.at(-1));
  expect(count(history, "<cp:shell-exit")).toBe(1);
  expect(history).toMatch(/exit_code="5"[\s\S]*\nbuilt/);
  expect(model.count).toBe(3);
  expect(wakeful.read("runs")).toBe("x\n");
  expect(await wakeful.events("shell.watch_exit")).toHaveLength(1);
}

test("a killed daemon comes back with nobody there, and the command ends after that", async () => {
  const agent = await sleepingSession();
  const { wakeful, model } = agent;
  await wakeful.kill("daemon");
  const bystander = wakeful.connect({ start: false });
  await until(() => bystander.call("daemon_status", {}).catch(() => false));
  wakeful.write("go", "");
  await until(() => model.count === 3);
  await expectToldOnce(agent);
});

test("a command that ends while the daemon is dead is reported once, through three more restarts", async () => {
  const agent = await sleepingSession("[daemon]\nrespawn = false");
  const { wakeful } = agent;
  await wakeful.kill("daemon");
  wakeful.write("go", "");
  await until(() => wakeful.read("ended") !== undefined);
  await expectToldOnce(agent);
  for (let restart = 0; restart < 3; restart++) await wakeful.kill("daemon");
  await expectToldOnce(agent);
});

test("a streaming ask outlasts the daemon, and its foreground command gets its real result", async () => {
  const { model, wakeful } = await agentScratch([{ calls: [bash(JOB)] }, "Told."]);
  const ask = wakeful.start(["ask", "go"]);
  await until(() => wakeful.read("runs"));
  await wakeful.kill("daemon");
  wakeful.write("go", "");
  expect(await ask.done).toMatchObject({ code: 0, stdout: "Told.\n" });
  expect(model.requests[1].results[0].text).toMatch(/^\[\w+ exited 5\]\nbuilt/);
  expect(wakeful.read("runs")).toBe("x\n");
});

test.each([false, true])("any actor may be terminated (by hanging: %s) while a session sleeps", async (hang) => {
  const agent = await sleepingSession(hang ? "[daemon]\nheartbeat_s = 0.3" : "");
  const { wakeful } = agent;
  const names = ["turn-loop", "shell-host", "event-sources"];
  await Promise.all(names.map((name) => wakeful.call("restart_actor", { name, hang })));
  wakeful.write("go", "");
  await expectToldOnce(agent);
  const restarted = async () =>
    (await wakeful.call("daemon_status")).actors.filter(({ restarts, state }) => restarts > 0 && state === "running");
  await expect.poll(async () => (await restarted()).map(({ name }) => name).sort()).toEqual(names.sort());
});

test("a command lost with its keeper is told once as LOST, and the next command works", async () => {
  const { model, wakeful, start, settled, reaches } = await agentScratch([
    { calls: [background(JOB)] },
    "Waiting.",
    { calls: [bash("echo alive")] },
    "done",
  ]);
  const session = await start();
  await reaches(session, "waiting");
  await until(() => wakeful.read("runs"));
  await wakeful.kill("keeper");
  await settled(session);
  expect(model.requests[2].text).toMatch(/status="indeterminate"[\s\S]*LOST/);
  expect(count(userText(model.requests[3]), "LOST")).toBe(1);
  expect(model.requests[3].results[0].text).toContain("alive");
  expect((await wakeful.call("shell_list")).find(({ command }) => command === JOB)).toMatchObject({
    status: "indeterminate",
    exit_code: null,
  });
  expect(wakeful.read("runs")).toBe("x\n");
  // When it ended is not known, so neither is how long it took.
  expect((await wakeful.cli(["shell", "list"])).stdout).toMatch(/indeterminate +\w+ ago +echo x/);
});

test("a crash while the wake's request is in flight sends the same history again", async () => {
  const never = latch();
  const replies = [{ calls: [background("echo built")] }, "Waiting."];
  let held = false;
  const { model, wakeful, start, settled } = await agentScratch(({ round, text }) => {
    if (!text.includes("shell-exit")) return replies[round];
    if (held) return "Told.";
    held = true;
    return { text: "Half a thou", hold: never.opened };
  });
  const session = await start();
  await until(() => held);
  await wakeful.kill("daemon");
  expect((await settled(session)).last_text).toBe("Told.");
  const [cut, again] = model.requests.slice(-2);
  expect(again.messages).toEqual(cut.messages);
  expect(await wakeful.events("session.recovered")).toHaveLength(1);
  expect(await wakeful.events("permissions.mode_changed")).toEqual([]);
});

test("after a crash among parallel calls, a shell call gets its real result and any other is not run again", async () => {
  const calls = [bash("echo first"), bash(JOB), { name: "mcp__db__hang", input: {} }];
  const server = JSON.stringify([join(import.meta.dirname, "../tools/mcp-server.js")]);
  const config = `[mcp_servers.db]\ncommand = "${process.execPath}"\nargs = ${server}`;
  const { model, wakeful, start, settled } = await agentScratch([{ calls }, "done"], { config });
  const session = await start();
  await until(async () => wakeful.read("runs") && (await wakeful.events("core.tool.post")).length === 1);
  await wakeful.kill("daemon");
  wakeful.write("go", "");
  await settled(session);
  const [first, job, hung] = model.requests[1].results;
  expect(first.text).toContain("first");
  expect(job.text).toMatch(/^\[\w+ exited 5\]\nbuilt/);
  expect(hung.text).toContain("Outcome unknown");
  expect(wakeful.read("runs")).toBe("x\n");
});

linuxTest("with no room to write, a session pauses visibly, starts nothing, and carries on once there is", async () => {
  const reply = latch();
  const { model, wakeful, start, settled, show } = await agentScratch([
    { text: "x", hold: reply.opened, calls: [bash("touch ran")] },
    "done",
  ]);
  const session = await start();
  await until(() => model.count === 1);
  const { pid } = await wakeful.call("daemon_status");
  limitFileSize(pid, 1);
  reply.open();
  await expect.poll(() => show(session)).toMatchObject({ status: "paused", stop_kind: "storage" });
  expect(await wakeful.call("session_list")).toMatchObject([{ status: "paused", stop_kind: "storage" }]);
  await expect(wakeful.call("session_send", { session, text: "hello" })).rejects.toThrow(/507: .*disk space/);
  expect(wakeful.read("ran")).toBeUndefined();

  limitFileSize(pid, "unlimited");
  expect(await settled(session)).toMatchObject({ status: "idle", last_text: "done" });
  expect(wakeful.read("ran")).toBe("");
  expect(isAlive(pid)).toBe(true);
});

test("a session whose stored history is unreadable is set aside, and others carry on", async () => {
  const { wakeful, start, settled } = await agentScratch(() => "fine");
  const broken = await start();
  await settled(broken);
  await wakeful.cli(["daemon", "stop"]);
  const database = new Database(join(wakeful.home, "wakeful.db"));
  database.exec("UPDATE session_entries SET step = '{' WHERE position = 2");
  database.close();

  await wakeful.call("session_send", { session: broken, text: "again" });
  expect(await settled(broken)).toMatchObject({ status: "paused", stop_kind: "crash" });
  expect((await settled(await start())).status).toBe("idle");
});
