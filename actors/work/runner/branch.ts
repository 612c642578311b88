// Putting an item's branch on its base: at the start, and again when the base has moved.

import { join } from "node:path";
import type { WorkItem } from "#src/domain/work/item.ts";
import { someOf } from "#src/lib/wording.ts";
import { commitFiles, prepareWorktree, rebase, type Start } from "../git/index.ts";
import { Git } from "../git/run.ts";
import { documentPath } from "../items/documents.ts";
import { folderOf } from "../items/folders.ts";
import type { Work } from "../work.ts";
import { modifiedFiles, noteByProducts, restoreLockFiles } from "./by-products.ts";
import { repoOf, runCommand, stopForUnset } from "./commands.ts";
import { type Ended, stopped } from "./result.ts";
import type { Round } from "./worker-context.ts";

/** An item builds on the finished branches of its dependencies in the same repo. */
export async function startOf(work: Work, { repo, base_branch, depends_on }: WorkItem): Promise<Start> {
  const dependencies: Start["dependencies"] = [];
  for (const id of depends_on) {
    const other = await work.items.get(id);
    if (other.repo !== repo || other.status !== "completed" || other.mr?.merged) continue;
    await work.items.settled(id);
    const commit = other.merged_sha ?? (await new Git(repo).commitOf(`refs/heads/${other.branch}`)) ?? other.head_sha;
    if (commit) dependencies.push({ name: other.branch, commit });
  }
  return { base_branch, dependencies };
}

export async function runSetup(round: Round): Promise<Ended> {
  const { work, item, runtime } = round;
  const checkout = work.checkoutOf(item);
  const prepared = await prepareWorktree(checkout, await startOf(work, item));
  if ("conflict" in prepared) return { end: stopped(round, "conflict", prepared.conflict) };

  const { base_sha, head, from = item.started_from, warning } = prepared;
  const folder = folderOf(runtime.home, item.id);
  const copies = item.attachments.map(({ kind, copy }) => ({
    kind,
    path: documentPath(item, kind),
    from: join(folder, copy),
  }));
  const isFresh = copies.length > 0 && head === base_sha;
  const message = `Add the ${copies.map(({ kind }) => kind).join(" and ")} for: ${item.title}`;
  const found = {
    worktree_path: checkout.path,
    started_from: from,
    base_sha,
    head_sha: isFresh ? await commitFiles(checkout, copies, message) : head,
    documents: Object.fromEntries(copies.map(({ kind, path }) => [kind, path])),
  };

  const repo = repoOf(round);
  const { setup_command } = repo;
  if (setup_command === null) return { found, end: stopForUnset(round, repo, "setup") };
  const concerns = warning ? [warning] : [];
  if (setup_command) {
    await work.items.change(item.id, { type: "found", found });
    const modified = await modifiedFiles(checkout);
    const outcome = await runCommand(round, setup_command);
    await noteByProducts(work, item, round.worker);
    const changed = await restoreLockFiles(checkout, modified);
    if (changed.length > 0)
      concerns.push(`the setup changed tracked files, which go on the branch: ${someOf(changed)}`);
    if (outcome.status === "failed") return { end: stopped(round, "config", outcome.summary ?? "", outcome.evidence) };
    if (outcome.status !== "done") return { end: outcome };
  }
  return { found, end: { status: "done", concerns: concerns.length > 0 ? concerns : undefined } };
}

export async function runRebase(round: Round): Promise<Ended> {
  const { work, item } = round;
  const rebased = await rebase(work.checkoutOf(item), await startOf(work, item));
  if ("conflict" in rebased) return { end: stopped(round, "conflict", rebased.conflict) };
  const { base_sha, head: head_sha, warning } = rebased;
  const found = { base_sha, head_sha };
  if (base_sha !== item.base_sha) return { found, end: { status: "base_changed" } };
  return { found, end: { status: "done", concerns: warning ? [warning] : undefined } };
}
