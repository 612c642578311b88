// Sessions and approvals, for people.

import { argumentsOf } from "#src/domain/sessions/transcript-text.ts";
import type { Approval, Mode, Session, SessionStatus, SpendBreakdown } from "#src/domain/sessions/types.ts";
import { ago, asText, dollars, duration, oneLine, plural, spaced } from "#src/lib/wording.ts";
import { type Style, style } from "../terminal/style.ts";
import { fields, table } from "../terminal/table.ts";
import { percent, showCache, showSpend } from "./spend.ts";

const MAX_LISTED_CHARS = 200;
const MAX_LISTED_TITLE_CHARS = 40;

const STATUS_STYLES: Record<SessionStatus, Style> = {
  running: "green",
  waiting: "cyan",
  idle: "dim",
  needs_approval: "yellow",
  paused: "red",
  closed: "dim",
};

const STOPS_FOR: Record<Mode, string> = {
  "read-only": "refuses edits and all but plain read-only commands",
  ask: "stops for approval before each edit, and each command that is not plainly read-only or allowed by a rule",
  edit: "stops for approval before edits outside the project, and each command that is not plainly read-only or allowed by a rule",
  contained: "runs commands in the sandbox, and stops for approval before anything outside it",
  auto: "runs everything but what deny rules forbid",
};

export const labelOf = ({ name, id }: Session): string => name ?? id;

function showStatus({ status }: Session): string {
  return style(STATUS_STYLES[status], spaced(status));
}

export function showRetry({ retry }: Session): string | undefined {
  return (
    retry &&
    `${retry.reason}; trying again in ${duration(Date.parse(retry.at) - Date.now())} (attempt ${retry.attempt + 1})`
  );
}

export function statusLine(session: Session): string {
  const { mode, watches, usage, status_line, queued } = session;
  const parts = [
    `mode ${mode}`,
    queued && `${queued.length} queued`,
    plural(watches, "watch", "watches"),
    dollars(usage.cost_usd),
    status_line,
  ];
  return `${showStatus(session)}${style("dim", parts.map((part) => (part ? ` · ${part}` : "")).join(""))}`;
}

function showQueued({ queued }: Session): string | undefined {
  const rows = queued?.map(({ id, from = "you", text }) => [String(id), from, oneLine(text, MAX_LISTED_CHARS)]);
  return rows && table(["QUEUED", "FROM", "MESSAGE"], rows);
}

export function showSession(session: Session & { spend?: SpendBreakdown }): string {
  const { id, name, cwd, model, mode, watches, usage, context, spend, last_text } = session;
  const record = fields({
    session: name ? `${name} (${id})` : id,
    title: session.title,
    status: `${showStatus(session)}, ${ago(session.updated_at)}`,
    reason: session.stop_reason ?? session.no_answer ?? showRetry(session),
    doing: session.status_line,
    directory: cwd,
    model,
    mode,
    watches,
    spend: `${dollars(usage.cost_usd)} (${usage.input_tokens} tokens in, ${usage.output_tokens} out)`,
    cache: showCache(usage),
    context:
      context &&
      `${percent(context.tokens / context.compacts_at)} full (${context.tokens} of ${context.compacts_at} tokens)`,
    parent: session.parent_id,
    item: session.work_item_id,
  });
  return [record, ...(spend ? showSpend(spend, 2) : []), showQueued(session), last_text].filter(Boolean).join("\n\n");
}

export function showBriefly(session: Session): string {
  const { mode, stop_reason, queued } = session;
  const waiting = queued && `${plural(queued.length, "message")} queued.`;
  const parts = [`Session ${labelOf(session)} is ${showStatus(session)}, in mode ${mode}.`, waiting, stop_reason];
  return parts.filter(Boolean).join(" ");
}

export function detachedNote(session: Session): string {
  return `Mode ${session.mode} ${STOPS_FOR[session.mode]}. Follow it with: wakeful session attach ${session.id}`;
}

export function showSessions(sessions: Session[]): string {
  if (sessions.length === 0) return "No sessions. Start one with: wakeful ask 'your task'";
  const rows = sessions.map((session) => [
    session.id,
    session.name ?? oneLine(session.title ?? "", MAX_LISTED_TITLE_CHARS),
    showStatus(session),
    session.mode,
    String(session.watches),
    dollars(session.usage.cost_usd),
    ago(session.updated_at),
    session.stop_reason ??
      session.no_answer ??
      showRetry(session) ??
      session.status_line ??
      session.last_text.slice(0, MAX_LISTED_CHARS),
  ]);
  return table(["ID", "NAME", "STATUS", "MODE", "WATCHES", "SPEND", "ACTIVE", "LATEST"], rows);
}

/** The call in full: nobody should approve what they were not shown. */
export function showApproval(approval: Approval): string {
  const { id, session_id, tool, reason } = approval;
  const lines = Object.entries(argumentsOf(approval)).map(([key, value]) =>
    `${style("dim", `${key}:`)} ${asText(value)}`.replaceAll("\n", "\n    "),
  );
  return [
    `${style("yellow", `Approval ${id}`)}: session ${session_id} wants to use ${tool} (${reason})`,
    ...lines,
  ].join("\n  ");
}

export function howToAnswer({ id, rules }: Approval): string {
  return style(
    "dim",
    `  wakeful permissions allow ${id}${rules.length > 0 ? " [--session]" : ""}  or  wakeful permissions deny ${id}`,
  );
}
