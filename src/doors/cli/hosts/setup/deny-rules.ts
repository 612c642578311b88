// A host's own bans on commands and paths, as Wakeful's rules. The host does not apply them to another server's tools.

import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { readText } from "#src/lib/files.ts";
import { valueAt } from "#src/lib/objects.ts";
import { shellWord } from "#src/lib/shell-words.ts";
import { parseToml } from "#src/lib/toml-text.ts";
import { parseJson } from "./json-text.ts";

/** With a `fault`, it cannot keep its meaning here. */
export interface HostRule {
  rule: string;
  fault?: string | undefined;
}

const WHOLE_TOOL = "it bans a whole tool of the host's, perhaps to favour Wakeful's";
const EXCEPTED = "another of the host's rules makes an exception to it, and Wakeful's deny rules have none";
const PLAIN_PREFIX = /^[\w./+-]+(?: [\w./@+,:=%-]+)* \*$/;

const textOf = (path: string): string => readText(path) ?? "";
const listOf = (value: unknown): unknown[] => [value ?? []].flat();
/** Whether one command could match both patterns, going by how they begin. */
function mayOverlap(...patterns: [string, string]): boolean {
  const [a = "", b = ""] = patterns.map((pattern) => pattern.replace(/ ?[*?].*/s, ""));
  return a.startsWith(b) || b.startsWith(a);
}

/** Every host matches a command's text, where `*` is any text and a last ` *` may be nothing. */
function commandRule(pattern: string, fault?: string): HostRule {
  const text = pattern.trim();
  if (/^\**$/.test(text)) return { rule: "bash", fault: WHOLE_TOOL };
  if (/[|;&\n]/.test(text))
    return { rule: `bash(${text})`, fault: "a rule names one command, not a pipeline or a list" };
  const rule = PLAIN_PREFIX.test(text) ? `bash(${text})` : `command(${text})`;
  if (/[\\<>`]|\$\(|\s\s/.test(text)) return { rule, fault: "its escapes, redirections or spacing cannot be kept" };
  return { rule, fault };
}

function prefixRule(prefix: string, fault?: string): HostRule {
  return commandRule(`${prefix.trim()} *`, prefix.includes("*") ? "its star is no wildcard there" : fault);
}

function pathRule(kind: "read" | "write", path: string): HostRule {
  if (/^\**$/.test(path)) return { rule: kind, fault: WHOLE_TOOL };
  return { rule: `${kind}(${path})`, fault: path.startsWith("!") ? "Wakeful's paths cannot be negated" : undefined };
}

function textsIn(folder: string, ending: string): string[] {
  const names = existsSync(folder) ? readdirSync(folder).sort() : [];
  return names.filter((name) => name.endsWith(ending)).map((name) => textOf(join(folder, name)));
}

/** What `Tool(…)` entries of a list hold. A bare `Tool` holds nothing. */
function specifiers(path: string, at: string[], tool: string): string[] {
  return listOf(valueAt(parseJson(textOf(path)), at))
    .map(String)
    .filter((rule) => rule === tool || (rule.startsWith(`${tool}(`) && rule.endsWith(")")))
    .map((rule) => rule.slice(tool.length + 1, -1));
}

export function claudeDenyRules(folder: string): HostRule[] {
  const denied = (tool: string): string[] => specifiers(join(folder, "settings.json"), ["permissions", "deny"], tool);
  // Two slashes begin an absolute path, and one a path from the settings' own folder. Braces are plain, as in git.
  const pathOf = (path: string): string =>
    (path.startsWith("//") ? path.slice(1) : path.replace(/^\//, () => `${folder}/`)).replace(/[{}]/g, "\\$&");
  const isExcepted = (paths: string[]): boolean => paths.some((path) => path.startsWith("!"));
  const pathRules = (kind: "read" | "write", paths: string[]): HostRule[] =>
    paths.map((path, index) => {
      const { rule, fault } = pathRule(kind, pathOf(path));
      return { rule, fault: fault ?? (isExcepted(paths.slice(index)) ? EXCEPTED : undefined) };
    });
  return [
    ...denied("Bash").map((pattern) =>
      /.:\*$/.test(pattern) ? prefixRule(pattern.slice(0, -2)) : commandRule(pattern),
    ),
    ...pathRules("read", denied("Read")),
    ...pathRules("write", [...denied("Edit"), ...denied("Write")]),
  ];
}

/** A Starlark list of plain strings is a TOML one too. */
function wordsOf(list: string | undefined): unknown[] {
  try {
    return parseToml(`words = ${list}`).words as unknown[];
  } catch {
    return [];
  }
}

/** `prefix_rule(pattern = ["git", ["push", "pull"]], decision = "forbidden")`. The strictest rule wins there. */
export function codexDenyRules(folder: string): HostRule[] {
  return textsIn(join(folder, "rules"), ".rules")
    .flatMap((text) => text.replace(/^\s*#.*$/gm, "").split(/\bprefix_rule\s*\(/))
    .filter((rule) => /["']forbidden["']/.test(rule))
    .flatMap((rule): HostRule[] => {
      const words = wordsOf(/(?:^|\bpattern\s*=)\s*(\[(?:[^[\]]|\[[^[\]]*\])*\])\s*[,)]/.exec(rule)?.[1]);
      if (words.length === 0) {
        return [{ rule: `prefix_rule(${rule.trim().replace(/\s+/g, " ")}`, fault: "its pattern is not written out" }];
      }
      const lines = words.reduce<string[]>(
        (starts, word) =>
          starts.flatMap((start) => listOf(word).map((choice) => `${start}${shellWord(String(choice))} `)),
        [""],
      );
      return lines.map((line) => ({ rule: `bash(${line}*)` }));
    });
}

/** `Shell(command)`, or `Shell(command:arguments)`. */
export function cursorDenyRules(folder: string): HostRule[] {
  const denied = (tool: string): string[] => specifiers(join(folder, "cli-config.json"), ["permissions", "deny"], tool);
  const textRule = (pattern: string): HostRule => {
    const text = pattern.includes(":") ? pattern.replace(":", " ") : /^\**$/.test(pattern) ? "*" : `${pattern} *`;
    return commandRule(text, text.includes("?") ? "Wakeful has no wildcard for one character" : undefined);
  };
  return [
    ...denied("Shell").map(textRule),
    ...denied("Read").map((path) => pathRule("read", path)),
    ...denied("Write").map((path) => pathRule("write", path)),
  ];
}

/** Of the policy rules that match a command, the one with the highest priority decides. */
export function geminiDenyRules(folder: string): HostRule[] {
  const excluded = specifiers(join(folder, "settings.json"), ["tools", "exclude"], "run_shell_command");
  const policies = textsIn(join(folder, "policies"), ".toml")
    .flatMap((text) => listOf(parseToml(text).rule) as Record<string, unknown>[])
    .filter(({ toolName = "*" }) => listOf(toolName).some((name) => name === "*" || name === "run_shell_command"));
  const denied = policies
    .filter(({ decision }) => decision === "deny")
    .flatMap(({ commandPrefix, commandRegex, argsPattern, modes, priority = 0 }): HostRule[] => {
      const expression = commandRegex ?? argsPattern;
      if (!commandPrefix && expression) return [{ rule: String(expression), fault: "it is a regular expression" }];
      const exceptions = policies
        .filter((other) => other.decision !== "deny" && Number(other.priority ?? 0) > Number(priority))
        .flatMap((other) => listOf(other.commandPrefix ?? "").map(String));
      return listOf(commandPrefix ?? "")
        .map(String)
        .map((prefix) => {
          const isExcepted = exceptions.some((other) => mayOverlap(prefix, other));
          return prefixRule(prefix, modes ? "it holds only in some modes" : isExcepted ? EXCEPTED : undefined);
        });
    });
  return [...excluded.map((prefix) => prefixRule(prefix)), ...denied];
}

/** The last rule that matches decides, and `?` is any one character. */
export function opencodeDenyRules(configPath: string): HostRule[] {
  const rulesOf = (tool: string): [string, unknown][] => {
    const rules = valueAt(parseJson(textOf(configPath)), ["permission", tool]) ?? {};
    return Object.entries(typeof rules === "string" ? { "*": rules } : (rules as object));
  };
  const commands = rulesOf("bash").flatMap(([pattern, action], index, all): HostRule[] => {
    if (action !== "deny") return [];
    const isExcepted = all.slice(index).some(([other, later]) => later !== "deny" && mayOverlap(pattern, other));
    const fault = pattern.includes("?") ? "Wakeful has no wildcard for one character" : undefined;
    return [commandRule(pattern, isExcepted ? EXCEPTED : fault)];
  });
  const paths = ["read", "edit"].flatMap((tool) =>
    rulesOf(tool)
      .filter(([, action]) => action === "deny")
      .map(([path]) => ({ rule: `${tool}(${path})`, fault: "a star there also crosses folders; write it by hand" })),
  );
  return [...commands, ...paths];
}
