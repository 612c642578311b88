import * as z from "zod";
import { line } from "#src/domain/commands/fields.ts";
import { type Operations, returns } from "#src/runtime/operations/define.ts";
import { machineName as name } from "./config.ts";
import type { ListedMachine, MachineCheck } from "./types.ts";

const row = { handler: "shell-host", afterCrash: "repeat", agent: false } as const;

export const machineOperations = {
  machine_add: {
    ...row,
    description: "Check the connection to a machine, and add it to the config.",
    effect: "write",
    callers: ["person"],
    input: z.strictObject({
      name,
      destination: line.optional().describe("As ssh takes it; by default the name"),
      slurm: z.boolean().default(false).describe("Submit its commands to Slurm; with no destination, from here"),
      sync: z.boolean().default(false).describe("Copy the project's files there for each command"),
      cwd: line.optional().describe("Where commands run there"),
    }),
    output: returns<MachineCheck>(),
  },
  machine_list: {
    ...row,
    description: "List the machines that commands can run on.",
    effect: "read",
    callers: "anyone",
    input: z.strictObject({}),
    output: returns<ListedMachine[]>(),
  },
  machine_check: {
    ...row,
    description: "Connect to a machine, and say what is wrong with it.",
    effect: "read",
    callers: "anyone",
    input: z.strictObject({ name }),
    output: returns<MachineCheck>(),
  },
  machine_remove: {
    ...row,
    description: "Take a machine out of the config.",
    effect: "destructive",
    callers: ["person"],
    input: z.strictObject({
      name,
      force: z
        .boolean()
        .default(false)
        .describe("Give up on its commands: those that have started become indeterminate"),
    }),
    output: returns<{ name: string; abandoned: string[] }>(),
  },
  machine_pull: {
    ...row,
    description: "Copy files or folders from the project's folder on a machine to the same place here.",
    effect: "destructive",
    callers: "anyone",
    input: z.strictObject({ name, paths: z.array(line).min(1) }),
    output: returns<{ files: string[]; backups: string[] }>(),
  },
} satisfies Operations;
