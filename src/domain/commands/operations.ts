import * as z from "zod";
import { queueing } from "#src/domain/queues/operations.ts";
import { type Operations, returns } from "#src/runtime/operations/define.ts";
import { line as command, id, pattern, seconds, someSeconds, wholeNumber, word } from "./fields.ts";
import type { Command, CommandBytes, CommandWithOutput, Waited } from "./types.ts";

const MAX_INPUT_CHARS = 8 * 1024 * 1024;
const MAX_REPLY_BYTES = 50_000;

const text = z.string().refine(({ length }) => length <= MAX_INPUT_CHARS, `may hold ${MAX_INPUT_CHARS} characters`);
const count = wholeNumber(0);
const timeout_s = someSeconds.optional().describe("Kill it after this long");
const max_bytes = wholeNumber(1, MAX_REPLY_BYTES).optional();
const cwd = word.optional();
const cells = z.int().min(1).max(10_000);
const elsewhere = {
  on: id.optional(),
  sbatch: z
    .array(word.refine((option) => /^.*$/.test(option), "must be one line"))
    .optional()
    .describe("Slurm options"),
};
const watching = {
  notify_on: pattern.optional().describe("Tell me of a line that matches this regular expression"),
  notify_idle_s: someSeconds.optional().describe("Tell me of a silence this long"),
};

const row = { handler: "shell-host", afterCrash: "repeat", callers: "anyone", agent: false } as const;

export const shellOperations = {
  bash: {
    ...row,
    description:
      "Run a bash command. Stdin is empty; cd, exports and functions carry over between foreground calls. After yield_s it goes on in the background. You are told when a background command exits: end your turn or call shell_wait; never poll or sleep.",
    effect: "destructive",
    toolset: "shell",
    agent: "command",
    alwaysLoad: true,
    canSleep: true,
    input: z.strictObject({
      command,
      cwd: cwd.describe("For this call only"),
      background: z.boolean().default(false),
      notify_on_exit: z.boolean().default(true).describe("false for a server"),
      ...watching,
      ...queueing,
      ...elsewhere,
      yield_s: seconds.default(30),
      timeout_s,
      max_bytes: max_bytes.describe("Room for output, up to 50000"),
    }),
    output: returns<CommandWithOutput>(),
  },
  shell_spawn: {
    ...row,
    description: "Start a server or an interactive program, with stdin open. Returns at once.",
    effect: "destructive",
    toolset: "shell",
    agent: "command",
    canSleep: true,
    input: z.strictObject({
      command,
      cwd,
      pty: z.boolean().default(false).describe("Give it a terminal"),
      notify_on_exit: z.boolean().default(false),
      ...watching,
      ...elsewhere,
      timeout_s,
    }),
    output: returns<Command>(),
  },
  shell_wait: {
    ...row,
    description:
      "Wait until a command exits, prints a match or asks for input, or a watch is met. Returns the output that you have not seen. With no id: your next notice.",
    effect: "write",
    toolset: "shell",
    agent: "harmless",
    alwaysLoad: true,
    reportsExit: true,
    input: z.strictObject({
      id: id.optional(),
      until: z.string().optional().describe("Regular expression"),
      offset: count.optional().describe("Look from this byte instead"),
      timeout_s: seconds.default(45),
      unwatch: z.boolean().default(false).describe("Cancel its exit notice"),
      max_bytes,
    }),
    output: returns<Waited>(),
  },
  shell_read: {
    ...row,
    description: "Read a command's output, also after it ended. Page on with next_offset.",
    effect: "read",
    toolset: "shell",
    agent: "harmless",
    reportsExit: true,
    input: z.strictObject({
      id,
      offset: count.default(0).describe("Start at this byte"),
      tail: count.optional().describe("Only the last N lines"),
      grep: z.string().optional().describe("Only lines matching this regular expression"),
      max_bytes,
    }),
    output: returns<CommandWithOutput>(),
  },
  shell_write: {
    ...row,
    description: "Send input to a spawned command and get the output that follows. End a line with \\n.",
    effect: "destructive",
    toolset: "shell",
    agent: "command",
    reportsExit: true,
    input: z.strictObject({
      id,
      text: text.default(""),
      eof: z.boolean().default(false).describe("Then close its input"),
      max_bytes,
    }),
    output: returns<CommandWithOutput>(),
  },
  shell_kill: {
    ...row,
    description: "Stop a command and all that it started. SIGTERM, then SIGKILL after 5 s.",
    effect: "destructive",
    toolset: "shell",
    agent: "harmless",
    reportsExit: true,
    input: z.strictObject({ id, signal: z.string().optional().describe("Instead of SIGTERM") }),
    output: returns<Command>(),
  },
  shell_list: {
    ...row,
    description: "List this project's running and recent commands.",
    effect: "read",
    toolset: "shell",
    agent: "harmless",
    input: z.strictObject({
      all: z.boolean().default(false).describe("Older ones and other projects too"),
      group: z.string().optional(),
      failed: z.boolean().optional(),
      mine: z.boolean().optional(),
    }),
    output: returns<Command[]>(),
  },
  command_start: {
    ...row,
    description:
      "Start a command and return at once. Its id is derived from the request's, so a repeat starts nothing.",
    effect: "destructive",
    input: z.strictObject({
      command: z
        .union([command, z.array(word).refine(([program]) => Boolean(program), "must name a program")])
        .describe("A shell line, or an argument list"),
      cwd: cwd.describe("Where to run it"),
      project: cwd.describe("The folder here that it counts as started from. Only the person may name one"),
      pty: z.boolean().default(false).describe("Give it a terminal"),
      size: z.strictObject({ columns: cells, rows: cells }).optional(),
      stdin: z.enum(["empty", "open"]).default("empty"),
      notice_prompts: z.boolean().default(false).describe("Raise a notice when it waits for input"),
      paced: z.boolean().default(false).describe("A paced reader is about to follow it from the start"),
      exact_copy: z.boolean().optional().describe("On another machine, run in a copy of just these files"),
      notify_on_exit: z.boolean().default(true),
      ...watching,
      ...queueing,
      ...elsewhere,
      timeout_s,
    }),
    output: returns<Command>(),
  },
  command_output: {
    ...row,
    description: "Read a command's output as raw bytes, waiting up to wait_s for some or for its end.",
    effect: "read",
    input: z.strictObject({
      id,
      offset: count.default(0),
      wait_s: seconds.default(0),
      paced: z.boolean().default(false).describe("Hold the command up rather than drop what is still unread"),
      max_bytes: count.optional().describe("At most this many, up to 1 MiB"),
      in_place: z.boolean().default(false).describe("Where the output is in a file, name that instead of sending it"),
    }),
    output: returns<CommandBytes>(),
  },
  command_search: {
    ...row,
    description: "Count a phrase, in any case, on each 16 KiB page of a command's output that has it.",
    effect: "read",
    callers: ["person"],
    input: z.strictObject({ id, phrase: z.string().min(1).max(500) }),
    output: returns<[page: number, matches: number][]>(),
  },
  command_hold: {
    ...row,
    description: "For as long as this call is open, a paced reader may pause without losing output.",
    effect: "read",
    input: z.strictObject({ id }),
    output: returns<Record<never, never>>(),
  },
  command_input: {
    ...row,
    description: "Send raw bytes to a command, and return at once.",
    effect: "destructive",
    input: z.strictObject({
      id,
      data: text.describe("Base64"),
      eof: z.boolean().default(false),
      asked_at: z
        .string()
        .nullish()
        .describe("Refuse unless it still waits at the prompt of this time or, with null, at no prompt"),
    }),
    output: returns<{ offset: number }>(),
  },
  command_resize: {
    ...row,
    description: "Set the size of a command's terminal.",
    effect: "write",
    input: z.strictObject({ id, columns: cells, rows: cells }),
    output: returns<Record<never, never>>(),
  },
  shell_running: {
    ...row,
    description: "The running commands of the caller's owner, each with whether it is watched.",
    effect: "read",
    callers: "actors",
    input: z.strictObject({}),
    output: returns<(Command & { watched: boolean })[]>(),
  },
  shell_directory: {
    ...row,
    description: "The directory in which the caller's next command would start, and its shell functions.",
    effect: "read",
    callers: "actors",
    input: z.strictObject({
      on: z.string().optional(),
      id: z.string().optional().describe("Or on this command's machine, along with its line"),
    }),
    output: returns<{ cwd: string; functions: Record<string, boolean>; on?: string; line?: string }>(),
  },
  shell_release: {
    ...row,
    description:
      "End all that the caller's owner started, leftovers included, without notices, and forget its shell state.",
    effect: "destructive",
    callers: "actors",
    input: z.strictObject({}),
    output: returns<{ stopped: string[]; survivors: number[] }>(),
  },
  shell_status: {
    ...row,
    description: "The keeper's process id.",
    effect: "read",
    callers: "actors",
    input: z.strictObject({}),
    output: returns<{ keeper_pid: number | null }>(),
  },
} satisfies Operations;
