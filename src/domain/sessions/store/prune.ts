// What retention takes of closed sessions.
import { sessionOwner } from "#src/runtime/protocol/callers.ts";
import type { StoreContext } from "#src/runtime/store/domain.ts";
import { dropHistory } from "./history.ts";

/** These bound the time for which one commit holds the daemon's thread. */
const PRUNED_SESSIONS = 100;
const PRUNED_ENTRIES = 2000;

export function pruneSessions({ sql, write }: StoreContext, beforeMs: number): boolean {
  const expired = sql<string>(
    `SELECT id FROM sessions WHERE activity = 'closed' AND updated_ms < ? AND NOT unfinished
       AND state ->> 'work' IS NULL LIMIT ${PRUNED_SESSIONS}`,
  );
  const ids = expired.pluck().all(beforeMs);
  let room = PRUNED_ENTRIES;
  for (const id of ids) {
    room -= dropHistory(sql, id, room);
    if (room === 0) break;
    sql("DELETE FROM sessions WHERE id = ?").run(id);
    sql("DELETE FROM editor_places WHERE session_id = ?").run(id);
    write("inbox.drop", { owner: sessionOwner(id) });
  }
  return ids.length > 0;
}
