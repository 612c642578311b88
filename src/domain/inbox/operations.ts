import * as z from "zod";
import { type Operations, returns } from "#src/runtime/operations/define.ts";
import type { InboxEntry } from "./types.ts";

/** They serve an MCP host's server and wake hooks. Any other caller finds no notices through them. */
const forHosts = {
  handler: "shell-host",
  effect: "write",
  callers: "anyone",
  agent: false,
  afterCrash: "repeat",
} as const;

const conversation = z.string().optional().describe("The host's own id for it");

export const hostOperations = {
  host_attach: {
    ...forHosts,
    description:
      "Announce an MCP host. If it resumes the conversation of one that is gone, it inherits that one's notices.",
    input: z.strictObject({ conversation, parent: z.string().optional().describe("The host whose subagent it is") }),
    output: returns<{ inherited: number }>(),
  },
  host_expects: {
    ...forHosts,
    description: "Whether this host has a watch or a notice outstanding. One that is new here is announced first.",
    input: z.strictObject({
      conversation,
      process: z
        .string()
        .optional()
        .describe("If the caller is not known, it stands for the host that this process is"),
    }),
    output: returns<{ expects: boolean; host_id?: string }>(),
  },
  host_news: {
    ...forHosts,
    description: "Wait until this host may have a notice to claim.",
    effect: "read",
    input: z.strictObject({}),
    output: returns<Record<never, never>>(),
  },
  host_claim: {
    ...forHosts,
    description: "Claim this host's unseen notices. No other route gets them until host_settle, or for 30 seconds.",
    input: z.strictObject({
      max_chars: z.int().min(1).describe("Stop after about this much text"),
      wait: z
        .enum(["no", "aside", "blocking"])
        .default("no")
        .describe(
          "Wait for a notice that wakes while a watch is outstanding, beside the host or holding its turn open",
        ),
    }),
    output: returns<{ notices: InboxEntry[]; more: boolean }>(),
  },
  host_settle: {
    ...forHosts,
    description: "Say whether claimed notices reached the host. Those that did are never told again.",
    input: z.strictObject({
      seen: z.boolean(),
      notices: z.array(z.int()).default([]),
      commands: z.array(z.string()).default([]).describe("Commands whose end a tool's own result reported"),
    }),
    output: returns<Record<never, never>>(),
  },
} satisfies Operations;
