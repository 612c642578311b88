import type { NewEvent } from "#src/runtime/protocol/event-log.ts";
import type { TriggerFiredEvent } from "./events.ts";

/** For the names of webhooks and schedules, which appear in kinds and in URLs. */
export const TRIGGER_NAME = /^[\p{L}\p{N}_][\p{L}\p{M}\p{N}_.-]{0,99}$/u;
export const TRIGGER_NAME_RULE = "must be at most 100 letters, digits, dots, dashes and underscores";

/** The points at which a hook that fails refuses. */
export const GUARD_KINDS = ["core.tool.pre", "core.subagent.pre"] as const;
/** The points at which a turn waits for its hooks, which can refuse. */
export const GATE_KINDS = [...GUARD_KINDS, "core.compaction.gate", "core.turn.end"] as const;

/** How long a chain may be in which each event is fired by a hook or handler of the one before. */
export const MAX_CHAIN_DEPTH = 8;
/** Of tables and lists in a trigger's data. */
export const MAX_NESTING = 100;
export const MAX_TRIGGER_CHARS = 1024 * 1024;
/** Set in a hook's environment, to the depth of whatever it fires. It also marks the hook's calls as not a person's. */
export const HOOK_MARKER = "WAKEFUL_HOOK_DEPTH";
/** Set in a hook's environment, to a mark of its event, the event's kind and the ids in it, with spaces between. */
export const HOOK_CAUSE = "WAKEFUL_HOOK_CAUSE";

/** The cursors of the event-sources actor. */
export const SOURCE_CURSORS = { app: "source app", routing: "source routing", commands: "source commands" } as const;

export function fired(payload: TriggerFiredEvent, session_id?: string): NewEvent {
  return { type: "triggers.fired", session_id, payload };
}

export function nestsWithin(value: unknown, levels: number): boolean {
  if (typeof value !== "object" || value === null) return true;
  return levels > 0 && Object.values(value).every((inner) => nestsWithin(inner, levels - 1));
}
