// The versions of an item's change that can be compared.

import { existsSync } from "node:fs";
import { hasEnded, type WorkItem } from "#src/domain/work/item.ts";
import { Refusal } from "#src/lib/errors.ts";
import type { Runtime } from "#src/runtime/actor/runtime.ts";
import { branchRef, type Checkout, repoGit } from "../git/checkout.ts";
import { onBase } from "../git/diff.ts";
import { expandSubmodules } from "../git/expand.ts";
import { ownBase } from "../git/start.ts";
import { stateOf } from "../git/state.ts";
import { NO_COMMIT } from "../git/status.ts";

export interface Version {
  sha: string;
  /** What to diff: the commit itself, the working tree on top of it, or the commit moved onto the present base. */
  tree: string;
  untracked: string[];
  /** Whether the worktree stands on its branch, with nothing to commit. */
  settled?: boolean;
}

export function checkTarget(field: "from_" | "to", target: string): void {
  if (/^(base|last_review|attempt:\d+)$/.test(target) || (field === "to" && target === "latest")) return;
  throw new Refusal(400, `${field}: must be one of base, attempt:N, last_review${field === "to" ? ", latest" : ""}`);
}

export function baseOf({ base_sha }: WorkItem): string {
  if (!base_sha)
    throw new Refusal(409, "the item has no commit yet, because it has not started; try wakeful item resume");
  return base_sha;
}

export async function latestOf(item: WorkItem, checkout: Checkout): Promise<Version> {
  const git = repoGit(checkout);
  if (existsSync(checkout.path)) {
    const { head, tree, untracked, settled } = await stateOf(checkout);
    return { sha: head === NO_COMMIT ? (item.head_sha as string) : head, tree, untracked, settled };
  }
  const branch = hasEnded(item.status) ? undefined : await git.commitOf(branchRef(checkout));
  const sha = branch ?? (item.head_sha && (await git.commitOf(item.head_sha)));
  if (!sha) throw new Refusal(404, "the item's worktree and commits are gone");
  return { sha, tree: sha, untracked: [] };
}

/** Names the files of a version exactly, those in submodules too, whether or not they are committed yet. */
export async function digestOf(item: WorkItem, checkout: Checkout, { tree }: Version): Promise<string> {
  const { git, span } = await expandSubmodules(checkout, { from: baseOf(item), to: tree });
  return git.treeOf(span.to);
}

async function commitOf(runtime: Runtime, item: WorkItem, target: string): Promise<string> {
  if (target === "base") return baseOf(item);
  if (target === "last_review") {
    const sha = (await runtime.query("review.latest", item.id))?.head_sha;
    if (!sha) throw new Refusal(404, "the item has had no review yet");
    return sha;
  }
  if (!item.pending_gate) throw new Refusal(404, `no gate is pending, so there is no ${target}`);
  const attempts = item.gate_attempts[item.pending_gate] ?? [];
  const sha = attempts[Number(target.slice("attempt:".length)) - 1];
  if (!sha) throw new Refusal(404, `${item.pending_gate} has no ${target}; its newest is attempt:${attempts.length}`);
  return sha;
}

export async function versionOf(
  runtime: Runtime,
  item: WorkItem,
  checkout: Checkout,
  target: string,
): Promise<Version> {
  if (target === "latest") return latestOf(item, checkout);
  const sha = await commitOf(runtime, item, target);
  return { sha, tree: await onBase(repoGit(checkout), baseOf(item), sha), untracked: [] };
}

/** The item, with the base that leaves only its own changes in a diff. */
export async function withOwnBase(item: WorkItem, checkout: Checkout): Promise<WorkItem> {
  if (!item.base_sha || !item.head_sha) return item;
  const git = repoGit(checkout);
  return {
    ...item,
    base_sha: await ownBase(git, item, existsSync(checkout.path) ? branchRef(checkout) : item.head_sha),
  };
}
