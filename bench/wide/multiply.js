// Fills a stopped daemon's database with copies of the records that the product made.
import assert from "node:assert/strict";
import { closeSync, fsyncSync, openSync } from "node:fs";
import { join } from "node:path";
import { Database } from "../../test/support/sqlite.js";
import { COMMANDS_PER_SESSION } from "./world.js";

const DAY_MS = 86_400_000;
/** Within the default retention, so that nothing goes until a measurement asks for it. */
export const LOG_DAYS = 28;
const EVENTS_PER_SESSION = 1000;
const SINGLE_FIRES_PER_SESSION = 100;
/** Eight hex digits that differ for each copy. They replace the start of every id in it. */
const SALT = "printf('%08x', (n * 2654435761) % 4294967296)";

function open(home) {
  const database = new Database(join(home, "wakeful.db"));
  for (const pragma of ["journal_mode = OFF", "synchronous = OFF", "cache_size = -500000"]) database.pragma(pragma);
  database.exec("CREATE TEMP TABLE copies (n INTEGER PRIMARY KEY, salt TEXT)");
  const column = (query) => database.prepare(query).pluck().all();

  /** Copies the rows that `where` finds, once for each n that `which` lets through. `set` overrides columns. */
  function copy(table, where, { which = "1", ids = [], set = {} }) {
    const all = database.pragma(`table_info(${table})`);
    const isRowid = ({ pk, type }) => pk && type === "INTEGER" && all.filter(({ pk }) => pk).length === 1;
    const columns = all.filter((one) => !isRowid(one) || set[one.name]);
    const renamed = (name) => ids.reduce((text, id) => `replace(${text}, '${id.slice(0, 8)}', salt)`, name);
    const values = columns.map(({ name, type }) => set[name] ?? (type === "TEXT" ? renamed(name) : name));
    const { changes } = database
      .prepare(
        `WITH seed AS MATERIALIZED (SELECT * FROM ${table} WHERE ${where})
         INSERT INTO ${table} (${columns.map(({ name }) => name)}) SELECT ${values} FROM copies CROSS JOIN seed WHERE ${which}`,
      )
      .run();
    assert(changes > 0, `nothing to copy in ${table} where ${where}`);
  }
  return { database, column, copy };
}

function copySessions({ column, copy }, session, which) {
  const owner = `owner = 'session:${session}'`;
  const ids = [session, ...column(`SELECT id FROM commands WHERE ${owner}`)];
  assert.equal(ids.length, 1 + COMMANDS_PER_SESSION);
  copy("sessions", `id = '${session}'`, { which, ids: [session], set: { updated_ms: "updated_ms - n * 60000" } });
  copy("session_entries", `session_id = '${session}'`, { which, ids: [session] });
  copy("session_spend", `session_id = '${session}'`, { which, ids: [session] });
  copy("commands", owner, { which, ids, set: { ended_ms: "ended_ms - n * 60000" } });
}

/** One session gets its own history and events many times over. */
function lengthen({ database, column, copy }, session, times) {
  const [entries] = column(`SELECT count(*) FROM session_entries WHERE session_id = '${session}'`);
  const set = { position: `position + n * ${entries}` };
  copy("session_entries", `session_id = '${session}'`, { which: `n < ${times}`, set });
  database.exec(`UPDATE sessions SET state = json_set(state, '$.entries', ${entries * times}) WHERE id = '${session}'`);
}

function copyItems({ copy }, item, which) {
  for (const table of ["work_items", "work_states"]) copy(table, `id = '${item}'`, { which, ids: [item] });
}

function copyJobs({ copy }, job, which) {
  copy("commands", `id = '${job}'`, { which, ids: [job], set: { ended_ms: "ended_ms - n * 60000" } });
  copy("jobs", `id = '${job}'`, { which, ids: [job], set: { position: "position + n" } });
}

/** Each copy's share of the log is a session's events, an item's, single fires, and bursts to make up the rest. */
function fillLog({ database, column }, { idle, long, completed }, count, longTimes) {
  const runs = (where) => database.prepare(`SELECT * FROM event_runs WHERE ${where} ORDER BY last_seq`).all();
  const eventsIn = (some) => some.reduce((sum, run) => sum + run.count, 0);
  const [[single], [burst]] = [runs("kind = 'webhook:single'"), runs("kind = 'webhook:burst'")];
  const ofSession = runs(`session_id = '${idle}'`);
  const share = [
    ...ofSession,
    ...runs(`work_item_id = '${completed}'`),
    ...Array(SINGLE_FIRES_PER_SESSION).fill(single),
  ];
  for (let room = EVENTS_PER_SESSION - eventsIn(share); room > 0; room -= burst.count) {
    const lines = burst.payloads.split("\n").slice(0, room);
    share.push({ ...burst, count: lines.length, payloads: lines.join("\n") });
  }
  database.exec("CREATE TEMP TABLE share AS SELECT * FROM event_runs WHERE 0");
  const insert = database.prepare(`INSERT INTO share VALUES (${Object.keys(single).map((name) => `@${name}`)})`);
  let last_seq = 0;
  for (const run of share) {
    last_seq += run.count;
    insert.run({ ...run, last_seq });
  }

  // The seeds' own events move to the end, since the log is in order of time.
  const added = count * EVENTS_PER_SESSION;
  database.exec(`
    CREATE TEMP TABLE seeded AS SELECT * FROM event_runs;
    DELETE FROM event_runs;
    INSERT INTO event_runs (last_seq, count, time_ms, type, kind, session_id, work_item_id, prefix, payloads)
      SELECT (n - 1) * ${EVENTS_PER_SESSION} + last_seq, count, time_ms - ${LOG_DAYS * DAY_MS} * (${count + 1} - n) / ${count},
        type, kind, iif(session_id = '${idle}' AND n % ${Math.floor(count / longTimes)} = 0, '${long}', salt || substr(session_id, 9)),
        salt || substr(work_item_id, 9), prefix, payloads
      FROM copies CROSS JOIN share;
    UPDATE seeded SET last_seq = last_seq + ${added};
    INSERT INTO event_runs SELECT * FROM seeded;
    UPDATE cursors SET seq = seq + ${added};
    DELETE FROM tallies;`);
  return column("SELECT count(*) FROM event_runs")[0];
}

/** Adds `count` sessions and as many items, jobs and ended watches, ten commands and receipts for each, and a thousand events. */
export function multiply(home, seeds, count) {
  const store = open(home);
  const { database, copy } = store;
  const longTimes = Math.max(2, count / 20);
  database.exec(`BEGIN;
    WITH RECURSIVE up (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up WHERE n < ${count})
    INSERT INTO copies SELECT n, ${SALT} FROM up`);
  copySessions(store, seeds.idle, "n % 4 != 0");
  copySessions(store, seeds.closed, "n % 4 = 0");
  lengthen(store, seeds.long, longTimes);
  copyItems(store, seeds.completed, "n % 100 > 5");
  copyItems(store, seeds.paused, "n % 100 BETWEEN 2 AND 5");
  copyItems(store, seeds.gated, "n % 100 < 2");
  copy("work_workers", `item_id = '${seeds.completed}'`, { which: "n % 100 > 5", ids: [seeds.completed] });
  copy("documents", `links LIKE '%${seeds.completed}%'`, { ids: [seeds.completed], set: { key: "key || n" } });
  copyJobs(store, seeds.job, "n % 10 != 0");
  copyJobs(store, seeds.failed, "n % 10 = 0");
  copy("watch_results", `id = '${seeds.watch}'`, { ids: [seeds.watch] });
  // Receipts last a week, so half of these are due, as after a week's holiday.
  copy("requests", "id IN (SELECT id FROM requests ORDER BY length(result) DESC LIMIT 10)", {
    set: { id: "salt || id", time_ms: `time_ms - ${14 * DAY_MS} * n / ${count}` },
  });
  const rows = fillLog(store, seeds, count, longTimes);
  database.exec("COMMIT");
  database.close();
  // Or the daemon's first checkpoint would wait for all of it to reach the disk.
  const file = openSync(database.name, "r+");
  fsyncSync(file);
  closeSync(file);
  return { rows };
}
