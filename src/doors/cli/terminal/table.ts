import { style } from "./style.ts";
import { cut, widthOf } from "./width.ts";

const GAP = 2;
const MIN_LAST_COLUMN = 20;

/** Aligned columns. On a terminal the last one, which should be unstyled, is cut to fit. */
export function table(headings: string[], rows: string[][]): string {
  const all = [headings.map((heading) => style("dim", heading)), ...rows];
  const widths = headings
    .slice(0, -1)
    .map((_, column) => all.reduce((widest, row) => Math.max(widest, widthOf(row[column] ?? "")), 0) + GAP);
  const used = widths.reduce((sum, width) => sum + width, 0);
  const room = Math.max(MIN_LAST_COLUMN, (process.stdout.columns || Number.POSITIVE_INFINITY) - used);

  const line = (row: string[], index: number): string => {
    const cells = widths.map((width, column) => {
      const cell = (row[column] ?? "").replace(/\s/g, " ");
      return cell + " ".repeat(width - widthOf(cell));
    });
    const last = row[widths.length] ?? "";
    return (cells.join("") + (index === 0 ? last : cut(last.replace(/\s+/g, " ").trim(), room))).trimEnd();
  };
  return all.map(line).join("\n");
}

/** A record as `label  value` lines. Those with nothing to say are left out. */
export function fields(pairs: Record<string, string | number | null | undefined>): string {
  const shown = Object.entries(pairs).filter(([, value]) => value !== undefined && value !== null && value !== "");
  const width = Math.max(...shown.map(([label]) => label.length)) + GAP;
  return shown.map(([label, value]) => `${style("dim", label.padEnd(width))}${value}`).join("\n");
}
