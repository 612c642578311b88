// What the turn loop stores about a session. With the history, it is all that is needed to carry on after a restart.
import type { Notice } from "#src/domain/inbox/types.ts";
import type { Sandbox, WorkBinding } from "#src/runtime/protocol/callers.ts";
import type { ToolCall } from "./transcript.ts";
import type { Approval, Effort, Mode, StopKind, TurnOutcome } from "./types.ts";

export interface Stop {
  kind: StopKind;
  reason: string;
}

/** A tool call that has no result yet. */
export type OpenCall = { call: ToolCall; request_id: string } & (
  | { stage: "queued" | "checking" | "running" }
  | { stage: "asking"; approval: Approval }
);

export type Phase =
  | { is: "idle" }
  /** A safe point, where `advance` picks the next phase. It is never stored. */
  | { is: "between" }
  /** Building a fresh context; from a summary of the old one, if there is one. */
  | { is: "framing" }
  | { is: "metering" }
  | { is: "requesting" }
  | { is: "backoff"; until_ms: number }
  | { is: "calling"; calls: OpenCall[] }
  /** Waiting for the hooks of `core.turn.end`. */
  | { is: "ending" }
  | { is: "paused"; stop: Stop }
  | { is: "closed" };

/** What is left to do outside the store after an interruption or a close. Each is safe to repeat. */
export type Cleanup =
  | { do: "stop_command"; id: string }
  | { do: "close_subagent"; id: string }
  | { do: "remove_draft"; path: string }
  | { do: "release" };

/** How another actor sets up a session that works for it. */
export interface Brief {
  instructions?: string;
  tools: string[];
  allow: string[];
  deny: string[];
  /** In mode `contained`: the folders that commands may change, and rules for those that keep the network. */
  writable?: string[];
  networked?: string[];
  /** Those of `allow` that cover a call with `unconfined` too. */
  unconfined?: string[];
  allowed_tools?: string[];
  deny_tools: string[];
  effort?: Effort;
  meter?: string;
}

/** What a subagent or a fork takes over from the session that it comes from. */
export interface SessionSetup {
  cwd: string;
  model: string;
  mode: Mode;
  /** Rules that a person allowed for the session. */
  allow: string[];
  /** A total, in place of the configured daily budget of a session. */
  budget_usd?: number;
  sandbox?: Sandbox;
  work?: WorkBinding;
  brief?: Brief;
}

export interface Round {
  started_ms: number;
  /** One for each call that has ended, with its result. */
  digests: string[];
  /** A call asked to end the turn, with `then_sleep`. */
  sleeps?: boolean;
  /** A call was the turn's last word, such as `report_result`. False if another's result must be seen first. */
  ends?: boolean;
  failed?: boolean;
  /** A call did nothing but wait. */
  waited?: boolean;
}

export interface RecentRounds {
  /** Oldest first. */
  digests: string[];
  /** How many rounds in a row only repeated one of them. */
  repeats: number;
  ended_ms: number;
  /** Since the last round ended: a digest of the exits that the model was told of, and how long it slept. */
  exits?: string;
  slept_ms?: number;
}

export interface Turn {
  rounds: number;
  objections: number;
  /** Replies in a row that ran out of room. */
  cut_offs: number;
  /** Whether a person is likely to be looking on. */
  attended: boolean;
  /** The last reply was empty, and the model has been asked to go on. */
  was_empty?: boolean;
  /** What has come of the last reply's calls so far. */
  round?: Round;
  /** Of the failed requests since the last one that worked. */
  failures?: { count: number; waited_ms: number; reason: string; rate_limited: boolean };
}

/** The provider's cache of a context that is large enough to be worth keeping. */
export interface CacheState {
  /** The size of the last request's prompt. */
  tokens: number;
  /** When the last request began, and when the last request or refresh did. */
  requested_ms: number;
  used_ms: number;
  /** Spent on refreshes since the last request. */
  refresh_usd: number;
  /** What the one-hour cache would have saved so far. */
  hour_saving_usd: number;
  ttl?: "1h";
  /** Some usage has shown that the provider caches. */
  is_shown: boolean;
  /** A refresh has missed, so no more are sent. */
  missed?: true;
}

export interface ContextState {
  /** Index of the entry that began it. */
  from: number;
  /** As the provider last counted them, plus an estimate for what came since. */
  tokens: number;
  replies: number;
  /** What its prompt, tools and summary take, which no compaction can save. */
  opening_tokens?: number;
  compacts_at?: number;
  cache?: CacheState;
  /** The paths of the guides that it holds. */
  guides?: string[];
  /** Rules that let it read the person's own skills that it lists. */
  allow?: string[];
}

export interface SessionState extends SessionSetup {
  id: string;
  name: string | null;
  title?: string;
  /** The session at the top of its subagents. */
  root_id: string;
  /** The session whose budget it spends: its own, unless an agent started it. */
  account_id: string;
  parent?: { id: string; name: string };
  depth: number;
  created_ms: number;
  updated_ms: number;

  phase: Phase;
  /** Counts the phases that `advance` has picked, to tell a phase from the same one entered again. */
  decisions: number;
  turn?: Turn;
  /** How many turns have begun. */
  turns?: number;
  recent?: RecentRounds;
  cleanups: Cleanup[];
  /** How many entries the history has. */
  entries: number;
  context?: ContextState;
  /** `asked` and `full` may be put off by a hook; `overflow` may not. */
  compaction?: "asked" | "full" | "overflow";
  /** Set when a hook has put compaction off, until the next reply. */
  compaction_deferred?: boolean;
  /** Contexts in a row that overflowed before their first reply. */
  overflows: number;
  /** The history ends with something that the model has not answered. */
  reply_owed: boolean;
  /** The history ends with a message that no request has carried yet. */
  unsent: boolean;
  /** The meter has cleared the next request. */
  metered?: boolean;
  /** Wakeful's own notices for the next request. They wait here because none may come between a call and its result. */
  untold?: Notice[];
  /** The model has yet to be told of the mode. */
  mode_untold?: boolean;
  /** Counts changes of the mode and the rules, so that a check made under the old ones is dropped. */
  rules_version: number;
  has_replied: boolean;
  /** The last request's price was not known. */
  unpriced?: boolean;
  /** The subagents that it waits for and that are paused, by id. */
  blocked: Record<string, Stop>;
  /** How its last turn ended. */
  outcome?: TurnOutcome;
  /** Why the model's last reply was no answer. */
  no_answer?: string;
  /** It ended its turn with `then_sleep`, or said that it only waits. */
  asleep?: boolean;
  /** A subagent with watches outstanding has been asked whether it is done, and nothing has happened since. */
  asked_if_done?: boolean;
  /** When it was last woken by something other than a person. */
  wakes_ms: number[];
  /** When blocks last passed each channel's rate cap. */
  passed_ms: Record<string, number[]>;
  /** Blocks dropped by each channel's rate cap since the last one that passed. */
  dropped: Record<string, number>;
  /** Crashes of the turn loop since this session last made progress. */
  crashes: number;
  last_text: string;
  status_line?: string;
}

/** `charge` is what budgets count: the cost, or what stands in for it where the price is not known. */
export interface Spend {
  input_tokens: number;
  output_tokens: number;
  cost_usd: number | null;
  charge: number;
  /** Input tokens that were read from the cache, and that were not. Refreshes count in neither. */
  cached_tokens: number;
  uncached_tokens: number;
  refreshes: number;
  refresh_usd: number;
}

/** Why a session stands still: for a reason of its own, or of a subagent that it waits for. */
export function stopOf({ phase, blocked }: SessionState): Stop | undefined {
  return phase.is === "paused" ? phase.stop : Object.values(blocked)[0];
}
