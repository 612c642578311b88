// The commands' state machine and the real store, in a seeded world that may crash on either side of every commit,
// lose any message to the machine, and lose the machine itself.
import assert from "node:assert/strict";
import { eventsOf, toRuns } from "#src/runtime/protocol/event-log.ts";
import { Store } from "#src/runtime/store/store.ts";
import { begin, decide } from "../../shell-host/commands/state.ts";
import { seeded, simulate } from "./random.ts";

const OWNER = "host:agent";
const KINDS = ["output", "idle", "port", "pid", "path", "check", "event", "after"];
const facts = {
  now: 1,
  othersRunning: () => 0,
  withTail: ({ record }) => ({ ...record.command, output: "", next_offset: 0, omitted_bytes: 0 }),
};
class Crash extends Error {}

class World {
  crashes = 0;
  calm = false;
  keeper = 1;
  /** By id: how often it ran, under which keeper, and its exit once it has one. */
  runs = new Map();
  live = new Map();
  /** The ids whose `bash` call is open. */
  calls = new Set();
  /** How often each command's end or each watch has been told, by any route. */
  told = new Map();
  expected = new Map();

  constructor(seed) {
    this.random = seeded(seed);
    this.store = new Store(":memory:");
  }

  maybeCrash() {
    if (!this.calm && this.random.chance(0.04)) throw new Crash();
  }

  async commit(writes, events = []) {
    if (writes.length === 0) return;
    this.maybeCrash();
    await this.store.commit({ writes, runs: toRuns(events) });
    this.maybeCrash();
  }

  async feed(id, input) {
    const before = this.live.get(id) ?? this.store.query("command.get", id);
    const { record, writes, events, effect } = decide(before, input, facts);
    await this.commit(writes, events);
    if (record.phase === "ended") this.live.delete(id);
    else this.live.set(id, { record });
    const isArmed = this.store.query("watch.list", {}).some((watch) => watch.id === id);
    assert.equal(isArmed, record.phase !== "ended" && record.delivery.by === "watch", "the watch follows the delivery");
    if (effect !== "start") return;
    assert.equal(this.store.query("command.get", id).record.keeper.pid, this.keeper, "its place is stored first");
    if (!this.calm && this.random.chance(0.1)) throw new Crash();
    assert.ok(!this.runs.has(id), "it is never sent to run twice");
    this.runs.set(id, { keeper: this.keeper });
  }

  async start() {
    const id = `c${this.expected.size}-`;
    const otherwise = this.random.pick(["watch", "watch", "wait"]);
    const isCall = this.random.chance(0.5);
    const command = {
      id,
      command: "x",
      cwd: "/",
      pid: null,
      status: "running",
      started_at: "",
      ended_at: null,
      total_bytes: 0,
    };
    const { record, writes, events } = begin({
      ...{ command, phase: "recorded", identity: { kind: "assistant", owner: OWNER }, project: "/", log_capacity: 1 },
      delivery: isCall ? { by: "call", otherwise } : { by: otherwise },
      keeper: { pid: this.keeper, start: "" },
    });
    this.expected.set(id, { otherwise });
    if (isCall) this.calls.add(id);
    await this.commit(writes, events);
    this.live.set(id, { record });
    await this.feed(id, { type: "placed", place: {} });
  }

  async arm() {
    const id = `w${this.expected.size}-`;
    this.expected.set(id, { isWatch: true });
    await this.commit([
      ["watch.arm", { id, owner: OWNER, condition: { kind: this.random.pick(KINDS), pattern: "", on: [], due_ms: 0 } }],
    ]);
  }

  /** A probe may well find the same thing again after a crash. */
  async meet(id) {
    await this.commit([["watch.end", { id, status: "met", notice: { channel: "watch", text: "", wakes: true } }]]);
  }

  /** What the machine says of a command when it is asked. */
  async hear(id) {
    const { record } = this.live.get(id);
    const run = this.runs.get(id);
    if (record.phase === "recorded") {
      const place = { keeper: { pid: this.keeper, start: "" } };
      const end = { status: "stopped" };
      return this.feed(id, this.random.chance(0.7) ? { type: "placed", place } : { type: "withdrawn", end });
    }
    if (run?.code !== undefined)
      return this.feed(id, { type: "ended", end: { status: "exited", exit_code: run.code } });
    if (record.keeper.pid !== this.keeper) return this.feed(id, { type: "ended", end: { status: "indeterminate" } });
    if (!run) return this.feed(id, { type: "missing" });
    if (this.calm || this.random.chance(0.4)) run.code = this.random.pick([0, 1]);
    return this.feed(id, { type: "started", place: {}, pid: 9 });
  }

  tell(id) {
    this.told.set(id, (this.told.get(id) ?? 0) + 1);
  }

  /** An open call, or its repeat after a crash, returns the result, yields or is cancelled. */
  async serveCall(id) {
    if (!this.store.query("command.get", id)) return void this.calls.delete(id);
    await this.feed(id, { type: "call_opened" });
    const expected = this.expected.get(id);
    const is_cancelled = !this.calm && this.random.chance(0.3);
    if (this.live.has(id) || is_cancelled) await this.feed(id, { type: "call_left", is_cancelled });
    else {
      // A crash may yet swallow the reply. Then only a repeat of the call has it, as with any result.
      expected.isHandedOver = true;
      await this.commit([
        ["command.collect", { id, owner: OWNER }],
        ["inbox.drop", { owner: OWNER, subject: id }],
      ]);
      this.tell(id);
    }
    if (is_cancelled && (expected.otherwise === "wait" || expected.isHandedOver)) expected.mayGoUntold = true;
    this.calls.delete(id);
  }

  /** As a session does, which takes nothing while a call of its own is open. */
  async takeNotices() {
    const entries = this.store
      .query("inbox.list", { owner: OWNER, limit: 99 })
      .filter(({ subject }) => !this.calls.has(subject));
    await this.store.commit({
      writes: [["inbox.settle", { owner: OWNER, ids: entries.map(({ id }) => id), all: true }]],
      runs: [],
    });
    for (const { subject } of entries) this.tell(subject);
  }

  async recover() {
    this.crashes++;
    this.live = new Map(this.store.query("command.running").map((record) => [record.command.id, { record }]));
    for (const id of this.live.keys()) await this.feed(id, { type: "reloaded" });
  }

  async step() {
    const { pick, chance } = this.random;
    const watches = [...this.expected].filter(([, { isWatch }]) => isWatch).map(([id]) => id);
    const moves = [
      ...[...this.live.keys()].map((id) => () => this.hear(id)),
      ...[...this.calls].map((id) => () => this.serveCall(id)),
      () => this.takeNotices(),
      ...(this.calm
        ? []
        : [() => this.start(), () => this.start(), () => this.arm(), () => watches[0] && this.meet(pick(watches))]),
    ];
    if (!this.calm && chance(0.02)) this.keeper++;
    for (let move = pick(moves); move; ) {
      try {
        move = void (await move());
      } catch (error) {
        if (!(error instanceof Crash)) throw error;
        move = () => this.recover();
      }
    }
  }

  async check() {
    const armed = this.store.query("watch.list", {}).map(({ id }) => id);
    for (const id of armed) await this.meet(id);
    await this.takeNotices();
    const unseen = this.store.query("command.unseen", { owner: OWNER, project: "/" });
    const { runs } = this.store.query("events.page", { after: 0, limit: 10_000 });
    const exits = runs.filter(({ type }) => type === "shell.exited").flatMap(eventsOf);
    for (const [id, { isWatch, mayGoUntold }] of this.expected) {
      const stored = isWatch ? this.store.query("watch.get", id).result : this.store.query("command.get", id);
      const times = (this.told.get(id) ?? 0) + Number(unseen.includes(id));
      assert.ok(times === Number(Boolean(stored)) || (mayGoUntold && times === 0), `${id} was told ${times} times`);
      if (isWatch || !stored) continue;
      const { status, exit_code } = stored.record.command;
      assert.equal(exits.filter(({ payload }) => payload.command_id === id).length, 1);
      if (status === "exited") assert.equal(exit_code, this.runs.get(id).code, "no outcome is invented");
      if (status === "stopped") assert.ok(!this.runs.has(id), "only what never ran is withdrawn");
    }
  }
}

simulate("each command runs at most once, and each end and watch is told once", 150, async (seed) => {
  const world = new World(seed);
  for (let step = 0; step < 80; step++) await world.step();
  world.calm = true;
  while (world.live.size + world.calls.size > 0) await world.step();
  await world.check();
  world.store.close();
  return world.crashes;
});
