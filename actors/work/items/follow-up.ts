// What follows a change without being part of it: telling the person, and clearing up.

import { hasEnded } from "#src/domain/work/item.ts";
import { messageOf } from "#src/lib/errors.ts";
import { oneLine } from "#src/lib/wording.ts";
import type { Work } from "../work.ts";
import { archiveOld } from "./archive.ts";

const SWEEP_EVERY_MS = 6 * 3_600_000;
const MAX_REASON_CHARS = 200;

/** A crash may have come between an item's end and the removal of its environment. */
export async function forgetEndedEnvironments({ runtime, environments }: Work): Promise<void> {
  const ids = environments.ids();
  const known = ids.length > 0 ? await runtime.query("work.dependencies", ids) : [];
  const open = new Set(known.flatMap(({ id, status }) => (hasEnded(status) ? [] : id)));
  for (const id of ids) if (!open.has(id)) environments.forget(id);
}

function releaseEnvironment({ runtime, items, environments }: Work, id: string): Promise<void> {
  return items.ifAtRest(id, async ({ repo }) => environments.release(id, (await runtime.settings(repo)).config));
}

export function followUp(work: Work): void {
  const { runtime, items, environments } = work;
  const attempt = (job: Promise<unknown>): void =>
    void job.catch((error) => runtime.log("warn", `work items: ${messageOf(error)}`));

  items.onChange((item, events) => {
    if (item.ended_at) environments.forget(item.id);
    else if (!items.live.has(item.id)) attempt(releaseEnvironment(work, item.id));
    for (const event of events) {
      if (event.type !== "work_item_needs_human") continue;
      const body = `${oneLine(event.payload.reason, MAX_REASON_CHARS)} (${event.payload.next_command})`;
      attempt(runtime.call("notify_desktop", { title: item.title, body }));
    }
  });
  for (const id of environments.ids()) attempt(releaseEnvironment(work, id));
  attempt(archiveOld(work));
  setInterval(() => attempt(archiveOld(work)), SWEEP_EVERY_MS);
}
