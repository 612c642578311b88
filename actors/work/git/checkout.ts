// An item's worktree, and the lock under which we change it.
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { uptime } from "node:os";
import { basename, dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { gitFoldersOf } from "#src/lib/git-folders.ts";
import { KeyedLock } from "#src/lib/keyed-lock.ts";
import { isAlive } from "#src/lib/os/processes.ts";
import type { Environment } from "#src/runtime/protocol/callers.ts";
import { Git, GitError, type GitOptions } from "./run.ts";

const ORPHAN_WAIT_MS = 10 * 60_000;
const ORPHAN_POLL_MS = 100;
const MAX_SLUG_CHARS = 40;

export interface Checkout {
  /** The user's own checkout, whose files, index and HEAD we never change. */
  repo: string;
  path: string;
  branch: string;
  /** The item's, for fetching and pushing. */
  env?: Environment;
  /** Where the item last saw its branch, from which a deleted one is made again. */
  recorded?: { base: string; head: string };
  /** Files and folders that count as ignored while they are untracked. */
  byProducts?: string[];
}

export interface Change {
  git: Git;
  /** To pass to each git command that writes. */
  tracked: GitOptions;
  /** Whether a crash cut the previous change short. */
  interrupted: boolean;
}

const changes = new KeyedLock();

export function branchName(id: string, title: string, folder = "wakeful"): string {
  const words = title
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .toLowerCase()
    .match(/[a-z0-9]+/g) ?? ["item"];
  return `${folder}/${words.join("-").slice(0, MAX_SLUG_CHARS).replace(/-$/, "")}-${id.slice(0, 8)}`;
}

export function branchRef({ branch }: Checkout): string {
  return `refs/heads/${branch}`;
}

/** Holds the commit from which the item's own changes are measured. */
export function baseRef({ branch }: Checkout): string {
  return `refs/wakeful/base/${branch}`;
}

/** Holds the commit that we last knew origin to have for the branch. A fetch of the user's does not move it. */
export function pushedRef({ branch }: Checkout): string {
  return `refs/wakeful/pushed/${branch}`;
}

export function repoGit({ repo, env }: Checkout): Git {
  return new Git(repo, env);
}

export function commonDirectory({ repo }: Checkout): string {
  const folders = gitFoldersOf(repo);
  if (!folders) throw new GitError(`${repo} is no longer a git repository; if it was moved, move it back`);
  return folders.common;
}

/** Where git keeps the worktree's HEAD and index. It is named after the worktree's folder, which is unique. */
export function adminDirectory(checkout: Checkout): string {
  return join(commonDirectory(checkout), "worktrees", basename(checkout.path));
}

/** Git in the worktree. A worker can rewrite the `.git` file there, so it is not trusted to lead to the repository. */
export function worktreeGit(checkout: Checkout): Git {
  return new Git(checkout.path, checkout.env, {
    GIT_COMMON_DIR: commonDirectory(checkout),
    GIT_DIR: adminDirectory(checkout),
    GIT_WORK_TREE: checkout.path,
  });
}

/** The recorded head of a branch that was deleted. Starting afresh instead would complete the item without its work. */
export async function lostHead(checkout: Checkout): Promise<string | undefined> {
  const { recorded, branch, repo } = checkout;
  if (!recorded || (await repoGit(checkout).commitOf(recorded.head))) return recorded?.head;
  const advice = `fetch that commit or make the branch again, then retry; or cancel the item`;
  throw new GitError(`${repo} has neither the branch ${branch} nor its last commit, ${recorded.head}; ${advice}`);
}

/** A git that outlived the daemon that started it is still at work, and is left to finish. */
async function waitForOrphan(marker: string): Promise<void> {
  const pid = Number(readFileSync(marker, "utf8"));
  const writtenMs = statSync(marker).mtimeMs;
  if (writtenMs < Date.now() - uptime() * 1000) return;
  while (pid > 0 && isAlive(pid) && Date.now() < writtenMs + ORPHAN_WAIT_MS) await sleep(ORPHAN_POLL_MS);
}

/** Git writes through a symbolic link among its own files, and a sandboxed worker could plant one to reach outside. */
function removeLinks(checkout: Checkout): void {
  for (const folder of [
    adminDirectory(checkout),
    join(commonDirectory(checkout), "logs/refs/heads", dirname(checkout.branch)),
  ]) {
    const entries = existsSync(folder) ? readdirSync(folder, { recursive: true, withFileTypes: true }) : [];
    for (const entry of entries)
      if (entry.isSymbolicLink() && !entry.parentPath.endsWith("/hooks"))
        rmSync(join(entry.parentPath, entry.name), { force: true });
  }
}

/** Runs one change to a worktree at a time, after clearing up behind one that a crash cut short. */
export function changing<Result>(checkout: Checkout, work: (change: Change) => Promise<Result>): Promise<Result> {
  return changes.take(checkout.path, async () => {
    const marker = `${checkout.path}.busy`;
    const interrupted = existsSync(marker);
    if (interrupted) {
      await waitForOrphan(marker);
      const admin = adminDirectory(checkout);
      const branch = join(commonDirectory(checkout), branchRef(checkout));
      for (const locked of [join(admin, "index"), join(admin, "HEAD"), branch])
        rmSync(`${locked}.lock`, { force: true });
    }
    removeLinks(checkout);
    mkdirSync(dirname(marker), { recursive: true, mode: 0o700 });
    const tracked = { onSpawn: (pid: number) => writeFileSync(marker, String(pid)) };
    try {
      return await work({ git: worktreeGit(checkout), tracked, interrupted });
    } finally {
      rmSync(marker, { force: true });
    }
  });
}

/** What a sandboxed worker must be able to write in order to commit. The repository's config and hooks are not in it. */
export function writableFolders(checkout: Checkout): string[] {
  const common = commonDirectory(checkout);
  const branches = join("refs/heads", dirname(checkout.branch));
  const shared = ["objects", "lfs", branches, join("logs", branches)].map((folder) => join(common, folder));
  for (const folder of shared) mkdirSync(folder, { recursive: true });
  return [checkout.path, adminDirectory(checkout), ...shared];
}
