import { hasEnded } from "#src/domain/work/item.ts";
import type { Item } from "#src/domain/work/views.ts";
import type { Client } from "#src/doors/client/client.ts";
import { eventRuns } from "#src/doors/client/events.ts";
import { oneLine, spaced, timeOfDay } from "#src/lib/wording.ts";
import { eventsOf, type LoggedEvent } from "#src/runtime/protocol/event-log.ts";
import { printEither, printJson, printLine } from "../terminal/output.ts";
import { style } from "../terminal/style.ts";
import { showBriefly } from "./show.ts";

const MAX_LINE_CHARS = 200;

/** Undefined for an event that tells a person nothing new. */
function describe({ type, payload }: LoggedEvent): string | undefined {
  const brief = (text: string | undefined): string => (text ? `: ${oneLine(text, MAX_LINE_CHARS)}` : "");
  switch (type) {
    case "node_started":
      return style("bold", payload.node_id);
    case "task_started":
      return `  ${payload.path} ${payload.round > 0 ? "goes on" : "started"}`;
    case "task_ended":
      return `  ${payload.path} ${style(payload.status === "done" ? "green" : "red", payload.status)}${brief(payload.summary)}`;
    case "plan_progress":
      return `  task ${payload.task} of ${payload.total}${brief(payload.title)}`;
    case "fix_cycle_started":
      return `  repair ${payload.attempt} of ${payload.max_attempts}${brief(payload.findings.join("; "))}`;
    case "node_skipped":
      return `  ${payload.path} skipped${brief(payload.note)}`;
    case "gate_approved":
      return `  ${style("green", "approved")} (${payload.by})`;
    case "gate_rejected":
      return `  ${style("red", "rejected")} (${payload.by})${brief(payload.note)}`;
    case "work_item_stopped":
      return `  ${style("red", `stopped (${payload.kind})`)}${brief(payload.reason)}`;
    case "permissions.asked":
      return `  ${style("yellow", "asks")}${brief(payload.summary)}`;
    case "work_item_status":
      return ["active", "needs_human"].includes(payload.to) ? undefined : spaced(payload.to) + brief(payload.reason);
    default:
      return undefined;
  }
}

/** Follows an item until it needs the person or ends. With `follow`, only until it ends. */
export async function watch(client: Client, given: string | undefined, follow: boolean, json: boolean): Promise<void> {
  const { seq: after } = await client.call("events_head", {});
  let item = await client.call("get_work_item", { work_item_id: given });
  const { id: work_item_id } = item;
  const rests = ({ status, next_command }: Item): boolean => status === "paused" || next_command !== undefined;
  const isOver = (): boolean => hasEnded(item.status) || (!follow && rests(item));

  if (!isOver()) {
    if (!json)
      printLine(style("dim", `Following ${item.title}, now ${spaced(item.status)}. Ctrl-C leaves it running.`));
    let seen = after;
    const print = (events: LoggedEvent[]): void => {
      for (const event of events) {
        const text = json ? undefined : describe(event);
        if (json) printJson(event);
        else if (text) printLine(`${style("dim", timeOfDay(event.time))} ${text}`);
        seen = event.seq;
      }
    };
    for await (const runs of eventRuns(client, { work_item_id, after, follow: true })) {
      print(runs.flatMap(eventsOf));
      if (!runs.some(({ type }) => type.startsWith("work_item_"))) continue;
      item = await client.call("get_work_item", { work_item_id });
      if (isOver()) break;
      if (!json && runs.some(({ type }) => type === "work_item_needs_human")) printLine(showBriefly(item));
    }
    // The item may have got ahead of the events that were printed.
    for await (const runs of eventRuns(client, { work_item_id, after: seen })) print(runs.flatMap(eventsOf));
  }
  printEither(json, item, showBriefly(item));
}
