import { spawn } from "node:child_process";
import { describe, expect, test } from "vitest";
import { scriptedModel } from "../support/model/vitest.ts";
import { HAS_PROC, isAlive, scratch, sharedScratch, until } from "../support/wakeful.ts";
import { agent, pidsIn } from "./support.ts";

const wakeful = sharedScratch();

const OUT_OF_GROUP = [
  "setsid sleep 120 >/dev/null 2>&1 & echo $!; sleep 0.1",
  "env -i SCRATCH_ROOT=$SCRATCH_ROOT setsid sleep 120 >/dev/null 2>&1 & echo $!; sleep 0.1",
];

describe.concurrent("processes", () => {
  test.for([
    "(sleep 120 & echo $!)",
    "sleep 120 >/dev/null 2>&1 & echo $!",
    "env -i SCRATCH_ROOT=$SCRATCH_ROOT sleep 120 >/dev/null 2>&1 & echo $!",
    ...(HAS_PROC ? OUT_OF_GROUP : []),
    "(while sleep 120; do :; done) >/dev/null 2>&1 & echo $!",
  ])("left behind by %s are named, and can be stopped", async (command) => {
    const { bash, call } = agent(wakeful);
    await bash("true");
    const { id, exit_code, output, leftover_pids } = await bash(command);
    const [pid] = pidsIn(output);
    expect([exit_code, isAlive(pid)]).toEqual([0, true]);
    expect(leftover_pids).toContain(pid);
    expect(await call("shell_kill", { id })).toMatchObject({
      status: "exited",
      note: expect.stringContaining(String(pid)),
    });
    expect(isAlive(pid)).toBe(false);
  });

  test("left behind go on writing to the log", async () => {
    const { bash, call, open } = agent(wakeful);
    const { id, output } = await bash("(until [ -e open ]; do sleep 0.05; done; echo late) & echo early");
    expect(output).toBe("early\n");
    open();
    await until(async () => (await call("shell_read", { id })).output === "early\nlate\n");
  });

  test("that ignore SIGTERM are all gone after the grace period", async () => {
    const { bash, call, wait } = agent(wakeful);
    const command = "trap '' TERM; sleep 500 & echo $!; sleep 500 & echo $!; echo up; wait";
    const { id, pid } = await bash(command, { background: true });
    const children = pidsIn((await wait(id, { until: "up" })).output);
    expect(await call("shell_kill", { id })).toMatchObject({ status: "stopped", signal: "SIGKILL" });
    expect([pid, ...children].filter(isAlive)).toEqual([]);
    expect(() => process.kill(pid, 0)).toThrow("ESRCH");
  });

  test("that escaped in every way are stopped with their command, and no stranger is", async ({ onTestFinished }) => {
    const stranger = spawn("sleep", ["500"], { env: wakeful.env });
    onTestFinished(() => void stranger.kill());
    const { bash, call, wait } = agent(wakeful);
    const bare = "env -i SCRATCH_ROOT=$SCRATCH_ROOT";
    const escapes = [
      "setsid sleep 500 &",
      "(sleep 500 &",
      "(setsid sleep 500 &",
      `(${bare} sleep 500 &`,
      `setsid ${bare} sleep 500 &`,
      ...(HAS_PROC ? [`(setsid ${bare} sleep 500 &`] : []),
      "(set -m; sleep 500 &",
    ];
    const lines = escapes.map((line) => `${line} echo $!${line.startsWith("(") ? ")" : ""}`);
    const neighbour = await bash("sleep 500", { background: true });
    const { id } = await bash(`${lines.join("\n")}\nsleep 0.1; echo up; sleep 500; touch next`, { background: true });
    const pids = pidsIn((await wait(id, { until: "up" })).output);
    expect(pids.filter(isAlive)).toHaveLength(escapes.length);
    await call("shell_kill", { id });
    expect(pids.filter(isAlive)).toEqual([]);
    expect([stranger.pid, neighbour.pid].map(isAlive)).toEqual([true, true]);
  });

  test("get one SIGTERM and time to clean up, or just the signal that was asked for", async () => {
    const { bash, call, wait } = agent(wakeful);
    const server = `node -e 'for (const name of ["SIGTERM", "SIGUSR2"]) process.on(name, () => {
      console.log(name); if (name === "SIGTERM") setTimeout(process.exit, 200, 3) }); console.log("up"); setInterval(() => {}, 1e3)'`;
    const { id } = await bash(server, { background: true });
    await wait(id, { until: "up" });
    expect((await call("shell_kill", { id, signal: "usr2" })).status).toBe("running");
    await wait(id, { until: "SIGUSR2" });
    expect(await call("shell_kill", { id })).toMatchObject({ status: "stopped", exit_code: 3 });
    expect((await wait(id, { offset: 0 })).output).toBe("up\nSIGUSR2\nSIGTERM\n");
  });
});

test("closing a session ends what it started, escaped or not, without a notice", async () => {
  const calls = [
    { name: "bash", input: { command: "setsid sleep 700 >/dev/null 2>&1 & echo $! > pids" } },
    { name: "bash", input: { command: "echo $$ $WAKEFUL_SESSION_ID > running; sleep 700", background: true } },
  ];
  const model = await scriptedModel([{ calls }, "done"]);
  const own = scratch({ config: model.config() });
  const persons = await own.call("command_start", { command: "sleep 700" });
  const session = await own.call("ask", { prompt: "go", mode: "auto" });
  await until(() => model.count === 2 && own.read("running"));
  const [running, sessionId] = own.read("running").trim().split(" ");
  const pids = [Number(own.read("pids")), Number(running)];
  expect([sessionId, ...pids.map(isAlive)]).toEqual([session.id, true, true]);

  await own.call("session_close", { session: session.id });
  await until(() => !pids.some(isAlive));
  expect(isAlive(persons.pid)).toBe(true);
  expect(await own.events("shell.watch_exit")).toEqual([]);
  expect((await own.events("shell.started", { session: session.id })).length).toBe(2);
});
