import type { Database, Statement } from "better-sqlite3";
import { isRefusal, messageOf, Refusal } from "#src/lib/errors.ts";
import type { Signal } from "#src/runtime/protocol/actors.ts";
import { joinRuns, type NewEvent, type NewRun, toRuns } from "#src/runtime/protocol/event-log.ts";
import type { Commit, Queries, QueryArgs, QueryResult, Write } from "#src/runtime/protocol/store.ts";
import { appendRuns } from "./append.ts";
import { openDatabase } from "./database.ts";
import type { Sql, StoreContext } from "./domain.ts";
import { domains } from "./domains.ts";

/** What reached the disk in one transaction. */
export interface Committed {
  runs: NewRun[];
  signals: Signal[];
}

interface Pending {
  commit: Commit;
  resolve(results: unknown[]): void;
  reject(error: unknown): void;
}

type Named = Record<string, (args: unknown) => unknown>;

function storageRefusal(error: unknown): unknown {
  const code = (error as { code?: unknown }).code;
  if (isRefusal(error) || typeof code !== "string") return error;
  if (/^SQLITE_(FULL|IOERR|READONLY|CANTOPEN)/.test(code)) {
    return new Refusal(507, `cannot write to the database (${messageOf(error)}); free some disk space`);
  }
  return /^SQLITE_(CORRUPT|NOTADB)/.test(code)
    ? new Refusal(500, `the database is damaged: ${messageOf(error)}`)
    : error;
}

/** The one SQLite writer. Commits that arrive in the same tick share a transaction, and so one sync to disk. */
export class Store {
  readonly #database: Database;
  readonly #statements = new Map<string, Statement>();
  readonly #writes: Named = {};
  readonly #queries: Named = {};
  readonly #listeners: ((committed: Committed) => void)[] = [];
  readonly #extraWrites: (() => Write[])[] = [];
  #queue: Pending[] = [];
  /** What the writes of the commit in hand have added. */
  #added: { events: NewEvent[]; signals: Signal[] } = { events: [], signals: [] };

  constructor(path: string) {
    this.#database = openDatabase(path, domains);
    const context: StoreContext = {
      sql: this.#sql,
      write: (name, args) => this.#write(name, args) as never,
      emit: (event) => this.#added.events.push(event),
      signal: (to, topic, key = "") => this.#added.signals.push({ to, topic, key }),
    };
    for (const domain of Object.values(domains)) {
      const { writes, queries } = domain.open(context);
      Object.assign(this.#writes, writes);
      Object.assign(this.#queries, queries);
    }
  }

  /** Resolves, once it is on disk, to what each write returned. */
  commit(commit: Commit): Promise<unknown[]> {
    return new Promise((resolve, reject) => {
      if (this.#queue.push({ commit, resolve, reject }) === 1) setImmediate(() => this.#flush());
    });
  }

  query<Name extends keyof Queries>(name: Name, args?: QueryArgs<Name>): QueryResult<Name> {
    try {
      return (this.#queries[name] as Named[string])(args) as QueryResult<Name>;
    } catch (error) {
      throw storageRefusal(error);
    }
  }

  onCommitted(listener: (committed: Committed) => void): void {
    this.#listeners.push(listener);
  }

  /** For writes that must not reach the disk later than any other, but need no sync of their own. */
  addToEachTransaction(writes: () => Write[]): void {
    this.#extraWrites.push(writes);
  }

  close(): void {
    this.#flush();
    this.#database.close();
  }

  readonly #sql: Sql = (text) => {
    let statement = this.#statements.get(text);
    if (!statement) {
      statement = this.#database.prepare(text);
      this.#statements.set(text, statement);
    }
    return statement as never;
  };

  #write(name: string, args: unknown): unknown {
    return (this.#writes[name] as Named[string])(args);
  }

  #flush(): void {
    const batch = this.#queue;
    if (batch.length === 0) return;
    this.#queue = [];
    const committed: Committed = { runs: [], signals: [] };
    let answers: (() => void)[];
    try {
      this.#sql("BEGIN IMMEDIATE").run();
      for (const [name, args] of this.#extraWrites.flatMap((writes) => writes())) this.#write(name, args);
      answers = batch.map((pending) => this.#apply(pending, committed));
      // Last, so that the events of separate commits can share a row.
      committed.runs = joinRuns(committed.runs);
      appendRuns(this.#sql, committed.runs);
      this.#sql("COMMIT").run();
    } catch (error) {
      if (this.#database.inTransaction) this.#sql("ROLLBACK").run();
      for (const pending of batch) pending.reject(storageRefusal(error));
      return;
    }
    // Signals leave first, so that an actor has them by the time it sees anything that followed from the commit.
    for (const listener of this.#listeners) listener(committed);
    for (const answer of answers) answer();
  }

  /** Applies one commit under a savepoint, so that its refusal spares the others. Returns how to answer it. */
  #apply({ commit, resolve, reject }: Pending, committed: Committed): () => void {
    this.#added = { events: [], signals: [] };
    this.#sql("SAVEPOINT one").run();
    try {
      const results = commit.writes.map(([name, args]) => this.#write(name, args));
      const runs = [...commit.runs, ...toRuns(this.#added.events)];
      this.#sql("RELEASE one").run();
      for (const run of runs) committed.runs.push(run);
      for (const signal of this.#added.signals) committed.signals.push(signal);
      return () => resolve(results);
    } catch (error) {
      // On a full disk SQLite may have rolled back the whole transaction.
      if (!this.#database.inTransaction) throw error;
      this.#sql("ROLLBACK TO one").run();
      this.#sql("RELEASE one").run();
      return () => reject(storageRefusal(error));
    }
  }
}
