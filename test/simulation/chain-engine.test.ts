// The real engine, item store and runner, against a simulated disk and workers, with a crash possible at every commit
// and every effect. A crashed run must do just what the same run does without crashes.
import fc from "fast-check";
import { expect, vi } from "vitest";
import { needsPerson } from "../../actors/work/engine/statuses.ts";
import { Items } from "../../actors/work/items/items.ts";
import { Runner } from "../../actors/work/runner/runner.ts";
import { chains, faultIn, filed } from "../work/items-in-memory.ts";
import { seeded, simulate } from "./random.ts";

vi.mock("../../actors/work/runner/round.ts", () => ({ runRound: (life, ...rest) => life.runRound(...rest) }));
vi.mock("../../actors/work/runner/worker-context.ts", () => ({
  stopWorker: (life, ...rest) => life.stopWorker(...rest),
}));

vi.mock("../../actors/work/items/hand-work.ts", () => ({ catchUpWithWorktree: (life) => life.move() }));

const CHAINS = fc.sample(chains, { seed: 1, numRuns: 300 });
const MAX_MOVES = 20_000;
const question = { status: "stopped", stop: { kind: "question", reason: "Which?" } };
const ENDS = [
  ...Array(6).fill({ status: "done" }),
  ...["one", "two"].map((summary) => ({ status: "failed", summary })),
  ...["approve", "reject"].map((verdict) => ({ status: "done", verdict })),
  question,
];

/** All that outlasts a crash: the disk, and the workers' processes. */
class World {
  events = [];
  receipts = new Set();
  /** By request id, as the shell host and the turn loop keep them. */
  processes = new Map();
  runsByPath = new Map();
  decisions = 0;
  crashes = 0;

  constructor(seed, { crashes, pauses }) {
    this.seed = seed;
    this.random = seeded(seed + Number(crashes));
    this.options = { crashes, pauses };
    this.item = filed(CHAINS[seed % CHAINS.length]);
  }

  /** A task's outcome depends only on how often it has run. */
  start(worker) {
    const key = `${worker.id}:${worker.round}`;
    if (this.processes.has(key)) return this.processes.get(key);
    const twin = [...this.processes.values()].find(({ path, state }) => path === worker.path && state === "running");
    expect(twin, `${worker.path} runs twice at once`).toBeUndefined();
    const runs = (this.runsByPath.get(worker.path) ?? 0) + 1;
    this.runsByPath.set(worker.path, runs);
    const luck = seeded(
      [...worker.path].reduce((sum, letter) => sum * 31 + letter.charCodeAt(0), this.seed + runs) % 2 ** 31,
    );
    const end = runs > 2 || worker.role === "setup" ? ENDS[0] : luck.pick(ENDS);
    return this.processes.set(key, { worker_id: worker.id, path: worker.path, state: "running", end }).get(key);
  }

  write([name, args]) {
    if (name === "request.record") this.receipts.add(args.id);
    if (name !== "work.save") return;
    const { template, chain } = args.chains ?? this.item;
    this.item = { template, chain, ...JSON.parse(JSON.stringify(args.state)) };
  }

  /** What the person asks for next. Until it has a receipt, it is asked for again under the same id. */
  request(isIdle) {
    if (this.asked && !this.receipts.has(this.asked.id)) return this.asked;
    const { status, stop, pending_gate: gate } = this.item;
    const start = (request) => ({ type: "start", request });
    let input: unknown;
    if (status === "active" && this.options.pauses && this.random.chance(0.03))
      input = { type: "pause", now: this.random.chance(0.5) };
    else if (status === "paused" || (isIdle && stop?.kind === "question")) input = start({ verb: "resume" });
    else if (!isIdle || !needsPerson(this.item)) return undefined;
    else if (!gate) input = start({ verb: "retry", resets: true });
    else input = this.decisions++ === 0 ? { type: "reject", gate, note: "No" } : { type: "approve", gate };
    this.asked = { id: `request-${this.receipts.size}`, input };
    return this.asked;
  }
}

/** One life of the actor. Whatever it waits for is a move, which the simulation makes in any order, or never. */
class Life {
  moves = [];

  constructor(world) {
    this.world = world;
    this.runtime = {
      home: "/nonexistent",
      log: (_level, message) => expect.fail(message),
      query: async (name) => ({ "work.live": [world.item], "work.item": world.item, "thread.list": [] })[name],
      commit: async (writes, events) => {
        await this.move();
        for (const write of writes) world.write(write);
        world.events.push(...events);
        const fault = faultIn(world.item);
        if (fault) world.fault = fault;
        await this.move();
      },
    };
    this.items = new Items(this.runtime, () => {});
  }

  move() {
    return new Promise((resolve) => this.moves.push(resolve));
  }

  async runRound(item, worker, signal) {
    await this.move();
    signal.throwIfAborted();
    const process = this.world.start(worker);
    await this.move();
    if (process.state === "running") process.state = "ended";
    await this.move();
    signal.throwIfAborted();
    if (process.state !== "ended") this.world.fault = `a stopped run of ${worker.path} was taken for finished`;
    const { id: worker_id, round } = worker;
    await this.items.change(item.id, {
      type: "round_ended",
      worker_id,
      round,
      end: process.end,
      update: { quiet: true },
    });
  }

  async stopWorker(_item, worker) {
    await this.move();
    for (const process of this.world.processes.values()) {
      if (process.worker_id === worker.id && process.state === "running") process.state = "stopped";
    }
    await this.move();
  }

  ask(request) {
    if (!request || this.asking) return;
    const call = { requestId: request.id, caller: { kind: "person" } };
    this.asking = this.items
      .change(this.world.item.id, request.input, { call, answer: () => true })
      .catch((error) => {
        // Only a pause can come too late.
        if (request.input.type !== "pause") this.world.fault = error.message;
        this.world.receipts.add(request.id);
      })
      .finally(() => {
        this.asking = undefined;
      });
  }
}

async function boot(world) {
  const life = new Life(world);
  await life.items.load();
  new Runner(life).start();
  return life;
}

async function run(seed, options) {
  const world = new World(seed, options);
  let life = await boot(world);
  for (let made = 0; !world.item.ended_at || world.item.workers.length > 0; made++) {
    await new Promise(setImmediate);
    if (world.fault || made > MAX_MOVES) throw new Error(world.fault ?? `it is ${world.item.status} for good`);
    if (options.crashes && world.random.chance(0.06)) {
      world.crashes++;
      life = await boot(world);
      continue;
    }
    life.ask(world.request(life.moves.length === 0));
    life.moves.splice(world.random.below(life.moves.length), 1)[0]?.();
  }
  expect(world.item.status).toBe("completed");
  expect([...world.processes.values()].filter(({ state }) => state === "running")).toEqual([]);
  return world;
}

/** The tasks of one step may end in any order. */
function historyOf({ events, runsByPath }) {
  const walk = events.filter(({ type }) => /^(node|gate|fix|work_item)_/.test(type));
  return {
    walk: walk.map(({ type, payload }) => `${type} ${payload.node_id ?? payload.gate ?? payload.to}`),
    runsByPath,
  };
}

simulate("a chain ends the same way through crashes, and runs no task twice", 100, async (seed) => {
  const pauses = seed % 2 === 0;
  const crashed = await run(seed, { crashes: true, pauses });
  if (!pauses) expect(historyOf(crashed)).toEqual(historyOf(await run(seed, { crashes: false, pauses })));
  return crashed.crashes;
});
