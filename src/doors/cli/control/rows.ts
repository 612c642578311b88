// The drawer's rows as styled text, cut to a width.

import type { Exhibit } from "#src/domain/overview/answers.ts";
import { footerBadges, NEED_BADGES, perSecond, ratesAt } from "#src/domain/overview/badges.ts";
import type {
  Activity,
  Badge,
  EventRate,
  Footer,
  MachineRow,
  Need,
  PaneLine,
  QueueRow,
  Tone,
  WatchRow,
} from "#src/domain/overview/types.ts";
import { ago, duration, figure, timeOfDay } from "#src/lib/wording.ts";
import { type Style, style } from "../terminal/style.ts";
import { cellsOf, cut, padded, wrapped } from "../terminal/width.ts";

const TONES: Record<Tone, Style | undefined> = {
  plain: undefined,
  quiet: "dim",
  busy: "blue",
  asleep: "cyan",
  good: "green",
  warn: "yellow",
  bad: "red",
};
const BADGE_CELLS = 13;
const MAX_GIST_CHARS = 500;
const BARS = "▁▂▃▄▅▆▇█";
const PLOT_STEPS = 20;

export type Piece = [text: string, look?: Style];

/** As many of the pieces as fit on one line. */
export function line(width: number, ...pieces: Piece[]): string {
  let room = width;
  return pieces
    .map(([text, look]) => {
      const shown = cut(text.replace(/\s/g, " "), room);
      room -= cellsOf(shown);
      return look && shown ? style(look, shown) : shown;
    })
    .join("");
}

const badge = ({ label, tone }: Badge): Piece => [`${padded(label, BADGE_CELLS)} `, TONES[tone]];

/** `aside` goes to the right edge, where there is room for it. */
export function heading(width: number, title: string, remark: string | number = "", aside = ""): string {
  const note = remark === "" ? "" : `  ${remark}`;
  const gap = width - cellsOf(title + note + aside);
  return line(width, [title, "bold"], [note + (aside && gap > 1 ? " ".repeat(gap) + aside : ""), "dim"]);
}

function gistOf({ kind, quotes: [quote], reason }: Need): string {
  if (kind === "prompt" && quote) return quote.text.slice(quote.text.lastIndexOf("\n") + 1);
  return kind === "approval" && quote ? quote.text.slice(0, MAX_GIST_CHARS) : reason;
}

/** Whether an approval's row leaves out any of the call. */
export function isCutInRow(width: number, need: Need): boolean {
  const shown = needRow(width, need);
  return need.kind === "approval" && need.quotes.some(({ text }) => !shown.includes(text));
}

export function needRow(width: number, need: Need, isSelected = false): string {
  return line(
    width,
    [isSelected ? "› " : "  ", "bold"],
    badge(NEED_BADGES[need.kind]),
    [need.title, isSelected ? "bold" : undefined],
    [isSelected ? "" : `  ${gistOf(need)}`, "dim"],
  );
}

function gateHint({ actions }: Need, document: Exhibit | undefined): string | undefined {
  if (document)
    return document.truncated ? `${document.path}, of which only the start fits here:` : `${document.path}:`;
  const unread = actions.find((action) => action.unread)?.unread;
  return unread && `Enter shows its ${unread.has_document ? "document" : "change"}.`;
}

/** All that there is to decide on, wrapped and never cut. */
export function needBody(width: number, need: Need, document?: Exhibit): string[] {
  const said = [need.reason, document?.warning, gateHint(need, document)].filter(Boolean).join("\n");
  const quotes = document ? [...need.quotes, { text: document.content }] : need.quotes;
  const quoted = quotes.flatMap(({ label, text }) => wrapped(label ? `${label}: ${text}` : text, width - 6));
  return [
    ...wrapped(said, width - 4).map((text) => `    ${style("dim", text)}`),
    ...quoted.map((text) => `    ${style("dim", "│")} ${text}`),
  ];
}

export function activityRows(width: number, activities: Activity[], isOver: boolean): string[] {
  const titles = activities.map(
    ({ kind, name, title }) => `${name ? `${name} ` : ""}${kind === "command" ? "$ " : ""}${title}`,
  );
  const titleCells = Math.min(Math.floor(width * 0.45) + 2, Math.max(...titles.map(cellsOf)));
  return activities.map(({ state, detail, time }, index) => {
    const when = isOver ? ago(time) : duration(Date.now() - Date.parse(time));
    const shown = padded(cut(titles[index] as string, titleCells), titleCells);
    return line(width, ["  "], badge(state), [shown], [`  ${when.padEnd(isOver ? 11 : 7)} ${detail}`, "dim"]);
  });
}

export function queueRow(width: number, { name, state, progress, detail }: QueueRow): string {
  return line(width, ["  "], badge(state), [name, "bold"], [`  ${progress}`], [`  ${detail}`, "dim"]);
}

export function machineRow(width: number, { name, state, detail }: MachineRow): string {
  return line(width, ["  "], badge(state), [name, "bold"], [`  ${detail}`, "dim"]);
}

export function watchRow(width: number, { title, detail }: WatchRow): string {
  return line(width, ["  "], badge({ label: "watching for", tone: "asleep" }), [title], [`  ${detail}`, "dim"]);
}

export function paneRow(width: number, { time, name, who, label, text, tone, folded }: PaneLine): string {
  return line(
    width,
    [`  ${timeOfDay(time)} `, "dim"],
    [`${padded(name, 23)} `, "cyan"],
    [folded ? `+${figure(folded)} more ` : "", "magenta"],
    [who ? `${who} ` : "", "dim"],
    [label ? `${label} ` : "", "bold"],
    [text, TONES[tone]],
  );
}

export function footerRow(width: number, footer: Footer): string {
  const pieces = footerBadges(footer).flatMap(({ label, tone }, index): Piece[] => [
    [index > 0 ? " · " : "", "dim"],
    [label, TONES[tone]],
  ]);
  return line(width, ...pieces);
}

export function ratePlot(rate: EventRate): string {
  const rates = ratesAt(rate, Date.now()).slice(-PLOT_STEPS - 1, -1);
  const peak = Math.max(1, ...rates);
  const plot = rates.map((rate) => BARS[Math.ceil((rate / peak) * (BARS.length - 1))]).join("");
  return `${perSecond(rates.at(-1) ?? 0)} events/s ${plot}`;
}
