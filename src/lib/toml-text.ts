// Edits to TOML that leave the rest of the text as it was. Each is checked by reading its result back.

import { isDeepStrictEqual } from "node:util";
import { parse, stringify, TomlError } from "smol-toml";
import { valueAt } from "./objects.ts";

interface Statement {
  text: string;
  /** The table that it opens or lies in. */
  table: string[];
  isHeader: boolean;
  key?: string;
}

export function parseToml(text: string): Record<string, unknown> {
  try {
    return structuredClone(parse(text));
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    throw new Error(`not valid TOML at line ${error.line} (${error.message.split("\n")[0]})`);
  }
}

function headerPath(value: unknown): string[] {
  const [entry] = Array.isArray(value) ? [] : Object.entries(value as object);
  return entry ? [entry[0], ...headerPath(entry[1])] : [];
}

/** A statement is the fewest whole lines that parse by themselves. */
function statementsOf(text: string): Statement[] {
  const statements: Statement[] = [];
  let table: string[] = [];
  let pending = "";
  for (const line of text.match(/[^\n]*\n|[^\n]+/g) ?? []) {
    pending += line;
    let value: object;
    try {
      value = parse(pending);
    } catch {
      continue;
    }
    const isHeader = pending.trimStart().startsWith("[");
    if (isHeader) table = headerPath(value);
    statements.push({ text: pending, table, isHeader, key: isHeader ? undefined : Object.keys(value)[0] });
    pending = "";
  }
  return statements;
}

const lineEndOf = (text: string): string => (text.includes("\r\n") ? "\r\n" : "\n");
const isWithin = (table: string[], outer: string[]): boolean => outer.every((key, depth) => table[depth] === key);

function inline(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(inline).join(", ")}]`;
  if (typeof value !== "object" || value === null) return stringify({ v: value }).trim().slice("v = ".length);
  const pairs = Object.entries(value).map(([key, inner]) => `${inline(key)} = ${inline(inner)}`);
  return `{ ${pairs.join(", ")} }`;
}

function checked(edited: string, path: string[], wanted: unknown): string {
  try {
    if (isDeepStrictEqual(valueAt(parseToml(edited), path), wanted)) return edited;
  } catch {}
  throw new Error(`${path.join(".")} is written in a form that cannot be edited safely; give it a [table] of its own`);
}

/** Sets one key of a table, whose names must need no quotes. */
export function setToml(text: string, table: string[], key: string, value: unknown): string {
  const eol = lineEndOf(text);
  const statements = statementsOf(text === "" || text.endsWith("\n") ? text : text + eol);
  const own = statements.filter((statement) => isDeepStrictEqual(statement.table, table));
  const line = `${key} = ${inline(value)}${eol}`;
  const existing = own.find((statement) => statement.key === key);
  const last = own.findLast((statement) => statement.isHeader || statement.key);
  if (existing) existing.text = line;
  else if (last) last.text += line;
  const added = last ? "" : `${text === "" ? "" : eol}[${table.join(".")}]${eol}${line}`;
  return checked(statements.map((statement) => statement.text).join("") + added, [...table, key], value);
}

/** Puts items at the front of an array, which leaves the comments in it where they are. */
export function extendToml(text: string, table: string[], key: string, items: string[]): string {
  const present = (valueAt(parseToml(text), [...table, key]) ?? []) as string[];
  const statements = statementsOf(text);
  const existing = statements.find((one) => one.key === key && isDeepStrictEqual(one.table, table));
  if (!existing) return setToml(text, table, key, [...items, ...present]);
  existing.text = existing.text.replace("[", () => `[${items.map(inline).join(", ")}, `);
  return checked(statements.map((statement) => statement.text).join(""), [...table, key], [...items, ...present]);
}

/** Removes a table and those under it. Comments stay, since they may speak of what follows. */
export function removeToml(text: string, table: string[]): string {
  const statements = statementsOf(text);
  const kept = statements.filter((statement, index) => {
    const next = statements[index + 1];
    if (statement.text.trim() === "" && next?.isHeader && isWithin(next.table, table)) return false;
    return !isWithin(statement.table, table) || !(statement.isHeader || statement.key);
  });
  return checked(kept.map((statement) => statement.text).join(""), table, undefined);
}
