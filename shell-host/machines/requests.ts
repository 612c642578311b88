// The bash that asks the helper for something. far-side/helper.sh defines what it calls.
import type { CommandRecord, RemoteRecord } from "#src/domain/commands/stored.ts";
import { asciiWord } from "../launch/launcher.ts";
import type { Launch } from "../wire/messages.ts";
import type { Batch } from "./slurm/batch.ts";

/** The far side keeps the first segment and the newest seven, so that it holds no more than the cap. */
const SEGMENTS = 8;

export const segmentBytes = ({ log_capacity }: CommandRecord): number => Math.ceil(log_capacity / SEGMENTS);

/** A command line with every word quoted. */
export const call = (name: string, ...words: (string | number)[]): string =>
  [name, ...words.map((word) => asciiWord(String(word)))].join(" ");

export function startRequest(record: RemoteRecord, launch: Launch, batch?: Batch): string {
  const { command, remote, takes_input } = record;
  const settings = {
    id: command.id,
    cwd: launch.cwd,
    makes_cwd: remote.makes_cwd && "1",
    segment: segmentBytes(record),
    limit_ms: remote.limit_ms && Math.ceil(remote.limit_ms),
    takes_input: takes_input && !remote.job?.array ? "1" : undefined,
    needs: remote.job?.after?.map(({ id, job_id }) => `${id}:${job_id}`).join(" "),
    is_paced: launch.paced ? "1" : undefined,
    batch: batch?.script,
    main_tree: remote.tree?.main,
    side_tree: remote.tree?.side,
  };
  const lines = Object.entries(settings).map(([name, value]) => `${name}=${asciiWord(String(value ?? ""))}\n`);
  lines.push(`${call("options=(", ...(batch?.options ?? []))} )\n`);
  if (batch) lines.push(`${call("log_folders=(", ...batch.folders)} )\n`);
  const mode = batch ? "submit" : "start";
  return call(
    "begin",
    command.id,
    lines.join(""),
    launch.handover ?? "",
    mode,
    settings.segment,
    settings.takes_input ?? "",
  );
}

export function followRequest(record: CommandRecord, offsets: [string, number][]): string {
  const places = offsets.map(([stream, offset]) => `tell at ${stream} ${offset}`);
  return [...places, `tell follow ${record.command.id} ${segmentBytes(record)}`].join("\n");
}

/** An empty file, which can be made on a full disk too. Fails if no runner is there to take it. */
export function orderRequest({ command: { id }, remote }: RemoteRecord, order: string): string {
  const folders = remote.job ? `${id}/task.*` : id;
  return `given=; for each in ${folders}; do [[ -s $each/exit ]] || { : >"$each/order.${order}" && given=1; }; done; [[ $given ]]`;
}

/** Prints the pids that were stopped, a slash, and those that survive. */
export function sweepRequest({ command: { id }, leftovers = [] }: CommandRecord): string {
  return `KNOWN=$(:\n${aliveRequest(leftovers)}\n); end_family TERM ${id}; echo $STOPPED / $SURVIVORS`;
}

/** Prints those of the processes that still run. */
export function aliveRequest(processes: { pid: number; start: string }[]): string {
  return processes
    .map(({ pid, start }) => `identify ${pid} && [[ $START == ${asciiWord(start)} ]] && echo ${pid}`)
    .join("\n");
}
