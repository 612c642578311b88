import type { RemoteRecord } from "#src/domain/commands/stored.ts";
import type { Command } from "#src/domain/commands/types.ts";
import type { SchedulerState } from "#src/domain/machines/types.ts";
import type { Verdict } from "#src/domain/queues/stored.ts";
import { verdictAfter } from "#src/domain/queues/verdicts.ts";
import { isRefusal } from "#src/lib/errors.ts";
import { oneLine } from "#src/lib/wording.ts";
import type { End } from "../../commands/state.ts";
import type { Link } from "../link/link.ts";
import type { ExitRecord } from "../link/messages.ts";
import type { MachineListener } from "../machine.ts";
import { orderRequest } from "../requests.ts";
import { tasksOf } from "./options.ts";
import { awaitsRecord, endOfArray, endOfTask, isFinal, type Task } from "./outcome.ts";
import { cancellation, mayHaveSubmitted, QUEUE_QUERY, type Row, rowsIn, tracesIn, tracesQuery } from "./queries.ts";

/** After anything has happened Slurm is asked soon, and then ever more rarely. */
const PAUSE_MS = { least: 1000, most: 60_000 };
const SLOWING = 1.5;
const GRACE_S = 5;
/** How long Slurm may take to note an exit, and to add a cause such as memory. */
const NOTING_MS = 10_000;

type LookUp = (id: string) => Promise<Command | undefined>;

interface Job {
  job_id?: string;
  /** What sbatch said, if that left open whether there is a job. */
  doubt?: string;
  tasks: Map<string, Task>;
  /** When it was first found to be over, with a record still missing. */
  overMs?: number;
  cancelledWith?: string;
}

/** Follows all our jobs on one cluster, with one query for them all. */
export class Jobs {
  readonly #link: Link;
  readonly #listener: MachineListener;
  readonly #lookUp: LookUp;
  readonly #end: (record: RemoteRecord, end: End) => Promise<void>;
  /** Those for which sbatch is over. */
  readonly #jobs = new Map<string, Job>();
  readonly #early = new Map<string, Job>();
  #timer: NodeJS.Timeout | undefined;
  #isLooking = false;
  #pauseMs = PAUSE_MS.least;
  #lookedMs = Number.NEGATIVE_INFINITY;

  constructor(
    link: Link,
    listener: MachineListener,
    lookUp: LookUp,
    end: (record: RemoteRecord, end: End) => Promise<void>,
  ) {
    this.#link = link;
    this.#listener = listener;
    this.#lookUp = lookUp;
    this.#end = end;
  }

  heardBegin(record: RemoteRecord, index: string): void {
    const { tasks } = this.#jobOf(record);
    tasks.set(index, { ...tasks.get(index), has_begun: true });
    if (record.command.status === "queued") this.lookSoon();
  }

  /** Without a task, it is the end of sbatch. `isAwaited`: the call that started it can still be refused. */
  heardExit(record: RemoteRecord, index: string | undefined, exit: ExitRecord, isAwaited: boolean): void {
    const job = this.#jobOf(record);
    const { id } = record.command;
    if (index !== undefined) {
      job.tasks.set(index, { ...job.tasks.get(index), has_begun: true, exit });
      if ([...job.tasks.values()].every((task) => task.exit || isFinal(task.state))) this.lookSoon();
      return;
    }
    const said = oneLine(exit.report.replace(/^sbatch: (error: )?/gm, ""), 500);
    job.job_id ??= /^(\d+)(;\S+)?$/m.exec(exit.report)?.[1];
    this.#early.delete(id);
    if (!job.job_id && !mayHaveSubmitted(exit.code, said)) {
      void this.#end(record, {
        status: "stopped",
        terminated: `sbatch refused it: ${said}`,
        unstarted: isAwaited || undefined,
      });
      return;
    }
    job.doubt = said || "it was killed";
    this.#jobs.set(id, job);
    if (job.job_id && !record.command.scheduler) {
      void this.#report(record, { job_id: job.job_id, state: "PENDING", reason: null, node: null });
    }
    this.lookSoon();
  }

  lookSoon(): void {
    this.#pauseMs = PAUSE_MS.least;
    this.#plan();
  }

  #jobOf({ command: { id, scheduler }, remote }: RemoteRecord): Job {
    let job = this.#jobs.get(id) ?? this.#early.get(id);
    if (!job) {
      const indices = remote.job?.array === undefined ? ["only"] : tasksOf(remote.job.array);
      job = { job_id: scheduler?.job_id, tasks: new Map(indices.map((index) => [index, {}])) };
      this.#early.set(id, job);
    }
    return job;
  }

  #plan(): void {
    clearTimeout(this.#timer);
    if (this.#isLooking || this.#jobs.size === 0) return;
    this.#timer = setTimeout(() => void this.#look(), Math.max(0, this.#lookedMs + this.#pauseMs - performance.now()));
  }

  async #look(): Promise<void> {
    // A job that is submitted while the query runs may be missing from its answer.
    const jobs = [...this.#jobs];
    this.#isLooking = true;
    this.#pauseMs = Math.min(PAUSE_MS.most, this.#pauseMs * SLOWING);
    try {
      const { code, output } = await this.#link.ask(QUEUE_QUERY);
      const rows = new Map<string, Row[]>(jobs.map(([id]) => [id, []]));
      for (const row of rowsIn(output.toString())) rows.get(row.id)?.push(row);
      const steps = jobs.map(([id, job]) => this.#update(id, job, code === 0 ? rows.get(id) : undefined));
      for (const step of await Promise.allSettled(steps)) if (step.status === "rejected") throw step.reason;
    } catch (error) {
      if (!isRefusal(error)) throw error;
    } finally {
      this.#isLooking = false;
      this.#lookedMs = performance.now();
      this.#plan();
    }
  }

  /** Slurm takes its time over SIGKILL, so the runner is told too. */
  async #cancelIfAsked(id: string, job: Job): Promise<void> {
    const record = this.#listener.command(id) as RemoteRecord | undefined;
    const signal = record?.stop_asked?.signal;
    if (!record || !signal || !job.job_id || job.cancelledWith === signal) return;
    if ((await this.#link.ask(cancellation(id, job.job_id))).code !== 0) return;
    const order =
      signal === "SIGTERM"
        ? `sleep ${GRACE_S}; ${orderRequest(record, "stop.SIGKILL")}`
        : orderRequest(record, `stop.${signal}`);
    job.cancelledWith = signal;
    this.lookSoon();
    this.#link.ask(order).catch(() => {});
  }

  #learn(job: Job, rows: Omit<Row, "id">[]): void {
    for (const { job_id, tasks, state, node, reason } of rows) {
      job.job_id ??= job_id;
      for (const index of tasks === "only" ? [tasks] : tasksOf(tasks)) {
        const task = job.tasks.get(index);
        // A job that was requeued at its caller's wish leaves the record of an earlier run.
        const exit = state === "PENDING" && task?.exit?.cause === "signalled" ? undefined : task?.exit;
        if (task) job.tasks.set(index, { ...task, state: state || task.state, node: node ?? task.node, reason, exit });
      }
    }
  }

  /** A controller that crashes may list a job as running long after its end. A requeued run removes the earlier record. */
  async #hasEndedUnnoted(id: string, tasks: Task[]): Promise<boolean> {
    const open = tasks.filter(({ state }) => state && !isFinal(state));
    const isOver = ({ state, exit }: Task): boolean =>
      state === "RUNNING" && exit?.cause === "exited" && Date.now() - exit.ended_ms > NOTING_MS;
    if (open.length === 0 || !open.every(isOver)) return false;
    return (await this.#link.ask(`for task in ${id}/task.*; do [[ -s $task/exit ]] || exit; done`)).code === 0;
  }

  /** Without `rows`, Slurm does not answer. */
  async #update(id: string, job: Job, rows: Row[] | undefined): Promise<void> {
    const record = this.#listener.command(id) as RemoteRecord | undefined;
    if (!record) return void this.#jobs.delete(id);
    const all = (): Task[] => [...job.tasks.values()];
    if (!rows && !all().every(({ exit }) => exit?.cause === "exited")) return;
    for (const task of job.tasks.values()) if (!isFinal(task.state)) task.state = undefined;
    this.#learn(job, rows ?? []);
    if (await this.#hasEndedUnnoted(id, all()))
      for (const task of all()) if (!isFinal(task.state)) task.state = undefined;
    if (all().some(({ state }) => state && !isFinal(state))) {
      await this.#report(record, stateOf(job));
      return this.#cancelIfAsked(id, job);
    }

    await this.#link.flush();
    if (rows && all().some(({ state, exit }) => !state && !(exit?.cause === "exited" && exit.code === 0))) {
      const traces = tracesIn(id, (await this.#link.ask(tracesQuery(id, job.job_id))).output.toString());
      this.#learn(
        job,
        traces.filter(({ tasks }) => !job.tasks.get(tasks)?.state),
      );
    }
    const skip = await this.#skipOf(record, job);
    if (skip === "undecided") return;
    job.overMs ??= performance.now();
    const waitMs = job.overMs + (record.remote.job?.file_delay_s ?? 0) * 1000 - performance.now();
    if (waitMs > 0 && !skip && all().some(awaitsRecord)) {
      this.#pauseMs = Math.min(this.#pauseMs, Math.max(PAUSE_MS.least, waitMs));
      return;
    }
    const end = { ...endOf((this.#listener.command(id) ?? record) as RemoteRecord, job), ...skip };
    this.#jobs.delete(id);
    await this.#end(record, end);
    // What waited for it is about to start, or to be skipped.
    if (this.#listener.commands().some(({ remote }) => remote?.job?.after?.some((need) => need.id === id)))
      this.lookSoon();
  }

  /** Slurm cancels a job whose dependency has failed. It was skipped, and the cause is known once that has ended. */
  async #skipOf({ remote, stop_asked }: RemoteRecord, { tasks }: Job): Promise<Verdict | "undecided" | undefined> {
    if (stop_asked || [...tasks.values()].some(({ has_begun }) => has_begun)) return undefined;
    const needs = await Promise.all((remote.job?.after ?? []).map(({ id }) => this.#lookUp(id)));
    const verdict = needs.map((need) => need?.ended_at && verdictAfter(need)).find(Boolean);
    if (verdict) return verdict;
    const isFailing = (need: Command | undefined): boolean =>
      need?.ended_at === null &&
      [...(this.#jobs.get(need.id)?.tasks.values() ?? [{}])].some(
        ({ state }: Task) => !state || (isFinal(state) && state !== "COMPLETED"),
      );
    if (!needs.some(isFailing)) return undefined;
    return "undecided";
  }

  #report({ command: { id } }: RemoteRecord, scheduler: SchedulerState): Promise<void> {
    return this.#listener.report(id, { type: "scheduled", scheduler });
  }
}

/** An array is pending until its first task begins, and then running. */
function stateOf({ job_id = "", tasks }: Job): SchedulerState {
  const all = [...tasks.values()];
  const open = all.filter(({ state }) => state && !isFinal(state));
  const { state = "", reason = null, node = null } = open.find((task) => task.state !== "PENDING") ?? open[0] ?? {};
  if (state === "PENDING" && tasks.size > 1 && all.some((task) => task.has_begun)) {
    return { job_id, state: "RUNNING", reason, node: null };
  }
  return { job_id, state, reason, node: state === "PENDING" ? null : node };
}

function endOf(record: RemoteRecord, { job_id, doubt, tasks }: Job): End {
  if (!job_id && ![...tasks.values()].some(({ has_begun }) => has_begun)) {
    return { status: "indeterminate", terminated: `sbatch failed (${doubt}), and Slurm shows no such job so far` };
  }
  const ends = [...tasks].map(([index, task]): [string, End] => [index, endOfTask(record, task)]);
  const end = record.remote.job?.array === undefined ? (ends[0] as [string, End])[1] : endOfArray(ends);
  const telling = [...tasks.values()].find((_, at) => ends[at]?.[1].exit_code !== 0) ?? [...tasks.values()][0];
  // Slurm goes by the runner's exit code, so this is the word that it had.
  const implied = telling?.exit && telling.exit.cause !== "signalled" && (end.exit_code === 0 ? "COMPLETED" : "FAILED");
  const state = telling?.state ?? (implied || "UNKNOWN");
  const node = telling?.node ?? record.command.scheduler?.node ?? null;
  return { ...end, scheduler: job_id ? { job_id, state, reason: telling?.reason ?? null, node } : undefined };
}
