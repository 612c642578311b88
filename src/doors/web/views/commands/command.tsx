import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { CommandBytes } from "#src/domain/commands/types.ts";
import { commandBadge, schedulerGist, timeTaken } from "#src/domain/overview/badges.ts";
import type { Overview } from "#src/domain/overview/types.ts";
import { hasFailed } from "#src/domain/queues/failures.ts";
import { timeOfDay } from "#src/lib/wording.ts";
import { call, pause } from "../../daemon/api.ts";
import { untilLeft, useDoing, useFollow } from "../../daemon/hooks.ts";
import { poll } from "../../daemon/poll.ts";
import { Choices, Confirm, Empty, Facts, Headline, Problem, Since, State } from "../../parts/basics.tsx";
import { linkTo, linkToQueue } from "../../routes.ts";
import { InputBox } from "./input.tsx";
import { Log } from "./log.tsx";
import { Rerun } from "./rerun.tsx";
import { TerminalView } from "./terminal.tsx";

const PACE_MS = { trickle: 15, flood: 250, leftovers: 2000 };
const FLOOD_BYTES = 8192;
/** A prompt that is noticed between two waits ends neither. */
const WAIT_S = 1;
const TABS = ["Terminal", "Log"] as const;

const size = new Intl.NumberFormat("en-US", {
  notation: "compact",
  style: "unit",
  unit: "byte",
  unitDisplay: "narrow",
});

type Followed = CommandBytes & { isFlooding?: boolean };

/** Follows its state and the size of its output. The log and the terminal read what they need of that. */
async function nextState(id: string, last: Followed | undefined, signal: AbortSignal): Promise<Followed> {
  if (!last) return call("command_output", { id, max_bytes: 0 }, signal);
  if (last.ended_at && !last.leftover_pids) return untilLeft(signal);
  await pause(PACE_MS[last.ended_at ? "leftovers" : last.isFlooding ? "flood" : "trickle"]);
  const next = await poll("command_output", { id, offset: last.total_bytes, max_bytes: 1, wait_s: WAIT_S }, signal);
  return { ...next, isFlooding: next.total_bytes - last.total_bytes > FLOOD_BYTES };
}

export function CommandView({ id, overview }: { id: string; overview: Overview }): JSX.Element {
  const { value: command, error } = useFollow<Followed>(id, (last, signal) => nextState(id, last, signal));
  const doing = useDoing();
  const [chosen, setChosen] = useState<(typeof TABS)[number] | undefined>(undefined);
  const isUnseen =
    Boolean(command && hasFailed(command)) && overview.needs_you.rows.some(({ kind }) => kind === "failed");
  useEffect(() => {
    if (isUnseen && command?.ended_at && !document.hidden) void doing.run(() => call("shell_wait", { id }));
  }, [isUnseen, command?.ended_at]);
  if (!command) return error ? <Empty title="This command cannot be shown">{error}</Empty> : <div />;

  const tab = chosen ?? (command.pty && command.status === "running" ? "Terminal" : "Log");
  const { cwd, pid, started_at, ended_at, terminated, total_bytes, session_id, leftover_pids, note } = command;
  const { name, group, attempt = 1, previous, retried_as } = command;
  const isQueued = command.status === "queued";
  const took = timeTaken(command);
  const stop = (): unknown => doing.run(() => call("shell_kill", { id }));
  return (
    <div class="detail-view">
      <header class="heading">
        <Headline view="commands" all="commands">
          <h1 class="mono">
            {name && `${name}: `}
            {command.command}
          </h1>
          <State badge={commandBadge(command)} />
          <div class="actions">
            {command.pty && <Choices names={TABS} chosen={tab} onChoose={setChosen} />}
            {(!ended_at || leftover_pids) && <Confirm label={isQueued ? "Withdraw" : "Stop"} onConfirm={stop} />}
            {ended_at && !retried_as && <Rerun id={id} doing={doing} />}
          </div>
        </Headline>
        <Facts
          facts={{
            [took || pid ? "started" : "queued"]: timeOfDay(started_at),
            [isQueued ? "waiting" : "running"]: !ended_at && <Since time={started_at} lasting />,
            took: ended_at && took,
            queue: group && <a href={linkToQueue(group)}>{group}</a>,
            [`attempt ${attempt}, after`]: previous && (
              <a href={linkTo({ kind: "command", id: previous })}>{previous}</a>
            ),
            "tried again as": retried_as && <a href={linkTo({ kind: "command", id: retried_as })}>{retried_as}</a>,
            output: size.format(total_bytes),
            pid: pid?.toString(),
            machine: command.machine,
            "out of reach for": command.unreachable_since && <Since time={command.unreachable_since} lasting />,
            Slurm: command.scheduler && schedulerGist(command.scheduler),
            in: cwd,
            session: session_id && <a href={linkTo({ kind: "session", id: session_id })}>{session_id}</a>,
            ended: terminated,
            "left running": leftover_pids?.join(", "),
            note: !leftover_pids && note,
          }}
        />
        <Problem error={doing.error ?? error} />
      </header>
      {tab === "Terminal" ? <TerminalView command={command} /> : <Log command={command} />}
      {!ended_at && !isQueued && command.takes_input && <InputBox command={command} />}
    </div>
  );
}
