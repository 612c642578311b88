import * as z from "zod";

const INTENTS = ["wake", "inform", "observe"] as const;
export type Intent = (typeof INTENTS)[number];

const triggerFired = z
  .object({
    kind: z.string(),
    source: z.string(),
    intent: z.enum(INTENTS),
    data: z.record(z.string(), z.unknown()),
    depth: z.number().optional(),
  })
  .describe("A trigger of any kind fired. `depth` counts the hooks and handlers in the chain that led to it.");

const hookCompleted = z
  .object({
    hook: z.string(),
    kind: z.string(),
    ok: z.boolean(),
    error: z.string().optional(),
    denied: z.string().optional(),
    duration_ms: z.number(),
  })
  .describe("A hook or a Lua handler finished, cleanly or not. A refusal is clean, and `denied` holds its reason.");

export type TriggerFiredEvent = z.infer<typeof triggerFired>;
export type HookCompletedEvent = z.infer<typeof hookCompleted>;

export const triggerEvents = {
  "triggers.fired": triggerFired,
  "triggers.hook_completed": hookCompleted,
  "plugins.disabled": z
    .object({ plugin: z.string(), reason: z.string() })
    .describe("A plugin kept failing, and is off until the next reload."),
  "config.reloaded": z.object({}).describe("The config was read again, by `admin reload` or `admin trust`."),
  "config.problem": z
    .object({ file: z.string(), reason: z.string() })
    .describe("Part of the config is not in force, such as a bad entry, a failed watch or an untrusted project."),
};
