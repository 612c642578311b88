import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { Scratch, until } from "../../test/support/scratch.js";
import { Site, whyNoSlurm } from "../../test/support/site.js";
import { median } from "../stats.js";

const CONFIG = '[machines.gpu]\nssh = "box"\n[machines.cluster]\nssh = "box"\nscheduler = "slurm"\n';
const ROUND_TRIP_MS = 50;
const PATIENCE_MS = 1_800_000;

async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

async function roundTrips(site, scratch, quick) {
  const ssh = ["-F", join(site.root, "ssh.conf")];
  const master = spawn("/usr/bin/ssh", [...ssh, "-MN", "peer"], { env: scratch.env, stdio: "ignore" });
  await until(() => existsSync(join(site.root, "shared-peer")));
  const ours = async () => assert.equal((await scratch.call("bash", { command: "true", on: "gpu" })).exit_code, 0);
  const theirs = () => promisify(execFile)("/usr/bin/ssh", [...ssh, "peer", "true"], { env: scratch.env });
  await ours();
  site.delayMs = ROUND_TRIP_MS / 2;
  const samples = [];
  for (let n = 0; n < (quick ? 20 : 100); n++) samples.push([await timed(ours), await timed(theirs)]);
  site.delayMs = 0;
  master.kill();
  const [own, peer] = [0, 1].map((side) => median(samples.map((pair) => pair[side])));
  const detail = `${own.toFixed(1)} ms against ${peer.toFixed(1)}, at a round trip of ${ROUND_TRIP_MS}`;
  return [
    {
      name: "remote true, against ssh on a shared connection",
      value: peer / own,
      unit: "x",
      goal: 2,
      better: "higher",
      detail,
    },
  ];
}

async function manyCommands(site, scratch, quick) {
  const count = quick ? 100 : 500;
  await scratch.call("bash", { command: "true", on: "gpu" });
  const before = site.connections;
  await site.run("mkfifo first second");
  const command = ": <~/first; echo back; : <~/second";
  const ids = [];
  while (ids.length < count) ids.push((await scratch.call("command_start", { command, on: "gpu" })).id);
  const opened = site.connections - before + 1;
  const there = async (pattern) => Number(await site.run(`find .wakeful-jobs ${pattern} | wc -l`));
  await until(async () => (await there("-name out.0")) >= count, "all to begin", PATIENCE_MS);

  // Each prints while the link is down, and counts as back once that line is here.
  const waits = Promise.all(ids.map((id) => scratch.call("command_output", { id, wait_s: 600 })));
  site.hang();
  await until(
    async () => (await site.run(": 3<>first; sleep 0.2")) === "" && (await there("-name out.0 -size +0")) >= count,
    "all to print",
    PATIENCE_MS,
  );
  site.cut();
  const backMs = await timed(async () => assert((await waits).every(({ data }) => atob(data) === "back\n")));
  await Promise.all([
    site.run("sleep 1 3<>second"),
    ...ids.map((id) => scratch.call("shell_wait", { id, timeout_s: 600 })),
  ]);
  return [
    { name: `${count} running commands, connections`, value: opened, unit: "", goal: 1, better: "lower" },
    { name: `${count} running commands, all back after a cut`, value: backMs, unit: "ms", goal: 2000, better: "lower" },
  ];
}

async function array(site, scratch, quick) {
  const count = quick ? 100 : 1000;
  const input = { command: "echo $SLURM_ARRAY_TASK_ID", on: "cluster", sbatch: [`--array=1-${count}`] };
  let end;
  const tookMs = await timed(async () => {
    end = await scratch.call("bash", { ...input, yield_s: PATIENCE_MS / 1000 });
  });
  assert.match(end.note, new RegExp(`^${count} of ${count} tasks succeeded`));
  const stats = await site.run("sdiag");
  const calls = (name) => Number(new RegExp(`${name} .*?count:(\\d+)`).exec(stats)?.[1] ?? 0);
  const detail = `${calls("REQUEST_JOB_USER_INFO") + calls("REQUEST_JOB_INFO")} queries in ${Math.round(tookMs / 1000)} s`;
  return [
    {
      name: `an array of ${count} tasks, submissions`,
      value: calls("REQUEST_SUBMIT_BATCH_JOB"),
      unit: "",
      goal: 1,
      better: "lower",
      detail,
    },
  ];
}

/** PARTS=roundTrips,array picks some. */
export default async function machines({ quick }) {
  const why = whyNoSlurm();
  if (why) console.error(`Skipping machines: ${why}.`);
  if (why) return [];
  const site = await Site.start({ slurm: true });
  const scratch = site.admit(new Scratch({ config: CONFIG }));
  try {
    const rows = [];
    for (const part of [roundTrips, manyCommands, array])
      if (process.env.PARTS?.includes(part.name) ?? true) rows.push(...(await part(site, scratch, quick)));
    return rows;
  } finally {
    await scratch.dispose();
    await site.dispose();
  }
}
