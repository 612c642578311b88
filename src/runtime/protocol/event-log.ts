import type { EventPayloads, EventType } from "./event-types.ts";
import { checkBlock, inflatedBytes, textsOf } from "./text-block.ts";

type TriggerFiredEvent = EventPayloads["triggers.fired"];

interface Scope {
  session_id?: string;
  work_item_id?: string;
}

export type NewEvent = { [Type in EventType]: Scope & { type: Type; payload: EventPayloads[Type] } }[EventType];

export type LoggedEvent = NewEvent & { seq: number; time: string };

/**
 * Consecutive events of one type, kind and scope. A run is serialised once, takes one row in the store, and reaches
 * subscribers as the same text.
 */
export interface NewRun extends Scope {
  type: EventType;
  /** The trigger kind, where the type is `triggers.fired`. */
  kind?: string;
  count: number;
  /** For triggers that differ only in `data.text`, which comes last: all that stands before it. Their lines leave it out. */
  prefix?: string;
  /** One JSON payload a line. */
  payloads: string;
  /** The texts as their publisher compressed them. Within the daemon, `payloads` is then empty. */
  block?: Uint8Array;
}

export interface EventRun extends NewRun {
  first_seq: number;
  time: string;
}

export interface EventPage {
  runs: EventRun[];
  /** The `after` that continues from here. */
  next: number;
  /** False once the page reaches the end of the log. */
  more: boolean;
  /** Set when retention has removed events after the reader's place: the last of them. */
  removed_upto?: number;
}

/** A longer string would go to the part of the heap that is dearest to collect. */
const MAX_RUN_CHARS = 64 * 1024;

function canJoin(run: NewRun, next: NewRun): boolean {
  return (
    run.type === next.type &&
    run.kind === next.kind &&
    run.session_id === next.session_id &&
    run.work_item_id === next.work_item_id &&
    run.prefix === next.prefix &&
    !run.block &&
    !next.block &&
    charsOf(run) + charsOf(next) <= MAX_RUN_CHARS
  );
}

/** The same events in as few runs as will hold them. */
export function joinRuns(runs: NewRun[]): NewRun[] {
  const joined: NewRun[] = [];
  let last: NewRun | undefined;
  for (const run of runs) {
    if (last && canJoin(last, run)) {
      last.payloads += `\n${run.payloads}`;
      last.count += run.count;
    } else {
      last = { ...run };
      joined.push(last);
    }
  }
  return joined;
}

export function toRuns(events: readonly NewEvent[]): NewRun[] {
  return joinRuns(
    events.map(({ type, session_id, work_item_id, payload }) => {
      const kind = type === "triggers.fired" ? payload.kind : undefined;
      return { type, kind, session_id, work_item_id, count: 1, payloads: JSON.stringify(payload) };
    }),
  );
}

/** The size of a run's payloads once each has its prefix back. */
export function charsOf({ count, prefix = "", payloads, block }: NewRun): number {
  return count * prefix.length + (block ? inflatedBytes(block) : payloads.length);
}

/** Each event of a run as JSON text, made without parsing its payload. */
export function eventLines(run: EventRun): string[] {
  const { first_seq, time, type, session_id, work_item_id, prefix = "", payloads } = run;
  const shared = `,${JSON.stringify({ time, type, session_id, work_item_id }).slice(1, -1)},"payload":${prefix}`;
  return payloads.split("\n").map((line, index) => `{"seq":${first_seq + index}${shared}${line}}`);
}

/** What follows `data.text` in a payload. */
const AFTER_TEXT = "}}";

/** Cuts texts into the groups that each make a run. */
export function groupTexts(texts: string[], charsBesideEach: number): string[][] {
  const groups: string[][] = [];
  for (let first = 0, end = 0; first < texts.length; first = end) {
    for (let chars = 0; chars < MAX_RUN_CHARS && end < texts.length; end++)
      chars += charsBesideEach + (texts[end] as string).length;
    groups.push(texts.slice(first, end));
  }
  return groups;
}

/** The `payloads` of triggers that share a prefix. */
export function textPayloads(texts: string[]): string {
  // An indented list has a text on each line, and one call is far cheaper than one for each.
  const lines = JSON.stringify(texts, null, 1).slice("[\n ".length, -"\n]".length);
  return lines.replaceAll(",\n ", `${AFTER_TEXT}\n`) + AFTER_TEXT;
}

/** Triggers that are all `model` but for their texts. `data.text` must be its last field, and empty. Refuses a bad block. */
export function triggerRuns(model: TriggerFiredEvent, texts: string[], blocks: Uint8Array[] = []): NewRun[] {
  const prefix = JSON.stringify(model).slice(0, -`""${AFTER_TEXT}`.length);
  const runOf = (count: number, payloads: string, block?: Uint8Array): NewRun => ({
    type: "triggers.fired",
    kind: model.kind,
    count,
    prefix,
    payloads,
    block,
  });
  return [
    ...groupTexts(texts, prefix.length).map((group) => runOf(group.length, textPayloads(group))),
    ...blocks.map((block) => runOf(checkBlock(block), "", block)),
  ];
}

function payloadsOf(run: NewRun): unknown[] {
  const { prefix, block } = run;
  const lines = (): string[] => run.payloads.split("\n");
  if (!prefix) return lines().map((line) => JSON.parse(line));
  const model: TriggerFiredEvent = JSON.parse(`${prefix}""${AFTER_TEXT}`);
  // Copies of the model would share this, and a reader may change what it is given.
  const json = typeof model.data.json === "object" && JSON.stringify(model.data.json);
  const texts = block ? textsOf(block) : lines().map((line) => JSON.parse(line.slice(0, -AFTER_TEXT.length)));
  return texts.map((text) => ({
    ...model,
    data: json ? { ...model.data, json: JSON.parse(json), text } : { ...model.data, text },
  }));
}

export function eventsOf(run: EventRun): LoggedEvent[] {
  const { first_seq, time, type, session_id, work_item_id } = run;
  return payloadsOf(run).map((payload, index) => {
    const event = { seq: first_seq + index, time, type, payload } as LoggedEvent;
    if (session_id) event.session_id = session_id;
    if (work_item_id) event.work_item_id = work_item_id;
    return event;
  });
}
