import { execFileSync } from "node:child_process";
import { closeSync, openSync, readdirSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { expect, test } from "vitest";
import { CLI, linuxTest, scratch, until } from "../support/wakeful.ts";
import { agent, bytesUnder } from "./support.ts";

linuxTest(
  "thousands of short commands each get their own reply, and leave nothing piled up",
  async () => {
    const wakeful = scratch();
    const { bash } = agent(wakeful);
    const { pid, keeper_pid } = await wakeful.call("daemon_status");
    const descriptors = () => readdirSync(`/proc/${pid}/fd`).length + readdirSync(`/proc/${keeper_pid}/fd`).length;
    await bash("true");
    const before = descriptors();

    // One client asks for every event and never reads, while others come and go.
    const deaf = connect(join(wakeful.home, "run/daemon.sock"))
      .pause()
      .on("error", () => {});
    deaf.write(`${JSON.stringify({ hello: { version: 1, door: "library", pid: process.pid, cwd: "/", env: {} } })}\n`);
    let next = 0;
    const lane = async () => {
      for (let n = next++; n < 2000; n = next++) {
        expect((await bash(`echo ${n}`)).output).toBe(`${n}\n`);
        if (n % 50 > 0) continue;
        deaf.write(`${JSON.stringify({ id: `deaf${n}`, operation: "shell_list", input: { all: true } })}\n`);
        const passing = wakeful.connect();
        await passing.call("daemon_status", {});
        passing.close();
      }
    };
    await Promise.all(Array.from({ length: 16 }, lane));
    deaf.destroy();

    await until(() => descriptors() < before + 10, "descriptors to level off");
    await until(() => bytesUnder(join(wakeful.home, "shell")) < 2000 * 5, "exit records to go");
  },
  180_000,
);

test("a thousand background commands are each reported once, and one past the limit is refused", async () => {
  const wakeful = scratch({ config: "[shell]\nmax_running = 1000\n" });
  const { bash, notices, cwd } = agent(wakeful);
  await bash("mkfifo gate");
  const started = await Promise.all(
    Array.from({ length: 1000 }, (_, n) => bash(`: < gate; exit ${n % 200}`, { background: true })),
  );
  await expect(bash("true")).rejects.toThrow("429: 1000 commands are running already");
  await wakeful.kill("daemon");

  const gate = openSync(join(cwd, "gate"), "r+");
  const told = [];
  await until(async () => told.push(...(await notices())) >= 1000, "every notice", 120_000).finally(() =>
    closeSync(gate),
  );
  const codes = new Map(told.map(({ attributes }) => [attributes.id, attributes.exit_code]));
  expect([told.length, started.map(({ id }) => codes.get(id))]).toEqual([1000, started.map((_, n) => n % 200)]);
}, 180_000);

test("running out of descriptors refuses the next command and harms no other", async () => {
  const wakeful = scratch();
  execFileSync("bash", ["-c", 'ulimit -n 128; exec "$@"', "-", process.execPath, CLI, "daemon", "start"], {
    env: wakeful.env,
    stdio: "ignore",
  });
  const { call, bash } = agent(wakeful);
  const attempts = await Promise.allSettled(
    Array.from({ length: 60 }, () => call("shell_spawn", { command: "echo up; exec sleep 100" })),
  );
  const running = attempts.flatMap(({ value }) => value ?? []);
  expect(attempts.at(-1).reason.message).toMatch(/429: .*out of file descriptors/);
  expect((await call("command_output", { id: running.at(-1).id, wait_s: 30 })).data).toBe(btoa("up\n"));
  await Promise.all(running.map(({ id }) => call("shell_kill", { id })));
  expect((await bash("echo fine")).output).toBe("fine\n");
});
