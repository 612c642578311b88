// Files that setups, tests and builds leave and git does not ignore. They stay in the worktree, and off the branch.
import { open } from "node:fs/promises";
import { posix } from "node:path";

/** A folder with more is listed as one entry. */
const MAX_NAMED_IN_FOLDER = 20;
/** The first bytes of ELF, Mach-O, Java's classes and ar archives. */
const COMPILED = /^(7f454c46|c[ef]faedfe|cafebabe|213c617263683e0a)/;
const SNAPSHOT = /(^|\/)(_*(\w+_)?snapshots?_*|[^/]+-snapshots|testdata|cassettes)\/|\.(snap|snapshot|golden|ambr)$/;
const LOCK_FILE = /[.-]lock(b|file|\.json|\.yaml)?$|(^|\/)(go\.sum|npm-shrinkwrap\.json|Package\.resolved)$/;

/** What tools leave beside the work. Only at the top is a log or a package sure to be no test's input. */
const LITTER =
  /\.(bak|orig|rej|sw[op]|pyc|tsbuildinfo|gcda|gcno|gcov)$|^[^/]+\.(log|tgz)$|(^|\/)(nohup\.out|\.coverage|\.eslintcache|cover(age)?\.(out|xml)|lcov\.info)$/;
const REPORT_FOLDER = /^(\.nyc_output|htmlcov|CMakeFiles|.+\.egg-info)$/;
const COVERAGE_FILES = ["lcov.info", "coverage-final.json", "sorter.js"];
const FIXTURE = /(^|\/)(_*fixtures?_*|testdata)\//;

/** Installed packages and caches go by one of these names, or hold one of the markers. */
export const CACHE_NAME =
  /^(node_modules|__pycache__|\.(tox|nox|gradle|next|nuxt|turbo|parcel-cache|terraform|dart_tool))$/;
const CACHE_MARKERS = ["CACHEDIR.TAG", "pyvenv.cfg", "CMakeCache.txt"];

/** By the untracked files in it. CMake can also build in a folder of sources. */
export function isMarkedAsCache(holds: (name: string) => boolean): boolean {
  return CACHE_MARKERS.some(holds) && !holds("CMakeLists.txt");
}

export const isLitter = (path: string): boolean => LITTER.test(path) && !FIXTURE.test(path);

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

/** Tells the files in a cache, a build folder or a report in which the repo tracks nothing. */
export function toolFolderFinder(untracked: string[], tracked: string[]): (path: string) => boolean {
  const [files, shared] = [new Set(untracked), new Set(tracked.flatMap(foldersOf))];
  const isTools = (folder: string): boolean => {
    const [name, holds] = [posix.basename(folder), (file: string) => files.has(folder + file)];
    const isReport = REPORT_FOLDER.test(name) || (name === "coverage" && COVERAGE_FILES.some(holds));
    return isReport || CACHE_NAME.test(name) || isMarkedAsCache(holds);
  };
  const folders = [...new Set(untracked.flatMap(foldersOf))];
  const find = entryFinder(folders.filter((folder) => !shared.has(folder) && !FIXTURE.test(folder) && isTools(folder)));
  return (path) => find(path) !== undefined;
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
