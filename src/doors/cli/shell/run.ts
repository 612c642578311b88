import { constants } from "node:os";
import type { Command, CommandWithOutput } from "#src/domain/commands/types.ts";
import type { Client } from "#src/doors/client/client.ts";
import { Refusal } from "#src/lib/errors.ts";
import { shellWord } from "#src/lib/shell-words.ts";
import { installedService } from "#src/runtime/install/service.ts";
import { printEither, printJson, printNote } from "../terminal/output.ts";
import type { Invocation } from "../verb.ts";
import { followOutput, printRaw } from "./follow.ts";
import { connectInput, isStdinRedirected, terminalSize } from "./input.ts";
import { showState } from "./show.ts";

export const EXIT_TIMED_OUT = 124;
export const EXIT_INDETERMINATE = 125;
const EXIT_BY_SIGNAL = 128;
export const FOREVER_S = 1e9;
/** About a few screens. */
const REPLAYED_BYTES = 16 * 1024;

export interface RunFlags {
  detach?: boolean;
  keep_stdin?: boolean;
}

export function exitCodeOf({ status, exit_code, signal }: Command): number {
  if (status === "timed_out") return EXIT_TIMED_OUT;
  if (status === "indeterminate") return EXIT_INDETERMINATE;
  const number = constants.signals[signal as NodeJS.Signals];
  return number ? EXIT_BY_SIGNAL + number : (exit_code ?? 1);
}

/** Shows a command until it ends, with our input connected to it if `input` says how. Returns our exit code. */
async function stayWith(
  client: Client,
  command: Command,
  { json, input, offset, paced }: { json: boolean; input?: "closing" | "lasting"; offset?: number; paced?: boolean },
): Promise<number> {
  const { id } = command;
  const detached = new AbortController();
  const { signal } = detached;
  const disconnect = input && connectInput(client, command, input === "closing", () => detached.abort());
  let droppedBytes = 0;
  if (paced) client.call("command_hold", { id }, { signal }).catch(() => {});
  let last: Command | undefined;
  try {
    last = await followOutput(client, id, json ? () => {} : printRaw, {
      offset: json ? Number.MAX_SAFE_INTEGER : offset,
      paced,
      signal,
      onDropped: (bytes) => {
        droppedBytes += bytes;
      },
    });
  } catch (error) {
    if (!signal.aborted) throw error;
  } finally {
    disconnect?.();
  }
  if (signal.aborted) {
    printNote(`\nDetached. Come back with: wakeful shell attach ${id}`);
    return 0;
  }

  if (last?.retried_as) {
    if (!json) printNote(`wakeful: ${showState(last)}`);
    const next = await client.call("shell_read", { id: last.retried_as, tail: 0 });
    return stayWith(client, next, { json, paced, input: next.pty ? input : undefined });
  }

  const ended = (await client.call("shell_wait", { id, timeout_s: FOREVER_S })) as CommandWithOutput;
  if (json) printJson(ended);
  else if (ended.terminated || ended.signal || ended.note) printNote(`wakeful: ${showState(ended)}`);
  // Whoever reads our output must not take a part of it for the whole.
  return exitCodeOf(ended) || Number(Boolean(paced) && droppedBytes > 0);
}

/** For `"$(cat job.sh)"`. A carriage return is kept as the user's own text unless the first line ends in one. */
function asSaved(script: string): string {
  const text = script.replace(/^\uFEFF/, "");
  return /^[^\n]*\r(\n|$)/.test(text) ? text.replace(/\r(?=\n|$)/g, "") : text;
}

export async function run({ client, input, json }: Invocation<"command_start", RunFlags>): Promise<number> {
  const { detach, keep_stdin, command: words, ...options } = input;
  // Node has replaced the bytes that are not UTF-8, so the command would not be the one that was typed.
  const garbled = [...words, options.cwd].find((word) => word?.includes("\uFFFD"));
  if (garbled) {
    throw new Refusal(
      422,
      `${garbled} is not UTF-8; give the command as one bash line, and write the byte as $'\\xe9'`,
    );
  }
  const isInteractive = Boolean(options.pty || keep_stdin);
  const takesInput = isInteractive || (!detach && isStdinRedirected());
  const paced = !detach && !json;
  const starting = client.call("command_start", {
    ...options,
    command: words.length === 1 ? asSaved(words[0] as string) : words,
    size: options.pty ? terminalSize() : undefined,
    stdin: takesInput ? "open" : "empty",
    notice_prompts: isInteractive,
    paced,
  });

  if (detach) {
    const command = await starting;
    printEither(json, command, command.id);
    const hint = command.group ? `shell wait --group ${shellWord(command.group)}` : `shell read ${command.id} -f`;
    if (!json && command.note) printNote(`Note: ${command.note}.`);
    if (!json) printNote(`Follow it with: wakeful ${hint}`);
    if (!installedService(client.home) && command.status !== "queued") {
      printNote("After a reboot it is reported only when the daemon next starts; wakeful daemon install sees to that.");
    }
    return 0;
  }

  let interrupts = 0;
  process.on("SIGINT", () => {
    const signal = interrupts++ === 0 ? "SIGINT" : "SIGKILL";
    starting.then(({ id }) => client.call("shell_kill", { id, signal })).catch(() => {});
  });
  const command = await starting;
  if (command.status === "queued" && !json && process.stderr.isTTY)
    printNote(`wakeful: ${command.id} is queued${command.note ? `; ${command.note}` : ""}.`);
  return stayWith(client, command, { json, paced, input: takesInput ? "closing" : undefined });
}

export async function attach({ client, input: { id }, json }: Invocation<"command_output", object>): Promise<number> {
  const command = await client.call("command_output", { id, offset: Number.MAX_SAFE_INTEGER });
  if (!command.ended_at && process.stdin.isTTY) printNote(`Attached. ${command.pty ? "Ctrl-]" : "Ctrl-C"} detaches.`);
  const offset = Math.max(0, command.total_bytes - REPLAYED_BYTES);
  return stayWith(client, command, { json, offset, input: command.ended_at ? undefined : "lasting" });
}
