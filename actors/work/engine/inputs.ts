import type { Author, Progress, StartRequest, WorkItem } from "#src/domain/work/item.ts";
import type { Dependency } from "#src/domain/work/views.ts";
import type { TaskOutcome, Worker } from "#src/domain/work/workers.ts";
import type { DailyBudget } from "../policy/budget.ts";

/** All that a decision may know of the world besides the item. */
export interface Facts {
  now_ms: number;
  /** When the daemon started, or the machine last woke. No time before that is running time. */
  awake_since_ms: number;
  by: Author;
  slot_free: boolean;
  dependencies: Dependency[];
  daily: DailyBudget;
  must_fix: { unresolved: string[]; unanswered: boolean };
}

/** What a worker found out about the item's branch. */
export type BranchUpdate = Partial<
  Pick<
    WorkItem,
    | "worktree_path"
    | "base_sha"
    | "head_sha"
    | "mr"
    | "documents"
    | "prepared"
    | "unpushed"
    | "by_products"
    | "started_from"
    | "own_base"
    | "merged_sha"
    | "merged_head"
  >
>;

/** How a worker's round ended. */
export type RoundEnd =
  | TaskOutcome
  | { status: "waiting"; reason: string }
  | { status: "rate_limited"; reason: string; until_ms: number }
  | { status: "metered" }
  | { status: "gone" };

export type WorkerUpdate = Partial<
  Pick<Worker, "session_id" | "activity" | "memo" | "usage" | "report" | "quiet"> & { command_id: string }
>;

export type Input =
  // From callers.
  | { type: "start"; request: StartRequest; confined?: boolean }
  | { type: "raise_budget"; budget_usd: number | null }
  | { type: "defer_retry"; request: StartRequest }
  | { type: "pause"; now?: boolean }
  | { type: "unblock"; dependency?: string }
  /** `seen` is the node at which the caller saw the item. */
  | { type: "skip"; path?: string; note?: string; seen: string | null }
  | { type: "end"; tool: "complete_work_item" | "cancel_work_item" | "abandon_work_item"; reason: string }
  | { type: "approve"; gate: string; untested?: boolean }
  | { type: "reject"; gate: string; note: string; node?: string }
  | { type: "document_missing"; gate: string }
  | { type: "request_changes"; note: string; node?: string; files_nodes?: string[] }
  | { type: "reply" }
  | { type: "escalate"; message: string; new_thread: boolean }
  | { type: "progress"; progress: Progress }
  | { type: "edit"; field: keyof WorkItem; changes: Partial<WorkItem> }
  // From the scheduler.
  | { type: "tick" }
  | { type: "schedule" }
  // From the runner.
  | { type: "worker_update"; worker_id: string; update: WorkerUpdate }
  | {
      type: "round_ended";
      worker_id: string;
      round: number;
      end: RoundEnd;
      update?: WorkerUpdate;
      found?: BranchUpdate;
    }
  | { type: "found"; found: BranchUpdate }
  | { type: "work_left_out"; reason: string }
  | { type: "worker_halted"; worker_id: string }
  | { type: "worker_gone"; worker_id: string };

export type InputOf<Type extends Input["type"]> = Extract<Input, { type: Type }>;

/** What a caller is told of a decision, besides the item. */
export interface Note {
  paused_sessions?: string[];
  finishing?: string[];
  stopped?: string[];
  dropped?: string[];
  reply_agent?: boolean;
  target?: string;
  target_reason?: string;
  action?: "retried" | "rerun" | "queued";
}
