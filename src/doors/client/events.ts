import type { Input } from "#src/runtime/operations/index.ts";
import { type EventPage, type EventRun, eventsOf, type LoggedEvent } from "#src/runtime/protocol/event-log.ts";
import { hasLz4 } from "#src/runtime/protocol/text-block.ts";
import type { Client } from "./client.ts";

export type EventQuery = Omit<Input<"follow_events">, "wait" | "limit" | "blocks"> & {
  /** Keep waiting at the end of the log. */
  follow?: boolean;
  signal?: AbortSignal;
  /** Called when retention has removed events that this reader had not reached. By default it is a process warning. */
  onGap?(gap: Gap): void;
};

/** Events after `after` and up to `upto` may be missing. */
export interface Gap {
  after: number;
  upto: number;
}

export function gapText({ after, upto }: Gap): string {
  return `retention has removed events between ${after} and ${upto}, which were not read`;
}

/** Returns what says, for each page in turn, whether there is a new gap. A reader from 0 asked for what is kept. */
export function gapFinder(start: number): (page: EventPage) => Gap | undefined {
  let after = start;
  let known = 0;
  return ({ removed_upto: upto = 0, next }) => {
    const gap = after > 0 && upto > known ? { after, upto } : undefined;
    known = Math.max(known, upto);
    after = next;
    return gap;
  };
}

/** The log in batches, as it is stored. It resumes by sequence number, so a daemon's restart loses and repeats none. */
export async function* eventRuns(
  client: Client,
  { follow = false, signal, onGap = (gap) => process.emitWarning(`wakeful: ${gapText(gap)}`), ...filter }: EventQuery,
): AsyncGenerator<EventRun[]> {
  const gapBefore = gapFinder(filter.after ?? 0);
  for (let after = filter.after, blocks = true; ; ) {
    const page = await client.call("follow_events", { ...filter, after, wait: follow, blocks }, { signal });
    if (page.runs.some(({ block }) => block) && !hasLz4()) {
      // The daemon inflates them instead.
      blocks = false;
      continue;
    }
    const gap = gapBefore(page);
    if (gap) onGap(gap);
    if (page.runs.length > 0) yield page.runs;
    if (!follow && !page.more) return;
    after = page.next;
  }
}

export async function* events(client: Client, query: EventQuery = {}): AsyncGenerator<LoggedEvent> {
  for await (const runs of eventRuns(client, query)) for (const run of runs) yield* eventsOf(run);
}
