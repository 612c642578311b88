// Work items as callers see them.
import type { Usage } from "#src/domain/sessions/types.ts";
import type { Attachment, ItemStatus, Progress, WorkItem } from "./item.ts";
import type { PolicyOverride } from "./policy.ts";
import type { StopKind, SuggestedAction, Worker } from "./workers.ts";

export interface ItemSummary {
  id: string;
  title: string;
  repo: string;
  status: ItemStatus;
  current_node_id: string | null;
  pending_gate: string | null;
  progress: Progress | null;
  stop_kind?: StopKind;
  /** Present when the item waits for the person: the command that answers it. */
  next_command?: string;
}

export interface Dependency {
  id: string;
  title: string;
  status: ItemStatus;
}

export interface Item extends ItemSummary {
  description: string;
  next_node_id: string | null;
  /** The pending gate's document, relative to the worktree. */
  gate_artifact: string | null;
  worktree_path: string | null;
  branch: string;
  attachments: Pick<Attachment, "kind" | "path">[];
  usage: Usage;
  stop_reason?: string;
  suggested_action?: SuggestedAction;
  policy_override?: PolicyOverride;
  concerns?: string[];
  /** Whether an escalation turn is running. */
  escalating?: true;
  /** The gate whose approval waits for the tests to pass on changed code. */
  retesting?: string;
  slots?: { busy: number; limit: number };
  waiting_on?: Dependency[];
  /** How to merge a completed item's branch. */
  merge_command?: string;
}

/** The stored row with its frozen chain, as the command line prints it. */
export type FullItem = Omit<WorkItem, "template" | keyof Item> & Item;

export interface ItemDetail extends FullItem {
  /** Every worker that it has had, oldest first. */
  sessions: Worker[];
}

export interface WorkDocument {
  work_item_id: string;
  path: string;
  title: string;
  content: string;
  truncated: boolean;
}

export interface Filed {
  id: string;
  status: ItemStatus;
  title: string;
  /** The first gate, or null when the chain runs to its end by itself. */
  first_stop: string | null;
  repo_warning?: string;
  duplicate_warning?: string;
}

export interface ChainFault {
  file: string;
  line: number;
  cause: string;
}

export interface Merged {
  id: string;
  base_branch: string;
  commit: string;
  branch_kept: boolean;
  /** What the repo's setup and tests left in the worktree. */
  by_products?: string[];
  /** The folder with the worktree's files that the base branch does not hold. */
  kept_in?: string;
}
