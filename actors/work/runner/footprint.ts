// What a worker ran and wrote, from which follows who made a file.
import type { Stats } from "node:fs";
import { basename } from "node:path";
import type { Command } from "#src/domain/commands/types.ts";
import type { Repo } from "#src/domain/repos/types.ts";
import { sessionOwner } from "#src/runtime/protocol/callers.ts";
import type { WorkerContext } from "../harnesses/harness.ts";
import { filesSeen } from "../harnesses/wakeful/files-seen.ts";

/** The clock that stamps files lags by up to one tick of the kernel. */
const TICK_MS = 10;
const WRITES_NOTHING = /^(cd|echo|cat|tail|head|grep|wc|ls|true|git (add|commit|status|diff|log))\b[^>]*$/;
/** With such an argument, tests are run for the files that they write. */
const REGENERATES = /\s-u\b|\s-\S*(update|record|bless|regen)/i;

export interface Footprint {
  /** Whether it was made and last changed while the repo's setup or tests ran, and no other command did. */
  madeByRepo(path: string, stats: Stats): boolean;
  /** Whether the agent wrote it with a file tool, or added it to git by name. */
  chose(path: string): boolean;
  ranGitAdd: boolean;
}

const partsOf = (line: string): string[] =>
  line
    .replaceAll("2>&1", "")
    .split(/&&|\|\|?|;|\n/)
    .flatMap((part) => part.trim() || []);

/** Tests may take further arguments. After `make` or `yarn` as a setup, those would name another job. */
function runsOnlyRepoCommands(line: string, { setup_command, test_command, test_scopes }: Repo): boolean {
  const tests = [test_command ?? "", ...test_scopes.map(({ command }) => command)].flatMap(partsOf);
  const exact = [...partsOf(setup_command ?? ""), ...tests];
  const isRepos = (part: string): boolean =>
    exact.includes(part) || tests.some((test) => part.startsWith(`${test} `) && !REGENERATES.test(part));
  const parts = partsOf(line);
  return parts.some(isRepos) && parts.every((part) => isRepos(part) || WRITES_NOTHING.test(part));
}

function ranAt(commands: Command[], ms: number): boolean {
  return commands.some(
    ({ started_at, ended_at }) => Date.parse(started_at) - TICK_MS <= ms && !(ms > Date.parse(ended_at ?? "") + 1),
  );
}

/** An outside agent's is empty, since it runs its commands itself. */
export async function footprintOf(context: WorkerContext, repo: Repo): Promise<Footprint> {
  const { runtime, worker, caller } = context;
  const session = worker.harness === "wakeful" ? worker.session_id : undefined;
  const owner = session ? sessionOwner(session) : caller.owner;
  const [commands, seen] = await Promise.all([
    runtime.call("shell_list", { all: true, mine: true }, { caller: { ...caller, owner } }),
    session ? filesSeen(context, session) : undefined,
  ]);
  const own = commands.filter(({ command }) => worker.kind === "builtin" || runsOnlyRepoCommands(command, repo));
  const others = commands.filter((command) => !own.includes(command));
  // A server runs all along, and makes no source files.
  const rivals = others.filter(({ status }) => status === "exited");
  const adds = commands.flatMap(({ command }) => partsOf(command)).filter((part) => /^git add\b/.test(part));
  const added = new Set(adds.flatMap((part) => part.split(/[\s'"]+/)).map((word) => word.replace(/^\.\//, "")));
  return {
    // A formatter among the tests makes a file anew, so one that another command names is not theirs.
    madeByRepo: (path, { birthtimeMs, ctimeMs }) =>
      [birthtimeMs || ctimeMs, ctimeMs].every((ms) => ranAt(own, ms) && !ranAt(rivals, ms)) &&
      !others.some(({ command }) => command.includes(basename(path))),
    chose: (path) => added.has(path) || Boolean(seen?.written.includes(path)),
    ranGitAdd: adds.length > 0,
  };
}
