import * as z from "zod";
import type { Image, Sighting } from "#src/domain/sessions/transcript.ts";
import { type Operations, returns } from "#src/runtime/operations/define.ts";

export interface ToolOutput {
  output: string;
  images?: Image[];
  seen?: Sighting[] | undefined;
}

const path = z.string().refine((text) => text !== "" && !text.includes("\0"), "must be a path");
const pattern = z.string().refine((text) => text !== "" && text.length <= 4096, "must be 1 to 4096 characters");
const fileTool = {
  handler: "turn-loop",
  callers: "actors",
  output: returns<ToolOutput>(),
  agent: "file",
  afterCrash: "unknown",
} as const;

// Every session pays for these words in every request.
export const toolOperations = {
  read: {
    ...fileTool,
    description: "Read numbered lines, or view an image.",
    effect: "read",
    input: z.strictObject({
      path,
      offset: z.int().min(0).optional().describe("First line"),
      limit: z.int().min(1).optional(),
    }),
  },
  write: {
    ...fileTool,
    description: "Create a file and its folders, or replace one you read.",
    effect: "destructive",
    input: z.strictObject({ path, content: z.string() }),
  },
  edit: {
    ...fileTool,
    description: "Replace exact text, which must occur once unless replace_all.",
    effect: "destructive",
    input: z.strictObject({
      path,
      old_string: z.string(),
      new_string: z.string(),
      replace_all: z.boolean().optional(),
    }),
  },
  grep: {
    ...fileTool,
    description: "Search by ripgrep regex. Skips gitignored files unless named by path.",
    effect: "read",
    input: z.strictObject({
      pattern,
      path: path.optional(),
      glob: pattern.optional(),
      ignore_case: z.boolean().optional(),
      context: z.int().min(0).max(50).optional().describe("Lines around"),
      files_only: z.boolean().optional(),
    }),
  },
  glob: {
    ...fileTool,
    description: "List files like src/**/*.ts. Skips gitignored ones.",
    effect: "read",
    input: z.strictObject({ pattern, path: path.optional() }),
  },
} satisfies Operations;
