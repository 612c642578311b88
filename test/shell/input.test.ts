import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { HAS_PROC, sharedScratch, until } from "../support/wakeful.ts";
import { agent, eventsAbout, filesHolding } from "./support.ts";

const wakeful = sharedScratch({ env: { DISPLAY: ":0" } });
wakeful.program("notify-send", `echo "$@" >> ${wakeful.root}/notified`);

describe.concurrent.for([false, true])("with pty %s", (pty) => {
  test("a prompt raises one notice that quotes it, and can be answered", async () => {
    const { call, nextNotices, wait, notices } = agent(wakeful);
    const { id } = await call("shell_spawn", { command: `printf 'Replace file? [y/N] '; read r; echo "got $r"`, pty });
    expect(await nextNotices()).toMatchObject([
      {
        channel: "shell-notice",
        wakes: true,
        attributes: { reason: "prompt", id },
        text: expect.stringContaining("Replace file? [y/N]"),
      },
    ]);
    expect(await wait(id)).toMatchObject({ status: "running", prompt: "Replace file? [y/N]" });
    expect((await wakeful.call("shell_list", { all: true })).find((one) => one.id === id).prompt).toBe(
      "Replace file? [y/N]",
    );
    await call("shell_write", { id, text: "y\n" });
    const ended = await wait(id, { offset: 0 });
    expect([ended.output.endsWith("got y\n"), ended.prompt, await notices()]).toEqual([true, undefined, []]);
    expect(await eventsAbout(wakeful, "shell.notice", id)).toHaveLength(1);
  });

  test.runIf(HAS_PROC || pty)("a prompt from an event loop is noticed too", async () => {
    const { call, wait } = agent(wakeful);
    const command = `node -e 'require("readline").createInterface(process.stdin, process.stdout).question("Name: ", () => {})'`;
    expect((await wait((await call("shell_spawn", { command, pty })).id)).prompt).toBe("Name:");
  });

  test("a command that is only quiet raises nothing", async () => {
    const { call, notices, wait } = agent(wakeful);
    const quiet = [
      "printf 'scanning ... '; sleep 70",
      "echo 'Why?'; sleep 70",
      "printf 'Result: '; sleep 70 | cat",
      `node -e 'process.stdout.write("Fetching: "); setTimeout(() => {}, 7e4)'`,
      `node -e 'console.log("ready, press h for help"); process.stdin.resume()'`,
    ];
    const started = await Promise.all(quiet.map((command) => call("shell_spawn", { command, pty })));
    for (const { id } of started) await call("command_output", { id, wait_s: 30 });
    await sleep(1500);
    for (const { id } of started) expect(await wait(id, { timeout_s: 0 })).not.toHaveProperty("prompt");
    expect(await notices()).toEqual([]);
  });

  test("input is written once for each request, and can be closed", async () => {
    const { call, wait, read } = agent(wakeful);
    const { id } = await call("shell_spawn", { command: "sleep 0.2; cat /dev/stdin > got", pty });
    const write = (text, eof) => call("shell_write", { id, text, eof }, { requestId: `${id}${text}` });
    await call("command_input", { id, data: btoa("one\n") }, { requestId: id });
    await call("command_input", { id, data: btoa("one\n") }, { requestId: id });
    await write("two", true);
    expect((await wait(id)).exit_code).toBe(0);
    expect((await write("two", true)).status).toBe("exited");
    await expect(write("three", false)).rejects.toThrow("409");
    expect(read("got")).toBe("one\ntwo");
  });

  test("input that a command does not read holds nothing else up", async () => {
    const { call, bash } = agent(wakeful);
    const { id } = await call("shell_spawn", { command: "exec sleep 100", pty });
    await call("command_input", { id, data: btoa("line\n".repeat(100_000)) });
    expect((await bash("echo fine")).output).toBe("fine\n");
    expect((await call("shell_kill", { id })).status).toBe("stopped");
  });
});

describe.concurrent("a pty", () => {
  test("is the command's alone, has a size, and loses nothing at the exit", async () => {
    const { call, wait, bash } = agent(wakeful);
    const { id } = await call("shell_spawn", { command: "stty size; read; stty size; seq 20000", pty: true });
    await wait(id);
    const descriptors = "ls -l /proc/self/fd | grep -c ptmx";
    expect((await bash(descriptors)).output).toBe("0\n");
    expect((await wait((await call("shell_spawn", { command: descriptors, pty: true })).id)).output).toBe("0\n");
    await call("command_resize", { id, columns: 90, rows: 30 });
    await call("shell_write", { id, text: "\n" });
    expect((await wait(id, { offset: 0 })).output).toMatch(/^40 120\n\n30 90\n1\n.*\n20000\n$/s);
  });

  test("controls its command: Ctrl-C interrupts, a resize is signalled, and Backspace erases a whole character", async () => {
    const { call, wait } = agent(wakeful);
    const command = `read line; trap 'echo resized' WINCH; echo "got $line"; while sleep 0.05; do :; done`;
    const { id } = await call("shell_spawn", { command, pty: true });
    await call("shell_write", { id, text: "a語\x7Fb\n" });
    expect((await wait(id, { until: "got.*\n", offset: 0 })).output).toContain("got ab\n");
    await call("command_resize", { id, columns: 90, rows: 30 });
    await until(async () => (await call("shell_read", { id })).output.includes("resized"));
    await call("shell_write", { id, text: "\x03" });
    expect(await wait(id)).toMatchObject({ status: "exited", signal: "SIGINT" });
  });

  test("answers a program that asks where the cursor is", async () => {
    const { call, wait } = agent(wakeful);
    const command = String.raw`stty -echo -icanon; printf '\033[6n'; read -r -d R at; echo "$at" | cut -c3-`;
    expect((await wait((await call("shell_spawn", { command, pty: true })).id)).output).toBe("40;120\n");
  });

  test("stays up for a program that redirects all of its streams", async () => {
    const { call, wait } = agent(wakeful);
    const { id } = await call("shell_spawn", {
      command: "exec >/dev/null 2>&1 </dev/null; sleep 0.3; exit 4",
      pty: true,
    });
    expect((await wait(id)).exit_code).toBe(4);
  });

  test.for([
    ["read -sp 'Enter API key: '", true],
    ["read -sp 'Passwort: '", true],
    ["read -sp 'Sag an '", true],
    ["read -p 'Country code: '", undefined],
    ["read -ep 'Name: '", undefined],
    ["bash --norc", undefined],
    ["read -sn 1 -p 'Press any key'", undefined],
    ["stty raw -echo; read -p 'Password: '", true],
  ])("hides input by its echo, and by the wording only in raw mode: %s", async ([command, hidden]) => {
    const { call, wait } = agent(wakeful);
    const { id } = await call("shell_spawn", { command, pty: true });
    const { prompt, hidden_input } = await wait(id);
    expect([typeof prompt, hidden_input]).toEqual(["string", hidden]);
    expect(await call("shell_kill", { id, signal: "KILL" })).not.toHaveProperty("hidden_input");
  });

  test("takes a passphrase from the person, who is notified, and keeps no trace of it", async () => {
    const { call, bash, nextNotices, wait } = agent(wakeful);
    const command = 'printf \'Passphrase: \'; read -rs p </dev/tty && echo "got $(printf %s "$p" | wc -c)"';
    expect((await bash(command)).exit_code).toBe(1);
    const { id } = await call("shell_spawn", { command, pty: true });
    await nextNotices();
    await until(() => wakeful.read(`${wakeful.root}/notified`)?.includes(id));
    await wakeful.cli(["shell", "write", id], { input: "correct horse\n" });
    expect((await wait(id)).output).toBe("Passphrase: got 13\n");
    expect(filesHolding(wakeful.home, "correct horse")).toEqual([]);
  });
});
