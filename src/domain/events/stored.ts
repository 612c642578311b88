import type { EventPage } from "#src/runtime/protocol/event-log.ts";

export interface EventFilter {
  /** Globs, each matched against an event's type and its trigger kind. `*` matches any run of characters. */
  types?: string[];
  session_id?: string;
  work_item_id?: string;
}

/** What has been counted, since the home was made: by event type, by channel, by hook and by actor. `hook_failed_at` is the event of the last failure. */
export type Tallies = Record<
  "events" | "dropped" | "hook_runs" | "hook_failures" | "hook_failed_at" | "restarts",
  Record<string, number>
>;

/** A stretch of the log that retention has looked through. */
export interface Pruned {
  next: number;
  more: boolean;
}

/** A run without its payloads. `name` is its trigger kind, or else its type. */
export interface RunHead {
  last_seq: number;
  count: number;
  name: string;
}

export interface EventWrites {
  /** Makes these the durable readers of the log. A new one begins at its end. */
  "cursor.keep"(names: string[]): void;
  /** Where a reader stands. */
  "cursor.open"(name: string): number;
  "cursor.advance"(args: { name: string; seq: number }): void;
  /** Says how many times its reader has now set about the event after the cursor. */
  "cursor.attempt"(name: string): number;
  /** Counts a bounded stretch of what is not yet counted, and says whether more is left. */
  "events.tally"(): boolean;
  /** Removes, from a bounded stretch, what nobody needs and is older than `before_ms` or over `max_bytes`. */
  "events.prune"(args: { after: number; before_ms: number; max_bytes: number }): Pruned;
}

export interface EventQueries {
  /** Looks at a bounded stretch of the log, so a page may be empty with `more` set. Blocks are inflated unless asked for. */
  "events.page"(args: EventFilter & { after: number; limit: number; blocks?: boolean }): EventPage;
  /** The newest runs after `after`, newest first. Where it stops short, `stopped_at` is the `upto` that goes on. */
  "events.latest"(args: Omit<EventFilter, "work_item_id"> & { after: number; upto?: number; limit: number }): {
    runs: RunHead[];
    stopped_at?: number;
  };
  /** For each of these ascending times, the last event before it. */
  "events.seqs_at"(times_ms: number[]): number[];
  "events.head"(): number;
  /** The newest event that retention has removed, or 0. */
  "events.removed"(): number;
  "events.tallies"(): Tallies;
  /** The size of what is counted and still kept. */
  "events.bytes"(): number;
}
