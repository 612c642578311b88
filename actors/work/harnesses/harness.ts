import type { Effort } from "#src/domain/sessions/types.ts";
import type { Worker } from "#src/domain/work/workers.ts";
import type { Runtime } from "#src/runtime/actor/runtime.ts";
import type { Caller } from "#src/runtime/protocol/callers.ts";
import type { WorkerUpdate } from "../engine/inputs.ts";
import type { Permissions } from "../policy/rules.ts";

/** What may be stored on a worker while it runs. `memo` is merged, and `usage` is the total over all its rounds. */
export type LiveUpdate = Omit<WorkerUpdate, "report">;

/** A worker, and the means to act as it. */
export interface WorkerContext {
  runtime: Runtime;
  /** As it stood when this call began. */
  worker: Worker;
  /** Start everything as this caller: it holds the worker's identity, worktree, environment and sandbox. */
  caller: Caller;
  /** The same for the same `name` of the same round, however often the daemon restarts. */
  requestId(name: string): string;
  /** Resolves once it is on disk. */
  record(news: LiveUpdate): Promise<void>;
}

/** One round of an agent task. */
export interface Launch extends WorkerContext {
  /** Aborts when the worker is paused or ended. Stop waiting and throw; `halt` or `end` follows. */
  signal: AbortSignal;
  /** Stored with the round's end, which spares it a commit of its own. */
  finalUpdate: LiveUpdate;
  /** Standing instructions, for a system prompt. They say how to report the result. */
  instructions: string;
  /** The whole task, for a new conversation. */
  prompt: string;
  /** What to say instead when an earlier round's conversation goes on. */
  followUp: string;
  /** Undefined leaves it to the harness. */
  model: string | undefined;
  effort: Effort | undefined;
  permissions: Permissions;
  /** The item's branch, which is all that a `git-push` grant covers. */
  branch: string;
  /** The branches and commits onto which it may have to be rebased. */
  bases: string[];
  /** The repo's setup and test commands, which a worker may always run. */
  repoCommands: string[];
  /** The repo's `allow` rules. */
  repoRules: string[];
  /** What it must be able to change in order to work and commit, the worktree first. */
  writable: string[];
  /** A private folder that the worker can write to, in a sandbox too. `$WAKEFUL_RESULT_PATH` lies in it. */
  folder: string;
  /** Whether the agent still owes its result. */
  owesResult(): boolean;
  hasReported(): boolean;
}

export type AgentEnd =
  /** The runner reads the result, and fails the task if there is none. */
  | { kind: "finished"; last_text: string; files_read?: string[] }
  | { kind: "rate_limited"; until_ms: number; reason: string }
  /** The conversation of its earlier rounds was closed, so the task needs a new agent. */
  | { kind: "gone" }
  /** `work_meter` refused its next request. */
  | { kind: "metered" }
  | { kind: "stopped"; stop: "config" | "infra"; reason: string };

export interface Harness {
  /** Through the `report_result` tool, or by writing `$WAKEFUL_RESULT_PATH`. */
  reports: "tool" | "file";
  /** After a restart it is called again for the same round, and must find its agent, not start another. */
  run(launch: Launch): Promise<AgentEnd>;
  /** Stops the agent, and keeps its conversation for a later round. Safe to repeat, and if nothing was started. */
  halt(context: WorkerContext): Promise<void>;
  /** Ends the agent for good, with all that it started. Safe likewise. */
  end(context: WorkerContext): Promise<void>;
}
