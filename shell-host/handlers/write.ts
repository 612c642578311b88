import type { CommandWithOutput } from "#src/domain/commands/types.ts";
import { isRefusal, Refusal } from "#src/lib/errors.ts";
import type { Call } from "#src/runtime/actor/handlers.ts";
import type { Parsed } from "#src/runtime/operations/index.ts";
import type { LiveCommand } from "../commands/commands.ts";
import { hasEnded } from "../commands/state.ts";
import { judgeInput } from "../launch/guards.ts";
import type { Shell } from "../shell.ts";
import { INPUT_FULL } from "../wire/messages.ts";
import { findFor } from "./access.ts";
import { cursorOf, hasCursor, show, summarised } from "./replies.ts";

/** A reply waits this long for the first output, then until output pauses, but never past the limit. */
const FIRST_OUTPUT_MS = 1500;
const PAUSE_MS = 400;
const LIMIT_MS = 3000;

/** Returns where the output stood. The input itself is stored nowhere, since it may be a password. */
async function deliver(shell: Shell, live: LiveCommand, bytes: Buffer, eof: boolean, call: Call): Promise<number> {
  const { command, takes_input } = live.record;
  const key = call.requestId;
  if (!takes_input) {
    throw new Refusal(
      409,
      `command ${command.id} has an empty stdin; start it with shell_spawn, or run --stdin or --pty`,
    );
  }
  if (live.record.phase === "queued")
    throw new Refusal(429, `command ${command.id} is still queued, and takes no input yet`);
  if (!hasEnded(live)) await judgeInput(live, bytes.toString(), call, shell.runtime);
  try {
    if (!hasEnded(live)) {
      await shell.commands.feed(live, { type: "given_input" });
      return await shell.machineOf(live.record).write(command.id, key, bytes, eof);
    }
  } catch (error) {
    if (!isRefusal(error, 409)) throw error;
    if (!hasEnded(live)) {
      throw new Refusal(
        error.reason === INPUT_FULL ? 429 : 409,
        `cannot write to command ${command.id}: ${error.reason}`,
      );
    }
  }
  const { last_write } = live.record;
  if (last_write?.key === key) return last_write.offset;
  throw new Refusal(409, `cannot write to command ${command.id}: it has ended; shell_read has its output`);
}

/** Waits for the answer to some input: an exit, the next prompt, or a pause in the output. */
async function settle(
  { outputs, commands }: Shell,
  live: LiveCommand,
  offset: number,
  signal: AbortSignal,
): Promise<void> {
  const limit = performance.now() + LIMIT_MS;
  let deadline = performance.now() + FIRST_OUTPUT_MS;
  for (let seen = offset; !hasEnded(live) && !live.record.command.prompt; ) {
    const { total_bytes } = outputs.describe(live);
    if (total_bytes > seen) [seen, deadline] = [total_bytes, Math.min(limit, performance.now() + PAUSE_MS)];
    if (!(await commands.outputOf(live, seen, signal, deadline))) return;
  }
}

export async function write(shell: Shell, input: Parsed<"shell_write">, call: Call): Promise<CommandWithOutput> {
  const { caller, signal } = call;
  const live = await findFor(shell, caller, "write to", input.id);
  return shell.inbox.holding(caller, [live.record.command.id], async () => {
    const offset = await deliver(shell, live, Buffer.from(input.text), input.eof, call);
    await settle(shell, live, offset, signal);
    const from = hasCursor(caller) ? (await cursorOf(shell, caller, live)).shown : offset;
    const seen = { ...live };
    return show(shell, call, seen, summarised(shell, caller, seen, from, input.max_bytes));
  });
}

/** An answer is for the prompt that its writer was shown, and a prompt takes one answer. */
function claimPrompt(live: LiveCommand, askedAt: string | null, key: string): void {
  const { record, answered } = live;
  if (hasEnded(live) || answered?.key === key) return;
  const open = record.command.prompt ? record.asked?.at : undefined;
  if ((open ?? null) !== askedAt || (open && answered?.at === open)) {
    throw new Refusal(409, "nothing was sent, because what the command asks has changed; read it and answer again");
  }
  live.answered = { key, at: open };
}

export async function writeBytes(
  shell: Shell,
  { id, data, eof, asked_at }: Parsed<"command_input">,
  call: Call,
): Promise<{ offset: number }> {
  const live = await findFor(shell, call.caller, "write to", id);
  if (asked_at !== undefined) claimPrompt(live, asked_at, call.requestId);
  return { offset: await deliver(shell, live, Buffer.from(data, "base64"), eof, call) };
}

export async function resize(
  shell: Shell,
  { id, columns, rows }: Parsed<"command_resize">,
  { caller }: Call,
): Promise<object> {
  const { record } = await findFor(shell, caller, "write to", id);
  if (!record.command.pty) throw new Refusal(409, `command ${id} has no terminal`);
  await shell.machineOf(record).resize(record.command.id, columns, rows);
  return {};
}
