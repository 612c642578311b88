import * as z from "zod";

export const daemonSections = {
  daemon: z
    .strictObject({
      respawn: z.boolean().default(true),
      /** Variables of the daemon's, by name or glob, that hooks, HTTP callers and triggered sessions get too. */
      pass_env: z.array(z.string().regex(/^[\w*]+$/, "must be a variable's name, or a glob")).default([]),
      heartbeat_s: z.number().min(0.05).max(60).default(2),
    })
    .prefault({}),
  keep_awake: z.strictObject({ enabled: z.boolean().default(true) }).prefault({}),
  http: z
    .strictObject({
      port: z.int().min(0).max(65535).default(0),
      /** Where the person's own proxy serves the page. A browser signs in only over TLS. */
      public_url: z
        .string()
        .refine(
          (url) => /^https:\/\/[^/?#@]+\/?$/.test(url) && URL.canParse(url),
          "must be https://HOST or https://HOST:PORT, with no path",
        )
        .transform((url) => new URL(url).origin)
        .optional(),
    })
    .prefault({}),
};
