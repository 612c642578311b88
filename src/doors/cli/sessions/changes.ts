// A session's diff, and what an undo did, for people.
import {
  AUTHOR_HEADINGS,
  NOT_COVERED,
  type SessionDiff,
  type Uncovered,
  type UndoResult,
} from "#src/domain/sessions/changes.ts";
import { plural } from "#src/lib/wording.ts";
import { style } from "../terminal/style.ts";

const MAX_LISTED = 50;

function listed(heading: string, lines: string[]): string[] {
  if (lines.length === 0) return [];
  const more = lines.length > MAX_LISTED ? [`and ${lines.length - MAX_LISTED} more, which --json lists`] : [];
  return [[style("bold", heading), ...lines.slice(0, MAX_LISTED), ...more].join("\n  ")];
}

const showUncovered = (files: Uncovered[]): string[] =>
  listed(
    "Changed, but not recorded, so undo leaves them:",
    files.map(({ path, reason }) => `${path}: ${reason}`),
  );

function showPatch(patch: string): string {
  let isInHunk = false;
  const lines = patch
    .replace(/\n$/, "")
    .split("\n")
    .map((line) => {
      isInHunk ||= line.startsWith("@@");
      if (!isInHunk) return style("bold", line);
      const colour = ({ "@": "cyan", "+": "green", "-": "red" } as const)[line[0] as string];
      return colour ? style(colour, line.replace(/\r$/, "")) : line.replace(/\r$/, "");
    });
  return lines.join("\n");
}

export function showDiff({ files, uncovered, turns, gaps, can_redo }: SessionDiff): string {
  const sections = Object.entries(AUTHOR_HEADINGS).flatMap(([author, heading]) => {
    const own = files.filter(({ by }) => by === author);
    const count = plural(new Set(own.map(({ path }) => path)).size, "file");
    const patches = own.map(({ path, status, patch }) =>
      patch ? showPatch(patch) : `${path}: ${status}, left out for length`,
    );
    return own.length > 0 ? [style("yellow", `# ${heading} (${count})`), ...patches].join("\n") : [];
  });
  const notes = [
    ...gaps.map(({ turn, reason }) => `Of turn ${turn}, only the file tools' changes are known: ${reason}`),
    ...(turns.length > 1 ? [`Turns with changes: ${turns.join(", ")}.`] : []),
    ...(can_redo ? ["What has been undone is left out."] : []),
    NOT_COVERED,
  ];
  const changes = [...sections, ...showUncovered(uncovered)];
  return [...(changes.length > 0 ? changes : ["No changes."]), style("dim", notes.join("\n"))].join("\n\n");
}

export function showUndo({ restored, unconfirmed, uncovered }: UndoResult, wasRedo = false): string {
  const heading = wasRedo ? "Took back the last undo:" : "Put back, until you take it back with --redo:";
  const done = listed(
    heading,
    restored.map(({ path, action }) => `${path} (${action})`),
  );
  return [
    ...(done.length > 0 ? done : ["No file was changed."]),
    ...listed("Left as they are, since a command or you changed them. Add --yes to put these back too:", unconfirmed),
    ...showUncovered(uncovered),
    ...(wasRedo ? [] : [style("dim", NOT_COVERED)]),
  ].join("\n\n");
}
