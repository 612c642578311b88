import * as z from "zod";
import { ITEM_STATUSES } from "./item.ts";
import { STOP_KINDS } from "./workers.ts";

const by = z.enum(["human", "assistant", "agent", "daemon"]);
const node_id = z.string();
const gate = z.string();
const status = z.enum(ITEM_STATUSES);
const worker = { worker_id: z.string(), node_id, path: z.string() };
const stop = {
  kind: z.enum(STOP_KINDS),
  reason: z.string(),
  node_id: node_id.nullable(),
  command_id: z.string().optional(),
  output_tail: z.string().optional(),
};

export const workEvents = {
  work_item_filed: z
    .object({ title: z.string(), repo: z.string(), chain: z.string(), by })
    .describe("A work item was filed."),
  work_item_status: z
    .object({ from: status, to: status, by, reason: z.string().optional() })
    .describe("A work item's status changed."),
  work_item_stopped: z.object(stop).describe("A work item stopped short of a gate or of its end."),
  work_item_needs_human: z
    .object({ ...stop, title: z.string(), next_command: z.string() })
    .describe(
      "A work item is at a gate or stopped, and no agent is left to deal with it. This is the one to notify on.",
    ),
  work_item_asking: z
    .object({ ...worker, session_id: z.string().optional() })
    .describe("A worker waits for the person to allow a tool call."),
  work_item_completed: z
    .object({ title: z.string(), branch: z.string(), by, reason: z.string().optional() })
    .describe("A work item reached the end of its chain, or was marked complete."),
  work_item_changed: z
    .object({ field: z.string(), value: z.unknown(), by })
    .describe("A work item's chain, attachments, overrides, budget, dependencies or archive state changed."),
  node_started: z.object({ node_id }).describe("A work item entered a node."),
  node_completed: z.object({ node_id }).describe("An exec node passed."),
  node_skipped: z
    .object({ node_id, path: z.string(), note: z.string().optional(), by })
    .describe("A node, step or task was skipped."),
  task_started: z
    .object({ ...worker, round: z.number() })
    .describe("A worker was launched, or went on after a pause, a question or a rate limit."),
  task_ended: z
    .object({ ...worker, status: z.string(), summary: z.string().optional(), command_id: z.string().optional() })
    .describe("A worker finished, failed, stopped the item or was cancelled."),
  fix_cycle_started: z
    .object({ node_id, attempt: z.number(), max_attempts: z.number(), findings: z.array(z.string()) })
    .describe("A fix loop began a repair."),
  gate_opened: z
    .object({ gate, attempt: z.number(), artifact: z.string().nullable() })
    .describe("A work item reached a gate."),
  gate_approved: z.object({ gate, by }).describe("A gate was approved."),
  gate_rejected: z
    .object({ gate, note: z.string(), to: node_id.nullable(), by })
    .describe("A gate was rejected. `to` is null when its rejections were used up."),
  plan_progress: z
    .object({ node_id, task: z.number(), total: z.number(), title: z.string() })
    .describe("The implementing agent began a task of the plan."),
  permission_decision: z
    .object({
      session_id: z.string(),
      node_id,
      tool: z.string(),
      decision: z.enum(["allow", "deny"]),
      reason: z.string(),
      grant: z.string().nullable(),
    })
    .describe("An outside agent asked to use a tool, and the policy answered."),
  escalation_started: z.object({ message: z.string(), by }).describe("An escalation turn began."),
  escalation_ended: z
    .object({ summary: z.string().optional(), retries: z.boolean() })
    .describe("An escalation turn ended."),
};
