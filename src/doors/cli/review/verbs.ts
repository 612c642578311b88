import { secretWarning } from "#src/domain/review/secret-warning.ts";
import type { Comparison } from "#src/domain/review/types.ts";
import { Refusal } from "#src/lib/errors.ts";
import { plural } from "#src/lib/wording.ts";
import { printLine, printNote, printText } from "../terminal/output.ts";
import { type Flag, type Invocation, type Verb, verb } from "../verb.ts";
import { showBriefly } from "../work/show.ts";
import {
  colouredDiff,
  nameOf,
  showComment,
  showDraft,
  showReceipt,
  showResults,
  showStat,
  showThread,
  showThreads,
} from "./show.ts";

interface DiffFormat {
  stat?: boolean;
  names?: boolean;
}

/** The command line spells `must_fix` as `must-fix`. */
const underscored = <Word extends string>(word: Word): Word => word.replaceAll("-", "_") as Word;
const choice = (field: string, help: string): Flag => ({ field, help, parse: underscored });

const diffFlags = {
  "-w, --ignore-whitespace": "ignore_whitespace",
  "--stat": { field: "stat", help: "Only the files, their line counts and the nodes that touched them" },
  "--name-only": { field: "names", help: "Only the files' names" },
};

function printDiff(comparison: Comparison): void {
  printText(colouredDiff(comparison.diff));
  if (comparison.truncated)
    printNote("The diff is cut here. --stat lists every file; git diff in the worktree shows the rest.");
}

async function printComparison({
  client,
  input,
  json,
  print,
}: Invocation<"compare_changes", DiffFormat>): Promise<void> {
  const { stat, names, ...request } = input;
  const comparison = await client.call("compare_changes", request);
  if (json) print(comparison);
  else if (comparison.files.length === 0) printNote("No changes.");
  else if (names) printLine(comparison.files.map(({ path }) => nameOf(path)).join("\n"));
  else if (stat) printLine(showStat(comparison));
  else printDiff(comparison);
  const warning = secretWarning(comparison);
  if (!json && warning) printNote(warning);
  if (!json && comparison.rebased) printNote("The branch was rebased between these versions.");
}

function rangeOf(lines: string | undefined): { start_line?: number; end_line?: number } {
  if (lines === undefined) return {};
  const [, start, end = start] = /^(\d+)(?:-(\d+))?$/.exec(lines) ?? [];
  if (!start) throw new Refusal(422, "lines: must be a line or a range, such as 12 or 12-14");
  return { start_line: Number(start), end_line: Number(end) };
}

export const reviewVerbs: Verb[] = [
  verb<"compare_changes", DiffFormat>({
    path: "view diff",
    operation: "compare_changes",
    summary: "Show a work item's own changes",
    arguments: "[work_item_id]",
    flags: diffFlags,
    example: "view diff --stat",
    run: printComparison,
  }),
  verb<"compare_changes", DiffFormat>({
    path: "view compare",
    operation: "compare_changes",
    arguments: "[work_item_id]",
    flags: { "--from <target>": "from_", "--to <target>": "to", "--nodes <a,b>": "nodes", ...diffFlags },
    example: "view compare --from last_review",
    run: printComparison,
  }),
  verb({
    path: "view threads",
    operation: "list_threads",
    arguments: "[work_item_id]",
    flags: { "--open": "open_only" },
    example: "view threads --open",
    show: showThreads,
  }),
  verb({
    path: "view search",
    operation: "search",
    arguments: "<q>",
    flags: { "--limit <count>": "limit" },
    example: "view search 'token refresh'",
    show: showResults,
  }),
  verb<"add_review_comment", { lines?: string }>({
    path: "item comment",
    operation: "add_review_comment",
    arguments: "[work_item_id]",
    flags: {
      "--body <text>": "body",
      "--reply <thread>": "thread_id",
      "--file <path>": "file_path",
      "--lines <a[-b]>": { field: "lines", help: "A line or a range in the file" },
      "--side <side>": "side",
      "--start-side <side>": "start_side",
      "--label <label>": choice("label", "must-fix (blocks approval until it is resolved), question or nit"),
      "--suggest <text>": "suggestion",
    },
    example: "item comment --file src/login.ts --lines 12-14 --label must-fix --body 'This leaks the token'",
    run: async ({ client, input: { lines, ...input }, print }) =>
      print(await client.call("add_review_comment", { ...input, ...rangeOf(lines) })),
    show: showDraft,
  }),
  verb({
    path: "item discard",
    operation: "discard_draft",
    arguments: "<thread_id>",
    example: "item discard 3f2a",
    show: ({ discarded }) => `Discarded ${plural(discarded, "draft comment")}.`,
  }),
  verb({
    path: "item resolve",
    operation: "resolve_thread",
    arguments: "<thread_id>",
    example: "item resolve 3f2a",
    show: showThread,
  }),
  verb({
    path: "item reopen",
    operation: "reopen_thread",
    arguments: "<thread_id>",
    example: "item reopen 3f2a",
    show: showThread,
  }),
  verb({
    path: "item review",
    operation: "submit_review",
    summary: "Send your draft comments; the outcome is comment, request-changes or approve",
    arguments: "<outcome> [work_item_id]",
    flags: { "--summary <text>": "summary", "--node <node>": "node", "--digest <digest>": "digest" },
    example: "item review request-changes --summary 'See the threads'",
    run: async ({ client, input, print }) =>
      print(await client.call("submit_review", { ...input, outcome: underscored(input.outcome) })),
    show: (answer) => ("review_id" in answer ? showReceipt(answer) : showBriefly(answer)),
  }),
  verb({
    path: "item reply",
    operation: "reply_to_thread",
    arguments: "<thread_id>",
    flags: { "--body <text>": "body", "--claim <claim>": choice("claim", "fixed, answered or should-fix") },
    example: "item reply 3f2a --body 'It is hashed now' --claim fixed",
    show: showComment,
  }),
  verb({
    path: "item mr-label",
    operation: "set_mr_labels",
    arguments: "<labels...>",
    flags: { "--id <item>": "work_item_id" },
    example: "item mr-label run-e2e",
    show: ({ labels }) => `Labelled ${labels.join(", ")}.`,
  }),
  verb({
    path: "admin reindex",
    operation: "reindex",
    example: "admin reindex",
    show: ({ documents, problems }) => [`Indexed ${plural(documents, "document")}.`, ...problems].join("\n"),
  }),
];
