// One round of one worker: run its task, look at what it did to the worktree, and hand the end to the engine.

import { existsSync } from "node:fs";
import type { ForgeTask, GateNode, Task } from "#src/domain/work/chain.ts";
import type { WorkItem } from "#src/domain/work/item.ts";
import type { Worker } from "#src/domain/work/workers.ts";
import { isRefusal, messageOf } from "#src/lib/errors.ts";
import { oneLine } from "#src/lib/wording.ts";
import { makePrivateFolder } from "#src/runtime/install/home.ts";
import type { Write } from "#src/runtime/protocol/store.ts";
import { isReadOnly, taskAt } from "../chains/paths.ts";
import { currentNode } from "../engine/draft.ts";
import type { RoundEnd } from "../engine/inputs.ts";
import { runForgeTask } from "../forge/tasks.ts";
import { type Checkout, commitLeftovers, stateOf, writableFolders } from "../git/index.ts";
import { indexApproved } from "../handlers/gates.ts";
import type { LiveUpdate } from "../harnesses/harness.ts";
import { documentOf, documentPath, isPlainFile } from "../items/documents.ts";
import { workerFolder } from "../items/folders.ts";
import { catchUpWithWorktree } from "../items/hand-work.ts";
import { permissionsOf } from "../policy/rules.ts";
import { indexWrites } from "../search/seams.ts";
import type { Work } from "../work.ts";
import { runAgent } from "./agent.ts";
import { runRebase, runSetup, startOf } from "./branch.ts";
import { noteByProducts } from "./by-products.ts";
import { runSubprocess, runTests } from "./commands.ts";
import { type Ended, stopped } from "./result.ts";
import { contextOf, type Round } from "./worker-context.ts";

const MAX_SUBJECT_CHARS = 72;

/** By item, the workers that are at their tasks. The last to finish commits, so as not to get in another's way. */
const performing = new Map<string, Set<string>>();

/** One look at the forge. If that says to wait, the engine sets the timer for the next. */
async function runForge({ runtime, work, item, worker: { parks } }: Round, { target }: ForgeTask): Promise<Ended> {
  return runForgeTask(target, {
    runtime,
    item,
    parks,
    checkout: work.checkoutOf(item),
    start: await startOf(work, item),
  });
}

async function perform(round: Round, task: Task | undefined): Promise<Ended> {
  if (!task || task.kind === "agent") return { end: await runAgent(round, task) };
  if (task.kind === "subprocess") return { end: await runSubprocess(round, task) };
  if (task.kind === "forge") return runForge(round, task);
  return task.ref === "wakeful.mr_rebase" ? runRebase(round) : { end: await runTests(round) };
}

async function performAndLook(round: Round, task: Task | undefined): Promise<Ended> {
  const ended = await perform(round, task);
  await noteByProducts(round.work, round.item, round.worker);
  return ended;
}

/** With the by-products that are known by now. */
const checkoutNow = async ({ work, item }: Round): Promise<Checkout> => work.checkoutOf(await work.items.get(item.id));

async function performReadOnly(round: Round, task: Task | undefined): Promise<Ended> {
  let before = round.worker.memo.fingerprint;
  if (!before) {
    // This may be the last task, and then nothing else would commit what it is about to check.
    await catchUpWithWorktree(round.work, round.item, "Changed by hand");
    before = (await stateOf(await checkoutNow(round))).fingerprint;
    await round.record({ memo: { fingerprint: before } });
  }
  const ended = await performAndLook(round, task);
  const checkout = await checkoutNow(round);
  const after = await stateOf(checkout);
  if (after.fingerprint === before) return ended;
  const reason = `the worktree changed under this read_only task; keep or undo that in ${checkout.path}, and retry`;
  return { end: stopped(round, "failed", reason), found: { head_sha: after.head } };
}

/** Says what the task did, in its own words where it gave any. */
function commitMessage({ item, worker }: Round, task: Task | undefined, end: RoundEnd): string {
  const what = (task?.kind === "agent" && task.produces) || (task?.id ?? worker.role);
  const runs = item.node_runs.filter(({ node_id }) => node_id === worker.node_id).length;
  const isAgain = item.visit?.pass.role === "main" ? runs > 1 : Boolean(item.visit?.rounds.length);
  const summary = task?.kind === "agent" && "summary" in end && end.summary?.trim().split("\n")[0];
  const said = summary || (isAgain ? `revise ${item.title}` : item.title);
  return `${oneLine(`${what}: ${said}`, MAX_SUBJECT_CHARS)}\n\nLeft uncommitted by ${worker.path} of: ${item.title}`;
}

async function performAndCommit(round: Round, task: Task | undefined): Promise<Ended> {
  const { item, worker } = round;
  const others = performing.get(item.id) ?? new Set();
  performing.set(item.id, others.add(worker.id));
  const { end, found = {} } = await performAndLook(round, task).finally(() => {
    others.delete(worker.id);
    if (others.size === 0) performing.delete(item.id);
  });
  if (end.status === "waiting" || end.status === "rate_limited") return { end, found };
  const checkout = await checkoutNow(round);
  if (others.size === 0) Object.assign(found, await commitLeftovers(checkout, commitMessage(round, task, end)));
  if (task?.kind !== "agent" || !task.produces) return { end, found };

  const path = documentPath(item, task.produces);
  if (isPlainFile(checkout.path, path)) return { end, found: { ...found, documents: { [task.produces]: path } } };
  if (end.status === "done")
    end.concerns = [...(end.concerns ?? []), `${worker.path} wrote no ${task.produces} at ${path}`];
  return { end, found };
}

async function attempt(
  work: Work,
  item: WorkItem,
  worker: Worker,
  { signal, finalUpdate }: Pick<Round, "signal" | "finalUpdate">,
): Promise<Ended> {
  const folder = makePrivateFolder(workerFolder(work.runtime.home, item.id, worker.id));
  const checkout = work.checkoutOf(item);
  const sandbox = permissionsOf(item, worker).sandbox
    ? { writable: [...writableFolders(checkout), folder] }
    : undefined;
  const round: Round = { ...contextOf(work, item, worker, sandbox), work, item, signal, finalUpdate, folder };
  if (worker.role === "setup") return runSetup(round);
  if (!existsSync(checkout.path)) {
    const reason = `the worktree ${checkout.path} is gone; a retry makes it again from the branch`;
    return { end: stopped(round, "infra", reason), found: { prepared: false } };
  }
  const task = taskAt(item.chain, worker.path);
  return (isReadOnly(item.chain, worker.path) ? performReadOnly : performAndCommit)(round, task);
}

async function searchable(item: WorkItem, worker: Worker, end: RoundEnd): Promise<Write[]> {
  if (worker.kind !== "agent" || (end.status !== "done" && end.status !== "failed")) return [];
  const links = { work_item_id: item.id, node_id: worker.node_id, session_id: worker.id };
  const summary = { ...links, repo: item.repo, kind: "session", title: `${item.title}: ${worker.path}` };
  const gate = currentNode(item) as GateNode;
  const approves = worker.role === "reviewer" && end.verdict === "approve" && gate.auto_review_mode === "decides";
  return [
    ...(end.summary ? indexWrites({ ...summary, source_kind: "session_summary", content: end.summary }) : []),
    ...(approves ? indexApproved(item, gate, await documentOf(item, gate.artifact)) : []),
  ];
}

/** Throws where the round should simply be taken up again, as it would be after a crash. */
export async function runRound(work: Work, item: WorkItem, worker: Worker, signal: AbortSignal): Promise<void> {
  const update: LiveUpdate = { quiet: worker.kind !== "agent" };
  const ended = await attempt(work, item, worker, { signal, finalUpdate: update }).catch((error): Ended => {
    const code = isRefusal(error) ? error.code : 500;
    if (signal.aborted || code === 499 || code === 507) throw error;
    return { end: stopped({ worker }, code < 500 || code === 503 ? "config" : "infra", messageOf(error)) };
  });
  const writes = await searchable(item, worker, ended.end);
  await work.items.change(
    item.id,
    { type: "round_ended", worker_id: worker.id, round: worker.round, update, ...ended },
    { writes },
  );
}
