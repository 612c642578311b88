import * as z from "zod";
import { type Operations, returns } from "#src/runtime/operations/define.ts";
import type { Connection, Repo, Verification } from "./types.ts";

const MAX_COMMAND_CHARS = 10_000;

const repo = z.string().optional().describe("A connected repo's path or name. Default: the one around you");
const command = z.string().trim().max(MAX_COMMAND_CHARS).optional();
const test_command = command.describe('A shell line that runs the tests, or "" for none');
const setup_command = command.describe('A shell line that prepares a fresh worktree, or "" for none');

const row = { handler: "work", effect: "write", afterCrash: "repeat", callers: ["person"], agent: false } as const;

export const repoOperations = {
  ensure_repo: {
    ...row,
    description:
      "Connect a git repository, so that work items can be filed on it. Setup and test commands that you leave out " +
      "are proposed from its task runner, lockfiles and CI; nothing is run. A known repo is returned unchanged. " +
      "With no test command it is saved disabled, and only the person can enable it.",
    toolset: "work",
    callers: "anyone",
    input: z.strictObject({
      path: z.string().optional().describe("A directory in the repository. Default: the working directory"),
      test_command,
      setup_command,
    }),
    output: returns<Connection>(),
  },
  list_repos: {
    ...row,
    description: "List the connected repositories.",
    effect: "read",
    callers: "anyone",
    input: z.strictObject({}),
    output: returns<Repo[]>(),
  },
  update_repo: {
    ...row,
    description: "Change a connected repository's commands, or enable or disable it.",
    input: z.strictObject({
      repo,
      test_command,
      setup_command,
      enabled: z.boolean().optional(),
      allow_proposed: z.boolean().optional().describe("Let its workers run the commands that repo connect proposed"),
    }),
    output: returns<Repo>(),
  },
  verify_repo: {
    ...row,
    description: "Run a repository's setup and tests in a throwaway worktree.",
    input: z.strictObject({ repo }),
    output: returns<Verification>(),
  },
  disconnect_repo: {
    ...row,
    description: "Forget a repository and its search entries. Its files and branches stay.",
    effect: "destructive",
    input: z.strictObject({ repo }),
    output: returns<Repo>(),
  },
} satisfies Operations;
