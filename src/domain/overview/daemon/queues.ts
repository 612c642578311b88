import { type Group, progressOf } from "#src/domain/queues/types.ts";
import type { Store } from "#src/runtime/store/store.ts";
import type { Badge, Listing, QueueRow } from "../types.ts";
import { ownerTitle } from "./prompts.ts";

const MAX_ROWS = 25;
const RECENT_MS = 86_400_000;
/** Of each state. They name a queue's owners, however long it is. */
const SAMPLED = 3;

const isOpen = ({ queued, running }: Group): boolean => queued + running > 0;

function badgeOf(group: Group): Badge {
  if (group.paused) return { label: "paused", tone: "warn" };
  if (isOpen(group))
    return group.running > 0 ? { label: "running", tone: "busy" } : { label: "waiting", tone: "asleep" };
  return { label: "done", tone: group.failed > 0 ? "bad" : group.skipped > 0 ? "quiet" : "good" };
}

function queueRow(store: Store, group: Group): QueueRow {
  const { name, running, queued, parallel, paused } = group;
  const sample = store.query("command.list", { group: name, recent: SAMPLED });
  const open = sample.filter(({ command }) => !command.ended_at);
  const owners = new Set(
    (open.length > 0 ? open : sample.slice(-1)).map(({ identity }) => ownerTitle(store, identity.owner)),
  );
  const parts = [
    isOpen(group) && `${running} running, ${queued} queued, ${parallel} at a time`,
    owners.size > 0 && `by ${[...owners].join(" and ")}`,
  ];
  const detail = parts.filter(Boolean).join(", ");
  return { name, state: badgeOf(group), progress: progressOf(group), detail, paused, is_open: isOpen(group) };
}

/** Those that have work or are paused, and then those that finished lately. */
export function queues(store: Store, nowMs: number): Listing<QueueRow> {
  const groups = store.query("queue.groups", { active_since_ms: nowMs - RECENT_MS });
  const ordered = groups.toSorted((a, b) => Number(isOpen(b) || b.paused) - Number(isOpen(a) || a.paused));
  return { rows: ordered.slice(0, MAX_ROWS).map((group) => queueRow(store, group)), total: groups.length };
}
