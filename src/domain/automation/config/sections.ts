import * as z from "zod";

/** Entries are checked one by one, in `declared.ts`, so that a bad one spares the rest. */
const entries = z.array(z.unknown()).default([]);

export const eventSections = {
  hooks: entries,
  eventsource_timer: z.strictObject({ crons: entries }).prefault({}),
  eventsource_fs: z
    .strictObject({
      watch: entries,
      /** Whether the git project of each running or waiting session is watched. */
      projects: z.boolean().default(true),
    })
    .prefault({}),
  webhooks: z.record(z.string(), z.unknown()).default({}),
  plugins: z
    .strictObject({
      timeout_s: z.number().min(0.01).max(600).default(2),
      memory_mb: z.number().min(1).max(1024).default(64),
    })
    .prefault({}),
  events: z
    .strictObject({
      retention_days: z.number().positive().default(30),
      max_mb: z.number().positive().default(2048),
    })
    .prefault({}),
};
