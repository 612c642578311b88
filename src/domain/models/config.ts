import * as z from "zod";
import { API_NAMES, builtInProvider } from "./servers.ts";

const provider = z.strictObject({
  api: z.enum(API_NAMES).optional(),
  base_url: z.url({ protocol: /^https?$/ }).optional(),
  api_key_env: z.string().min(1).optional(),
  api_key_header: z
    .string()
    .regex(/^[\w-]+$/, "must be a header's name, such as api-key")
    .optional(),
  idle_timeout_s: z.number().positive().max(86_400).optional(),
  cache_ttl: z.enum(["5m", "1h"]).optional(),
  keep_warm: z.boolean().optional(),
});

const providers = z.record(z.string(), provider).superRefine((all, context) => {
  for (const [name, settings] of Object.entries(all)) {
    for (const key of ["api", "base_url"] as const) {
      if (!settings[key] && !builtInProvider(name)?.[key])
        context.addIssue({ code: "custom", path: [name, key], message: "is required" });
    }
  }
});

const usdPerMillionTokens = z.number().min(0);

const model = z.strictObject({
  context_window: z.int().positive().optional(),
  max_output_tokens: z.int().positive().optional(),
  reasoning: z.boolean().optional(),
  images: z.boolean().optional(),
  cache_lifetime_s: z.number().positive().max(604_800).optional(),
  price: z
    .strictObject({
      input: usdPerMillionTokens,
      output: usdPerMillionTokens,
      cache_read: usdPerMillionTokens.optional(),
      cache_write: usdPerMillionTokens.optional(),
    })
    .optional(),
});

export const modelSections = {
  model: z.string().optional(),
  providers: providers.default({}),
  models: z.record(z.string(), model).default({}),
};
