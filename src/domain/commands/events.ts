import * as z from "zod";
import { COMMAND_STATUSES } from "./types.ts";

const shellNotice = z
  .object({
    reason: z.enum(["host-restarted", "host-crash", "prompt", "unreachable"]),
    command_id: z.string().optional(),
    text: z.string(),
  })
  .describe(
    "The shell host restarted, lost a command, found one waiting for input, or has long been unable to reach a machine.",
  );

const outcome = {
  command_id: z.string(),
  command: z.string(),
  name: z.string().optional(),
  group: z.string().optional(),
  status: z.enum(COMMAND_STATUSES),
  exit_code: z.number().nullable(),
  signal: z.string().nullable(),
  terminated: z.string().nullable(),
};

const shellWatchExit = z
  .object({ ...outcome, output_tail: z.string() })
  .describe("A watched command ended or was lost. It fires once for each watch.");

export type ShellNoticeEvent = z.infer<typeof shellNotice>;
export type ShellWatchExitEvent = z.infer<typeof shellWatchExit>;

export const shellEvents = {
  "shell.started": z
    .object({ command_id: z.string(), command: z.string(), cwd: z.string(), owner: z.string() })
    .describe("A command is about to start. `command` is cut to 200 characters."),
  "shell.exited": z.object(outcome).describe("A command ended or was lost, watched or not."),
  "shell.group_ended": z
    .object({
      group: z.string(),
      owner: z.string(),
      total: z.number(),
      succeeded: z.number(),
      failed: z.number(),
      skipped: z.number(),
    })
    .describe("The last of an owner's commands in a group ended. `skipped` counts stopped ones too."),
  "shell.notice": shellNotice,
  "shell.watch_exit": shellWatchExit,
};
