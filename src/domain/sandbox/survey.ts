// Finds the guarded places and credential files in a project. It runs for each contained command.
import { join, relative } from "node:path";
import { trackedFiles } from "#src/domain/files/listings.ts";
import { runsLater } from "#src/domain/permissions/places.ts";
import { isCredentialName } from "#src/domain/secrets/credential-files.ts";
import { BoundedMap } from "#src/lib/bounded-map.ts";
import { entriesOf, statOf } from "#src/lib/paths.ts";

/** The shallowest are taken. Each folder costs every command a `stat`, and each finding a mount. */
const MAX_FOLDERS = 2000;
export const MAX_FINDINGS = 200;
const GIT_TIMEOUT_MS = 10_000;
/** A folder that changed this recently may change again within the same tick of its clock. */
const SETTLED_MS = 50;
/** Installed packages and build output, whose `.pem` files are certificates that programs need. */
export const INSTALLED = ["node_modules", "site-packages", "__pycache__"];
const INSTALLED_MARKER = /^(?:pyvenv\.cfg|CACHEDIR\.TAG)$/;
const STEERS_GIT = ["config", "hooks", "commondir"];

export interface Survey {
  guarded: string[];
  credentials: string[];
  /** No folder was left out for the limit. */
  isWhole: boolean;
}

type Listing = Omit<Survey, "isWhole"> & { folders: string[]; changedMs?: number };

const listings = new BoundedMap<string, Listing>(10 * MAX_FOLDERS);

export function listingOf(folder: string, isTop = true): Listing {
  const changedMs = statOf(folder)?.ctimeMs ?? 0;
  const known = listings.get(folder);
  if (known?.changedMs === changedMs) return known;
  const listing: Listing = { guarded: [], credentials: [], folders: [] };
  if (Date.now() - changedMs > SETTLED_MS) listing.changedMs = changedMs;
  const entries = entriesOf(folder);
  const has = (wanted: string): boolean => entries.some(({ name }) => name === wanted);
  const isRepository = has("HEAD") && (has("objects") || has("commondir"));
  for (const entry of !isTop && entries.some(({ name }) => INSTALLED_MARKER.test(name)) ? [] : entries) {
    const path = join(folder, entry.name);
    if (runsLater(entry.name) || (isRepository && STEERS_GIT.includes(entry.name))) listing.guarded.push(path);
    else if (entry.isDirectory() && !INSTALLED.includes(entry.name)) listing.folders.push(path);
    if (!entry.isDirectory() && isCredentialName(entry.name)) listing.credentials.push(path);
  }
  listings.set(folder, listing);
  return listing;
}

export function survey(root: string, maxFolders = MAX_FOLDERS, skips?: (folder: string) => boolean): Survey {
  const [guarded, credentials, folders]: [string[], string[], string[]] = [[], [], [root]];
  for (let next = 0; next < folders.length; next++) {
    const listing = listingOf(folders[next] as string, next === 0);
    guarded.push(...listing.guarded);
    credentials.push(...listing.credentials.slice(0, MAX_FINDINGS));
    for (const folder of listing.folders) if (folders.length < maxFolders && !skips?.(folder)) folders.push(folder);
  }
  return { guarded, credentials: credentials.slice(0, MAX_FINDINGS), isWhole: folders.length < maxFolders };
}

const untrackedOf = new BoundedMap<string, string[]>(100);

/** Git can show a tracked file anyway, and tests need theirs. */
export async function untracked(root: string, files: string[]): Promise<string[]> {
  if (files.length === 0) return files;
  const key = [statOf(join(root, ".git/logs/HEAD"))?.mtimeMs, ...files].join("\0");
  let found = untrackedOf.get(key);
  if (!found) {
    const names = files.map((file) => `:(literal)${relative(root, file)}`);
    const tracked = await trackedFiles(["--", ...names], root, AbortSignal.timeout(GIT_TIMEOUT_MS));
    found = files.filter((file) => !tracked.includes(relative(root, file)));
    untrackedOf.set(key, found);
  }
  return found;
}
