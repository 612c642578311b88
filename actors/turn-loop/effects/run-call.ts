import { plainResult } from "#src/domain/commands/tool-result.ts";
import type { ToolOutput } from "#src/domain/files/operations.ts";
import { escapeChannelText } from "#src/domain/inbox/channels.ts";
import { FILE_TOOLS } from "#src/domain/permissions/rules.ts";
import { redact } from "#src/domain/secrets/masking.ts";
import type { OpenCall } from "#src/domain/sessions/state.ts";
import type { ToolResult } from "#src/domain/sessions/transcript.ts";
import { watchLine } from "#src/domain/watches/describe.ts";
import { isRefusal, Refusal } from "#src/lib/errors.ts";
import { clip } from "#src/lib/wording.ts";
import type { OperationName } from "#src/runtime/operations/index.ts";
import { seenInShell } from "../files/seen-in-shell.ts";
import type { Input } from "../machine/inputs.ts";
import { placeOf } from "../mcp/index.ts";
import { NOTHING_WILL_WAKE } from "../prompts.ts";
import { endsTurn, isOffered, isServerTool, mayChangeFiles, operationTools, splitSleep } from "../toolbox.ts";
import { onlyReads } from "./check.ts";
import { callerFor } from "./confinement.ts";
import type { Job } from "./job.ts";
import { callFor } from "./job.ts";
import { guidesTouchedBy } from "./workplace.ts";

const MAX_RESULT_CHARS = 100_000;
const MAX_INBOX_READ = 100;
const STILL_GOING = new Set<unknown>(["queued", "running", "armed"]);

type Output = Omit<ToolResult, "call_id"> & { sleeps?: boolean; ends?: boolean };

/** Watches are read first, because one that fires in between moves to the inbox. */
async function willBeWoken({ loop, session, caller }: Job): Promise<boolean> {
  if ((await loop.view(session.state.id)).watches > 0) return true;
  const inbox = await loop.runtime.query("inbox.list", { owner: caller.owner, limit: MAX_INBOX_READ });
  return inbox.some(({ wakes }) => wakes);
}

/** A session sleeps only on something that is still going and that will wake it. Otherwise it would never go on. */
async function withSleep(job: Job, output: Output, payload: unknown): Promise<Output> {
  // A foreground call may return because one of its own watches is met, which is the news that it would sleep for.
  const { status, watches = [] } = payload as { status?: unknown; watches?: { status: unknown }[] };
  if (![{ status }, ...watches].every((each) => STILL_GOING.has(each.status))) return output;
  if (await willBeWoken(job)) return { ...output, sleeps: true };
  return { ...output, text: `${output.text}\n${NOTHING_WILL_WAKE}` };
}

async function outputOf(
  job: Job,
  { call: { name, input, confinement }, request_id: requestId }: OpenCall,
): Promise<Output> {
  const { loop, session, caller, signal } = job;
  if (!isOffered(session.state, name)) {
    throw new Refusal(
      404,
      `there is no tool ${name}; the built-in ones are ${operationTools(session.state).join(", ")}`,
    );
  }
  if (typeof input === "string") throw new Refusal(422, "the arguments must be one JSON object");
  if (mayChangeFiles(name)) await loop.recorder.beforeCall(session.state, () => onlyReads(job, name, input));
  if (isServerTool(name)) return loop.servers.call(placeOf(job), name, input, signal);

  const { input: args, wantsSleep } = splitSleep(name, input);
  const options = { caller: callerFor(job, confinement), requestId };
  const payload: unknown = await callFor(job, name as OperationName, args as never, options);
  if (FILE_TOOLS.includes(name)) {
    const { output, ...rest } = payload as ToolOutput;
    return { text: output, is_error: false, ...rest };
  }
  const watches = name === "shell_list" ? await loop.runtime.call("watch_list", {}, { caller, signal }) : [];
  const text = [plainResult(payload, name, input), ...watches.map(watchLine)].join("\n");
  const seen = name === "bash" ? seenInShell(input, session.state.cwd, text) : [];
  const output = { text, is_error: false, ...(seen.length > 0 && { seen }) };
  return wantsSleep ? withSleep(job, output, payload) : { ...output, ends: endsTurn(name, payload) };
}

export async function runCall(job: Job, open: OpenCall): Promise<Input> {
  const { sleeps, ends, ...output } = await outputOf(job, open).catch((error): Output => {
    if (!isRefusal(error)) throw error;
    return { text: error.message, is_error: true };
  });
  const text = clip(escapeChannelText(redact(output.text, job.secrets)), MAX_RESULT_CHARS).toWellFormed();
  const result = { ...output, call_id: open.call.id, text: text.trim() ? text : "(no output)" };
  const guides = result.is_error ? undefined : await guidesTouchedBy(job, open.call);
  return { type: "call_ended", result, sleeps, ends, guides };
}
