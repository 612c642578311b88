// `item merge`: puts a completed item's change on its base branch, and tidies up.
import { existsSync } from "node:fs";
import { shortId, type WorkItem } from "#src/domain/work/item.ts";
import type { Merged } from "#src/domain/work/views.ts";
import { messageOf, Refusal } from "#src/lib/errors.ts";
import type { Call } from "#src/runtime/actor/handlers.ts";
import { implementsPlan, nodeOf } from "../chains/paths.ts";
import { summaryOf } from "../engine/workers.ts";
import { branchRef, repoGit } from "../git/checkout.ts";
import { type Checkout, changedFiles, GitError, removeWorktree, stateOf } from "../git/index.ts";
import { mergeIntoBase } from "../git/merge.ts";
import { isMergedInto, ownBase } from "../git/start.ts";
import { findRepo } from "../repos/registry.ts";
import type { Work } from "../work.ts";
import { documentOf } from "./documents.ts";

/** The title, and then the summary document or what the agents that wrote the code said of it. */
async function messageFor({ runtime }: Work, item: WorkItem): Promise<string> {
  const said = (await runtime.query("work.retired_workers", item.id)).flatMap(({ node_id, kind, role, outcome }) => {
    const node = nodeOf(item.chain, node_id);
    const wroteCode = kind === "agent" && role === "task" && node && implementsPlan(node);
    return (wroteCode && outcome?.status === "done" && summaryOf(outcome)) || [];
  });
  const body = (await documentOf(item, "summary"))?.content ?? [...new Set(said)].join("\n\n");
  return `${`${item.title}\n\n${body}`.trim()}\n`;
}

/** The commit to merge. The person's own later commits count, but not files that merely lay in the worktree. */
async function headToMerge(item: WorkItem, checkout: Checkout): Promise<string> {
  const head = (await repoGit(checkout).commitOf(branchRef(checkout))) ?? (item.head_sha as string);
  const [from, to] = existsSync(checkout.path)
    ? [head, (await stateOf(checkout)).tree]
    : [item.archived_at || item.restored_at ? (item.head_sha as string) : head, head];
  const files = await changedFiles(checkout, from, to);
  if (files.length === 0) return head;
  const advice = existsSync(checkout.path) ? `commit or remove that in ${checkout.path}` : "merge its branch with git";
  throw new GitError(`${files.join(", ")} changed after it completed; ${advice}`);
}

async function requireDependenciesMerged(work: Work, item: WorkItem, checkout: Checkout): Promise<void> {
  for (const id of item.depends_on) {
    const { repo, mr, merged_sha, head_sha, branch } = await work.items.get(id);
    if (repo !== item.repo || mr?.merged || merged_sha || !head_sha) continue;
    if (await isMergedInto(repoGit(checkout), item.base_branch, { name: branch, commit: head_sha })) continue;
    throw new GitError(`it builds on ${branch}; first run wakeful item merge ${shortId(id)}`);
  }
}

/** Its own, and those that it has from items which it builds on and which were merged without them. */
async function documentsOf(work: Work, item: WorkItem): Promise<string[]> {
  const paths = Object.values(item.documents);
  const ids = new Set(item.depends_on);
  for (const id of ids) {
    const { repo, merged_sha, documents, depends_on } = await work.items.get(id);
    if (repo === item.repo && merged_sha) paths.push(...Object.values(documents));
    for (const earlier of depends_on) ids.add(earlier);
  }
  return paths;
}

/** The commit of an earlier merge, unless the person has since taken it off the base branch. */
async function earlierMerge({ merged_sha, base_branch }: WorkItem, checkout: Checkout): Promise<string | undefined> {
  if (!merged_sha) return undefined;
  const git = repoGit(checkout);
  const [commit, tip] = await Promise.all([git.commitOf(merged_sha), git.commitOf(`refs/heads/${base_branch}`)]);
  if (commit && tip && (await git.isAncestor(commit, tip))) return commit;
  if (await git.commitOf(branchRef(checkout))) return undefined;
  throw new Refusal(
    409,
    `the item was merged as ${shortId(merged_sha)}, which ${base_branch} no longer has, and its branch is gone; ` +
      "if the change is missing, merge or cherry-pick that commit with git",
  );
}

async function merge(work: Work, item: WorkItem, checkout: Checkout, squash: boolean, call: Call): Promise<Merged> {
  const { id, base_branch } = item;
  const earlier = await earlierMerge(item, checkout);
  await requireDependenciesMerged(work, item, checkout);
  const head = await headToMerge(item, checkout);
  const base = await ownBase(repoGit(checkout), item, head);
  const leaveOut = findRepo(work.runtime.home, item.repo)?.keep_documents ? [] : await documentsOf(work, item);
  const message = await messageFor(work, item);
  const commit = earlier ?? (await mergeIntoBase(checkout, { base_branch, base, head, squash, message, leaveOut }));
  const merged_head = (earlier && item.merged_head) || head;
  await work.items.change(id, { type: "found", found: { merged_sha: commit, merged_head, own_base: base } });

  // The branch has the only copy of the documents, unless they can be taken from the worktree.
  const mayGo = leaveOut.length === 0 || existsSync(checkout.path);
  const merged = mayGo ? { head: merged_head, keep: leaveOut } : undefined;
  const removed = await removeWorktree(checkout, merged).catch((error) => {
    throw new Refusal(409, `it is merged into ${base_branch}, but its worktree stays: ${messageOf(error)}`);
  });
  const changes = { worktree_path: null, kept_in: removed.kept_in ?? item.kept_in };
  const answer = () => ({ id, base_branch, commit, by_products: item.by_products, ...removed });
  return work.items.change(id, { type: "edit", field: "merged_sha", changes }, { call, answer });
}

export async function mergeItem(work: Work, id: string, squash: boolean, call: Call): Promise<Merged> {
  await work.items.settled(id);
  const item = await work.items.get(id);
  if (item.mr) throw new Refusal(409, `the item is merged through its pull request, ${item.mr.url}`);
  if (!item.head_sha) throw new Refusal(409, "the item never started, so it has nothing to merge");
  // An ended item has no environment, and the commit is the caller's.
  const checkout = { ...work.checkoutOf(item), env: call.caller.env };
  return merge(work, item, checkout, squash, call).catch((error) => {
    throw error instanceof GitError ? new Refusal(409, `the item was not merged: ${error.message}`) : error;
  });
}
