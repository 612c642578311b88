import { execFile } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { gainsByOwnScope } from "#src/lib/os/linux.ts";
import { CLI, isAlive, linuxTest, scratch, until } from "../support/wakeful.ts";
import { agent, GATE, pidsIn } from "./support.ts";

linuxTest(
  "the keeper has its own name, outlasts every catchable signal while commands run, and leaves when idle",
  async () => {
    const wakeful = scratch();
    const { bash, call, wait } = agent(wakeful);
    const signals = "$(seq 1 8) $(seq 10 18) $(seq 20 31) $(seq 34 64)";
    const { output, exit_code } = await bash(
      `for signal in ${signals}; do kill -$signal $PPID; done; sleep 0.2; cat /proc/$PPID/comm; grep -c node /proc/$PPID/cmdline; exit 7`,
    );
    expect([output, exit_code]).toEqual(["wakeful-keeper\n0\n", 7]);
    const { id } = await call("shell_spawn", { command: "grep SigIgn /proc/self/status", pty: true });
    expect((await wait(id)).output).toMatch(/^SigIgn:\s+0+\n$/);

    const { keeper_pid } = await wakeful.call("daemon_status");
    process.kill(keeper_pid, "SIGTERM");
    await until(() => !isAlive(keeper_pid));
    expect((await bash("echo again")).output).toBe("again\n");
  },
);

linuxTest("a command that ends while the keeper is held up past its time limit has exited", async () => {
  const wakeful = scratch();
  const { bash, open, wait } = agent(wakeful);
  await bash("true");
  const { keeper_pid } = await wakeful.call("daemon_status");
  const { id, pid } = await bash(`sleep 0.2; kill -STOP $PPID; ${GATE}`, { background: true, timeout_s: 2 });
  await until(() => /\) T /.test(wakeful.read(`/proc/${keeper_pid}/stat`)));
  open();
  await until(() => !isAlive(pid));
  await sleep(2000);
  process.kill(keeper_pid, "SIGCONT");
  expect(await wait(id)).toMatchObject({ status: "exited", exit_code: 0, terminated: null });
});

test("a time limit holds when ps never answers", async () => {
  const wakeful = scratch();
  wakeful.program("ps", "exec sleep 300");
  const { status, output } = await agent(wakeful).bash("sleep 300 & echo $!; wait", { timeout_s: 1 });
  expect([status, pidsIn(output).filter(isAlive)]).toEqual(["timed_out", []]);
});

linuxTest("orphans are reaped where the first process is no init", async () => {
  const wakeful = scratch();
  const orphaning = "pid=$(sleep 0.1 >/dev/null & echo $!); while [ -e /proc/$pid ]; do sleep 0.05; done; echo reaped";
  const container = "--unshare-pid --as-pid-1 --dev-bind / / --proc /proc".split(" ");
  const argv = [...container, process.execPath, CLI, "run", "--timeout", "20", orphaning];
  const run = promisify(execFile)("bwrap", argv, { env: wakeful.env, cwd: wakeful.project });
  run.child.stdin.end();
  expect((await run).stdout).toBe("reaped\n");
});

test.for([
  ["0::/user.slice/user-1000.slice/session-4.scope\n", true, true],
  ["0::/user.slice/user-1000.slice/session-4.scope\n", false, false],
  ["0::/user.slice/user-1000.slice/user@1000.service/app.slice/vte-spawn-1.scope\n", false, true],
  ["0::/system.slice/runner.service\n", true, false],
])("the keeper leaves %s (lingering: %s) only for a scope that lasts longer", ([cgroup, isLingering, gains]) => {
  expect(gainsByOwnScope(cgroup, isLingering)).toBe(gains);
});
