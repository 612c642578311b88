// The one way in which an item changes: gather the facts, let the engine decide, commit, and tell the listeners.

import type { Spend, WorkItem } from "#src/domain/work/item.ts";
import { awakeSince, localDay } from "#src/lib/clock.ts";
import { Refusal } from "#src/lib/errors.ts";
import { KeyedLock } from "#src/lib/keyed-lock.ts";
import { Waiters } from "#src/lib/waiters.ts";
import { type Call, receipt } from "#src/runtime/actor/handlers.ts";
import type { Runtime } from "#src/runtime/actor/runtime.ts";
import type { NewEvent } from "#src/runtime/protocol/event-log.ts";
import type { Write } from "#src/runtime/protocol/store.ts";
import { nextDeadline } from "../engine/clocks.ts";
import { type Decision, decide } from "../engine/decide.ts";
import type { Facts, Input, Note } from "../engine/inputs.ts";
import { addSpend, type DailyBudget, NO_SPEND } from "../policy/budget.ts";
import { policyInForce } from "../policy/file.ts";
import { mustFixOf } from "../review/pending.ts";
import { authorOf } from "./rights.ts";
import { itemSummary } from "./views.ts";

const AT_REST = ["paused", "needs_human", "completed", "abandoned"];
/** These move no item, so they need no facts from the store. */
const BOOKKEEPING: Input["type"][] = ["worker_update", "worker_halted", "worker_gone", "found", "edit", "progress"];

/** What is committed along with a change. */
export interface Extras {
  writes?: Write[];
  events?: NewEvent[];
}

export interface ChangeOptions<Answer> extends Extras {
  /** On whose behalf; the daemon's when left out. */
  call?: Call;
  /** Runs once the engine has accepted the input, and before anything acts on it. */
  beforeCommit?(): void;
  /** With a call, it is also the receipt for any repeat of the request. */
  answer?(item: WorkItem, note: Note): Answer | Promise<Answer>;
}

/** An input, or how to work it out from the item while nothing else can change it. */
export type Change = Input | ((item: WorkItem) => Input | Promise<Input>);

function isLive(item: WorkItem): boolean {
  const hasWork = item.workers.some(({ want, halting }) => halting || want !== "hold");
  return hasWork || !AT_REST.includes(item.status) || Number.isFinite(nextDeadline(item));
}

const today = (): string => localDay(Date.now());

export class Items {
  readonly #runtime: Runtime;
  readonly #turns = new KeyedLock();
  readonly #waiters = new Waiters();
  /** Items at rest stay in the store. */
  readonly #live = new Map<string, WorkItem>();
  /** A slot is taken as soon as it is decided, so that two starts in flight cannot share one. */
  readonly #slots = new Set<string>();
  readonly #listeners: ((item: WorkItem, events: NewEvent[]) => void)[] = [];
  #day: { day: string; spent: Spend } = { day: today(), spent: NO_SPEND };

  readonly #beforeLive: (item: WorkItem, call: Call | undefined) => void;

  /** `beforeLive` runs before each commit that leaves an item with something to do. */
  constructor(runtime: Runtime, beforeLive: (item: WorkItem, call: Call | undefined) => void) {
    this.#beforeLive = beforeLive;
    this.#runtime = runtime;
  }

  async load(): Promise<void> {
    const [live, spent] = await Promise.all([
      this.#runtime.query("work.live"),
      this.#runtime.query("work.spent_on", this.#day.day),
    ]);
    this.#day.spent = spent ?? NO_SPEND;
    for (const item of live) this.#keep(item);
  }

  get live(): ReadonlyMap<string, WorkItem> {
    return this.#live;
  }

  get slots(): { busy: number; limit: number } {
    return { busy: this.#slots.size, limit: policyInForce(this.#runtime.home).max_concurrent };
  }

  get daily(): DailyBudget {
    if (this.#day.day !== today()) this.#day = { day: today(), spent: NO_SPEND };
    return { spent: this.#day.spent, cap_usd: policyInForce(this.#runtime.home).budget.daily_usd ?? null };
  }

  /** Called after each commit, with the item as it then stands. */
  onChange(listener: (item: WorkItem, events: NewEvent[]) => void): void {
    this.#listeners.push(listener);
  }

  /** Resolves once an ended item's workers are gone, so that nothing writes to its worktree any more. */
  async settled(id: string): Promise<void> {
    while (this.#live.has(id)) await this.#waiters.wait(id);
  }

  /** Runs `act` if the item is at rest, while nothing can change it. */
  ifAtRest(id: string, act: (item: WorkItem) => Promise<void>): Promise<void> {
    return this.#turns.take(id, async () => (this.#live.has(id) ? undefined : act(await this.get(id))));
  }

  /** Takes a unique prefix too. It asks the store, since a caller can see a commit's events before we hear of it. */
  async get(id: string): Promise<WorkItem> {
    const item = await this.#runtime.query("work.item", id);
    if (!item) throw new Refusal(404, "unknown work item");
    return item;
  }

  /** Stores a new item, with its first input if it has one. */
  file<Answer>(item: WorkItem, first: Input | undefined, options: ChangeOptions<Answer>): Promise<Answer> {
    return this.#turns.take(item.id, async () => {
      const unchanged = { item, events: [], retired: [], note: {} };
      return this.#commit(undefined, first ? await this.#decide(item, first, options.call) : unchanged, options);
    });
  }

  /** Needs the whole id. A refusal changes nothing. */
  change<Answer = void>(id: string, change: Change, options: ChangeOptions<Answer> = {}): Promise<Answer> {
    return this.#turns.take(id, async () => {
      const before = this.#live.get(id) ?? (await this.get(id));
      const input = typeof change === "function" ? await change(before) : change;
      return this.#commit(before, await this.#decide(before, input, options.call), options);
    });
  }

  async #decide(item: WorkItem, input: Input, call: Call | undefined): Promise<Decision> {
    const moves = !BOOKKEEPING.includes(input.type);
    const [dependencies, must_fix] = await Promise.all([
      moves && item.depends_on.length > 0 ? this.#runtime.query("work.dependencies", item.depends_on) : [],
      moves ? mustFixOf(this.#runtime, item.id) : { unresolved: [], unanswered: false },
    ]);
    const facts: Facts = {
      now_ms: Date.now(),
      awake_since_ms: awakeSince(),
      by: call ? authorOf(call.caller) : "daemon",
      slot_free: moves && this.#hasSlotFor(item),
      daily: this.daily,
      dependencies,
      must_fix,
    };
    const decision = decide(item, input, facts);
    if (decision.item.status === "active") this.#slots.add(item.id);
    return decision;
  }

  /** Those that have been queued for longer go first. */
  #hasSlotFor({ id, held }: WorkItem): boolean {
    const { busy, limit } = this.slots;
    let taken = busy;
    for (const other of this.#live.values()) {
      if (taken >= limit) break;
      const isAhead = (other.held?.since_ms ?? 0) < (held?.since_ms ?? Number.POSITIVE_INFINITY);
      if (other.status === "queued" && other.id !== id && !this.#slots.has(other.id) && isAhead) taken++;
    }
    return taken < limit;
  }

  async #commit<Answer>(
    before: WorkItem | undefined,
    decision: Decision,
    options: ChangeOptions<Answer>,
  ): Promise<Answer> {
    const { item, retired, spent, note } = decision;
    const events = [...(options.events ?? []), ...decision.events];
    const { template, chain, ...state } = item;
    const chains = chain === before?.chain ? undefined : { template, chain };
    const writes: Write[] = [["work.save", { state, chains, summary: itemSummary(item), live: isLive(item), retired }]];
    writes.push(...(options.writes ?? []));
    if (spent) writes.push(["work.spend", { day: this.#day.day, spend: spent }]);
    if (events.some((event) => event.type === "work_item_completed" && !event.payload.reason))
      writes.push(["news.put", { title: item.title, body: `Completed on ${item.branch}`, work_item_id: item.id }]);
    let answer: Answer | undefined;
    try {
      options.beforeCommit?.();
      if (isLive(item)) this.#beforeLive(item, options.call);
      answer = await options.answer?.(item, note);
      if (options.call && options.answer) writes.push(receipt(options.call, answer));
      await this.#runtime.commit(writes, events);
    } catch (error) {
      if (before?.status !== "active") this.#slots.delete(item.id);
      throw error;
    }
    if (spent) this.#day.spent = addSpend(this.#day.spent, spent);
    this.#keep(item);
    for (const listener of this.#listeners) listener(item, events);
    this.#waiters.notify(item.id);
    return answer as Answer;
  }

  #keep(item: WorkItem): void {
    if (isLive(item)) this.#live.set(item.id, item);
    else this.#live.delete(item.id);
    if (item.status === "active") this.#slots.add(item.id);
    else this.#slots.delete(item.id);
  }
}
