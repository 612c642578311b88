import type { JSX } from "preact";
import type { Overview, QueueRow } from "#src/domain/overview/types.ts";
import { call } from "../../daemon/api.ts";
import { useDoing, useRead } from "../../daemon/hooks.ts";
import { Activities } from "../../parts/activities.tsx";
import { Confirm, Empty, Headline, Problem, State, Steady } from "../../parts/basics.tsx";
import { linkToQueue } from "../../routes.ts";

const MAX_ROWS = 300;

export function Queue({ queue }: { queue: QueueRow }): JSX.Element {
  const { name: group, state, progress, detail, paused, is_open } = queue;
  const { run, error } = useDoing();
  return (
    <div class="watch actions">
      <State badge={state} />
      <a href={linkToQueue(group)}>
        <b>{group}</b> {progress} <span class="tone-quiet">{detail}</span>
      </a>
      {(is_open || paused) && (
        <Steady
          label={paused ? "Resume" : "Pause"}
          onPress={() => run(() => call("queue_set", { group, paused: !paused }))}
        />
      )}
      {is_open && <Confirm label="Cancel" onConfirm={() => run(() => call("queue_cancel", { group }))} />}
      <Problem error={error} />
    </div>
  );
}

export function QueueView({ name, overview }: { name: string; overview: Overview }): JSX.Element {
  const input = { of: "jobs", group: name, limit: MAX_ROWS } as const;
  const { value: rows, error } = useRead("find_activities", input, overview.revisions.command);
  const queue = overview.queues.rows.find((each) => each.name === name);
  return (
    <div class="detail-view">
      <header class="heading">
        <Headline view="commands" all="commands">
          <h1>Queue {name}</h1>
        </Headline>
        {queue && <Queue queue={queue} />}
        <Problem error={error} />
      </header>
      <section class="scroll queued" aria-label="Its commands">
        {rows?.length === 0 ? <Empty title="It has no commands" /> : <Activities rows={rows ?? []} lasting={false} />}
        {rows?.length === MAX_ROWS && <p class="gap">Only the first {MAX_ROWS} are listed.</p>}
      </section>
    </div>
  );
}
