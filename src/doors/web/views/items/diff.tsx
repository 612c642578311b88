// One file of a change. Its diff is read when it comes near the screen.
import { Fragment, type JSX } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { type DiffLine, type Hunk, type LinePlace, parseDiff } from "#src/domain/review/diff.ts";
import type { ChangedFile, Comparison, PlacedThread } from "#src/domain/review/types.ts";
import { plural } from "#src/lib/wording.ts";
import { call } from "../../daemon/api.ts";
import { useDraft } from "../../daemon/drafts.ts";
import { untilLeft, useFollow } from "../../daemon/hooks.ts";
import { Problem } from "../../parts/basics.tsx";
import { Code, KINDS, useColours } from "../../parts/patch.tsx";
import { CommentForm, type Desk, ThreadView } from "./thread.tsx";

/** A file with more changed lines than this starts closed, and shows as many more at a time. */
const LINES_AT_ONCE = 1500;
const LINE_PX = 20;

/** The lines that a comment is being written on: where the choice began, where it ends, and in which tree. */
interface Choice {
  from: LinePlace;
  start: LinePlace;
  end: LinePlace;
  tree: string;
}

function placeOf(line: DiffLine): LinePlace {
  return line.new === null ? { side: "old", line: line.old as number } : { side: "new", line: line.new };
}

/** A thread sits on its line only while that line still reads as it was quoted. */
function lineOf({ side, end_line, quote, outdated }: PlacedThread, lines: DiffLine[]): DiffLine | undefined {
  if (outdated || !side || end_line === null) return undefined;
  const line = lines.find((candidate) => candidate[side] === end_line);
  return line && (quote === null || quote.trimEnd().endsWith(line.text.trim())) ? line : undefined;
}

function firstLines(hunks: Hunk[], count: number): Hunk[] {
  let room = count;
  return hunks.flatMap((hunk) => {
    const lines = hunk.lines.slice(0, room);
    room -= lines.length;
    return lines.length > 0 ? { ...hunk, lines } : [];
  });
}

/** A file is one stop for Tab, and the arrows move between its lines. */
function onArrow(event: KeyboardEvent): void {
  const button = event.currentTarget as HTMLElement;
  const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  if (!step) return;
  event.preventDefault();
  const all = [...(button.closest(".file")?.querySelectorAll<HTMLElement>(".code button:enabled") ?? [])];
  all[all.indexOf(button) + step]?.focus();
}

function useIsNear(element: { current: Element | null }): boolean {
  const [isNear, setNear] = useState(false);
  useEffect(() => {
    const observer = new IntersectionObserver(
      (entries) => entries.some(({ isIntersecting }) => isIntersecting) && setNear(true),
      { root: element.current?.closest(".scroll"), rootMargin: "3000px" },
    );
    observer.observe(element.current as Element);
    return () => observer.disconnect();
  }, []);
  return isNear;
}

interface Props {
  file: ChangedFile;
  comparison: Comparison;
  threads: PlacedThread[];
  desk: Desk;
}

export function DiffFile({ file, comparison: { from, to }, threads, desk }: Props): JSX.Element {
  const { path, old_path, status, binary, additions, deletions } = file;
  const { work_item_id } = desk;
  const size = additions + deletions;
  const [isOpen, setOpen] = useState(size <= LINES_AT_ONCE);
  const [limit, setLimit] = useState(2 * LINES_AT_ONCE);
  const [isExtending, setExtending] = useState(false);
  const [stored, store] = useDraft(`lines ${work_item_id} ${path}`);
  const choice: Choice | undefined = stored && desk.isOpen ? JSON.parse(stored) : undefined;
  const element = useRef<HTMLElement>(null);
  const isWanted = useIsNear(element) && isOpen && !binary;

  const span = `${from.tree} ${to.tree}`;
  const { value, error } = useFollow<{ span: string; hunks: Hunk[]; truncated: boolean }>(
    `${isWanted} ${span}`,
    async (last, signal) => {
      if (last || !isWanted) return untilLeft(signal);
      const input = { work_item_id, from: from.tree, to: to.tree, paths: old_path ? [old_path, path] : [path] };
      const { diff, truncated } = await call("diff_file", input, signal);
      return { span, hunks: parseDiff(diff).flatMap(({ hunks }) => hunks), truncated };
    },
  );
  const read = isOpen && value?.span === span ? value : undefined;
  const hunks = useMemo(() => firstLines(read?.hunks ?? [], limit), [read, limit]);
  const stretches = useMemo(() => hunks.map(({ lines }) => lines), [hunks]);
  const colours = useColours(path, stretches);
  const lines = stretches.flat();
  const rest = (read?.hunks.reduce((sum, hunk) => sum + hunk.lines.length, 0) ?? 0) - lines.length;
  // Old line numbers mean the base, so no other comparison has comments on them.
  const hasOldSide = from.target === "base";
  const placed = Map.groupBy(threads, (thread) =>
    hasOldSide || thread.side === "new" ? lineOf(thread, lines) : undefined,
  );
  const indexOf = (place: LinePlace | undefined): number =>
    place && choice?.tree === to.tree ? lines.findIndex((line) => line[place.side] === place.line) : -1;
  const [first, last] = [indexOf(choice?.start), indexOf(choice?.end)];

  const choose = (index: number, extends_: boolean): void => {
    const origin = extends_ && indexOf(choice?.from) >= 0 ? indexOf(choice?.from) : index;
    const [from, start, end] = [origin, Math.min(origin, index), Math.max(origin, index)].map((at) =>
      placeOf(lines[at] as DiffLine),
    );
    store(JSON.stringify({ from, start, end, tree: to.tree }));
    setExtending(false);
  };
  const form = choice && (
    <CommentForm
      desk={desk}
      target={{
        file_path: path,
        start_line: choice.start.line,
        start_side: choice.start.side,
        end_line: choice.end.line,
        side: choice.end.side,
        tree: choice.tree,
      }}
      close={() => store("")}
    >
      {last >= 0 ? (
        <button type="button" aria-pressed={isExtending} onClick={() => setExtending(!isExtending)}>
          {isExtending ? "Now choose the other end" : "More lines"}
        </button>
      ) : (
        <span>On line {choice.end.line}, as it was when you began.</span>
      )}
    </CommentForm>
  );

  let position = 0;
  const takesComment = (line: DiffLine): boolean =>
    desk.isOpen && line.mark !== "\\" && (hasOldSide || line.new !== null);
  const stop = last >= 0 ? last : lines.findIndex(takesComment);
  const row = (line: DiffLine): JSX.Element => {
    const index = position++;
    const { side, line: number } = placeOf(line);
    return (
      <Fragment key={index}>
        <div class={`code ${KINDS[line.mark]} ${index >= first && index <= last ? "chosen" : ""}`}>
          <button
            type="button"
            aria-label={`Comment on ${side} line ${number}`}
            disabled={!takesComment(line)}
            tabIndex={index === stop ? 0 : -1}
            onClick={({ shiftKey }) => choose(index, shiftKey || isExtending)}
            onKeyDown={onArrow}
          >
            <span>{line.old}</span>
            <span>{line.new}</span>
          </button>
          <span>{line.mark}</span>
          <Code line={line} tokens={colours.get(line)} />
        </div>
        {placed.get(line)?.map((thread) => (
          <ThreadView key={thread.id} thread={thread} desk={desk} />
        ))}
        {index === last && form}
      </Fragment>
    );
  };

  const isLoading = isOpen && !read && !binary && !error;
  return (
    <section ref={element} class="file">
      <button type="button" class="summary" aria-expanded={isOpen} data-row onClick={() => setOpen(!isOpen)}>
        <span class="mono">{old_path ? `${old_path} → ${path}` : path}</span>
        {status !== "modified" && <span class="count">{status}</span>}
        {file.adds_secret && <span class="tone-bad">adds a secret</span>}
        {!isOpen && size > LINES_AT_ONCE && <span class="count">long, so not opened</span>}
        {threads.length > 0 && <span class="count">{threads.length} commented</span>}
        <span class="tone-good">+{additions}</span>
        <span class="tone-bad">−{deletions}</span>
      </button>
      <Problem error={error} />
      {!isLoading &&
        placed.get(undefined)?.map((thread) => <ThreadView key={thread.id} thread={thread} desk={desk} isApart />)}
      {!isLoading && last < 0 && form}
      {isOpen && binary && <p class="gap">A binary file.</p>}
      {isLoading && <div style={{ height: `${LINE_PX * Math.min(size + 1, limit)}px` }} />}
      {hunks.map((hunk) => (
        <Fragment key={hunk.header}>
          <p class="hunk">{hunk.header}</p>
          {hunk.lines.map(row)}
        </Fragment>
      ))}
      {rest > 0 && (
        <button type="button" class="more" onClick={() => setLimit(limit + 2 * LINES_AT_ONCE)}>
          Show more of the {plural(rest, "line")} left
        </button>
      )}
      {read?.truncated && rest === 0 && <p class="problem">The rest of this file's diff is too long to show here.</p>}
    </section>
  );
}
