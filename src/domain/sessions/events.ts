import * as z from "zod";
import { MODES } from "./types.ts";

const modeChanged = z
  .object({ from: z.enum(MODES), to: z.enum(MODES), cause: z.enum(["command", "answer", "reload"]) })
  .describe("A session's permission mode changed.");

const channelEmitted = z
  .object({ channel: z.string(), direction: z.enum(["system-to-agent", "agent-to-system"]), text: z.string() })
  .describe("A channel block went to the agent or came from it.");

const channelDropped = z
  .object({ channel: z.string(), count: z.number() })
  .describe("A session's channel hit its rate cap.");

export type PermissionModeChangedEvent = z.infer<typeof modeChanged>;
export type ChannelEmittedEvent = z.infer<typeof channelEmitted>;
export type ChannelDroppedEvent = z.infer<typeof channelDropped>;

export const sessionEvents = {
  "permissions.mode_changed": modeChanged,
  "permissions.asked": z
    .object({ approval_id: z.string(), tool: z.string(), summary: z.string(), reason: z.string() })
    .describe("A tool call waits for a person's approval."),
  "permissions.answered": z
    .object({ approval_id: z.string(), answer: z.enum(["allowed", "denied", "expired", "withdrawn"]) })
    .describe("An approval was answered, ran out of time, or is no longer needed."),
  "channel.emitted": channelEmitted,
  "channel.dropped": channelDropped,
  "session.paused": z
    .object({ kind: z.string(), reason: z.string() })
    .describe("A cap or a lasting failure paused a session."),
  "session.resumed": z.object({}).describe("A paused session was resumed."),
  "session.recovered": z
    .object({ interrupted_in: z.string() })
    .describe("A turn that a crash or restart interrupted carries on from its last committed step."),
  "session.compacted": z
    .object({ tokens_before: z.number(), summary_chars: z.number() })
    .describe("A session started a fresh context from a summary."),
};
