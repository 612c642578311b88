import * as z from "zod";
import type { Command } from "#src/domain/commands/types.ts";
import { elsewhereFields } from "#src/domain/machines/config.ts";
import { type Operations, returns } from "#src/runtime/operations/define.ts";
import type { ScheduleStatus } from "./types.ts";

export const scheduleOperations = {
  schedule_list: {
    description: "List the schedules in force, with the next run and the last result of each.",
    handler: "event-sources",
    effect: "read",
    callers: ["person", "assistant"],
    agent: false,
    input: z.strictObject({}),
    output: returns<ScheduleStatus[]>(),
  },
  schedule_run: {
    description: "Do now what a schedule does when it comes due. Its next run stays as it is.",
    handler: "event-sources",
    effect: "destructive",
    afterCrash: "repeat",
    callers: ["person"],
    agent: false,
    input: z.strictObject({ name: z.string().min(1).describe("A schedule of this project, or of the home") }),
    output: returns<Command | { name: string; session_id?: string }>(),
  },
  schedule_start: {
    description: "Queue one run of a schedule's command. One that cannot start is recorded as failed.",
    handler: "shell-host",
    effect: "destructive",
    afterCrash: "repeat",
    callers: "actors",
    agent: false,
    input: z.strictObject({
      schedule: z.string(),
      name: z.string(),
      command: z.string(),
      cwd: z.string().optional(),
      ...elsewhereFields,
      timeout_s: z.number().optional(),
      fault: z.string().optional().describe("Why it must not start"),
    }),
    output: returns<Command>(),
  },
} satisfies Operations;
