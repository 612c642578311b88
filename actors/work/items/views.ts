import { shortId, type WorkItem } from "#src/domain/work/item.ts";
import type { FullItem, Item, ItemSummary } from "#src/domain/work/views.ts";
import type { Stop } from "#src/domain/work/workers.ts";
import { someOf } from "#src/lib/wording.ts";
import { indexOfNode, nodeOf } from "../chains/paths.ts";
import { documentOfGate } from "../engine/gates.ts";
import { escalationTurn, needsPerson, nextVerb } from "../engine/statuses.ts";
import { usageOf } from "../policy/budget.ts";

/** What is known of a held start besides the item. */
export type WaitReason = Pick<Item, "slots" | "waiting_on">;

export function itemSummary(item: WorkItem): ItemSummary {
  const { id, title, repo, status, current_node_id, pending_gate, progress, stop, workers } = item;
  const asker = workers.find(({ want, activity }) => want === "run" && activity === "asking");
  const answer = asker && `wakeful session attach ${asker.session_id}`;
  const next_command = needsPerson(item) ? nextVerb(item) : answer;
  return { id, title, repo, status, current_node_id, pending_gate, progress, stop_kind: stop?.kind, next_command };
}

function reasonOf({ reason, evidence }: Stop): string {
  if (!evidence) return reason;
  if (!evidence.output_tail.trim()) return `${reason}\nCommand ${evidence.command_id} printed nothing.`;
  return `${reason}\nThe output of command ${evidence.command_id} ends:\n${evidence.output_tail}`.trimEnd();
}

function mergeCommand({ id, status, mr, merged_sha, worktree_path, head_sha, base_sha }: WorkItem): string | undefined {
  const hasBranchToMerge = status === "completed" && !mr && !merged_sha && worktree_path && head_sha !== base_sha;
  return hasBranchToMerge ? `wakeful item merge ${shortId(id)}` : undefined;
}

function leftOut({ by_products = [], worktree_path }: WorkItem): string[] {
  if (by_products.length === 0 || !worktree_path) return [];
  const advice = "to include one, git add it in the worktree";
  return [`left off the branch, as made by the setup, tests or a build: ${someOf(by_products)}; ${advice}`];
}

export function itemView(item: WorkItem, waitReason: WaitReason): Item {
  const { chain, stop } = item;
  const gate = nodeOf(chain, item.pending_gate);
  const next = item.ended_at ? undefined : chain.nodes[indexOfNode(chain, item.current_node_id) + 1];
  const concerns = [...item.concerns, ...(item.unpushed ?? []), ...leftOut(item)];
  return {
    ...itemSummary(item),
    description: item.description,
    next_node_id: next?.id ?? null,
    gate_artifact: gate?.kind === "gate" ? documentOfGate(item, gate) : null,
    worktree_path: item.worktree_path,
    branch: item.branch,
    attachments: item.attachments.map(({ kind, path }) => ({ kind, path })),
    usage: usageOf(item.spend[""]),
    stop_reason: stop ? reasonOf(stop) : undefined,
    suggested_action: stop?.suggested_action,
    policy_override: item.policy_override ?? undefined,
    concerns: concerns.length > 0 ? concerns : undefined,
    escalating: escalationTurn(item) && true,
    retesting: item.status === "active" ? item.retest?.gate : undefined,
    merge_command: mergeCommand(item),
    ...waitReason,
  };
}

export function fullView(item: WorkItem, waitReason: WaitReason): FullItem {
  const { template: _template, policy_override: _override, ...row } = item;
  return { ...row, ...itemView(item, waitReason) };
}
