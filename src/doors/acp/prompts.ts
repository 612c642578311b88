// What an editor sends, as the operations take it.

import { fileURLToPath } from "node:url";
import { type ContentBlock, type McpServer, RequestError } from "@agentclientprotocol/sdk";
import { serverNameOf } from "#src/domain/sessions/server-names.ts";
import { fenced } from "#src/lib/wording.ts";
import type { Input } from "#src/runtime/operations/index.ts";

type Message = Input<"session_prompt">;

/** A file's path, with the lines that an editor's selection adds after `#`. */
function placeOf(uri: string): string {
  if (!uri.startsWith("file:///") || !URL.canParse(uri)) return uri;
  return fileURLToPath(uri) + new URL(uri).hash;
}

/** A mention becomes its path, and any text that came with it follows the person's own words. */
export function promptOf(prompt: ContentBlock[]): Pick<Message, "text" | "images"> {
  const [words, attached, images]: [string[], string[], string[]] = [[], [], []];
  for (const block of prompt) {
    if (block.type === "text") words.push(block.text);
    else if (block.type === "image") images.push(block.data);
    else if (block.type === "resource_link") words.push(`@${placeOf(block.uri)}`);
    else if (block.type === "resource" && "text" in block.resource) {
      const place = placeOf(block.resource.uri);
      words.push(`@${place}`);
      attached.push(`${place}:\n${fenced(block.resource.text)}`);
    } else if (block.type === "resource" && "blob" in block.resource && block.resource.mimeType?.startsWith("image/"))
      images.push(block.resource.blob);
    else if (block.type === "resource") words.push(`@${placeOf(block.resource.uri)}`);
    else throw RequestError.invalidParams(undefined, "a prompt may hold text, images and files, but no audio");
  }
  const said = words.reduce((all, part) => (/\S$/.test(all) && /^\S/.test(part) ? `${all} ${part}` : all + part), "");
  const text = [said, ...attached].join("\n\n");
  return images.length > 0 ? { text: text.trim() ? text : "(an image)", images } : { text };
}

/** Sessions have Wakeful's own tools already. */
export function serversOf(given: McpServer[] = []): Message["mcp_servers"] {
  const tableOf = (pairs: { name: string; value: string }[]) =>
    Object.fromEntries(pairs.map(({ name, value }) => [name, value]));
  const servers = given
    .filter(({ name }) => name !== "wakeful")
    .map((server) => {
      if ("type" in server && server.type === "sse")
        throw RequestError.invalidParams(undefined, `the MCP server ${server.name} is of type sse; use stdio or http`);
      const settings =
        "url" in server
          ? { url: server.url, headers: tableOf(server.headers) }
          : { command: server.command, args: server.args, env: tableOf(server.env) };
      return [serverNameOf(server.name), settings];
    });
  return servers.length > 0 ? Object.fromEntries(servers) : undefined;
}
