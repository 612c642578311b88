// What the end of a worker's round means for its item.

import type { ForgeTask } from "#src/domain/work/chain.ts";
import type { TaskOutcome, Worker } from "#src/domain/work/workers.ts";
import { isRefusal } from "#src/lib/errors.ts";
import { plural } from "#src/lib/wording.ts";
import { componentAt, taskAt } from "../chains/paths.ts";
import { overspent } from "../policy/budget.ts";
import { type Draft, emit, setStatus, stopItem } from "./draft.ts";
import { afterReview, mayBeSentBack } from "./gates.ts";
import { addConcerns, recordResult } from "./handover.ts";
import type { InputOf, RoundEnd } from "./inputs.ts";
import { requestStart } from "./starts.ts";
import { announceEnd, endWorker, hold, isChainWorker, launch, relaunch, summaryOf } from "./workers.ts";

function park(worker: Worker, parked: Worker["parked"]): void {
  if (parked?.kind === "rate_limit") hold(worker);
  worker.want = "hold";
  worker.parks++;
  worker.parked = parked;
}

/** The outcome of a round, or undefined when the worker will go on in another. */
function settle(draft: Draft, worker: Worker, end: RoundEnd): TaskOutcome | undefined {
  const { item, facts } = draft;
  const { path, parks } = worker;
  if (end.status !== "waiting" && end.status !== "rate_limited" && end.status !== "metered" && end.status !== "gone")
    return end;
  if (worker.want !== "run") return undefined;

  if (end.status === "gone") {
    endWorker(draft, worker);
    launch(draft, worker.role, path, taskAt(item.chain, path), worker.steer);
  } else if (end.status === "waiting") {
    const { initial_ms, max_ms } = (componentAt(item.chain, path) as ForgeTask).polling;
    const until_ms = facts.now_ms + Math.min(max_ms, initial_ms * 2 ** parks);
    park(worker, { kind: "wait", reason: end.reason, until_ms });
    if (item.stop?.kind === "wait" && item.stop.path === path) item.stop.reason = end.reason;
  } else if (end.status === "metered") {
    const stop = overspent(item, path, facts.daily);
    if (stop) return { status: "stopped", stop };
    relaunch(draft, worker);
  } else if (isChainWorker(worker) && parks < item.policy.rate_limit_retries) {
    park(worker, { kind: "rate_limit", reason: end.reason, until_ms: end.until_ms });
  } else {
    const reason = `the provider's rate limit still held after ${plural(parks, "relaunch", "relaunches")}: ${end.reason}`;
    return { status: "stopped", stop: { kind: "infra", path, reason } };
  }
  return undefined;
}

function afterTurn(draft: Draft, outcome: TaskOutcome): void {
  const { item } = draft;
  const { retry } = item.escalation;
  const summary = summaryOf(outcome);
  item.escalation.retry = undefined;
  emit(draft, "escalation_ended", { summary, retries: retry !== undefined });
  try {
    if (retry) requestStart(draft, retry);
    else if (summary) addConcerns(item, [`escalation: ${summary}`]);
  } catch (error) {
    if (!isRefusal(error)) throw error;
    addConcerns(item, [`the escalation turn's retry was refused: ${error.reason}`]);
  }
}

function afterTask(draft: Draft, worker: Worker, outcome: TaskOutcome): void {
  const { item } = draft;
  if (item.visit) item.visit.outcomes[worker.path] = outcome;
  recordResult(item, worker, outcome);
  if (item.status === "waiting" || item.status === "rate_limited") {
    item.stop = null;
    setStatus(draft, "active");
  }
}

export function endRound(draft: Draft, worker: Worker, { round, end }: InputOf<"round_ended">): void {
  const { item } = draft;
  // A task that ended just as it was paused keeps its result, so that it is not run again.
  const counts = worker.want === "run" || (worker.want === "hold" && item.status === "paused" && isChainWorker(worker));
  const outcome = counts && worker.round === round && !worker.outcome ? settle(draft, worker, end) : undefined;
  if (!outcome) return;

  worker.outcome = outcome;
  announceEnd(draft, worker);
  const answerable = outcome.status === "stopped" && ["question", "budget"].includes(outcome.stop.kind);
  if (worker.role === "escalation" || (worker.role === "task" && answerable)) hold(worker);
  else if (outcome.status === "done" && mayBeSentBack(item, worker)) {
    Object.assign(worker, { want: "hold", may_revise: true, halting: !worker.quiet });
  } else endWorker(draft, worker);

  switch (worker.role) {
    case "setup":
      item.prepared = outcome.status === "done";
      if (outcome.status === "done") addConcerns(item, outcome.concerns ?? []);
      if (outcome.status === "stopped" && item.status === "active") stopItem(draft, outcome.stop);
      return;
    case "task":
      afterTask(draft, worker, outcome);
      return;
    case "reviewer":
      afterReview(draft, outcome);
      return;
    case "escalation":
      afterTurn(draft, outcome);
      return;
    case "reply":
      if (outcome.status !== "done") addConcerns(item, [`the agent that was to reply failed: ${summaryOf(outcome)}`]);
  }
}
