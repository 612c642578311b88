import { readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { expect, test } from "vitest";
import { awaitFile } from "../support/sessions.ts";
import { isAlive, limitFileSize, linuxTest, scratch, until } from "../support/wakeful.ts";

const daemonsOf = (wakeful) =>
  wakeful.processes().filter((pid) => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, "latin1").includes("daemon.js");
    } catch {
      return false;
    }
  });

linuxTest("ten clients that start at once get one daemon, and a second is refused", async () => {
  const wakeful = scratch();
  const statuses = await Promise.all(Array.from({ length: 10 }, () => wakeful.connect().call("daemon_status", {})));
  expect(new Set(statuses.map(({ pid }) => pid)).size).toBe(1);
  await expect.poll(() => daemonsOf(wakeful)).toEqual([statuses[0].pid]);
  expect(await wakeful.events("daemon.started")).toHaveLength(1);
  expect((await wakeful.cli(["daemon", "run"])).stderr).toMatch(/^wakeful: 409: a daemon already runs/);
});

test("status and stop start nothing; stop leaves commands running and no client undoes it", async () => {
  const wakeful = scratch();
  expect(await wakeful.cli(["daemon", "status", "--json"])).toMatchObject({ code: 3, stdout: '{"running":false}\n' });
  expect(await wakeful.json(["daemon", "stop"])).toEqual({ running: false });

  const { id, pid } = await wakeful.call("bash", { command: awaitFile("never"), background: true });
  const status = await wakeful.json(["daemon", "status"]);
  expect(status).toMatchObject({ running: true, url: expect.stringMatching(/^http:\/\/127\.0\.0\.1:\d+$/) });
  expect(status.actors.map(({ name }) => name).sort()).toEqual([
    "event-sources",
    "hooks",
    "shell-host",
    "turn-loop",
    "work",
  ]);
  const follower = wakeful.start(["events", "-f"]);
  await until(() => follower.stdout);
  expect((await wakeful.cli(["daemon", "stop"])).stdout).toContain("1 command running");
  expect(await follower.done).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("503: the daemon was stopped"),
  });
  expect([isAlive(status.pid), isAlive(status.keeper_pid), isAlive(pid)]).toEqual([false, true, true]);

  expect((await wakeful.json(["daemon", "stop", "--kill-commands"])).commands_running).toBe(0);
  await expect.poll(() => wakeful.processes()).toEqual([]);
  expect((await wakeful.call("shell_read", { id })).status).toBe("stopped");
  expect((await wakeful.call("daemon_status")).url).toBe(status.url);
});

test("a follower of events misses and repeats nothing across a kill and a restart", async () => {
  const wakeful = scratch();
  const follower = wakeful.start(["events", "-f", "--json"]);
  const fire = (text) => wakeful.call("fire_trigger", { name: "t", text });
  await fire("one");
  await until(() => follower.stdout.includes("one"));
  await wakeful.kill("daemon");
  await fire("two");
  await until(() => follower.stdout.includes("two"));
  await wakeful.json(["daemon", "restart"]);
  await fire("three");
  await until(() => follower.stdout.includes("three"));
  const seqs = follower.stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line).seq);
  expect(seqs).toEqual(seqs.map((_, index) => index + 1));
});

test("a repeated request has its effect once", async () => {
  const wakeful = scratch();
  const send = () => wakeful.call("fire_trigger", { name: "t" }, { requestId: "same" });
  const first = await send();
  await wakeful.kill("daemon");
  expect(await send()).toEqual(first);
  expect(await wakeful.events("webhook:t")).toHaveLength(1);
});

test("the foreground daemon says what to try next, and ends on Ctrl-C", async () => {
  const wakeful = scratch();
  const run = wakeful.start(["daemon", "run"]);
  await until(() => run.stdout.includes("wakeful ask"));
  expect((await wakeful.call("daemon_status")).pid).toBe(run.child.pid);
  run.child.kill("SIGINT");
  expect((await run.done).code).toBe(0);
  await expect.poll(() => wakeful.processes()).toEqual([]);
});

test("a deep home with spaces works, and nothing in it is open to others", async () => {
  const wakeful = scratch({ home: `a home/${"très profond/".repeat(12)}h` });
  expect((await wakeful.cli(["run", "echo deep"])).stdout).toBe("deep\n");
  expect(statSync(wakeful.home).mode & 0o777).toBe(0o700);
  await wakeful.cli(["daemon", "stop"]);
  await expect.poll(() => wakeful.processes()).toEqual([]);
});

linuxTest("a deleted socket comes back, and a deleted home ends the daemon", async () => {
  const wakeful = scratch();
  const { pid } = await wakeful.call("daemon_status");
  rmSync(join(wakeful.home, "run/daemon.sock"));
  expect((await wakeful.json(["daemon", "start"])).pid).toBe(pid);
  await expect.poll(() => daemonsOf(wakeful)).toEqual([pid]);
  rmSync(wakeful.home, { recursive: true, maxRetries: 5 });
  await expect.poll(() => wakeful.processes()).toEqual([]);
});

test("a damaged database is reported and left as it is", async () => {
  const wakeful = scratch();
  const path = join(wakeful.home, "wakeful.db");
  const junk = "not a database ".repeat(500);
  writeFileSync(path, junk);
  const { code, stderr } = await wakeful.cli(["events"]);
  expect(code).toBe(1);
  expect(stderr).toMatch(/^wakeful: 500: cannot open .*wakeful\.db.*\n$/);
  expect(readFileSync(path, "utf8")).toBe(junk);
  expect(readdirSync(wakeful.home).filter((name) => name.includes(".db"))).toEqual(["wakeful.db"]);
});

test("wrong usage exits 2, a bad argument 1, and junk on the socket harms nobody", async () => {
  const wakeful = scratch();
  expect((await wakeful.cli(["nonsense"])).code).toBe(2);
  expect((await wakeful.cli(["session", "show"])).code).toBe(2);
  expect(await wakeful.cli(["admin", "restart-actor", "x"])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/^wakeful: 422: name: must be one of shell-host, /),
  });
  await expect(wakeful.call("session_open", {})).rejects.toThrow("404");
  await expect(wakeful.call("ask", { prompt: "x".repeat(33 * 2 ** 20) })).rejects.toThrow("413");

  const { pid } = await wakeful.call("daemon_status");
  for (const junk of ["junk\n", "null\n", "x".repeat(33 * 2 ** 20)]) {
    const socket = connect(join(wakeful.home, "run/daemon.sock")).on("error", () => {});
    socket.write(junk);
    await new Promise((resolve) => socket.resume().on("close", resolve));
  }
  expect((await wakeful.call("daemon_status")).pid).toBe(pid);
});

linuxTest("a request that finds no room for the HTTP token is refused, and the next one is served", async () => {
  const wakeful = scratch();
  const { pid, url } = await wakeful.call("daemon_status");
  rmSync(join(wakeful.home, "http-token"));
  limitFileSize(pid, 1);
  expect((await fetch(`${url}/stats`)).status).toBe(503);
  limitFileSize(pid, "unlimited");
  expect((await fetch(`${url}/stats`)).status).toBe(401);
  expect(isAlive(pid)).toBe(true);
});

linuxTest("keep-awake is held from the first watch to the last, and ends with a crashed daemon", async () => {
  const wakeful = scratch({ config: "[daemon]\nrespawn = false" });
  // As over SSH, where polkit refuses to block sleep.
  wakeful.program(
    "systemd-inhibit",
    `[ "$1" = --what=idle ] || exit 1; echo $$ >> '${wakeful.project}/holds'; exec cat`,
  );
  const holds = () => (wakeful.read("holds") ?? "").split("\n").filter(Boolean).map(Number);
  const jobs = [];
  for (const file of ["a", "b"]) jobs.push(await wakeful.call("bash", { command: awaitFile(file), background: true }));
  await until(() => holds().length === 1);
  wakeful.write("a", "");
  await wakeful.call("shell_wait", { id: jobs[0].id });
  expect((await wakeful.call("daemon_status")).keep_awake).toEqual({ held: true, watches: 1, turns: 0 });
  expect(holds().map(isAlive)).toEqual([true]);

  await wakeful.kill("daemon");
  await until(() => !isAlive(holds()[0]));
  await wakeful.call("daemon_status");
  await until(() => holds().length === 2);
  wakeful.write("b", "");
  await until(() => !isAlive(holds()[1]));
});

test.each([
  ["off", "[keep_awake]\nenabled = false", 0],
  ["without its helper", "", 1],
])("keep-awake %s is not held, and warns at most once", async (_name, config, warnings) => {
  const wakeful = scratch({ config });
  wakeful.program("systemd-inhibit", "exit 127");
  for (const file of ["a", "b"]) {
    const { id } = await wakeful.call("bash", { command: awaitFile(file), background: true });
    await expect
      .poll(async () => (await wakeful.call("daemon_status")).keep_awake)
      .toEqual({ held: false, watches: 1, turns: 0 });
    wakeful.write(file, "");
    await wakeful.call("shell_wait", { id });
    await wakeful.call("daemon_status");
  }
  await wakeful.cli(["daemon", "stop"]);
  expect((await wakeful.cli(["daemon", "logs"])).stdout.split("cannot keep the machine awake")).toHaveLength(
    warnings + 1,
  );
});
