// What a phone or a chat is told, and which buttons it gets. No file's content and no log leaves the machine.

import type { Command } from "#src/domain/commands/types.ts";
import { commandBadge } from "#src/domain/overview/badges.ts";
import type { Action, Need } from "#src/domain/overview/types.ts";
import { hasFailed } from "#src/domain/queues/failures.ts";
import { MASK, redact, secretsInCommand } from "#src/domain/secrets/masking.ts";
import type { Approval } from "#src/domain/sessions/types.ts";
import { clip, defused, elapsed, firstOf, oneLine, plural } from "#src/lib/wording.ts";
import type { FiredWatch, Message, Notification } from "./types.ts";

const MAX_TITLE_CHARS = 120;
/** ntfy cuts a message at about 4,000 bytes with its buttons, and Discord refuses 2,000 characters. */
const MAX_BODY_CHARS = 800;
const MAX_REASON_CHARS = 300;
/** What a phone shows of an opened notification. */
const WHOLE = { chars: 400, lines: 8 };
const MAX_FOLDED_LINES = 7;
const MAX_FOLDED_LINE_CHARS = 140;
const MAX_SCANNED_CHARS = 20_000;

/** Each takes no typing, and neither skips a check nor throws work away. */
const BUTTON_OPERATIONS = ["permissions_deny", "retry_work_item", "session_resume", "shell_kill", "shell_wait"];
const DIFF_TOOLS = ["write", "edit"];
/** The others are a file's content, or typed text, which may be a password. */
const ONLY_ARGUMENT: Record<string, string> = { write: "path", edit: "path", shell_write: "into" };
const INVISIBLE = /[^\P{C}\n\t]|\p{Default_Ignorable_Code_Point}|[\u2028\u2029]/u;
/** A command's output may hold secrets that only its own environment knew. */
const KEY_LIKE = /(?=\S*\d)\S{20,}/g;
/** A session's title comes already cut, perhaps in the midst of a secret. */
const CUT_WORD = /[!-~]{8,}…/g;

export type Mask = (text: string) => string;
type Worded = Omit<Notification, "key" | "link">;

export function maskOf(secrets: string[]): Mask {
  return (whole) => {
    const text = redact(whole, secrets).slice(0, MAX_SCANNED_CHARS);
    return defused(redact(text, secretsInCommand(text))).toWellFormed();
  };
}

/** Secrets are masked before anything is cut, since half of one would no longer be known. */
export function maskedMessage(project: string | undefined, title: string, body: string, mask: Mask): Message {
  return {
    title: oneLine(mask(project ? `${project}: ${title}` : title).replace(CUT_WORD, "…"), MAX_TITLE_CHARS),
    body: clip(mask(body), MAX_BODY_CHARS),
  };
}

function buttonsOf({ actions }: Need): Action[] {
  return actions.filter(({ operation, field }) => BUTTON_OPERATIONS.includes(operation) && !field?.required);
}

/** Why Allow is not offered for this call, which would be shown as `text`. */
function whyNotAllow({ tool, input, guarded }: Approval, text: string, mask: Mask): string | undefined {
  if ((input as { unconfined?: unknown }).unconfined) return "it leaves the sandbox";
  if (guarded !== false) return "it may touch a guarded place";
  if (DIFF_TOOLS.includes(tool)) return "its diff is not shown here";
  if (tool === "shell_write") return "what it would type is not shown here";
  const isLong = text.length > WHOLE.chars || text.split("\n").length > WHOLE.lines;
  return isLong || INVISIBLE.test(text) || mask(text) !== text ? "it cannot be shown whole here" : undefined;
}

export function wordApproval(need: Need, approval: Approval, project: string, mask: Mask, mayAllow: boolean): Worded {
  const only = ONLY_ARGUMENT[approval.tool];
  const quotes = need.quotes.filter(({ label }) => !only || label === only);
  const call = quotes.map(({ label, text }) => `${label}: ${text}`).join("\n");
  const objection = whyNotAllow(approval, call, mask);
  const allow = need.actions.filter(({ operation, input }) => operation === "permissions_allow" && !input.for_session);
  const isOffered = mayAllow && !objection;
  // The reason quotes the command, and may have cut a secret in it short.
  const isQuotable = mask(call) === call && approval.tool !== "shell_write";
  const reason = isQuotable ? [`Asked because ${oneLine(mask(need.reason), MAX_REASON_CHARS / 2)}.`] : [];
  const why = mayAllow ? `No Allow button, since ${objection}. ` : "";
  const way = isOffered ? [] : [`${why}To allow it: ${need.next_command}`];
  const body = [clip(mask(call), WHOLE.chars), "", ...reason, ...way].join("\n");
  const actions = [...(isOffered ? allow : []), ...buttonsOf(need)];
  return { ...maskedMessage(project, need.title, body, mask), is_urgent: true, actions };
}

export function wordPrompt(need: Need, command: Command, project: string, mask: Mask): Worded {
  const asks = command.hidden_input
    ? "It is waiting for a password. Never send one this way."
    : `It is waiting for input: ${oneLine(mask(command.prompt ?? ""), MAX_REASON_CHARS).replace(KEY_LIKE, MASK)}`;
  const body = `${asks}\n${need.next_command}`;
  return { ...maskedMessage(project, command.command, body, mask), is_urgent: true, actions: buttonsOf(need) };
}

export function wordNeed(need: Need, project: string, mask: Mask): Worded {
  const reason = clip(mask(need.reason), 2 * MAX_REASON_CHARS);
  const state = { gate: "At a gate", paused: "Paused", lost: "Lost" }[need.kind as string] ?? "Stopped";
  const message = maskedMessage(project, need.title, `${state}: ${reason}\n${need.next_command}`, mask);
  return { ...message, is_urgent: need.kind !== "lost", actions: buttonsOf(need) };
}

export function wordJob(command: Command, project: string, mask: Mask): Worded {
  const { id, terminated } = command;
  const outcome = `${commandBadge(command).label} after ${elapsed(command)}${terminated ? `: ${terminated}` : ""}`;
  const verb = hasFailed(command) ? "failed" : "finished";
  const title = `${oneLine(mask(command.name ?? command.command), MAX_TITLE_CHARS / 2)} ${verb}`;
  return { ...maskedMessage(project, title, `${outcome}\nwakeful shell wait ${id}`, mask), actions: [] };
}

export function wordWatch(watch: FiredWatch, project: string, mask: Mask): Worded {
  const { id, status, note, waited_for, group_report } = watch;
  if (group_report) {
    // The failures' last lines follow the counts, and stay here.
    const heading = `Group ${note}: `;
    const counts = group_report.split("\n").findLast((line) => line.startsWith(heading)) ?? "";
    const body = `${counts.slice(heading.length)}\nwakeful shell wait --group ${note}`;
    return { ...maskedMessage(project, `queue ${note} is through`, body, mask), actions: [] };
  }
  const body = [...(note ? [note] : []), `It waited for ${waited_for}.`, `wakeful shell wait ${id}`].join("\n");
  return { ...maskedMessage(project, `watch ${status}`, body, mask), actions: [] };
}

/** One message for many, with what is urgent first. */
export function folded(notifications: Notification[]): Message {
  const urgent = notifications.filter(({ is_urgent }) => is_urgent);
  const ordered = [...urgent, ...notifications.filter(({ is_urgent }) => !is_urgent)];
  const lines = ordered.map(
    ({ title, body }) =>
      `${clip(title, MAX_FOLDED_LINE_CHARS / 2)} – ${oneLine(body.split("\n")[0] ?? "", MAX_FOLDED_LINE_CHARS / 2)}`,
  );
  return {
    title: `Wakeful: ${plural(ordered.length, "update")}${urgent.length > 0 ? `, ${urgent.length} waiting for you` : ""}`,
    body: firstOf(lines, MAX_FOLDED_LINES).join("\n"),
    is_urgent: urgent.length > 0,
  };
}
