import { existsSync } from "node:fs";
import { copyFile, lstat, mkdir, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { adminDirectory, branchRef, type Change, type Checkout, changing } from "./checkout.ts";
import { identityFor } from "./identity.ts";
import { GitError } from "./run.ts";
import { type Status, stage, statusOf } from "./state.ts";

export function isRebasing(checkout: Checkout): boolean {
  const admin = adminDirectory(checkout);
  return ["rebase-merge", "rebase-apply"].some((folder) => existsSync(join(admin, folder)));
}

/** Refuses a worktree left in the middle of a conflict, and brings back work that strayed onto another branch. */
async function settledStatus(checkout: Checkout, { git, tracked }: Change): Promise<Status> {
  const status = await statusOf(git);
  if (isRebasing(checkout)) throw new GitError(`a rebase is unfinished in ${checkout.path}; continue or abort it`);
  if (status.conflicted.length > 0) {
    throw new GitError(`${checkout.path} has unresolved conflicts in ${status.conflicted.join(", ")}`);
  }
  if (status.branch !== checkout.branch) {
    if (!(await git.isAncestor(branchRef(checkout), status.head))) {
      throw new GitError(`${checkout.path} is on ${status.branch}; switch it back to ${checkout.branch}`);
    }
    await git.run(["checkout", "--quiet", "-B", checkout.branch], tracked);
  }
  return status;
}

async function commitStaged({ git, tracked }: Change, message: string): Promise<string> {
  const [unchanged, env] = await Promise.all([
    git.ask(["diff-index", "--cached", "--quiet", "HEAD", "--"]),
    identityFor(git),
  ]);
  if (unchanged === undefined) {
    await git.run(["commit", "--quiet", "--cleanup=whitespace", "--file=-"], { ...tracked, env, input: message });
  }
  return git.text(["rev-parse", "HEAD"]);
}

export async function commitEverything(checkout: Checkout, change: Change, message: string): Promise<string> {
  const status = await settledStatus(checkout, change);
  if (!status.dirty) return status.head;
  await stage(change.git, status, change.tracked);
  return commitStaged(change, message);
}

/** Commits whatever is not committed or ignored, and resolves to the branch's head. */
export function commitLeftovers(checkout: Checkout, message: string): Promise<string> {
  return changing(checkout, (change) => commitEverything(checkout, change, message));
}

/** A repository can hold a symbolic link that leads anywhere. */
async function refuseLinks(root: string, path: string): Promise<void> {
  for (let folder = dirname(path); folder !== dirname(folder); folder = dirname(folder)) {
    const found = await lstat(join(root, folder)).catch(() => undefined);
    if (found?.isSymbolicLink()) throw new GitError(`cannot write ${path}, because ${folder} is a symbolic link`);
  }
}

/** Copies files to paths in the worktree and commits them, even where they are ignored. */
export function commitFiles(
  checkout: Checkout,
  files: { path: string; from: string }[],
  message: string,
): Promise<string> {
  return changing(checkout, async (change) => {
    for (const { path, from } of files) {
      const target = join(checkout.path, path);
      await refuseLinks(checkout.path, path);
      await mkdir(dirname(target), { recursive: true });
      await rm(target, { force: true });
      await copyFile(from, target);
    }
    await change.git.run(["add", "--force", "--", ...files.map(({ path }) => path)], change.tracked);
    return commitStaged(change, message);
  });
}
