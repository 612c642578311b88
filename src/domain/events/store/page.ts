import { charsOf, type EventPage, type EventRun, textPayloads } from "#src/runtime/protocol/event-log.ts";
import type { EventType } from "#src/runtime/protocol/event-types.ts";
import { textsOf } from "#src/runtime/protocol/text-block.ts";
import { headOf } from "#src/runtime/store/append.ts";
import type { Sql } from "#src/runtime/store/domain.ts";
import type { EventQueries } from "../stored.ts";
import { isWanted, rangesFor } from "./ranges.ts";

/** These two bound the time for which one reader holds the daemon's thread. */
const MAX_ROWS_SCANNED = 4000;
const MAX_PAGE_CHARS = 2 * 1024 * 1024;

type PageQuery = Parameters<EventQueries["events.page"]>[0];

/** Only what the filter needs, since most rows may fail it. */
type Row = [lastSeq: number, type: EventType, kind: string | null];
type Rest = [
  count: number,
  timeMs: number,
  session: string | null,
  item: string | null,
  prefix: string | null,
  payloads: string,
  block: Buffer | null,
];

/** Up to `most` of a run's events that come after `after`: a cursor or a limit may fall inside a run. */
function runAt(sql: Sql, [lastSeq, type, kind]: Row, { after, blocks }: PageQuery, most: number): EventRun {
  const [count, timeMs, sessionId, workItemId, prefix, payloads, block] = sql<Rest>(
    "SELECT count, time_ms, session_id, work_item_id, prefix, payloads, text_block FROM event_runs WHERE last_seq = ?",
  )
    .raw()
    .get(lastSeq) as Rest;
  const skipped = Math.max(0, after - (lastSeq - count));
  const taken = Math.min(count - skipped, most);
  const run: EventRun = {
    first_seq: lastSeq - count + 1 + skipped,
    count: taken,
    time: new Date(timeMs).toISOString(),
    type,
    kind: kind ?? undefined,
    session_id: sessionId ?? undefined,
    work_item_id: workItemId ?? undefined,
    prefix: prefix ?? undefined,
    payloads,
    block: undefined,
  };
  const part = (all: string[]): string[] => all.slice(skipped, skipped + taken);
  if (block && blocks && taken === count) run.block = block;
  else if (block) run.payloads = textPayloads(part(textsOf(block)));
  else if (taken < count) run.payloads = part(payloads.split("\n")).join("\n");
  return run;
}

export function readPage(sql: Sql, filter: PageQuery): EventPage {
  const { after, types, session_id, work_item_id } = filter;
  const scope = `${session_id ? "AND session_id = @session_id" : ""} ${work_item_id ? "AND work_item_id = @work_item_id" : ""}`;
  const rows = sql<Row>(
    `SELECT last_seq, type, kind FROM event_runs WHERE last_seq > @after AND last_seq <= @upto ${scope} ORDER BY last_seq`,
  ).raw();

  const runs: EventRun[] = [];
  let room = filter.limit;
  let chars = 0;
  let scanned = 0;
  let next = after;
  const head = headOf(sql);
  for (const range of rangesFor(sql, filter, { after, upto: head }, "ASC")) {
    for (const row of rows.iterate({ ...range, session_id, work_item_id })) {
      const [lastSeq, type, kind] = row;
      if (room === 0 || chars > MAX_PAGE_CHARS || ++scanned > MAX_ROWS_SCANNED) return { runs, next, more: true };
      next = lastSeq;
      if (!isWanted(types, type, kind)) continue;

      const run = runAt(sql, row, filter, room);
      runs.push(run);
      room -= run.count;
      chars += charsOf(run);
      const lastTaken = run.first_seq + run.count - 1;
      if (lastTaken < lastSeq) return { runs, next: lastTaken, more: true };
    }
  }
  return { runs, next: Math.max(after, head), more: false };
}
