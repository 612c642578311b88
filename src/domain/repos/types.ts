import type { Elsewhere } from "#src/domain/machines/types.ts";

/** Tests that a change to any of `paths` calls for. */
export interface TestScope extends Elsewhere {
  /** Globs from the top of the repository. */
  paths: string[];
  command: string;
}

/** A command is a shell line run at the top of the worktree. Null is unset, and "" is deliberately none. */
export interface Repo {
  path: string;
  name: string;
  forge: "github" | null;
  default_chain: string;
  setup_command: string | null;
  test_command: string | null;
  test_scopes: TestScope[];
  enabled: boolean;
  /** Whether `item merge` takes an item's specs and plans into the base branch. */
  keep_documents?: boolean;
  /** Permission rules for its built-in workers. */
  allow?: string[];
  policy?: unknown;
  /** The model for each harness. */
  models?: Record<string, string>;
}

export interface Candidate {
  kind: "setup" | "test";
  command: string;
  /** The file that suggested it. */
  source: string;
  /** Where it runs; "." is the top of the repository. */
  dir: string;
}

export interface Connection extends Repo {
  already_connected: boolean;
  candidates?: Candidate[];
  /** Rules for `allow`, which hold only once the person has accepted them. */
  proposed_allow?: string[];
  warning?: string;
}

export interface Verification {
  passed: boolean;
  /** The commands that ran. None runs after a setup that failed. */
  runs: { kind: Candidate["kind"]; command: string; command_id: string; exit_code: number | null; output: string }[];
  /** Files that the commands left and git does not ignore. A folder of many counts as one. */
  leftovers: string[];
  /** The repo had no setup command and its tests passed, so it is now saved as needing none. */
  needs_no_setup?: true;
}
