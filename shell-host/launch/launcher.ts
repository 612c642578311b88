// The bash program that runs a foreground command and reports the state that it leaves.

import type { Environment } from "#src/runtime/protocol/callers.ts";
import { functionsNamedIn, GIVEN, LIST_DEFINITIONS, LOAD_DEFINITIONS, parseDefinitions } from "./definitions.ts";

const BEFORE = ["builtin declare -F >&3", LOAD_DEFINITIONS, "builtin export -p >&3"];
const RUN = [
  'builtin eval -- "$BASH_EXECUTION_STRING" 3>&-',
  `{ __wakeful=$?; builtin set +eux; builtin set +o posix; builtin trap - DEBUG ERR; builtin printf '\\0%s\\0' "$PWD"; builtin export -p; builtin printf '\\0'; ${LIST_DEFINITIONS}; } >&3 2>/dev/null`,
  'builtin exit "$__wakeful"',
];

/**
 * It does nothing particular to one command until it has read descriptor 3, so it can be started ahead. It is one line,
 * so that errors count lines from the command's first. A shell that exits early reports nothing, and so changes nothing.
 */
export const LAUNCHER = [
  ...BEFORE,
  // Only `-N` reads more than a byte at a time, and the bash of macOS lacks it.
  "if [[ $BASH_VERSION > 4.1 ]]; then __wakeful=-N; else __wakeful=-n; fi",
  "IFS= builtin read -r -u 3 __wakeful_size || builtin exit",
  `IFS= builtin read -r -d '' -u 3 "$__wakeful$__wakeful_size" __wakeful || builtin exit`,
  'builtin eval "$__wakeful"',
  ...RUN,
].join("; ");

/** Plain ASCII, which bash counts alike in every locale, and with no quote. */
function escaped(text: string): string {
  return text.replace(/[^\n -&(-[\]-~]+/g, (run) => Buffer.from(run).toString("hex").replace(/../g, "\\x$&"));
}

export const asciiWord = (text: string): string => `$'${escaped(text)}'`;

/** A script that makes the launcher this command's shell. */
function becoming(command: string, cwd: string, variables: Environment, first: string[]): string {
  const exported = Object.entries(variables).map(([name, value]) => `${name}=${asciiWord(value)}`);
  return [
    ...first,
    `builtin cd -- ${asciiWord(cwd)} || builtin exit`,
    `builtin unset __wakeful __wakeful_size ${GIVEN} OLDPWD`,
    `builtin export OLDPWD ${exported.join(" ")}`,
    // As a `$'…'` word it would take time that grows with the square of its quotes.
    `builtin printf -v BASH_EXECUTION_STRING %b '${escaped(command)}'`,
    "SECONDS=0",
  ].join("; ");
}

/** What the launcher reads: that script, after a line with its length. */
export function handoverOf(command: string, cwd: string, variables: Environment, first: string[]): string {
  const script = becoming(command, cwd, variables, first);
  return `${script.length}\n${script}`;
}

/** The launcher and its handover in one, for another machine. It too is one line. */
export function remoteScript(first: string[], command: string, cwd: string): string {
  return [...first, ...BEFORE, becoming(command, cwd, {}, []), ...RUN].join("; ").replaceAll("\n", "\\x0a");
}

const EXPORTED = /^(?:declare -\w+|export) (\w+)=(?:"([^"\\]*(?:\\.[^"\\]*)*)"|\$'([^'\\]*(?:\\.[^'\\]*)*)')$/gms;
const ESCAPED: Record<string, string> = {
  a: "\x07",
  b: "\b",
  E: "\x1B",
  e: "\x1B",
  f: "\f",
  n: "\n",
  r: "\r",
  t: "\t",
  v: "\v",
};

/** Octal escapes stand for bytes, so the work is done a byte to a character. */
function unescapeAnsi(text: string): string {
  const bytes = Buffer.from(text)
    .toString("latin1")
    .replace(/\\(?:([0-7]{1,3})|(.))/gs, (_, octal?: string, letter = "") =>
      octal ? String.fromCharCode(Number.parseInt(octal, 8)) : (ESCAPED[letter] ?? letter),
    );
  return Buffer.from(bytes, "latin1").toString();
}

function parseExports(listing: string): Map<string, string> {
  const variables = new Map<string, string>();
  for (const [, name = "", plain, ansi = ""] of listing.matchAll(EXPORTED)) {
    variables.set(name, plain?.replace(/\\([$`"\\])/g, "$1") ?? unescapeAnsi(ansi));
  }
  return variables;
}

/** Most commands change no variable, and so list the same as the one before. */
let last = { listing: "", variables: new Map<string, string>() };

function exportsIn(listing: string): Map<string, string> {
  if (listing !== last.listing) last = { listing, variables: parseExports(listing) };
  return last.variables;
}

export interface Report {
  cwd: string;
  /** The exported variables that it changed. Null means unset. */
  changes: Record<string, string | null>;
  /** The exported variables that it started with. */
  exported: Environment;
  /** All of its functions and the unexported variables that they use. Null for one that it was given and removed. */
  definitions: Record<string, string | null>;
}

export const isWholeReport = (report: string): boolean => report.split("\0", 4).length === 4;

/** Undefined unless the shell got to its end. */
export function parseReport(report: string): Report | undefined {
  const [listedBefore = "", cwd = "", listedAfter = "", ...rest] = report.split("\0");
  if (!isWholeReport(report)) return undefined;
  const [before, after] = [exportsIn(listedBefore), exportsIn(listedAfter)];
  const changed = (before === after ? [] : [...before.keys(), ...after.keys()]).filter(
    (name) => before.get(name) !== after.get(name),
  );
  const given = (before.get(GIVEN)?.split(" ") ?? []).map((name) => [name, null]);
  // A report that was cut short says nothing of them.
  const definitions = rest.length > 3 && parseDefinitions(rest, functionsNamedIn(listedBefore));
  return {
    cwd,
    changes: Object.fromEntries(changed.map((name) => [name, after.get(name) ?? null])),
    exported: Object.fromEntries(before),
    definitions: definitions ? { ...Object.fromEntries(given), ...definitions } : {},
  };
}
