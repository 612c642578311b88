// Looks at a project's files, and works out what has changed since the last look.
import { basename } from "node:path";
import type { Author } from "#src/domain/sessions/changes.ts";
import type { IndexEntry } from "./index-copy.ts";
import type { Differences, Indexes } from "./indexes.ts";
import { isSame, type Path, pacer, stampOf, type Version, type Versions } from "./versions.ts";

/** What one look copies. An unignored `node_modules` must not fill the home. */
const MAX_UNTRACKED_FILES = 2000;
const MAX_COPIED_BYTES = 256 * 1024 * 1024;
/** A file this new may be written again with no change in its times. */
const CLOCK_STEP_MS = 50;

export interface FileChange {
  path: Path;
  before: Version;
  after: Version;
}

export interface Change extends FileChange {
  turn: number;
  by: Author;
}

/** The files that differ from the index. With the index, that is the whole tree. */
export type Tree = Map<Path, { version: Version; stamp?: string }>;

export interface Look {
  tree: Tree;
  touched: Map<Path, IndexEntry>;
}

const depthOf = (path: Path): number => path.split("/").length;

/** Looks at what git lists and at `also`. A file whose stamp is as in `earlier` is not read again. */
export async function look(
  versions: Versions,
  { touched, untracked }: Differences,
  earlier: Tree,
  also: Iterable<Path>,
): Promise<Look> {
  const paths = new Set([...touched.keys(), ...also, ...untracked.sort((a, b) => depthOf(a) - depthOf(b))]);
  const tree: Tree = new Map();
  const folders = new Map<Path, Path | undefined>();
  const room = { files: MAX_UNTRACKED_FILES, bytes: MAX_COPIED_BYTES };
  const pace = pacer();
  for (const path of paths) {
    await pace();
    if (versions.isForeign(path)) continue;
    const stats = versions.stat(path, folders);
    const stamp = stats && stampOf(stats);
    const known = earlier.get(path);
    if (!stats) tree.set(path, { version: null });
    else if (known && known.stamp === stamp) tree.set(path, known);
    else if (room.bytes < 0 || (!touched.has(path) && room.files-- <= 0))
      tree.set(path, { version: { unrecorded: "too many files were new at once", stamp }, stamp });
    else {
      if (!versions.whyUnrecorded(path, stats.size)) room.bytes -= stats.size;
      const isSettled = Date.now() - stats.ctimeMs > CLOCK_STEP_MS;
      tree.set(path, { version: versions.capture(path, stats), stamp: isSettled ? stamp : undefined });
    }
  }
  return { tree, touched };
}

/** What the files of `now` held at the earlier look, which was taken at `sinceMs`. */
export async function versionsAt(
  earlier: Tree,
  sinceMs: number,
  now: Look,
  versions: Versions,
  index: Indexes,
): Promise<Map<Path, Version>> {
  const then = await index.capture(
    new Map([...now.touched].filter(([path]) => !earlier.has(path) && now.tree.has(path))),
  );
  for (const [path, { version }] of earlier) then.set(path, version);
  const ignoresChanged = [...now.tree].some(
    ([path, { version }]) => basename(path) === ".gitignore" && !isSame(then.get(path) ?? null, version),
  );
  const idOf = (version: Version | undefined): string | undefined =>
    version && "id" in version ? version.id : undefined;
  const gone = new Set([...now.tree].map(([path, { version }]) => (version ? undefined : idOf(then.get(path)))));
  for (const [path, { version }] of now.tree) {
    if (then.has(path)) continue;
    // A file that was ignored before looks new, and undo would delete it. One that moved with its folder is as old.
    const { birthtimeMs = sinceMs, ctimeMs = sinceMs } = versions.entry(path) ?? {};
    const wasThere = (ignoresChanged ? birthtimeMs : ctimeMs) < sinceMs - CLOCK_STEP_MS;
    const hasMoved = idOf(version) !== undefined && gone.has(idOf(version));
    then.set(
      path,
      wasThere && !hasMoved ? { unrecorded: "it is older than the turn, and was ignored or elsewhere" } : null,
    );
  }
  return then;
}

/** The tools' edits, and as `other` whatever else it takes to get each file from `then` to `now`. */
export function changesBetween(then: Map<Path, Version>, edits: Change[], now: Tree, turn: number): Change[] {
  const changes: Change[] = [];
  const latest = new Map(then);
  function reach(path: Path, after: Version): void {
    const before = latest.get(path);
    if (before !== undefined && !isSame(before, after)) changes.push({ path, before, after, turn, by: "other" });
  }
  for (const edit of edits) {
    reach(edit.path, edit.before);
    changes.push(edit);
    latest.set(edit.path, edit.after);
  }
  for (const [path, { version }] of now) reach(path, version);
  return changes;
}
