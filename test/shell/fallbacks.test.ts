import { execFile } from "node:child_process";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { beforeAll, describe, expect, test } from "vitest";
import { copyWithout } from "../support/copies.js";
import { Scratch } from "../support/scratch.js";
import { CLI, HAS_PROC, isAlive, linuxTest, ROOT, scratch, sharedScratch, until } from "../support/wakeful.ts";
import { agent, GATE, pidsIn } from "./support.ts";

const WITHOUT_PROC = HAS_PROC ? [join(ROOT, "test/support/without-proc.sh")] : [];

const run = ({ env }, [file, ...args]) => promisify(execFile)(file, args, { env });

const LACKS = [
  { lacking: "koffi", hasKoffi: false, hasProc: true },
  { lacking: "/proc", hasKoffi: true, hasProc: false },
  { lacking: "both", hasKoffi: false, hasProc: false },
].filter(({ hasProc }) => HAS_PROC || !hasProc);

describe.concurrent.for(LACKS)("without $lacking", ({ hasKoffi, hasProc }) => {
  const wakeful = sharedScratch();
  beforeAll(async () => {
    const cli = hasKoffi ? CLI : copyWithout(/^koffi/, join(wakeful.root, "copy"));
    await run(wakeful, [...(hasProc ? [] : WITHOUT_PROC), process.execPath, cli, "daemon", "start"]);
  });

  test("commands keep their output in order, their exit, their state and their input", async () => {
    const { bash, call, wait } = agent(wakeful);
    expect((await bash("echo one; echo two >&2; export KEPT=three; cd /")).output).toBe("one\ntwo\n");
    expect(await bash("echo $KEPT $PWD; exit 3")).toMatchObject({ output: "three /\n", exit_code: 3 });
    const { id } = await call("shell_spawn", { command: "cat; kill -HUP $$" });
    await call("shell_write", { id, text: "typed\n", eof: true });
    expect(await wait(id, { offset: 0 })).toMatchObject({ output: "typed\n", signal: "SIGHUP" });
  });

  // With neither, the output is a socket, which macOS can open by name and Linux cannot.
  if (hasKoffi || hasProc)
    test("a command can open its streams by name", async () => {
      expect((await agent(wakeful).bash("echo named >/dev/stderr")).output).toBe("named\n");
    });

  test("a question is a prompt, and so is a line editor's on a terminal", async () => {
    const { call, wait } = agent(wakeful);
    const promptOf = async (command, pty) => (await wait((await call("shell_spawn", { command, pty })).id)).prompt;
    expect(await promptOf("printf 'Name? '; read", false)).toBe("Name?");
    if (hasKoffi) expect(await promptOf("read -ep '>>> '", true)).toBe(">>>");
  });

  test("what a command left behind is named, and a stop ends what left its session", async () => {
    const { bash, call, wait } = agent(wakeful);
    const left = await bash("sleep 120 >/dev/null 2>&1 & echo $!");
    expect(left.leftover_pids).toEqual(pidsIn(left.output));
    const escaping = `(node -e 'console.log(child_process.spawn("node", ["-e", "setTimeout(() => {}, 1e5)"], { detached: true }).pid); process.exit()')`;
    const { id, pid } = await bash(`${escaping}; echo up; sleep 120`, { background: true });
    const [escaped] = pidsIn((await wait(id, { until: "up" })).output);
    expect([pid, escaped].map(isAlive)).toEqual([true, true]);
    await call("shell_kill", { id });
    expect([pid, escaped].map(isAlive)).toEqual([false, false]);
  });

  test("a terminal works, or is refused with the remedy", async () => {
    const { call, wait } = agent(wakeful);
    const ended = call("shell_spawn", { command: "stty size", pty: true }).then(({ id }) => wait(id));
    if (hasKoffi) expect((await ended).output).toBe("40 120\n");
    else await expect(ended).rejects.toThrow(/^[^\n]*terminals need koffi[^\n]*install Wakeful again[^\n]*$/);
  });
});

linuxTest("while ps fails nothing is taken for dead, and exits are still told", async () => {
  const wakeful = scratch();
  await run(wakeful, [...WITHOUT_PROC, process.execPath, CLI, "daemon", "start"]);
  const { bash, call, open, wait, notices } = agent(wakeful);
  const { id, pid } = await bash(GATE, { background: true });
  await call("watch", { pid });
  await notices();
  const { keeper_pid } = await wakeful.call("daemon_status");
  const broken = `/proc/${keeper_pid}/root/proc/.broken`;

  writeFileSync(broken, "");
  expect(await bash("sleep 0.3; sleep 5 & exit 4")).toMatchObject({ status: "exited", exit_code: 4 });
  expect(await notices()).toEqual([]);
  rmSync(broken);

  await wakeful.kill("daemon");
  await until(() => wakeful.processes().some((each) => wakeful.read(`/proc/${each}/cmdline`)?.includes("daemon.js")));
  open();
  expect(await wait(id)).toMatchObject({ status: "exited", exit_code: 0 });
});

test.concurrent.for([
  [/^better-sqlite3/, ["run", "true"], /^wakeful: .*SQLite does not load on Node .*install Wakeful again.*\n$/],
  [/^@vscode/, ["admin", "doctor"], /^FAIL +self-test +a search: .*ripgrep .* is missing: install Wakeful again.*$/m],
  [/^lz4-napi/, ["admin", "doctor"], /^FAIL +self-test +compression: .*lz4-napi.* install Wakeful again.*$/m],
])("an installation without %s says what to do", async ([missing, args, line], { onTestFinished }) => {
  const wakeful = new Scratch();
  onTestFinished(() => wakeful.dispose());
  const cli = copyWithout(missing, join(wakeful.root, "copy"));
  const { stdout, stderr } = await run(wakeful, [process.execPath, cli, ...args]).catch((failure) => failure);
  expect(stdout + stderr).toMatch(line);
});
