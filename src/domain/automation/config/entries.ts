// The entries of the lists that set things running.

import * as z from "zod";
import { line, someSeconds } from "#src/domain/commands/fields.ts";
import { elsewhereFields } from "#src/domain/machines/config.ts";
import { queueing } from "#src/domain/queues/operations.ts";
import { MODES } from "#src/domain/sessions/types.ts";
import { scheduleFault } from "../schedules.ts";
import { TRIGGER_NAME, TRIGGER_NAME_RULE } from "../triggers.ts";
import { checkListening, complain, eventMatch } from "./listening.ts";

const filled = z.string().regex(/\S/, "must not be blank");
const name = z.string().regex(TRIGGER_NAME, TRIGGER_NAME_RULE);
const target = {
  session: filled.max(200).optional(),
  cwd: filled.optional(),
  mode: z.enum(MODES).optional(),
  model: filled.optional(),
};

export type TargetFields = z.infer<z.ZodObject<typeof target>>;

function needs(context: z.RefinementCtx, entry: Record<string, unknown>, needed: string, keys: string[]): void {
  if (entry[needed] !== undefined) return;
  for (const key of keys) if (entry[key] !== undefined) complain(context, key, `has no effect without ${needed}`);
}

export const hookEntry = z
  .strictObject({
    on: z.preprocess((on) => (typeof on === "string" ? [on] : on), z.array(filled).min(1)),
    name: filled.optional(),
    match: eventMatch.default({}),
    command: filled.optional(),
    timeout_s: z.number().positive().max(86_400).optional(),
    prompt: z.string().max(10_000).optional(),
    ...target,
  })
  .superRefine((hook, context) => {
    checkListening(context, "on", hook.on, hook.match);
    if ((hook.command === undefined) === (hook.session === undefined)) {
      complain(context, "command", "a hook needs either command or session");
    }
    needs(context, hook, "session", ["prompt", "mode", "model"]);
    needs(context, hook, "command", ["timeout_s"]);
  });

export const cronEntry = z
  .strictObject({
    name: filled.max(200),
    schedule: filled,
    timezone: filled.optional(),
    text: z.string().max(30_000).default(""),
    command: filled.pipe(line).optional(),
    timeout_s: someSeconds.optional(),
    ...elsewhereFields,
    ...target,
  })
  .superRefine((cron, context) => {
    complain(context, "schedule", scheduleFault(cron));
    needs(context, cron, "session", ["mode", "model"]);
    needs(context, cron, "command", ["timeout_s", "on"]);
    needs(context, cron, "on", ["sbatch"]);
    if (cron.command === undefined) return needs(context, cron, "session", ["cwd"]);
    if (cron.session !== undefined) complain(context, "command", "a schedule has either command or session");
    if (cron.text) complain(context, "text", "has no effect with command");
    // Its runs have its name.
    complain(context, "name", queueing.name.safeParse(cron.name).error?.issues[0]?.message);
  });

export const watchEntry = z
  .strictObject({ path: filled, wake: z.boolean().default(false), ...target })
  .superRefine((watch, context) =>
    needs(context, { ...watch, wake: watch.wake || undefined }, "session", ["wake", "cwd", "mode", "model"]),
  );

export const webhookEntry = z
  .strictObject({ secret: filled.optional(), secret_env: filled.optional() })
  .superRefine(({ secret, secret_env }, context) => {
    if ((secret === undefined) === (secret_env === undefined)) {
      complain(context, "secret", "a webhook needs either secret or secret_env");
    }
  });

export const pluginManifest = z.strictObject({
  id: z.string().regex(/^[\w-]{1,64}$/, "must be at most 64 letters, digits, dashes and underscores"),
  name: z.string().optional(),
  version: z.string().optional(),
  description: z.string().optional(),
  triggers: z
    .record(name, z.string())
    .default({})
    .superRefine((triggers, context) => {
      for (const [key, schedule] of Object.entries(triggers)) complain(context, key, scheduleFault({ schedule }));
    }),
});
