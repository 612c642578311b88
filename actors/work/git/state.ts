// Reads of a worktree. None of them takes a lock that a worker's own git could trip over.
import { copyFile, mkdtemp, rm, stat, utimes } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { adminDirectory, branchRef, type Checkout, repoGit, worktreeGit } from "./checkout.ts";
import type { Git, GitOptions } from "./run.ts";

export interface Status {
  head: string;
  branch: string;
  dirty: boolean;
  conflicted: string[];
  /** A nested repository ends in a slash. */
  untracked: string[];
  /** Tracked files that differ from the index. */
  modified: string[];
  deleted: string[];
}

export async function statusOf(git: Git): Promise<Status> {
  const detail = [
    "--branch",
    "--no-ahead-behind",
    "--no-renames",
    "--untracked-files=all",
    "--ignore-submodules=dirty",
  ];
  const entries = await git.fields(["status", "--porcelain=v2", "-z", ...detail]);
  const after = (start: RegExp): string[] =>
    entries.filter((entry) => start.test(entry)).map((entry) => entry.replace(start, ""));
  return {
    head: after(/^# branch\.oid /).join(),
    branch: after(/^# branch\.head /).join(),
    dirty: entries.some((entry) => !entry.startsWith("#")),
    conflicted: after(/^u (\S+ ){9}/),
    untracked: after(/^\? /),
    modified: after(/^1 .[^.D] (\S+ ){6}/),
    deleted: after(/^1 .D (\S+ ){6}/),
  };
}

/** Not `git add --all`, which enters nested repositories and runs whatever a worker has put in their config. */
export async function stage(git: Git, status: Status, options: GitOptions): Promise<void> {
  const update = async (flags: string[], paths: string[]): Promise<void> => {
    if (paths.length === 0) return;
    await git.run(["update-index", ...flags, "-z", "--stdin"], { ...options, input: `${paths.join("\0")}\0` });
  };
  const added = status.untracked.filter((path) => !path.endsWith("/"));
  await update(["--force-remove"], status.deleted);
  await update(["--add", "--remove", "--replace"], [...status.modified, ...status.conflicted, ...added]);
}

/** The files as they are now, untracked ones included, as a tree. The worktree's own index is left alone. */
export async function snapshot(checkout: Checkout, status: Status): Promise<string> {
  const git = worktreeGit(checkout);
  const folder = await mkdtemp(join(tmpdir(), "wakeful-index-"));
  try {
    const index = join(adminDirectory(checkout), "index");
    const env = { GIT_INDEX_FILE: join(folder, "index") };
    // Git goes by the index's own time to tell which files may have changed unseen.
    const { atime, mtime } = await stat(index);
    await copyFile(index, env.GIT_INDEX_FILE);
    await utimes(env.GIT_INDEX_FILE, atime, mtime);
    await stage(git, status, { env });
    return await git.text(["write-tree"], { env });
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

/** The fingerprint changes with any commit, and with any change to a file that is not ignored. */
export async function stateOf(checkout: Checkout): Promise<{ head: string; dirty: boolean; fingerprint: string }> {
  const status = await statusOf(worktreeGit(checkout));
  const { head, dirty } = status;
  return { head, dirty, fingerprint: dirty ? `${head}+${await snapshot(checkout, status)}` : head };
}

/** The paths that differ between two commits. A renamed file counts under both names. */
export function changedFiles(checkout: Checkout, from: string, to = branchRef(checkout)): Promise<string[]> {
  return repoGit(checkout).fields(["diff-tree", "-r", "-z", "--name-only", "--no-renames", from, to, "--"]);
}
