// Schemas that the operations table and the work actor's files share.
import * as z from "zod";
import { EFFORTS } from "#src/domain/sessions/types.ts";
import { SEVERITIES } from "./policy.ts";
import { RESULT_STATUSES } from "./workers.ts";

const MAX_TEXT_CHARS = 200_000;
const MAX_REPORT_CHARS = 20_000;
const MAX_FINDINGS = 200;

// Limits are refinements, which keeps them out of the schemas that every model request carries.
const upTo = (chars: number) => z.string().refine(({ length }) => length <= chars, `may hold ${chars} characters`);

export const text = upTo(MAX_TEXT_CHARS);
export const words = text.refine((given) => /\S/.test(given), "must not be blank");
export const effort = z.enum(EFFORTS);
export const modelId = z
  .string()
  .refine((id) => /^[\w.:/@+[\]-]{1,128}$/.test(id), "must be at most 128 letters, digits and ._:/@+[]-");

export const nodeOverrideFields = {
  auto_escalate: z.boolean().optional().describe("Whether the gate runs its auto_review task"),
  auto_escalate_stuck: z.boolean().optional().describe("Whether being stuck starts an escalation turn"),
  auto_escalate_delay_s: z.int().min(0).optional().describe("Seconds before that turn"),
  model: modelId.optional().describe("The model for the node's agents"),
  effort: effort.optional().describe("Their reasoning effort"),
  extra_prompt: words.optional().describe("Added to the prompts of the node's agent tasks"),
};

const remark = upTo(MAX_REPORT_CHARS);

const finding = z.object({
  severity: z.enum(SEVERITIES),
  message: remark,
  source_plugin: remark.optional().describe("What found it"),
  file: remark.optional(),
  line: z.int().optional(),
  same_as: remark.optional().describe("The id of the earlier finding that this repeats"),
});

export const reportFields = {
  status: z.enum(RESULT_STATUSES),
  summary: remark.optional().describe("What you did and how you checked it, or why it failed"),
  concerns: z
    .preprocess((given) => (typeof given === "string" ? [given] : given), z.array(remark).max(MAX_FINDINGS))
    .optional()
    .describe("For done_with_concerns: what the person should know"),
  resolved_concerns: z.array(remark).max(MAX_FINDINGS).optional().describe("Ids of open concerns that no longer hold"),
  question: remark.optional().describe("For needs_context: what the person must answer"),
  findings: z.array(finding).max(MAX_FINDINGS).optional(),
  verdict: remark.optional().describe("Only where your task asks for one"),
  suggested_action: z.object({ action: z.enum(["skip", "retry", "abandon"]), reason: remark }).optional(),
};
