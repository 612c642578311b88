// Runs Wakeful and its peers in turn on the same work. main.js starts it where only loopback is reachable.

import { networkInterfaces } from "node:os";
import { Scratch } from "../../test/support/scratch.js";
import { timeFlood, timeRounds, timeStarts, timeWakes } from "../agents/measure.js";
import { bareLoop, wakeful } from "../agents/ours.js";
import { wakeful as billedWakeful, threeWaits } from "../cost/bill.js";
import { median, percentile } from "../stats.js";
import { measureServer, WAKEFUL } from "../suites/mcp.js";
import { drainRate } from "../suites/queues.js";
import { claudeCode, codex, pi, piOnAnthropic } from "./agents.js";
import { bareExec, desktopCommander, shellServer } from "./mcp-servers.js";
import { QUEUES } from "./queues.js";
import { streamRate, streamSystems } from "./streams.js";

if (Object.keys(networkInterfaces()).some((name) => name !== "lo"))
  throw new Error("peers run only where loopback alone is reachable");

const quick = process.argv.includes("--quick");
const wanted = process.argv.slice(2).filter((word) => !word.startsWith("--"));
const PASSES = quick ? 1 : 3;

/**
 * Measures everyone several times, each pass beginning with another contender, so that a slow spell of the machine or
 * a cold start falls on no one alone. `measure` returns `{ [work]: { unit, samples, note?, limit? } }`. A figure is the median
 * of the passes' medians, and its p99 is over all samples.
 */
async function inTurns(contenders, passes, measure) {
  const results = new Map(contenders.map((contender) => [contender, []]));
  for (let pass = 0; pass < passes; pass++) {
    const first = pass % contenders.length;
    for (const contender of [...contenders.slice(first), ...contenders.slice(0, first)]) {
      console.error(`measuring ${contender.name}, pass ${pass + 1} of ${passes}`);
      results.get(contender).push(await measure(contender));
    }
  }
  for (const [{ name: who, limit: isLimit }, runs] of results) {
    for (const [work, { unit, note, limit = isLimit }] of Object.entries(runs[0])) {
      const medians = runs.map((run) => median(run[work].samples));
      const samples = runs.flatMap((run) => run[work].samples);
      const p99 = unit === "ms" && samples.length >= 30 ? percentile(samples, 0.99) : undefined;
      console.log(JSON.stringify({ work, unit, who, limit, value: median(medians), medians, p99, note }));
    }
  }
}

const timings = (samples) => ({ unit: "ms", samples });

function events() {
  const systems = Object.entries(streamSystems()).map(([system, { name, syncs }]) => ({ system, name, syncs }));
  return inTurns(systems, PASSES, async ({ system, syncs }) => ({
    "Durable events, publisher to subscriber": {
      unit: "events/s",
      samples: [await streamRate(system, "batches", quick ? 100_000 : 1_000_000)],
    },
    "16 publishers that wait for each event": {
      unit: "events/s",
      samples: [await streamRate(system, "each", quick ? 2000 : 20_000)],
      // Here the sync is the work.
      ...(!syncs && { limit: true, note: "answers before its disk does" }),
    },
  }));
}

function agents() {
  const contenders = [{ ...wakeful(), wakes: true }, claudeCode(), codex(), pi(), { ...bareLoop, limit: true }];
  return inTurns(contenders, PASSES, async (agent) => {
    const rounds = await timeRounds(agent, quick ? 50 : 1025);
    return {
      "Tool round": timings(rounds.slice(0, 200)),
      ...(!quick && { "Tool round at round 1,000": timings(rounds.slice(975)) }),
      ...(agent.wakes && { "Command exit to model request": timings(await timeWakes(agent, quick ? 5 : 30)) }),
      "Start to first request": timings(await timeStarts(agent, quick ? 2 : 10)),
      ...(!agent.limit && !quick && { "1 GiB of output": timings(await timeFlood(agent, 1)) }),
    };
  });
}

function mcp() {
  const servers = [{ name: "Wakeful", ...WAKEFUL }, desktopCommander(), shellServer(), { ...bareExec(), limit: true }];
  return inTurns(servers, PASSES, async (server) => {
    const scratch = new Scratch();
    const { starts, echoes, spaced, rate, wrong } = await measureServer(scratch, server, quick).finally(() =>
      scratch.dispose(),
    );
    if (wrong > 0 && server.name === "Wakeful") throw new Error(`${wrong} replies lacked their own output`);
    const note = wrong > 0 ? `${wrong} replies of one pass lacked their output` : undefined;
    return {
      "MCP server start to tools listed": timings(starts),
      "MCP echo hi, the first 200": timings(echoes),
      "MCP echo hi, 200 ms apart": timings(spaced),
      "MCP commands, 16 in flight": { unit: "commands/s", samples: [rate], note },
    };
  });
}

function queues() {
  return inTurns(QUEUES, PASSES, async ({ drain }) => ({
    "Short jobs, two at a time": { unit: "jobs/s", samples: [await drainRate(drain)] },
  }));
}

/** It takes 34 minutes, so it runs only when named. All run at once, since they mostly sleep. `--quick` cuts the waits to seconds. */
async function cost() {
  const contenders = [billedWakeful(), claudeCode(), piOnAnthropic()];
  const bills = await Promise.all(contenders.map((agent) => threeWaits(agent, quick ? 100 : 1, 1)));
  for (const [index, { bill, detail }] of bills.entries()) {
    const work = "Bill for a job with three waits";
    console.log(
      JSON.stringify({ work, unit: "tokens", who: contenders[index].name, value: bill, medians: [bill], note: detail }),
    );
  }
}

for (const [name, compare] of Object.entries({ events, agents, mcp, queues, cost })) {
  if (wanted.length === 0 ? name !== "cost" : wanted.includes(name)) await compare();
}
