import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { sessionBadge } from "#src/domain/overview/badges.ts";
import { approvalNeed, pausedNeed } from "#src/domain/overview/needs.ts";
import type { Need, Overview } from "#src/domain/overview/types.ts";
import { MODES, type Mode, type QueuedMessage, type Session } from "#src/domain/sessions/types.ts";
import type { SessionUpdate } from "#src/domain/sessions/views.ts";
import { dollars } from "#src/lib/wording.ts";
import { call } from "../../daemon/api.ts";
import { useDoing, useFollow, useRead } from "../../daemon/hooks.ts";
import { poll } from "../../daemon/poll.ts";
import { Choices, Confirm, Empty, Facts, Headline, Problem, State } from "../../parts/basics.tsx";
import { Composer } from "../../parts/composer.tsx";
import { Needs } from "../../parts/need.tsx";
import { Tail, usePlace } from "../../parts/tail.tsx";
import { linkTo } from "../../routes.ts";
import { SessionChanges } from "./changes.tsx";
import { SessionTimeline } from "./timeline.tsx";
import { Transcript } from "./transcript.tsx";

const FIRST_ENTRIES = 150;
const TABS = ["Transcript", "Changes"] as const;

const tokens = new Intl.NumberFormat("en-US", { notation: "compact" });

/** The update with all that came before it: the last `kept` entries, and the whole of the streaming reply. */
function merged(last: SessionUpdate, update: SessionUpdate, kept: number): SessionUpdate {
  const { draft_id: id } = update.cursor;
  const before = id && last.draft?.id === id ? last.draft.text : "";
  const entries = update.entries.length > 0 ? [...last.entries, ...update.entries].slice(-kept) : last.entries;
  return { ...update, entries, draft: id ? { id, text: before + (update.draft?.text ?? "") } : undefined };
}

/** The overview lists only so many, so those that it leaves out are made from the session's own record. */
function needsOf({ session, approvals }: SessionUpdate, title: string, { needs_you: { rows } }: Overview): Need[] {
  const nameOf = (id: string): string => (id === session.id ? title : `Subagent ${id}`);
  return [
    ...approvals.map(
      (approval) => rows.find(({ id }) => id === approval.id) ?? approvalNeed(approval, nameOf(approval.session_id)),
    ),
    ...rows.filter(({ session_id }) => session_id === session.id),
    ...(session.status === "paused" && !session.work_item_id ? [pausedNeed(session, title)] : []),
  ];
}

/** Choosing changes nothing, since an arrow key chooses too and a looser mode runs the waiting call. */
function ModeBox({ mode, onSet }: { mode: Mode; onSet(mode: Mode): void }): JSX.Element {
  const [wanted, setWanted] = useState(mode);
  return (
    <>
      <select
        aria-label="Mode"
        class={wanted}
        value={wanted}
        onChange={(event) => setWanted(event.currentTarget.value as Mode)}
      >
        {MODES.map((option) => (
          <option key={option} value={option}>
            Mode: {option}
          </option>
        ))}
      </select>
      {wanted !== mode && (
        <button type="button" class="primary" onClick={() => onSet(wanted)}>
          Switch from {mode} to {wanted}
        </button>
      )}
    </>
  );
}

function Heading({
  session: record,
  title,
  children,
}: {
  session: Session;
  title: string;
  children: ComponentChildren;
}): JSX.Element {
  const { id: session, status, mode, model, cwd, usage, parent_id, work_item_id } = record;
  const { run, error } = useDoing();
  return (
    <header class="heading">
      <Headline view="sessions" all="sessions">
        <h1>{title}</h1>
        <State badge={sessionBadge(record)} />
        {status !== "closed" && (
          <div class="actions">
            <ModeBox key={mode} mode={mode} onSet={(mode) => run(() => call("permissions_mode", { session, mode }))} />
            {(status === "running" || status === "needs_approval") && (
              <button type="button" onClick={() => run(() => call("session_interrupt", { session }))}>
                Interrupt
              </button>
            )}
            <Confirm label="Close" onConfirm={() => run(() => call("session_close", { session }))} />
          </div>
        )}
      </Headline>
      <Facts
        facts={{
          spend: dollars(usage.cost_usd),
          tokens: `${tokens.format(usage.input_tokens)} in, ${tokens.format(usage.output_tokens)} out`,
          model,
          id: session,
          in: cwd,
          "subagent of": parent_id && <a href={linkTo({ kind: "session", id: parent_id })}>{parent_id}</a>,
          "works for": work_item_id && <a href={linkTo({ kind: "item", id: work_item_id })}>its work item</a>,
        }}
      />
      {children}
      <Problem error={error} />
    </header>
  );
}

function Queued({ session, message: { id, text, from } }: { session: string; message: QueuedMessage }): JSX.Element {
  const { run, error } = useDoing();
  return (
    <div class="message queued">
      <p>{text}</p>
      <span class="tone-quiet">{from ? `from ${from}, ` : ""}not read yet</span>
      <button type="button" onClick={() => run(() => call("session_withdraw", { session, id }))}>
        Withdraw
      </button>
      <Problem error={error} />
    </div>
  );
}

export function SessionView({ id, overview }: { id: string; overview: Overview }): JSX.Element {
  const [tail, setTail] = useState(FIRST_ENTRIES);
  const [tab, setTab] = useState<(typeof TABS)[number]>("Transcript");
  const place = usePlace();
  // Nothing is taken from under a reader who has scrolled back.
  const kept = (): number => (place.isAtEnd ? 2 * tail : Number.MAX_SAFE_INTEGER);
  const { value, error } = useFollow<SessionUpdate>(String(tail), async (last, signal) =>
    last
      ? merged(last, await poll("session_follow", { session: id, cursor: last.cursor }, signal), kept())
      : call("session_follow", { session: id, tail }, signal),
  );
  const { entries: count, status, watches } = value?.session ?? {};
  const revision = [overview.revisions.command, count, status, watches].join();
  const timeline = useRead("session_timeline", { session: id }, revision).value;
  if (!value) return error ? <Empty title="This session cannot be shown">{error}</Empty> : <div />;

  const { session, entries, draft } = value;
  const title = session.name ?? session.title ?? timeline?.title ?? "Session";
  const needs = needsOf(value, title, overview);
  const doing = session.retry ? `${session.retry.reason}; trying again` : (session.status_line ?? "Working");
  return (
    <div class="detail-view">
      <Heading session={session} title={title}>
        {!session.work_item_id && !session.parent_id && <Choices names={TABS} chosen={tab} onChoose={setTab} />}
      </Heading>
      {timeline && timeline.spans.length > 0 && <SessionTimeline timeline={timeline} />}
      <Problem error={error} />
      {tab === "Changes" ? (
        <SessionChanges session={session} />
      ) : (
        <Tail label="Transcript" class="transcript" place={place}>
          {(entries[0]?.index ?? 1) > 1 && (
            <button type="button" class="more" onClick={() => setTail(2 * entries.length)}>
              Show earlier
            </button>
          )}
          <Transcript entries={entries} draft={draft?.text} />
          {session.status === "running" && !draft && <State badge={{ label: doing, tone: "busy" }} />}
          {session.status === "waiting" && <State badge={{ label: "Asleep until a watch fires.", tone: "asleep" }} />}
          {session.no_answer && <p class="callout">{session.no_answer}</p>}
          {session.queued?.map((message) => (
            <Queued key={message.id} session={session.id} message={message} />
          ))}
          <Needs needs={needs} isInPlace />
        </Tail>
      )}
      {session.status !== "closed" && (
        <Composer
          label="Message the agent"
          draftKey={`message ${session.id}`}
          send={(text) => call("session_send", { session: session.id, text })}
        />
      )}
    </div>
  );
}
