// The model's Markdown for a terminal. A link shows its address, and HTML stays as it is written.

import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";
import { defused } from "#src/lib/wording.ts";
import { style } from "../../terminal/style.ts";
import { widthOf } from "../../terminal/width.ts";

/** Parsing emphasis takes quadratic time, so a longer block is shown as it is written. */
const MAX_BLOCK_CHARS = 20_000;
const MIN_COLUMNS = 10;
const OPTIONS = { gfm: true };

function inline(tokens: Token[]): string {
  const parts = (tokens as MarkedToken[]).map((token) => {
    switch (token.type) {
      case "strong":
        // A name such as `__init__` is meant as it is written.
        return /^__\w+__$/.test(token.raw) ? token.raw : style("bold", inline(token.tokens));
      case "em":
        return style("italic", inline(token.tokens));
      case "codespan":
        return style("cyan", token.text);
      case "link":
      case "image":
        return token.raw === token.text || token.text === token.href
          ? token.text
          : `${inline(token.tokens)} ${style("dim", `(${[token.href, token.title].filter(Boolean).join(" ")})`)}`;
      case "br":
        return "\n";
      case "escape":
        return token.text;
      default:
        return token.raw;
    }
  });
  return parts.join("");
}

/** A word that is too long is left for the terminal to break, so that an address can be copied whole. */
function filled(text: string, columns: number): string[] {
  return text.split("\n").flatMap((line) => {
    const rows: string[][] = [];
    let room = -1;
    for (const word of line.split(" ")) {
      const width = widthOf(word);
      if (width > room) {
        rows.push([]);
        room = Math.max(MIN_COLUMNS, columns);
      }
      rows.at(-1)?.push(word);
      room -= width + 1;
    }
    return rows.map((words) => words.join(" "));
  });
}

function list({ items, ordered, start, loose }: Tokens.List, columns: number): string[] {
  return items.flatMap(({ tokens, task, checked }, index) => {
    const marker = (ordered ? `${Number(start) + index}. ` : "• ") + (task ? `[${checked ? "x" : " "}] ` : "");
    const [first = "", ...rest] = blocks(tokens, columns - marker.length, loose);
    const gap = loose && index > 0 ? [""] : [];
    return [...gap, marker + first, ...rest.map((line) => line && " ".repeat(marker.length) + line)];
  });
}

/** One that is too wide becomes a record for each row. */
function table({ header, rows, align, raw }: Tokens.Table, columns: number): string[] {
  // The parser drops the cells that a row has too many, as after a `|` in code.
  const lines = raw.trimEnd().split("\n");
  const cellsIn = (line: string): number =>
    line
      .trim()
      .replace(/^\||\|$/g, "")
      .split(/(?<!\\)\|/).length;
  if (lines.some((line) => cellsIn(line) > header.length)) return lines;
  const names = header.map(({ tokens }) => style("bold", inline(tokens)));
  const body = rows.map((row) => row.map(({ tokens }) => inline(tokens)));
  const widths = names.map((name, column) => Math.max(widthOf(name), ...body.map((row) => widthOf(row[column] ?? ""))));
  if (body.length > 0 && widths.reduce((sum, width) => sum + width + 2, -2) > columns) {
    const record = (row: string[]): string[] => row.flatMap((cell, at) => filled(`${names[at]}: ${cell}`, columns));
    return body.flatMap((row) => ["", ...record(row)]).slice(1);
  }
  const aligned = (cell: string, column: number): string => {
    const space = " ".repeat((widths[column] as number) - widthOf(cell));
    return align[column] === "right" ? space + cell : cell + space;
  };
  const rule = widths.map((width) => style("dim", "─".repeat(width)));
  return [names, rule, ...body].map((row) => row.map(aligned).join("  ").trimEnd());
}

function block(token: MarkedToken, columns: number): string[] {
  switch (token.type) {
    case "heading":
      return filled(
        style("bold", token.depth > 2 ? inline(token.tokens) : style("blue", inline(token.tokens))),
        columns,
      );
    case "paragraph":
    case "text":
      return filled(inline(token.tokens ?? [token]), columns);
    case "code":
      // Not indented or wrapped, so that it can be copied.
      return token.text.split("\n").map((line) => line && style("cyan", line));
    case "blockquote":
      return blocks(token.tokens, columns - 2, true).map((line) => `${style("dim", "│")} ${line}`);
    case "list":
      return list(token, columns);
    case "table":
      return table(token, columns);
    case "hr":
      return [style("dim", "─".repeat(Math.max(MIN_COLUMNS, columns)))];
    default:
      return token.raw.trimEnd().split("\n");
  }
}

function blocks(tokens: Token[], columns: number, isSpaced: boolean): string[] {
  const withoutBox = (token: Token): Token =>
    "tokens" in token ? { ...token, tokens: token.tokens?.filter(({ type }) => type !== "checkbox") } : token;
  return tokens
    .filter(({ type }) => type !== "space" && type !== "checkbox")
    .flatMap((token, index) => [
      ...(isSpaced && index > 0 ? [""] : []),
      ...block(withoutBox(token) as MarkedToken, columns),
    ]);
}

/** Where each block of the text begins. */
function blockStarts(text: string): number[] {
  let end = 0;
  return new Lexer({ ...OPTIONS }).blockTokens(text).flatMap(({ type, raw }) => {
    const start = text.indexOf(raw.trim(), end);
    if (type === "space" || start < 0) return [];
    end = start + raw.trim().length;
    return text.lastIndexOf("\n", start) + 1;
  });
}

/** Nesting that is too deep overflows the parser's stack. */
function orElse<Value>(attempt: () => Value, fallback: Value): Value {
  try {
    return attempt();
  } catch {
    return fallback;
  }
}

function rendered(source: string, columns: number): string[] {
  const asWritten = source.trimEnd().split("\n");
  if (source.length > MAX_BLOCK_CHARS) return asWritten;
  return orElse(() => blocks(new Lexer({ ...OPTIONS }).lex(source), columns, true), asWritten);
}

/** A reply as it streams. A block is finished once the next has begun, and only the last can still change. */
export class MarkdownStream {
  #open = "";
  #hasBegun = false;

  /** Returns the lines that are now finished. */
  add(text: string, columns: number, isLast = false): string[] {
    this.#open += text;
    if (!isLast && !text.includes("\n")) return [];
    const whole = isLast ? this.#open.length : this.#open.lastIndexOf("\n") + 1;
    const source = defused(this.#open.slice(0, whole));
    const cuts = [0, ...orElse(() => blockStarts(source), []).slice(1), ...(isLast ? [source.length] : [])];
    this.#open = source.slice(cuts.at(-1)) + this.#open.slice(whole);
    const lines = cuts.slice(1).flatMap((cut, index) => {
      const own = this.#lines(source.slice(cuts[index], cut), columns);
      this.#hasBegun ||= own.length > 0;
      return own;
    });
    if (isLast) this.#hasBegun = false;
    return lines;
  }

  /** The block that is not finished, as it stands. */
  open(columns: number): string[] {
    return this.#lines(defused(this.#open), columns);
  }

  #lines(source: string, columns: number): string[] {
    return source.trim() ? [...(this.#hasBegun ? [""] : []), ...rendered(source, columns)] : [];
  }
}
