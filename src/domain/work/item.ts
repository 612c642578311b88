// A work item as it is stored.
import type { Effort } from "#src/domain/sessions/types.ts";
import type { Chain } from "./chain.ts";
import type { FrozenPolicy, PolicyOverride } from "./policy.ts";
import type { Evidence, Stop, TaskOutcome, Worker } from "./workers.ts";

export const ITEM_STATUSES = [
  "paused",
  "queued",
  "blocked",
  "active",
  "waiting",
  "rate_limited",
  "needs_human",
  "completed",
  "abandoned",
] as const;
export type ItemStatus = (typeof ITEM_STATUSES)[number];

export function hasEnded(status: ItemStatus): boolean {
  return status === "completed" || status === "abandoned";
}

export function shortId(id: string): string {
  return id.slice(0, 8);
}

/** Who did something, as it is recorded. */
export type Author = "human" | "assistant" | "agent" | "daemon";

export const ATTACHMENT_KINDS = ["spec", "plan"] as const;
export type AttachmentKind = (typeof ATTACHMENT_KINDS)[number];

export interface Attachment {
  kind: AttachmentKind;
  /** Where it was copied from, relative to the repo. */
  path: string;
  /** The copy's name in the item's folder. */
  copy: string;
}

export interface AgentOverrides {
  model?: string;
  escalate_model?: string;
  effort?: Effort;
}

export interface NodeOverride {
  auto_escalate?: boolean;
  auto_escalate_stuck?: boolean;
  auto_escalate_delay_s?: number;
  model?: string;
  effort?: Effort;
  extra_prompt?: string;
  attempts?: number;
  wall_clock_s?: number;
}

export interface Progress {
  node_id: string;
  task: number;
  total: number;
  title: string;
}

export interface Spend {
  input_tokens: number;
  output_tokens: number;
  usd: number;
  /** Those of the tokens whose price is not known. */
  unpriced_tokens: number;
}

export interface Clock {
  running_ms: number;
  total_ms: number;
}

export type StartRequest =
  | { verb: "resume"; steer?: string; steers?: Record<string, string> }
  | { verb: "retry"; steer?: string; path?: string; restart?: boolean; resets: boolean }
  /** Goes on from a spend stop. */
  | { verb: "raise_budget" };

/** Which steps of an exec node are being run. */
export type Pass =
  | { role: "main" | "judge" | "repair" | "escalation" | "on_conflict" }
  /** `of` is the node or step whose handler it is. */
  | { role: "on_failure"; of: string };

export interface FixRound {
  /** What the repair was given. */
  findings: { id: string; text: string }[];
  /** The output of the first command that had failed. */
  evidence?: Evidence;
  summary?: string;
}

/** Why work was sent back from one node to another. */
export interface ChangeRequest {
  from: string;
  to: string;
  note: string;
}

/** What one of a node's own tasks has reported. */
export interface TaskResult {
  /** Of the code that it wrote, oldest first. */
  summaries: string[];
  /** From its last run, findings included. */
  concerns: string[];
}

/** One entry into an exec node. */
export interface Visit {
  pass: Pass;
  /** By task path. A task without one has yet to run. */
  outcomes: Record<string, TaskOutcome>;
  /** Task paths that a person skipped. They stay skipped when the node is measured again. */
  skipped: string[];
  /** The handlers that have had their one turn. */
  handled: string[];
  rounds: FixRound[];
  loop_started_ms?: number;
  judge_reasoning?: string;
  /** Why the node's `escalation` or `on_conflict` runs, and where it stops if that fails. */
  trouble?: Stop;
}

export interface NodeRun {
  node_id: string;
  start_sha: string;
  end_sha: string | null;
}

export interface MergeRequest {
  number: number;
  url: string;
  merged?: boolean;
}

export interface WorkItem {
  id: string;
  title: string;
  description: string;
  repo: string;
  status: ItemStatus;
  created_by: Author;
  created_at: string;
  updated_at: string;
  ended_at: string | null;
  end_reason?: string;
  archived_at: string | null;
  restored_at?: string;
  /** Where archiving put the worktree's files that no commit holds. */
  kept_in?: string;

  /** The chain as frozen, and `chain` is what is left of it after attachments and `skip_nodes`. */
  template: Chain;
  chain: Chain;
  skip_nodes: string[];
  attachments: Attachment[];
  depends_on: string[];
  auto_gate: boolean;
  harness: string;
  /** The item's own dollar cap. Null is none. */
  budget_usd: number | null;
  policy: FrozenPolicy;
  policy_override: PolicyOverride | null;
  /** The override as it stood at the last node entry or wait check, which is the one in force. */
  bound_override: PolicyOverride | null;
  agent_overrides: AgentOverrides | null;
  node_overrides: Record<string, NodeOverride>;
  /** Set when a sandboxed agent filed or started it, which would otherwise be a way out. */
  confined: boolean;

  base_branch: string;
  branch: string;
  worktree_path: string | null;
  base_sha: string | null;
  head_sha: string | null;
  /** Such as `origin/main`, where it did not start from the local base branch. */
  started_from?: string;
  /** What its own changes were last measured from, if a merge or a rebase by hand moved that. */
  own_base?: string;
  /** The commit of the base branch in which `item merge` put it. */
  merged_sha?: string;
  /** The commit of its own branch that was merged then. */
  merged_head?: string;
  /** A sentence for each submodule that stands at a commit which no remote has. */
  unpushed?: string[];
  /** What the repo's setup and tests left in the worktree, which stays off the branch. A folder ends in a slash. */
  by_products?: string[];
  /** The head when a gate was last approved. */
  approved_sha?: string;
  /** An approval of changed code, which holds once the tests have passed on that same commit. */
  retest?: { gate: string; head_sha: string | null; by: Author };
  mr: MergeRequest | null;
  /** Whether the worktree is made and the setup command has passed. */
  prepared: boolean;
  /** By kind, relative to the worktree. */
  documents: Record<string, string>;

  current_node_id: string | null;
  pending_gate: string | null;
  visit: Visit | null;
  stop: Stop | null;
  /** A start that waits for a slot or a dependency. */
  held: { request: StartRequest; from: ItemStatus; since_ms: number } | null;
  /** For the next agent that is launched. */
  steer: string | null;
  /** Changes that were asked for while another node ran. */
  rewind: { node_id: string; note: string } | null;
  /** The rejection that is being worked on. */
  rejection: { gate: string; note: string } | null;
  finished: Record<string, "done" | "skipped" | "approved">;
  /** Repairs by node, rejections by gate, and restarts for a moved base by node. */
  counts: Record<"repairs" | "rejections" | "rebases", Record<string, number>>;
  gate_opened_ms: number;
  gate_reviews: number;
  escalation: { auto_turns: number; due_ms?: number; retry?: StartRequest };
  node_runs: NodeRun[];
  /** By gate, HEAD at each of its openings. */
  gate_attempts: Record<string, string[]>;
  progress: Progress | null;
  concerns: string[];
  /** By task path. */
  results?: Record<string, TaskResult>;
  /** By its agents, relative to the worktree. */
  files_read?: string[];
  /** Those that no gate has settled yet, oldest first. */
  change_requests?: ChangeRequest[];

  workers: Worker[];
  workers_launched: number;
  /** By scope: "" is the item, and the others are paths. */
  spend: Record<string, Spend>;
  clocks: Record<string, Clock>;
  clocks_at_ms: number;
}
