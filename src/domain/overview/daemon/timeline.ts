import { waitsFor } from "#src/domain/watches/describe.ts";
import { oneLine } from "#src/lib/wording.ts";
import { sessionOwner } from "#src/runtime/protocol/callers.ts";
import type { LoggedEvent } from "#src/runtime/protocol/event-log.ts";
import type { Store } from "#src/runtime/store/store.ts";
import { commandBadge } from "../badges.ts";
import type { Span, Timeline } from "../types.ts";
import { endOf } from "./pane.ts";
import { titleOf } from "./prompts.ts";

const TYPES = [
  "core.turn.start",
  "core.turn.end",
  "shell.started",
  "shell.exited",
  "permissions.asked",
  "permissions.answered",
];
const MAX_EVENTS = 400;
const MAX_WATCHES = 50;
const MAX_LABEL_CHARS = 200;

function spansOf(events: LoggedEvent[], isWaiting: boolean): Span[] {
  const spans: Span[] = [];
  const commands = new Map<string, Span>();
  const asks = new Map<string, Span>();
  let last: Span | undefined;
  const begin = (span: Omit<Span, "to">): Span => spans[spans.push({ ...span, to: null }) - 1] as Span;

  for (const { type, payload, time } of events) {
    if (type === "shell.started") {
      const { command: label, command_id } = payload;
      commands.set(command_id, begin({ kind: "command", label, tone: "busy", from: time, command_id }));
    } else if (type === "shell.exited") {
      Object.assign(commands.get(payload.command_id) ?? {}, { to: time, tone: commandBadge(payload).tone });
      commands.delete(payload.command_id);
    } else if (type === "permissions.asked") {
      asks.set(payload.approval_id, begin({ kind: "ask", label: "waiting for you", tone: "warn", from: time }));
    } else if (type === "permissions.answered") {
      Object.assign(asks.get(payload.approval_id) ?? {}, { to: time });
    } else if (type === "triggers.fired") {
      if (last) last.to = time;
      if (payload.kind === "core.turn.start") last = begin({ kind: "turn", label: "turn", tone: "busy", from: time });
      else {
        const isAsleep = commands.size > 0;
        last = begin({
          kind: "sleep",
          label: isAsleep ? "asleep" : "idle",
          tone: isAsleep ? "asleep" : "quiet",
          from: time,
        });
      }
    }
  }
  if (last?.kind === "sleep") {
    // A session that is done would otherwise seem to sleep for ever.
    if (isWaiting) Object.assign(last, { label: "asleep", tone: "asleep" });
    else spans.splice(spans.indexOf(last), 1);
  }
  return spans;
}

export function timelineOf(store: Store, session_id: string): Timeline {
  const { runs } = store.query("events.latest", { types: TYPES, session_id, after: 0, limit: MAX_EVENTS });
  const events = runs
    .reverse()
    .flatMap((run) => endOf(store, run, run.count))
    .slice(-MAX_EVENTS);
  const armed = store.query("watch.list", { owner: sessionOwner(session_id) }).slice(0, MAX_WATCHES);
  const watches: Timeline["watches"] = armed.map((watch) => {
    const { condition, subject: id, note } = watch;
    const line = condition.kind === "exit" && id ? store.query("command.get", id)?.record.command.command : note;
    return {
      label: oneLine(line || waitsFor(watch), MAX_LABEL_CHARS),
      subject: id ? { kind: "command", id } : undefined,
      due:
        condition.kind === "after" ? new Date(watch.progress?.position ?? condition.due_ms).toISOString() : undefined,
    };
  });
  return {
    title: titleOf(store, store.query("session.view", session_id)),
    spans: spansOf(events, watches.length > 0),
    watches,
  };
}
