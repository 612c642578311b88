import type { Arg } from "./actions.ts";
import { hasOption, list, splitOptions } from "./options.ts";
import { type Reader, type Reading, readWith } from "./read-only.ts";

/** `REVISION:PATH`, and `:PATH` or `:2:PATH` for the index. A revision may have a colon of its own between braces. */
export const FILE_AT = /^(?!-|:[/(!^])(?:[^:{]|\{[^}]*\})*:(?:\d:)?(.+)/s;

const GLOBAL_VALUED = list("-C -c --git-dir --work-tree --namespace --config-env");
const GLOBAL_SAFE = list("-C -P --no-pager --no-optional-locks --literal-pathspecs --version");
const UNSAFE = "--ext-diff --help -O --open-files-in-pager --no-index";
const writes = "--output";

const HISTORY: Reader = { use: "read", writes, unsafe: UNSAFE, valued: "-n -S -G --grep --author --since --until" };
const NAMES: Reader = { use: "list", writes, unsafe: `${UNSAFE} -X --exclude-from` };
const READERS = new Map<string, Reader>([
  ...list("log show diff diff-tree shortlog rev-list cat-file").map((name): [string, Reader] => [name, HISTORY]),
  ...list(`status ls-files ls-tree rev-parse describe merge-base show-ref for-each-ref name-rev count-objects
    check-ignore cherry version`).map((name): [string, Reader] => [name, NAMES]),
  ["blame", { use: "read", writes, unsafe: `${UNSAFE} -S`, valued: "-L" }],
  [
    "grep",
    {
      use: "read",
      writes,
      runs: "-O --open-files-in-pager",
      unsafe: `${UNSAFE} -f --untracked`,
      valued: "-e -A -B -C",
      script: "-e",
    },
  ],
]);

const FILTERS = "--contains --no-contains --merged --no-merged --points-at --sort --format";
/** Subcommands that only list when all their options are among these, and change things when given a name. */
const LISTINGS = new Map([
  ["branch", list(`-a --all -r --remotes -v --verbose -l --list --show-current --no-color ${FILTERS}`)],
  ["tag", list(`-l --list -n ${FILTERS}`)],
  ["remote", list("-v --verbose")],
]);
const READING_VERBS = list("stash:list stash:show worktree:list remote:get-url reflog:show reflog:");

export interface GitCall extends Reading {
  subcommand: string;
  /** The values of `-C`. */
  directories: Arg[];
  /** It defines an alias, behind which anything could run. */
  aliases: boolean;
}

function readsConfig(args: Arg[]): boolean {
  const { options, operands } = splitOptions(args, []);
  const asks = list("--get --get-all --get-regexp --list -l");
  const allowed = [...asks, ...list("--local --global --show-origin --show-scope --name-only")];
  if (args.some(({ unknown }) => unknown) || options.some(({ name }) => !allowed.includes(name))) return false;
  // Options end at the first operand, so a later `--get` would be a value to store.
  const leading = splitOptions(args, [], true);
  return (
    hasOption(leading.options, asks) ||
    (args.length === leading.options.length + 1 && /\./.test(operands[0]?.text ?? ""))
  );
}

function readingOf(subcommand: string, args: Arg[]): Reading {
  const reader = READERS.get(subcommand);
  if (reader) {
    const { operands: all, ...rest } = readWith(reader, args);
    const operands = all.filter(({ arg }) => arg.unknown || !/^:(?:[!^]|\([^)]*exclude)/.test(arg.text));
    // REVISION:PATH shows a file as well.
    const shown = operands.flatMap((operand) => {
      const [, path] = FILE_AT.exec(operand.arg.text) ?? [];
      return path ? [{ ...operand, arg: { ...operand.arg, text: path } }] : [];
    });
    return { ...rest, operands: [...operands, ...shown] };
  }
  if (READING_VERBS.includes(`${subcommand}:${args[0]?.text ?? ""}`) && !args[0]?.unknown) {
    return readWith(HISTORY, args.slice(1));
  }
  if (subcommand === "config") {
    const plain = readsConfig(args);
    return { plain, operands: plain ? [] : [{ use: "write", arg: { text: ".git/config" } }] };
  }
  const { options, operands } = splitOptions(args, list(FILTERS));
  const safe = LISTINGS.get(subcommand);
  const plain =
    safe !== undefined &&
    !args.some(({ unknown }) => unknown) &&
    options.every(({ name }) => safe.includes(name)) &&
    (operands.length === 0 || options.some(({ name }) => name === "--list" || name === "-l"));
  return { plain, operands: [] };
}

export function gitCallOf(args: Arg[]): GitCall {
  const { options, operands } = splitOptions(args, GLOBAL_VALUED, true);
  const [subcommand = { text: "version" }, ...rest] = operands;
  const reading = subcommand.unknown ? { plain: false, operands: [] } : readingOf(subcommand.text, rest);
  const settings = [
    ...options.flatMap(({ name, value }) => (value && (name === "-c" || name === "--config-env") ? [value] : [])),
    ...(subcommand.text === "config" && !reading.plain ? rest : []),
  ];
  return {
    ...reading,
    subcommand: subcommand.text,
    plain: reading.plain && options.every(({ name }) => GLOBAL_SAFE.includes(name)),
    directories: options.flatMap(({ name, value }) => (name === "-C" && value ? [value] : [])),
    aliases: settings.some(({ text }) => /^alias\./i.test(text)),
  };
}
