// What those who follow or review a session are shown.
import type { Notice } from "#src/domain/inbox/types.ts";
import type { AssistantBlock, ToolResult } from "./transcript.ts";
import type { Approval, Session, TurnOutcome } from "./types.ts";

/** An entry of a session's history, before it has its index and time. Entries are only ever appended. */
export type NewEntry =
  /** Begins a context. The prompt and tools are frozen until the next one; `summary` stands for all before it. */
  | { type: "context"; system: string; tools: string; summary?: string }
  /** `joins`: it is part of the message before it, which no request had carried yet. */
  | { type: "input"; notices: Notice[]; joins: boolean }
  | { type: "reply"; blocks: AssistantBlock[] }
  | { type: "result"; result: ToolResult }
  | { type: "turn_end"; outcome: TurnOutcome };

export type Entry = NewEntry & { index: number; time: string };

/** The pause between two reads of a busy session, so that followers do not slow it. */
export const FOLLOWER_REST_MS = 20;

/** Where a follower stands. `session_follow` returns the next one. */
export interface FollowCursor {
  /** The last entry seen. */
  index: number;
  /** Which streaming reply `draft_chars` counts in. */
  draft_id?: string;
  draft_chars?: number;
  reasoning_chars?: number;
  /** A digest of the session's record as last seen. */
  seen?: string;
}

export interface RunningCall {
  call_id: string;
  /** The command that it waits for. It may not have started yet. */
  command_id?: string;
}

export interface SessionOptions {
  /** Those for which the caller has a key. Any other can be named too. */
  models: string[];
  /** A message that begins with `/NAME` calls one. */
  skills: { name: string; description: string }[];
}

export interface SessionUpdate {
  session: Session;
  entries: Entry[];
  /** For an editor that resumes: what it has been shown of the last round, whose calls may still be open there. */
  earlier?: Entry[];
  /** Whether further entries are ready. */
  more: boolean;
  /** New text of the reply that is streaming. A new id voids the text so far, as does the `reply` entry. */
  draft?: { id: string; text: string; reasoning?: string };
  /** Only with `live`, as is `reasoning`. */
  running?: RunningCall[];
  /** Open asks of this session and its subagents. */
  approvals: Approval[];
  cursor: FollowCursor;
}
