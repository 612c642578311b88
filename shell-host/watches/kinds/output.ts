// Watches on what a command prints, and on its silence.

import { statSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { createContext, Script } from "node:vm";
import type { OutputSource } from "#src/domain/commands/types.ts";
import { KeptOutput } from "#src/domain/output/kept.ts";
import { type Matches, type MatchQuery, matchLines } from "#src/domain/output/matching.ts";
import { paintEvident, redact } from "#src/domain/secrets/masking.ts";
import { awakeSince } from "#src/lib/clock.ts";
import { duration } from "#src/lib/wording.ts";
import type { LiveCommand } from "../../commands/commands.ts";
import { NOTICE_TAIL } from "../../commands/notices.ts";
import { hasEnded } from "../../commands/state.ts";
import type { Shell } from "../../shell.ts";
import { once, type Probe } from "./kind.ts";

/** An unfinished line is tried once nothing has followed it for so long. */
const QUIET_MS = 250;
/** A little output is searched on this thread, which spares a trip to the pool. A slow pattern is sent there. */
const INLINE_BYTES = 64 * 1024;
const INLINE_MS = 25;
const POOL_MS = 10_000;
const SAVE_EVERY_MS = 5000;
/** A watch that is this share of the output cap behind holds its command up, as a pipe to grep would. */
const PACED_SHARE = 1 / 16;

const sandbox = createContext({});
const callWork = new Script("work()");

function briefly<Result>(work: () => Result): Result {
  sandbox.work = work;
  return callWork.runInContext(sandbox, { timeout: INLINE_MS });
}

function matchInline(query: MatchQuery): Matches | undefined {
  try {
    return matchLines(query, briefly);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ERR_SCRIPT_EXECUTION_TIMEOUT") return undefined;
    throw error;
  }
}

const sizeOf = (source: OutputSource): number => KeptOutput.with(source, ({ total }) => total);

export const output: Probe<"output"> = async function* (watch, shell, signal, ended) {
  const { commands, outputs, pacing, runtime, states } = shell;
  const command = ended ?? (await commands.find(watch.subject as string));
  const { log_capacity } = command.record;
  let { position = 0, missed_bytes = 0 } = watch.progress ?? {};
  let [isQuiet, saveAt] = [false, performance.now() + SAVE_EVERY_MS];
  try {
    while (!signal.aborted) {
      const isFinal = hasEnded(command);
      const source = outputs.sourceOf(command);
      const behind = sizeOf(source) - position;
      pacing.set(command, watch.id, behind > log_capacity * PACED_SHARE && !isFinal ? position : undefined);
      const query = {
        source,
        pattern: watch.condition.pattern,
        offset: position,
        all: Boolean(watch.repeat),
        unfinished: isFinal || isQuiet,
      };
      const matches =
        (Math.min(behind, log_capacity) <= INLINE_BYTES && matchInline(query)) ||
        (await runtime.job("output.match", query, POOL_MS));
      const { count, matched_to, total } = matches;
      // Its owner may have exported a secret since that was printed.
      const lines = matches.lines.map((line) => paintEvident(redact(line, states.secretsOf(watch.owner))));
      position = matches.next_offset;
      missed_bytes += matches.missed_bytes;
      const isWorthSaving = performance.now() > saveAt;
      if (isWorthSaving) saveAt = performance.now() + SAVE_EVERY_MS;
      yield {
        progress: { position, missed_bytes },
        isWorthSaving,
        matched_to,
        found: count > 0 ? { count, lines } : undefined,
      };

      if (isFinal && !matches.has_more) return;
      if (matches.has_more || hasEnded(command)) continue;
      const deadline = position < total && !isQuiet ? performance.now() + QUIET_MS : undefined;
      isQuiet = !(await commands.outputOf(command, total, signal, deadline));
    }
  } finally {
    pacing.set(command, watch.id);
  }
};

/** Time that the shell host did not witness, as while the machine slept, does not count. */
function silentMs({ outputs }: Shell, command: Parameters<typeof hasEnded>[0]): number {
  const source = outputs.sourceOf(command);
  const printedMs = "path" in source ? statSync(source.path, { throwIfNoEntry: false })?.mtimeMs : undefined;
  const { heard_from_ms = 0, command: shown } = command.record;
  return Date.now() - Math.max(printedMs ?? 0, Date.parse(shown.started_at), heard_from_ms, awakeSince());
}

/** A link that hangs is silent too, so another machine must confirm that nothing is on its way. */
async function isTrulySilent(shell: Shell, command: LiveCommand, idleMs: number): Promise<boolean> {
  try {
    await shell.machineOf(command.record).catchUp?.();
    return !hasEnded(command) && silentMs(shell, command) >= idleMs;
  } catch {
    await sleep(QUIET_MS);
    return false;
  }
}

export const idle: Probe<"idle"> = async function* (watch, shell, signal, ended) {
  const { commands, outputs } = shell;
  const command = ended ?? (await commands.find(watch.subject as string));
  const idleMs = watch.condition.idle_s * 1000;
  /** The size of its output at the silence that was last told. */
  let toldAt = watch.progress?.position;
  while (!signal.aborted && !hasEnded(command)) {
    const total = sizeOf(outputs.sourceOf(command));
    const quietMs = silentMs(shell, command);
    const { status, unreachable_since } = command.record.command;
    const isHeard = command.record.phase === "running" && status === "running" && !unreachable_since;
    if (!isHeard || total === toldAt) await commands.outputOf(command, total, signal);
    else if (quietMs < idleMs) await commands.changeOf(command, signal, performance.now() + idleMs - quietMs);
    else if (await isTrulySilent(shell, command, idleMs)) {
      const tail = outputs.quote(command, NOTICE_TAIL).output.trimEnd();
      const words = `It is still running, and has printed nothing for ${duration(quietMs)}.`;
      toldAt = total;
      yield { progress: { position: total }, found: tail ? once(`${words} Its last output:`, tail) : once(words) };
    }
  }
};
