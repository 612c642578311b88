import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { withNewLines } from "#src/domain/overview/badges.ts";
import type { PaneLine, PanePage } from "#src/domain/overview/types.ts";
import { figure, timeOfDay } from "#src/lib/wording.ts";
import { call } from "../daemon/api.ts";
import { useFollow } from "../daemon/hooks.ts";
import { poll } from "../daemon/poll.ts";
import { linkTo } from "../routes.ts";
import { Empty, Problem } from "./basics.tsx";
import { Tail } from "./tail.tsx";

function Line({ line }: { line: PaneLine }): JSX.Element {
  return useMemo(() => {
    const { time, name, who, label, text, tone, subject, folded } = line;
    return (
      <a class={`line tone-${tone}`} href={subject && linkTo(subject)} title={text}>
        <time>{timeOfDay(time)}</time>
        <span class="name">
          {name}
          {Boolean(folded) && <span class="count">+{figure(folded ?? 0)}</span>}
        </span>
        <span class="text">
          {who && <span class="tone-quiet">{who} </span>}
          {label && <b>{label} </b>}
          {text}
        </span>
      </a>
    );
  }, [line]);
}

/** The newest events whose names match, live. */
export function Pane({ filter }: { filter: string }): JSX.Element {
  const { value, error } = useFollow<PanePage>(filter, async (last, signal) => {
    if (!last) return call("control_plane", { filter }, signal);
    const { lines, next } = await poll("control_plane", { filter, after: last.next }, signal);
    return { lines: withNewLines(last.lines, lines), next };
  });
  return (
    <Tail label="Events" class="pane">
      <Problem error={error} />
      {value?.lines.length === 0 && (
        <Empty
          title={filter ? "No recent event or hook has such a name" : "Nothing has happened lately"}
          command="wakeful trigger fire hello"
        >
          Channel blocks, hook runs and triggers appear here as they happen.
        </Empty>
      )}
      {value?.lines.map((line) => (
        <Line key={line.name + line.seq} line={line} />
      ))}
    </Tail>
  );
}
