import type { InboxEntry } from "#src/domain/inbox/types.ts";
import type { Cleanup, SessionSetup, Stop } from "#src/domain/sessions/state.ts";
import type { ToolCall, ToolResult } from "#src/domain/sessions/transcript.ts";
import type { Mode } from "#src/domain/sessions/types.ts";
import type { Config } from "#src/runtime/config/schema.ts";
import type { Guide } from "../project/guides.ts";
import type { CacheTerms, FailureKind, ModelReply, ModelUsage } from "../providers/model.ts";

/** `cwd` is where a command was judged, and so where it has to run. */
export type Clearance = { cwd?: string; confinement?: ToolCall["confinement"] } & (
  | { decision: "allow" }
  | { decision: "deny"; reason: string }
  | {
      decision: "ask";
      reason: string;
      rules: string[];
      guarded?: boolean;
      into?: string;
      approval_id: string;
      expires_ms?: number;
    }
);

/** Everything that can happen to a session. */
export type Input =
  // From operations.
  | { type: "created"; forked_from?: string; prompt?: string }
  | { type: "unpause" | "resume" | "compact" | "close" | "ask_if_done" }
  /** `by_person`: the messages that the person has queued start the next turn at once. */
  | { type: "interrupt"; by_person?: boolean }
  | { type: "set_mode"; mode: Mode; cause: "command" | "answer" }
  | { type: "set_up"; changes: Partial<Pick<SessionSetup, "model" | "budget_usd">> }
  | { type: "allow_rules"; rules: string[] }
  | { type: "answered"; approval_id: string; answer: "allowed" | "denied" | "expired"; reason?: string }
  | { type: "block_dropped"; channel: string }
  | { type: "block_passed"; channel: string; recent: number[] }
  | { type: "blocked"; subagent_id: string; stop: Stop | undefined }
  // After a restart of the turn loop.
  | { type: "reloaded"; configured_mode: Mode; crashed: boolean }
  // From effects.
  | { type: "context_built"; system: string; tools: string; summary?: string; guides?: string[]; allow?: string[] }
  | { type: "compaction_deferred" | "metered" | "backoff_over" }
  | { type: "spent"; usage: ModelUsage; is_refresh?: boolean }
  | { type: "refreshed"; usage: ModelUsage; started_ms: number; context_from: number; moved: boolean }
  | { type: "replied"; reply: ModelReply; started_ms: number }
  | { type: "request_failed"; kind: FailureKind; reason: string; retry_after_ms?: number; rate_limited?: boolean }
  | { type: "checked"; call_id: string; clearance: Clearance }
  | { type: "call_ended"; result: ToolResult; sleeps?: boolean; ends?: boolean; guides?: Guide[] }
  | { type: "end_judged"; objection?: string }
  | { type: "cleaned"; cleanup: Cleanup }
  | { type: "halt"; stop: Stop };

export type InputOf<Type extends Input["type"]> = Input & { type: Type };

/** What has been charged so far, in dollars or what stands in for them. */
export interface Charges {
  /** To this session's account. */
  total: number;
  today: number;
  /** To all sessions outside work items. */
  all_today: number;
}

/** What the machine may know of the world. */
export interface Facts {
  now: number;
  day: string;
  /** Between 0 and 1, to spread retries. */
  random: number;
  limits: Config["limits"];
  contextWindow: number;
  /** Undefined where the prompt cache is not kept warm. */
  cache: CacheTerms | undefined;
  /** What its spend is filed under. */
  project: string;
  charges: Charges;
  inbox: readonly InboxEntry[];
  /** Whether a hook waits at `core.turn.end`. */
  endIsHooked: boolean;
  /** False where no rule, mode or hook could stand in a call's way, which saves a commit. */
  callsNeedChecking: boolean;
}
