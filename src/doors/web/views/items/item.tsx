import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { asShown, inPlainWords } from "#src/domain/overview/answers.ts";
import { itemBadge, placeName } from "#src/domain/overview/badges.ts";
import { itemNeed } from "#src/domain/overview/needs.ts";
import type { Overview, Tone } from "#src/domain/overview/types.ts";
import { shortId } from "#src/domain/work/item.ts";
import type { ItemDetail } from "#src/domain/work/views.ts";
import type { Worker } from "#src/domain/work/workers.ts";
import { dollars, spaced } from "#src/lib/wording.ts";
import { call } from "../../daemon/api.ts";
import { useDraft } from "../../daemon/drafts.ts";
import { useDoing, useRead } from "../../daemon/hooks.ts";
import { Choices, Confirm, Empty, Facts, Headline, Problem, Since, State, Steady } from "../../parts/basics.tsx";
import { Document } from "../../parts/document.tsx";
import { Markdown } from "../../parts/markdown.tsx";
import { Needs } from "../../parts/need.tsx";
import { linkTo } from "../../routes.ts";
import { Changes, useChanges } from "./changes.tsx";

const OUTCOME_TONES: Record<string, Tone> = { done: "good", failed: "bad", stopped: "bad" };

function Chain({ item }: { item: ItemDetail }): JSX.Element {
  const { chain, finished, current_node_id, ended_at, progress } = item;
  return (
    <ol class="chain" aria-label="Chain">
      {chain.nodes.map(({ id, kind }) => {
        const isCurrent = id === current_node_id && !ended_at;
        const state = isCurrent ? `tone-${itemBadge(item).tone}` : (finished[id] ?? "ahead");
        return (
          <li key={id} class={`${kind} ${state}`} aria-current={isCurrent ? "step" : undefined} title={finished[id]}>
            {spaced(id)}
            {isCurrent && progress?.node_id === id && ` ${progress.task}/${progress.total}`}
          </li>
        );
      })}
    </ol>
  );
}

function Task({ worker }: { worker: Worker }): JSX.Element {
  const { path, outcome, session_id, command_ids, ended_at, started_at, want, activity } = worker;
  const open = want === "run" ? { label: activity, tone: "busy" as const } : { label: "held", tone: "quiet" as const };
  const label = outcome?.status ?? "cancelled";
  const summary =
    outcome?.status === "stopped" ? outcome.stop.reason : outcome && "summary" in outcome && outcome.summary;
  const id = session_id ?? command_ids.at(-1);
  return (
    <a href={id && linkTo({ kind: session_id ? "session" : "command", id })} data-row>
      <State badge={outcome || ended_at ? { label: spaced(label), tone: OUTCOME_TONES[label] ?? "quiet" } : open} />
      <span class="what">
        <span class="title">{path}</span>
        <span class="detail">{summary}</span>
      </span>
      <span class="kind">{worker.kind}</span>
      <Since time={ended_at ?? started_at} />
    </a>
  );
}

function Tasks({ item: { description, sessions } }: { item: ItemDetail }): JSX.Element {
  return (
    <>
      {description && (
        <div class="document">
          <Markdown text={description} />
        </div>
      )}
      {sessions.length === 0 && <Empty title="No task has run yet" />}
      <div class="activities">
        {sessions.map((worker) => (
          <Task key={worker.id} worker={worker} />
        ))}
      </div>
    </>
  );
}

function Heading({ item }: { item: ItemDetail }): JSX.Element {
  const { id: work_item_id, title, status, repo, branch, usage, mr, merge_command, waiting_on, ended_at } = item;
  const { run, error } = useDoing();
  const isPaused = status === "paused";
  const toggle = (): unknown => run(() => call(isPaused ? "resume_work_item" : "pause_work_item", { work_item_id }));
  const merge = (squash: boolean): unknown => run(() => call("merge_work_item", { work_item_id, squash }));
  const cancel = (): unknown =>
    run(() => call("cancel_work_item", { work_item_id, reason: "Cancelled by the person" }));
  return (
    <header class="heading">
      <Headline view="items" all="work items">
        <h1>{title}</h1>
        <State badge={itemBadge(item)} />
        <div class="actions">
          {!ended_at && status !== "needs_human" && (
            <Steady
              label={isPaused ? (item.current_node_id ? "Resume" : "Start") : "Pause"}
              class={isPaused ? "primary" : ""}
              onPress={toggle}
            />
          )}
          {status === "blocked" && (
            <Confirm
              label="Start without waiting"
              onConfirm={() => run(() => call("unblock_work_item", { work_item_id }))}
            />
          )}
          {merge_command && <Confirm label={`Merge into ${item.base_branch}`} onConfirm={() => merge(false)} />}
          {merge_command && <Confirm label="Squash and merge" onConfirm={() => merge(true)} />}
          {!ended_at && <Confirm label="Cancel item" onConfirm={cancel} />}
        </div>
      </Headline>
      <Facts
        facts={{
          repo: placeName(repo),
          branch,
          spend: dollars(usage.cost_usd),
          id: shortId(work_item_id),
          "pull request": mr?.url.startsWith("https://") && (
            <a href={mr.url} target="_blank" rel="noreferrer">
              #{mr.number}
            </a>
          ),
          "waits for":
            status === "needs_human"
              ? undefined
              : (waiting_on?.map((other) => other.title).join(", ") ??
                (item.stop_reason && inPlainWords(item.stop_reason))),
          merged: item.merged_sha && `into ${item.base_branch}, as ${shortId(item.merged_sha)}`,
        }}
      />
      <Chain item={item} />
      <Problem error={error} />
    </header>
  );
}

function Opened({ item, overview }: { item: ItemDetail; overview: Overview }): JSX.Element {
  const { id, gate_artifact, base_sha, worktree_path, pending_gate } = item;
  const [refusals, setRefusals] = useState(0);
  const document = useRead(
    "get_gate_artifact",
    gate_artifact ? { work_item_id: id } : undefined,
    `${item.updated_at} ${refusals}`,
  );
  const [chosen, setChosen] = useDraft(`tab ${id} ${item.gate_opened_ms}`, false);
  const tabs = [gate_artifact && "Document", base_sha && worktree_path && "Changes", "Tasks"].filter(
    Boolean,
  ) as string[];
  const first = pending_gate || item.ended_at ? tabs[0] : "Tasks";
  const tab = tabs.includes(chosen) ? chosen : first;
  const changes = useChanges(item, tab === "Changes", refusals);
  const [edits, setEdits] = useState(0);
  const tree = changes.shown?.to.tree;
  const revision = `${overview.revisions.item} ${edits}`;
  const placed = useRead("place_threads", tree ? { work_item_id: id, tree } : undefined, revision);
  const { value: threads = [] } = useRead("list_threads", { work_item_id: id }, revision);
  const desk = { work_item_id: id, isOpen: !item.ended_at, changed: () => setEdits((count) => count + 1) };

  const read = gate_artifact && !document.error ? document.value : undefined;
  const shown = tab === "Document" ? read : tab === "Changes" ? changes.shown : undefined;
  // The overview lists only so many, so the item's own need is made from its record.
  const own = item.status === "needs_human" && item.next_command ? [itemNeed(item, threads, item.next_command)] : [];
  const needs = [
    ...own.map((need) => (shown ? { ...need, actions: need.actions.map((action) => asShown(action, shown)) } : need)),
    ...overview.needs_you.rows.filter(({ subject, session_id = subject.id }) =>
      item.workers.some((worker) => worker.session_id === session_id),
    ),
  ];
  return (
    <div class="item scroll">
      <Heading item={item} />
      <div class="sheet">
        <Needs needs={needs} isInPlace onRefusal={() => setRefusals(refusals + 1)} />
        <Choices names={tabs} chosen={tab} onChoose={setChosen} />
        {tab === "Document" && <Problem error={document.error} />}
        {tab === "Document" && read && <Document {...read} />}
        {tab === "Changes" && <Problem error={placed.error} />}
        {tab === "Changes" && <Changes item={item} changes={changes} threads={placed.value ?? []} desk={desk} />}
        {tab === "Tasks" && <Tasks item={item} />}
      </div>
    </div>
  );
}

export function ItemView({ id, overview }: { id: string; overview: Overview }): JSX.Element {
  const { value: item, error } = useRead("show_work_item", { work_item_id: id }, overview.revisions.item);
  if (item) return <Opened item={item} overview={overview} />;
  return error ? <Empty title="This work item cannot be shown">{error}</Empty> : <div />;
}
