// From what a task reports to its outcome.
import { lstatSync } from "node:fs";
import { basename, dirname } from "node:path";
import * as z from "zod";
import { reportFields } from "#src/domain/work/fields.ts";
import type { Evidence, StopKind, TaskOutcome, TaskReport, Worker } from "#src/domain/work/workers.ts";
import { messageOf } from "#src/lib/errors.ts";
import { readText } from "#src/lib/files.ts";
import { check } from "#src/lib/validation.ts";
import type { BranchUpdate, RoundEnd } from "../engine/inputs.ts";
import { isPlainFile, readDocument } from "../items/documents.ts";
import type { Round } from "./worker-context.ts";

const MAX_RESULT_BYTES = 1024 * 1024;
const MAX_SUMMARY_CHARS = 20_000;

const tokens = z.int().min(0).default(0);
const resultFile = z.object({
  ...reportFields,
  session_summary_ref: z.string().optional(),
  usage: z.object({ input_tokens: tokens, output_tokens: tokens }).optional(),
  cost_usd: z.number().min(0).optional(),
});

export interface Ended {
  end: RoundEnd;
  found?: BranchUpdate;
}

export function stopped(
  { worker }: { worker: Worker },
  kind: StopKind,
  reason: string,
  evidence?: Evidence,
): TaskOutcome {
  return { status: "stopped", stop: { kind, path: worker.path, reason: `${worker.path}: ${reason}`, evidence } };
}

export function reportFault({ status, question }: TaskReport): string | undefined {
  return status === "needs_context" && !question?.trim() ? "question: required with needs_context" : undefined;
}

export function outcomeOf(round: Round, { status, question, ...rest }: TaskReport): TaskOutcome {
  if (status === "needs_context") {
    const { suggested_action } = rest;
    return {
      status: "stopped",
      stop: { kind: "question", path: round.worker.path, reason: question ?? "", suggested_action },
    };
  }
  const concerns = rest.concerns ?? (status === "done_with_concerns" && rest.summary ? [rest.summary] : undefined);
  return { ...rest, concerns, status: status === "failed" ? "failed" : "done" };
}

function parseResult(file: string): z.output<typeof resultFile> {
  if (!isPlainFile(dirname(file), basename(file)) || lstatSync(file).size > MAX_RESULT_BYTES) {
    throw new Error(`it must be a plain file of at most ${MAX_RESULT_BYTES} bytes`);
  }
  // Null stands for a field that is left out.
  const checked = check(
    resultFile,
    JSON.parse(readText(file) ?? "", (_key, value) => value ?? undefined),
  );
  if ("fault" in checked) throw new Error(checked.fault.text);
  const fault = reportFault(checked.value);
  if (fault) throw new Error(fault);
  return checked.value;
}

/** What the worker reported in this round, by tool or by file. A malformed file is a failure. */
export async function reportOf(round: Round): Promise<TaskReport | undefined> {
  const { work, item, worker, caller } = round;
  const current = work.items.live.get(item.id)?.workers.find(({ id }) => id === worker.id);
  const file = caller.env.WAKEFUL_RESULT_PATH as string;
  if (current?.report || !lstatSync(file, { throwIfNoEntry: false })) return current?.report;

  let result: z.output<typeof resultFile>;
  try {
    result = parseResult(file);
  } catch (error) {
    return { status: "failed", summary: `its result file is malformed: ${messageOf(error)}` };
  }
  const { session_summary_ref: ref, usage, cost_usd, ...report } = result;
  // What the harness measured counts above what the worker says of itself.
  if ((usage || cost_usd) && !current?.usage.input_tokens) {
    await round.record({ usage: { input_tokens: 0, output_tokens: 0, ...usage, cost_usd: cost_usd ?? null } });
  }
  const referred = ref === undefined ? undefined : await readDocument(caller.cwd, ref);
  return { ...report, summary: report.summary ?? referred?.content.slice(0, MAX_SUMMARY_CHARS) };
}
