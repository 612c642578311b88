// Text measured in terminal cells.

import { cellsOfOne } from "#src/lib/cells.ts";
import { unstyled } from "./style.ts";

export function cellsOf(text: string): number {
  let cells = 0;
  for (const character of text) cells += cellsOfOne(character);
  return cells;
}

/** As `cellsOf`, for text that may be styled. */
export const widthOf = (text: string): number => cellsOf(unstyled(text));

/** The longest start of the text that fits. */
function fitting(text: string, cells: number): string {
  let room = cells;
  let end = 0;
  for (const character of text) {
    room -= cellsOfOne(character);
    if (room < 0) break;
    end += character.length;
  }
  return text.slice(0, end);
}

export function cut(text: string, cells: number): string {
  if (cells <= 0) return "";
  if (2 * text.length <= cells) return text;
  return fitting(text, cells).length === text.length ? text : `${fitting(text, cells - 1)}…`;
}

export function padded(text: string, cells: number): string {
  return text + " ".repeat(Math.max(0, cells - cellsOf(text)));
}

/** Breaks after a space where one is near, and drops nothing. */
export function wrapped(text: string, cells: number): string[] {
  const lines: string[] = [];
  for (let rest of text.trimEnd().replaceAll("\t", "  ").split(/\r?\n/)) {
    do {
      let shown = fitting(rest, Math.max(2, cells));
      const space = shown.lastIndexOf(" ") + 1;
      if (shown.length < rest.length && space > shown.length / 2) shown = shown.slice(0, space);
      lines.push(shown);
      rest = rest.slice(shown.length);
    } while (rest);
  }
  return lines;
}
