import type { CommandWithOutput, Waited } from "#src/domain/commands/types.ts";
import type { OutputJobs } from "#src/domain/output/jobs.ts";
import { compilePattern } from "#src/domain/output/pattern.ts";
import { batchId } from "#src/domain/queues/verdicts.ts";
import { type WatchReport, type WatchStatus, watchOf } from "#src/domain/watches/types.ts";
import { isRefusal, Refusal } from "#src/lib/errors.ts";
import { type Call, receipt } from "#src/runtime/actor/handlers.ts";
import type { Parsed } from "#src/runtime/operations/index.ts";
import type { Caller } from "#src/runtime/protocol/callers.ts";
import type { Write } from "#src/runtime/protocol/store.ts";
import type { LiveCommand } from "../commands/commands.ts";
import { withNote } from "../commands/notices.ts";
import { hasEnded } from "../commands/state.ts";
import { speaksForOwner } from "../inbox/inbox.ts";
import type { Shell } from "../shell.ts";
import { checkRight, type FoundWatch, findWatchFor } from "./access.ts";
import { cursorOf, redacted, show, summarised } from "./replies.ts";

const MAX_SEARCH_MS = 10_000;

export const needsAttention = (command: LiveCommand): boolean =>
  hasEnded(command) || Boolean(command.record.command.prompt);

function search(
  { runtime, outputs }: Shell,
  caller: Caller,
  command: LiveCommand,
  pattern: string,
  offset: number,
): Promise<ReturnType<OutputJobs["output.find"]>> {
  return runtime.job("output.find", { source: outputs.sourceOf(command, caller), pattern, offset }, MAX_SEARCH_MS);
}

/** Resolves to the matching line, or to undefined when the wait ends for another reason. */
async function untilMatch(
  shell: Shell,
  command: LiveCommand,
  pattern: string,
  from: number,
  call: Call,
  deadline: number,
): Promise<string | undefined> {
  for (let offset = from; ; ) {
    const isLastLook = needsAttention(command) || performance.now() >= deadline;
    const found = await search(shell, call.caller, command, pattern, offset);
    if (found.line !== undefined || isLastLook || call.signal.aborted) return found.line;
    offset = found.resume_at;
    if (!needsAttention(command)) await shell.commands.outputOf(command, found.total, call.signal, deadline);
  }
}

async function unwatchExit({ runtime, commands }: Shell, caller: Caller, command: LiveCommand): Promise<void> {
  const {
    command: { id },
    identity,
  } = command.record;
  const isOwn = caller.kind === "person" || identity.owner === caller.owner;
  if (!isOwn && !(await runtime.query("watch.list", { owner: caller.owner })).some((watch) => watch.id === id)) {
    throw new Refusal(403, `unwatch: command ${id} is not yours`);
  }
  await commands.feed(command, { type: "unwatched" });
}

/** It goes by the last attempt. */
export async function waitForCommand(
  shell: Shell,
  first: LiveCommand,
  input: Parsed<"shell_wait">,
  call: Call,
  deadline: number,
): Promise<CommandWithOutput> {
  const { caller, signal } = call;
  const { until, offset } = input;
  const command = await shell.commands.latest(first);
  if (input.unwatch) await unwatchExit(shell, caller, command);
  const { shown, matched } =
    offset === undefined ? await cursorOf(shell, caller, command) : { shown: offset, matched: offset };

  let note: string | undefined;
  if (until === undefined)
    while (!needsAttention(command) && (await shell.commands.changeOf(command, signal, deadline)));
  else {
    const line = await untilMatch(shell, command, until, matched, call, deadline);
    const earlier =
      line === undefined &&
      offset === undefined &&
      matched > 0 &&
      (await search(shell, caller, command, until, 0)).line;
    if (line !== undefined) note = `matched: ${line}`;
    else
      note = earlier
        ? `no match, but for output that you were already shown (offset 0 looks there): ${earlier}`
        : "no match";
  }
  if (command.record.command.retried_as && !note?.startsWith("matched")) {
    const next = await shell.commands.latest(command);
    const again = (): Promise<CommandWithOutput> =>
      waitForCommand(shell, next, { ...input, offset: undefined }, call, deadline);
    if (next !== command) return shell.inbox.holding(caller, [next.record.command.id], again);
  }
  // What is collected and what is returned must be the same state.
  const seen = { ...command };
  return show(shell, call, seen, withNote(summarised(shell, caller, seen, shown, input.max_bytes), note));
}

/** What a watch has to say to this caller now, which counts as telling. Undefined while it has nothing. */
export async function reportOf(
  shell: Shell,
  { armed, result }: FoundWatch,
  call: Call,
): Promise<WatchReport | undefined> {
  const { inbox, runtime } = shell;
  const { caller } = call;
  if (!result) return undefined;
  const { id } = result.report;
  const isOwn = result.owner === caller.owner && speaksForOwner(caller);
  const entries = isOwn ? (await inbox.list(caller.owner, id)).filter((entry) => !inbox.isClaimed(entry)) : [];
  if (armed && entries.length === 0 && !(isOwn && result.is_unseen)) return undefined;

  const output = entries.length > 0 ? entries.map(({ text }) => text).join("\n") : result.report.output;
  const status = (entries.at(-1)?.attributes?.status ?? result.report.status) as WatchStatus;
  const report = await redacted(shell, caller, { ...result.report, status, output });
  call.signal.throwIfAborted();
  if (!isOwn) return report;
  const { writes, notice_ids } = inbox.tellingEntries(caller, entries);
  const reply = { ...report, notice_ids };
  const taking: Write[] = result.is_unseen ? [["watch.take_report", result.report]] : [];
  try {
    await runtime.commit([...writes, ...taking, receipt(call, reply)]);
    return reply;
  } catch (error) {
    if (!isRefusal(error, 409) || !result.is_unseen) throw error;
    return reportOf(shell, await runtime.query("watch.get", id), call);
  }
}

async function waitForWatch(shell: Shell, id: string, call: Call, deadline: number): Promise<WatchReport> {
  const look = async (): Promise<WatchReport> => {
    const found = await shell.runtime.query("watch.get", id);
    return (
      (await reportOf(shell, found, call)) ?? {
        ...watchOf(found.armed as NonNullable<FoundWatch["armed"]>, "armed"),
        output: "",
      }
    );
  };
  const options = { signal: call.signal, timeoutMs: deadline - performance.now() };
  return shell.inbox.changes.until(id, look, ({ status }) => status !== "armed", options);
}

export async function waitForOne(
  shell: Shell,
  given: string,
  input: Parsed<"shell_wait">,
  call: Call,
  deadline: number,
): Promise<Waited> {
  const { commands, inbox } = shell;
  const { caller } = call;
  if (input.until !== undefined) compilePattern("until", input.until);
  const command = await commands.lookUp(given, caller.cwd);
  if (command) {
    checkRight(caller, "read", command);
    return inbox.holding(caller, [command.record.command.id], () =>
      waitForCommand(shell, command, input, call, deadline),
    );
  }
  const isGroup = await commands.isGroup(given);
  if (isGroup && caller.owner === "person") throw new Refusal(404, `${given} is a queue; wait for it with --group`);
  // For an agent, a queue's name stands for the watch on its own commands there.
  const sought = isGroup ? batchId(caller.owner, given) : given;
  const { armed, result } = await findWatchFor(shell, caller, sought).catch((error) => {
    if (!isRefusal(error, 404)) throw error;
    throw new Refusal(404, `no command or watch has the id or name ${given}; see wakeful shell list, or shell_list`);
  });
  if (input.until !== undefined || input.offset || input.unwatch) {
    throw new Refusal(422, `id: ${given} is a watch, which takes no until, offset or unwatch`);
  }
  const id = armed?.id ?? (result?.report.id as string);
  return inbox.holding(caller, [id], () => waitForWatch(shell, id, call, deadline));
}
