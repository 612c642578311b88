// What agents are told about watches.

import type { Notice } from "#src/domain/inbox/types.ts";
import { firstAndLast } from "#src/domain/output/matching.ts";
import { waitsFor } from "#src/domain/watches/describe.ts";
import type { WatchRecord, WatchStatus } from "#src/domain/watches/types.ts";
import { clip } from "#src/lib/wording.ts";
import type { Finding } from "./kinds/kind.ts";

const MAX_EVIDENCE_CHARS = 6000;

const HEADINGS: Record<Exclude<WatchStatus, "armed">, string> = {
  met: "You were waiting for",
  ended: "Its command has ended, so you are no longer waiting for",
  lost: "Its command was lost, so you are no longer waiting for",
  expired: "The watch has expired, so you are no longer waiting for",
  cancelled: "The watch was cancelled, so you are no longer waiting for",
};

/** The count is whole, and the evidence is that of the first and the last. */
export function gathered(earlier: Finding | undefined, later: Finding): Finding {
  if (!earlier) return later;
  return { count: earlier.count + later.count, lines: firstAndLast([...earlier.lines, ...later.lines]) };
}

export function missedWords(bytes: number | undefined): string | undefined {
  return bytes ? `the output cap overwrote ${bytes} bytes in all before a watch could search them` : undefined;
}

export function watchNotice(
  watch: WatchRecord,
  status: keyof typeof HEADINGS,
  found: Finding | undefined,
  remark?: string,
): Notice {
  const { id, condition, note, repeat, progress } = watch;
  const evidence = found && clip(found.lines.join("\n"), MAX_EVIDENCE_CHARS);
  if (condition.kind === "after" && condition.is_timer && evidence) {
    const attributes = { kind: "core.timer.tick", id, now: new Date().toISOString() };
    return {
      channel: "event-trigger",
      attributes,
      text: note ? evidence.replace(/\.$/, () => `: ${note}`) : evidence,
      wakes: true,
    };
  }
  const missed = missedWords(progress?.missed_bytes);
  const lines = [
    `${HEADINGS[status]} ${waitsFor(watch)}.`,
    note && `Your note: ${note}`,
    repeat && found && `Met ${found.count === 1 ? "once" : `${found.count} times`} since the last notice:`,
    evidence,
    remark,
    missed && `Note: ${missed}.`,
  ];
  return {
    channel: "watch",
    attributes: { id, kind: condition.kind, status, ...(repeat && { count: found?.count ?? 0 }) },
    text: lines.filter(Boolean).join("\n"),
    wakes: true,
  };
}
