// Files that a repo's setup and tests leave and git does not ignore. They stay in the worktree, and off the branch.
import { open } from "node:fs/promises";
import { posix } from "node:path";

/** A folder with more is listed as one entry. */
const MAX_NAMED_IN_FOLDER = 20;
/** The first bytes of ELF, Mach-O, Java's classes and ar archives. */
const COMPILED = /^(7f454c46|c[ef]faedfe|cafebabe|213c617263683e0a)/;
const SNAPSHOT = /(^|\/)(_*(\w+_)?snapshots?_*|[^/]+-snapshots|testdata|cassettes)\/|\.(snap|snapshot|golden|ambr)$/;
const LOCK_FILE = /[.-]lock(b|file|\.json|\.yaml)?$|(^|\/)(go\.sum|npm-shrinkwrap\.json|Package\.resolved)$/;

export const isLockFile = (path: string): boolean => LOCK_FILE.test(path);

/** Outermost first, each with its slash. */
function foldersOf(path: string): string[] {
  return [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index + 1));
}

/** Finds the entry that covers a path: itself, or a folder around it. */
export function entryFinder(entries: string[] = []): (path: string) => string | undefined {
  const known = new Set(entries);
  return (path) => (known.size === 0 ? undefined : [...foldersOf(path), path].find((each) => known.has(each)));
}

/** `others` are all other files of the worktree, whose folders are never listed whole. */
export function entriesFor(files: string[], others: string[]): string[] {
  const shared = new Set(others.flatMap(foldersOf));
  const groups = new Map<string, string[]>();
  for (const file of files) {
    const top = foldersOf(file).find((folder) => !shared.has(folder)) ?? file;
    if (!groups.get(top)?.push(file)) groups.set(top, [file]);
  }
  return [...groups].flatMap(([top, within]) => (within.length > MAX_NAMED_IN_FOLDER ? top : within));
}

/** Tells what tests generate for keeping: snapshots, and files of a kind that the repo tracks in that place. */
export function keepsakeFinder(tracked: string[]): (path: string) => boolean {
  const kindOf = (path: string): string | undefined => {
    const { dir, base, ext } = posix.parse(path);
    return isLockFile(path) ? base : dir && ext ? `${dir}/*${ext}` : undefined;
  };
  const kinds = new Set(tracked.flatMap((path) => kindOf(path) ?? []));
  return (path) => SNAPSHOT.test(path) || kinds.has(kindOf(path) ?? "");
}

export async function isCompiled(file: Buffer): Promise<boolean> {
  const handle = await open(file);
  const { buffer } = await handle.read(Buffer.alloc(8), 0, 8, 0).finally(() => handle.close());
  return COMPILED.test(buffer.toString("hex"));
}
