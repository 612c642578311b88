// A chain as it is written, once `extends` is resolved.

import * as z from "zod";
import { elsewhereFields } from "#src/domain/machines/config.ts";
import { BUILTIN_REFS, FORGE_TARGETS } from "#src/domain/work/chain.ts";
import { effort, modelId, words } from "#src/domain/work/fields.ts";
import { layerSchema } from "../policy/schema.ts";
import { splitArguments } from "./arguments.ts";

export const ID_PATTERN = /^[a-z][a-z0-9_-]*$/;

const MAX_PARTS = 500;
const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
const DURATION = /^(\d+(?:\.\d+)?) ?(ms|s|m|h|d)?$/;

const id = z
  .string()
  .regex(ID_PATTERN, "must match [a-z][a-z0-9_-]*")
  // Ids are keys of plain objects.
  .refine((given) => !(given in {}), "is a reserved word");

/** In milliseconds. */
const duration = z
  .union([z.number(), z.string()])
  .transform((given) => {
    const [, amount = 0, unit = "s"] = DURATION.exec(String(given)) ?? [];
    return Number(amount) * (UNIT_MS[unit] as number);
  })
  .refine((ms) => ms > 0, "must be seconds, or a duration such as 30s, 10m, 2h or 7d");

const listOf = <Item extends z.ZodType>(item: Item) =>
  z.array(item).min(1, "must not be empty").max(MAX_PARTS, `may hold ${MAX_PARTS} entries`);

const common = { id, policy: layerSchema.optional(), skippable: z.boolean().default(true) };

const agent = z.strictObject({
  ...common,
  kind: z.literal("agent"),
  prompt: words,
  harness: z.string().optional(),
  produces: id.optional(),
  model: modelId.optional(),
  effort: effort.optional(),
  inputs: z.array(id).optional(),
});

/** A judge, a reviewer or an escalation: its place names it, and it can only be an agent. */
const loneAgent = agent
  .omit({ produces: true })
  .extend({ id: id.optional(), kind: z.literal("agent").default("agent") });

const command = words
  .transform(splitArguments)
  .pipe(z.array(z.string(), "has a quote that is never closed").refine(([program]) => program, "must name a program"));

const task = z.discriminatedUnion(
  "kind",
  [
    agent,
    z.strictObject({ ...common, kind: z.literal("subprocess"), command, ...elsewhereFields }),
    z.strictObject({ ...common, kind: z.literal("builtin"), ref: z.enum(BUILTIN_REFS) }),
    z.strictObject({
      ...common,
      kind: z.literal("forge"),
      target: z.enum(FORGE_TARGETS),
      wait: z
        .strictObject({
          polling: z.strictObject({ initial_interval: duration.optional(), max_interval: duration.optional() }),
        })
        .optional(),
    }),
  ],
  "must be a task of kind agent, subprocess, builtin or forge",
);

const tasks = listOf(task);
const plainStep = z.strictObject({ ...common, tasks, read_only: z.boolean().default(false) });
const handler = z.strictObject({ tasks: tasks.optional(), steps: listOf(plainStep).optional() });
const step = plainStep.extend({ on_failure: handler.optional() });

const execNode = z.strictObject({
  ...common,
  kind: z.literal("exec"),
  tasks: tasks.optional(),
  steps: listOf(step).optional(),
  on_failure: handler.optional(),
  fix_loop: handler.extend({ judge: loneAgent.optional(), max_attempts: z.int().min(0).optional() }).optional(),
  escalation: loneAgent.optional(),
  on_base_changed: z.strictObject({ restart_from: id.optional(), on_conflict: handler.optional() }).optional(),
  read_only: z.boolean().default(false),
});

const gateNode = z.strictObject({
  ...common,
  kind: z.literal("gate"),
  message: words.optional(),
  artifact: id.optional(),
  artifact_required: z.boolean().default(false),
  reject_to: id.optional(),
  timeout: duration.optional(),
  auto_review: loneAgent.optional(),
  auto_review_mode: z.enum(["decides", "checks_first"]).default("decides"),
  chain_finalized: z.boolean().default(false),
});

export const chainSchema = z.strictObject({
  id: id.optional(),
  description: z.string().optional(),
  policy: layerSchema.optional(),
  nodes: listOf(z.discriminatedUnion("kind", [execNode, gateNode], "must be a node of kind exec or gate")),
});

const entries = z.record(id, z.record(z.string(), z.unknown())).default({});

export const librarySchema = z.strictObject({ nodes: entries, steps: entries, tasks: entries });

export type WrittenChain = z.output<typeof chainSchema>;
export type WrittenExec = z.output<typeof execNode>;
export type WrittenGate = z.output<typeof gateNode>;
export type WrittenStep = z.output<typeof step>;
export type WrittenTask = z.output<typeof task>;
export type WrittenLoneAgent = z.output<typeof loneAgent>;
