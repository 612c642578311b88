// What hooks and Lua handlers are given, and which of them hear of it. Pure.

import { matchesGlob } from "#src/lib/globs.ts";
import { valueAt } from "#src/lib/objects.ts";
import { type EventRun, eventsOf } from "#src/runtime/protocol/event-log.ts";
import type { TriggerFiredEvent } from "./events.ts";
import { GATE_KINDS, GUARD_KINDS } from "./triggers.ts";
import type { HookSpec, Scalar } from "./types.ts";

/** An event that is no trigger comes in the same shape, with its type as `kind` and its payload as `data`. */
export interface HookEvent extends TriggerFiredEvent {
  type: string;
  /** Left out at a point that can refuse, where the hook runs beside the log. */
  seq?: number;
  time: string;
  session_id?: string;
  /** The session's directory. */
  cwd?: string;
  work_item_id?: string;
}

export type LoggedHookEvent = HookEvent & { seq: number };

export interface LocatedRun extends EventRun {
  cwd?: string;
}

export const COMPLETED = "triggers.hook_completed";

export function hookEventsOf(run: LocatedRun): LoggedHookEvent[] {
  const { type, time, session_id, work_item_id, cwd } = run;
  return eventsOf(run).map(({ seq, payload }) => {
    const { kind, source, intent, data, depth } =
      type === "triggers.fired"
        ? (payload as TriggerFiredEvent)
        : ({ kind: type, source: "bus", intent: "observe", data: payload } as TriggerFiredEvent);
    return { kind, source, intent, data, depth, type, seq, time, session_id, cwd, work_item_id };
  });
}

/** What an event is about, by which the daemon tells that hooks are going round in a circle. */
export function causeOf({ kind, seq, time, session_id, work_item_id, data }: HookEvent): string {
  const command = kind.startsWith("shell.") && data.command_id;
  // A session is told of these, and is not their cause.
  const scope = kind === "core.fs.change" || kind === "core.timer.tick" ? [] : [session_id, work_item_id];
  return [`#${seq ?? time}`, kind, ...scope, command].filter(Boolean).join(" ");
}

export function isGuardPoint(kind: string): boolean {
  return (GUARD_KINDS as readonly string[]).includes(kind);
}

export function pointsOf(globs: string[]): string[] {
  return GATE_KINDS.filter((kind) => globs.some((glob) => matchesGlob(glob, kind)));
}

/** Whether a turn waits for the hooks of every event of this kind, so that the log has nothing for them. */
export function isAlwaysGated(kind: string): boolean {
  return kind !== "core.turn.end" && (GATE_KINDS as readonly string[]).includes(kind);
}

/** Whether a turn waited for this event's hooks, so that the log must not bring it to them again. */
function wasGated({ kind, data }: HookEvent): boolean {
  return isAlwaysGated(kind) || (kind === "core.turn.end" && data.outcome === "done");
}

/** Each run of a hook adds a completion to the log, so those reach only a glob that asks for them. */
export function asksForCompletions(glob: string): boolean {
  return glob.startsWith("triggers.") && matchesGlob(glob, COMPLETED);
}

/** `canRefuse` is false for a listener that no turn waits for. */
export function hears(glob: string, event: HookEvent, canRefuse = true): boolean {
  if (event.seq === undefined) return matchesGlob(glob, event.kind);
  if (event.type === COMPLETED) return asksForCompletions(glob) && event.data.kind !== COMPLETED;
  if (matchesGlob(glob, event.kind)) return !(canRefuse && wasGated(event));
  return glob.startsWith("triggers.") && matchesGlob(glob, event.type);
}

function fits(wanted: Scalar, value: unknown): boolean {
  if (Array.isArray(value)) return value.some((item) => fits(wanted, item));
  return typeof wanted === "string" && typeof value === "string" ? matchesGlob(wanted, value) : wanted === value;
}

export function passesMatch(match: HookSpec["match"], data: unknown): boolean {
  return Object.entries(match).every(([path, values]) =>
    values.some((wanted) => fits(wanted, valueAt(data, path.split(".")))),
  );
}
