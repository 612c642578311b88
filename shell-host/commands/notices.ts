// What agents are told about commands.

import type { Command, CommandWithOutput } from "#src/domain/commands/types.ts";
import type { Notice } from "#src/domain/inbox/types.ts";
import type { Budget } from "#src/domain/output/fit.ts";
import { duration, oneLine, plural } from "#src/lib/wording.ts";

export const NOTICE_TAIL: Budget = { bytes: 2000, lines: 40 };

export const joinedNotes = (...notes: (string | false | undefined)[]): string | undefined =>
  notes.filter(Boolean).join("; ") || undefined;

export function withNote<Payload extends { note?: string }>(
  payload: Payload,
  note: string | false | undefined,
): Payload {
  return note ? { ...payload, note: joinedNotes(payload.note, note) } : payload;
}

function quoted({ command, name, attempt = 1, machine }: Command): string {
  return `${name ? `${name}: ` : ""}\`${oneLine(command, 120)}\`${machine ? ` on ${machine}` : ""}${attempt > 1 ? ` (attempt ${attempt})` : ""}`;
}

function outcomeOf(command: Command): string {
  const { status, exit_code, signal, terminated, started_at, ended_at } = command;
  const after = `after ${duration(Date.parse(ended_at as string) - Date.parse(started_at))}`;
  if (status === "indeterminate") {
    return `LOST: the outcome of ${quoted(command)} is indeterminate, because ${terminated}. It was not run again; check what it did before repeating it.`;
  }
  if (status === "skipped") return `${quoted(command)} was skipped, because ${terminated}.`;
  if (status === "timed_out") return `${quoted(command)} timed out: ${terminated}.`;
  if (status === "stopped") return `${quoted(command)} was stopped ${after}: ${terminated}.`;
  if (exit_code === null && !signal) return `${quoted(command)} ended ${after}: ${terminated}.`;
  const ending = signal ? `was killed by ${signal}` : `exited with code ${exit_code}`;
  return `${quoted(command)} ${ending} ${after}${terminated ? `: ${terminated}` : ""}.`;
}

/** Takes the command with the tail of its output. */
export function exitNotice(command: CommandWithOutput): Notice {
  const { id, status, exit_code, signal, output, omitted_bytes, note } = command;
  const heading =
    omitted_bytes > 0 ? `The end of its output (shell_read has the ${omitted_bytes} bytes before):` : "Output:";
  const lines = [
    outcomeOf(command),
    note && `Note: ${note}.`,
    output.trim() ? `${heading}\n${output.trimEnd()}` : "No output.",
  ];
  return {
    channel: "shell-exit",
    attributes: {
      id,
      ...(command.name && { name: command.name }),
      status,
      ...(exit_code !== null && { exit_code }),
      ...(signal && { signal }),
    },
    text: lines.filter(Boolean).join("\n"),
    wakes: true,
    subject: id,
  };
}

export function lostNotice(command: CommandWithOutput): Notice {
  const notice = exitNotice(command);
  return { ...notice, channel: "shell-notice", attributes: { reason: "host-crash", ...notice.attributes } };
}

export function promptNotice(command: Command): Notice {
  return {
    channel: "shell-notice",
    attributes: { reason: "prompt", id: command.id },
    text: `${quoted(command)} is waiting for input:\n${command.prompt}\nAnswer with shell_write, or stop it with shell_kill.`,
    wakes: true,
    subject: command.id,
  };
}

/** One for each owner, however many commands it has there. */
export function unreachableNotice({ id, machine = "", unreachable_since }: Command, fault: string): Notice {
  return {
    channel: "shell-notice",
    attributes: { reason: "unreachable", machine, id },
    text: `${machine} has been out of reach since ${unreachable_since}: ${fault}. Your commands there may well be running, so do not start them again. Wakeful keeps trying, and will tell you how they end.`,
    wakes: true,
    subject: `machine ${machine}`,
  };
}

export function restartNotice(running: number): Notice {
  return {
    channel: "shell-notice",
    attributes: { reason: "host-restarted" },
    text: `The shell host restarted${running > 0 ? `, and re-attached to ${plural(running, "command")}` : ""}.`,
    wakes: false,
    subject: "shell-host",
  };
}
