// The kinds of entry that Wakeful keeps in a host's files.

import { isDeepStrictEqual } from "node:util";
import type { JSONPath } from "jsonc-parser";
import { isTable, valueAt } from "#src/lib/objects.ts";
import { parseToml, removeToml, setToml } from "#src/lib/toml-text.ts";
import { parseJson, removeJson, setJson } from "./json-text.ts";

type Fields = Record<string, unknown>;

/** Each function takes a file's text, which is empty for a missing file, and throws if it cannot be read. */
export interface Entry {
  what: "MCP server" | "wake hook" | "subagent hook";
  path: string;
  find(text: string): Fields | undefined;
  add(text: string): string;
  remove(text: string): string;
}

/** Sets only the fields that differ, so that those which the user added stay. */
function withFields(
  text: string,
  present: Fields | undefined,
  wanted: Fields,
  set: (text: string, key: string, value: unknown) => string,
): string {
  return Object.entries(wanted).reduce((edited, [key, value]) => {
    const merged = isTable(value) ? { ...(present?.[key] as Fields), ...value } : value;
    return isDeepStrictEqual(present?.[key], merged) ? edited : set(edited, key, merged);
  }, text);
}

export function jsonServer(path: string, at: JSONPath, wanted: Fields): Entry {
  const find = (text: string): Fields | undefined => valueAt(parseJson(text), at) as Fields | undefined;
  return {
    what: "MCP server",
    path,
    find,
    add: (text) =>
      find(text)
        ? withFields(text, find(text), wanted, (edited, key, value) => setJson(edited, [...at, key], value))
        : setJson(text, at, wanted),
    remove: (text) => (find(text) ? removeJson(text, at) : text),
  };
}

/** `defaults` are set only where the user has set nothing. */
export function tomlServer(path: string, table: string[], wanted: Fields, defaults: Fields): Entry {
  const find = (text: string): Fields | undefined => valueAt(parseToml(text), table) as Fields | undefined;
  return {
    what: "MCP server",
    path,
    find,
    add: (text) => {
      const present = find(text);
      const unset = Object.fromEntries(Object.entries(defaults).filter(([key]) => present?.[key] === undefined));
      return withFields(text, present, { ...wanted, ...unset }, (edited, key, value) =>
        setToml(edited, table, key, value),
      );
    },
    remove: (text) => (find(text) ? removeToml(text, table) : text),
  };
}

const isOurs = (hook: unknown): boolean => / admin hook --agent \w+$/.test(String((hook as Fields | null)?.command));

/** A hook under `hooks.<event>`. Most hosts put theirs in groups; Cursor lists them flat, in a file with a version. */
export function jsonHook(
  path: string,
  event: string,
  layout: "grouped" | "flat",
  wanted: Fields,
  matcher?: string,
): Entry {
  function locate(text: string): JSONPath | undefined {
    const list = valueAt(parseJson(text), ["hooks", event]) ?? [];
    if (!Array.isArray(list)) throw new Error(`hooks.${event} is not a list`);
    for (const [index, item] of list.entries()) {
      if (isOurs(item)) return ["hooks", event, index];
      const inner = Array.isArray(item?.hooks) ? item.hooks.findIndex(isOurs) : -1;
      if (inner >= 0) return ["hooks", event, index, "hooks", inner];
    }
    return undefined;
  }

  function find(text: string): Fields | undefined {
    const at = locate(text);
    return at && (valueAt(parseJson(text), at) as Fields);
  }

  return {
    what: "wake hook",
    path,
    find,
    add(text) {
      const at = locate(text);
      if (at) return withFields(text, find(text), wanted, (edited, key, value) => setJson(edited, [...at, key], value));
      if (layout === "grouped")
        return setJson(text, ["hooks", event, -1], { ...(matcher && { matcher }), hooks: [wanted] });
      const added = setJson(text, ["hooks", event, -1], wanted);
      return "version" in parseJson(text) ? added : setJson(added, ["version"], 1);
    },
    remove(text) {
      const at = locate(text);
      if (!at) return text;
      // A matcher would otherwise keep its empty group.
      const isAlone = matcher && (valueAt(parseJson(text), at.slice(0, -1)) as unknown[]).length === 1;
      return removeJson(text, isAlone ? at.slice(0, 3) : at, layout === "flat" ? 1 : 0);
    },
  };
}

/** A file that is ours alone. It goes by its first line, and one that lacks this is left alone. */
export function ownFile(path: string, content: string): Entry {
  const heading = content.slice(0, content.indexOf("\n"));
  function find(text: string): Fields | undefined {
    if (text !== "" && !text.startsWith(heading)) throw new Error("it was not written by Wakeful; move it away");
    return text === "" ? undefined : { content: text };
  }
  return {
    what: "wake hook",
    path,
    find,
    add: (text) => (find(text)?.content === content ? text : content),
    remove: (text) => (find(text) ? "" : text),
  };
}
