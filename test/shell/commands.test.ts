import { describe, expect, test } from "vitest";
import { isAlive, linuxTest, sharedScratch, until } from "../support/wakeful.ts";
import { agent, eventsAbout, GATE } from "./support.ts";

const wakeful = sharedScratch();

describe.concurrent("a foreground command", () => {
  test("returns its output and code, and leaves no notice", async () => {
    const { bash, notices, cwd } = agent(wakeful);
    const result = await bash("echo hi; exit 3");
    expect(result).toMatchObject({
      status: "exited",
      exit_code: 3,
      output: "hi\n",
      total_bytes: 3,
      cwd,
      omitted_bytes: 0,
    });
    expect(await notices()).toEqual([]);
  });

  test("keeps the order of stdout and stderr, and reads no profile", async () => {
    const profile = wakeful.write(`${wakeful.env.HOME}/.bashrc`, "echo banner; PATH=/bin; read answer");
    const { bash, wait } = agent(wakeful, {
      SSH_CLIENT: "1",
      BASH_ENV: profile,
      ENV: profile,
      PATH: `/private:${wakeful.env.PATH}`,
    });
    const command = 'echo a; echo b > /dev/stderr; echo c | tee /dev/stdout; cat; echo "$PATH" | cut -d: -f1';
    expect((await bash(command)).output).toBe("a\nb\nc\nc\n/private\n");
    expect((await wait((await bash(command, { background: true })).id)).output).toBe("a\nb\nc\nc\n/private\n");
  });

  test("moves to the background without starting again, and is reported at its exit", async () => {
    const { bash, open, nextNotices, read, wait } = agent(wakeful);
    const { id, status } = await bash(`echo a; echo x >> count; ${GATE}; echo b`, { yield_s: 0.2 });
    expect(status).toBe("running");
    expect((await wait(id, { until: "a", offset: 0 })).output).toBe("a\n");
    open();
    expect(await nextNotices()).toMatchObject([
      {
        channel: "shell-exit",
        attributes: { id, status: "exited", exit_code: 0 },
        text: expect.stringMatching(/a\nb$/),
      },
    ]);
    expect(read("count")).toBe("x\n");
  });

  test("goes on as a watched one when its call is cancelled, and a repeat takes the notice back", async () => {
    const { bash, call, open, ended, notices, read, cwd, isWatching } = agent(wakeful);
    const [command, requestId, cancel] = [
      `echo $WAKEFUL_COMMAND_ID > id; ${GATE}; cd ..`,
      "cancelled",
      new AbortController(),
    ];
    const first = bash(command, {}, { requestId, signal: cancel.signal });
    const id = (await until(() => read("id"))).trim();
    cancel.abort();
    await expect(first).rejects.toThrow();
    await until(isWatching);
    open();
    await ended(id);
    expect(await eventsAbout(wakeful, "shell.watch_exit", id)).toHaveLength(1);
    expect(await bash(command, {}, { requestId })).toMatchObject({ id, exit_code: 0, cwd });
    expect(await notices()).toEqual([]);
    expect((await call("bash", { command: "pwd" })).output).toBe(`${wakeful.root}\n`);
  });

  test("runs once however often its request is repeated, even if it removed its own directory", async () => {
    const { bash, read } = agent(wakeful);
    await bash("mkdir doomed");
    const repeat = () =>
      bash("echo x >> ../count; rmdir ../doomed; echo done", { cwd: "doomed" }, { requestId: "twice" });
    expect(await repeat()).toEqual(await repeat());
    expect(read("count")).toBe("x\n");
  });

  linuxTest("cannot tell whether its shell was started ahead", async () => {
    const { bash } = agent(wakeful, { UNIQUE: "environment" });
    const probe = `echo $0 $# $- $SHLVL "$OLDPWD"; trap -p; ls /proc/self/fd; env | grep -v COMMAND_ID | sort; nope`;
    const cold = await bash(probe);
    await new Promise((resolve) => setTimeout(resolve, 100));
    expect((await bash(probe)).output).toBe(cold.output);
    expect(cold.output).toMatch(/^bash 0 .*\n0\n1\n2\n3\n[A-Z].*bash: line 1: nope: command not found\n$/s);
  });

  test("may be far longer than one argument can be", async () => {
    const { bash, wait } = agent(wakeful);
    const command = `wc -c <<'END'\n${"é'$x".repeat(30_000)}\nEND`;
    const result = await bash(command);
    expect([result.output, result.command.length]).toEqual(["150001\n", 2000]);
    expect((await wait((await bash(command, { background: true })).id)).output).toBe("150001\n");
  });
});

describe.concurrent("an end", () => {
  test("by a signal, a time limit or a request each has its own status", async () => {
    const { bash, wait, call } = agent(wakeful);
    const end = async (command, input = {}) => wait((await bash(command, { background: true, ...input })).id);
    expect(await end("sh -c 'kill -KILL $$'")).toMatchObject({ status: "exited", signal: "SIGKILL", exit_code: null });
    expect(await end("sleep 100", { timeout_s: 0.1 })).toMatchObject({ status: "timed_out", signal: "SIGTERM" });
    const { id, pid } = await bash("sleep 100", { background: true });
    expect(await call("shell_kill", { id })).toMatchObject({
      status: "stopped",
      terminated: expect.stringContaining("asked"),
    });
    expect(isAlive(pid)).toBe(false);
  });

  test("that its owner waited for or asked for raises no notice, but anyone else's wait leaves it", async () => {
    const { bash, wait, call, notices } = agent(wakeful);
    const [waited, killed, others] = await Promise.all(
      ["echo seen", "sleep 100", "exit 7"].map((one) => bash(one, { background: true })),
    );
    await wait(waited.id);
    await call("shell_kill", { id: killed.id });
    await wakeful.call("shell_wait", { id: others.id });
    expect(await notices()).toMatchObject([{ attributes: { id: others.id, exit_code: 7 } }]);
    expect(await eventsAbout(wakeful, "shell.watch_exit", waited.id)).toMatchObject([{ output_tail: "seen\n" }]);
  });

  test("is not told once the command is unwatched", async () => {
    const { bash, wait, open, ended, notices } = agent(wakeful);
    const { id } = await bash(GATE, { background: true });
    await expect(agent(wakeful).wait(id, { unwatch: true })).rejects.toThrow("403");
    expect((await wait(id, { unwatch: true, timeout_s: 0 })).status).toBe("running");
    open();
    await ended(id);
    expect(await notices()).toEqual([]);
  });

  test("can be read again and again", async () => {
    const { bash, call } = agent(wakeful);
    const { id } = await bash("echo quick");
    for (const given of [id, id.slice(0, 8)]) {
      expect(await call("shell_read", { id: given, offset: 0 })).toMatchObject({ output: "quick\n", exit_code: 0 });
    }
  });
});

describe.concurrent("a wait", () => {
  test("returns on a match, also in earlier output, and leaves the command running", async () => {
    const { bash, wait, open } = agent(wakeful);
    const { id } = await bash(`${GATE}; printf 'LIST'; sleep 0.1; printf '\\033[1mENING\\033[0m on 80\\n'; sleep 600`, {
      background: true,
    });
    const waiting = wait(id, { until: "^LISTENING on \\d+" });
    open();
    for (const result of [await waiting, await wait(id, { until: "(?i)listening", offset: 0 })]) {
      expect(result).toMatchObject({
        status: "running",
        output: "LISTENING on 80\n",
        note: "matched: LISTENING on 80",
      });
    }
    expect((await wait(id, { until: "LISTENING", offset: 10, timeout_s: 0.1 })).note).toBe("no match");
  });

  test("without an id gives each exit once, and the same one to a repeat", async () => {
    const { bash, call, open } = agent(wakeful);
    const watched = await bash(`${GATE}; exit 1`, { background: true });
    const unwatched = await call("shell_spawn", { command: `${GATE}; exit 2` });
    expect(await call("shell_wait", { timeout_s: 0.05 })).toMatchObject({ id: watched.id, status: "running" });
    const waits = ["one", "two"].map((requestId) => call("shell_wait", {}, { requestId }));
    open();
    const exits = await Promise.all(waits);
    expect(exits.map(({ id }) => id).sort()).toEqual([watched.id, unwatched.id].sort());
    expect(await call("shell_wait", {}, { requestId: "one" })).toEqual(exits[0]);
    await expect(call("shell_wait")).rejects.toThrow("404: nothing to wait for");
  });
});

test("a list holds its own project's commands, or everyone's", async () => {
  const [ours, theirs] = [agent(wakeful), agent(wakeful)];
  const ids = [(await ours.bash("true")).id, (await ours.bash("sleep 100", { background: true })).id];
  expect(await ours.call("shell_list")).toMatchObject([
    { id: ids[0], status: "exited" },
    { id: ids[1], status: "running" },
  ]);
  expect(await theirs.call("shell_list")).toEqual([]);
  expect((await theirs.call("shell_list", { all: true })).map(({ id }) => id)).toEqual(expect.arrayContaining(ids));
});

test("bad input is refused by name", async () => {
  const { bash, call } = agent(wakeful);
  const { id } = await bash("true");
  await expect(bash("true", { cwd: "nowhere" })).rejects.toThrow(/422: cwd: .*nowhere is not a directory/);
  await expect(bash("a\0b")).rejects.toThrow("422: command: cannot hold a NUL");
  await expect(call("shell_read", { id: "zzz" })).rejects.toThrow("404: no command has the id or name zzz");
  await expect(call("shell_read", { id, offset: -1 })).rejects.toThrow("422: offset");
  await expect(call("shell_wait", { id, until: "(" })).rejects.toThrow("422: until: must be a regular expression");
  await expect(call("shell_kill", { id, signal: "SIGNOPE" })).rejects.toThrow("422: signal");
  await expect(call("shell_write", { id, text: "x" })).rejects.toThrow("409");
});
