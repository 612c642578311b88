import * as z from "zod";
import {
  EVERYONE,
  OPEN_STATUSES,
  OWN_AGENTS,
  READ_ACCESS,
  REVIEWERS,
  type WorkOperations,
} from "#src/domain/work/access.ts";
import { ITEM_STATUSES } from "#src/domain/work/item.ts";
import type { Item } from "#src/domain/work/views.ts";
import { returns } from "#src/runtime/operations/define.ts";
import {
  CLAIMS,
  type Comparison,
  DIFF_SIDES,
  type PlacedThread,
  REVIEW_OUTCOMES,
  type ReviewReceipt,
  type SearchResult,
  THREAD_LABELS,
  type Thread,
  type ThreadComment,
} from "./types.ts";

const MAX_TEXT_CHARS = 64_000;
const MAX_QUERY_CHARS = 1000;
const MAX_LABELS = 100;

const work_item_id = z.string().optional().describe("Default: your own item, or the one whose worktree you are in");
const thread_id = z.string().describe("From list_threads");
const text = z.string().max(MAX_TEXT_CHARS);
const body = text.regex(/\S/, "must not be blank");
const line = z
  .int()
  .min(1)
  .max(2 ** 31)
  .optional();
const tree = z.string().refine((name) => /^[\da-f]{40,64}$/.test(name), "must be a tree from compare_changes");
const reviewers = ["person", "assistant"] as const;

const row = { handler: "work", effect: "write", afterCrash: "repeat", callers: "anyone", agent: false } as const;

export const reviewOperations = {
  search: {
    ...row,
    description:
      "Search the specs, plans and session summaries of all connected repos. All words must match; " +
      '"phrases", OR, NOT and prefix* work too.',
    effect: "read",
    toolset: "work",
    item: false,
    input: z.strictObject({
      q: z.string().max(MAX_QUERY_CHARS).regex(/\S/, "must not be blank"),
      limit: z.int().default(20).describe("From 1 to 100"),
    }),
    output: returns<{ query: string; mode: "fts"; results: SearchResult[] }>(),
  },
  reindex: {
    ...row,
    description: "Scan the connected repos again and rebuild the search index.",
    item: false,
    input: z.strictObject({}),
    output: returns<{ documents: number; problems: string[] }>(),
  },
  list_threads: {
    ...row,
    description: "List a work item's review threads, oldest first, drafts included.",
    effect: "read",
    toolset: "work",
    item: READ_ACCESS,
    input: z.strictObject({
      work_item_id,
      open_only: z.boolean().default(false).describe("Leave out resolved threads"),
    }),
    output: returns<Thread[]>(),
  },
  compare_changes: {
    ...row,
    description: "Diff two versions of a work item's change. The answer also says which nodes touched each file.",
    effect: "read",
    toolset: "work",
    item: READ_ACCESS,
    input: z.strictObject({
      work_item_id,
      from_: z.string().default("base").describe("base, attempt:N (the pending gate's Nth opening) or last_review"),
      to: z.string().default("latest").describe("One of those, or latest (the working tree)"),
      nodes: z.string().optional().describe("Only files that these nodes touched, separated by commas"),
      ignore_whitespace: z.boolean().default(false).describe("Ignore changes of whitespace"),
    }),
    output: returns<Comparison>(),
  },
  diff_file: {
    ...row,
    description: "Diff one file between two of a work item's trees.",
    effect: "read",
    callers: reviewers,
    item: READ_ACCESS,
    input: z.strictObject({
      work_item_id,
      from: tree,
      to: tree,
      paths: z.array(z.string().max(4096)).min(1).max(2).describe("Its path, and its old one if it was renamed"),
    }),
    output: returns<{ diff: string; truncated: boolean }>(),
  },
  place_threads: {
    ...row,
    description: "List a work item's review threads, each at the lines that its code has in this tree.",
    effect: "read",
    callers: reviewers,
    item: READ_ACCESS,
    input: z.strictObject({ work_item_id, tree }),
    output: returns<PlacedThread[]>(),
  },
  add_review_comment: {
    ...row,
    description:
      "Draft a review comment on the whole change, a file or a range of lines, or as a reply in a thread. " +
      "No agent's prompt has it until submit_review.",
    toolset: "work",
    item: { who: REVIEWERS, statuses: OPEN_STATUSES },
    input: z.strictObject({
      body: body.describe("The comment"),
      work_item_id,
      thread_id: z.string().optional().describe("Reply in this thread instead of opening one"),
      file_path: z.string().max(4096).optional().describe("From the top of the repo"),
      start_line: line,
      end_line: line.describe("Default: start_line"),
      side: z.enum(DIFF_SIDES).optional().describe("The side of the diff that end_line is on. Default: new"),
      label: z.enum(THREAD_LABELS).optional().describe("must_fix blocks approval until it is resolved"),
      suggestion: text.optional().describe("Text to put in place of the lines"),
      start_side: z.enum(DIFF_SIDES).optional().describe("The side of start_line, for a range across sides"),
      quote: z.string().optional().describe("Default: the lines as the diff shows them"),
      tree: tree.optional().describe("The to.tree of the diff that was read. Default: the latest"),
    }),
    output: returns<Thread | ThreadComment>(),
  },
  discard_draft: {
    ...row,
    description: "Delete a draft thread, or the draft replies in a thread.",
    effect: "destructive",
    callers: reviewers,
    item: { who: REVIEWERS, statuses: ITEM_STATUSES },
    input: z.strictObject({ thread_id }),
    output: returns<{ thread_id: string; discarded: number }>(),
  },
  resolve_thread: {
    ...row,
    description: "Mark a review thread as resolved.",
    toolset: "work",
    item: { who: REVIEWERS, statuses: OPEN_STATUSES },
    input: z.strictObject({ thread_id }),
    output: returns<Thread>(),
  },
  reopen_thread: {
    ...row,
    description: "Open a review thread again.",
    toolset: "work",
    item: { who: REVIEWERS, statuses: OPEN_STATUSES },
    input: z.strictObject({ thread_id }),
    output: returns<Thread>(),
  },
  submit_review: {
    ...row,
    description:
      "Send all draft comments as one review. comment interrupts nothing, request_changes sends the work back, " +
      "and approve passes the pending gate. Ask the person first.",
    toolset: "work",
    item: { who: REVIEWERS, statuses: OPEN_STATUSES },
    input: z.strictObject({
      outcome: z.enum(REVIEW_OUTCOMES),
      work_item_id,
      summary: text.optional().describe("A word on the change as a whole"),
      node: z.string().optional().describe("With request_changes, the node to go back to"),
      digest: z.string().optional().describe("With approve, that of the diff that was read"),
    }),
    output: returns<ReviewReceipt | Item>(),
  },
  reply_to_thread: {
    ...row,
    description: "As a work item's agent, answer one of its review threads.",
    toolset: "work",
    agent: ["worker", "escalation"],
    item: { who: OWN_AGENTS, statuses: OPEN_STATUSES },
    input: z.strictObject({
      thread_id: z.string(),
      body: body.describe("The reply"),
      claim: z.enum(CLAIMS).optional().describe("should_fix agrees that a change is needed without making it"),
    }),
    output: returns<ThreadComment>(),
  },
  set_mr_labels: {
    ...row,
    description: "Add labels to a work item's pull request and run its CI again.",
    toolset: "work",
    item: { who: EVERYONE, statuses: OPEN_STATUSES },
    input: z.strictObject({ labels: z.array(z.string().max(200)).max(MAX_LABELS), work_item_id }),
    output: returns<{ work_item_id: string; labels: string[] }>(),
  },
} satisfies WorkOperations;
