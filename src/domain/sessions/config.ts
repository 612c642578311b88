import * as z from "zod";

export const limitSections = {
  sessions: z.strictObject({ keep_closed_days: z.number().positive().default(90) }).prefault({}),
  limits: z
    .strictObject({
      session_budget_usd: z.number().positive().default(10),
      daily_budget_usd: z.number().positive().default(50),
      /** How many tokens stand in for each dollar of a cap, where a model's price is not known. */
      unpriced_tokens_per_usd: z.int().positive().default(2_000_000),
      idle_wakes_per_minute: z.int().positive().default(20),
      rounds_per_turn: z.int().positive().default(10_000),
      repeated_rounds: z.int().min(2).default(8),
      context_tokens: z.int().positive().default(200_000),
      subagent_depth: z.int().min(0).default(2),
      turn_end_objections: z.int().min(0).default(8),
      hook_chain: z.int().positive().default(25),
      channel_blocks_per_minute: z.int().positive().default(30),
      provider_retry_hours: z.number().min(0).default(12),
    })
    .prefault({}),
};
