import type { Domain } from "#src/runtime/store/domain.ts";
import type { Button, NotificationQueries, NotificationWrites } from "../stored.ts";
import type { FiredWatch } from "../types.ts";

const MAX_JOBS = 1000;
const AMONG_KEYS = "key IN (SELECT value FROM json_each(@keys))";

export const notifications: Domain<NotificationWrites, NotificationQueries> = {
  migrations: [
    `CREATE TABLE push_channels (channel TEXT PRIMARY KEY, opened_ms INTEGER NOT NULL) STRICT;
     CREATE TABLE pushes (
       channel TEXT NOT NULL,
       key TEXT NOT NULL,
       at_ms INTEGER NOT NULL,
       settled INTEGER NOT NULL DEFAULT 0,
       posting TEXT, -- it has left in this one, which may not have arrived
       message TEXT, -- needs, jobs and watches have none, since they are read from their own tables
       UNIQUE (channel, key)
     ) STRICT;
     CREATE INDEX pushes_open ON pushes (channel) WHERE NOT settled;
     CREATE TABLE buttons (
       digest TEXT PRIMARY KEY,
       channel TEXT NOT NULL,
       offer TEXT NOT NULL,
       expires_ms INTEGER NOT NULL,
       press_id TEXT
     ) STRICT;`,
    "CREATE TABLE news (id TEXT NOT NULL, news TEXT NOT NULL) STRICT;",
  ],
  open: ({ sql, signal }) => ({
    writes: {
      "news.put"(news) {
        sql("INSERT INTO news VALUES (lower(hex(randomblob(12))), ?)").run(JSON.stringify(news));
        signal("daemon", "news");
      },
      "news.remove"(ids) {
        sql("DELETE FROM news WHERE id IN (SELECT value FROM json_each(?))").run(JSON.stringify(ids));
      },
      "push.open"(channel) {
        sql("INSERT OR IGNORE INTO push_channels VALUES (?, ?)").run(channel, Date.now());
        return sql<number>("SELECT opened_ms FROM push_channels WHERE channel = ?").pluck().get(channel) as number;
      },
      "push.queue"({ channel, key, message }) {
        const insert = sql("INSERT OR IGNORE INTO pushes (channel, key, at_ms, message) VALUES (?, ?, ?, ?)");
        insert.run(channel, key, Date.now(), JSON.stringify(message));
      },
      "push.attempt"({ channel, keys, posting }) {
        const upsert = sql(
          `INSERT INTO pushes (channel, key, at_ms, posting) VALUES (@channel, @key, @now, @posting)
           ON CONFLICT DO UPDATE SET posting = @posting, at_ms = @now`,
        );
        for (const key of keys) upsert.run({ channel, key, posting, now: Date.now() });
      },
      "push.settle"({ channel, keys }) {
        const upsert = sql(
          `INSERT INTO pushes (channel, key, at_ms, settled) VALUES (?, ?, ?, 1)
           ON CONFLICT DO UPDATE SET settled = 1, posting = NULL, message = NULL`,
        );
        for (const key of keys) upsert.run(channel, key, Date.now());
      },
      "push.reopen"({ channel, keys }) {
        sql(`DELETE FROM pushes WHERE channel = @channel AND ${AMONG_KEYS}`).run({
          channel,
          keys: JSON.stringify(keys),
        });
      },
      "push.prune"({ channel, keys, before_ms, max_queued }) {
        sql(`DELETE FROM pushes WHERE at_ms < @before_ms AND NOT ${AMONG_KEYS}`).run({
          before_ms,
          keys: JSON.stringify(keys),
        });
        sql(
          `DELETE FROM pushes WHERE rowid IN (
             SELECT rowid FROM pushes WHERE channel = ? AND NOT settled AND message NOTNULL
             ORDER BY rowid DESC LIMIT -1 OFFSET ?)`,
        ).run(channel, max_queued);
        sql("DELETE FROM buttons WHERE expires_ms < ?").run(before_ms);
      },
      "button.add"({ digest, channel, offer, expires_ms }) {
        sql("INSERT INTO buttons VALUES (?, ?, ?, ?, NULL)").run(digest, channel, JSON.stringify(offer), expires_ms);
      },
      "button.spend"({ digest, press_id }) {
        sql("UPDATE buttons SET press_id = ? WHERE digest = ?").run(press_id, digest);
      },
    },
    queries: {
      "news.waiting": () =>
        sql<[string, string]>("SELECT id, news FROM news ORDER BY rowid")
          .raw()
          .all()
          .map(([id, news]) => ({ id, news: JSON.parse(news) })),
      "push.settled": ({ channel, keys }) =>
        sql<string>(`SELECT key FROM pushes WHERE channel = @channel AND ${AMONG_KEYS} AND settled`)
          .pluck()
          .all({ channel, keys: JSON.stringify(keys) }),
      "push.queued": (channel) =>
        sql<[string, string]>(
          "SELECT key, message FROM pushes WHERE channel = ? AND NOT settled AND message NOTNULL ORDER BY rowid",
        )
          .raw()
          .all(channel)
          .map(([key, message]) => ({ key, message: JSON.parse(message) })),
      "push.in_doubt": (channel) =>
        sql<[string, string, number]>(
          `SELECT posting, json_group_array(key), min(at_ms) FROM pushes
           WHERE channel = ? AND NOT settled AND posting NOTNULL GROUP BY posting`,
        )
          .raw()
          .all(channel)
          .map(([posting, keys, at_ms]) => ({ posting, keys: JSON.parse(keys), at_ms })),
      "push.last_stop"({ kind, id }) {
        const [column, type] =
          kind === "item" ? ["work_item_id", "work_item_needs_human"] : ["session_id", "session.paused"];
        const query = `SELECT last_seq FROM event_runs WHERE ${column} = ? AND type = ? ORDER BY last_seq DESC LIMIT 1`;
        return sql<number>(query).pluck().get(id, type) ?? 0;
      },
      "push.ended_jobs": ({ since_ms }) =>
        sql<string>(
          `SELECT record FROM commands INDEXED BY commands_lone WHERE owner = 'person' AND ended_ms >= ? AND unseen
             AND news AND record ->> '$.delivery.by' IS NOT 'group'
           ORDER BY ended_ms DESC LIMIT ?`,
        )
          .pluck()
          .all(since_ms, MAX_JOBS)
          .map((record) => JSON.parse(record))
          .reverse(),
      "push.fired_watches": ({ since_ms }) =>
        sql<FiredWatch>(
          `SELECT id, report ->> '$.status' AS status, report ->> '$.note' AS note, waited_for, cwd, time_ms,
             iif(report ->> '$.kind' = 'group', report ->> '$.output', NULL) AS group_report
           FROM watch_results WHERE unseen AND owner = 'person' AND time_ms >= ? ORDER BY time_ms DESC LIMIT ?`,
        )
          .all(since_ms, MAX_JOBS)
          .reverse(),
      "button.get"(digest) {
        const row = sql<Omit<Button, "offer"> & { offer: string }>("SELECT * FROM buttons WHERE digest = ?").get(
          digest,
        );
        return row && { ...row, offer: JSON.parse(row.offer) };
      },
    },
  }),
};
