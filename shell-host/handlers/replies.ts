// What a result shows of a command, and what follows from having shown it.
import type { Cursor, StoredCommand } from "#src/domain/commands/stored.ts";
import type { CommandWithOutput } from "#src/domain/commands/types.ts";
import { hasFailed, replyBudget, summary } from "#src/domain/output/excerpts.ts";
import { paintEvident, redact } from "#src/domain/secrets/masking.ts";
import { type Call, receipt } from "#src/runtime/actor/handlers.ts";
import { type Caller, isTrusted } from "#src/runtime/protocol/callers.ts";
import type { Write } from "#src/runtime/protocol/store.ts";
import { hasEnded } from "../commands/state.ts";
import { speaksForOwner } from "../inbox/inbox.ts";
import { keysKnownTo } from "../launch/guards.ts";
import type { Shell } from "../shell.ts";

/** The built-in agent's replies pass through no host that would cut them. */
const BUILT_IN_REPLY_BYTES = 16_000;

export function roomFor({ door, session_id }: Caller, max_bytes: number | undefined): number | undefined {
  return max_bytes ?? (door === "actor" && session_id ? BUILT_IN_REPLY_BYTES : undefined);
}

/** A log is masked for the secrets that its command started with. The reader may know of others. */
export async function redacted<
  Reply extends Partial<Pick<CommandWithOutput, "command" | "cwd" | "output" | "note" | "prompt">>,
>({ runtime, states }: Shell, caller: Caller, reply: Reply): Promise<Reply> {
  if (isTrusted(caller) || reply.output === "") return reply;
  const secrets = [
    ...keysKnownTo(caller, (await runtime.settings(caller.cwd)).config, runtime),
    ...states.secretsOf(caller.owner),
  ];
  const clean = { ...reply };
  for (const field of ["command", "output", "note", "prompt"] as const) {
    if (clean[field]) clean[field] = redact(clean[field], secrets);
  }
  // A diff or a recursive search prints tokens from files that its line does not name.
  const output = paintEvident(clean.output ?? "");
  if (!clean.output || output === clean.output) return clean;
  const { showsCredentials } = await import("#src/domain/permissions/searches.ts");
  const hasLeave = showsCredentials(reply.command ?? "", reply.cwd ?? caller.cwd, caller.sandbox?.contained?.allow);
  return hasLeave ? clean : { ...clean, output };
}

/** The command with its output from `offset` on, cut to fit. */
export function summarised(
  { outputs }: Shell,
  caller: Caller,
  stored: StoredCommand,
  offset: number,
  max_bytes?: number,
): CommandWithOutput {
  const wanted = { failed: hasFailed(stored.record.command), budget: replyBudget(roomFor(caller, max_bytes)) };
  return outputs.view(stored, (kept, isFinal) => summary(kept, Math.min(offset, kept.total), isFinal, wanted), caller);
}

export function hasCursor(caller: Caller): boolean {
  return !isTrusted(caller) && speaksForOwner(caller);
}

export async function cursorOf({ runtime }: Shell, caller: Caller, { record }: StoredCommand): Promise<Cursor> {
  if (!hasCursor(caller) || record.output_cleared) return { shown: 0, matched: 0 };
  return runtime.query("command.cursor", { id: record.command.id, owner: caller.owner });
}

export function movingCursor(caller: Caller, id: string, shown: number): Write[] {
  return hasCursor(caller) && shown > 0
    ? [["command.move_cursor", { id, owner: caller.owner, shown, matched: shown }]]
    : [];
}

/** A summary shows the end of the output too, however much it leaves out before that. */
export function shownTo({ omitted_bytes, total_bytes, next_offset }: CommandWithOutput): number {
  return omitted_bytes > 0 ? total_bytes : next_offset;
}

/** The writes that spare the caller a notice of the exit or prompt that it is about to be given. */
export async function collecting({ inbox, hosts }: Shell, caller: Caller, stored: StoredCommand): Promise<Write[]> {
  const { command, identity } = stored.record;
  const { id, prompt } = command;
  const { owner } = caller;
  if (!speaksForOwner(caller)) return [];
  if (!hasEnded(stored)) return prompt ? [["inbox.drop", { owner, subject: id }]] : [];
  if (identity.owner !== owner) await hosts.adopt(caller, { subject: id, owner: identity.owner });
  return [["command.collect", { id, owner }], ...inbox.tellingExit(caller, id)];
}

/**
 * Commits that the caller has been shown this reply, unless it has gone and will never see it. A repeat of the call
 * gets the same reply, since the cursor has moved on.
 */
export async function show(
  shell: Shell,
  call: Call,
  stored: StoredCommand,
  view: CommandWithOutput,
): Promise<CommandWithOutput> {
  const { caller, signal } = call;
  const reply = await redacted(shell, caller, view);
  signal.throwIfAborted();
  const moves = reply.output === "" ? [] : movingCursor(caller, reply.id, shownTo(reply));
  const writes = [...(await collecting(shell, caller, stored)), ...moves];
  if (moves.length > 0) writes.push(receipt(call, reply));
  if (writes.length > 0) await shell.runtime.commit(writes);
  return reply;
}
