// Merging an item's branch into the person's own base branch. The commit is made apart, so a refusal changes nothing.
import { existsSync } from "node:fs";
import { type Checkout, repoGit } from "./checkout.ts";
import { identityFor, OUR_IDENTITY } from "./identity.ts";
import { historyWithout, treeWithout } from "./leave-out.ts";
import { trackedBy } from "./repository.ts";
import { type Git, GitError, QUIET_FETCH } from "./run.ts";

export interface MergeOrder {
  base_branch: string;
  /** The commits between which the item's own change lies. */
  base: string;
  head: string;
  squash: boolean;
  message: string;
  /** Paths that stay out of the base branch, and of its history. */
  leaveOut: string[];
}

/** Where the person's branch is merely behind the published commit that the item started from, it catches up. */
async function parentOf(git: Git, { base_branch, base }: MergeOrder): Promise<string> {
  const local = await git.commitOf(`refs/heads/${base_branch}`);
  const tracked = await trackedBy(git, base_branch);
  const published = tracked && (await git.ask(["merge-base", tracked.ref, base]));
  if (published && (!local || (await git.isAncestor(local, published)))) return published;
  if (!local) throw new GitError(`${git.directory} has no branch ${base_branch}`);
  return local;
}

async function mergedTree(git: Git, parent: string, order: MergeOrder, worktree: string): Promise<string> {
  const { base, head, squash, leaveOut } = order;
  const onBase = (commit: string): Promise<string> =>
    git.text(["commit-tree", "-p", base, "-m", "Side", `${commit}^{tree}`], { env: OUR_IDENTITY });
  // With the base as the only parent of both sides, nothing but the item's own change is merged.
  const [ours, theirs] = squash ? [await onBase(parent), await onBase(head)] : [parent, head];
  const { tree, conflicts } = await git.mergeTree(ours, theirs);
  if (conflicts) {
    const advice = existsSync(worktree)
      ? `run git merge ${order.base_branch} in ${worktree}, commit the resolution, and try again`
      : "its worktree is gone, so merge its branch with git";
    throw new GitError(`it conflicts with ${order.base_branch} in ${conflicts.join(", ")}; ${advice}`);
  }
  return leaveOut.length === 0 ? tree : treeWithout(git, tree, leaveOut);
}

/** Git refuses either way if the branch has moved meanwhile, or if uncommitted work is in the way. */
async function fastForward(git: Git, branch: string, commit: string): Promise<void> {
  const ref = `refs/heads/${branch}`;
  const checkedOutIn = await git.text(["for-each-ref", "--format=%(worktreepath)", ref]);
  const merge = ["merge", "--quiet", "--ff-only", "--no-autostash", "--no-overwrite-ignore", "--no-verify-signatures"];
  if (checkedOutIn) await git.in(checkedOutIn).run([...merge, commit]);
  else await git.run([...QUIET_FETCH, ".", `${commit}:${ref}`]);
}

/** Resolves to the commit of the base branch that holds the change. If it has that already, no commit is made. */
export async function mergeIntoBase(checkout: Checkout, order: MergeOrder): Promise<string> {
  const git = repoGit(checkout);
  let commit = await parentOf(git, order);
  const head = order.squash ? order.head : await historyWithout(checkout, order.head, [commit], order.leaveOut);
  if (!(await git.isAncestor(head, commit))) {
    const tree = await mergedTree(git, commit, { ...order, head }, checkout.path);
    const parents = (order.squash ? [commit] : [commit, head]).flatMap((parent) => ["-p", parent]);
    if (tree !== (await git.treeOf(commit))) {
      commit = await git.text(["commit-tree", ...parents, tree], { env: await identityFor(git), input: order.message });
    }
  }
  await fastForward(git, order.base_branch, commit);
  return commit;
}
