import type { Remote } from "comlink";
import { BoundedMap } from "#src/lib/bounded-map.ts";
import { unwrap } from "#src/lib/errors.ts";
import { newRequestId } from "#src/lib/ids.ts";
import type { Settings } from "#src/runtime/config/schema.ts";
import type { Input, OperationName, Output } from "#src/runtime/operations/index.ts";
import type { ActorBoot, DaemonPort, LogLevel } from "#src/runtime/protocol/actors.ts";
import type { Caller, Environment } from "#src/runtime/protocol/callers.ts";
import { type NewEvent, toRuns } from "#src/runtime/protocol/event-log.ts";
import type { Jobs } from "#src/runtime/protocol/jobs.ts";
import type { Queries, QueryResult, Write } from "#src/runtime/protocol/store.ts";

const JOB_TIMEOUT_MS = 30_000;
const MAX_CACHED_SETTINGS = 1000;

export interface CallOptions {
  /** On whose behalf. By default it is the actor's own, with the daemon's environment. */
  caller?: Caller;
  /** Derive it from stored state, and the call happens once however often a crash repeats it. */
  requestId?: string;
  signal?: AbortSignal;
}

/** An actor's way to everything outside its thread. */
export class Runtime {
  readonly home: string;
  readonly restarts: number;
  readonly crashed: boolean;
  readonly system: Caller;
  readonly #daemon: Remote<DaemonPort>;
  readonly #settings = new BoundedMap<string | undefined, Promise<Settings>>(MAX_CACHED_SETTINGS);

  constructor(daemon: Remote<DaemonPort>, { home, restarts, crashed }: ActorBoot) {
    this.#daemon = daemon;
    this.home = home;
    this.restarts = restarts;
    this.crashed = crashed;
    this.system = { kind: "system", owner: "system", door: "actor", cwd: home, env: { ...process.env } as Environment };
  }

  /** Resolves, once all of it is on disk, to what each write returned. Refuses with 507 when the disk is full. */
  async commit(writes: Write[], events: NewEvent[] = []): Promise<unknown[]> {
    return unwrap(await this.#daemon.commit({ writes, runs: toRuns(events) }));
  }

  async query<Name extends keyof Queries>(
    name: Name,
    ...[args]: Parameters<Queries[Name]>
  ): Promise<QueryResult<Name>> {
    return unwrap(await this.#daemon.query(name, args)) as QueryResult<Name>;
  }

  /** Calls an operation, and rides out restarts of the actor that handles it. */
  async call<Name extends OperationName>(
    operation: Name,
    input: Input<Name>,
    options: CallOptions = {},
  ): Promise<Output<Name>> {
    const { caller = this.system, requestId: id = newRequestId(), signal } = options;
    signal?.throwIfAborted();
    const cancel = (): void => void this.#daemon.cancel(id);
    signal?.addEventListener("abort", cancel);
    try {
      return unwrap(await this.#daemon.call({ id, operation, input, caller })) as Output<Name>;
    } finally {
      signal?.removeEventListener("abort", cancel);
    }
  }

  /** Runs a job in the pool. Past `timeoutMs` its thread is ended, and the job refused with 408. */
  async job<Name extends keyof Jobs>(
    name: Name,
    args: Parameters<Jobs[Name]>[0],
    timeoutMs: number = JOB_TIMEOUT_MS,
  ): Promise<Awaited<ReturnType<Jobs[Name]>>> {
    return unwrap(await this.#daemon.job(name, args, timeoutMs)) as never;
  }

  /** The settings for a directory, or the home's alone. The same object comes back until the config changes. */
  settings(cwd?: string): Promise<Settings> {
    let settings = this.#settings.get(cwd);
    if (!settings) {
      settings = this.#daemon.settings(cwd).then((outcome) => unwrap(outcome) as Settings);
      settings.catch(() => this.#settings.delete(cwd));
      this.#settings.set(cwd, settings);
    }
    return settings;
  }

  forgetSettings(): void {
    this.#settings.clear();
  }

  log(level: LogLevel, message: string, fields: object = {}): void {
    void this.#daemon.log(level, message, fields);
  }
}
