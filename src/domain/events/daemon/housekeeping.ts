import { setTimeout as sleep } from "node:timers/promises";
import { clearOrphanedChanges } from "#src/domain/sessions/changes-folder.ts";
import { localDay } from "#src/lib/clock.ts";
import type { Core } from "#src/runtime/daemon/core.ts";
import type { Write } from "#src/runtime/protocol/store.ts";
import type { Store } from "#src/runtime/store/store.ts";
import type { Pruned } from "../stored.ts";

const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;
const MIB = 1024 * 1024;
const FIRST_SWEEP_MS = 60_000;
const CURSORS_SETTLE_MS = 200;
/** Far longer than anyone goes on repeating a request, or a sender a webhook. */
const RECEIPT_AGE_MS = 7 * DAY_MS;
/** Events are counted once this many wait, so that `stats` never has far to go. */
const EVENTS_PER_TALLY = 50_000;
/** A log that has grown by this share of its cap is swept without waiting for the hour. */
const GROWTH_PER_SWEEP = 0.1;

/** Repeats a write that does its work a stretch at a time, until it says that none is left. */
async function finish(store: Store, write: Write): Promise<void> {
  for (let more: unknown = true; more; ) [more] = await store.commit({ writes: [write], runs: [] });
}

/** Brings the counters up to the end of the log. */
export function tallyEvents(store: Store): Promise<void> {
  return finish(store, ["events.tally", undefined]);
}

/** Clears out what the daemon's own tables no longer need: each hour, after a reload, and when the log grows fast. */
export function startHousekeeping({ home, store, bus, log, configuration }: Core): void {
  let uncounted = 0;
  let bytesLeft = 0;
  let isDue = false;
  let isBusy = false;

  async function sweep(): Promise<void> {
    const { retention_days, max_mb } = configuration.current.events;
    const limits = { before_ms: Date.now() - retention_days * DAY_MS, max_bytes: max_mb * MIB };
    // A reader that has had nothing to read would otherwise hold the log back.
    bus.nudge();
    await sleep(CURSORS_SETTLE_MS);
    for (let after: string | null = ""; after !== null; ) {
      const writes: Write[] = [["request.forget", { after, before_ms: Date.now() - RECEIPT_AGE_MS }]];
      [after] = (await store.commit({ writes, runs: [] })) as [string | null];
    }
    for (let pruned: Pruned = { next: 0, more: true }; pruned.more; ) {
      const writes = [["events.prune", { ...limits, after: pruned.next }]] satisfies Write[];
      [pruned] = (await store.commit({ writes, runs: [] })) as [Pruned];
    }
    const before_ms = Date.now() - configuration.current.sessions.keep_closed_days * DAY_MS;
    await finish(store, ["session.prune", { before_ms }]);
    await clearOrphanedChanges(home, (ids) => store.query("session.unknown", ids));
    await finish(store, ["session.fold_spend", { today: localDay(Date.now()) }]);
    bytesLeft = store.query("events.bytes");
  }

  async function tidy(): Promise<void> {
    if (isBusy) return;
    isBusy = true;
    try {
      do {
        uncounted = 0;
        await tallyEvents(store);
        const growth = store.query("events.bytes") - bytesLeft;
        if (!isDue && growth < configuration.current.events.max_mb * MIB * GROWTH_PER_SWEEP) break;
        isDue = false;
        await sweep();
      } while (isDue);
    } catch (error) {
      log.warn(error, "housekeeping failed");
    }
    isBusy = false;
  }

  function sweepNow(): void {
    isDue = true;
    void tidy();
  }

  store.onCommitted(({ runs }) => {
    // A run costs about as much to count as ten events, and a large one fills the disk like many.
    for (const { count, payloads, block } of runs) uncounted += 10 + count + (block ?? payloads).length / 1024;
    if (runs.some(({ type }) => type === "config.reloaded")) sweepNow();
    else if (uncounted >= EVENTS_PER_TALLY) void tidy();
  });
  setTimeout(sweepNow, FIRST_SWEEP_MS);
  setInterval(sweepNow, HOUR_MS);
}
