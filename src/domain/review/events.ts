import * as z from "zod";
import { CLAIMS, REVIEW_OUTCOMES } from "./types.ts";

export const reviewEvents = {
  review_submitted: z
    .object({
      review_id: z.string(),
      outcome: z.enum(REVIEW_OUTCOMES),
      gate: z.string().nullable(),
      summary: z.string().nullable(),
      thread_ids: z.array(z.string()),
      by: z.string(),
    })
    .describe("A review was sent, with the threads that had drafts."),
  thread_changed: z
    .object({
      thread_id: z.string(),
      change: z.enum(["drafted", "discarded", "replied", "resolved", "reopened"]),
      claim: z.enum(CLAIMS).optional(),
      by: z.string(),
    })
    .describe("A reviewer changed a review thread, or an agent replied in it; then `by` is the agent's node."),
};
