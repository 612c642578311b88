// Finds the credential files of the user's other projects. A search of a whole home is too slow to make for each
// command, so its result is kept, and only the nearest folders are looked at each time.
import { readFileSync } from "node:fs";
import { basename, join, relative } from "node:path";
import { recordsOf, ripgrep } from "#src/domain/files/listings.ts";
import { CREDENTIAL_NAMES, isCredentialName } from "#src/domain/secrets/credential-files.ts";
import { BoundedMap } from "#src/lib/bounded-map.ts";
import { isWithin, physicalPath, statOf } from "#src/lib/paths.ts";
import { pathFolders } from "#src/lib/programs.ts";
import { INSTALLED, survey } from "./survey.ts";

const NEAREST_FOLDERS = 200;
const MAX_DEPTH = 8;
const MAX_FINDINGS = 200;
const MAX_PEM_BYTES = 64 * 1024;
const SEARCH_TIMEOUT_MS = 30_000;
/** A command waits no longer for a search. */
const PATIENCE_MS = 2000;
/** An older result is renewed in the background, and a much older one is not used while a search may still end. */
const AGE_MS = { renewed: 60_000, stale: 600_000 };

interface Search {
  began_ms: number;
  found: string[];
  /** Resolves once `found` may be used. */
  ready?: Promise<unknown>;
}

const searches = new BoundedMap<string, Search>(100);

/** Programs and their packages come with certificates and test keys that they need. */
function isSkipped(root: string): (folder: string) => boolean {
  const installations = pathFolders()
    .filter((folder) => isWithin(root, folder) && basename(folder) === "bin")
    .flatMap((folder) => ["lib", "pkg", "share"].map((name) => join(folder, "..", name)));
  return (folder) =>
    relative(root, folder)
      .split("/")
      .some((name) => name.startsWith(".") || INSTALLED.includes(name)) ||
    [join(root, "go/pkg"), ...installations].some((place) => isWithin(place, folder));
}

/** Most `.pem` files are certificates. */
function mayBeSecret(path: string): boolean {
  if (!path.endsWith(".pem")) return true;
  try {
    const stats = statOf(path);
    return Boolean(stats?.isFile() && stats.size < MAX_PEM_BYTES && readFileSync(path).includes("PRIVATE KEY"));
  } catch {
    return false;
  }
}

async function search(root: string): Promise<string[]> {
  const args = [
    ...["--files", "--hidden", "--no-ignore", "--one-file-system", "--max-depth", String(MAX_DEPTH)],
    ...CREDENTIAL_NAMES.flatMap((name) => ["--iglob", name]),
    ...[".*", "/go/pkg", ...INSTALLED].flatMap((name) => ["--iglob", `!${name}/`]),
  ];
  const names = await recordsOf(await ripgrep(args, root, "\0", AbortSignal.timeout(SEARCH_TIMEOUT_MS)));
  const skips = isSkipped(root);
  return names
    .map((name) => join(root, name))
    .filter((path) => isCredentialName(basename(path)) && !skips(join(path, "..")) && mayBeSecret(path));
}

async function searched(root: string): Promise<string[]> {
  const known = searches.get(root) ?? { began_ms: 0, found: [] };
  const ageMs = Date.now() - known.began_ms;
  if (ageMs > AGE_MS.renewed) {
    searches.set(root, Object.assign(known, { began_ms: Date.now() }));
    const done = search(root).then(
      (found) => Object.assign(known, { found }),
      () => {},
    );
    const patience = () => new Promise((resolve) => setTimeout(resolve, PATIENCE_MS).unref());
    if (ageMs > AGE_MS.stale) known.ready = Promise.race([done, patience()]);
  }
  await known.ready;
  return known.found;
}

/** Those below `folders`, but for any in `project`. `.env` files come first, and then the shallowest. */
export async function neighbouringCredentials(folders: string[], project: string): Promise<string[]> {
  // The sandbox has a /tmp of its own.
  const real = [...new Set(folders.map(physicalPath))].filter((folder) => folder !== "/" && !isWithin("/tmp", folder));
  const roots = real.filter(
    (root) => !real.some((other) => other !== root && isWithin(other, root) && !isSkipped(other)(root)),
  );
  const deep = await Promise.all(roots.map(searched));
  const near = real.flatMap((root) => {
    const skips = isSkipped(root);
    return survey(root, NEAREST_FOLDERS, (folder) => folder === project || skips(folder)).credentials;
  });
  const rankOf = (path: string): number => path.split("/").length + (/env/i.test(basename(path)) ? 0 : 100);
  return [...new Set([...near.filter(mayBeSecret), ...deep.flat()])]
    .filter((path) => !isWithin(project, physicalPath(path)))
    .sort((a, b) => rankOf(a) - rankOf(b))
    .slice(0, MAX_FINDINGS);
}
