import { addAbortListener } from "node:events";
import { dirname } from "node:path";
import { isDeepStrictEqual } from "node:util";
import {
  asksForCompletions,
  COMPLETED,
  type HookEvent,
  isAlwaysGated,
  isGuardPoint,
  pointsOf,
} from "#src/domain/automation/hook-event.ts";
import { type Advance, lastSeqOf, readLog } from "#src/domain/automation/log-reader.ts";
import { runSchedules } from "#src/domain/automation/scheduler.ts";
import { fired } from "#src/domain/automation/triggers.ts";
import type { PluginSpec, PluginStatus, Schedule } from "#src/domain/automation/types.ts";
import { newRequestId } from "#src/lib/ids.ts";
import { KeyedLock } from "#src/lib/keyed-lock.ts";
import { retry } from "#src/lib/retry.ts";
import { clip } from "#src/lib/wording.ts";
import { crashOnFailure } from "#src/runtime/actor/crash.ts";
import type { Call } from "#src/runtime/actor/handlers.ts";
import type { EventRun, NewEvent } from "#src/runtime/protocol/event-log.ts";
import type { Write } from "#src/runtime/protocol/store.ts";
import type { HookContext, Listener } from "../listener.ts";
import { completionOf, hasNews, refusalOf } from "../recorder.ts";
import { deliver, writesOf } from "./effects.ts";
import type { Done, Effects, Fatal, HandlerRun, Limits, Work } from "./messages.ts";
import { PluginThread } from "./plugin-thread.ts";

/** A handler's error is one strike and a cut-off two. A clean run clears them. */
const MAX_STRIKES = 5;
const MAX_THREADS_PER_REQUEST = 4;
const MAX_ERROR_CHARS = 2000;

/**
 * Where a plugin that is off refuses, since a guard must not then let everything through: at a point that it names,
 * and at any that it listens to if it can deny. Its handlers may never have loaded, so its text is read too.
 */
function guardedBy(source: string, handlers: string[]): string[] {
  const code = source.replace(/^\s*--.*/gm, "");
  const inText = [...code.matchAll(/on_event\s*\(\s*["']([^"']+)|["']([\w.*]+\.pre)["']/g)].map(
    (match) => match[1] ?? match[2] ?? "",
  );
  const canDeny = /\bdeny\b/.test(code);
  return pointsOf([...handlers, ...inText].filter((glob) => canDeny || glob.endsWith(".pre"))).filter(isGuardPoint);
}

/** One Lua plugin, through all its threads. */
export class Plugin implements Listener {
  readonly spec: PluginSpec;
  readonly #limits: Limits;
  readonly #knownKinds: string[];
  readonly #context: HookContext;
  /** Keeps each request together with the commit of its effects, so that stored values change in order. */
  readonly #lock = new KeyedLock();
  readonly #stop = new AbortController();
  readonly #stopSchedules = new AbortController();
  readonly #strikes = new Map<number, number>();
  #loops: Promise<unknown> = Promise.resolve();
  #thread: PluginThread | undefined;
  #state: PluginStatus["state"] = "running";
  #handlers: string[] = [];
  #schedules: Schedule[] = [];
  #lastError: string | null = null;
  points: string[] = [];

  static async start(spec: PluginSpec, limits: Limits, knownKinds: string[], context: HookContext): Promise<Plugin> {
    const plugin = new Plugin(spec, limits, knownKinds, context);
    if (spec.fault) await plugin.#turnOff("failed", spec.fault);
    else await plugin.#load();
    plugin.#listen();
    return plugin;
  }

  private constructor(spec: PluginSpec, limits: Limits, knownKinds: string[], context: HookContext) {
    this.spec = spec;
    this.#limits = limits;
    this.#knownKinds = knownKinds;
    this.#context = context;
  }

  get status(): PluginStatus {
    return {
      id: this.spec.id,
      state: this.spec.guardsOnly ? "untrusted" : this.#state,
      path: dirname(this.spec.file),
      handlers: this.#handlers,
      schedules: this.#schedules.map(({ name }) => name),
      last_error: this.#lastError,
    };
  }

  runsAlready(spec: PluginSpec, limits: Limits): boolean {
    return this.#state === "running" && isDeepStrictEqual([spec, limits], [this.spec, this.#limits]);
  }

  gate(event: HookEvent, { requestId }: Call): Promise<string | undefined> {
    return this.#lock.take(this.spec.key, async () => {
      const done = await this.#ask({ gate: event });
      if (!done) {
        const reason = `the guard plugin ${this.spec.id} is ${this.#state}: ${this.#lastError}`;
        return this.points.includes(event.kind)
          ? `${reason}. Fix or remove it, then run wakeful admin reload`
          : undefined;
      }
      const id = `${requestId} ${this.spec.key}`;
      await this.#commit(writesOf(this.spec, done.effects), done.effects.emitted);
      await this.#unlessStopped(this.#deliver(done.effects, id));
      await this.#unlessStopped(this.#context.recorder.recordGate(done.runs, id));
      await this.#judge(done.runs);
      return done.runs.flatMap((run) => refusalOf(run) ?? []).join("\n") || undefined;
    });
  }

  async stop(): Promise<void> {
    this.#stop.abort();
    this.#stopSchedules.abort();
    await this.#loops;
    await this.#lock.take(this.spec.key, async () => this.#thread?.end("it was stopped"));
  }

  /** Starts a thread. The plugin's variables begin afresh, and its stored values as they were last committed. */
  async #load(): Promise<void> {
    const { spec } = this;
    const values = await this.#context.runtime.query("plugin.values", spec.key);
    this.#thread = new PluginThread({ spec, limits: this.#limits, knownKinds: this.#knownKinds, values });
    const loaded = await this.#thread.loaded;
    if ("lost" in loaded) return this.#turnOff("failed", `${spec.file}: while it loaded, ${loaded.lost.error}`);
    if (loaded.error) return this.#turnOff("failed", loaded.error);
    if (spec.guardsOnly) {
      this.points = pointsOf(loaded.handlers).filter(isGuardPoint);
      if (this.points.length === 0) this.#thread.end("it guards nothing");
      return;
    }
    this.#handlers = loaded.handlers;
    this.#schedules = loaded.schedules;
    this.points = pointsOf(loaded.handlers);
    await this.#commit(writesOf(spec, loaded.effects), loaded.effects.emitted);
    // Not awaited, for the reason given at `#unlessStopped`.
    crashOnFailure(this.#deliver(loaded.effects, newRequestId()));
  }

  #listen(): void {
    const { id, key } = this.spec;
    const { runtime } = this.#context;
    const jobs = this.#schedules.map(({ name, schedule }) => ({
      name,
      schedule,
      tick: (missed: number): NewEvent => {
        const data = { owner: id, name, schedule, missed };
        return fired({ kind: "core.timer.tick", source: "plugin-timer", intent: "observe", data });
      },
    }));
    // One that is off reads on all the same, or its cursor would keep retention from the log.
    const reader = {
      cursor: key,
      name: `plugin ${id}`,
      types: [...new Set(this.#handlers)].filter((glob) => !isAlwaysGated(glob)),
      signal: this.#stop.signal,
    };
    this.#loops = Promise.all([
      readLog(runtime, { ...reader, handle: (runs, advance) => this.#observe(runs, advance) }),
      this.#state === "running" && runSchedules(runtime, key, jobs, this.#stopSchedules.signal),
    ]);
  }

  async #observe(logged: EventRun[], advance: Advance): Promise<void> {
    const { places, recorder } = this.#context;
    const last = lastSeqOf(logged);
    const heard = this.#handlers.some(asksForCompletions) ? logged : logged.filter(({ type }) => type !== COMPLETED);
    const runs = await places.locate(heard, this.spec.project);
    for (let after = 0; runs.length > 0 && after < last && !this.#stop.signal.aborted; ) {
      after = await this.#lock.take(this.spec.key, async () => {
        const done = await this.#ask({ runs, after });
        const until = done?.until ?? last;
        if (!done || done.runs.length === 0) return until;
        await this.#unlessStopped(this.#deliver(done.effects, this.spec.key));
        for (const run of done.runs.filter(hasNews)) {
          await this.#unlessStopped(recorder.tell(run, `${this.spec.key} ${run.seq} ${run.handler}`));
        }
        await advance(until, writesOf(this.spec, done.effects), [
          ...done.effects.emitted,
          ...done.runs.map(completionOf),
        ]);
        await this.#judge(done.runs);
        return until;
      });
    }
  }

  /** If the thread is lost, so is all that it did for this work, and a new one does it again without the fatal call. */
  async #ask(work: Work): Promise<Done | undefined> {
    for (const fatal: Fatal[] = []; this.#state === "running"; ) {
      const reply = await (this.#thread as PluginThread).ask(work, fatal);
      if (!("lost" in reply)) return reply;
      if (fatal.push(reply.lost) < MAX_THREADS_PER_REQUEST) await this.#load();
      else await this.#turnOff("disabled", `${this.spec.file}: ${reply.lost.error}`);
    }
    return undefined;
  }

  async #judge(runs: HandlerRun[]): Promise<void> {
    for (const { handler, kind, error, cutOff } of runs) {
      if (error === undefined) {
        this.#strikes.delete(handler);
        continue;
      }
      this.#lastError = clip(error, MAX_ERROR_CHARS);
      // A guard's error refuses that one call. Counting it would let one session's odd input stop them all.
      const strikes = (this.#strikes.get(handler) ?? 0) + (cutOff ? 2 : Number(!isGuardPoint(kind)));
      this.#strikes.set(handler, strikes);
      if (strikes >= MAX_STRIKES) return this.#turnOff("disabled", error);
    }
  }

  async #turnOff(state: "failed" | "disabled", error: string): Promise<void> {
    const { id, file, source } = this.spec;
    const reason = clip(error, MAX_ERROR_CHARS);
    this.#state = state;
    this.#lastError = reason;
    this.points = guardedBy(source, this.#handlers);
    this.#thread?.end("it was turned off");
    this.#stopSchedules.abort();
    this.#context.runtime.log("error", `the plugin ${id} is ${state}: ${reason}`);
    const event: NewEvent =
      state === "disabled"
        ? { type: "plugins.disabled", payload: { plugin: id, reason } }
        : { type: "config.problem", payload: { file: dirname(file), reason } };
    await this.#commit([], [event]);
  }

  async #deliver(effects: Effects, id: string): Promise<void> {
    const error = await deliver(this.#context.runtime, this.spec, effects, id);
    if (error) this.#lastError = error;
  }

  /**
   * A reload must not wait for a session, which may be waiting for the reload to learn of its hooks. So a plugin that
   * is stopped leaves such work to finish by itself.
   */
  #unlessStopped(work: Promise<void>): Promise<void> {
    return new Promise((resolve, reject) => {
      const listener = addAbortListener(this.#stop.signal, () => resolve());
      work.then(resolve, reject).finally(() => listener[Symbol.dispose]());
    });
  }

  async #commit(writes: Write[], events: NewEvent[]): Promise<void> {
    if (writes.length + events.length > 0) await retry(() => this.#context.runtime.commit(writes, events));
  }
}
