// What differs in one repository's work tree, and staging it.
import { join } from "node:path";
import type { Git, GitOptions } from "./run.ts";

const PLACEHOLDER = ".wakeful-placeholder";
/** The head of a branch that does not exist. */
export const NO_COMMIT = "(initial)";

/** A file's name with one character for each byte, since it need not be UTF-8. */
export type RawName = string;

export const bytesOf = (name: RawName): Buffer => Buffer.from(name, "latin1");
export const readable = (name: RawName): string => bytesOf(name).toString();
export const raw = (path: string): RawName => Buffer.from(path).toString("latin1");
export const pathIn = (root: string, name: RawName): Buffer => bytesOf(join(raw(root), name));

export interface Status {
  head: string;
  branch: string;
  dirty: boolean;
  conflicted: string[];
  /** A nested repository ends in a slash. */
  untracked: RawName[];
  /** Untracked files that count as ignored. */
  leftOut: Set<RawName>;
  /** Tracked files that differ from the index. */
  modified: RawName[];
  deleted: RawName[];
  /** Whether the index has a version of a file that is neither in HEAD nor on disk. */
  hasOwnStaged: boolean;
}

export async function rawFields(git: Git, args: string[], options?: GitOptions): Promise<RawName[]> {
  return (await git.run(args, options)).bytes.toString("latin1").split("\0").slice(0, -1);
}

export async function statusOf(
  git: Git,
  options?: GitOptions,
  isLeftOut: (name: RawName) => unknown = () => false,
): Promise<Status> {
  const detail = ["--branch", "--no-ahead-behind", "--no-renames", "--untracked-files=all"];
  const args = ["status", "--porcelain=v2", "-z", ...detail, "--ignore-submodules=dirty"];
  const entries = await rawFields(git, args, options);
  const after = (start: RegExp): RawName[] =>
    entries.filter((entry) => start.test(entry)).map((entry) => entry.replace(start, ""));
  const leftOut = new Set(after(/^\? /).filter(isLeftOut));
  return {
    head: after(/^# branch\.oid /).join(),
    branch: readable(after(/^# branch\.head /).join()),
    dirty: entries.filter((entry) => !entry.startsWith("#")).length > leftOut.size,
    conflicted: after(/^u (\S+ ){9}/).map(readable),
    untracked: after(/^\? /).filter((name) => !leftOut.has(name)),
    leftOut,
    modified: after(/^(1 .[^.D] (\S+ ){6}|u (\S+ ){9})/),
    deleted: after(/^1 .D (\S+ ){6}/),
    hasOwnStaged: entries.some((entry) => /^1 [AMT][^.] N/.test(entry)),
  };
}

export async function updateIndex(git: Git, flags: string[], lines: RawName[], options: GitOptions): Promise<void> {
  if (lines.length === 0) return;
  await git.run(["update-index", "-z", ...flags], { ...options, input: bytesOf(`${lines.join("\0")}\0`) });
}

/** Git lists the files of a nested repository only once the index has an entry in its folder. */
async function withNestedFiles(git: Git, status: Status, options: GitOptions): Promise<Status> {
  const nested = status.untracked.filter((path) => path.endsWith("/"));
  if (nested.length === 0) return status;
  const empty = await git.text(["hash-object", "-w", "--stdin"], { input: "" });
  const entries = nested.map((folder) => `100644 ${empty}\t${folder}${PLACEHOLDER}`);
  await updateIndex(git, ["--index-info"], entries, options);
  const entered = await statusOf(git, options, (name) => status.leftOut.has(name));
  // Git refuses an entry in some folders, such as `.GIT`.
  return entered.untracked.includes(nested[0] as string) ? entered : withNestedFiles(git, entered, options);
}

/**
 * Stages every change, with a nested repository's files as ordinary ones. Not `git add --all`, which would record only
 * a commit of that repository, and run whatever a worker has put in its config.
 */
export async function stage(git: Git, status: Status, options: GitOptions): Promise<void> {
  const { deleted, modified, untracked } = await withNestedFiles(git, status, options);
  await updateIndex(git, ["--force-remove", "--stdin"], deleted, options);
  await updateIndex(git, ["--add", "--remove", "--replace", "--stdin"], [...modified, ...untracked], options);
}
