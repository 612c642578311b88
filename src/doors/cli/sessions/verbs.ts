import { Refusal } from "#src/lib/errors.ts";
import { printEither, printNote } from "../terminal/output.ts";
import { type Verb, verb } from "../verb.ts";
import { type AskFlags, ask, attach } from "./ask.ts";
import { showDiff, showUndo } from "./changes.ts";
import { howToAnswer, showApproval, showBriefly, showSession, showSessions } from "./show.ts";

const LISTED_IN_TABLE = 100;
const LISTED_AS_JSON = 10_000;

export const sessionVerbs: Verb[] = [
  verb<"ask", AskFlags>({
    path: "ask",
    operation: "ask",
    summary: "Send a prompt to a session, or without one open a conversation",
    arguments: "[prompt]",
    flags: {
      "-c, --continue": { field: "latest", help: "Use this project's latest session" },
      "--session <session>": "session",
      "--model <model>": "model",
      "--mode <mode>": "mode",
      "--budget <usd>": "budget_usd",
      "--cwd <directory>": "cwd",
      "--sandbox": "sandbox",
      "--stdin": { field: "stdin", help: "Add standard input to the prompt" },
      "--detach": { field: "detach", help: "Print the session and return" },
    },
    example: "ask --mode edit 'Run the tests in the background and fix what fails'",
    run: ask,
    show: showBriefly,
  }),
  verb({
    path: "acp",
    summary: "Be an editor's agent, over the Agent Client Protocol on stdio",
    example: "acp",
    run: async ({ client }) => (await import("#src/doors/acp/server.ts")).serve(client),
  }),
  verb({
    path: "session list",
    operation: "session_list",
    flags: { "--all": "all", "--status <status>": "status", "--limit <count>": "limit" },
    example: "session list --status paused",
    async run({ client, input, json, print }) {
      const { limit = json ? LISTED_AS_JSON : LISTED_IN_TABLE } = input;
      const sessions = await client.call("session_list", { ...input, limit });
      print(sessions);
      if (sessions.length === limit && input.limit === undefined) {
        printNote(`These are the ${limit} most recently active; --limit sets how many.`);
      }
    },
    show: showSessions,
  }),
  verb({
    path: "session show",
    operation: "session_show",
    arguments: "<session>",
    example: "session show janitor",
    show: showSession,
  }),
  verb({
    path: "session send",
    operation: "session_send",
    arguments: "<session> <text>",
    example: "session send janitor 'Leave the docs alone'",
    show: showBriefly,
  }),
  verb({
    path: "session withdraw",
    operation: "session_withdraw",
    arguments: "<session> [id]",
    example: "session withdraw janitor",
    show: (session) => `Withdrawn. ${showBriefly(session)}`,
  }),
  verb({
    path: "session wait",
    operation: "session_wait",
    arguments: "<session>",
    flags: { "--timeout <seconds>": "timeout_s" },
    example: "session wait janitor",
    async run({ client, input, print }) {
      print(await client.call("session_wait", { timeout_s: Number.MAX_SAFE_INTEGER, ...input }));
    },
    show: showSession,
  }),
  verb({
    path: "session attach",
    follows: true,
    operation: "session_show",
    summary: "Talk to a session in this terminal",
    arguments: "<session>",
    example: "session attach janitor",
    run: attach,
  }),
  verb({
    path: "session interrupt",
    operation: "session_interrupt",
    arguments: "<session>",
    example: "session interrupt janitor",
    show: showBriefly,
  }),
  verb({
    path: "session resume",
    operation: "session_resume",
    arguments: "<session>",
    flags: { "--budget <usd>": "budget_usd", "--model <model>": "model" },
    example: "session resume janitor --budget 25",
    show: showBriefly,
  }),
  verb({
    path: "session fork",
    operation: "session_fork",
    arguments: "<session>",
    flags: { "--name <name>": "name" },
    example: "session fork janitor --name experiment",
    show: showBriefly,
  }),
  verb({
    path: "session compact",
    operation: "session_compact",
    arguments: "<session>",
    example: "session compact janitor",
    show: showBriefly,
  }),
  verb<"session_show", { format?: string }>({
    path: "session export",
    operation: "session_show",
    summary: "Print a session's whole history",
    arguments: "<session>",
    flags: { "--format <format>": { field: "format", help: "markdown (the default), or jsonl as with --json" } },
    example: "session export janitor > janitor.md",
    async run({ client, input: { session, format }, json }) {
      if (json && format && format !== "jsonl") throw new Refusal(422, "format: must be jsonl when --json is given");
      await (await import("./export.ts")).exportSession(client, session, format ?? (json ? "jsonl" : "markdown"));
    },
  }),
  verb({
    path: "session diff",
    operation: "session_diff",
    arguments: "<session>",
    flags: { "--turn <number>": "turn" },
    example: "session diff janitor --turn 2",
    show: showDiff,
  }),
  verb({
    path: "session undo",
    operation: "session_undo",
    arguments: "<session>",
    flags: { "--turn <number>": "turn", "--yes": "yes", "--redo": "redo" },
    example: "session undo janitor --yes",
    async run({ client, input, json }) {
      const result = await client.call("session_undo", input);
      printEither(json, result, showUndo(result, input.redo));
    },
  }),
  verb({
    path: "session close",
    operation: "session_close",
    arguments: "<session>",
    example: "session close janitor",
    show: (session) =>
      showBriefly(session) +
      (session.survivors ? ` These processes could not be ended: ${session.survivors.join(", ")}` : ""),
  }),
  verb({
    path: "permissions list",
    operation: "permissions_list",
    example: "permissions list",
    show: (approvals) =>
      approvals.map((approval) => `${showApproval(approval)}\n${howToAnswer(approval)}`).join("\n\n") ||
      "Nothing waits for approval.",
  }),
  verb({
    path: "permissions allow",
    operation: "permissions_allow",
    arguments: "<id>",
    flags: { "--session": "for_session", "--mode <mode>": "mode" },
    example: "permissions allow 3fa2 --session",
    show: ({ summary }) => `Allowed ${summary}`,
  }),
  verb({
    path: "permissions deny",
    operation: "permissions_deny",
    arguments: "<id>",
    flags: { "--reason <text>": "reason" },
    example: "permissions deny 3fa2 --reason 'Use the staging database'",
    show: ({ summary }) => `Denied ${summary}`,
  }),
  verb({
    path: "permissions mode",
    operation: "permissions_mode",
    arguments: "<session> <mode>",
    example: "permissions mode janitor edit",
    show: showBriefly,
  }),
];
