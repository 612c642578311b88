import type { InboxEntry } from "#src/domain/inbox/types.ts";
import type { SessionState } from "#src/domain/sessions/state.ts";
import { localDay } from "#src/lib/clock.ts";
import { isRefusal, messageOf, Refusal } from "#src/lib/errors.ts";
import { mainCheckoutOf } from "#src/lib/git-folders.ts";
import { retry } from "#src/lib/retry.ts";
import { sessionOwner } from "#src/runtime/protocol/callers.ts";
import type { Write } from "#src/runtime/protocol/store.ts";
import { perform } from "../effects/perform.ts";
import type { Loop } from "../loop.ts";
import { decide, decideFurther } from "../machine/decide.ts";
import type { Draft, Transition } from "../machine/draft.ts";
import { type Effect, pendingEffects } from "../machine/effects.ts";
import type { Facts, Input } from "../machine/inputs.ts";
import { DEFAULT_CONTEXT_WINDOW } from "../providers/profile.ts";
import { History } from "./history.ts";
import { type Surroundings, surroundingsOf } from "./surroundings.ts";

const MAX_INBOX_READ = 1000;
const HISTORY_PAGE_CHARS = 4_000_000;
/** A call that is checked within this time shares the commit that opens it. */
const QUICK_CHECK_MS = 5;
/** Made once: every effect ends so, and a new one captures a stack. */
const NO_LONGER_NEEDED = new DOMException("the session has moved on", "AbortError");

export interface Change {
  inputs?: Input[];
  /** Committed after the session's own writes. */
  writes?: Write[];
}

/** A session in memory. It takes one change at a time: decide, commit, then start the effects that the new state needs. */
export class LiveSession {
  state: SessionState;
  /** The reply that is streaming, and the entry that it will follow. */
  draft: { id: string; after: number; text: string; reasoning: string } | undefined;
  /** Why commits fail, while they do. Nothing else happens in the session until one succeeds. */
  stalled: string | undefined;
  /** Processes that outlived the session's close. */
  survivors: number[] = [];
  readonly #loop: Loop;
  /** Undefined for one that has ended and had nothing to report, so that it is not started again. */
  readonly #effects = new Map<string, AbortController | undefined>();
  #queue: Promise<unknown> = Promise.resolve();
  #queued = 0;
  /** Inputs that are applied together with the first change. */
  #opening: Input[];
  #inboxMayHaveEntries: boolean;
  #surroundings: Surroundings | undefined;
  #history: History | undefined;
  readonly #project: string;

  constructor(loop: Loop, state: SessionState, opening: Input[]) {
    this.#loop = loop;
    this.state = state;
    this.#opening = opening;
    this.#project = mainCheckoutOf(state.cwd);
    this.#inboxMayHaveEntries = opening[0]?.type !== "created";
    if (state.entries === 0) this.#history = new History();
  }

  get isAtRest(): boolean {
    return this.#queued === 0 && ![...this.#effects.values()].some(Boolean) && !this.state.turn;
  }

  /**
   * Makes a change on someone's request, and resolves to what the last write returned. `plan` sees the state as it is
   * when the change's turn comes, and may refuse.
   */
  change(plan: (state: SessionState) => Change): Promise<unknown> {
    if (this.stalled) return Promise.reject(new Refusal(507, this.stalled));
    return this.#enqueue(() => this.#transact(plan(this.state)));
  }

  /** Makes a change that must not be lost, waiting for disk space if need be. It is dropped once `signal` aborts. */
  feed(inputs: Input[], signal?: AbortSignal): Promise<void> {
    return this.#enqueue(async () => {
      await retry(async () => (signal?.aborted ? undefined : this.#transact({ inputs })), {
        codes: [507],
        onRefusal: ({ reason }) => this.#setStalled(reason),
      });
      this.#setStalled(undefined);
    });
  }

  /** Looks at the inbox: now if the session is idle, otherwise at its next step. */
  checkInbox(): void {
    this.#inboxMayHaveEntries = true;
    // Followers hear afterwards, so that their queries do not hold up a wake.
    const note = (): void => this.#loop.noteChange(this.state);
    this.#enqueue(async () => {
      if (this.#inboxMayHaveEntries && this.state.phase.is === "idle") void this.feed([]).then(note);
      else note();
    });
  }

  async surroundings(): Promise<Surroundings> {
    const { runtime, vault } = this.#loop;
    const settings = await runtime.settings(this.state.cwd);
    if (this.#surroundings?.settings === settings) return this.#surroundings;
    this.#surroundings = await surroundingsOf(
      runtime,
      this.state,
      settings,
      vault.readOrStandIn(this.state, settings.config),
    );
    return this.#surroundings;
  }

  forgetSurroundings(): void {
    this.#surroundings = undefined;
  }

  /** Loaded when a request first needs it, and kept up to date from then on. */
  async history(): Promise<History> {
    return this.#history ?? this.#enqueue(() => this.#loadHistory());
  }

  async #loadHistory(): Promise<History> {
    if (this.#history) return this.#history;
    const { id, context, entries } = this.state;
    const history = new History();
    for (let after = (context?.from ?? 1) - 1; after < entries; ) {
      const page = await this.#loop.runtime.query("session.entries", { id, after, max_chars: HISTORY_PAGE_CHARS });
      if (page.length === 0) throw new Error(`its stored history ends at entry ${after} of ${entries}`);
      for (const entry of page) history.add(entry);
      after += page.length;
    }
    this.#history = history;
    return history;
  }

  #enqueue<T>(work: () => Promise<T>): Promise<T> {
    this.#queued++;
    const done = this.#queue.then(work).finally(() => this.#queued--);
    this.#queue = done.catch(() => {});
    return done;
  }

  #setStalled(reason: string | undefined): void {
    if (this.stalled === reason) return;
    this.stalled = reason;
    this.#loop.noteChange(this.state);
  }

  async #readInbox(): Promise<InboxEntry[]> {
    if (!this.#inboxMayHaveEntries) return [];
    this.#inboxMayHaveEntries = false;
    const inbox = await this.#loop.runtime.query("inbox.list", {
      owner: sessionOwner(this.state.id),
      limit: MAX_INBOX_READ,
    });
    // Some of it may be left over, so the next step looks again.
    this.#inboxMayHaveEntries ||= inbox.length > 0;
    return inbox;
  }

  async #facts(): Promise<Facts> {
    const { config, model, hookPoints } = await this.surroundings();
    const inbox = await this.#readInbox();
    const now = Date.now();
    const day = localDay(now);
    const { mode, brief } = this.state;
    const isUnguarded = mode === "auto" && config.permissions.deny.length === 0 && !brief?.deny.length;
    return {
      ...{ now, day, inbox, random: Math.random(), limits: config.limits },
      contextWindow: model?.contextWindow ?? DEFAULT_CONTEXT_WINDOW,
      cache: model?.cache,
      project: this.#project,
      charges: await this.#loop.ledger.charges(this.state, day),
      endIsHooked: hookPoints.includes("core.turn.end"),
      callsNeedChecking: !isUnguarded || hookPoints.includes("core.tool.pre"),
    };
  }

  async #transact({ inputs = [], writes = [] }: Change): Promise<unknown> {
    const { runtime, ledger, vault } = this.#loop;
    for (;;) {
      const facts = await this.#facts();
      const next = decide(this.state, [...this.#opening, ...inputs], facts);
      const { state, appended, events, charge } = next;
      if (
        inputs.length + writes.length + events.length + appended.length === 0 &&
        state.phase.is === this.state.phase.is
      ) {
        this.#opening = [];
        return this.#reconcile();
      }
      ledger.add(state, charge);
      try {
        await this.#addQuickChecks(next);
        const commit = (): Promise<unknown[]> =>
          runtime.commit([["session.put", { state, appended }], ...next.writes, ...writes], events);
        const mayWork = state.phase.is !== "closed" && (state.phase.is !== "idle" || writes.length > 0);
        const results = await (mayWork ? vault.holdFor(state.root_id, commit) : commit());
        this.#adopt(next);
        if (state.phase.is === "idle" || state.phase.is === "closed") void vault.releaseIdle([state.root_id]);
        return results.at(-1);
      } catch (error) {
        ledger.add(state, -charge);
        this.#abortUnneeded(pendingEffects(this.state));
        // A wait or a kill has withdrawn one of the notices, so decide again without it.
        const isStale = isRefusal(error, 409) && next.writes.some(([name]) => name === "inbox.settle");
        if (!isStale) throw error;
      }
    }
  }

  /** Starts the checks that the draft asks for, unless it changes what they go by. A slow one reports later, as any effect does. */
  async #addQuickChecks(draft: Draft): Promise<void> {
    if (this.stalled || this.#opening.length > 0 || draft.state.rules_version !== this.state.rules_version) return;
    const due = [...pendingEffects(draft.state)].filter(
      ([key, effect]) => effect.do === "check" && !this.#effects.has(key),
    );
    if (due.length === 0) return;
    const verdicts: Input[] = [];
    await new Promise<void>((resolve) => {
      const timer = setTimeout(resolve, QUICK_CHECK_MS);
      for (const [key, effect] of due)
        void this.#run(key, effect, (input) => verdicts.push(input) === due.length && resolve(clearTimeout(timer)));
    });
    decideFurther(draft, verdicts);
  }

  #adopt({ state, appended, alerts }: Transition): void {
    const { runtime, recorder } = this.#loop;
    recorder.follow(this.state, state);
    this.state = state;
    this.#opening = [];
    for (const entry of appended) this.#history?.add(entry);
    if (state.phase.is !== "requesting") this.draft = undefined;
    this.#reconcile();
    this.#loop.noteChange(state);
    for (const alert of alerts) runtime.call("notify_desktop", alert).catch(() => {});
  }

  #reconcile(): undefined {
    const pending = pendingEffects(this.state);
    this.#abortUnneeded(pending);
    for (const [key, effect] of pending) if (!this.#effects.has(key)) void this.#run(key, effect);
  }

  #abortUnneeded(pending: Map<string, Effect>): void {
    for (const [key, controller] of this.#effects) {
      if (pending.has(key)) continue;
      this.#effects.delete(key);
      controller?.abort(NO_LONGER_NEEDED);
    }
  }

  async #run(key: string, effect: Effect, onInput?: (input: Input) => void): Promise<void> {
    const controller = new AbortController();
    const { signal } = controller;
    this.#effects.set(key, controller);
    try {
      const input = await perform(this.#loop, this, effect, signal);
      if (input) onInput?.(input);
      if (input) await this.feed([input], signal);
      else if (!signal.aborted) this.#effects.set(key, undefined);
    } catch (error) {
      if (signal.aborted) return;
      // One session's fault pauses that session, and no other.
      this.#loop.runtime.log("error", `session ${this.state.id} failed`, { stack: (error as Error).stack });
      const stop = { kind: "crash" as const, reason: `it was set aside after a fault in Wakeful: ${messageOf(error)}` };
      await this.feed([{ type: "halt", stop }], signal);
    }
  }
}
