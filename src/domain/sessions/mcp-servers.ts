// The settings of MCP servers, in the config or from an editor.
import * as z from "zod";

const strings = z.record(z.string(), z.string());

const mcpServer = z
  .strictObject({
    command: z.string().min(1).optional(),
    args: z.array(z.string()).optional(),
    env: strings.optional(),
    cwd: z.string().optional(),
    url: z.url({ protocol: /^https?$/ }).optional(),
    headers: strings.optional(),
    bearer_token_env: z.string().optional(),
    enabled: z.boolean().default(true),
    /** Offers only these of its tools. */
    tools: z.array(z.string()).optional(),
    /** Lets the sessions of one directory use one running server. */
    shared: z.boolean().default(true),
    startup_timeout_s: z.number().positive().max(3600).default(30),
    tool_timeout_s: z.number().positive().max(86_400).default(600),
    idle_timeout_s: z.number().positive().max(86_400).default(600),
  })
  .superRefine((server, context) => {
    if (!server.command === !server.url) return context.addIssue("give either command or url");
    const others = server.url ? (["args", "env", "cwd"] as const) : (["headers", "bearer_token_env"] as const);
    const stray = others.find((key) => server[key] !== undefined);
    if (stray) context.addIssue(`${stray} goes with ${server.url ? "command" : "url"}`);
  });

export const mcpServers = z.record(z.string(), mcpServer).superRefine((servers, context) => {
  const bad = Object.keys(servers).find((name) => name.length > 32 || !/^[a-z\d-]+(?:_[a-z\d-]+)*$/i.test(name));
  if (bad !== undefined) context.addIssue(`${bad}: a name is up to 32 letters, digits, dashes and single underscores`);
});
