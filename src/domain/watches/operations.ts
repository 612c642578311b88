import * as z from "zod";
import { checkListening, eventMatch } from "#src/domain/automation/config/listening.ts";
import { id, line, pattern, seconds, someSeconds, wholeNumber, word } from "#src/domain/commands/fields.ts";
import { type Operations, returns } from "#src/runtime/operations/define.ts";
import type { ListedWatch, Watch } from "./types.ts";

const MAX_NOTE_CHARS = 4000;
const note = z.string().refine(({ length }) => length <= MAX_NOTE_CHARS, `may hold ${MAX_NOTE_CHARS} characters`);

const watchInput = z
  .strictObject({
    output: pattern.optional().describe("A new line of command id matches this regular expression"),
    idle_s: someSeconds.optional().describe("Command id is silent this long"),
    port: wholeNumber(1, 65_535).optional().describe("This local port listens"),
    pid: wholeNumber(1).optional().describe("This process ends"),
    path: line
      .refine((given) => !given.includes("*"), "must name one file; for a pattern, use a check such as ls dist/*.js")
      .optional()
      .describe("This file appears or changes"),
    check: line.optional().describe("This bash line exits 0, tried every_s (30)"),
    event: id.optional().describe("Such as webhook:NAME, with data that fit match"),
    after_s: seconds.optional(),
    id: id.optional(),
    every_s: someSeconds.refine((given) => given >= 1, "must be 1 or more").optional(),
    cwd: word.optional(),
    on: id.optional(),
    match: eventMatch.optional(),
    repeat: z.boolean().optional().describe("Keep watching"),
    note: note.optional().describe("Given back to you"),
    timeout_s: someSeconds.optional(),
  })
  .superRefine(({ event, match = {} }, context) => {
    if (event !== undefined) checkListening(context, "event", [event], match);
  });

const row = { handler: "shell-host", effect: "write", afterCrash: "repeat", callers: "anyone" } as const;

export const watchOperations = {
  watch: {
    ...row,
    description: "Be told once when one condition is met. Returns at once: then end your turn, never poll.",
    effect: "destructive",
    toolset: "shell",
    agent: "harmless",
    canSleep: true,
    alwaysLoad: true,
    input: watchInput,
    output: returns<Watch>(),
  },
  unwatch: {
    ...row,
    description: "Cancel a watch.",
    toolset: "shell",
    agent: "harmless",
    input: z.strictObject({ id }),
    output: returns<Watch>(),
  },
  watch_list: {
    ...row,
    description: "List the armed watches, but for those on exits.",
    effect: "read",
    agent: false,
    input: z.strictObject({ mine: z.boolean().default(false).describe("Only the caller's own") }),
    output: returns<ListedWatch[]>(),
  },
  wake_me: {
    ...row,
    description:
      "Set a timer that wakes you with your note, then end your turn. Give after_s or at, or cancel one by id.",
    callers: "actors",
    agent: "harmless",
    input: z.strictObject({
      after_s: seconds.optional(),
      at: z.string().optional().describe("ISO 8601"),
      note: note.optional(),
      cancel: z.string().optional(),
    }),
    output: returns<{ id: string; at?: string; cancelled?: true }>(),
  },
} satisfies Operations;
