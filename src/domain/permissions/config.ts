import * as z from "zod";
import { mcpServers } from "#src/domain/sessions/mcp-servers.ts";
import { MODES } from "#src/domain/sessions/types.ts";
import { ruleFault } from "./rules.ts";

const rule = z.string().superRefine((text, context) => {
  const fault = ruleFault(text);
  if (fault) context.addIssue(`${JSON.stringify(text.slice(0, 100))} is not a rule: ${fault}`);
});

export const allowRule = rule.refine(
  (text) => !/^\s*command\(/.test(text),
  "command(TEXT) can only deny; use bash(COMMAND)",
);

export const toolSections = {
  permissions: z
    .strictObject({
      mode: z.enum(MODES).default("ask"),
      allow: z.array(allowRule).default([]),
      deny: z.array(rule).default([]),
      /** An ask that nobody answers for this long is denied. Unset, it waits for good. */
      ask_timeout_s: z.number().positive().optional(),
    })
    .prefault({}),
  mcp_servers: mcpServers.default({}),
};
