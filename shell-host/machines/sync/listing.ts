// The files of a project that git does not ignore. Paths are Latin-1, so that any bytes pass through.
import { execFile } from "node:child_process";
import { lstat, mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { credentialPlaces, isCredentialFile } from "#src/domain/secrets/credential-files.ts";
import { secretsInSettings } from "#src/domain/secrets/masking.ts";
import { messageOf, Refusal } from "#src/lib/errors.ts";
import { readText } from "#src/lib/files.ts";
import { gitRootOf } from "#src/lib/git-folders.ts";

const MAX_FILES = 200_000;
const AT_ONCE = 256;

export const bytesOf = (root: string, path: string): Buffer =>
  Buffer.concat([Buffer.from(`${root}/`), Buffer.from(path, "latin1")]);
export const readable = (path: string): string => Buffer.from(path, "latin1").toString();

async function git(cwd: string, ...args: string[]): Promise<string> {
  const options = { cwd, encoding: "latin1", maxBuffer: 2 ** 28 } as const;
  const { stdout } = await promisify(execFile)("git", ["-c", "core.fsmonitor=false", ...args], options).catch(
    (error) => {
      throw new Refusal(422, `cannot list the files to sync: ${messageOf(error)}`);
    },
  );
  return stdout;
}

/** Each after a letter and a space. The letter is `?` if git does not track it. */
async function pathsIn(root: string): Promise<string[]> {
  const list = ["ls-files", "-z", "-t", "--cached", "--others", "--exclude-standard"];
  if (gitRootOf(root)) return (await git(root, ...list)).split("\0").slice(0, -1);
  // A folder that is no repository may have a .gitignore all the same.
  const empty = await mkdtemp(join(tmpdir(), "wakeful-"));
  try {
    await git(empty, "init", "--bare", "--quiet");
    return (await git(root, `--git-dir=${empty}`, "--work-tree=.", ...list)).split("\0").slice(0, -1);
  } finally {
    await rm(empty, { recursive: true });
  }
}

/** A package manager's settings are ordinary, unless they hold a token. */
function holdsCredentials(path: string, places: string[]): boolean {
  const isSettings = /\/\.(?:npmrc|yarnrc\.yml)$/.test(path);
  return isCredentialFile(path, places) || (isSettings && secretsInSettings(readText(path) ?? "").length > 0);
}

export interface Listing {
  /** Each with a stamp that differs after any change, and begins with its size. */
  files: Map<string, string>;
  /** Credential files that git does not track. One that it tracks is part of the project. */
  withheld: string[];
}

/** Submodules are looked into. */
export async function listProject(root: string): Promise<Listing> {
  const { files, withheld }: Listing = { files: new Map(), withheld: [] };
  const tagged = await pathsIn(root);
  const paths = [...new Set(tagged.map((line) => line.slice(2)))];
  const untracked = new Set(tagged.filter((line) => line[0] === "?").map((line) => line.slice(2)));
  const places = untracked.size > 0 ? credentialPlaces() : [];
  if (paths.length > MAX_FILES) {
    throw new Refusal(
      422,
      `sync: ${root} has over ${MAX_FILES} files that git does not ignore; add some to .gitignore`,
    );
  }
  for (let at = 0; at < paths.length; at += AT_ONCE) {
    const batch = paths.slice(at, at + AT_ONCE);
    const found = await Promise.all(batch.map((path) => lstat(bytesOf(root, path), { bigint: true }).catch(() => {})));
    for (const [index, stats] of found.entries()) {
      const path = (batch[index] as string).replace(/\/$/, "");
      const inner = stats?.isDirectory() && join(root, readable(path));
      if (inner && gitRootOf(inner) === inner) {
        const listing = await listProject(inner);
        for (const [name, stamp] of listing.files) files.set(`${path}/${name}`, stamp);
        withheld.push(...listing.withheld.map((name) => `${path}/${name}`));
      } else if (stats?.isFile() && untracked.has(path) && holdsCredentials(join(root, readable(path)), places)) {
        withheld.push(path);
      } else if (stats?.isFile() || stats?.isSymbolicLink()) files.set(path, `${stats.size} ${stats.ctimeNs}`);
    }
  }
  return { files, withheld };
}
