import { Fragment, type JSX } from "preact";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Command } from "#src/domain/commands/types.ts";
import { pageAt, patternOf } from "#src/domain/output/pages.ts";
import { figure } from "#src/lib/wording.ts";
import { call, pause } from "../../daemon/api.ts";
import { useCell } from "../../daemon/cell.ts";
import { useDraft } from "../../daemon/drafts.ts";
import { untilLeft, useDoing, useFollow } from "../../daemon/hooks.ts";
import { Problem, Search } from "../../parts/basics.tsx";
import { markPlace, Tail, usePlace } from "../../parts/tail.tsx";
import { colouredRuns, markedRuns } from "./colours.ts";
import { LogWindow } from "./log-window.ts";
import { download, type Page } from "./output.ts";

const NEAR_EDGE_PX = 600;
const TYPING_PAUSE_MS = 200;

function PageView({ page, query, current }: { page: Page; query: string; current?: number }): JSX.Element {
  return useMemo(() => {
    const runs = markedRuns(colouredRuns(page.text), query ? patternOf(query) : undefined);
    return (
      <pre data-page={page.number}>
        {runs.map(({ text, look, match }, index) =>
          match === undefined ? (
            <span key={index} style={{ ...look }}>
              {text}
            </span>
          ) : (
            <mark key={index} class={match === current ? "current" : ""}>
              {text}
            </mark>
          ),
        )}
      </pre>
    );
  }, [page.text, query, current]);
}

interface Found {
  query: string;
  total: number;
  pages: [page: number, matches: number][];
}

function Finder(props: { log: LogWindow; command: Command; query: string; onQuery(text: string): void }): JSX.Element {
  const { log, command, query } = props;
  const [rounds, setRounds] = useState(0);
  const [at, setAt] = useState(0);
  const go = ({ pages }: Found, index: number): void => {
    setAt(index);
    let match = index;
    for (const [page, matches] of pages) {
      if (match >= 0 && match < matches) log.show(page, match);
      match -= matches;
    }
  };
  const { value, error } = useFollow<Found>(`${rounds} ${query}`, async (last, signal) => {
    if (last || !query) return untilLeft(signal);
    await pause(TYPING_PAUSE_MS);
    const total = command.total_bytes;
    const found = { query, total, pages: await call("command_search", { id: command.id, phrase: query }, signal) };
    if (!signal.aborted) go(found, 0);
    return found;
  });
  const found = value?.query === query ? value : undefined;
  const count = found?.pages.reduce((sum, [, matches]) => sum + matches, 0) ?? 0;
  const step = (by: number): void => {
    // Past the last match, what has been printed since is searched too.
    if (found && at + by >= count && found.total < command.total_bytes) setRounds(rounds + 1);
    else if (found && count > 0) go(found, (at + by + count) % count);
  };
  const tally = count > 0 ? `${figure(at + 1)} of ${figure(count)}` : "No match";
  return (
    <form
      class="actions"
      onSubmit={(event) => {
        event.preventDefault();
        step(1);
      }}
    >
      <Search label="Search the output" value={query} onChange={props.onQuery} />
      {query && (
        <>
          <output>{error ?? (found ? tally : "Searching…")}</output>
          <button type="button" aria-label="Previous match" data-repeats onClick={() => step(-1)}>
            ↑
          </button>
          <button type="submit" aria-label="Next match" data-repeats>
            ↓
          </button>
        </>
      )}
    </form>
  );
}

export function Log({ command }: { command: Command }): JSX.Element {
  const { id, total_bytes, ended_at } = command;
  const place = usePlace();
  const log = useMemo(() => new LogWindow(id, place), []);
  const { pages, isLive, target, error } = useCell(log.view);
  const [query, setQuery] = useDraft(`search ${id}`, false);
  const [inView, setInView] = useState(0);
  const saving = useDoing();
  const frame = useRef<HTMLDivElement>(null);
  useEffect(() => () => log.close(), []);
  useLayoutEffect(() => log.grewTo(total_bytes), [total_bytes]);
  useLayoutEffect(() => {
    const box = frame.current?.querySelector<HTMLElement>(".tail");
    if (!target || !box) return;
    const mark = box.querySelector<HTMLElement>("mark.current");
    const page = box.querySelector<HTMLElement>(`[data-page="${target.page}"]`);
    const top = mark ? mark.offsetTop - box.clientHeight / 3 : target.page ? (page?.offsetTop ?? 0) : 0;
    box.scrollTop = target.page === undefined ? box.scrollHeight : top;
    place.isAtEnd = false;
    markPlace(box, place);
  }, [target]);

  const onScroll = ({ scrollTop, scrollHeight, clientHeight }: HTMLElement): void => {
    setInView((now) => Number(place.anchor?.row.dataset.page ?? now));
    if (scrollHeight - scrollTop - clientHeight < NEAR_EDGE_PX) log.later();
    if (scrollTop < NEAR_EDGE_PX && !place.isAtEnd) log.earlier();
  };
  const lastPage = pageAt(total_bytes - 1);
  const hasLater =
    !isLive &&
    pages.some(({ number, total }, index) => index === pages.length - 1 && (number < lastPage || total < total_bytes));
  return (
    <div ref={frame} class="log">
      <div class="toolbar">
        <Finder log={log} command={command} query={query} onQuery={setQuery} />
        <div class="actions">
          <button type="button" onClick={() => log.show(0)}>
            Top
          </button>
          {lastPage > 1 && (
            <input
              type="range"
              aria-label="Place in the output"
              max={lastPage}
              value={isLive && place.isAtEnd ? lastPage : inView}
              onInput={({ currentTarget: { valueAsNumber: page } }) => {
                setInView(page);
                if (page === lastPage) log.toEnd();
                else log.show(page);
              }}
            />
          )}
          <button type="button" onClick={() => log.toEnd()}>
            End
          </button>
          <button
            type="button"
            aria-disabled={saving.isBusy}
            onClick={() => saving.run(() => download(id, total_bytes, log.signal))}
          >
            Download
          </button>
        </div>
        <Problem error={error ?? saving.error} />
      </div>
      <Tail label="Output" class="output" place={place} isLive={isLive} onScroll={onScroll}>
        {Boolean(pages[0]?.number) && (
          <button key="earlier" type="button" class="more" onClick={() => log.earlier()}>
            Show earlier
          </button>
        )}
        {total_bytes === 0 && <p class="gap">{ended_at ? "It printed nothing." : "No output yet."}</p>}
        {pages.map((page) => (
          <Fragment key={page.number}>
            {page.isAfterGap && <p class="gap">The output was longer than is kept, so its middle was dropped here.</p>}
            <PageView page={page} query={query} current={target?.page === page.number ? target.match : undefined} />
          </Fragment>
        ))}
        {hasLater && (
          <button key="later" type="button" class="more" onClick={() => log.later()}>
            Show later
          </button>
        )}
      </Tail>
    </div>
  );
}
