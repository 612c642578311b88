import { execFileSync } from "node:child_process";
import { describe, expect, test } from "vitest";
import { scriptedModel } from "../support/model/vitest.ts";
import { HAS_PROC, isAlive, scratch, sharedScratch, until } from "../support/wakeful.ts";
import { agent, pidsIn } from "./support.ts";

const wakeful = sharedScratch({ config: '[permissions]\ndeny = ["bash(touch *)"]\n', env: { SHELL: "/bin/sh" } });

/** Says whether a call from here has the person's rights, and stays, beside a daemon of its own. */
wakeful.program(
  "work",
  `wakeful run 'touch m' >/dev/null 2>&1; code=$?
   setsid -f sh -c 'echo $$ > $0.daemon; exec sleep 300' "$1"
   until [ -s $1.daemon ]; do sleep 0.02; done; echo $code $$ $(cat $1.daemon) > $1; exec sleep 300`,
);

function setUp() {
  const own = agent(wakeful);
  const env = { ...wakeful.env, SCREENDIR: `${own.cwd}/screens` };
  const person = (line) => execFileSync("sh", ["-c", line], { cwd: own.cwd, env, stdio: "ignore" });
  async function worked(name) {
    const [code, ...pids] = pidsIn(await until(() => own.read(name)));
    return { isPerson: code === 0, pids };
  }
  return { ...own, person, worked };
}

describe.concurrent("a server that an agent's command happened to start", () => {
  test.for([
    ["tmux", "tmux -S s new -d 'work its'", "tmux -S s new -d 'work theirs'"],
    ["tmux, while the command runs", "tmux -S s new -d 'work its'; sleep 300", "tmux -S s new -d 'work theirs'"],
    // Debian's screen cannot find its own sessions without /proc.
    ...(HAS_PROC
      ? [["screen", "SCREENDIR=$PWD/screens screen -dmS s work its", "screen -S s -X screen work theirs"]]
      : []),
  ])("leaves the person's later work theirs: %s", async ([, first, later]) => {
    const { bash, call, person, worked } = setUp();
    const { id } = await bash(`setsid sleep 300 >/dev/null 2>&1 & echo $!; ${first}`, { background: true });
    const its = await worked("its");
    person(later);
    const theirs = await worked("theirs");
    expect([its.isPerson, theirs.isPerson]).toEqual([false, true]);

    const own = [...pidsIn((await call("shell_read", { id })).output), its.pids[0]];
    await call("shell_kill", { id });
    expect([own.filter(isAlive), theirs.pids.map(isAlive)]).toEqual([[], [true, true]]);
  });

  test("keeps a shell that the person may have attached to", async () => {
    const { bash, call, person, worked } = setUp();
    const { id, leftover_pids } = await bash("tmux -S s new -d");
    expect(leftover_pids).toBeUndefined();
    person(`tmux -S s send-keys '${wakeful.bin}/work typed' Enter`);
    const typed = await worked("typed");
    await call("shell_kill", { id });
    expect(typed.pids.map(isAlive)).toEqual([true, true]);
  });

  test.for([
    "ssh-agent -s -a $PWD/s | sed -n 's/^echo Agent pid//p'",
    "gpg-connect-agent --homedir $PWD 'getinfo pid' /bye 2>/dev/null",
  ])("outlives that command: %s", async (command) => {
    const { bash, call, wait } = setUp();
    const { id } = await bash(`${command}; echo up; sleep 300`, { background: true });
    const [pid] = pidsIn((await wait(id, { until: "up" })).output);
    await call("shell_kill", { id });
    expect(isAlive(pid)).toBe(true);
    process.kill(pid, "SIGKILL");
  });

  test("is stopped like any other where it is the command itself", async () => {
    const { bash, call, wait } = setUp();
    const { id, pid } = await bash("exec ssh-agent -D -a $PWD/s", { background: true });
    await wait(id, { until: "Agent pid" });
    await call("shell_kill", { id });
    expect(isAlive(pid)).toBe(false);
  });
});

test("closing a session spares the person's work in its tmux, also what has outlived the server", async () => {
  const command = "tmux -S a new -d; tmux -S b new -d; setsid sleep 300 >/dev/null 2>&1 & echo $! > its";
  const model = await scriptedModel([{ calls: [{ name: "bash", input: { command } }] }, "done"]);
  const own = scratch({ config: model.config() });
  const session = await own.call("ask", { prompt: "go", mode: "auto" });
  await until(() => model.count === 2);
  const tmux = (...args) => execFileSync("tmux", ["-S", ...args], { cwd: own.project, env: own.env }).toString();
  tmux("a", "new", "-d", "echo $$ > inside; exec sleep 300");
  tmux("b", "new", "-d", "setsid -f sh -c 'echo $$ > outliving; exec sleep 300'; sleep 300");
  const pids = [];
  for (const name of ["its", "inside", "outliving"]) pids.push(Number(await until(() => own.read(name))));
  const server = Number(tmux("b", "display", "-p", "#{pid}"));
  tmux("b", "kill-server");
  await until(() => !isAlive(server));

  await own.call("session_close", { session: session.id });
  await until(() => !isAlive(pids[0]));
  expect(pids.map(isAlive)).toEqual([false, true, true]);
});
