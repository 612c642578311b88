export const MODES = ["read-only", "ask", "edit", "contained", "auto"] as const;
export type Mode = (typeof MODES)[number];

export const MODE_DESCRIPTIONS: Record<Mode, string> = {
  "read-only": "Reads, and changes nothing",
  ask: "Asks before each edit or command that may change something",
  edit: "Edits the project unasked, and asks before commands",
  contained: "Edits the project, and runs commands in the sandbox, unasked",
  auto: "Never asks",
};

export const EFFORTS = ["none", "low", "medium", "high", "xhigh", "max"] as const;
export type Effort = (typeof EFFORTS)[number];

export const SESSION_STATUSES = ["running", "waiting", "idle", "needs_approval", "paused", "closed"] as const;
export type SessionStatus = (typeof SESSION_STATUSES)[number];

export interface Usage {
  /** Includes tokens read from the cache and written to it. */
  input_tokens: number;
  output_tokens: number;
  /** Null when the model's price is not known. */
  cost_usd: number | null;
}

export interface CacheUsage {
  /** The share of input that was read from the cache, refreshes aside. Null before any request. */
  cache_hit_rate: number | null;
  /** Requests that only kept the cache warm, and their part of `cost_usd`. */
  refreshes: number;
  refresh_usd: number;
}

/** The cost is that of the requests whose price is known, or null if all that cost anything are unpriced. */
export type SpendRow = {
  name: string;
  input_tokens: number;
  output_tokens: number;
  cost_usd: number | null;
} & CacheUsage;

/** The latest 30 days with any spend, newest first, and the 30 dearest projects and models. */
export type SpendBreakdown = Record<"by_day" | "by_project" | "by_model", SpendRow[]>;

/** Why a session is paused: `meter` is a refusal by the operation that its opener named. */
export type StopKind =
  "budget" | "rounds" | "repetition" | "wake_loop" | "meter" | "provider" | "context" | "storage" | "crash";

/** `capped`: hooks objected to its end too often. `unanswered`: the model refused, or gave no whole reply. */
export type TurnOutcome = "done" | "interrupted" | "capped" | "unanswered";

/** A message that the model has not been given yet. */
export interface QueuedMessage {
  id: number;
  /** Its first 1,000 characters. */
  text: string;
  /** Who sent it, unless a person did. */
  from?: string;
}

export interface Session {
  id: string;
  name: string | null;
  /** The start of its first prompt. */
  title?: string;
  cwd: string;
  model: string;
  mode: Mode;
  status: SessionStatus;
  watches: number;
  usage: Usage & CacheUsage;
  /** How many tokens its context holds, and at how many it is compacted. */
  context?: { tokens: number; compacts_at: number };
  last_text: string;
  /** Why its last turn ended without an answer. */
  no_answer?: string;
  /** Oldest first. Left out when there is none. */
  queued?: QueuedMessage[];
  stop_reason?: string;
  stop_kind?: StopKind;
  /** The agent's own `<cp:status>` line. */
  status_line?: string;
  /** Set while a failed model request waits to be sent again. */
  retry?: { reason: string; attempt: number; at: string; rate_limited: boolean };
  parent_id?: string;
  work_item_id?: string;
  /** How many entries its history has. */
  entries: number;
  created_at: string;
  updated_at: string;
}

/** A tool call that waits for a person's answer. */
export interface Approval {
  id: string;
  session_id: string;
  /** As in the history of that session. */
  call_id?: string;
  tool: string;
  input: unknown;
  /** For `shell_write`, the command that the text would go to. */
  into?: string;
  /** The call in one line. */
  summary: string;
  reason: string;
  /** What an answer "for the session" allows from then on. */
  rules: string[];
  /** It touches credentials or what runs later, or cannot be seen not to. 0.1.0 did not record this. */
  guarded?: boolean;
  created_at: string;
  expires_at: string | null;
}
