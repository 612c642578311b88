import { spawnSync } from "node:child_process";
import { spawn as spawnPty } from "@lydell/node-pty";
import { describe, expect, test } from "vitest";
import { HAS_PROC, isAlive, ROOT, sharedScratch, until } from "../support/wakeful.ts";
import { agent, pidsIn } from "./support.ts";

const wakeful = sharedScratch();
const python = spawnSync("python3", ["-c", "import sys, venv; print(sys.executable)"], {
  encoding: "utf8",
}).stdout?.trim();
const hang = wakeful.program("hang", "sleep 600");
wakeful.write(
  `${wakeful.env.HOME}/.gitconfig`,
  `[user]\nname = A\nemail = a@example.com\n[core]\npager = ${hang}\neditor = ${hang}\n[sequence]\neditor = ${hang}\n`,
);

const commit = (n) =>
  `commit refs/heads/main\ncommitter A <a@example.com> ${n} +0000\ndata <<E\nchange ${n}\nE\nM 644 inline f${n}\ndata 0\n`;
const REPOSITORY = `git init -qb main; git fast-import --quiet <<'END'\n${Array.from({ length: 300 }, (_, n) => commit(n + 1)).join("\n")}\nEND\ngit checkout -qf main`;

describe.concurrent("real programs", () => {
  test("git never waits on a pager, an editor or a credential", async () => {
    const { bash, call, wait } = agent(wakeful, { PAGER: hang, EDITOR: hang, VISUAL: hang });
    await bash(REPOSITORY);
    expect((await bash("git -p log")).output).toMatch(/change 300.*change 1\n$/s);
    expect((await wait((await call("shell_spawn", { command: "git log", pty: true })).id)).exit_code).toBe(0);
    for (const command of ["touch new; git add new; git commit", "git reset -q; git rebase -i HEAD~2"]) {
      expect(await bash(command)).toMatchObject({ exit_code: 1, output: expect.stringContaining("No editor here") });
    }
    expect((await bash("printf 'protocol=https\\nhost=example.invalid\\n' | git credential fill")).output).toContain(
      "terminal prompts disabled",
    );
    expect((await bash("GIT_SEQUENCE_EDITOR='sed -i 1d' git rebase -qi HEAD~2; git log -2 --format=%s")).output).toBe(
      "change 300\nchange 298\n",
    );
  });

  test("no editor of the caller's is waited in, and a command's own choice counts", async () => {
    const { bash, call, wait } = agent(wakeful, {
      EDITOR: `${hang} --wait`,
      GIT_SEQUENCE_EDITOR: hang,
      KUBE_EDITOR: hang,
    });
    await bash(REPOSITORY);
    expect((await bash("env")).output).not.toContain(hang);
    expect((await bash("git rebase -i HEAD~2")).output).toContain("No editor here");
    for (const git of ["GIT_EDITOR=true git", "git -c sequence.editor=:"]) {
      expect((await bash(`${git} rebase -i HEAD~2`)).exit_code).toBe(0);
    }
    const { id } = await call("shell_spawn", { command: "git var GIT_EDITOR; echo $EDITOR", pty: true });
    expect((await wait(id)).output).toBe("vi\nvi\n");
  });

  test("gpg never draws on the caller's terminal: it fails without a pty, and asks on the command's own", async ({
    onTestFinished,
  }) => {
    const callers = spawnPty("sh", ["-c", "tty; exec sleep 300"], {});
    onTestFinished(() => callers.kill("SIGKILL"));
    let drawn = "";
    callers.onData((text) => {
      drawn += text;
    });
    const line = await until(() => drawn.endsWith("\n") && drawn);
    const { bash, call, wait } = agent(wakeful, { GPG_TTY: line.trim(), TERM: "xterm" });
    const command = "echo text | gpg --homedir . --symmetric > out";
    expect((await bash(command)).exit_code).toBe(2);
    const { id } = await call("shell_spawn", { command, pty: true });
    expect(await wait(id)).toMatchObject({ prompt: expect.stringMatching(/passphrase/i), hidden_input: true });
    await call("shell_kill", { id });
    await bash("gpgconf --homedir . --kill gpg-agent");
    expect(drawn).toBe(line);
  });

  test.skipIf(spawnSync("vim", ["--version"]).error || !HAS_PROC)(
    "vim without a pty is stopped once it waits for keys",
    async () => {
      const { bash } = agent(wakeful);
      const [stuck, scripted] = await Promise.all([bash("vim -u NONE a"), bash("vim -u NONE -c wq b && test -e b")]);
      expect([stuck.status, stuck.terminated, scripted.exit_code]).toEqual([
        "stopped",
        expect.stringContaining("editor"),
        0,
      ]);
    },
  );

  test.skipIf(spawnSync("vim", ["--version"]).error)(
    "git rebase -i can be driven through an editor on a pty",
    async () => {
      const { bash, call, wait } = agent(wakeful);
      await bash(REPOSITORY);
      const { id } = await call("shell_spawn", { command: "GIT_EDITOR='vim -u NONE' git rebase -i HEAD~2", pty: true });
      expect((await wait(id, HAS_PROC ? {} : { until: "change 299" })).output).toMatch(/pick \w+ (# )?change 299/);
      await call("shell_write", { id, text: "dd:wq\n" });
      expect(await wait(id, { until: "no such text", offset: 0 })).toMatchObject({
        exit_code: 0,
        output: expect.stringContaining("Successfully rebased"),
      });
      expect((await bash("git log -2 --format=%s")).output).toBe("change 300\nchange 298\n");
    },
  );

  test.skipIf(!python)("a Python REPL answers line by line", async () => {
    const { call, wait } = agent(wakeful);
    const { id } = await call("shell_spawn", { command: `PYTHON_BASIC_REPL=1 ${python} -q`, pty: true });
    // The write shows what comes soon, and the wait the rest.
    const enter = async (text) => {
      const [written, waited] = [await call("shell_write", { id, text }), await wait(id)];
      return { ...waited, output: written.output + waited.output };
    };
    expect((await wait(id)).prompt).toBe(">>>");
    expect((await enter("for n in (6, 7):\n")).prompt).toBe("...");
    await enter("  print(n * 7)\n");
    expect((await enter("\n")).output).toMatch(/\n42\n49\n(>>> )+$/);
    await call("shell_write", { id, eof: true });
    expect((await wait(id)).exit_code).toBe(0);
  });

  test.skipIf(!python)("an activated virtualenv stays active", async () => {
    const { bash, cwd } = agent(wakeful);
    await bash(`${python} -m venv --without-pip env && source env/bin/activate`);
    expect((await bash("python -c 'import sys; print(sys.prefix)'")).output).toBe(`${cwd}/env\n`);
  });

  test("npm init is answered prompt by prompt", async () => {
    const { call, wait, read } = agent(wakeful, { npm_config_update_notifier: "false", npm_config_offline: "true" });
    const { id } = await call("shell_spawn", { command: "npm init", pty: true });
    for (let state = await wait(id); !state.ended_at; state = await wait(id)) {
      await call("shell_write", { id, text: state.prompt.startsWith("package name") ? "chosen\n" : "\n" });
    }
    expect(JSON.parse(read("package.json")).name).toBe("chosen");
  });

  test("a dev server that forks is stopped with its workers", async () => {
    const { call, wait, cwd } = agent(wakeful);
    wakeful.write(
      `${cwd}/server.cjs`,
      `if (!process.send) require("child_process").fork(__filename, { detached: true });
       else require("net").createServer().listen("socket", () => console.log("ready", process.pid));`,
    );
    const { id } = await call("shell_spawn", { command: "node server.cjs | cat" });
    const [worker] = pidsIn((await wait(id, { until: "ready \\d+\\n" })).output);
    await call("shell_kill", { id });
    expect(isAlive(worker)).toBe(false);
  });

  test("a coloured test runner reads as plain text", async () => {
    const { call, wait, cwd } = agent(wakeful, { FORCE_COLOR: "1" });
    wakeful.write(`${cwd}/sum.test.js`, 'test("adds", () => expect(1 + 1).toBe(3));');
    const { id } = await call("shell_spawn", {
      command: `node ${ROOT}/node_modules/vitest/vitest.mjs run --globals`,
      pty: true,
    });
    const { output, exit_code } = await wait(id);
    expect(atob((await call("command_output", { id })).data)).toContain("\x1B[31m");
    expect([exit_code, output.includes("\x1B"), output.match(/Test Files .*/g)]).toEqual([
      1,
      false,
      ["Test Files  1 failed (1)"],
    ]);
  });
});
