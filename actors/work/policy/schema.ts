import * as z from "zod";
import { MODES } from "#src/domain/sessions/types.ts";
import { nodeOverrideFields } from "#src/domain/work/fields.ts";
import { GRANTS, SEVERITIES } from "#src/domain/work/policy.ts";

const positive = z.number().positive();
const attempts = z.int().min(0);
const grants = z.array(z.enum(GRANTS)).optional();
const tools = z.array(z.string().regex(/^[\w.-]+$/, "must be an exact tool name, not a pattern")).optional();

const capFields = {
  time_cap_minutes: positive.optional(),
  total_time_cap_minutes: positive.optional(),
  token_budget: z.int().positive().optional(),
  budget_usd: positive.optional(),
};

const loopFields = {
  max_attempts: attempts.optional(),
  timeout_minutes: positive.optional(),
  allowed_harnesses: z.array(z.string()).optional(),
};

const ruleFields = {
  ...loopFields,
  allowed_tools: tools,
  deny_tools: tools,
  grants,
  sandbox: z.boolean().optional(),
  escalation_harness: z.string().optional(),
};

const caps = z.strictObject(capFields).optional();
const levelFields = { work_item: caps, nodes: caps, steps: caps, tasks: caps };

export const layerSchema = z.strictObject({ ...capFields, ...ruleFields });

export const overrideSchema = layerSchema.extend({
  budget_usd: z.union([positive, z.literal("none")], "must be a number above 0, or none").optional(),
  paths: z.record(z.string(), layerSchema).optional(),
});

export const nodeOverridesSchema = z.record(
  z.string(),
  z.strictObject({ ...nodeOverrideFields, attempts: attempts.optional(), wall_clock_s: positive.optional() }),
);

export const policyFileSchema = z.strictObject({
  default: z.strictObject({ attempts: attempts.default(3), wall_clock_s: positive.default(3600) }).prefault({}),
  loops: z
    .record(z.string(), z.strictObject({ attempts: attempts.optional(), wall_clock_s: positive.optional() }))
    .default({}),
  max_concurrent: z.int().positive().default(3),
  budget: z
    .strictObject({ work_item_usd: positive.nullish(), daily_usd: positive.nullish() })
    .default({ work_item_usd: 10, daily_usd: 50 }),
  findings: z
    .strictObject({ loop_severities: z.array(z.enum(SEVERITIES)).default(["critical", "important"]) })
    .prefault({}),
  auto_escalate_stuck: z.boolean().default(true),
  auto_escalate_stuck_cap: attempts.default(3),
  auto_escalate_delay_s: z.number().min(0).default(0),
  auto_review_attempts: attempts.default(1),
  rate_limit_retries: attempts.default(5),
  archive: z.strictObject({ after_days: positive.nullable().default(30) }).prefault({}),
  worker_mode: z.enum(MODES).optional(),
  defaults: z.strictObject({ ...levelFields, ...ruleFields, escalation_grants: grants }).prefault({}),
  maxima: z.strictObject({ ...levelFields, ...loopFields }).prefault({}),
});
