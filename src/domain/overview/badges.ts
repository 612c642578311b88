// Readings of the daemon's state that the overview, the page and the terminal share.

import type { Command } from "#src/domain/commands/types.ts";
import type { SchedulerState } from "#src/domain/machines/types.ts";
import { UNSTARTED } from "#src/domain/queues/failures.ts";
import type { Session, SessionStatus } from "#src/domain/sessions/types.ts";
import type { ItemStatus } from "#src/domain/work/item.ts";
import { shortId } from "#src/domain/work/item.ts";
import type { ItemSummary } from "#src/domain/work/views.ts";
import { dollars, elapsed, figure, oneLine, plural, spaced } from "#src/lib/wording.ts";
import { inPlainWords } from "./answers.ts";
import type { Activity, Badge, EventRate, Footer, Need, PaneLine, Tone } from "./types.ts";

const MAX_GIST_CHARS = 200;
const KEPT_PANE_LINES = 300;

export const NEED_BADGES: Record<Need["kind"], Badge> = {
  approval: { label: "approval", tone: "warn" },
  prompt: { label: "input", tone: "warn" },
  gate: { label: "gate", tone: "warn" },
  stopped: { label: "stopped", tone: "bad" },
  paused: { label: "paused", tone: "bad" },
  lost: { label: "lost", tone: "bad" },
  failed: { label: "failed", tone: "bad" },
};

const SESSION_TONES: Record<SessionStatus, Tone> = {
  running: "busy",
  waiting: "asleep",
  idle: "quiet",
  needs_approval: "warn",
  paused: "bad",
  closed: "quiet",
};

const ITEM_TONES: Record<ItemStatus, Tone> = {
  paused: "quiet",
  queued: "asleep",
  blocked: "asleep",
  active: "busy",
  waiting: "asleep",
  rate_limited: "asleep",
  needs_human: "warn",
  completed: "good",
  abandoned: "quiet",
};

/** A directory by its last name. A worktree's is its item's id. */
export function placeName(path: string): string {
  const name = path.slice(path.lastIndexOf("/") + 1) || path;
  return /^[\da-f]{32}$/.test(name) ? `item ${shortId(name)}` : name;
}

export function sessionBadge({ status }: Pick<Session, "status">): Badge {
  return { label: spaced(status), tone: SESSION_TONES[status] };
}

export function commandBadge(
  command: Pick<
    Command,
    "status" | "exit_code" | "signal" | "prompt" | "terminated" | "retried_as" | "unreachable_since"
  >,
): Badge {
  const { status, exit_code, signal, prompt, terminated, retried_as } = command;
  if (command.unreachable_since) return { label: "unreachable", tone: "warn" };
  if (retried_as) return { label: "retried", tone: "quiet" };
  if (status === "queued") return { label: status, tone: "asleep" };
  if (terminated?.startsWith(UNSTARTED)) return { label: "not started", tone: "bad" };
  if (status === "running") return prompt ? { label: "needs input", tone: "warn" } : { label: status, tone: "busy" };
  if (status === "exited") return { label: signal ?? `exit ${exit_code}`, tone: exit_code === 0 ? "good" : "bad" };
  return { label: spaced(status), tone: ["stopped", "skipped"].includes(status) ? "quiet" : "bad" };
}

export function itemBadge({ status, stop_kind }: ItemSummary): Badge {
  if (status === "abandoned") return { label: "cancelled", tone: "quiet" };
  if (status !== "needs_human") return { label: spaced(status), tone: ITEM_TONES[status] };
  return NEED_BADGES[stop_kind === "gate" ? "gate" : "stopped"];
}

const gist = (text: string): string => oneLine(text.slice(0, 2 * MAX_GIST_CHARS), MAX_GIST_CHARS);

export function sessionActivity(session: Session, title: string): Activity {
  const { id, cwd, status, stop_reason, retry, status_line, last_text, updated_at } = session;
  const doing = status === "idle" || status === "closed" ? undefined : status_line;
  const said = last_text.slice(0, 2 * MAX_GIST_CHARS).replace(/\*\*|`|^#+ /gm, "");
  const detail =
    gist((stop_reason && inPlainWords(stop_reason)) ?? retry?.reason ?? doing ?? said) || `in ${placeName(cwd)}`;
  return { kind: "session", id, title, state: sessionBadge(session), detail, time: updated_at };
}

/** Undefined for a lost command, since when it ended is not known, and for one that has not started. */
export function timeTaken(command: Command): string | undefined {
  const { status, pid, total_bytes } = command;
  const wasWithdrawn = status === "stopped" && pid === null && total_bytes === 0 && !command.machine;
  return wasWithdrawn || ["indeterminate", "queued", "skipped"].includes(status) ? undefined : elapsed(command);
}

export function schedulerGist({ job_id, state, reason, node }: SchedulerState): string {
  return `job ${job_id} ${state}${reason ? ` (${reason})` : ""}${node ? ` at ${node}` : ""}`;
}

/** `by` is its owner, where neither the place nor the person is. */
export function commandActivity(record: Command, place: string, by?: string): Activity {
  const { id, command, name, group, attempt = 1, status, terminated, started_at, ended_at } = record;
  const took = ended_at && timeTaken(record);
  const parts = [
    status === "skipped" && `because ${terminated}`,
    record.machine && `on ${record.machine}`,
    !ended_at && record.scheduler && schedulerGist(record.scheduler),
    group && `queue ${group}`,
    attempt > 1 && `attempt ${attempt}`,
    by && `by ${by}`,
    `in ${place}`,
    took && `took ${took}`,
  ];
  return {
    kind: "command",
    id,
    name,
    title: gist(command),
    state: commandBadge(record),
    detail: parts.filter(Boolean).join(", "),
    time: ended_at ?? started_at,
  };
}

export function itemGist({ progress, current_node_id }: ItemSummary): string {
  const node = spaced(current_node_id ?? "not started");
  return progress?.node_id === current_node_id ? `${node}, task ${progress.task} of ${progress.total}` : node;
}

/** Whether the text has each of the words, in any order and any case. */
export function hasWords(text: string, words: string): boolean {
  const lower = text.toLowerCase();
  return words
    .toLowerCase()
    .split(/\s+/)
    .every((word) => lower.includes(word));
}

/** Events a second in each step up to now. An overview is not sent again just because time has passed. */
export function ratesAt({ until_ms, step_ms, counts }: EventRate, nowMs: number): number[] {
  const passed = Math.max(0, Math.floor(nowMs / step_ms) - Math.floor(until_ms / step_ms));
  return counts.map((_, index) => ((counts[index + passed] ?? 0) * 1000) / step_ms);
}

export function perSecond(rate: number): string {
  return rate > 0 && rate < 10 ? rate.toFixed(1) : figure(Math.round(rate));
}

export function reasonsToStayAwake({ watches, turns }: Footer["keep_awake"]): string {
  return `${plural(watches, "watch", "watches")}, ${plural(turns, "turn")}`;
}

/** The footer's remarks, the gravest first. */
export function footerBadges({ actors, keep_awake, dropped, hooks, cost_today_usd }: Footer): Badge[] {
  const unwell = actors.filter(({ state }) => state !== "running" && state !== "idle" && state !== "starting");
  const restarts = actors.reduce((sum, actor) => sum + actor.restarts, 0);
  const drops = Object.entries(dropped).filter(([, count]) => count > 0);
  const wanted = keep_awake.watches + keep_awake.turns > 0;
  const awake = reasonsToStayAwake(keep_awake);
  const badges: (Badge | false)[] = [
    unwell.length > 0
      ? { label: unwell.map(({ name, state }) => `${name} ${state}`).join(", "), tone: "bad" }
      : { label: "actors healthy", tone: "good" },
    restarts > 0 && { label: plural(restarts, "restart"), tone: "warn" },
    drops.length > 0
      ? { label: `dropped: ${drops.map(([channel, count]) => `${channel} ${count}`).join(", ")}`, tone: "warn" }
      : { label: "0 dropped", tone: "quiet" },
    hooks.failures > 0 && { label: plural(hooks.failures, "hook failure"), tone: "warn" },
    { label: wanted ? `${keep_awake.held ? "kept awake" : "not kept awake"}: ${awake}` : "may sleep", tone: "quiet" },
    { label: `${dollars(cost_today_usd)} today`, tone: "quiet" },
  ];
  return badges.filter((badge) => badge !== false);
}

const isHookFailure = ({ name, tone }: PaneLine): boolean => name === "triggers.hook_completed" && tone === "bad";

/** A burst that goes on keeps to one line, so that it does not push all else out. Each hook's last failure stays. */
export function withNewLines(kept: PaneLine[], lines: PaneLine[]): PaneLine[] {
  const all = [...kept];
  for (const line of lines) {
    const at = line.folded ? all.findLastIndex(({ name }) => name === line.name) : -1;
    const [earlier] = all[at]?.folded ? all.splice(at, 1) : [];
    all.push(earlier ? { ...line, folded: (earlier.folded ?? 0) + 1 + (line.folded ?? 0) } : line);
  }
  const lastFailures = new Set(new Map(all.filter(isHookFailure).map((line) => [line.label, line])).values());
  return all.filter((line, index) => index >= all.length - KEPT_PANE_LINES || lastFailures.has(line));
}
