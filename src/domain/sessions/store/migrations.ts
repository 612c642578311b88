export const migrations = [
  `CREATE TABLE sessions (
     id TEXT PRIMARY KEY,
     name TEXT,
     root_id TEXT NOT NULL,
     activity TEXT NOT NULL,
     unfinished INTEGER NOT NULL,
     updated_ms INTEGER NOT NULL,
     state TEXT NOT NULL
   ) STRICT;
   CREATE INDEX sessions_by_name ON sessions (name) WHERE name IS NOT NULL;
   CREATE UNIQUE INDEX sessions_open_names ON sessions (name) WHERE name IS NOT NULL AND activity != 'closed';
   CREATE INDEX sessions_subagents ON sessions (root_id) WHERE root_id != id;
   CREATE INDEX sessions_not_idle ON sessions (activity) WHERE activity != 'idle';
   CREATE INDEX sessions_unfinished ON sessions (activity) WHERE unfinished;

   CREATE TABLE session_entries (
     session_id TEXT NOT NULL,
     position INTEGER NOT NULL,
     time_ms INTEGER NOT NULL,
     step TEXT NOT NULL,
     PRIMARY KEY (session_id, position)
   ) STRICT;

   CREATE TABLE session_spend (
     account_id TEXT NOT NULL,
     session_id TEXT NOT NULL,
     day TEXT NOT NULL,
     in_daily INTEGER NOT NULL,
     input_tokens INTEGER NOT NULL,
     output_tokens INTEGER NOT NULL,
     cost_usd REAL NOT NULL,
     unpriced INTEGER NOT NULL,
     charge REAL NOT NULL,
     PRIMARY KEY (account_id, session_id, day)
   ) STRICT, WITHOUT ROWID;

   CREATE TABLE approvals (
     id TEXT PRIMARY KEY,
     session_id TEXT NOT NULL,
     root_id TEXT NOT NULL,
     approval TEXT NOT NULL
   ) STRICT;

   CREATE TABLE timers (
     id TEXT PRIMARY KEY,
     session_id TEXT NOT NULL,
     due_ms INTEGER NOT NULL,
     note TEXT NOT NULL
   ) STRICT;
   CREATE INDEX timers_by_due ON timers (due_ms);`,

  // The entries of a fork's history up to `upto`, and after those of its earlier parts, are stored as `author_id`'s.
  `CREATE TABLE inherited_entries (
     session_id TEXT NOT NULL,
     upto INTEGER NOT NULL,
     author_id TEXT NOT NULL,
     PRIMARY KEY (session_id, upto)
   ) STRICT, WITHOUT ROWID;
   CREATE INDEX inherited_entries_by_author ON inherited_entries (author_id);`,

  "CREATE INDEX session_spend_shared ON session_spend (session_id) WHERE session_id != account_id;",

  `CREATE INDEX session_inputs ON session_entries (session_id, position) WHERE step GLOB '{"type":"input"*';`,

  // Earlier spend is filed under its session's directory and last model, and counts in no hit rate.
  `ALTER TABLE session_spend RENAME TO earlier_spend;
   CREATE TABLE session_spend (
     account_id TEXT NOT NULL,
     session_id TEXT NOT NULL,
     day TEXT NOT NULL,
     model TEXT NOT NULL,
     project TEXT NOT NULL,
     in_daily INTEGER NOT NULL,
     input_tokens INTEGER NOT NULL,
     output_tokens INTEGER NOT NULL,
     cost_usd REAL NOT NULL,
     unpriced INTEGER NOT NULL,
     charge REAL NOT NULL,
     cached_tokens INTEGER NOT NULL,
     uncached_tokens INTEGER NOT NULL,
     refreshes INTEGER NOT NULL,
     refresh_usd REAL NOT NULL,
     PRIMARY KEY (account_id, session_id, day, model, project)
   ) STRICT, WITHOUT ROWID;
   INSERT INTO session_spend
     SELECT account_id, session_id, day, coalesce(state ->> 'model', ''), coalesce(state ->> 'cwd', ''), in_daily,
            input_tokens, output_tokens, cost_usd, unpriced, charge, 0, 0, 0, 0
     FROM earlier_spend LEFT JOIN sessions ON id = session_id;
   DROP TABLE earlier_spend;
   CREATE INDEX session_spend_shared ON session_spend (session_id) WHERE session_id != account_id;`,

  // How much of its history an editor has been shown.
  "CREATE TABLE editor_places (session_id TEXT PRIMARY KEY, position INTEGER NOT NULL) STRICT, WITHOUT ROWID;",
];
