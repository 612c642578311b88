import * as z from "zod";
import { type Operations, returns } from "#src/runtime/operations/define.ts";

/** In the form that Claude Code's `--permission-prompt-tool` takes. */
export type PermissionAnswer =
  { behavior: "allow"; updatedInput: Record<string, unknown> } | { behavior: "deny"; message: string };

export interface OutsideHarness {
  name: string;
  program: string;
  /** The variables that it is lent. */
  keys: string[];
}

const row = { handler: "work", effect: "write", afterCrash: "repeat", callers: "anyone", agent: false } as const;

export const harnessOperations = {
  list_harnesses: {
    ...row,
    description: "List the outside agents that harnesses.yaml names.",
    effect: "read",
    input: z.strictObject({}),
    output: returns<OutsideHarness[]>(),
  },
  permission_request: {
    ...row,
    description:
      "Decide a worker's tool call by its task's policy. Claude Code calls this by itself; do not call it, and no person is asked.",
    toolset: "work",
    input: z.strictObject({
      tool_name: z.string().describe("The tool to be used"),
      input: z.record(z.string(), z.unknown()).describe("Its arguments"),
      tool_use_id: z.string().nullish().describe("The call's id"),
    }),
    output: returns<PermissionAnswer>(),
  },
} satisfies Operations;
