// What people do to an item's worktree and branch by hand.

import type { WorkItem } from "#src/domain/work/item.ts";
import { messageOf, Refusal } from "#src/lib/errors.ts";
import { isChainWorker } from "../engine/workers.ts";
import { repoGit } from "../git/checkout.ts";
import { type Checkout, changedFiles, commitLeftovers, GitError, isIntact, prepareWorktree } from "../git/index.ts";
import { isMergedInto, ownBase } from "../git/start.ts";
import type { Work } from "../work.ts";
import { includesCode } from "./documents.ts";

/** Makes a deleted worktree and branch again, from the last commit that is known. The setup then runs again too. */
export async function restoreWorktree(work: Work, item: WorkItem): Promise<void> {
  const checkout = work.checkoutOf(item);
  if (!checkout.recorded || isIntact(checkout)) return;
  // First, so that a crash cannot leave a new worktree that counts as set up.
  await work.items.change(item.id, { type: "found", found: { prepared: false } });
  await prepareWorktree(checkout, item);
}

/** A branch that was reset to its base is as good as deleted, but its files are not ours to put back. */
async function requireWorkKept(item: WorkItem, checkout: Checkout, base: string, head: string): Promise<void> {
  const { head_sha: known, branch, base_branch } = item;
  const git = repoGit(checkout);
  if (!known || !(await git.commitOf(known)) || (await git.isAncestor(known, head))) return;
  const hasCode = async (from: string, to: string): Promise<boolean> =>
    includesCode(item, await changedFiles(checkout, from, to));
  if ((await hasCode(base, head)) || !(await hasCode(await ownBase(git, item, known), known))) return;
  if (await isMergedInto(git, base_branch, { name: branch, commit: known })) return;
  throw new GitError(
    `${branch} was reset and has none of it; run git reset --keep ${known} in ${checkout.path}, or cancel the item`,
  );
}

/** Commits what lies in the worktree, and notes where the branch then stands. */
export async function catchUpWithWorktree(work: Work, item: WorkItem, why: string): Promise<void> {
  if (!item.worktree_path) return;
  await restoreWorktree(work, item);
  const checkout = work.checkoutOf(item);
  const found = await commitLeftovers(checkout, `${why}: ${item.title}`);
  if (found.head_sha === item.head_sha && found.unpushed.join() === (item.unpushed ?? []).join()) return;
  const own_base = await ownBase(repoGit(checkout), item, found.head_sha);
  await requireWorkKept(item, checkout, own_base, found.head_sha);
  await work.items.change(item.id, { type: "found", found: { ...found, own_base } });
}

/** Before a decision, what the person changed or committed by hand becomes part of the item. */
export async function keepHandWork(work: Work, item: WorkItem): Promise<void> {
  const isBusy = item.workers.some((worker) => isChainWorker(worker) && (worker.halting || worker.want === "run"));
  if (!isBusy) await catchUpWithWorktree(work, item, "Changed by hand");
}

export function refuseUncommittable(error: unknown): never {
  if (!(error instanceof GitError)) throw error;
  throw new Refusal(409, `the item's work cannot be put on its branch: ${messageOf(error)}`);
}
