import assert from "node:assert/strict";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { startModel } from "../../test/support/model/index.js";
import { Scratch, until } from "../../test/support/scratch.js";
import { median, pssMiB } from "../stats.js";

const FOLDERS = 5000;
const FILES_PER_FOLDER = 10;

async function inScratch(options, measure) {
  const scratch = new Scratch(options);
  try {
    return await measure(scratch);
  } finally {
    await scratch.dispose();
  }
}

function installPlugin(scratch, source) {
  scratch.write(join(scratch.home, "plugins/bench/plugin.toml"), 'id = "bench"');
  scratch.write(join(scratch.home, "plugins/bench/init.lua"), source);
}

async function nextEvent(scratch, kind, after) {
  for (;;) {
    const { runs, next } = await scratch.call("follow_events", { types: [kind], after });
    if (runs.length > 0) return JSON.parse(runs[0].payloads.split("\n")[0]).data;
    after = next;
  }
}

async function largeProject(scratch) {
  const folderOf = (n) => `pkg${n % 50}/mod${n}`;
  scratch.write(".gitignore", "node_modules/\ndist/\n*.log\n.env*\ncoverage/\n");
  for (let n = 0; n < FOLDERS; n++) {
    mkdirSync(join(scratch.project, folderOf(n)), { recursive: true });
    for (let file = 0; file < FILES_PER_FOLDER; file++)
      writeFileSync(join(scratch.project, folderOf(n), `file-${n}-${file}.ts`), "");
  }
  const { pid } = await scratch.call("daemon_status");
  await scratch.call("reload_config");
  const before = pssMiB([pid]);
  scratch.configure(`[[eventsource_fs.watch]]\npath = "${scratch.project}"`);
  const began = performance.now();
  assert.deepEqual(await scratch.call("reload_config"), { problems: [] });
  const seconds = (performance.now() - began) / 1000;
  const grown = pssMiB([pid]) - before;

  const { seq } = await scratch.call("events_head");
  const paths = [0, 2500, FOLDERS - 1].map((n) => `${folderOf(n)}/new.ts`);
  for (const path of paths) scratch.write(path, "");
  assert.deepEqual((await nextEvent(scratch, "core.fs.change", seq)).paths, paths.toSorted());
  return [
    { name: "watching 50,000 files in 5,000 folders: time", value: seconds, unit: "s", goal: 0.5, better: "lower" },
    { name: "  memory added", value: grown, unit: "MiB", goal: 40, better: "lower" },
  ];
}

/** From the first fire until the last call and its completion are committed. */
async function handlerCalls(scratch, count) {
  installPlugin(
    scratch,
    `local seen = 0
     wakeful.on_event("webhook:bench", function(event)
       assert(tonumber(event.data.text) == seen)
       seen = seen + 1
       if seen == ${count} then wakeful.emit("done") end
     end)`,
  );
  await scratch.call("plugin_list");
  const began = performance.now();
  for (let n = 0; n < count; n += 10_000) {
    await scratch.call("fire_triggers", {
      name: "bench",
      texts: Array.from({ length: 10_000 }, (_, index) => String(n + index)),
    });
  }
  await nextEvent(scratch, "plugin.bench.done", 0);
  const value = count / ((performance.now() - began) / 1000);
  assert.deepEqual((await scratch.call("stats")).hooks.by_hook, { "plugin:bench": { runs: count, failures: 0 } });
  return { name: "Lua handler calls, each recorded", value, unit: "calls/s", goal: 30_000, better: "higher" };
}

/** Ten handlers, and how often they are called in a round that runs one tool. */
const OBSERVERS = {
  none: { globs: [], callsPerRound: 0 },
  "on core.tool.post": { globs: Array(10).fill("core.tool.post"), callsPerRound: 10, goal: 10 },
  "on core.tool.pre, which a round waits for": { globs: Array(10).fill("core.tool.pre"), callsPerRound: 10, goal: 10 },
  "on core.*, eight events a round": { globs: Array(10).fill("core.*"), callsPerRound: 80 },
};

/** The set-ups take turns in one daemon, so that a drift in the machine's speed falls on all alike. */
async function toolRounds(scratch, model, rounds, passes) {
  const samples = Object.fromEntries(Object.keys(OBSERVERS).map((name) => [name, []]));
  for (let pass = 0; pass <= passes; pass++) {
    for (const [name, { globs, callsPerRound }] of Object.entries(OBSERVERS)) {
      const handlers = globs.map(
        (glob) => `wakeful.on_event("${glob}", function(event) seen[event.kind] = event.data end)`,
      );
      if (globs.length > 0) installPlugin(scratch, `local seen = {}\n${handlers.join("\n")}`);
      else rmSync(join(scratch.home, "plugins"), { recursive: true, force: true });
      await scratch.call("reload_config");
      const { runs } = (await scratch.call("stats")).hooks;
      const { id } = await scratch.call("ask", { prompt: "go" });
      await scratch.call("session_wait", { session: id, timeout_s: 600 });
      await until(async () => (await scratch.call("stats")).hooks.runs >= runs + callsPerRound * rounds);

      const requests = model.requests.splice(0);
      assert.equal(requests.length, rounds + 1);
      // The first pass warms the daemon up.
      if (pass > 0) samples[name].push(...requests.slice(1).map(({ at }, index) => at - requests[index].repliedAt));
    }
  }
  assert.equal((await scratch.call("stats")).hooks.failures, 0);
  const bare = median(samples.none);
  return Object.entries(OBSERVERS)
    .slice(1)
    .map(([name, { goal }]) => ({
      name: `tool round, ten Lua handlers ${name}`,
      value: (median(samples[name]) / bare - 1) * 100,
      unit: "% slower",
      goal,
      better: "lower",
      detail: `p50 ${median(samples[name]).toFixed(2)} ms against ${bare.toFixed(2)}`,
    }));
}

export default async function run({ quick }) {
  const rounds = 100;
  const script = ({ round }) =>
    round < rounds ? { calls: [{ name: "bash", input: { command: `true ${round}` } }] } : "done";
  const model = await startModel(script, { price: { input: 0, output: 0 } });
  const config = `${model.config()}[permissions]\nallow = ["bash"]`;
  try {
    return [
      ...(await inScratch({}, largeProject)),
      await inScratch({}, (scratch) => handlerCalls(scratch, quick ? 50_000 : 300_000)),
      ...(await inScratch({ config }, (scratch) => toolRounds(scratch, model, rounds, quick ? 2 : 8))),
    ];
  } finally {
    await model.close();
  }
}
