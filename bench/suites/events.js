import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, openSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { build } from "esbuild";
import { CLI, ROOT, Scratch } from "../../test/support/scratch.js";
import { textOf } from "../events/texts.js";
import { median, percentile } from "../stats.js";

const ACTOR_GOAL = 416_000;
const OUTSIDE_GOAL = 274_000;
const REPEATS = 5;
/** Retention would otherwise remove what the last measurement is meant to have stored. */
const CONFIG = "[events]\nmax_mb = 100000";

/** Takes the measures in turn, so that a slow spell of the machine falls on all of them. */
async function rates(goal, measures) {
  const results = Object.keys(measures).map((name) => ({ name, samples: [] }));
  for (let repeat = 0; repeat < REPEATS; repeat++)
    for (const { name, samples } of results) samples.push(await measures[name]());
  return results.map(({ name, samples }) => {
    const detail = `median of ${samples.map((one) => `${Math.round(one / 1000)}k`).join(", ")}`;
    return { name, value: median(samples), unit: "events/s", goal, better: "higher", detail };
  });
}

function latency(name, samples, goal) {
  const detail = `p50 ${median(samples).toFixed(2)} ms`;
  return { name, value: percentile(samples, 0.99), unit: "ms", goal, better: "lower", detail };
}

/** Follows the whole log, and never reads its own output. */
async function stuckSubscriber(scratch) {
  const { child } = scratch.start(["events", "-f", "--json"]);
  await once(child.stdout, "data");
  child.stdout.pause();
}

/** Starts a copy of the built daemon in which two actors are those of `bench/events/actors.js`. */
async function startWithBenchActors(scratch) {
  const dist = join(scratch.root, "dist");
  cpSync(join(ROOT, "dist"), dist, { recursive: true });
  for (const name of ["node_modules", "package.json"]) symlinkSync(join(ROOT, name), join(scratch.root, name));
  const actors = join(ROOT, "bench/events/actors.js");
  const entryPoints = { "event-sources": actors, hooks: actors };
  await build({ entryPoints, outdir: dist, bundle: true, platform: "node", format: "esm" });
  await once(
    spawn(process.execPath, [join(dist, "cli.cjs"), "daemon", "start"], { env: scratch.env, stdio: "ignore" }),
    "exit",
  );
  await scratch.call("restart_actor", { name: "hooks" });
}

async function betweenActors(newHome, quick) {
  const [plain, stuck, large] = [newHome(), newHome(), newHome()];
  const stream = (scratch, plan) => scratch.call("schedule_run", { name: JSON.stringify(plan) });
  const count = quick ? 200_000 : 500_000;
  const throughput = (scratch) => async () => count / (await stream(scratch, { count, batch: 1000 })).seconds;
  for (const scratch of [plain, stuck, large]) {
    await startWithBenchActors(scratch);
    await stream(scratch, { count: 50_000, batch: 1000 });
  }
  await stream(plain, { count: 300, batch: 1, pauseMs: 1 });
  const { latencies } = await stream(plain, { count: quick ? 300 : 2000, batch: 1, pauseMs: 3 });
  await stuckSubscriber(stuck);
  if (!quick) await stream(large, { count: 10_000_000, batch: 1000 });
  const rows = await rates(ACTOR_GOAL, {
    "durable events, actor to log to actor": throughput(plain),
    "  with a stuck subscriber": throughput(stuck),
    ...(!quick && { "  with 10 million events stored": throughput(large) }),
  });
  return [...rows, latency("  one event when idle, p99", latencies, 2)];
}

/** The clock stops at the last byte. Every line is checked after that. */
async function byCommandLine(scratch, count, input) {
  const { seq } = await scratch.call("events_head");
  const start = (words, stdin) =>
    spawn(process.execPath, [CLI, ...words], { env: scratch.env, stdio: [stdin, "pipe", "inherit"] });
  const follower = start(["events", "-f", "--json", "--type", "webhook:bench", "--after", String(seq)], "ignore");
  await sleep(300);

  const began = performance.now();
  const publisher = once(start(["trigger", "fire", "bench", "--lines"], openSync(input, "r")), "exit");
  const chunks = [];
  const last = `${textOf(count - 1)}"}}}\n`;
  for await (const chunk of follower.stdout) {
    chunks.push(chunk);
    if (
      Buffer.concat(chunks.slice(-2).map((one) => one.subarray(-last.length)))
        .toString()
        .endsWith(last)
    )
      break;
  }
  const seconds = (performance.now() - began) / 1000;
  follower.kill();
  assert.deepEqual(await publisher, [0, null]);

  const lines = Buffer.concat(chunks).toString().trimEnd().split("\n");
  assert.equal(lines.length, count);
  for (const [n, line] of lines.entries()) assert.equal(JSON.parse(line).payload.data.text, textOf(n));
  return count / seconds;
}

async function byLibrary(scratch, count) {
  const { seq } = await scratch.call("events_head");
  const [publisher, subscriber] = ["publish", "subscribe"].map((role) =>
    spawn(process.execPath, [join(ROOT, "bench/events/library.js"), role, count, seq], {
      env: scratch.env,
      stdio: ["pipe", "pipe", "inherit"],
    }),
  );
  await Promise.all([once(publisher.stdout, "data"), once(subscriber.stdout, "data")]);
  const began = performance.now();
  publisher.stdin.end("go");
  const [[published], [received]] = await Promise.all([once(publisher, "exit"), once(subscriber, "exit")]);
  assert.deepEqual([published, received], [0, 0]);
  return count / ((performance.now() - began) / 1000);
}

async function idleOutside(scratch, count) {
  const subscriber = scratch.connect();
  const samples = [];
  let { seq: after } = await scratch.call("events_head");
  for (let n = 0; n < count; n++) {
    const page = subscriber.call("follow_events", { after, types: ["webhook:bench"] });
    await sleep(3);
    const began = performance.now();
    const fire = scratch.call("fire_trigger", { name: "bench", text: textOf(n) });
    const { runs, next } = await page;
    samples.push(performance.now() - began);
    assert(runs[0].payloads.includes(textOf(n)));
    after = next;
    await fire;
  }
  return samples;
}

async function fromOutside(newHome, quick) {
  const [plain, stuck] = [newHome(), newHome()];
  const count = quick ? 200_000 : 600_000;
  const input = plain.write("lines", `${Array.from({ length: count }, (_, n) => textOf(n)).join("\n")}\n`);
  for (const scratch of [plain, stuck]) await byLibrary(scratch, 50_000);
  await stuckSubscriber(stuck);
  const rows = await rates(OUTSIDE_GOAL, {
    "durable events, trigger fire --lines to events -f": () => byCommandLine(plain, count, input),
    "durable events, client library to client library": () => byLibrary(plain, count),
    "  with a stuck subscriber": () => byLibrary(stuck, count),
  });
  return [...rows, latency("  one event when idle, p99", await idleOutside(plain, quick ? 300 : 2000))];
}

export default async function run({ quick }) {
  const rows = [];
  for (const measure of [betweenActors, fromOutside]) {
    const homes = [];
    const newHome = () => {
      homes.push(new Scratch({ config: CONFIG }));
      return homes.at(-1);
    };
    try {
      rows.push(...(await measure(newHome, quick)));
    } finally {
      for (const scratch of homes) await scratch.dispose();
    }
  }
  return rows;
}
