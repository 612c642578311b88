import type { Notice } from "#src/domain/inbox/types.ts";
import type { SessionState, Spend } from "./state.ts";
import type { Approval, CacheUsage, Session, SessionStatus, SpendBreakdown } from "./types.ts";
import type { Entry, NewEntry } from "./views.ts";

export interface SessionTotals extends CacheUsage {
  by_status: Record<SessionStatus, number>;
  input_tokens: number;
  output_tokens: number;
  /** Of the requests whose price is known. */
  cost_usd: number;
  cost_today_usd: number;
}

export interface SessionFilter {
  all: boolean;
  status?: SessionStatus;
  limit: number;
}

export interface SessionWrites {
  /** `appended` are the last of the history, which `state.entries` already counts. */
  "session.put"(args: { state: SessionState; appended: NewEntry[] }): void;
  /** Makes the first entries of one session the start of another's history. */
  "session.inherit"(args: { from: string; to: string; entries: number }): void;
  "session.spend"(args: {
    id: string;
    account_id: string;
    day: string;
    in_daily: boolean;
    model: string;
    project: string;
    spend: Spend;
  }): void;
  /** Adds up some of what deleted sessions spent before today. Says whether there may be more. */
  "session.fold_spend"(args: { today: string }): boolean;
  /** Stores the session's record, as this commit leaves it, as the answer to repeats of a request, and returns it. */
  "session.receipt"(args: { id: string; request_id: string }): Session;
  /** Deletes part of what is left of sessions closed before then, work items' aside. Says whether there may be more. */
  "session.prune"(args: { before_ms: number }): boolean;
  "session.put_editor_place"(args: { id: string; index: number }): void;
  "approval.put"(args: { approval: Approval; root_id: string }): void;
  "approval.remove"(id: string): void;
}

export interface SessionQueries {
  /** The id behind a name, an id or a unique prefix. Refuses with 404. */
  "session.resolve"(reference: string): string;
  /** As `session.resolve`, but a name counts only while its session is open, and none is no refusal. */
  "session.find_open"(reference: string): string | undefined;
  "session.state"(id: string): SessionState | undefined;
  "session.view"(id: string): Session;
  "session.list"(filter: SessionFilter): Session[];
  /** The two halves of `session.list`, for a list too long to put together at once. An unknown id is left out. */
  "session.choose"(filter: SessionFilter): string[];
  "session.views"(ids: string[]): Session[];
  /** Those that the turn loop has to load when it starts. */
  "session.unfinished"(): string[];
  /** Those of these ids that no session has. */
  "session.unknown"(ids: string[]): string[];
  /** Those of these roots in whose family nothing is going on, and no watch or command could start anything. */
  "session.at_rest"(ids: string[]): { id: string; name: string | null; cwd: string; is_closed: 0 | 1 }[];
  /** A root and its open subagents, at any depth. */
  "session.family"(rootId: string): string[];
  /** Entries after index `after`, up to about `max_chars` of them. */
  "session.entries"(args: { id: string; after: number; max_chars: number }): Entry[];
  /**
   * What the session was asked, newest first, until `max_chars` are well exceeded: its first input, the messages of the
   * person or its opener, and the newest message of anyone else.
   */
  "session.messages"(args: { id: string; max_chars: number }): Notice[];
  /** A session's record, its entries after `after` and its family's open asks, all as of one moment. */
  "session.news"(args: { id: string; after: number; max_chars: number }): {
    session: Session;
    entries: Entry[];
    approvals: Approval[];
  };
  /** The index of the last entry that an editor was shown. */
  "session.editor_place"(id: string): number | undefined;
  "session.charges"(args: { account_id: string; day: string }): { total: number; today: number };
  "session.daily_charge"(day: string): number;
  /** Of one session, or else of the whole home. */
  "session.spend_by"(id: string | undefined): SpendBreakdown;
  "session.totals"(): SessionTotals;
  /** Turns that run or are about to. */
  "session.turns"(): number;
  "approval.list"(): Approval[];
  /** By id or unique prefix. Refuses with 404. */
  "approval.get"(reference: string): Approval;
}
