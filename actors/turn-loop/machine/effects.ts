import type { Cleanup, OpenCall, SessionState } from "#src/domain/sessions/state.ts";
import type { Approval } from "#src/domain/sessions/types.ts";
import { mayKeepWarm } from "./cache.ts";

/**
 * Work outside the store. After a crash each is started again:
 * - `build_context`, `meter`, `request`, `sleep`, `check`, `expire` and `judge_end` are done afresh. A model request may so be
 *   paid for twice, and a hook may run twice.
 * - `run` re-attaches by its request id. Calls that cannot were given an outcome-unknown result on reload.
 * - `clean` is safe to repeat, and `keep_warm` costs at most one refresh more.
 */
export type Effect =
  | { do: "build_context" | "meter" | "request" | "judge_end" | "keep_warm" }
  | { do: "sleep"; until_ms: number }
  /** `isAlone` when no other call of its reply is open. */
  | { do: "check"; open: OpenCall; isAlone: boolean }
  | { do: "run"; open: OpenCall }
  | { do: "expire"; approval: Approval }
  | { do: "clean"; cleanup: Cleanup };

function effectsOfCall(open: OpenCall, rulesVersion: number, isAlone: boolean): [string, Effect][] {
  const { request_id } = open;
  switch (open.stage) {
    case "queued":
      return [];
    case "checking":
      return [[`check ${request_id} ${rulesVersion}`, { do: "check", open, isAlone }]];
    case "asking":
      return open.approval.expires_at
        ? [[`expire ${open.approval.id}`, { do: "expire", approval: open.approval }]]
        : [];
    case "running":
      return [[`run ${request_id}`, { do: "run", open }]];
  }
}

function effectsOfPhase({ phase, decisions, rules_version }: SessionState): [string, Effect][] {
  switch (phase.is) {
    case "framing":
      return [[`build_context ${decisions}`, { do: "build_context" }]];
    case "metering":
      return [[`meter ${decisions}`, { do: "meter" }]];
    case "requesting":
      return [[`request ${decisions}`, { do: "request" }]];
    case "ending":
      return [[`judge_end ${decisions}`, { do: "judge_end" }]];
    case "backoff":
      return [[`sleep ${decisions}`, { do: "sleep", until_ms: phase.until_ms }]];
    case "calling":
      return phase.calls.flatMap((open) => effectsOfCall(open, rules_version, phase.calls.length === 1));
    case "idle":
    case "between":
    case "paused":
    case "closed":
      return [];
  }
}

/** The effects that a committed state needs, by key. One that runs is aborted once its key is no longer here. */
export function pendingEffects(state: SessionState): Map<string, Effect> {
  const cleanups = state.cleanups.map((cleanup): [string, Effect] => [
    JSON.stringify(cleanup),
    { do: "clean", cleanup },
  ]);
  const pending = new Map([...effectsOfPhase(state), ...cleanups]);
  if (mayKeepWarm(state))
    pending.set(`keep_warm ${state.context?.cache?.used_ms} ${state.phase.is}`, { do: "keep_warm" });
  return pending;
}
