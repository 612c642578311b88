// What waits for the person, each with the operations that answer it.

import type { CommandRecord } from "#src/domain/commands/stored.ts";
import type { Command } from "#src/domain/commands/types.ts";
import type { Thread } from "#src/domain/review/types.ts";
import { argumentsOf } from "#src/domain/sessions/transcript-text.ts";
import type { Approval, Session } from "#src/domain/sessions/types.ts";
import type { WorkItem } from "#src/domain/work/item.ts";
import { shellWord } from "#src/lib/shell-words.ts";
import { asText, dollars, oneLine, plural, someOf, spaced } from "#src/lib/wording.ts";
import { inPlainWords, withoutShellAdvice } from "./answers.ts";
import { commandBadge } from "./badges.ts";
import type { Action, Need } from "./types.ts";

const MAX_TITLE_CHARS = 120;
const MAX_NAME_CHARS = 40;
const MAX_TAIL_CHARS = 2000;

const typed = (name: string, label: string, required: boolean): Action["field"] => ({
  name,
  label,
  type: "text",
  required,
});

const titleOfCommand = ({ name, command }: Command): string =>
  oneLine(name ? `${name}: ${command}` : command, MAX_TITLE_CHARS);

const NEW_BUDGET = { name: "budget_usd", label: "New budget, in USD", type: "number", required: true } as const;

/** The call is quoted in full: nobody should approve what they were not shown. */
export function approvalNeed(approval: Approval, asker: string): Need {
  const { id, session_id, tool, reason, rules, created_at } = approval;
  const allow = { operation: "permissions_allow", input: { id } };
  const always = { ...allow, key: "a", label: `Allow ${rules.join(", ")} for the session` };
  return {
    id,
    kind: "approval",
    subject: { kind: "session", id: session_id },
    title: `${asker} wants to use ${tool}`,
    reason,
    quotes: Object.entries(argumentsOf(approval)).map(([label, value]) => ({
      label,
      text: asText(value),
    })),
    tool,
    since: created_at,
    actions: [
      { ...allow, key: "y", label: "Allow" },
      {
        key: "n",
        label: "Deny",
        operation: "permissions_deny",
        input: { id },
        field: typed("reason", "What to tell the agent", false),
      },
      ...(rules.length > 0 ? [{ ...always, input: { id, for_session: true } }] : []),
    ],
    next_command: `wakeful permissions allow ${id}`,
  };
}

export function promptNeed({ command: record, asked }: Pick<CommandRecord, "command" | "asked">, place: string): Need {
  const { id, prompt = "", hidden_input, session_id, started_at } = record;
  const type = hidden_input ? "secret" : "line";
  return {
    id,
    kind: "prompt",
    subject: { kind: "command", id },
    title: titleOfCommand(record),
    reason: `it is waiting for input, in ${place}`,
    quotes: [{ text: asked?.words.trim() || prompt }],
    session_id,
    since: asked?.at ?? started_at,
    actions: [
      {
        key: "i",
        label: "Answer",
        operation: "command_input",
        input: { id, asked_at: asked?.at },
        field: { name: "data", label: "Your answer", type, required: false },
      },
      { key: "x", label: "Stop", operation: "shell_kill", input: { id }, confirm: true },
    ],
    next_command: `wakeful shell attach ${id}`,
  };
}

export function lostNeed(record: Command): Need {
  const { id, terminated, ended_at } = record;
  return {
    id,
    kind: "lost",
    subject: { kind: "command", id },
    title: titleOfCommand(record),
    reason: `its outcome is indeterminate, because ${terminated}; it was not run again`,
    quotes: [],
    since: ended_at as string,
    actions: [{ key: "d", label: "Dismiss", operation: "shell_wait", input: { id } }],
    next_command: `wakeful shell wait ${id}`,
  };
}

/** `failures` are the newest of `total` that are shown as one: a group's, a schedule's, or a single one. */
export function failedNeed(failures: Command[], total: number, place: string): Need {
  const newest = failures[0] as Command;
  const { id, group, machine, terminated, ended_at } = newest;
  const need: Need = {
    id,
    kind: "failed",
    subject: { kind: "command", id },
    title: titleOfCommand(newest),
    reason: `${commandBadge(newest).label}, ${machine ? `on ${machine}, ` : ""}in ${group ? `queue ${group}, in ` : ""}${place}${terminated ? `: ${terminated}` : ""}`,
    quotes: [],
    since: ended_at as string,
    actions: [{ key: "d", label: total > 1 ? "Dismiss all" : "Dismiss", operation: "dismiss_failures", input: { id } }],
    next_command: `wakeful shell wait ${id}`,
  };
  if (total === 1) return need;
  if (!group) return { ...need, reason: `${total} runs failed, and the last: ${need.reason}` };
  const names = failures.map(({ name, command }) => name ?? oneLine(command, MAX_NAME_CHARS));
  return {
    ...need,
    group,
    title: `${total} failed in queue ${group}`,
    reason: `in ${place}: ${someOf(names, names.length, total)}`,
    next_command: `wakeful shell wait --group ${shellWord(group)}`,
  };
}

export function pausedNeed({ id, stop_kind, stop_reason = "", usage, updated_at }: Session, title: string): Need {
  const input = { session: id };
  // A session's own budget does not lift the daily one.
  const hasOwnCap = stop_kind === "budget" && !stop_reason.includes("the daily budget");
  const otherModel = stop_kind === "provider" || stop_kind === "context";
  const field = hasOwnCap ? NEW_BUDGET : otherModel ? typed("model", "Another model", false) : undefined;
  const advice = typed("text", "What to do instead", true);
  const steer: Action = { key: "i", label: "Steer", operation: "session_send", input, field: advice };
  return {
    id,
    kind: "paused",
    subject: { kind: "session", id },
    title,
    reason: inPlainWords(stop_reason),
    quotes:
      stop_kind === "budget" && usage.cost_usd !== null ? [{ label: "spent", text: dollars(usage.cost_usd) }] : [],
    since: updated_at,
    actions: [
      ...(stop_kind === "repetition" ? [steer] : []),
      { key: "r", label: "Resume", operation: "session_resume", input, field },
      { key: "x", label: "Close", operation: "session_close", input, confirm: true },
    ],
    next_command: `wakeful session resume ${id}${hasOwnCap ? " --budget USD" : ""}`,
  };
}

type StoppedItem = Pick<
  WorkItem,
  "id" | "title" | "chain" | "current_node_id" | "pending_gate" | "stop" | "updated_at"
> & { concerns?: string[] };

/** Whether any node, step or task in this part of a chain has the value. */
function hasAnywhere(part: unknown, key: string, value: unknown): boolean {
  if (typeof part !== "object" || part === null) return false;
  return Object.entries(part).some(
    ([name, inner]) => (name === key && inner === value) || hasAnywhere(inner, key, value),
  );
}

/** With drafts, a decision is a review, which sends them. */
function gateActions({ id: work_item_id, chain, pending_gate: gate }: StoppedItem, drafts: number): [Action, Action] {
  const has_document = chain.nodes.some((node) => node.id === gate && node.kind === "gate" && node.artifact);
  const approve = { key: "y", label: "Approve", unread: { work_item_id, has_document } };
  const reject = { key: "n", label: "Reject" };
  const note = "What should change";
  if (drafts === 0) {
    const input = { work_item_id, gate };
    return [
      { ...approve, operation: "approve_gate", input },
      { ...reject, operation: "reject_gate", input, field: typed("note", note, true) },
    ];
  }
  const review = (outcome: string): Pick<Action, "operation" | "input"> => ({
    operation: "submit_review",
    input: { work_item_id, outcome },
  });
  return [
    { ...approve, ...review("approve") },
    { ...reject, ...review("request_changes"), field: typed("summary", note, false) },
  ];
}

/** Only what the item would take as it stands. */
function itemActions(item: StoppedItem, drafts: number): Action[] {
  const { id, chain, current_node_id, pending_gate, stop } = item;
  if (stop?.kind === "gate") return gateActions(item, drafts);
  const input = { work_item_id: id };
  const from = (node: string | null): unknown[] =>
    chain.nodes.slice(
      Math.max(
        0,
        chain.nodes.findIndex(({ id }) => id === node),
      ),
    );
  const skip: Action = { key: "s", label: "Skip", operation: "skip_work_item", input, confirm: true };
  const cancel: Action = {
    key: "x",
    label: "Cancel item",
    operation: "cancel_work_item",
    input: { ...input, reason: "Cancelled by the person" },
    confirm: true,
  };
  const maySkip = current_node_id && !pending_gate && !hasAnywhere(from(current_node_id)[0], "skippable", false);
  const ways = [...(maySkip ? [skip] : []), cancel];
  if (stop?.kind === "question") {
    const field = typed("steer", "Your answer", true);
    return [{ key: "i", label: "Answer", operation: "resume_work_item", input, field }, ...ways];
  }
  if (stop?.cap === "own" || stop?.cap === "item") {
    return [{ key: "r", label: "Raise budget", operation: "raise_budget", input, field: NEW_BUDGET }, ...ways];
  }
  const path = pending_gate && stop?.kind === "cap" ? stop.path : undefined;
  const hasReader = hasAnywhere(from(path ?? current_node_id), "kind", "agent");
  const field = hasReader ? typed("steer", "Advice for the agent", false) : undefined;
  const retry: Action = { key: "r", label: "Retry", operation: "retry_work_item", input: { ...input, path }, field };
  if (!pending_gate) return [retry, ...ways];
  // At its limit of rejections a gate can still be approved, and one that lacks its document can only be rejected.
  const [approve, reject] = gateActions(item, drafts);
  if (path) return [retry, approve, ...ways];
  return stop?.kind === "config" ? [reject, ...ways] : [retry, approve, reject, ...ways];
}

function reasonOf({ stop, pending_gate }: StoppedItem): string {
  const reason = stop?.reason ?? "";
  if (stop?.kind === "question") return reason;
  if (stop?.kind === "budget") return inPlainWords(reason);
  const worded = withoutShellAdvice(reason).replace(/; approve it$/, "");
  return pending_gate && worded.startsWith(pending_gate) ? worded.replace(pending_gate, spaced) : worded;
}

export function itemNeed(item: StoppedItem, threads: Thread[], next_command: string): Need {
  const { id, title, stop, pending_gate, concerns = [], updated_at } = item;
  const tail = stop?.evidence?.output_tail.trimEnd().slice(-MAX_TAIL_CHARS);
  const drafts = pending_gate ? threads.flatMap(({ comments }) => comments).filter(({ draft }) => draft).length : 0;
  return {
    id,
    kind: stop?.kind === "gate" ? "gate" : "stopped",
    subject: { kind: "item", id },
    title,
    reason: reasonOf(item),
    quotes: [
      ...(tail ? [{ label: "output", text: tail }] : []),
      ...concerns.map((text) => ({ label: "concern", text })),
      ...(drafts > 0 ? [{ label: "review", text: `Your decision sends ${plural(drafts, "draft comment")}.` }] : []),
    ],
    since: updated_at,
    actions: itemActions(item, drafts),
    next_command,
  };
}

/** Opens the page at this need. It holds no sign-in. */
export function linkToNeed(origin: string, { id }: Pick<Need, "id">): string {
  return `${origin}/#/overview/${id}`;
}
