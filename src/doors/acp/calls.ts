// Tool calls, approvals and notices as an editor shows them.
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import type * as acp from "@agentclientprotocol/sdk";
import type { Notice } from "#src/domain/inbox/types.ts";
import type { Image, ToolCall, ToolResult } from "#src/domain/sessions/transcript.ts";
import { argumentsOf, describeCall } from "#src/domain/sessions/transcript-text.ts";
import type { Approval } from "#src/domain/sessions/types.ts";
import { expandTilde, statOf } from "#src/lib/paths.ts";
import { defused, fenced, oneLine } from "#src/lib/wording.ts";

const MAX_TITLE_CHARS = 200;
const MAX_OLD_BYTES = 1024 * 1024;
const KINDS: Record<string, acp.ToolKind> = {
  ...{ read: "read", shell_read: "read", write: "edit", edit: "edit", grep: "search", glob: "search" },
  ...{ bash: "execute", shell_spawn: "execute", shell_write: "execute", shell_kill: "execute", subagent: "think" },
};

type Call = Pick<ToolCall, "name" | "input">;

export const imageBlock = ({ media_type, base64 }: Image): acp.ContentBlock => ({
  type: "image",
  mimeType: media_type,
  data: base64,
});

export const plainText = (text: string): acp.ToolCallContent => ({
  type: "content",
  content: { type: "text", text: fenced(defused(text)) },
});

function diffOf({ name, input }: Call, path: string): acp.ToolCallContent | undefined {
  const { content, old_string, new_string } = Object(input);
  if (name === "write" && typeof content === "string") return { type: "diff", path, oldText: null, newText: content };
  if (name !== "edit" || typeof old_string !== "string" || typeof new_string !== "string") return undefined;
  return { type: "diff", path, oldText: old_string, newText: new_string };
}

export function shownCall(toolCallId: string, call: Call, cwd: string): acp.ToolCall {
  const { path: given, replace_all } = Object(call.input);
  const kind = KINDS[call.name] ?? "other";
  const path = typeof given === "string" && kind !== "other" ? resolve(cwd, expandTilde(given)) : undefined;
  const diff = path && diffOf(call, path);
  return {
    ...{ toolCallId, kind, rawInput: call.input },
    title: defused(describeCall(call)) + (String(replace_all) === "true" ? " (at every match)" : ""),
    ...(path && { locations: [{ path }] }),
    ...(diff && { content: [diff] }),
  };
}

/** A diff stays in view once it has been made. */
export function shownResult(call: acp.ToolCall, { text, is_error, images = [] }: ToolResult): acp.ToolCallUpdate {
  const pictures = images.map((image): acp.ToolCallContent => ({ type: "content", content: imageBlock(image) }));
  const content = call.content && !is_error ? call.content : [plainText(text), ...pictures];
  return { toolCallId: call.toolCallId, status: is_error ? "failed" : "completed", content };
}

/** A title is cut, so the whole of what would run is in the content, and so is what a `write` would replace. */
export function shownApproval(
  toolCallId: string,
  approval: Approval,
  cwd: string,
): Omit<acp.RequestPermissionRequest, "sessionId"> {
  const { tool: name, input, reason, rules } = approval;
  const call = shownCall(toolCallId, { name, input: input as Call["input"] }, cwd);
  const { command, ...rest } = argumentsOf(approval);
  const [diff] = call.content ?? [];
  if (diff?.type === "diff" && name === "write") {
    const stats = statOf(diff.path);
    if (stats?.isFile() && stats.size <= MAX_OLD_BYTES) diff.oldText = readFileSync(diff.path, "utf8");
  }
  const others = Object.keys(rest).length > 0 ? [JSON.stringify(rest, null, 2)] : [];
  const whole = diff ? [diff] : [...(command === undefined ? [] : [String(command)]), ...others].map(plainText);
  const always = `Allow for this session: ${defused(rules.join(", "))}`;
  return {
    toolCall: {
      ...call,
      ...(approval.into && { title: defused(approval.summary) }),
      status: "pending",
      content: [...whole, plainText(`Needs approval: ${reason}`)],
    },
    options: [
      { optionId: "allow_once", kind: "allow_once", name: "Allow" },
      ...(rules.length > 0 ? [{ optionId: "allow_always", kind: "allow_always", name: always } as const] : []),
      { optionId: "reject_once", kind: "reject_once", name: "Deny" },
    ],
  };
}

/** The protocol has no kind of update for news, such as an exit. A finished call is what every editor shows. */
export function shownNotice(toolCallId: string, { channel, attributes = {}, text }: Notice): acp.ToolCall {
  const { status, exit_code } = attributes;
  const hasFailed = status === "indeterminate" || (channel === "shell-exit" && exit_code !== 0);
  return {
    toolCallId,
    kind: "other",
    title: defused(oneLine([`${channel}:`, ...Object.values(attributes)].join(" ").replace(/:$/, ""), MAX_TITLE_CHARS)),
    status: hasFailed ? "failed" : "completed",
    content: [plainText(text)],
  };
}
