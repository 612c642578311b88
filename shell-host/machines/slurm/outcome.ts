// How a job ended, from all that Slurm and its runners still say. Pure.
import type { RemoteRecord } from "#src/domain/commands/stored.ts";
import { plural } from "#src/lib/wording.ts";
import type { End } from "../../commands/state.ts";
import { afterSignal, endOfRun } from "../endings.ts";
import type { ExitRecord } from "../link/messages.ts";

const MAX_NAMED_TASKS = 20;
const FINAL = /^(COMPLETED|FAILED|CANCELLED|PREEMPTED|REVOKED|TIMEOUT|DEADLINE|OUT_OF_MEMORY|NODE_FAIL|BOOT_FAIL)$/;

export const isFinal = (state: string | undefined): boolean => FINAL.test(state ?? "");

/** What is known of a job, or of one task of an array. */
export interface Task {
  /** Slurm's last word, unless it has forgotten the job since and that word was not final. */
  state?: string;
  reason?: string;
  node?: string;
  has_begun?: boolean;
  exit?: ExitRecord;
}

/** The state that a line of slurmstepd's in a job's stderr stands for. */
export function stateInLog(line: string): string | undefined {
  if (/oom[-_]kill|exceeded memory limit/i.test(line)) return "OUT_OF_MEMORY";
  const [found, cause = ""] = /\*\*\* JOB \S+ ON \S+ CANCELLED AT \S+(?: DUE TO (\w+ ?\w*))?/.exec(line) ?? [];
  if (!found || cause.includes("REQUEUE")) return undefined;
  return { TIME: "TIMEOUT", PREEMPTION: "PREEMPTED", NODE: "NODE_FAIL" }[cause.split(" ")[0] as string] ?? "CANCELLED";
}

/** Whether an exit record may be on its way through the shared file system, and would tell us more. */
export function awaitsRecord({ state, exit }: Task): boolean {
  return !exit && (state === undefined || state === "COMPLETED" || state === "FAILED");
}

/** For a task that Slurm has finished or forgotten, once any record has had time to show. */
export function endOfTask(record: RemoteRecord, { state, reason, node, has_begun, exit }: Task): End {
  const run = exit && endOfRun(record, exit);
  const ended = (status: End["status"], terminated: string): End => ({
    ...run,
    ...afterSignal(exit?.code ?? null),
    shell_report: undefined,
    status,
    terminated,
  });
  const asked = record.stop_asked?.reason;
  if (exit?.cause === "timed_out") return run as End;
  // A controller that crashes may forget that a job has ended, and then cancel it.
  if (exit?.cause === "exited" && !afterSignal(exit.code).signal && state !== "OUT_OF_MEMORY") return run as End;
  switch (state) {
    case "TIMEOUT":
      return ended("timed_out", "it reached Slurm's time limit");
    case "DEADLINE":
      return ended("timed_out", "it could not end by its Slurm deadline");
    case "PREEMPTED":
      return ended("stopped", "Slurm preempted it");
    case "CANCELLED":
    case "REVOKED":
      return ended("stopped", asked ?? `it was cancelled in Slurm${reason && !has_begun ? ` (${reason})` : ""}`);
    case "OUT_OF_MEMORY":
      return ended("exited", "Slurm found it out of memory");
    case "NODE_FAIL":
    case "BOOT_FAIL":
      if (exit?.cause === "exited") return run as End;
      return { status: "indeterminate", terminated: `its node${node ? ` ${node}` : ""} failed` };
  }
  if (exit?.cause === "signalled" && !state) {
    return ended("stopped", asked ?? "it was told to end, and Slurm no longer knows why");
  }
  if (run) return run;
  // Slurm also says that when a job which it lost in a crash ends under the same id.
  if (state === "COMPLETED") {
    const terminated = "Slurm says that it completed, but no exit record of its runner has shown within file_delay_s";
    return { status: "indeterminate", terminated };
  }
  // Slurm once listed it as running, whatever shows of it now.
  const hasRun = !state && record.command.status === "running" && record.remote.job?.array === undefined;
  if (has_begun || hasRun)
    return { status: "indeterminate", terminated: "Slurm's job is over, and its runner left no exit record" };
  if (state) {
    const terminated = `Slurm's job failed${reason ? ` (${reason})` : ""} with no trace of its runner. Do the nodes share the login's home, and can they write its --output?`;
    return { status: "indeterminate", terminated };
  }
  return {
    status: "stopped",
    terminated: asked ?? "it left Slurm's queue without running, and Slurm no longer knows why",
  };
}

function wordsFor({ status, exit_code, signal, terminated }: End): string {
  return terminated ?? (status === "exited" && signal ? signal : `code ${exit_code}`);
}

/** An array exits with 0 only if all its tasks did. Otherwise it ends as the worst of them. */
export function endOfArray(ends: [task: string, end: End][]): End {
  const failed = ends.filter(([, end]) => end.status !== "exited" || end.exit_code !== 0);
  const ended_ms = ends.reduce((latest, [, end]) => Math.max(latest, end.ended_ms ?? Date.now()), 0);
  const counts = `${ends.length - failed.length} of ${plural(ends.length, "task")} succeeded`;
  if (failed.length === 0) return { status: "exited", exit_code: 0, ended_ms, note: counts };

  const byCause = new Map<string, string[]>();
  for (const [task, end] of failed.slice(0, MAX_NAMED_TASKS)) {
    byCause.set(wordsFor(end), [...(byCause.get(wordsFor(end)) ?? []), task]);
  }
  const named = [...byCause].map(([cause, tasks]) => `${tasks.join(", ")} (${cause})`);
  if (failed.length > MAX_NAMED_TASKS) named.push(`${failed.length - MAX_NAMED_TASKS} more`);
  const order: End["status"][] = ["indeterminate", "stopped", "exited", "timed_out"];
  const worst = order.map((status) => failed.find(([, end]) => end.status === status)?.[1]).find(Boolean) as End;
  return {
    status: worst.status,
    exit_code: worst.status === "exited" ? worst.exit_code || 1 : null,
    ended_ms,
    terminated: `${counts}, and ${failed.length} failed: ${named.join(", ")}`,
    note: `grep for ^\\[${failed[0]?.[0]}\\] to read one task's output`,
  };
}
