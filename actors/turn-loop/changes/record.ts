// One session's record of the changes to its project, in a folder of the home.
import { appendFileSync, rmSync } from "node:fs";
import { rename, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { UndoResult } from "#src/domain/sessions/changes.ts";
import { messageOf } from "#src/lib/errors.ts";
import { readText } from "#src/lib/files.ts";
import { makePrivateFolder } from "#src/runtime/install/home.ts";
import type { Environment } from "#src/runtime/protocol/callers.ts";
import type { Indexes } from "./indexes.ts";
import { type Change, changesBetween, type FileChange, type Look, look, type Tree, versionsAt } from "./scan.ts";
import { isSame, type Path, syncToDisk, type Versions } from "./versions.ts";

export interface Undo {
  /** Positions in the record's changes. */
  changes: number[];
  files: FileChange[];
}

/** An undo or a redo, stored before its first file is written, so that it can be finished after a crash. */
export interface Rewrite {
  request_id: string;
  files: FileChange[];
  undos: Undo[];
  result: UndoResult;
  place: { cwd: string; umask: number };
  is_done?: boolean;
}

export interface Log {
  /** Oldest first. */
  changes: Change[];
  undos: Undo[];
  rewrite?: Rewrite;
  /** By turn, why only the file tools' changes are known. */
  gaps: Record<number, string>;
  /** Names the file of the edits that are not among the changes yet. */
  edits_file: number;
  env?: Environment;
}

/** From the start of a turn until it has ended, and so have the session's commands. */
interface Span {
  turn: number;
  /** Missing if git could not say. */
  tree?: Tree;
  looked_ms: number;
}

/** A file tool's change. It is known of from before the file is written. */
interface Edit {
  /** Resolves once it is written, or has failed. */
  settled: Promise<unknown>;
  change?: Change;
}

/** Its owner runs one of these methods at a time, `addEdit` aside. */
export class ChangeRecord {
  readonly versions: Versions;
  log: Log = { changes: [], undos: [], gaps: {}, edits_file: 0 };
  span: Span | undefined;
  readonly #folder: string;
  #edits: Edit[] = [];
  /** Spares the next span the reading of files that are as they were. */
  #lastTree: Tree = new Map();
  /** Set once git has taken too long here, so that no later turn waits for it. */
  #tooSlow: Error | undefined;

  constructor(folder: string, versions: Versions) {
    this.#folder = folder;
    this.versions = versions;
    const stored = readText(join(folder, "record.json"));
    if (stored) {
      const { log, span } = JSON.parse(stored);
      this.log = log;
      this.span = span && { ...span, tree: span.tree && new Map(span.tree) };
    }
    // A crash may have cut the last line.
    const lines = (readText(this.#editsFile) ?? "").split("\n").filter((line) => line.endsWith("}\t"));
    this.#edits = lines.map((line) => ({ settled: Promise.resolve(), change: JSON.parse(line) }));
  }

  get #editsFile(): string {
    return join(this.#folder, `edits-${this.log.edits_file}.jsonl`);
  }

  /** Not synchronously, since a turn may be running on this thread. */
  async save(): Promise<void> {
    const span = this.span && { ...this.span, tree: this.span.tree && [...this.span.tree] };
    const file = join(makePrivateFolder(this.#folder), "record.json");
    await writeFile(`${file}.tmp`, JSON.stringify({ log: this.log, span }), { mode: 0o600, flush: true });
    await rename(`${file}.tmp`, file);
    await syncToDisk(this.#folder);
  }

  /** `changing` gives the change once the file is written, and nothing if it was not. */
  addEdit(changing: Promise<Change | undefined>): Promise<void> {
    const settled = changing.then((change) => {
      if (!change) return;
      edit.change = change;
      makePrivateFolder(this.#folder);
      appendFileSync(this.#editsFile, `\n${JSON.stringify(change)}\t`, { mode: 0o600 });
    });
    const edit: Edit = { settled };
    this.#edits.push(edit);
    return settled;
  }

  /**
   * Resolves when no file tool is at work. They wait only for a turn's first look, so another may have seen their files
   * before or after.
   */
  async #settledEdits(): Promise<Edit[]> {
    for (let count = -1; count !== this.#edits.length; ) {
      count = this.#edits.length;
      await Promise.allSettled(this.#edits.map(({ settled }) => settled));
    }
    return [...this.#edits];
  }

  async #attempt<Result>(turn: number, work: () => Promise<Result>): Promise<Result | undefined> {
    try {
      if (this.#tooSlow) throw this.#tooSlow;
      return await work();
    } catch (error) {
      if ((error as Error).name === "TimeoutError") this.#tooSlow = error as Error;
      this.log.gaps[turn] = messageOf(error);
      return undefined;
    }
  }

  async open(turn: number, index: Indexes): Promise<void> {
    const looked_ms = Date.now();
    const tree = await this.#attempt(turn, async () => {
      return (await look(this.versions, await index.take(), this.#lastTree, [])).tree;
    });
    for (const { change } of (await this.#settledEdits()).reverse())
      if (change) tree?.set(change.path, { version: change.before });
    this.span = { turn, tree, looked_ms };
    await this.save();
  }

  /** Adds what has changed since the last look to the log. */
  async catchUp(index: Indexes): Promise<void> {
    const { versions, span = { turn: 0, looked_ms: 0 } } = this;
    const { turn, tree: earlier } = span;
    const began = Date.now();
    const early = new Set(this.#edits.filter(({ change }) => change));
    const seen =
      earlier &&
      (await this.#attempt(turn, async () => {
        const now = await look(versions, await index.differences(), earlier, earlier.keys());
        return { now, before: await versionsAt(earlier, span.looked_ms, now, versions, index) };
      }));
    const edits = await this.#settledEdits();
    const ignored = await this.#ignored(edits, index, seen?.now);
    const tree: Tree = seen?.now.tree ?? new Map();
    const covered = edits.flatMap(({ change }) => (change && !ignored.has(change.path) ? change : []));
    for (const edit of edits)
      if (edit.change && (!early.has(edit) || !tree.has(edit.change.path)))
        tree.set(edit.change.path, { version: edit.change.after });
    for (const path of ignored) tree.delete(path);
    const changes = changesBetween(seen?.before ?? new Map(), covered, tree, turn).filter(
      ({ path, before, after }) => !ignored.has(path) && !isSame(before, after),
    );

    const taken = this.#editsFile;
    this.log.changes = this.log.changes.concat(changes);
    this.log.edits_file++;
    this.#edits = this.#edits.slice(edits.length);
    if (this.span) this.span = { turn, tree: seen && tree, looked_ms: began };
    await versions.keep(changes.flatMap(({ before, after }) => [before, after]));
    await this.save();
    rmSync(taken, { force: true });
  }

  async #ignored(edits: Edit[], index: Indexes, now: Look | undefined): Promise<Set<Path>> {
    const paths = new Set(edits.flatMap(({ change }) => change?.path ?? []));
    // A tracked file is never ignored, and a new one that git lists is not either.
    const doubtful = [...paths].filter(
      (path) => !now?.touched.has(path) && (!now?.tree.has(path) || this.span?.tree?.has(path)),
    );
    return new Set(await index.ignored(doubtful).catch(() => []));
  }

  async close(): Promise<void> {
    this.#lastTree = this.span?.tree ?? new Map();
    this.span = undefined;
    await this.save();
  }

  /** For a record that is leaving memory. */
  dropScratch(): void {
    if (!this.span && this.#edits.length === 0) rmSync(this.versions.scratch, { recursive: true, force: true });
  }

  /** The changes that have not been undone, with their positions. */
  standing(): (Change & { position: number })[] {
    const undone = new Set(this.log.undos.flatMap(({ changes }) => changes));
    return this.log.changes.flatMap((change, position) => (undone.has(position) ? [] : { ...change, position }));
  }
}
