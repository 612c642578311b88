// Readings of a session's history that the turn loop, the terminal and the page share.

import { splitAgentBlocks } from "#src/domain/inbox/channels.ts";
import { oneLine } from "#src/lib/wording.ts";
import type { AssistantBlock, ToolCall } from "./transcript.ts";
import type { Approval } from "./types.ts";

const MAX_SUMMARY_CHARS = 300;
const MAX_TITLE_CHARS = 80;
/** The argument that says most about a call, in order of preference. */
const MAIN_ARGUMENTS = ["command", "check", "pattern", "path", "text", "id", "name", "prompt", "note"];
const OPENERS = ["<cp:status>", "<cp:notify>"];

export function textOf(blocks: readonly AssistantBlock[]): string {
  return blocks.map((block) => (block.type === "text" ? block.text : "")).join("");
}

/** The readable part of a reply's reasoning, in whichever API's form it is stored. */
export function reasoningOf(blocks: readonly AssistantBlock[]): string {
  const texts = blocks.flatMap((block) => {
    if (block.type !== "opaque") return [];
    const {
      thinking,
      reasoning,
      reasoning_content,
      in_parts,
      in_tags,
      summary = [],
      content = [],
    } = Object(block.block);
    const parts: { text: string }[] = summary?.length ? summary : (content ?? []);
    return thinking || reasoning || reasoning_content || in_parts || in_tags || parts.map(({ text }) => text);
  });
  return texts.join("");
}

/** A tool call in one line. `into` is the command that it would type into. */
export function describeCall({ name, input }: Pick<ToolCall, "name" | "input">, into?: string): string {
  const main =
    typeof input === "string"
      ? input
      : MAIN_ARGUMENTS.map((key) => input[key]).find((value) => typeof value === "string");
  const where = typeof input !== "string" && String(input.unconfined) === "true" ? " (unconfined)" : "";
  const target = into ? ` (into ${oneLine(into, MAX_TITLE_CHARS)})` : "";
  return oneLine(`${name}${where}${target}: ${main ?? JSON.stringify(input)}`, MAX_SUMMARY_CHARS);
}

/** All that the person is to see of a call that waits for them. */
export function argumentsOf({ input, into }: Approval): Record<string, unknown> {
  const given = input as Record<string, unknown>;
  // First in order, and last in force, so that no argument can stand in for it.
  return into === undefined ? given : Object.assign({ into }, given, { into });
}

/** The prose of a reply that is still streaming, short of any block that may be opening. */
export function proseSoFar(text: string): string {
  const { prose } = splitAgentBlocks(text);
  const starts = OPENERS.map((opener) => prose.indexOf(opener)).filter((index) => index >= 0);
  const last = prose.lastIndexOf("<");
  if (last >= 0 && OPENERS.some((opener) => opener.startsWith(prose.slice(last)))) starts.push(last);
  return prose.slice(0, Math.min(prose.length, ...starts)).trimEnd();
}

/** A shell result begins with its record as JSON, which says little to a reader. */
export function gistOf(text: string): string {
  const [first = "", ...rest] = text.trim().split("\n");
  try {
    const { status, exit_code, signal, id } = JSON.parse(first);
    if (typeof status !== "string") return first;
    const ending =
      status === "running" ? `running as ${id}` : status === "exited" ? `exit ${exit_code ?? signal}` : status;
    return [ending, rest.at(-1)].filter(Boolean).join(": ");
  } catch {
    return rest.length > 0 ? `${first} (+${rest.length} lines)` : first;
  }
}

/** The first line of a prompt that says something, without Markdown's marks. */
export function titleOf(prompt: string): string {
  return oneLine(/[^\s#>*`=-].*/.exec(prompt)?.[0] ?? prompt, MAX_TITLE_CHARS);
}
