import { existsSync } from "node:fs";
import { copyFile, lstat, mkdir, rm } from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import { branchRef, type Change, type Checkout, changing, lostHead, repoGit } from "./checkout.ts";
import { keepStaged } from "./dropped.ts";
import { identityFor } from "./identity.ts";
import { GitError } from "./run.ts";
import { NO_COMMIT, stage } from "./status.ts";
import { keepCommit, offerCommit, readWorkTree, storeOf, submodulesBelow, type WorkTree } from "./submodules.ts";

export function isRebasing(gitDirectory: string): boolean {
  return ["rebase-merge", "rebase-apply"].some((folder) => existsSync(join(gitDirectory, folder)));
}

/** Makes the branch again if it was deleted from under its worktree. */
export async function restoreBranch(checkout: Checkout): Promise<void> {
  const git = repoGit(checkout);
  if (!checkout.recorded) return;
  const head = (await git.commitOf(branchRef(checkout))) ? undefined : await lostHead(checkout);
  if (head) await git.run(["update-ref", branchRef(checkout), head, ""]);
}

function requireNoConflict({ git, gitDirectory, status }: WorkTree): void {
  if (isRebasing(gitDirectory)) throw new GitError(`a rebase is unfinished in ${git.directory}; continue or abort it`);
  if (status.conflicted.length > 0) {
    throw new GitError(`${git.directory} has unresolved conflicts in ${status.conflicted.join(", ")}`);
  }
}

/** Refuses a worktree left in the middle of a conflict, and brings back work that strayed onto another branch. */
async function onItsBranch(checkout: Checkout, change: Change): Promise<WorkTree> {
  const { git, tracked } = change;
  const found = await readWorkTree(checkout);
  for (const each of [found, ...submodulesBelow(found)]) requireNoConflict(each);
  const { branch, head } = found.status;
  if (branch === checkout.branch && head !== NO_COMMIT) return found;
  await restoreBranch(checkout);
  if (!(await git.isAncestor(branchRef(checkout), "HEAD"))) {
    throw new GitError(`${checkout.path} is on ${branch}; switch it back to ${checkout.branch}`);
  }
  if (branch !== checkout.branch) await git.run(["checkout", "--quiet", "-B", checkout.branch], tracked);
  return readWorkTree(checkout);
}

async function commitStaged({ git, tracked }: Change, message: string): Promise<string> {
  const [unchanged, env] = await Promise.all([
    git.ask(["diff-index", "--cached", "--quiet", "--ignore-submodules=dirty", "HEAD", "--"]),
    identityFor(git),
  ]);
  if (unchanged === undefined) {
    await git.run(["commit", "--quiet", "--cleanup=whitespace", "--file=-"], { ...tracked, env, input: message });
  }
  return git.text(["rev-parse", "HEAD"]);
}

export interface Committed {
  head_sha: string;
  /** A sentence for each submodule that stands at a commit which no remote has. */
  unpushed: string[];
  /** Those that are still there, and untracked. */
  by_products?: string[];
}

/** Submodules first, since their new commits are changes of the repository around them. */
async function commitTree(checkout: Checkout, tree: WorkTree, change: Change, message: string): Promise<Committed> {
  const { git, status, submodules, dirty } = tree;
  const unpushed: string[] = [];
  const modified = [...status.modified];
  for (const [name, submodule] of submodules) {
    const { head_sha, unpushed: below } = await commitTree(checkout, submodule, change, message);
    if (submodule.dirty) modified.push(name);
    unpushed.push(...below);
    if (!(await keepCommit(checkout, submodule, head_sha))) continue;
    await offerCommit(checkout, submodule, head_sha);
    const path = relative(checkout.path, submodule.git.directory);
    unpushed.push(
      `the submodule ${path} is at ${head_sha}, which no remote has, so push that commit before you share the ` +
        `branch; it is kept in ${storeOf(checkout)}`,
    );
  }
  if (!dirty) return { head_sha: status.head, unpushed };
  if (status.hasOwnStaged) await keepStaged(git, change.tracked);
  await stage(git, { ...status, modified }, change.tracked);
  return { head_sha: await commitStaged({ ...change, git }, message), unpushed };
}

export async function commitEverything(checkout: Checkout, change: Change, message: string): Promise<Committed> {
  const tree = await onItsBranch(checkout, change);
  const left = [tree, ...submodulesBelow(tree)].flatMap(({ byProducts }) => byProducts);
  return { ...(await commitTree(checkout, tree, change, message)), by_products: left.length > 0 ? left : undefined };
}

/** Commits whatever is not committed or ignored, in submodules too. */
export function commitLeftovers(checkout: Checkout, message: string): Promise<Committed> {
  return changing(checkout, (change) => commitEverything(checkout, change, message));
}

/** A repository can hold a symbolic link that leads anywhere. */
export async function refuseLinks(root: string, path: string): Promise<void> {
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
