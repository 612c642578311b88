// Finding the lines of a command's output that match a pattern, as it grows.
import type { OutputSource } from "#src/domain/commands/types.ts";
import { clip } from "#src/lib/wording.ts";
import { cleanCut } from "./fit.ts";
import { KeptOutput } from "./kept.ts";
import { compilePattern } from "./pattern.ts";
import { render } from "./render.ts";

/**
 * Small, because cursor movement can make a block render as far more, and because V8 takes six times as long for each
 * byte of a string of 128 KiB. A longer line is tried in pieces.
 */
const BLOCK_BYTES = 120 * 1024;
const MAX_BYTES_PER_CALL = 8 * 1024 * 1024;
const MAX_LINE_CHARS = 500;
const CONTEXT = { bytes: 4096, before: 2, after: 12 };
const KEPT_AT_EACH_END = 8;
const NEWLINE = 10;

export interface MatchQuery {
  source: OutputSource;
  pattern: string;
  offset: number;
  /** Count every match, and not only give the first with the lines around it. */
  all: boolean;
  /** Try a last line that has no end yet. */
  unfinished: boolean;
}

export interface Matches {
  count: number;
  lines: string[];
  /** The end of the last line that matched. */
  matched_to?: number;
  next_offset: number;
  /** What the output cap had overwritten. */
  missed_bytes: number;
  has_more: boolean;
  total: number;
}

/** The line around a match, cut so that the match is in it. */
export function lineAt(text: string, index: number): string {
  const start = index === 0 ? 0 : text.lastIndexOf("\n", index - 1) + 1;
  const end = text.indexOf("\n", index);
  const from = Math.max(start, index - MAX_LINE_CHARS / 2);
  return clip(
    `${from > start ? "…" : ""}${text.slice(from, end < 0 ? undefined : end)}`,
    MAX_LINE_CHARS,
  ).toWellFormed();
}

/** The lines of a block that match, each with where it starts and where the next does. */
export function* matchesIn(bytes: Buffer, pattern: RegExp): Generator<{ start: number; end: number; line: string }> {
  if (!pattern.test(render(bytes))) return;
  for (let start = 0, end = 0; start < bytes.length; start = end) {
    end = bytes.indexOf(NEWLINE, start) + 1 || bytes.length;
    const text = render(bytes.subarray(start, end)).replace(/\n$/, "");
    const match = pattern.exec(text);
    if (match) yield { start, end, line: lineAt(text, match.index) };
  }
}

function withContext(kept: KeptOutput, start: number, end: number, line: string): string[] {
  const linesOf = (from: number, to: number): string[] => {
    const { offset, bytes } = kept.read(from, to - from);
    const text = offset === from ? render(bytes.subarray(0, cleanCut(bytes, bytes.length))).replace(/\n$/, "") : "";
    return text ? text.split("\n").map((each) => clip(each, MAX_LINE_CHARS)) : [];
  };
  const before = linesOf(Math.max(0, start - CONTEXT.bytes), start).slice(-CONTEXT.before);
  return [...before, line, ...linesOf(end, end + CONTEXT.bytes).slice(0, CONTEXT.after)];
}

/** Of many lines, those at each end. */
export function firstAndLast(lines: string[]): string[] {
  if (lines.length <= 2 * KEPT_AT_EACH_END + 1) return lines;
  return [...lines.slice(0, KEPT_AT_EACH_END), "…", ...lines.slice(-KEPT_AT_EACH_END)];
}

/** Every block is read into this, since nothing of one outlasts its search. */
let room: Buffer | undefined;

/** `guard` runs the work that a bad pattern can make endless. */
export function matchLines(
  { source, pattern, offset, all, unfinished }: MatchQuery,
  guard: <Result>(work: () => Result) => Result = (work) => work(),
): Matches {
  const expression = compilePattern("output", pattern);
  room ??= Buffer.allocUnsafe(BLOCK_BYTES);
  return KeptOutput.with(source, (kept) => {
    const { total } = kept;
    const result: Matches = { count: 0, lines: [], next_offset: offset, missed_bytes: 0, has_more: false, total };
    while (result.next_offset < total && !result.has_more) {
      const { offset: at, bytes } = kept.read(result.next_offset, BLOCK_BYTES, room);
      result.missed_bytes += at - result.next_offset;
      const isLast = at + bytes.length === total;
      const lineEnd = bytes.lastIndexOf(NEWLINE) + 1;
      const settled = lineEnd > 0 || isLast ? lineEnd : cleanCut(bytes, bytes.length) || bytes.length;
      const block = bytes.subarray(0, isLast && unfinished ? bytes.length : settled);
      const found = guard(() => {
        const matches = matchesIn(block, expression);
        return all ? [...matches] : [matches.next().value].filter(Boolean);
      });
      const last = found.at(-1);
      result.next_offset = at + Math.max(settled, last?.end ?? 0);
      result.has_more = !isLast && result.next_offset - offset >= MAX_BYTES_PER_CALL;
      if (last) {
        result.count += found.length;
        result.matched_to = at + last.end;
        if (!all) return { ...result, lines: withContext(kept, at + last.start, at + last.end, last.line) };
        result.lines = firstAndLast([...result.lines, ...found.map(({ line }) => line)]);
      }
      if (isLast || (bytes.length === 0 && at === offset)) break;
    }
    return result;
  });
}
