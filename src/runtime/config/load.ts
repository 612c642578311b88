import { join } from "node:path";
import { parse, TomlError } from "smol-toml";
import type * as z from "zod";
import { messageOf, Refusal } from "#src/lib/errors.ts";
import { isTable } from "#src/lib/objects.ts";
import { check } from "#src/lib/validation.ts";
import { readWritten, type UnreadableText } from "#src/lib/written-files.ts";
import { type Config, configSchema } from "./schema.ts";

export type Table = Record<string, unknown>;

export function readConfigFile(path: string): string | undefined {
  try {
    return readWritten(path);
  } catch (error) {
    const { line } = error as UnreadableText;
    throw new Refusal(422, `${line ? `${path}:${line}` : path}: ${messageOf(error)}`);
  }
}

export function parseToml(path: string, text: string): Table {
  try {
    return parse(text);
  } catch (error) {
    const place = error instanceof TomlError ? `${path}:${error.line}` : path;
    throw new Refusal(422, `${place}: ${messageOf(error).split("\n")[0]}`);
  }
}

export function checkFile<Schema extends z.ZodType>(path: string, schema: Schema, table: Table): z.output<Schema> {
  const checked = check(schema, table);
  if ("fault" in checked) throw new Refusal(422, `${path}: ${checked.fault.text}`);
  return checked.value;
}

export function configPath(folder: string): string {
  return join(folder, "config.toml");
}

export function loadConfig(home: string): Config {
  const path = configPath(home);
  return checkFile(path, configSchema, parseToml(path, readConfigFile(path) ?? ""));
}

/** Tables merge and other values replace, except that permission rules add up. */
export function overlay(base: Table, top: Table, listsAdd = false): Table {
  const merged = Object.entries(top).map(([key, value]) => {
    const under = base[key];
    if (isTable(under) && isTable(value)) return [key, overlay(under, value, key === "permissions")];
    return [key, listsAdd && Array.isArray(under) && Array.isArray(value) ? [...under, ...value] : value];
  });
  return { ...base, ...Object.fromEntries(merged) };
}
