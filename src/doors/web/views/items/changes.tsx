import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { secretWarning } from "#src/domain/review/secret-warning.ts";
import type { Comparison, PlacedThread, Review, Thread } from "#src/domain/review/types.ts";
import type { ItemDetail } from "#src/domain/work/views.ts";
import { plural } from "#src/lib/wording.ts";
import { call, pause } from "../../daemon/api.ts";
import { useDraft } from "../../daemon/drafts.ts";
import { untilLeft, useDoing, useFollow } from "../../daemon/hooks.ts";
import { poll } from "../../daemon/poll.ts";
import { Empty, Problem } from "../../parts/basics.tsx";
import { DiffFile } from "./diff.tsx";
import { type Desk, ThreadView } from "./thread.tsx";

/** An edit in the worktree raises no event. */
const LOOK_AGAIN_MS = 3000;

export interface ChangeState {
  /** It holds still while it is read, so that a comment or an approval is about what was seen. */
  shown?: Comparison;
  isStale: boolean;
  error?: string;
  from: string;
  compareWith(from: string): void;
}

export function useChanges(item: ItemDetail, isWanted: boolean, refusals: number): ChangeState {
  const { id: work_item_id, pending_gate, gate_opened_ms, ended_at } = item;
  const opening = `${pending_gate} ${gate_opened_ms} ${ended_at}`;
  const [choice, setChoice] = useState({ from: "base", opening, count: 0 });
  // An attempt is one of the pending gate's, so a choice ends with that opening.
  const from = choice.opening === opening ? choice.from : "base";
  const key = [isWanted, opening, choice.count, refusals].join();
  const { value, error } = useFollow<{ shown: Comparison; isStale: boolean }>(key, async (last, signal) => {
    if (!isWanted || (last && ended_at)) return untilLeft(signal);
    if (last) await pause(LOOK_AGAIN_MS);
    const newest = await (last ? poll : call)("compare_changes", { work_item_id, from_: from }, signal);
    const shown = last && (last.shown.files.length > 0 || pending_gate) ? last.shown : newest;
    return { shown, isStale: shown.to.tree !== newest.to.tree };
  });
  const compareWith = (from: string): void => setChoice({ from, opening, count: choice.count + 1 });
  return { isStale: false, ...value, error, from, compareWith };
}

function SubmitReview({ item, threads, desk }: { item: ItemDetail; threads: Thread[]; desk: Desk }): JSX.Element {
  const [summary, setSummary] = useDraft(`summary ${item.id}`);
  const { run, error } = useDoing();
  const drafts = threads.flatMap(({ comments }) => comments).filter(({ draft }) => draft).length;
  const submit = async (outcome: Review["outcome"]): Promise<void> => {
    const input = { work_item_id: item.id, outcome, summary: summary.trim() || undefined };
    if (await run(() => call("submit_review", input).then(desk.changed))) setSummary("");
  };
  if ((drafts === 0 && !summary) || !desk.isOpen) return <Problem error={error} />;
  return (
    <section class="review actions" aria-label="Your review">
      <strong>{plural(drafts, "draft")}</strong>
      <input
        aria-label="Summary"
        placeholder="A word on the whole change (optional)"
        value={summary}
        onInput={(event) => setSummary(event.currentTarget.value)}
      />
      <button type="button" onClick={() => submit("comment")}>
        Send comments
      </button>
      <button type="button" class="primary" onClick={() => submit("request_changes")}>
        Request changes
      </button>
      <Problem error={error} />
    </section>
  );
}

interface Props {
  item: ItemDetail;
  changes: ChangeState;
  threads: PlacedThread[];
  desk: Desk;
}

export function Changes({ item, changes, threads, desk }: Props): JSX.Element {
  const { shown, isStale, error, from, compareWith } = changes;
  const files = shown?.files ?? [];
  const sum = (side: "additions" | "deletions"): number => files.reduce((total, file) => total + file[side], 0);
  const attempts = (item.gate_attempts[item.pending_gate ?? ""] ?? []).slice(0, -1);
  const wasReviewed = threads.some(({ comments }) => comments.some(({ review_id }) => review_id));
  const byFile = Map.groupBy(threads, ({ file_path }) => files.find(({ path }) => path === file_path));
  return (
    <>
      <div class="change-summary">
        <span>
          {plural(files.length, "file")} <span class="tone-good">+{sum("additions")}</span>{" "}
          <span class="tone-bad">−{sum("deletions")}</span>
        </span>
        {desk.isOpen && <span>Choose a line's number to comment.</span>}
        {(attempts.length > 0 || wasReviewed) && (
          <select aria-label="Compare with" value={from} onChange={(event) => compareWith(event.currentTarget.value)}>
            <option value="base">All changes</option>
            {wasReviewed && <option value="last_review">Since last review</option>}
            {attempts.map((_sha, index) => (
              <option key={index} value={`attempt:${index + 1}`}>
                Since attempt {index + 1}
              </option>
            ))}
          </select>
        )}
      </div>
      {isStale && (
        <div class="banner stale actions" role="status">
          The files have changed since this diff was made.
          <button type="button" onClick={() => compareWith(from)}>
            Show the newest
          </button>
        </div>
      )}
      <Problem error={error} />
      <Problem error={secretWarning({ files })} />
      {shown && files.length === 0 && (
        <Empty title={from === "base" ? "Nothing has changed yet" : "Nothing has changed since"} />
      )}
      {byFile.get(undefined)?.map((thread) => (
        <ThreadView key={thread.id} thread={thread} desk={desk} isApart />
      ))}
      {shown &&
        files.map((file) => (
          <DiffFile key={file.path} file={file} comparison={shown} threads={byFile.get(file) ?? []} desk={desk} />
        ))}
      <SubmitReview item={item} threads={threads} desk={desk} />
    </>
  );
}
