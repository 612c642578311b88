// The same mixed load each day, under a wall clock that gains a day every 15 s so that retention comes into play.
import { expect, test } from "vitest";
import { median } from "../../bench/stats.js";
import { fakeClock } from "../events/support.ts";
import { seeded } from "../simulation/random.ts";
import { filesOf, resourcesOf, tablesOf } from "./gauges.ts";
import { Load } from "./load.ts";

/** With under 80 days, the middle of the run comes before retention has begun, and the check fails. */
const MINUTES = Number(process.env.MINUTES ?? 30);
const DAY_LASTS_MS = Number(process.env.DAY_S ?? 15) * 1000;
/** How far the last fifth of the run may lie above its middle fifth. */
const TOLERANCE = 1.15;
/** For the counts that hover about zero. */
const SPARE_ENTRIES = 5;
/** Work items are kept for ever, so these tables are held to a size for each item. They still count as disk. */
const ITEM_TABLES = ["work_items", "work_states", "work_chains", "work_workers"];
const MAX_KIB_PER_ITEM = 12;

/** For each key of the samples, its median in each fifth of the run. */
function levelsOf(samples) {
  const fifth = (n) => samples.slice((samples.length * n) / 5, (samples.length * (n + 1)) / 5);
  const level = (key, n) => Number(median(fifth(n).map((sample) => sample[key] ?? 0)).toFixed(1));
  return Object.keys(samples.at(-1)).map((key) => [key, [0, 1, 2, 3, 4].map((n) => level(key, n))]);
}

test(`memory, descriptors, threads, disk, tables and folders level off over ${MINUTES} minutes`, {
  timeout: 2 * MINUTES * 60_000,
}, async () => {
  let clock = null;
  const load = await Load.start(seeded(1), {
    soaking: true,
    // These two would otherwise be reached only after the run.
    config: "[sessions]\nkeep_closed_days = 30\n[shell]\nmax_records = 3000",
    prepare(wakeful) {
      clock = fakeClock(wakeful, new Date().toISOString());
    },
  });
  const { wakeful } = load;
  const { pid, keeper_pid } = await wakeful.call("daemon_status");
  const samples = { resources: [], entries: [] };
  for (let day = 1; day <= (MINUTES * 60_000) / DAY_LASTS_MS; day++) {
    await load.shift(DAY_LASTS_MS);
    samples.resources.push(resourcesOf([pid, keeper_pid], wakeful.home));
    const rows = Object.fromEntries(tablesOf(wakeful.home).map(({ name, rows }) => [name, rows]));
    samples.entries.push({ ...rows, ...filesOf(wakeful.home) });
    clock.set(new Date(Date.now() + day * 86_400_000).toISOString());
    // In place of the hourly sweep, whose timer does not follow the wall clock.
    await wakeful.call("reload_config");
  }

  const [resources, entries] = [samples.resources, samples.entries].map(levelsOf);
  const { messages, results, fires, items } = load.acknowledged;
  const kept = tablesOf(wakeful.home).filter(({ name }) => ITEM_TABLES.includes(name));
  const kib_per_item = kept.reduce((sum, { kib }) => sum + kib, 0) / items.length;
  console.log(Object.fromEntries(resources), Object.fromEntries(entries), {
    turns: messages.length,
    host_commands: results.length,
    fires: fires.length,
    items: items.length,
    kib_per_item,
    ...load.counts,
  });
  for (const [key, [, , middle, , last]] of resources) expect.soft(last, key).toBeLessThanOrEqual(middle * TOLERANCE);
  // A small leak hides in the total, but not in its own table or folder.
  for (const [key, [, , middle, , last]] of entries.filter(([key]) => !ITEM_TABLES.includes(key)))
    expect.soft(last, key).toBeLessThanOrEqual(middle * TOLERANCE + SPARE_ENTRIES);
  expect(kib_per_item).toBeLessThanOrEqual(MAX_KIB_PER_ITEM);
  expect(await wakeful.call("daemon_status")).toMatchObject({ pid, keeper_pid });
});
