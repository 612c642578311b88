// The store as actors see it. Each subject declares its named writes and queries in `stored.ts`, and implements them in `store/`.

import type { HookQueries, HookWrites } from "#src/domain/automation/stored-hooks.ts";
import type { SourceQueries, SourceWrites } from "#src/domain/automation/stored-sources.ts";
import type { CommandQueries, CommandWrites } from "#src/domain/commands/stored.ts";
import type { EventQueries, EventWrites } from "#src/domain/events/stored.ts";
import type { HostQueries, HostWrites, InboxQueries, InboxWrites } from "#src/domain/inbox/stored.ts";
import type { NotificationQueries, NotificationWrites } from "#src/domain/notifications/stored.ts";
import type { QueueQueries, QueueWrites } from "#src/domain/queues/stored.ts";
import type { ReviewQueries, ReviewWrites } from "#src/domain/review/stored.ts";
import type { SessionQueries, SessionWrites } from "#src/domain/sessions/stored.ts";
import type { WatchQueries, WatchWrites } from "#src/domain/watches/stored.ts";
import type { WorkQueries, WorkWrites } from "#src/domain/work/stored.ts";
import type { NewRun } from "./event-log.ts";
import type { RequestQueries, RequestWrites } from "./requests.ts";

export type Writes = CommandWrites &
  EventWrites &
  HookWrites &
  HostWrites &
  InboxWrites &
  NotificationWrites &
  QueueWrites &
  RequestWrites &
  ReviewWrites &
  SessionWrites &
  SourceWrites &
  WatchWrites &
  WorkWrites;

export type Queries = CommandQueries &
  EventQueries &
  HookQueries &
  HostQueries &
  InboxQueries &
  NotificationQueries &
  QueueQueries &
  RequestQueries &
  ReviewQueries &
  SessionQueries &
  SourceQueries &
  WatchQueries &
  WorkQueries;

export type WriteArgs<Name extends keyof Writes> = Parameters<Writes[Name]>[0];
export type QueryArgs<Name extends keyof Queries> = Parameters<Queries[Name]>[0];
export type QueryResult<Name extends keyof Queries> = ReturnType<Queries[Name]>;

export type Write = { [Name in keyof Writes]: [Name, WriteArgs<Name>] }[keyof Writes];

/** All of it happens, or none. A write refuses the whole commit by throwing a Refusal. */
export interface Commit {
  writes: Write[];
  runs: NewRun[];
}
