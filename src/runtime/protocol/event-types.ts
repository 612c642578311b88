import type * as z from "zod";
import { triggerEvents } from "#src/domain/automation/events.ts";
import { shellEvents } from "#src/domain/commands/events.ts";
import { reviewEvents } from "#src/domain/review/events.ts";
import { sessionEvents } from "#src/domain/sessions/events.ts";
import { watchEvents } from "#src/domain/watches/events.ts";
import { workEvents } from "#src/domain/work/events.ts";
import { daemonEvents } from "./daemon-events.ts";

/** Every event type, with the schema of its payload. The schema's description says when it fires. */
export const eventSchemas = {
  ...daemonEvents,
  ...shellEvents,
  ...watchEvents,
  ...sessionEvents,
  ...triggerEvents,
  ...workEvents,
  ...reviewEvents,
};

export type EventType = keyof typeof eventSchemas;
export type EventPayloads = { [Type in EventType]: z.infer<(typeof eventSchemas)[Type]> };
