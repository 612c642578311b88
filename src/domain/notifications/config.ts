import * as z from "zod";

const PUBLIC_NTFY = "https://ntfy.sh";
export const CHAT_FORMATS = ["slack", "discord", "mattermost"] as const;

export const isWebAddress = (url: string): boolean => /^https?:\/\//i.test(url) && URL.canParse(url);

export const variableName = z.string().regex(/^[A-Za-z_]\w*$/, "must be a variable's name, not its value");

/** Each button holds this address, so it must hold no login. */
export const serverUrl = z
  .string()
  .trim()
  .refine(
    (url) => isWebAddress(url) && /^https?:\/\/[^/?#@]+\/?$/i.test(url),
    "must be a server's address such as https://ntfy.example.com, with no topic or login",
  )
  .transform((url) => new URL(url).origin);

export const ntfySection = z.strictObject({
  url: serverUrl.default(PUBLIC_NTFY),
  /** ntfy takes 64 characters, and the reply topic is longer. */
  topic: z
    .string()
    .regex(/^[\w-]{1,58}$/, "must be up to 58 letters, digits, - and _")
    .optional(),
  token_env: variableName.optional(),
  allow: z.boolean().default(false),
  button_ttl_s: z.number().min(1).max(604_800).default(43_200),
});

const webhook = z
  .strictObject({
    url: z.string().trim().refine(isWebAddress, "must be an http or https URL").optional(),
    url_env: variableName.optional(),
    format: z.enum(CHAT_FORMATS).optional(),
  })
  .refine(({ url, url_env }) => !url !== !url_env, "needs either url or url_env");

export const notifySections = {
  notify: z
    .strictObject({
      desktop: z.boolean().default(true),
      long_job_s: z.number().min(0).default(60),
      ntfy: ntfySection.optional(),
      webhook: webhook.optional(),
    })
    .prefault({}),
};

export type NtfySettings = z.infer<typeof ntfySection>;
export type WebhookSettings = z.infer<typeof webhook>;
