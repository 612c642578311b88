import { existsSync } from "node:fs";
import { rename, rm } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { readText } from "#src/lib/files.ts";
import { gitFoldersOf, pointerIn } from "#src/lib/git-folders.ts";
import { entriesOf } from "#src/lib/paths.ts";
import { adminDirectory, baseRef, branchRef, type Checkout, changing, pushedRef, repoGit } from "./checkout.ts";
import { commitEverything, restoreBranch } from "./commit.ts";
import { furnish } from "./furnish.ts";
import { repoTurns } from "./repository.ts";
import { GitError, type GitOptions } from "./run.ts";
import { salvage } from "./salvage.ts";
import { type Conflict, type Start, startingPoint } from "./start.ts";

export interface Prepared {
  base_sha: string;
  head: string;
  from?: string;
  warning?: string;
}

/** The reason on the lock that a new worktree has until all its files are there. Git uses the same. */
const HALF_MADE = "initializing";

function isHalfMade(checkout: Checkout): boolean {
  return readText(join(adminDirectory(checkout), "locked"))?.startsWith(HALF_MADE) ?? false;
}

export function isIntact(checkout: Checkout): boolean {
  const marks = [join(adminDirectory(checkout), "HEAD"), join(checkout.path, ".git")];
  return marks.every((mark) => existsSync(mark)) && !isHalfMade(checkout);
}

/** Git forgetting a worktree that lives on elsewhere would cut its files off from the repository. */
function requireNotMoved(checkout: Checkout): void {
  const admin = adminDirectory(checkout);
  const pointer = pointerIn(join(admin, "gitdir"));
  const place = pointer && dirname(resolve(admin, pointer));
  if (place && !existsSync(checkout.path) && existsSync(place)) {
    throw new GitError(`the worktree was moved to ${place}; move it back to ${checkout.path} with git worktree move`);
  }
}

/** Not `git worktree prune`, which would also forget a worktree of the user's on a disk that is not mounted. */
async function erase(checkout: Checkout): Promise<void> {
  // Moved away in one step, so that a crash leaves no half of a worktree to be taken for someone's work.
  const discarded = `${checkout.path}.discarded`;
  await rm(discarded, { recursive: true, force: true });
  if (existsSync(checkout.path)) await rename(checkout.path, discarded);
  await repoTurns.take(checkout.repo, () => rm(adminDirectory(checkout), { recursive: true, force: true }));
  await rm(discarded, { recursive: true, force: true });
}

async function prepareBranch(checkout: Checkout, start: Start, tracked: GitOptions): Promise<Prepared | Conflict> {
  const git = repoGit(checkout);
  await restoreBranch(checkout);
  const [base, head] = await Promise.all([git.commitOf(baseRef(checkout)), git.commitOf(branchRef(checkout))]);
  if (head) {
    const base_sha = base ?? checkout.recorded?.base;
    if (!base_sha) throw new GitError(`${checkout.repo} already has a branch ${checkout.branch}; rename it`);
    if (!base) await git.run(["update-ref", baseRef(checkout), base_sha], tracked);
    return { base_sha, head };
  }
  const point = await startingPoint(git, start);
  if ("conflict" in point) return point;
  const { sha, ...rest } = point;
  const input = `update ${baseRef(checkout)} ${sha}\ncreate ${branchRef(checkout)} ${sha}\n`;
  await git.run(["update-ref", "--stdin"], { ...tracked, input });
  return { base_sha: sha, head: sha, ...rest };
}

/** Makes whichever of the branch and the worktree is missing. */
export function prepareWorktree(checkout: Checkout, start: Start): Promise<Prepared | Conflict> {
  return changing(checkout, async ({ tracked }) => {
    const prepared = await prepareBranch(checkout, start, tracked);
    if ("conflict" in prepared || isIntact(checkout)) return prepared;
    const { repo, path, branch } = checkout;
    const warnings = prepared.warning ? [prepared.warning] : [];
    if (!isHalfMade(checkout)) {
      if (entriesOf(path).length > 0) {
        throw new GitError(`${path} has files, but is no longer a worktree of ${repo}; move it away, then retry`);
      }
      requireNotMoved(checkout);
      const kept = existsSync(adminDirectory(checkout)) && (await salvage(checkout));
      if (kept) warnings.push(`what only the deleted worktree's git folder held is kept in ${kept}`);
    }
    await erase(checkout);
    const add = ["worktree", "add", "--quiet", "--no-checkout", "--lock", `--reason=${HALF_MADE}`, path, branch];
    await repoTurns.take(repo, () => repoGit(checkout).run(add, tracked));
    warnings.push(...(await furnish(checkout, tracked)));
    await rm(join(adminDirectory(checkout), "locked"));
    prepared.warning = warnings.join("; ") || undefined;
    return prepared;
  });
}

/** Whether the branch has a commit that no remote branch and no branch of the user's holds. */
async function holdsOnlyCopy(checkout: Checkout): Promise<boolean> {
  const elsewhere = ["--not", "--remotes", "--exclude=wakeful/*", "--exclude=wakeful-items/*", "--branches"];
  return Boolean(
    await repoGit(checkout).text(["rev-list", "-1", "--ignore-missing", branchRef(checkout), ...elsewhere, "--"]),
  );
}

export interface Removed {
  branch_kept: boolean;
  /** The folder with the worktree's files that no commit holds. */
  kept_in?: string;
}

/** Resolves to whether the branch is gone. Git refuses where the user has checked it out. */
async function deleteBranch(checkout: Checkout, tracked: GitOptions): Promise<boolean> {
  const git = repoGit(checkout);
  if (await git.commitOf(branchRef(checkout))) {
    const deleted = await repoTurns.take(checkout.repo, () => git.attempt(["branch", "-D", checkout.branch], tracked));
    if (!deleted.ok) return false;
  }
  const input = `delete ${baseRef(checkout)}\ndelete ${pushedRef(checkout)}\n`;
  await git.run(["update-ref", "--stdin"], { ...tracked, input });
  return true;
}

/**
 * Removes the worktree and the branch, but for all that exists nowhere else. It throws where it cannot tell. `merged`
 * is a head whose change the base branch has, all but the paths in `keep`.
 */
export async function removeWorktree(checkout: Checkout, merged?: { head: string; keep: string[] }): Promise<Removed> {
  if (!gitFoldersOf(checkout.repo) && !existsSync(checkout.path)) return { branch_kept: false };
  return changing(checkout, async (change) => {
    requireNotMoved(checkout);
    if (isHalfMade(checkout)) await erase(checkout);
    if (entriesOf(checkout.path).length > 0) await commitEverything(checkout, change, "Keep uncommitted work");
    const kept_in = await salvage(checkout, merged?.keep);
    await erase(checkout);
    const isMerged = merged && merged.head === (await repoGit(checkout).commitOf(branchRef(checkout)));
    const branch_kept =
      (!isMerged && (await holdsOnlyCopy(checkout))) || !(await deleteBranch(checkout, change.tracked));
    return { branch_kept, kept_in };
  });
}

/** Deletes the worktree and the branch with all that they hold. */
export async function discardWorktree(checkout: Checkout): Promise<Removed> {
  if (!gitFoldersOf(checkout.repo)) {
    await rm(checkout.path, { recursive: true, force: true });
    return { branch_kept: false };
  }
  return changing(checkout, async ({ tracked }) => {
    requireNotMoved(checkout);
    await erase(checkout);
    return { branch_kept: !(await deleteBranch(checkout, tracked)) };
  });
}
