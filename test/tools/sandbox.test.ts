import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { assertSandboxAvailable } from "#src/domain/sandbox/confine.ts";
import { git, makeRepo } from "../support/git.js";
import { isAlive, until } from "../support/wakeful.ts";
import { attempts, bash, outputOf, sharedAgent } from "./agent.ts";

const unavailable = await assertSandboxAvailable().catch((error) => error.reason);
if (unavailable) console.warn(`The sandbox tests are SKIPPED. ${unavailable}`);

const config = () => '[mcp_servers.local]\ncommand = "touch"\nargs = ["started"]\n';
const { wakeful, script, run, project } = sharedAgent({ config, env: { OPENAI_API_KEY: "sk-made-up-key" } });

const confined = (cwd, calls) => run(cwd, calls, { sandbox: true });

const repository = () => makeRepo(project(), { "a.txt": "a\n" });

describe.skipIf(unavailable)("in a sandbox (needs bubblewrap)", () => {
  test("commands change only the project and their own /tmp, which the file tools share", async () => {
    const [cwd, outside] = [repository(), project({ note: "outside" })];
    const { prompt, results } = script([
      attempts({
        project: "echo in > made",
        temp: "echo scratch > /tmp/kept && mktemp",
        beside: `echo x > ${outside}/note`,
        checkout: `test -w ${import.meta.dirname}`,
        system: "test -w /usr",
        hooks: "echo x > .git/hooks/pre-commit",
        swap: "mv .git .old",
        status: "git status",
      }),
      ["read", { path: "/tmp/kept" }],
      ["write", { path: "/tmp/new/file", content: "from a tool" }],
      bash("mkdir sub; cd sub; export FLAVOUR=mint; cat /tmp/new/file > /dev/stderr"),
      bash("echo $FLAVOUR $(basename $PWD)"),
    ]);
    expect((await wakeful.cli(["ask", prompt, "--sandbox", "--mode", "auto"], { cwd })).code).toBe(0);
    const texts = results.map(({ text }) => text);
    expect(outputOf(texts[0])).toBe("project\ntemp\nstatus\nend");
    expect([texts[1], outputOf(texts[3]), outputOf(texts[4])]).toEqual(["1\tscratch", "from a tool", "mint sub"]);
    expect([wakeful.read(join(cwd, "made")), wakeful.read(join(outside, "note"))]).toEqual(["in\n", "outside"]);
    expect(existsSync(join(cwd, "started"))).toBe(false);
  });

  test("the home, its socket, other processes and the person's keys are hidden, also inside the project", async () => {
    wakeful.write(join(wakeful.env.HOME, ".ssh/id"), "made-up");
    const { pid } = await wakeful.call("daemon_status");
    const { texts } = await confined(wakeful.root, [
      attempts({
        sibling: "test -d project",
        config: "cat home/config.toml",
        plant: "echo x > home/config.toml",
        socket: "test -e home/run/daemon.sock",
        client: "wakeful daemon status",
        ssh: "cat user/.ssh/id",
        daemon: `test -e /proc/${pid}`,
        key: "grep -s API_KEY /proc/[0-9]*/environ",
      }),
      ["write", { path: "home/config.toml", content: "" }],
      ["read", { path: "user/.ssh/id" }],
      ["grep", { pattern: "made-up$" }],
    ]);
    expect(outputOf(texts[0])).toBe("sibling\nend");
    expect(texts.slice(1)).toEqual([/403/, /403/, /^No matches/].map((text) => expect.stringMatching(text)));
  });

  test("file tools reach nothing outside, by name or through a symlink", async () => {
    const outside = project({ note: "outside" });
    const cwd = repository();
    const { texts } = await confined(cwd, [
      bash(`ln -s ${outside} out; ln -s ${outside} /tmp/out`),
      [
        ["read", { path: "out/note" }],
        ["read", { path: "/tmp/out/note" }],
        ["grep", { path: "out", pattern: "." }],
        ["read", { path: join(outside, "note") }],
        ["write", { path: "out/new", content: "" }],
        ["write", { path: ".git/config", content: "" }],
        ["edit", { path: "/tmp/out/note", old_string: "out", new_string: "in" }],
      ],
      ["edit", { path: "a.txt", old_string: "a", new_string: "b" }],
    ]);
    expect(texts.slice(1, -1)).toEqual(Array(7).fill(expect.stringMatching(/wakeful: 40[34]: /)));
    expect(texts.at(-1)).toBe("Edited a.txt at line 1.");
    expect(existsSync(join(outside, "new"))).toBe(false);
  });

  test("git commits in a linked worktree, but plants nothing that runs outside", async () => {
    const main = repository();
    const worktree = join(wakeful.home, "worktrees/item");
    git(main, "worktree", "add", "-b", "work/item", worktree);
    const own = join(main, ".git/worktrees/item");
    const { texts } = await confined(worktree, [
      bash("echo b > b.txt && git add . && git -c user.name=A -c user.email=a@example.com commit -qm second; echo $?"),
      attempts({
        hook: `echo x > ${main}/.git/hooks/pre-commit`,
        config: "git config core.fsmonitor x",
        pointer: "echo 'gitdir: .' > .git || mv .git x",
        common: `echo . > ${own}/commondir || rm ${own}/commondir`,
        local: `echo x > ${own}/config.worktree`,
        checkout: `echo x > ${main}/a.txt && test -e ${main}/.keep`,
      }),
    ]);
    expect(texts.map(outputOf)).toEqual(["0", "end"]);
    expect(git(main, "log", "--format=%s", "work/item")).toBe("second\nStart");
    expect(readFileSync(join(main, "a.txt"), "utf8")).toBe("a\n");
  });

  test("what one command leaves behind does not widen the next one's sandbox", async () => {
    const other = repository();
    git(other, "worktree", "add", join(project(), "linked"));
    const { texts } = await confined(project(), [
      bash(`echo 'gitdir: ${other}/.git/worktrees/linked' > .git; ln -s ${wakeful.home} .wakeful
        printf '#!/bin/sh\\necho unconfined' > bwrap; chmod +x bwrap; export PATH=$PWD:$PATH LD_PRELOAD=/missing.so`),
      bash("echo $LD_PRELOAD; unset LD_PRELOAD"),
      attempts({ objects: `test -w ${other}/.git/objects`, home: "cat .wakeful/config.toml" }),
    ]);
    // The loader complains once for each program that it starts with the variable set: env and bash, and not bubblewrap.
    expect(texts[1].match(/cannot be preloaded/g)).toHaveLength(2);
    expect(outputOf(texts[1])).toMatch(/\n\/missing.so$/);
    expect(outputOf(texts[2])).toBe("end");
  });

  test("Ctrl-C and other signals are the command's to handle, and it has time to clean up", async () => {
    const traps = "trap 'echo int' INT; trap 'echo usr' USR1; trap 'sleep 0.2; echo clean; exit' TERM";
    const spawn = (command) => ["shell_spawn", { command, pty: true }];
    const { texts } = await confined(project(), [
      spawn(`${traps}; echo up; while :; do sleep 0.05; done`),
      spawn("echo up; exec sleep 100"),
    ]);
    const [id, plain] = texts.map((text) => /\w+/.exec(text)[0]);
    for (const each of [id, plain]) {
      await wakeful.call("shell_wait", { id: each, until: "up" });
      await wakeful.call("command_input", { id: each, data: btoa("\x03") });
    }
    expect((await wakeful.call("shell_wait", { id: plain })).exit_code).toBe(130);
    await wakeful.call("shell_wait", { id, until: "int" });
    await wakeful.call("shell_kill", { id, signal: "USR1" });
    expect(await wakeful.call("shell_wait", { id, until: "usr" })).toMatchObject({ status: "running" });
    await wakeful.call("shell_kill", { id });
    expect((await wakeful.call("shell_read", { id })).output).toMatch(/int\n.*usr\n.*clean\n$/s);
  });

  test("a command can be typed to, and ends with its session", async () => {
    const cwd = project();
    const { texts, session } = await confined(cwd, [
      ["shell_spawn", { command: "read -r line; echo $line > typed; exec sleep 600", pty: true }],
    ]);
    const [id] = /\w+/.exec(texts[0]);
    await wakeful.call("shell_write", { id, text: "hello\n" });
    await until(() => wakeful.read(join(cwd, "typed")) === "hello\n");
    const isSleep = (pid) => isAlive(pid) && readFileSync(`/proc/${pid}/comm`, "utf8") === "sleep\n";
    const sleeper = await until(() => wakeful.processes().find(isSleep));
    await wakeful.call("session_close", { session: session.id });
    await until(() => !isAlive(sleeper));
  });
});
