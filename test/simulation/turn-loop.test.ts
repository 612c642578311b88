// The turn loop's machine and the real store, in a seeded world that may crash on either side of every commit and
// while any effect runs.
import assert from "node:assert/strict";
import { configSchema } from "#src/runtime/config/schema.ts";
import { eventsOf, toRuns } from "#src/runtime/protocol/event-log.ts";
import { Store } from "#src/runtime/store/store.ts";
import { newSession } from "../../actors/turn-loop/machine/create.ts";
import { decide, decideFurther } from "../../actors/turn-loop/machine/decide.ts";
import { pendingEffects } from "../../actors/turn-loop/machine/effects.ts";
import { History } from "../../actors/turn-loop/sessions/history.ts";
import { seeded, simulate } from "./random.ts";

const limits = {
  ...configSchema.parse({}).limits,
  rounds_per_turn: 6,
  idle_wakes_per_minute: 3,
  turn_end_objections: 2,
  repeated_rounds: 2,
};
const usage = { input_tokens: 10, output_tokens: 1, cost_usd: 0, cache_read_tokens: 5, cache_write_tokens: 0 };
const cache = { lifetimeMs: 20_000, readUsd: () => 0.01, writeUsd: () => 1 };
const CALLS = [
  { name: "bash", input: { command: "x" } },
  { name: "bash", input: { command: "x", background: true } },
  { name: "write", input: { path: "a" } },
  { name: "read", input: { path: "a" } },
  { name: "mcp__s__t", input: {} },
];

class World {
  crashes = 0;
  /** Once set, nothing more goes wrong and the model only answers. */
  calm = false;
  now = 0;
  made = 0;
  running = new Map();
  /** Request ids of the calls that have been started. */
  started = new Set();
  /** Watched commands that have not ended. */
  commands = [];
  /** The text of each message and notice that was acknowledged. */
  owed = [];
  lastRequest = { from: 0, messages: [] };

  constructor(seed, store) {
    this.random = seeded(seed);
    this.store = store;
    this.id = `s${seed}`;
    this.owner = `session:${this.id}`;
    this.hooked = this.random.chance(0.3);
    this.checked = this.random.chance(0.5);
    this.state = newSession(this.id, null, { cwd: "/", model: "m", mode: "ask", allow: [] }, 0);
    this.opening = [{ type: "created" }];
  }

  crashesNow() {
    if (this.calm || this.opening[0]?.type === "created" || !this.random.chance(0.05)) return false;
    this.crashes++;
    this.running.clear();
    this.state = this.store.query("session.state", this.id);
    this.opening = [{ type: "reloaded", configured_mode: "ask", crashed: this.random.chance(0.5) }];
    return true;
  }

  /** Resolves to whether it was committed. */
  async step(inputs, writes = []) {
    this.now += this.random.below(9000);
    const facts = {
      ...{ now: this.now, day: "d", random: 0, limits, contextWindow: 1000, cache, project: "/" },
      charges: { total: 0, today: !this.calm && this.random.chance(0.02) ? 99 : 0, all_today: 0 },
      inbox: this.store.query("inbox.list", { owner: this.owner, limit: 1000 }),
      endIsHooked: this.hooked,
      callsNeedChecking: this.checked,
    };
    const next = decide(this.state, [...this.opening, ...inputs], facts);
    const quickChecks = [...pendingEffects(next.state)].filter(
      ([key, effect]) => effect.do === "check" && !this.running.has(key) && this.random.chance(0.5),
    );
    if (quickChecks.length > 0)
      decideFurther(
        next,
        quickChecks.map(([, effect]) => this.outcomeOf(effect)),
      );
    if (this.crashesNow()) return this.recover(false);
    const { state, appended } = next;
    await this.store.commit({
      writes: [["session.put", { state, appended }], ...next.writes, ...writes],
      runs: toRuns(next.events),
    });
    this.state = state;
    this.opening = [];
    if (this.crashesNow()) return this.recover(true);

    assert.notEqual(state.phase.is, "between");
    const pending = pendingEffects(state);
    for (const key of this.running.keys()) if (!pending.has(key)) this.running.delete(key);
    for (const [key, effect] of pending) if (!this.running.has(key)) await this.begin(key, effect);
    return true;
  }

  /** As after a restart: it looks only at the sessions that the store names. */
  async recover(committed) {
    if (this.store.query("session.unfinished").includes(this.id)) await this.step([]);
    return committed;
  }

  history(from) {
    const history = new History();
    for (const entry of this.store.query("session.entries", { id: this.id, after: from - 1, max_chars: 1e9 }))
      history.add(entry);
    return history.messages;
  }

  checkRequest() {
    const { from } = this.state.context;
    const messages = this.history(from);
    assert.equal(messages[0]?.role, "user");
    assert.equal(messages.at(-1).role, "user");
    for (const [index, message] of messages.entries()) {
      if (message.role !== "user") {
        assert.equal(messages[index + 1].role, "user");
        continue;
      }
      const calls = (messages[index - 1]?.blocks ?? []).filter(({ type }) => type === "tool_call");
      assert.deepEqual(
        message.results.map(({ call_id }) => call_id),
        calls.map(({ id }) => id),
        "calls pair with results",
      );
      assert.ok(message.text || message.results.length > 0, "no message is empty");
    }
    if (from === this.lastRequest.from) {
      assert.deepEqual(
        messages.slice(0, this.lastRequest.messages.length),
        this.lastRequest.messages,
        "history only grows",
      );
    }
    this.lastRequest = { from, messages };
  }

  async begin(key, effect) {
    this.running.set(key, effect);
    if (effect.do === "request") this.checkRequest();
    if (effect.do === "keep_warm") assert.match(this.state.phase.is, /idle|calling/);
    if (effect.do !== "run") return;
    const { call, request_id } = effect.open;
    const isRepeat = this.started.has(request_id);
    this.started.add(request_id);
    assert.ok(!isRepeat || call.name === "bash", `${call.name} ran twice`);
    if (isRepeat || !call.input.background) return;
    await this.store.commit({
      writes: [["watch.arm", { id: request_id, owner: this.owner, condition: { kind: "exit" } }]],
      runs: [],
    });
    this.commands.push(request_id);
  }

  reply() {
    const { chance, pick, below } = this.random;
    if (this.calm) return { type: "replied", reply: { blocks: [{ type: "text", text: "t" }], stop: "end", usage } };
    if (chance(0.2))
      return { type: "request_failed", kind: pick(["transient", "transient", "overflow", "lasting"]), reason: "r" };
    const calls = Array.from({ length: below(4) }, () => ({
      type: "tool_call",
      id: `c${this.made++}`,
      ...pick(CALLS),
    }));
    const blocks = [...(chance(0.7) ? [{ type: "text", text: "t" }] : []), ...calls];
    return {
      type: "replied",
      reply: {
        blocks,
        stop: pick(["end", "end", "end", "length", ...(calls.length > 0 ? [] : ["refusal"])]),
        usage: { ...usage, input_tokens: below(1000) + 1 },
      },
    };
  }

  outcomeOf(effect) {
    const { chance, pick } = this.random;
    const call_id = effect.open?.call.id;
    const ask = { decision: "ask", reason: "r", rules: [], approval_id: `a${this.id}-${this.made++}` };
    return {
      build_context: () =>
        this.state.compaction === "full" && chance(0.3)
          ? { type: "compaction_deferred" }
          : { type: "context_built", system: "s", tools: "[]", summary: this.state.context && "summary" },
      request: () => ({ ...this.reply(), started_ms: this.now }),
      keep_warm: () => ({
        type: "refreshed",
        usage: { ...usage, cache_read_tokens: this.calm || chance(0.3) ? 0 : 1000 },
        ...{ started_ms: this.now + 1, context_from: this.state.context.from, moved: false },
      }),
      sleep: () => ({ type: "backoff_over" }),
      check: () => ({
        type: "checked",
        call_id,
        clearance: pick([{ decision: "allow" }, { decision: "deny", reason: "r" }, ask]),
      }),
      run: () => ({
        type: "call_ended",
        result: { call_id, text: "out", is_error: chance(0.1) },
        sleeps: effect.open.call.input.background && chance(0.5),
      }),
      judge_end: () => ({ type: "end_judged", objection: chance(0.6) ? "more" : undefined }),
      clean: () => ({ type: "cleaned", cleanup: effect.cleanup }),
    }[effect.do]();
  }

  finishEffect() {
    return this.step([this.outcomeOf(this.random.pick([...this.running.values()]))]);
  }

  async endCommand() {
    const [id] = this.commands.splice(this.random.below(this.commands.length), 1);
    const fire = [
      "watch.end",
      { id, status: "met", notice: { channel: "shell-exit", text: `[exit ${id}]`, wakes: true } },
    ];
    // Twice, as by a shell host that crashed and found the exit record again.
    await this.store.commit({ writes: [fire, fire], runs: [] });
    this.owed.push(`[exit ${id}]`);
    await this.signal();
  }

  async signal() {
    if (this.crashesNow()) await this.recover();
    else await this.step([]);
  }

  async send() {
    const notice = { channel: "user", text: `[message ${this.made++}]`, wakes: true };
    if (await this.step([{ type: "unpause" }], [["inbox.put", { owner: this.owner, notice }]]))
      this.owed.push(notice.text);
    await this.signal();
  }

  get approvals() {
    return this.store.query("approval.list").filter(({ session_id }) => session_id === this.id);
  }

  answer() {
    const { pick } = this.random;
    return this.step([
      { type: "answered", approval_id: pick(this.approvals).id, answer: pick(["allowed", "denied", "expired"]) },
    ]);
  }

  async act() {
    const { chance, pick } = this.random;
    if (this.running.size > 0 && chance(0.7)) return this.finishEffect();
    if (this.commands.length > 0 && chance(0.4)) return this.endCommand();
    if (this.approvals.length > 0 && chance(0.6)) return this.answer();
    if (chance(0.5)) return this.send();
    const mode = { type: "set_mode", mode: pick(["ask", "auto"]), cause: "command" };
    return this.step([
      pick([
        { type: "interrupt", by_person: chance(0.5) },
        { type: "ask_if_done" },
        { type: "resume" },
        { type: "resume" },
        { type: "compact" },
        mode,
      ]),
    ]);
  }

  /** With no help but answers and resumes, it must come to rest. */
  async drain() {
    this.calm = true;
    // An interrupt may leave queued messages for the next turn.
    await this.send();
    for (let moves = 0; ; moves++) {
      assert.ok(moves < 500, "it never comes to rest");
      const { status } = this.store.query("session.view", this.id);
      if (this.running.size > 0) await this.finishEffect();
      else if (status === "needs_approval") await this.answer();
      else if (status === "paused") await this.step([{ type: "resume" }]);
      else if (status === "waiting") await this.endCommand();
      else return assert.equal(status, "idle");
    }
  }

  checkOutcome() {
    const entries = this.store.query("session.entries", { id: this.id, after: 0, max_chars: 1e9 });
    const told = entries
      .flatMap(({ notices = [] }) => notices.map(({ text }) => text))
      .filter((text) => text.startsWith("["));
    assert.deepEqual(told.toSorted(), this.owed.toSorted(), "each message and exit is told once");

    const events = this.store
      .query("events.page", { session_id: this.id, after: 0, limit: 1e6 })
      .runs.flatMap(eventsOf);
    const count = (...names) =>
      events.filter(({ type, payload }) => names.includes(type) || names.includes(payload.kind)).length;
    assert.equal(count("core.tool.pre"), count("core.tool.post", "core.tool.error"));
    assert.equal(count("core.turn.start"), count("core.turn.end"));
    assert.equal(count("permissions.asked"), count("permissions.answered"));
    assert.equal(this.store.query("watch.count") + this.store.query("session.turns"), 0);
  }
}

let store = new Store(":memory:");

simulate("the turn loop loses nothing, repeats nothing and keeps its history valid", 300, async (seed) => {
  if (seed % 50 === 0) {
    store.close();
    store = new Store(":memory:");
  }
  const world = new World(seed, store);
  await world.step([]);
  await world.send();
  for (let moves = 0; moves < 30; moves++) await world.act();
  await world.drain();
  world.checkOutcome();
  return world.crashes;
});
