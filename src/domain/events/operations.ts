import * as z from "zod";
import {
  GATE_KINDS,
  MAX_NESTING,
  MAX_TRIGGER_CHARS,
  nestsWithin,
  TRIGGER_NAME,
  TRIGGER_NAME_RULE,
} from "#src/domain/automation/triggers.ts";
import type { Automation, PluginStatus, Problem } from "#src/domain/automation/types.ts";
import type { Stats } from "#src/domain/overview/stats.ts";
import { type Operations, returns } from "#src/runtime/operations/define.ts";
import type { EventPage, LoggedEvent } from "#src/runtime/protocol/event-log.ts";

const filter = {
  session: z.string().optional().describe("Only this session's events"),
  work_item_id: z.string().optional().describe("Only this work item's events"),
  after: z.int().min(0).default(0).describe("Only events after this sequence number"),
};

const MAX_FIRES_PER_REQUEST = 100_000;
const MAX_BLOCKS_PER_REQUEST = 32;

const fire = {
  handler: "daemon",
  effect: "write",
  output: returns<{ kind: string; count: number }>(),
  callers: "anyone",
  agent: false,
  afterCrash: "repeat",
} as const;
const triggerName = z.string().regex(TRIGGER_NAME, TRIGGER_NAME_RULE).describe("Fires the kind webhook:NAME");
const triggerText = z.string().max(MAX_TRIGGER_CHARS);
const triggerData = z
  .unknown()
  .refine((data) => nestsWithin(data, MAX_NESTING - 2), `must nest less than ${MAX_NESTING} levels deep`)
  .optional()
  .describe("Any JSON value, which hooks see as data.json");

/** What `admin trust` put in force. */
export interface Trusted {
  project: string;
  trusted: boolean;
  /** The top-level keys of its config. */
  keys: string[];
  /** The servers of its `.mcp.json`, each with what it runs or reaches. */
  servers: string[];
  hooks: string[];
  schedules: string[];
  plugins: string[];
  problems: Problem[];
}

const nothing = z.strictObject({});

const row = { handler: "daemon", effect: "read", afterCrash: "repeat", callers: "anyone", agent: false } as const;

export const eventOperations = {
  read_events: {
    ...row,
    description: "Read the event log, oldest first. Pass the last seq as `after` to continue.",
    toolset: "session",
    agent: ["escalation"],
    input: z.strictObject({
      type: z.string().optional().describe("A glob on the event's type or trigger kind, such as shell.*"),
      ...filter,
      limit: z.int().min(1).max(1000).default(50),
    }),
    output: returns<LoggedEvent[]>(),
  },
  fire_trigger: {
    ...fire,
    description: "Fire the trigger webhook:NAME, for the hooks and plugins that listen to it.",
    toolset: "session",
    input: z.strictObject({ name: triggerName, text: triggerText.default(""), data: triggerData }),
  },
  fire_triggers: {
    ...fire,
    description: "Fire the trigger webhook:NAME once for each text, in one commit.",
    input: z
      .strictObject({
        name: triggerName,
        texts: z
          .array(z.string())
          .max(MAX_FIRES_PER_REQUEST)
          // One check of the list costs far less than one for each text.
          .refine(
            (texts) => texts.every(({ length }) => length <= MAX_TRIGGER_CHARS),
            `each may hold ${MAX_TRIGGER_CHARS} characters`,
          )
          .optional(),
        blocks: z
          .array(z.unknown().refine(Buffer.isBuffer, "must be bytes, which only the socket carries"))
          .max(MAX_BLOCKS_PER_REQUEST)
          .optional()
          .describe("In place of texts: the same, compressed as the library's Publisher does"),
        event: z.string().max(200).optional().describe("The kind of event that the sender names"),
        follows: z.string().optional().describe("The id of an earlier request. Unless that was committed, nor is this"),
        data: triggerData,
      })
      .refine(({ texts, blocks }) => !texts !== !blocks, { path: ["texts"], error: "give either these or blocks" }),
  },
  follow_events: {
    ...row,
    description:
      "Read the event log as serialised runs, waiting for the first if there is none yet. A page may be empty.",
    input: z.strictObject({
      types: z.array(z.string()).optional().describe("Globs on the event's type or trigger kind"),
      ...filter,
      limit: z.int().min(1).max(100_000).default(10_000),
      wait: z.boolean().default(true),
      blocks: z.boolean().default(false).describe("Leave compressed runs as they are stored"),
    }),
    output: returns<EventPage>(),
  },
  events_head: {
    ...row,
    description: "The newest event's sequence number, from which to follow only what is new.",
    input: nothing,
    output: returns<{ seq: number }>(),
  },
  stats: {
    ...row,
    description: "Show counts of events, drops, hook runs, restarts, watches and spend.",
    input: nothing,
    output: returns<Stats>(),
  },
  reload_config: {
    ...row,
    description: "Read the config and the plugins again. A config with a fault leaves the old one in force.",
    effect: "write",
    callers: ["person", "assistant"],
    input: nothing,
    output: returns<{ problems: Problem[] }>(),
  },
  trust_project: {
    ...row,
    description: "Let this project's config, hooks and plugins run, as they are now.",
    effect: "write",
    callers: ["person"],
    input: z.strictObject({
      cwd: z.string().optional().describe("A directory in the project"),
      revoke: z.boolean().default(false).describe("Take the trust back"),
    }),
    output: returns<Trusted>(),
  },
  config_problems: {
    ...row,
    description: "List what the config declares and is not in force, here or in the home.",
    input: z.strictObject({
      cwd: z.string().optional(),
      quick: z
        .boolean()
        .default(false)
        .describe("Leave out other projects, and what only the running watches and plugins can tell"),
    }),
    output: returns<Problem[]>(),
  },
  plugin_list: {
    ...row,
    description: "List the Lua plugins, with the state and last error of each.",
    input: nothing,
    output: returns<PluginStatus[]>(),
  },
  automation: {
    ...row,
    description: "The hooks, plugins, schedules and watches in force, and the event types and kinds that there are.",
    callers: "actors",
    input: nothing,
    output: returns<Automation & { known_kinds: string[] }>(),
  },
  source_problems: {
    ...row,
    description: "What keeps a watch or a schedule from working, once the present config has been taken up.",
    handler: "event-sources",
    callers: "actors",
    input: nothing,
    output: returns<Problem[]>(),
  },
  plugin_states: {
    ...row,
    description: "The plugins in force, once the present config has been taken up.",
    handler: "hooks",
    callers: "actors",
    input: nothing,
    output: returns<PluginStatus[]>(),
  },
  hook_points: {
    ...row,
    description: "The points that can refuse and have a hook or Lua handler, for a session in this directory.",
    handler: "hooks",
    callers: "actors",
    input: z.strictObject({ cwd: z.string() }),
    output: returns<string[]>(),
  },
  hook_gate: {
    ...row,
    description: "Run the hooks of a point that can refuse, and wait for their verdict.",
    handler: "hooks",
    effect: "write",
    callers: "actors",
    input: z.strictObject({
      kind: z.enum(GATE_KINDS),
      source: z.string(),
      data: z.record(z.string(), z.unknown()),
      session_id: z.string(),
      cwd: z.string(),
    }),
    output: returns<{ deny?: string }>(),
  },
} satisfies Operations;
