import * as z from "zod";
import { INBOUND_CHANNELS } from "#src/domain/inbox/types.ts";
import { type Operations, returns } from "#src/runtime/operations/define.ts";
import type { SessionDiff, UndoResult } from "./changes.ts";
import { mcpServers } from "./mcp-servers.ts";
import { type Approval, EFFORTS, MODES, SESSION_STATUSES, type Session, type SpendBreakdown } from "./types.ts";
import type { Entry, SessionOptions, SessionUpdate } from "./views.ts";

const MAX_MESSAGE_CHARS = 1_000_000;
const MAX_IMAGES = 20;

const session = z.string().min(1).describe("The session's name or id");
const message = z.string().max(MAX_MESSAGE_CHARS).regex(/\S/, "must not be blank");
const name = z.string().regex(/^[^\p{Cc}]{1,200}$/u, "must be one line of at most 200 characters");
const cwd = z.string().optional().describe("The session's directory");
const model = z.string().optional().describe("provider/model");
const mode = z.enum(MODES).describe("What may run without approval");
const budget_usd = z.number().positive().optional().describe("Total spend, in USD, at which the session pauses");

/** How another actor sets up a session that works for it. */
const brief = z.strictObject({
  work: z.strictObject({ work_item_id: z.string(), worker_id: z.string(), role: z.enum(["worker", "escalation"]) }),
  /** Added to the system prompt. */
  instructions: z.string().optional(),
  /** Operations offered as further tools. They need no approval. */
  tools: z.array(z.string()).default([]),
  /** Permission rules on top of the configured ones. */
  allow: z.array(z.string()).default([]),
  deny: z.array(z.string()).default([]),
  writable: z.array(z.string()).optional(),
  unconfined: z.array(z.string()).optional(),
  networked: z.array(z.string()).optional(),
  allowed_tools: z.array(z.string()).optional(),
  deny_tools: z.array(z.string()).default([]),
  effort: z.enum(EFFORTS).optional(),
  /**
   * An operation called before each model request of the session and its subagents, in place of the configured
   * budgets, with `{session_id, usage}` of the whole family. A refusal pauses the session with stop kind `meter`.
   */
  meter: z.string().optional(),
});

const row = { handler: "turn-loop", effect: "write", afterCrash: "repeat", callers: "anyone", agent: false } as const;
const onSession = { ...row, output: returns<Session>() };

export const sessionOperations = {
  session_start: {
    ...onSession,
    description:
      "Hand a long job to a new agent session, which carries on by itself through crashes and disconnects. " +
      "Returns at once; collect the answer with session_wait.",
    toolset: "session",
    input: z.strictObject({ prompt: message.describe("The whole task"), cwd, model, budget_usd }),
  },
  session_send: {
    ...onSession,
    description: "Send a message to a session. It steers a running turn, or starts one.",
    toolset: "session",
    input: z.strictObject({ session, text: message }),
  },
  session_wait: {
    ...onSession,
    description:
      "Wait until a session has finished, paused or needs approval. Its answer is last_text. " +
      "At the timeout its status is still running or waiting: call again.",
    effect: "read",
    toolset: "session",
    input: z.strictObject({ session, timeout_s: z.number().min(0).default(45).describe("Seconds to wait") }),
  },
  session_list: {
    description: "List sessions, the most recently active first.",
    handler: "daemon",
    effect: "read",
    toolset: "session",
    callers: "anyone",
    agent: false,
    input: z.strictObject({
      all: z.boolean().default(false).describe("Include closed sessions and subagents"),
      status: z.enum(SESSION_STATUSES).optional().describe("Only sessions with this status"),
      limit: z.int().min(1).max(100_000).default(100).describe("At most this many"),
    }),
    output: returns<Session[]>(),
  },
  ask: {
    ...row,
    description: "Send a prompt to a new session, or to the one named, which is created if missing.",
    input: z.strictObject({
      prompt: message.optional().describe("Without one, the session waits for its first message"),
      session: name.optional().describe("The session's name or id"),
      cwd,
      model,
      mode: mode.optional(),
      budget_usd,
      sandbox: z.boolean().default(false).describe("Confine commands and file tools to the project and a temp folder"),
    }),
    output: returns<Session>(),
  },
  session_create: {
    ...onSession,
    description: "Create a session that waits for its first message.",
    input: z.strictObject({ cwd, model, mode: mode.optional(), budget_usd }),
  },
  session_prompt: {
    ...onSession,
    description: "Send a message as session_send does, with what an editor adds to one.",
    input: z.strictObject({
      session,
      text: message,
      images: z.array(z.string()).max(MAX_IMAGES).optional().describe("PNG, JPEG, GIF or WebP, in base64"),
      tag: z.string().max(100).optional().describe("Marks the message in the history"),
      mcp_servers: mcpServers.optional().describe("As in the config, for this session"),
    }),
  },
  session_options: {
    ...onSession,
    description: "List the models that a session could use, and the skills that a message can call.",
    effect: "read",
    input: z.strictObject({ session }),
    output: returns<SessionOptions>(),
  },
  session_model: {
    ...onSession,
    description: "Change a session's model, from its next request on.",
    callers: ["person"],
    input: z.strictObject({ session, model: model.unwrap() }),
  },
  session_open: {
    ...onSession,
    description:
      "Find the open session with this name, or create one with the caller's environment, provider key and sandbox.",
    callers: "actors",
    input: z.strictObject({
      name: name.optional(),
      cwd,
      model,
      mode: mode.optional(),
      brief: brief.optional(),
      prompt: message.optional().describe("Sent only if the session is new"),
    }),
  },
  session_notify: {
    ...row,
    description: "Put a channel block in a session's inbox, within the channel's rate cap.",
    callers: "actors",
    input: z.strictObject({
      session,
      channel: z.enum(INBOUND_CHANNELS),
      attributes: z.record(z.string(), z.union([z.string(), z.number(), z.boolean()])).optional(),
      text: z.string().max(MAX_MESSAGE_CHARS),
      wakes: z.boolean(),
    }),
    output: returns<{ dropped: boolean }>(),
  },
  session_show: {
    ...onSession,
    description: "Show a session.",
    effect: "read",
    input: z.strictObject({ session }),
    output: returns<Session & { spend: SpendBreakdown }>(),
  },
  session_follow: {
    ...row,
    description: "Read a session's history and live text from a cursor, waiting for news if there is none.",
    effect: "read",
    input: z.strictObject({
      session,
      cursor: z
        .strictObject({
          index: z.int().min(0),
          draft_id: z.string().optional(),
          draft_chars: z.int().min(0).optional(),
          reasoning_chars: z.int().min(0).optional(),
          seen: z.string().optional(),
        })
        .optional(),
      tail: z.int().min(0).optional().describe("Without a cursor: begin this many entries from the end"),
      attended: z.boolean().default(false).describe("A person is looking on, so asks need no desktop notification"),
      complete: z.boolean().default(false).describe("Include the prompt, the tools, reasoning blocks and images"),
      live: z
        .boolean()
        .default(false)
        .describe(
          "Include streaming reasoning and the calls that run. Without a cursor, go on where the last such reader left off",
        ),
      record_only: z.boolean().default(false).describe("Leave out entries and live text"),
    }),
    output: returns<SessionUpdate>(),
  },
  session_history: {
    description: "Read a page of a session's stored history, with nothing left out. The page is empty at its end.",
    handler: "daemon",
    effect: "read",
    callers: "anyone",
    agent: false,
    input: z.strictObject({ session, after: z.int().min(0).default(0).describe("The index of the last entry read") }),
    output: returns<Entry[]>(),
  },
  session_stalls: {
    ...row,
    description: "By session id, what a full disk keeps from being stored in its record.",
    effect: "read",
    callers: "actors",
    input: z.strictObject({}),
    output: returns<Record<string, Partial<Session>>>(),
  },
  session_interrupt: {
    ...onSession,
    description: "Stop a session's turn. Its queued messages start the next, and its background commands carry on.",
    input: z.strictObject({ session }),
  },
  session_withdraw: {
    ...onSession,
    description: "Take back a message that the session has not been given yet.",
    callers: ["person"],
    input: z.strictObject({
      session,
      id: z.coerce.number().int().optional().describe("As in the session's queued messages; by default the newest"),
    }),
  },
  session_resume: {
    ...onSession,
    description: "Continue a paused or interrupted session.",
    input: z.strictObject({ session, budget_usd, model }),
  },
  session_fork: {
    ...onSession,
    description: "Start a new session from a copy of this one's history.",
    input: z.strictObject({ session, name: name.optional().describe("A name for the copy") }),
  },
  session_compact: {
    ...onSession,
    description: "Replace a session's context with a summary. Its full history stays on record.",
    input: z.strictObject({ session }),
  },
  session_diff: {
    ...row,
    description: "Show what changed in the project during a session. The file tools' changes are set apart.",
    effect: "read",
    // It shows files that an agent's rules may keep it from reading.
    callers: ["person"],
    input: z.strictObject({ session, turn: z.int().min(1).optional().describe("Only this turn, counted from 1") }),
    output: returns<SessionDiff>(),
  },
  session_undo: {
    ...row,
    description: "Put back what a session changed in the project. Later edits stay, and a clash changes nothing.",
    effect: "destructive",
    callers: ["person"],
    input: z.strictObject({
      session,
      turn: z.int().min(1).optional().describe("Only from this turn on"),
      yes: z.boolean().default(false).describe("Also what a command or you changed meanwhile"),
      redo: z.boolean().default(false).describe("Take back the last undo"),
    }),
    output: returns<UndoResult>(),
  },
  session_close: {
    ...row,
    description: "Close a session for good, ending its commands, timers and subagents.",
    effect: "destructive",
    input: z.strictObject({ session }),
    output: returns<Session & { survivors?: number[] }>(),
  },
  permissions_list: {
    ...row,
    description: "List the tool calls that wait for approval.",
    effect: "read",
    input: z.strictObject({}),
    output: returns<Approval[]>(),
  },
  permissions_allow: {
    ...row,
    description: "Let a tool call run.",
    callers: ["person"],
    input: z.strictObject({
      id: z.string().min(1),
      for_session: z.boolean().default(false).describe("Also allow calls like it for the rest of the session"),
      mode: mode.optional().describe("Also switch the session to this mode"),
    }),
    output: returns<Approval>(),
  },
  permissions_deny: {
    ...row,
    description: "Refuse a tool call.",
    callers: ["person"],
    input: z.strictObject({ id: z.string().min(1), reason: message.optional().describe("What to tell the agent") }),
    output: returns<Approval>(),
  },
  permissions_mode: {
    ...onSession,
    description: "Change a session's permission mode. Only a person can loosen it.",
    input: z.strictObject({ session, mode }),
  },
} satisfies Operations;
