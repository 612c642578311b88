import { execFileSync } from "node:child_process";
import { closeSync, openSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { until } from "../../test/support/scratch.js";
import { withAgent } from "../agents/measure.js";
import { wakeful } from "../agents/ours.js";
import { pssMiB } from "../stats.js";

const AT_ONCE = 20;

/** CPU time of all threads, in nanoseconds. */
const cpuNs = (pids) =>
  pids
    .flatMap((pid) => readdirSync(`/proc/${pid}/task`).map((task) => `/proc/${pid}/task/${task}/schedstat`))
    .reduce((sum, path) => sum + Number(readFileSync(path, "latin1").split(" ")[0]), 0);

export default function run({ quick }) {
  const count = quick ? 200 : 1000;
  const restMs = quick ? 2000 : 30_000;
  const told = new Map();
  const script = ({ round, prompt, text }) => {
    // Every command waits for the end of one FIFO, so they all end together.
    if (round === 0) return { calls: [wakeful().call(`read <gate; echo result-${prompt}`, true)] };
    if (text.includes("<cp:shell-exit"))
      told.set(prompt, [...(told.get(prompt) ?? []), /^result-(.*)$/m.exec(text)?.[1]]);
    return "ok";
  };

  return withAgent(wakeful(), script, async (scratch) => {
    const { pid, keeper_pid } = await scratch.call("daemon_status");
    const pids = [pid, keeper_pid];
    await sleep(restMs);
    const unused = pssMiB(pids);
    await scratch.call("permissions_list");
    await sleep(restMs);
    const idle = pssMiB(pids);
    const cpuBefore = cpuNs(pids);
    await sleep(restMs);
    const idleCpu = (cpuNs(pids) - cpuBefore) / (restMs * 1e4);

    execFileSync("mkfifo", [join(scratch.project, "gate")]);
    const gate = openSync(join(scratch.project, "gate"), "r+");
    const having = async (status) => (await scratch.call("session_list", { status, limit: count })).length;
    for (let made = 0; made < count; made += AT_ONCE) {
      await Promise.all(
        Array.from({ length: AT_ONCE }, (_, n) => scratch.call("ask", { prompt: `${made + n}`, mode: "auto" })),
      );
      await until(async () => (await scratch.call("daemon_status")).keep_awake.turns === 0);
    }
    if ((await having("waiting")) !== count) throw new Error("not every session is waiting");
    await sleep(restMs);
    const waiting = pssMiB(pids);

    const began = performance.now();
    closeSync(gate);
    await until(() => told.size === count, "every wake", 120_000);
    const wakeMs = performance.now() - began;
    await until(async () => (await having("idle")) === count);
    for (const [prompt, results] of told)
      if (results.join() !== prompt) throw new Error(`session ${prompt} was told ${results}`);

    return [
      { name: "idle memory, daemon and keeper", value: unused, unit: "MiB", goal: 75, better: "lower", detail: "PSS" },
      { name: "the same once the turn loop has started", value: idle, unit: "MiB", goal: 75, better: "lower" },
      { name: "idle CPU", value: idleCpu, unit: "%", goal: 0.1, better: "lower", detail: `over ${restMs / 1000} s` },
      {
        name: `memory for each of ${count} waiting sessions`,
        value: (waiting - idle) / count,
        unit: "MiB",
        goal: 0.4,
        better: "lower",
      },
      {
        name: "all of them woken when their commands end together",
        value: wakeMs,
        unit: "ms",
        better: "lower",
        detail: "each once, with its own result",
      },
    ];
  });
}
