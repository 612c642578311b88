// Forge tasks. Each call is one look at GitHub and at most one action, so a crash or a poll can repeat it.

import type { ForgeTarget } from "#src/domain/work/chain.ts";
import { shortId, type WorkItem } from "#src/domain/work/item.ts";
import type { Stop } from "#src/domain/work/workers.ts";
import { BoundedMap } from "#src/lib/bounded-map.ts";
import { oneLine } from "#src/lib/wording.ts";
import type { Runtime } from "#src/runtime/actor/runtime.ts";
import { nodeOf, nodesThrough } from "../chains/paths.ts";
import type { BranchUpdate, RoundEnd } from "../engine/inputs.ts";
import { baseRef, branchRef, type Checkout, pushedRef, repoGit } from "../git/checkout.ts";
import { onBase } from "../git/diff.ts";
import { changedFiles, GitError, rebase, type Start } from "../git/index.ts";
import { leaveOutOfBranch } from "../git/leave-out.ts";
import { publish } from "../git/publish.ts";
import type { Conflict } from "../git/start.ts";
import { documentOf, includesCode } from "../items/documents.ts";
import { findRepo } from "../repos/registry.ts";
import { checksOfRollup, checksOfRuns, judgeChecks } from "./checks.ts";
import { ForgeError } from "./gh.ts";
import { type Description, GitHub } from "./github.ts";
import type { PullRequest } from "./queries.ts";
import { judgeApproval, judgeBots } from "./reviews.ts";

export interface ForgeContext {
  runtime: Runtime;
  item: WorkItem;
  checkout: Checkout;
  /** What a rebase would put the branch on. */
  start: Start;
  /** How often this task has waited so far. */
  parks: number;
}

interface Poll extends ForgeContext {
  github: GitHub;
  found: BranchUpdate;
}

type Action = (poll: Poll, pull: PullRequest) => RoundEnd | Promise<RoundEnd>;

/** Tasks that have no wait of their own, and so no timeout, ride out an outage for this many looks. */
const MAX_OUTAGE_LOOKS = 8;
const MAX_COUNTED_COMMITS = 1000;
const IMMEDIATE: ForgeTarget[] = ["mr.open_draft", "mr.sync", "mr.mark_ready"];
/** What passes by itself: an outage, or a branch that moved between our look and the merge. */
const PASSING = new RegExp(
  [
    "error connecting|could not resolve host|no such host|failed to connect|network is unreachable|no route to host",
    "connection (reset|refused|lost)|broken pipe|\\bEOF\\b|unexpected end of JSON|stream error|GOAWAY|server closed idle",
    "timed out|timeout|took too long|rate limit|(HTTP|error:) (429|5\\d\\d)|something went wrong|submitted too quickly",
    "was modified|is not mergeable",
  ].join("|"),
  "i",
);

const waiting = (reason: string): RoundEnd => ({ status: "waiting", reason });
const stopped = (kind: Stop["kind"], reason: string): RoundEnd => ({ status: "stopped", stop: { kind, reason } });

/** By node and commit. A restart forgets them, which only lengthens a wait. */
const looks = new BoundedMap<string, number>(MAX_COUNTED_COMMITS);

function countPoll({ item }: Poll, commit: string): number {
  const key = `${item.id} ${item.current_node_id} ${commit}`;
  const count = (looks.get(key) ?? 0) + 1;
  looks.set(key, count);
  return count;
}

async function descriptionOf(item: WorkItem): Promise<Description> {
  const { title = item.title, content = item.description } = (await documentOf(item, "merge_request")) ?? {};
  return { title, body: content.replace(/^\s*# .*\s*/, "") };
}

/** Those of the item's documents that stay off its pull request. */
function leftOut({ runtime, item }: Poll): string[] {
  return findRepo(runtime.home, item.repo)?.keep_documents ? [] : Object.values(item.documents);
}

async function push(poll: Poll, seenOnOrigin?: string): Promise<string | Conflict> {
  await leaveOutOfBranch(poll.checkout, leftOut(poll));
  return publish(poll.checkout, seenOnOrigin);
}

/** Where the node does not restart for a moved base, the next look pushes the rebased branch and CI judges it. */
function baseMoved({ item, found }: Poll, base_sha: string): RoundEnd {
  found.base_sha = base_sha;
  const node = nodeOf(item.chain, item.current_node_id ?? "");
  const restarts = node?.kind === "exec" && node.on_base_changed?.restart_from;
  return restarts ? { status: "base_changed" } : waiting(`rebased onto ${item.base_branch}`);
}

/** GitHub runs no CI for a pull request in conflict, and may refuse to merge one that is behind. */
async function catchUp(poll: Poll, { mergeable, mergeStateStatus }: PullRequest): Promise<RoundEnd | undefined> {
  if (mergeable !== "CONFLICTING" && mergeStateStatus !== "BEHIND") return undefined;
  const rebased = await rebase(poll.checkout, poll.start);
  if ("conflict" in rebased) return stopped("conflict", rebased.conflict);
  poll.found.head_sha = rebased.head;
  return rebased.base_sha === poll.item.base_sha
    ? waiting("waiting for GitHub to see the rebase")
    : baseMoved(poll, rebased.base_sha);
}

const awaitChecks: Action = async (poll, pull) => {
  const rebased = await catchUp(poll, pull);
  if (rebased) return rebased;
  const checks = checksOfRollup(await poll.github.checksOf(pull.headRefOid));
  return judgeChecks(checks, countPoll(poll, pull.headRefOid), (url) => poll.github.failedLog(pull, url));
};

/** What has changed since the final gate was approved, by hand or by someone's push. A rebase alone changes nothing. */
async function unapprovedChange(poll: Poll): Promise<RoundEnd | undefined> {
  const { item, checkout } = poll;
  const gate = nodesThrough(item.chain, item.current_node_id).findLast((node) => node.kind === "gate");
  if (!gate?.chain_finalized || item.finished[gate.id] !== "approved") return undefined;
  const approved = item.approved_sha ?? item.gate_attempts[gate.id]?.at(-1);
  if (!approved) return undefined;
  const changed = await changedFiles(checkout, await onBase(repoGit(checkout), item.base_sha as string, approved));
  const documents = leftOut(poll);
  const files = changed.filter((path) => !documents.includes(path));
  const advice = `look at it again with wakeful item retry ${shortId(item.id)} --path ${gate.id}`;
  if (files.length === 0) return undefined;
  return stopped("conflict", `${oneLine(files.join(", "), 500)} changed after ${gate.id} was approved; ${advice}`);
}

const merge: Action = async (poll, pull) => {
  if (pull.isDraft) return stopped("config", `${pull.url} is a draft; mark it ready, then retry`);
  if (pull.isInMergeQueue) return waiting(`${pull.url} is in the merge queue`);
  const unapproved = await unapprovedChange(poll);
  if (unapproved) return unapproved;
  const checked = await awaitChecks(poll, pull);
  if (checked.status !== "done") return checked;
  if (pull.mergeStateStatus === "BLOCKED") return waiting(`waiting for the branch rules to allow merging ${pull.url}`);
  await poll.github.merge(pull);
  const { number, url, state } = await poll.github.view(pull.number);
  if (state !== "MERGED") return waiting(`${url} is in the merge queue`);
  poll.found.mr = { number, url, merged: true };
  return { status: "done", summary: `merged ${url}` };
};

/** Each gets an open pull request whose head is the item's. */
const ACTIONS: Record<ForgeTarget, Action> = {
  "mr.open_draft": (_, { url }) => ({ status: "done", summary: url }),
  "mr.sync": (_, { url }) => ({ status: "done", summary: `pushed to ${url}` }),
  "mr.ci": awaitChecks,
  "mr.automated_review": async ({ github }, pull) => judgeBots(pull, await github.threadsOf(pull)),
  "mr.mark_ready": async ({ github }, pull) => {
    if (pull.isDraft) await github.markReady(pull);
    return { status: "done", summary: `${pull.url} is ready for review` };
  },
  "mr.external_approval": (_, pull) => judgeApproval(pull),
  "mr.merge": merge,
  "mr.post_merge_ci": (_, { url }) => waiting(`waiting for ${url} to be merged`),
};

/** Whether the branch went on after what was merged. Later documents are no loss, but later code is. */
async function leftCodeOut({ item, checkout }: Poll, { headRefOid }: PullRequest): Promise<boolean> {
  const git = repoGit(checkout);
  // Commits that others added on GitHub may never have been fetched. They lie on top of what we last pushed.
  const merged = (await git.commitOf(headRefOid)) ?? (await git.commitOf(pushedRef(checkout)));
  if (!merged || (await git.isAncestor(branchRef(checkout), merged))) return false;
  return includesCode(item, await changedFiles(checkout, merged));
}

async function afterMerge(target: ForgeTarget, poll: Poll, pull: PullRequest): Promise<RoundEnd> {
  if (target === "mr.post_merge_ci") {
    const runs = pull.mergeCommit ? await poll.github.runsOf(pull, pull.mergeCommit.oid) : [];
    const checks = checksOfRuns(runs.filter(({ event }) => event === "push"));
    return judgeChecks(checks, countPoll(poll, "merged"), (url) => poll.github.failedLog(pull, url));
  }
  if (!(await leftCodeOut(poll, pull))) return { status: "done", summary: `${pull.url} is merged` };
  const reason = `${pull.url} was merged without the newest commits of ${poll.checkout.branch}; land those by hand`;
  return stopped("mr_closed", reason);
}

async function openDraft(poll: Poll): Promise<number | RoundEnd> {
  const { github, item } = poll;
  const known = await github.find();
  if (known) {
    if (item.mr?.number === known.number && poll.parks === 0)
      await github.describe(known.id, await descriptionOf(item));
    return known.number;
  }
  const pushed = await push(poll);
  if (typeof pushed !== "string") return stopped("conflict", pushed.conflict);
  try {
    return await github.createDraft(item.base_branch, await descriptionOf(item));
  } catch (error) {
    // A gh that outlived a crash may have got there first, and then GitHub refuses a second.
    const raced = await github.find();
    if (!raced) throw error;
    return raced.number;
  }
}

async function pollOnce(target: ForgeTarget, poll: Poll): Promise<RoundEnd> {
  const { github, item, checkout, found } = poll;
  // A crash can fall between a rebase and its record.
  const base = await repoGit(checkout).commitOf(baseRef(checkout));
  if (base && base !== item.base_sha) return baseMoved(poll, base);

  const number =
    target === "mr.open_draft" ? await openDraft(poll) : (item.mr?.number ?? (await github.find())?.number);
  if (typeof number === "object") return number;
  if (!number) return stopped("config", `${target} needs a pull request, and no mr.open_draft task has opened one`);
  const pull = await github.view(number);
  found.mr = { number, url: pull.url, merged: pull.state === "MERGED" };
  if (pull.state === "MERGED") return afterMerge(target, poll, pull);
  if (pull.state === "CLOSED")
    return stopped("mr_closed", `${pull.url} was closed; reopen it and retry, or cancel the item`);

  const head = await push(poll, pull.headRefOid);
  if (typeof head !== "string") return stopped("conflict", head.conflict);
  found.head_sha = head;
  if (head !== pull.headRefOid && !IMMEDIATE.includes(target)) return waiting("waiting for GitHub to see the push");
  return ACTIONS[target](poll, pull);
}

export async function runForgeTask(
  target: ForgeTarget,
  context: ForgeContext,
): Promise<{ end: RoundEnd; found: BranchUpdate }> {
  const found: BranchUpdate = {};
  try {
    const github = await GitHub.of(context.runtime.home, context.checkout);
    return { end: await pollOnce(target, { ...context, github, found }), found };
  } catch (error) {
    if (!(error instanceof ForgeError || error instanceof GitError)) throw error;
    const patient = !IMMEDIATE.includes(target) || context.parks < MAX_OUTAGE_LOOKS;
    if (patient && PASSING.test(error.message)) return { end: waiting(`will try again: ${error.message}`), found };
    return { end: stopped(error instanceof ForgeError ? error.kind : "infra", error.message), found };
  }
}
