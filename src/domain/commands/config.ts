import * as z from "zod";

export const shellSections = {
  shell: z
    .strictObject({
      init: z.string().optional(),
      max_output_mb: z.number().min(0.01).default(64),
      max_total_output_mb: z.number().positive().default(2000),
      keep_output_days: z.number().positive().default(14),
      max_records: z.int().positive().default(100_000),
      max_running: z.int().positive().default(2000),
    })
    .prefault({}),
};
