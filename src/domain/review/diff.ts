// Reads the unified diffs that git prints. It uses nothing of Node's, so the page can use it too.
import type { DiffSide } from "./types.ts";

export interface DiffLine {
  /** `\` is git's note that the line before has no line break. */
  mark: " " | "+" | "-" | "\\";
  /** Without the mark or the line feed. The carriage return of a CRLF file stays. */
  text: string;
  /** Its number on each side that it is on. */
  old: number | null;
  new: number | null;
}

export interface Hunk {
  header: string;
  lines: DiffLine[];
}

export interface FileDiff {
  /** The new name; of a deleted file, the old. */
  path: string;
  old_path: string;
  status: "added" | "modified" | "deleted" | "renamed";
  binary: boolean;
  hunks: Hunk[];
}

const FILE_START = "diff --git ";
const ESCAPES: Record<string, string> = { a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" };

/** Git quotes an odd name as C would, with octal escapes for bytes. */
function unquote(name: string): string {
  if (!name.startsWith('"')) return name;
  return name.slice(1, -1).replace(/((?:\\[0-7]{3})+)|\\(.)/gs, (_, octal: string | undefined, letter: string) => {
    if (!octal) return ESCAPES[letter] ?? letter;
    return new TextDecoder().decode(Uint8Array.from(octal.slice(1).split("\\"), (byte) => Number.parseInt(byte, 8)));
  });
}

/** The line holds the same name twice, unless the file was renamed, and then later lines give both. */
function startFile(line: string): FileDiff {
  const names = line.slice(FILE_START.length);
  const path = unquote(names.slice(0, names.length >> 1)).slice("a/".length);
  return { path, old_path: path, status: "modified", binary: false, hunks: [] };
}

function readHeader(file: FileDiff, line: string): void {
  const [, end, name = ""] = /^rename (from|to) (.*)/s.exec(line) ?? [];
  if (end) {
    file.status = "renamed";
    file[end === "from" ? "old_path" : "path"] = unquote(name);
  } else if (line.startsWith("new file mode")) file.status = "added";
  else if (line.startsWith("deleted file mode")) file.status = "deleted";
  else if (line.startsWith("Binary files ") || line === "GIT binary patch") file.binary = true;
}

/** A file that became a link, or the reverse, comes twice: deleted, then added. */
export function parseDiff(diff: string): FileDiff[] {
  const files: FileDiff[] = [];
  const next = { old: 0, new: 0 };
  for (const line of diff.split("\n")) {
    const file = files.at(-1);
    const hunk = file?.hunks.at(-1);
    const mark = line[0];
    if (line.startsWith(FILE_START)) files.push(startFile(line));
    else if (mark === "@") {
      const [, oldStart, newStart] = /^@@ -(\d+)\S* \+(\d+)/.exec(line) ?? [];
      Object.assign(next, { old: Number(oldStart), new: Number(newStart) });
      file?.hunks.push({ header: line, lines: [] });
    } else if (!hunk) {
      if (file) readHeader(file, line);
    } else if (mark === " " || mark === "+" || mark === "-" || mark === "\\") {
      const old = mark === " " || mark === "-" ? next.old++ : null;
      hunk.lines.push({ mark, text: line.slice(1), old, new: mark === " " || mark === "+" ? next.new++ : null });
    }
  }
  return files;
}

function linesOf({ hunks }: FileDiff): DiffLine[] {
  return hunks.flatMap(({ lines }) => lines);
}

export interface LinePlace {
  side: DiffSide;
  line: number;
}

/** The lines from one place to another as the diff shows them. A range on one side has that side's lines alone. */
export function linesBetween(files: FileDiff[], start: LinePlace, end: LinePlace): DiffLine[] {
  const lines = files.flatMap(linesOf);
  if (start.side === end.side) {
    return lines.filter(({ [start.side]: number }) => number !== null && number >= start.line && number <= end.line);
  }
  const ends = [start, end].map(({ side, line }) => lines.findIndex((candidate) => candidate[side] === line));
  if (ends.includes(-1)) return [];
  return lines.slice(Math.min(...ends), Math.max(...ends) + 1).filter(({ mark }) => mark !== "\\");
}

/** Where a range of the old side is on the new. Undefined if any of its lines was changed or removed. */
export function movedLines({ hunks, binary }: FileDiff, start: number, end: number): [number, number] | undefined {
  const moved: [number, number] = [start, end];
  for (const { header, lines } of hunks) {
    const [, first, count] = /^@@ -(\d+)(?:,(\d+))?/.exec(header) ?? [];
    // The old line that comes next. A hunk that only adds names the line before it.
    let next = Number(first) + Number(count === "0");
    for (const { mark, old } of lines) {
      if (mark === "-" && next >= start && next <= end) return undefined;
      const shift = Number(mark === "+") - Number(mark === "-");
      if (next <= start) moved[0] += shift;
      if (next <= end) moved[1] += shift;
      if (old !== null) next = old + 1;
    }
  }
  return binary ? undefined : moved;
}
