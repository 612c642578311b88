// Counters are worked out from the log afterwards, so that they cost a commit nothing and outlast retention.
import type { EventType } from "#src/runtime/protocol/event-types.ts";
import type { Sql } from "#src/runtime/store/domain.ts";
import type { Tallies } from "../stored.ts";
import { noteRuns } from "./blocks.ts";

/** These two bound the time for which one stretch holds the daemon's thread. */
const MAX_ROWS = 4000;
const MAX_EVENTS_READ = 10_000;

export const RUN_BYTES = "octet_length(payloads) + coalesce(octet_length(prefix), 0) + coalesce(length(text_block), 0)";

type Row = [lastSeq: number, type: EventType, kind: string | null, count: number, bytes: number];
type Family = keyof Tallies | "log";

export function addTo(sql: Sql, family: Family, label: string, amount: number): void {
  sql("INSERT INTO tallies VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET total = total + excluded.total").run(
    family,
    label,
    amount,
  );
}

/** `seq` is the last event counted, and `removed` the last that retention removed. */
export function logFigure(sql: Sql, label: "seq" | "bytes" | "removed"): number {
  return sql<number>("SELECT total FROM tallies WHERE family = 'log' AND label = ?").pluck().get(label) ?? 0;
}

export function tally(sql: Sql): boolean {
  const sums = new Map<Family, Map<string, number>>();
  const add = (family: Family, label: string, amount = 1): void => {
    const labels = sums.get(family) ?? new Map<string, number>();
    sums.set(family, labels.set(label, (labels.get(label) ?? 0) + amount));
  };
  let read = 0;
  const payloadsAt = (lastSeq: number, count: number) => {
    read += count;
    const text = sql<string>("SELECT payloads FROM event_runs WHERE last_seq = ?").pluck().get(lastSeq) as string;
    return text.split("\n").map((line) => JSON.parse(line));
  };

  let seq = logFigure(sql, "seq");
  const rows = sql<Row>(
    `SELECT last_seq, type, kind, count, ${RUN_BYTES} FROM event_runs WHERE last_seq > ? ORDER BY last_seq LIMIT ?`,
  )
    .raw()
    .all(seq, MAX_ROWS);
  noteRuns(sql, rows);
  for (const [lastSeq, type, , count, bytes] of rows) {
    if (read >= MAX_EVENTS_READ) break;
    add("log", "seq", lastSeq - seq);
    add("log", "bytes", bytes);
    add("events", type, count);
    seq = lastSeq;
    if (type === "channel.dropped") {
      for (const drop of payloadsAt(lastSeq, count)) add("dropped", drop.channel, drop.count);
    } else if (type === "actor.crashed") {
      for (const { actor } of payloadsAt(lastSeq, count)) add("restarts", actor);
    } else if (type === "triggers.hook_completed") {
      for (const [index, { hook, ok }] of payloadsAt(lastSeq, count).entries()) {
        add("hook_runs", hook);
        if (ok) continue;
        add("hook_failures", hook);
        sql("INSERT OR REPLACE INTO tallies VALUES ('hook_failed_at', ?, ?)").run(hook, lastSeq - count + index + 1);
      }
    }
  }
  for (const [family, labels] of sums) for (const [label, amount] of labels) addTo(sql, family, label, amount);
  return rows.length === MAX_ROWS || read >= MAX_EVENTS_READ;
}

export function readTallies(sql: Sql): Tallies {
  const totals = sql<[string, number]>("SELECT label, total FROM tallies WHERE family = ?").raw();
  const of = (family: keyof Tallies): Record<string, number> => Object.fromEntries(totals.all(family));
  return {
    events: of("events"),
    dropped: of("dropped"),
    hook_runs: of("hook_runs"),
    hook_failures: of("hook_failures"),
    hook_failed_at: of("hook_failed_at"),
    restarts: of("restarts"),
  };
}
