import { setImmediate as nextTick } from "node:timers/promises";
import type { Logger } from "pino";
import { type EventPage, type NewEvent, type NewRun, toRuns } from "#src/runtime/protocol/event-log.ts";
import type { Store } from "#src/runtime/store/store.ts";
import { isWanted } from "../store/ranges.ts";
import type { EventFilter } from "../stored.ts";

export interface Subscription extends EventFilter {
  after: number;
  limit: number;
  blocks?: boolean;
  /** Whether to wait at the end of the log for the first event that passes the filter. */
  wait: boolean;
}

/** A subscriber that sleeps through this many runs is given an empty page, so that its cursor keeps up. */
const MAX_RUNS_SLEPT = 1000;

interface Sleeper {
  filter: EventFilter;
  slept: number;
  wake(): void;
}

function passes({ types, session_id, work_item_id }: EventFilter, run: NewRun): boolean {
  if ((session_id && run.session_id !== session_id) || (work_item_id && run.work_item_id !== work_item_id))
    return false;
  return isWanted(types, run.type, run.kind);
}

/** Subscribers pull from the log by sequence number. A slow one holds nothing here, and slows nobody. */
export class Bus {
  readonly #store: Store;
  readonly #log: Logger;
  readonly #sleepers = new Set<Sleeper>();

  constructor(store: Store, log: Logger) {
    this.#store = store;
    this.#log = log;
    store.onCommitted(({ runs }) => {
      for (const sleeper of this.#sleepers) {
        sleeper.slept += runs.length;
        if (sleeper.slept >= MAX_RUNS_SLEPT || runs.some((run) => passes(sleeper.filter, run))) sleeper.wake();
      }
    });
  }

  async read({ wait, ...filter }: Subscription, signal?: AbortSignal): Promise<EventPage> {
    for (let after = filter.after, mayWait = wait; ; ) {
      const page = this.#store.query("events.page", { ...filter, after });
      if (page.runs.length > 0 || signal?.aborted || (!page.more && !mayWait)) return page;
      after = page.next;
      mayWait &&= page.more;
      await (page.more ? nextTick() : this.#sleep(filter, signal));
    }
  }

  /** Gives every waiting subscriber an empty page, with which a durable one moves its cursor to the end. */
  nudge(): void {
    for (const sleeper of this.#sleepers) sleeper.wake();
  }

  #sleep(filter: EventFilter, signal: AbortSignal | undefined): Promise<void> {
    return new Promise((resolve) => {
      const wake = (): void => {
        this.#sleepers.delete(sleeper);
        signal?.removeEventListener("abort", wake);
        resolve();
      };
      const sleeper = { filter, slept: 0, wake };
      this.#sleepers.add(sleeper);
      signal?.addEventListener("abort", wake);
    });
  }

  /** Records an event of the daemon's own. The daemon carries on if that fails, as it must on a full disk. */
  async announce(event: NewEvent): Promise<void> {
    try {
      await this.#store.commit({ writes: [], runs: toRuns([event]) });
    } catch (error) {
      this.#log.warn(error, `cannot record ${event.type}`);
    }
  }
}
