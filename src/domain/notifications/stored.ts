import type { CommandRecord } from "#src/domain/commands/stored.ts";
import type { FiredWatch, Message, News, Offer } from "./types.ts";

export interface Button {
  /** Of its token, which is not stored. */
  digest: string;
  channel: string;
  offer: Offer;
  expires_ms: number;
  /** The press that used it up. */
  press_id?: string | null;
}

type Keys = { channel: string; keys: string[] };

export interface NotificationWrites {
  /** Tells the person on their desktop, phone and chat, unless a terminal or page is following. */
  "news.put"(news: News): void;
  "news.remove"(ids: string[]): void;
  /** Returns when this channel was first opened. */
  "push.open"(channel: string): number;
  /** Keeps a message that nothing else in the store stands for. A key that is known adds nothing. */
  "push.queue"(args: { channel: string; key: string; message: Message }): void;
  /** These are about to leave in this posting. With null, that posting turned out not to have arrived. */
  "push.attempt"(args: Keys & { posting: string | null }): void;
  "push.settle"(args: Keys): void;
  /** They are due again. */
  "push.reopen"(args: Keys): void;
  /** Forgets what is old, but for `keys`, and the oldest queued messages past `max_queued`. */
  "push.prune"(args: Keys & { before_ms: number; max_queued: number }): void;
  "button.add"(button: Button): void;
  "button.spend"(args: { digest: string; press_id: string }): void;
}

export interface NotificationQueries {
  "news.waiting"(): { id: string; news: News }[];
  /** Those of these keys that need no more telling. */
  "push.settled"(args: Keys): string[];
  "push.queued"(channel: string): { key: string; message: Message }[];
  /** Postings that left with no answer. */
  "push.in_doubt"(channel: string): { posting: string; keys: string[]; at_ms: number }[];
  /** The number of the event with which this item last stopped, or this session last paused. */
  "push.last_stop"(subject: { kind: string; id: string }): number;
  /** The person's own commands that have ended since then, and that no wait has returned, oldest first. A queue tells of its own. */
  "push.ended_jobs"(args: { since_ms: number }): CommandRecord[];
  /** Likewise, their watches that have fired. */
  "push.fired_watches"(args: { since_ms: number }): FiredWatch[];
  "button.get"(digest: string): Button | undefined;
}
