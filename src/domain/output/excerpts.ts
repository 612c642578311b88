// The parts of a command's output that a model gets to see.
import type { Command, Excerpt } from "#src/domain/commands/types.ts";
import { FAILURE_HINT, failureLines } from "./failures.ts";
import { type Budget, cleanCut, fitEnd, fitStart, startOf } from "./fit.ts";
import type { KeptOutput, Stretch } from "./kept.ts";
import { render } from "./render.ts";

/** The room of a reply that may hold so many bytes of output. */
export const replyBudget = (bytes = 8000): Budget => ({ bytes, lines: Math.ceil(bytes / 40) });
const REPLY = replyBudget();

export interface Wanted {
  budget?: Budget;
  /** Its command failed, so the lines that name a failure are kept when the rest is cut. */
  failed?: boolean;
}

export const hasFailed = ({ ended_at, exit_code }: Command): boolean => ended_at !== null && exit_code !== 0;

/** Output this small costs less than a call to fetch its rest, so it is not cut for its number of lines. */
const SMALL_BYTES = 4000;
/** For the lines that say what was left out. */
const RESERVED: Budget = { bytes: 200, lines: 4 };
/** How much of each end of the omitted output is searched for failures, and how much of that is rendered at most. */
const SEARCHED_BYTES = 8 * 1024 * 1024;
const MAX_RENDERED_BYTES = 1024 * 1024;
/** The most raw output that is rendered for one part of a reply. */
const WINDOW_BYTES = 128 * 1024;

/** A stretch that more may follow ends before any character or sequence that is not whole yet. */
function whole({ offset, bytes }: Stretch, kept: KeptOutput, isFinal: boolean): Stretch {
  const end = offset + bytes.length;
  const isLast = end === kept.gapStart || (isFinal && end === kept.total);
  return { offset, bytes: isLast ? bytes : bytes.subarray(0, cleanCut(bytes, bytes.length)) };
}

function lenient(kept: KeptOutput, offset: number, budget: Budget): Budget {
  const isSmall = kept.total - offset <= Math.min(SMALL_BYTES, budget.bytes);
  return isSmall ? { ...budget, lines: Number.POSITIVE_INFINITY } : budget;
}

/** As much as fits, from `offset` on. Only what the cap dropped counts as omitted. */
export function page(kept: KeptOutput, offset: number, isFinal: boolean, budget: Budget = REPLY): Excerpt {
  const stretch = whole(kept.read(offset, WINDOW_BYTES), kept, isFinal);
  const { text, length } = fitStart(stretch.bytes, lenient(kept, offset, budget));
  return { output: text, next_offset: stretch.offset + length, omitted_bytes: Math.max(0, stretch.offset - offset) };
}

/** The end, with nothing from before `offset`. */
function tail(kept: KeptOutput, offset: number, isFinal: boolean, budget: Budget): Excerpt {
  const stretch = whole(kept.readEnd(offset, WINDOW_BYTES), kept, isFinal);
  const end = stretch.offset + stretch.bytes.length;
  const { text, length } = fitEnd(stretch.bytes, budget);
  return { output: text, next_offset: end, omitted_bytes: Math.max(0, end - length - offset) };
}

/** The last `lines` lines, as far as they fit. */
export function lastLines(kept: KeptOutput, offset: number, isFinal: boolean, lines: number, budget = REPLY): Excerpt {
  const stretch = whole(kept.readEnd(offset, WINDOW_BYTES), kept, isFinal);
  let start = stretch.bytes.length - 1;
  for (let count = 0; count < lines && start >= 0; count++)
    start = start > 0 ? stretch.bytes.lastIndexOf(10, start - 1) : -1;
  const from = stretch.offset + start + 1;
  const excerpt = tail(kept, from, isFinal, lenient(kept, from, budget));
  return { ...excerpt, omitted_bytes: excerpt.omitted_bytes + Math.max(0, from - offset) };
}

/** All from `offset` on, if it fits. */
function everything(kept: KeptOutput, offset: number, isFinal: boolean, budget: Budget): Excerpt | undefined {
  if (kept.total - offset > WINDOW_BYTES) return undefined;
  const all = tail(kept, offset, isFinal, lenient(kept, offset, budget));
  return all.omitted_bytes === 0 ? all : undefined;
}

/** The rendered blocks of a range that may name a failure. Of too many, the first and the last. */
function suspectText(kept: KeptOutput, from: number, to: number): string {
  const blocks: Buffer[] = [];
  for (let at = from; at < to; ) {
    if (at - from >= SEARCHED_BYTES) at = Math.max(at, to - SEARCHED_BYTES);
    const stretch = kept.read(at, Math.min(WINDOW_BYTES + 1, to - at));
    const bytes = startOf(stretch.bytes, WINDOW_BYTES);
    if (bytes.length === 0 || stretch.offset >= to) break;
    if (FAILURE_HINT.test(bytes.toString())) blocks.push(bytes);
    at = stretch.offset + bytes.length;
  }
  const half = MAX_RENDERED_BYTES / WINDOW_BYTES / 2;
  blocks.splice(half, blocks.length - 2 * half);
  return blocks.map((bytes) => render(bytes).slice(0, WINDOW_BYTES)).join("");
}

/** The shares of a budget that go to the start, to the lines that name a failure, and to the end. */
type Shares = [start: number, failures: number, end: number];

interface Parts {
  start: Excerpt;
  failures: string;
  end: Excerpt;
}

function inParts(kept: KeptOutput, offset: number, isFinal: boolean, budget: Budget, shares: Shares): Parts {
  const share = (index: 0 | 1 | 2): Budget => ({
    bytes: Math.floor(Math.max(budget.bytes - RESERVED.bytes, budget.bytes / 2) * shares[index]),
    lines: Math.ceil(Math.max(1, budget.lines - RESERVED.lines) * shares[index] - 0.5),
  });
  const start = shares[0]
    ? page(kept, offset, isFinal, share(0))
    : { output: "", next_offset: offset, omitted_bytes: 0 };
  const end = tail(kept, start.next_offset, isFinal, share(2));
  const omitted = shares[1] ? suspectText(kept, start.next_offset, start.next_offset + end.omitted_bytes) : "";
  const failures = failureLines(omitted, share(1));
  return { start, end, failures: failures && `[omitted lines that name a failure:]\n${failures}[…]\n` };
}

/** All from `offset` on if it fits, and otherwise the start and the end with a line that says how to get the rest. */
export function summary(kept: KeptOutput, offset: number, isFinal: boolean, wanted: Wanted = {}): Excerpt {
  const { budget = REPLY, failed } = wanted;
  const all = everything(kept, offset, isFinal, budget);
  if (all) return all;
  const named = failed ? inParts(kept, offset, isFinal, budget, [0.15, 0.45, 0.4]) : undefined;
  // The end gets more than the start, since that is where a run is summed up.
  const { start, failures, end } = named?.failures ? named : inParts(kept, offset, isFinal, budget, [0.36, 0, 0.64]);
  const omitted_bytes = start.omitted_bytes + end.omitted_bytes;
  if (omitted_bytes === 0) return { ...end, output: start.output + end.output };

  const dropped = kept.dropped > 0 ? `, ${kept.dropped} of them dropped by the cap` : "";
  const line = `[… ${omitted_bytes} bytes omitted${dropped}; shell_read with offset ${start.next_offset}, or grep …]`;
  const output = `${start.output}${start.output.endsWith("\n") ? "" : "\n"}${line}\n${failures}${end.output}`;
  return { output, next_offset: start.next_offset, omitted_bytes };
}

/** The last lines in view of a running command. A full-screen program's cannot be rendered from its last bytes alone. */
export function lastWords(kept: KeptOutput, budget: Budget): Excerpt {
  const view = tail(kept, 0, false, REPLY);
  return { ...view, output: fitEnd(Buffer.from(view.output), budget).text };
}

/** The end of an ended command's output, for a notice. `omitted_bytes` counts all that comes before that end. */
export function ending(kept: KeptOutput, budget: Budget, failed: boolean): Excerpt {
  const all = everything(kept, 0, true, budget);
  const named = failed && !all ? inParts(kept, 0, true, budget, [0, 0.6, 0.4]) : undefined;
  if (named?.failures) return { ...named.end, output: named.failures + named.end.output };
  return all ?? tail(kept, 0, true, budget);
}
