// What Slurm is asked, and how its answers are read.
import { isFinal, stateInLog } from "./outcome.ts";

/** One line for each job or task of ours, also those that ended lately. The path of its script says whose it is. */
export const QUEUE_QUERY = `unset \${!SQUEUE_@}
set -o pipefail
squeue --noheader --all --array --states=all --user="$UID" --format='%F|%K|%T|%N|%o|%r' | { grep -F "/\${STORE##*/}/" || :; }`;

export interface Row {
  id: string;
  job_id: string;
  /** `only`, an index, or a range of them. */
  tasks: string;
  state: string;
  node?: string;
  reason?: string;
}

export function rowsIn(output: string): Row[] {
  return [...output.matchAll(/^(\d+)\|([^|]*)\|(\w+)\|([^|]*)\|.*\/(\w+)\/job\|(.*)$/gm)].map(
    ([, job_id = "", tasks = "", state = "", node, id = "", reason]) => ({
      id,
      job_id,
      tasks: /^\d/.test(tasks) ? tasks : "only",
      state,
      node: node || undefined,
      reason: reason === "None" ? undefined : reason,
    }),
  );
}

/** The id is checked there, since it may have gone to another job while this was on its way. */
export const cancellation = (id: string, job_id: string): string =>
  `unset \${!SCANCEL_@}; is_job_of ${id} ${job_id} && scancel ${job_id}`;

/** For a job that Slurm has forgotten: what its tasks' folders and stderr say, and its accounting if there is any. */
export function tracesQuery(id: string, job_id: string | undefined): string {
  return `for task in ${id}/task.*; do
  read -r job node log <"$task/node" || continue
  echo "task \${task##*.} $job $node $([[ -f $log ]] && tail -c 4000 "$log" | grep -a slurmstepd | tr '\\n' ' ')"
done
${job_id ? `sacct --noheader --parsable2 --allocations --jobs=${job_id} --format=JobID,State,SubmitLine 2>/dev/null` : ""}`;
}

/** Accounting tells of the latest job to have had an id, so only a row with this command's script counts. */
export function tracesIn(id: string, output: string): Omit<Row, "id">[] {
  const logged = [...output.matchAll(/^task (\w+) (\d+) (\S*) (.*)$/gm)].map(
    ([, tasks = "", job_id = "", node, log = ""]) => ({
      job_id,
      tasks,
      node,
      state: stateInLog(log) ?? "",
    }),
  );
  const own = output.split("\n").filter((line) => line.endsWith(`/${id}/job`));
  const accounted = [...own.join("\n").matchAll(/^(\d+)(?:_\[?([\d,:%-]+)\]?)?\|(\w+)/gm)].map(
    ([, job_id = "", tasks = "only", state = ""]) => ({
      job_id,
      tasks,
      state,
    }),
  );
  return [...logged, ...accounted.filter(({ state }) => isFinal(state))];
}

/** Whether sbatch failed in a way that leaves open if the controller took the job. */
export const mayHaveSubmitted = (code: number | null, said: string): boolean =>
  code === null ||
  // sbatch itself exits with 255 at an option that it cannot read.
  (code > 128 && code < 255) ||
  /timed out|zero bytes|(send|receive) failure|connection reset|unexpected m/i.test(said);
