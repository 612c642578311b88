import * as z from "zod";
import { id, seconds, wholeNumber } from "#src/domain/commands/fields.ts";
import type { Command } from "#src/domain/commands/types.ts";
import { type Operations, returns } from "#src/runtime/operations/define.ts";
import type { Group, GroupReport } from "./types.ts";

const MAX_PARALLEL = 10_000;
const MAX_RETRIES = 100;
const MAX_DEPENDENCIES = 10_000;

const label = z
  .string()
  .refine(
    (text) => /^(?![\s-])[^\p{C},]{1,100}(?<!\s)$/u.test(text),
    "must be 1 to 100 characters on one line, with no comma or leading dash",
  );
const parallel = wholeNumber(1, MAX_PARALLEL);

/** What `bash` and `run` take. */
export const queueing = {
  name: label
    .refine((text) => !/^[\da-f]{4,}$/.test(text), "could be taken for an id; use a letter past f, or a dash")
    .optional()
    .describe("Works as its id"),
  group: label.optional().describe("Queue it here; one notice tells of all"),
  parallel: parallel.optional().describe("The group's slots (1)"),
  after: z
    .array(id)
    .refine(({ length }) => length <= MAX_DEPENDENCIES, `may hold ${MAX_DEPENDENCIES} commands`)
    .optional()
    .describe("Start once these succeed"),
  retries: wholeNumber(0, MAX_RETRIES).optional(),
  fail_fast: z.boolean().optional().describe("On failure skip the group's rest"),
};

const row = { handler: "shell-host", effect: "write", afterCrash: "repeat", callers: "anyone", agent: false } as const;

export const queueOperations = {
  queue_list: {
    ...row,
    description: "List the queues, with their sizes and progress.",
    effect: "read",
    input: z.strictObject({ group: label.optional() }),
    output: returns<Group[]>(),
  },
  queue_set: {
    ...row,
    description: "Size, pause or resume a queue. What runs already goes on.",
    callers: ["person"],
    input: z.strictObject({
      group: label,
      parallel: parallel.optional().describe("How many of its commands run at once"),
      paused: z.boolean().optional(),
    }),
    output: returns<Group>(),
  },
  queue_cancel: {
    ...row,
    description: "Withdraw a queue's waiting commands and stop its running ones. An agent cancels only its own.",
    effect: "destructive",
    input: z.strictObject({ group: label }),
    output: returns<{ withdrawn: number; stopped: number }>(),
  },
  queue_wait: {
    ...row,
    description: "Wait until a queue is empty, and say what failed.",
    input: z.strictObject({ group: label, timeout_s: seconds.default(45) }),
    output: returns<GroupReport>(),
  },
  shell_rerun: {
    ...row,
    description: "Run an ended command again as a new one, in its directory and with the caller's environment.",
    effect: "destructive",
    callers: ["person", "assistant"],
    input: z.strictObject({
      id,
      skipped: z.boolean().default(false).describe("Also queue again what was skipped for its sake"),
    }),
    output: returns<Command & { skipped: Command[] }>(),
  },
} satisfies Operations;
