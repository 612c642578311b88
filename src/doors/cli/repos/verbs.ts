import { Refusal } from "#src/lib/errors.ts";
import { printEither, printNote } from "../terminal/output.ts";
import { type Verb, verb } from "../verb.ts";
import { showConnection, showRepo, showRepos, showVerification } from "./show.ts";

const commandFlags = {
  "--test-command <line>": "test_command",
  "--setup-command <line>": "setup_command",
  "--no-tests": { field: "tests", help: "The repo has no tests, and is enabled all the same" },
};

function withTests<Input extends { tests?: boolean; test_command?: string }>({
  tests,
  ...input
}: Input): Omit<Input, "tests"> {
  if (tests !== false) return input;
  if (input.test_command) throw new Refusal(422, "test_command: give it or --no-tests, not both");
  return { ...input, test_command: "" };
}

export const repoVerbs: Verb[] = [
  verb<"ensure_repo", { tests?: boolean; verify?: boolean }>({
    path: "repo connect",
    operation: "ensure_repo",
    arguments: "[path]",
    flags: { ...commandFlags, "--verify": { field: "verify", help: "Run setup and tests in a throwaway worktree" } },
    example: "repo connect --verify",
    show: showConnection,
    async run({ client, input: { verify, ...input }, json, print }) {
      const connection = await client.call("ensure_repo", withTests(input));
      if (!verify || !json) print(connection);
      if (!verify) return 0;
      if (!json) printNote("\nRunning them in a throwaway worktree…");
      const verification = await client.call("verify_repo", { repo: connection.path });
      printEither(json, { ...connection, verification }, showVerification(verification));
      return verification.passed ? 0 : 1;
    },
  }),
  verb({ path: "repo list", operation: "list_repos", example: "repo list", show: showRepos }),
  verb<"update_repo", { tests?: boolean; disable?: boolean }>({
    path: "repo set",
    operation: "update_repo",
    arguments: "[repo]",
    flags: {
      ...commandFlags,
      "--allow-proposed": "allow_proposed",
      "--enable": { field: "enabled", help: "Let agents file items on it" },
      "--disable": { field: "disable", help: "Stop agents from filing items on it" },
    },
    example: "repo set --test-command 'make check'",
    show: showRepo,
    async run({ client, input: { disable, ...input }, print }) {
      if (disable && input.enabled) throw new Refusal(422, "enabled: give --enable or --disable, not both");
      print(await client.call("update_repo", { ...withTests(input), ...(disable && { enabled: false }) }));
    },
  }),
  verb({
    path: "repo disconnect",
    operation: "disconnect_repo",
    arguments: "[repo]",
    example: "repo disconnect ~/src/app",
    show: ({ name }) => `Disconnected ${name}.`,
  }),
];
