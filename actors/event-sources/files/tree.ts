import { type Dirent, lstatSync, readdirSync, type Stats, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { setImmediate as yieldThread } from "node:timers/promises";
import { IgnoreRules } from "#src/lib/ignore.ts";
import { KeyedLock } from "#src/lib/keyed-lock.ts";
import { system } from "#src/lib/os/system.ts";
import { type FolderWatch, type WatchFolder, watchingEach, watchingWhole } from "./folder-watches.ts";

const QUIET_MS = 200;
/** Changes that never pause are reported this often. */
const MAX_DELAY_MS = 5000;
const MAX_FOLDERS = 50_000;
const FOLDERS_PER_YIELD = 200;
/** The kernel's queue holds 16,384 events and overflows without a word, so after this many the tree is read anew. */
const STORM_EVENTS = 10_000;
/** How far a file's time may lag behind the clock. */
const CLOCK_GRAIN_MS = 20;
/** A folder that went away or may not be read is left out, and is no reason to give up the tree. */
const SKIPPED_CODES = ["ENOENT", "ENOTDIR", "EACCES", "EPERM"];

interface Folder {
  /** Its path under the root, with a final slash unless it is the root. */
  prefix: string;
  inode: number;
  rules: IgnoreRules;
  watcher: FolderWatch;
  /** Ignored ones too: judging a name costs more than keeping it. */
  files: Set<string>;
  folders: Map<string, Folder>;
}

/** When a path changed, as nearly as can be told: a deleted file leaves no time behind. */
export type Changes = Map<string, { from_ms: number; to_ms: number }>;

interface Report {
  changes: Changes;
  /** When the one before it was made. */
  since_ms: number;
}

export interface TreeListener {
  /** Every change before `untilMs` has now been reported. */
  changed(changes: Changes, untilMs: number): void;
  /** The tree has closed itself. */
  failed(error: NodeJS.ErrnoException): void;
}

function lstatOf(path: string): Stats | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

function* everyFolder(folder: Folder | undefined): Generator<Folder> {
  if (!folder) return;
  yield folder;
  for (const inner of folder.folders.values()) yield* everyFolder(inner);
}

/** Watches what git would not ignore under a path. Links are not followed. */
export class Tree {
  /** The folder that paths are relative to. */
  readonly root: string;
  /** Set when a single file is watched. */
  readonly #only: string | undefined;
  readonly #excluded: string;
  readonly #listener: TreeListener;
  readonly #watch: WatchFolder;
  readonly #lock = new KeyedLock();
  readonly #watchers = new Set<FolderWatch>();
  #top: Folder | undefined;
  #closed = false;
  #foldersVisited = 0;
  #reportedMs = Date.now();
  /** The names heard of in each folder since the last report, each with the time when it last was. */
  #heard = new Map<Folder, Map<string, number>>();
  #batch: { events: number; quiet: NodeJS.Timeout; deadline: NodeJS.Timeout } | undefined;

  /** `path` must exist. Nothing in the folder `excluded` is watched. */
  constructor(path: string, excluded: string, listener: TreeListener) {
    const isFile = !statSync(path).isDirectory();
    this.root = isFile ? dirname(path) : path;
    this.#only = isFile ? basename(path) : undefined;
    this.#excluded = excluded;
    this.#listener = listener;
    const fail = (error: Error): void => this.#fail(error);
    this.#watch = system.watchesWholeTrees && !isFile ? watchingWhole(path, fail) : watchingEach(fail);
  }

  /** Resolves when every folder is watched, or the tree has failed. Files that changed after `sinceMs` are reported. */
  start(sinceMs?: number): Promise<void> {
    return this.#exclusively(async () => {
      const untilMs = Date.now();
      this.#top = await this.#openTop();
      if (sinceMs === undefined) return;
      const report: Report = { changes: new Map(), since_ms: sinceMs };
      for (const folder of everyFolder(this.#top)) {
        if (++this.#foldersVisited % FOLDERS_PER_YIELD === 0) await yieldThread();
        for (const name of folder.files) {
          const stats = lstatOf(join(this.root, folder.prefix, name));
          if (stats && stats.ctimeMs > sinceMs + 1) this.#note(report, folder, name, stats, stats.ctimeMs);
        }
      }
      if (report.changes.size > 0 && !this.#closed) this.#listener.changed(report.changes, untilMs);
    });
  }

  close(): void {
    this.#closed = true;
    this.#endBatch();
    for (const watcher of this.#watchers) watcher.close();
    this.#watchers.clear();
  }

  #exclusively(work: () => Promise<void>): Promise<void> {
    return this.#lock.take(this.root, work).catch((error) => this.#fail(error));
  }

  #fail(error: NodeJS.ErrnoException): void {
    if (this.#closed) return;
    this.close();
    this.#listener.failed(error);
  }

  #openTop(): Promise<Folder> {
    return this.#open("", () => IgnoreRules.of(this.root));
  }

  async #openInner(parent: Folder, name: string): Promise<Folder | undefined> {
    if (parent.rules.ignores(name, true) || join(parent.rules.directory, name) === this.#excluded) return undefined;
    try {
      return await this.#open(`${parent.prefix}${name}/`, (names) => parent.rules.enter(name, names));
    } catch (error) {
      if (SKIPPED_CODES.includes((error as NodeJS.ErrnoException).code ?? "")) return undefined;
      throw error;
    }
  }

  async #open(prefix: string, rulesFor: (names: string[]) => IgnoreRules): Promise<Folder> {
    if (++this.#foldersVisited % FOLDERS_PER_YIELD === 0) await yieldThread();
    if (this.#closed) throw new Error("the watch was closed");
    if (!this.#top && this.#watchers.size >= MAX_FOLDERS) throw new Error(`it holds over ${MAX_FOLDERS} folders`);
    const directory = join(this.root, prefix);
    // Watched before it is listed, so that nothing falls between the two.
    const watcher = this.#watch(directory, (name) => this.#hear(folder, name));
    this.#watchers.add(watcher);
    let entries: Dirent[];
    try {
      entries = this.#only ? [] : readdirSync(directory, { withFileTypes: true });
    } catch (error) {
      this.#release(watcher);
      throw error;
    }
    const files = new Set(this.#only ? [this.#only] : []);
    const rules = rulesFor(entries.map(({ name }) => name));
    const folder: Folder = { prefix, inode: lstatOf(directory)?.ino ?? 0, rules, watcher, files, folders: new Map() };
    for (const entry of entries) if (!entry.isDirectory()) files.add(entry.name);
    for (const entry of entries) {
      const inner = entry.isDirectory() && (await this.#openInner(folder, entry.name));
      if (inner) folder.folders.set(entry.name, inner);
    }
    return folder;
  }

  #release(watcher: FolderWatch): void {
    watcher.close();
    this.#watchers.delete(watcher);
  }

  #isWanted({ rules }: Folder, name: string, isDirectory: boolean): boolean {
    return this.#only ? name === this.#only : !rules.ignores(name, isDirectory);
  }

  #hear(folder: Folder, name: string): void {
    const isKnown = this.#heard.get(folder)?.has(name) || folder.folders.has(name);
    const matters =
      isKnown || name === ".gitignore" || this.#isWanted(folder, name, false) || this.#isWanted(folder, name, true);
    if (this.#batch) this.#batch.events++;
    if (!matters) return;
    this.#heard.set(folder, (this.#heard.get(folder) ?? new Map()).set(name, Date.now()));
    const report = (): void => this.#report();
    this.#batch ??= {
      events: 0,
      quiet: setTimeout(report, QUIET_MS),
      deadline: setTimeout(report, MAX_DELAY_MS),
    };
    this.#batch.quiet.refresh();
  }

  #endBatch(): void {
    clearTimeout(this.#batch?.quiet);
    clearTimeout(this.#batch?.deadline);
    this.#batch = undefined;
  }

  #report(): void {
    const wasStorm = (this.#batch?.events ?? 0) > STORM_EVENTS;
    const report: Report = { changes: new Map(), since_ms: this.#reportedMs };
    const untilMs = Date.now();
    this.#reportedMs = untilMs;
    const heard = this.#heard;
    this.#heard = new Map();
    this.#endBatch();
    void this.#exclusively(async () => {
      try {
        await this.#settle(heard, report, wasStorm);
      } finally {
        // What was found is true even if the tree then fails, as when all of it is deleted.
        if (report.changes.size > 0 && !this.#closed) this.#listener.changed(report.changes, untilMs);
      }
    });
  }

  /** Holds what was heard against what is on disk now. A file that came and went, as in an atomic save, is no change. */
  async #settle(heard: Map<Folder, Map<string, number>>, report: Report, wasStorm: boolean): Promise<void> {
    let rulesChanged = false;
    for (const [folder, names] of heard) {
      for (const [name, heard_ms] of names) {
        if (!this.#watchers.has(folder.watcher)) break;
        const stats = lstatOf(join(this.root, folder.prefix, name));
        const isFile = stats !== undefined && !stats.isDirectory();
        if (isFile || folder.files.delete(name)) this.#note(report, folder, name, stats, heard_ms);
        if (isFile) folder.files.add(name);
        rulesChanged ||= name === ".gitignore";
        if (this.#only || !(stats?.isDirectory() || folder.folders.has(name))) continue;
        const inner = stats?.isDirectory() ? await this.#openInner(folder, name) : undefined;
        await this.#replace(report, folder.folders.get(name), inner, heard_ms);
        if (inner) folder.folders.set(name, inner);
        else folder.folders.delete(name);
      }
    }
    // The root's own removal is heard under its name.
    const topWasTouched = heard.get(this.#top as Folder)?.has(basename(this.root));
    if (wasStorm || rulesChanged || topWasTouched || lstatOf(this.root)?.ino !== this.#top?.inode) {
      const old = this.#top;
      this.#top = await this.#openTop();
      await this.#replace(report, old, this.#top, Date.now());
    }
  }

  /** Closes a folder that has been opened anew or is gone, and notes how the two differ. */
  async #replace(report: Report, old: Folder | undefined, fresh: Folder | undefined, heard_ms: number): Promise<void> {
    const before = new Map([...everyFolder(old)].map((folder) => [folder.prefix, folder]));
    const arrived = fresh?.inode !== old?.inode;
    for (const folder of everyFolder(fresh)) {
      if (++this.#foldersVisited % FOLDERS_PER_YIELD === 0) await yieldThread();
      const earlier = before.get(folder.prefix);
      for (const name of folder.files) {
        const stats = lstatOf(join(this.root, folder.prefix, name));
        earlier?.files.delete(name);
        if (stats && stats.ctimeMs >= report.since_ms) this.#note(report, folder, name, stats, heard_ms);
        else if (stats && arrived) this.#note(report, folder, name, undefined, heard_ms);
      }
    }
    for (const folder of before.values()) {
      this.#release(folder.watcher);
      for (const name of folder.files) {
        if (!lstatOf(join(this.root, folder.prefix, name))) this.#note(report, folder, name, undefined, heard_ms);
      }
    }
  }

  #note({ changes }: Report, folder: Folder, name: string, stats: Stats | undefined, heard_ms: number): void {
    if (changes.has(folder.prefix + name) || !this.#isWanted(folder, name, false)) return;
    const from_ms = stats ? stats.ctimeMs : heard_ms - QUIET_MS;
    changes.set(folder.prefix + name, { from_ms, to_ms: stats ? from_ms + CLOCK_GRAIN_MS : heard_ms });
  }
}
