// The package's public interface: `import { connect } from "wakeful"`.
import { Client, type ClientOptions } from "./client.ts";

export type { Input, OperationName, Output } from "../operations/index.ts";
export type { Command, CommandWithOutput } from "../protocol/commands.ts";
export { isRefusal, Refusal } from "../protocol/errors.ts";
export { type EventRun, eventsOf, type LoggedEvent } from "../protocol/events/log.ts";
export type {
  ChannelDroppedEvent,
  ChannelEmittedEvent,
  PermissionModeChangedEvent,
} from "../protocol/events/sessions.ts";
export type { ShellNoticeEvent, ShellWatchExitEvent } from "../protocol/events/shell.ts";
export type { HookCompletedEvent, TriggerFiredEvent } from "../protocol/events/triggers.ts";
export type { Session } from "../protocol/sessions.ts";
export type { Client, ClientOptions, RequestOptions } from "./client.ts";
export { type EventQuery, eventRuns, events } from "./events.ts";
export { Publisher } from "./publisher.ts";
export { sessionUpdates } from "./sessions.ts";

/** A client of the daemon. It connects, and starts the daemon if need be, with its first call. */
export function connect(options: ClientOptions = {}): Client {
  return new Client(options);
}
