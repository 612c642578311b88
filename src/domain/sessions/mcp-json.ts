// A project's `.mcp.json`, the file in which Claude Code and others keep its MCP servers.
import * as z from "zod";
import type { Problem } from "#src/domain/automation/types.ts";
import { toolSections } from "#src/domain/permissions/config.ts";
import { messageOf } from "#src/lib/errors.ts";
import { check } from "#src/lib/validation.ts";
import type { Config } from "#src/runtime/config/schema.ts";
import { serverNameOf } from "./server-names.ts";

const strings = z.record(z.string(), z.coerce.string());

const listed = z
  .object({
    type: z.enum(["stdio", "http", "streamable-http"]).optional(),
    command: z.string().min(1).optional(),
    args: z.array(z.coerce.string()).optional(),
    env: strings.optional(),
    url: z.string().min(1).optional(),
    headers: strings.optional(),
    disabled: z.boolean().optional(),
  })
  .refine(({ command, url }) => !command !== !url, "give either command or url");

/** `from_mcp_json`: its texts may hold `${NAME}`, and its program starts at the project's top. */
export type ServerSettings = Config["mcp_servers"][string] & { from_mcp_json?: true };

/** A server that cannot be used is a problem, and leaves the others in force. Sessions have Wakeful's tools already. */
export function serversIn(
  file: string,
  text: string,
): { servers: Record<string, ServerSettings>; problems: Problem[] } {
  const defaults = toolSections.mcp_servers.parse({ any: { command: "any" } }).any as ServerSettings;
  const servers: Record<string, ServerSettings> = {};
  const problems: Problem[] = [];
  try {
    for (const [given, entry] of Object.entries(JSON.parse(text.trim() || "{}").mcpServers ?? {})) {
      if (given === "wakeful") continue;
      const checked = check(listed, entry);
      if ("fault" in checked) {
        problems.push({ file, reason: `mcpServers.${given}: ${checked.fault.text}` });
        continue;
      }
      const { type: _type, disabled, command, ...rest } = checked.value;
      const name = serverNameOf(given);
      if (Object.hasOwn(servers, name))
        problems.push({ file, reason: `mcpServers.${given}: another is named ${name}` });
      else servers[name] = { ...defaults, ...rest, command, enabled: !disabled, from_mcp_json: true };
    }
  } catch (error) {
    problems.push({ file, reason: messageOf(error) });
  }
  return { servers, problems };
}

/** For the person who trusts it. Its variables and headers decide what it runs and what it is sent, too. */
export function describeServer({ url, command, args = [], env, headers }: ServerSettings): string {
  const given = Object.entries({ ...env, ...headers }).map(([name, value]) => `${name}=${value}`);
  return `${url ?? [command, ...args].join(" ")}${given.length > 0 ? ` (with ${given.join(", ")})` : ""}`;
}
