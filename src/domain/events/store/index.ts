import { headOf } from "#src/runtime/store/append.ts";
import type { Domain, Sql } from "#src/runtime/store/domain.ts";
import type { EventQueries, EventWrites } from "../stored.ts";
import { BLOCK_OFFSETS, BLOCKS_TABLE } from "./blocks.ts";
import { readLatest, seqsAt } from "./latest.ts";
import { readPage } from "./page.ts";
import { prune } from "./prune.ts";
import { logFigure, readTallies, tally } from "./tally.ts";

function openCursor(sql: Sql, name: string): number {
  sql("INSERT OR IGNORE INTO cursors VALUES (?, ?, 0)").run(name, headOf(sql));
  return sql<number>("SELECT seq FROM cursors WHERE name = ?").pluck().get(name) as number;
}

export const events: Domain<EventWrites, EventQueries> = {
  migrations: [
    `CREATE TABLE event_runs (
       last_seq INTEGER PRIMARY KEY,
       count INTEGER NOT NULL,
       time_ms INTEGER NOT NULL,
       type TEXT NOT NULL,
       kind TEXT,
       session_id TEXT,
       work_item_id TEXT,
       prefix TEXT,
       payloads TEXT NOT NULL
     ) STRICT;
     CREATE INDEX event_runs_by_session ON event_runs (session_id) WHERE session_id IS NOT NULL;
     CREATE INDEX event_runs_by_item ON event_runs (work_item_id) WHERE work_item_id IS NOT NULL;
     ${BLOCKS_TABLE}
     CREATE TABLE cursors (name TEXT PRIMARY KEY, seq INTEGER NOT NULL, attempts INTEGER NOT NULL) STRICT, WITHOUT ROWID;
     CREATE TABLE tallies (family TEXT, label TEXT, total INTEGER NOT NULL, PRIMARY KEY (family, label)) STRICT, WITHOUT ROWID;`,
    BLOCK_OFFSETS,
    "ALTER TABLE event_runs ADD COLUMN text_block BLOB",
  ],
  open: ({ sql }) => ({
    writes: {
      "cursor.keep": (names) => {
        sql("DELETE FROM cursors WHERE name NOT IN (SELECT value FROM json_each(?))").run(JSON.stringify(names));
        for (const name of names) openCursor(sql, name);
      },
      "cursor.open": (name) => openCursor(sql, name),
      "cursor.advance": ({ name, seq }) => {
        sql("UPDATE cursors SET seq = max(seq, ?), attempts = 0 WHERE name = ?").run(seq, name);
      },
      "cursor.attempt": (name) =>
        sql<number>("UPDATE cursors SET attempts = attempts + 1 WHERE name = ? RETURNING attempts").pluck().get(name) ??
        1,
      "events.tally": () => tally(sql),
      "events.prune": (limits) => prune(sql, limits),
    },
    queries: {
      "events.page": (filter) => readPage(sql, filter),
      "events.latest": (filter) => readLatest(sql, filter),
      "events.seqs_at": (times) => seqsAt(sql, times),
      "events.head": () => headOf(sql),
      "events.removed": () => logFigure(sql, "removed"),
      "events.tallies": () => readTallies(sql),
      "events.bytes": () => logFigure(sql, "bytes"),
    },
  }),
};
