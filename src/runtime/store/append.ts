import type { NewRun } from "#src/runtime/protocol/event-log.ts";
import type { Sql } from "./domain.ts";

/** The newest sequence number. Retention always keeps the newest row, so that numbers are never used again. */
export function headOf(sql: Sql): number {
  return sql<number>("SELECT coalesce(max(last_seq), 0) FROM event_runs").pluck().get() as number;
}

export function appendRuns(sql: Sql, runs: NewRun[]): void {
  if (runs.length === 0) return;
  const insert = sql("INSERT INTO event_runs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)");
  const now = Date.now();
  let seq = headOf(sql);
  for (const { count, type, kind, session_id, work_item_id, prefix, payloads, block } of runs) {
    seq += count;
    insert.run(seq, count, now, type, kind, session_id, work_item_id, prefix, payloads, block);
  }
}
