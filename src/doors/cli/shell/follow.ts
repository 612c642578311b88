import { setTimeout as sleep } from "node:timers/promises";
import type { Command, CommandBytes } from "#src/domain/commands/types.ts";
import { cleanCut } from "#src/domain/output/fit.ts";
import { KeptOutput, type Stretch } from "#src/domain/output/kept.ts";
import { render } from "#src/domain/output/render.ts";
import type { Client } from "#src/doors/client/client.ts";
import { Refusal } from "#src/lib/errors.ts";
import { drained, printNote, printText } from "../terminal/output.ts";

export const LONG_POLL_S = 3600;
const READ_BYTES = 256 * 1024;
/** A flood is taken in fewer, larger helpings. */
const FLOOD_BYTES = 32 * 1024;
const FLOOD_REST_MS = 10;

export interface Following {
  offset?: number;
  /** False stops at what has been printed so far. */
  follow?: boolean;
  paced?: boolean;
  signal?: AbortSignal;
  onDropped?(bytes: number): void;
}

export const printRaw = (bytes: Buffer): Promise<unknown> => new Promise((done) => process.stdout.write(bytes, done));

/** Prints output as plain text. A character or sequence that is cut short waits for its rest. */
export function renderingPrinter(): (bytes: Buffer, isLast: boolean) => void {
  let held: Buffer = Buffer.alloc(0);
  return (bytes, isLast) => {
    const all = Buffer.concat([held, bytes]);
    const end = isLast ? all.length : cleanCut(all, all.length);
    printText(render(all.subarray(0, end)));
    held = all.subarray(end);
  };
}

/** The output of one reply. Reading the log in place spares the daemon from carrying a flood. */
function* stretchesOf(reply: CommandBytes, from: number, room: Buffer): Generator<Stretch> {
  const { log, data, next_offset, omitted_bytes } = reply;
  if (!log) yield { offset: from + omitted_bytes, bytes: Buffer.from(data, "base64") };
  for (let at = from; log && at < next_offset; ) {
    const stretch = KeptOutput.with(log, (kept) => kept.read(at, Math.min(room.length, next_offset - at), room));
    if (stretch.offset + stretch.bytes.length <= at) throw new Refusal(410, "its output was cleared while it was read");
    at = stretch.offset + stretch.bytes.length;
    yield stretch;
  }
}

/** Lends a command's output to `print`, piece by piece, and resolves to the command as it stood after the last. */
export async function followOutput(
  client: Client,
  id: string,
  print: (bytes: Buffer, isLast: boolean) => unknown,
  { offset = 0, follow = true, paced = false, signal, onDropped }: Following = {},
): Promise<Command> {
  const room = Buffer.allocUnsafe(READ_BYTES);
  for (let at = offset; ; ) {
    const from = at;
    const input = { id, offset: from, wait_s: follow ? LONG_POLL_S : 0, paced, in_place: true };
    const reply = await client.call("command_output", input, { signal });
    for (const { offset: start, bytes } of stretchesOf(reply, from, room)) {
      if (start > at) printNote(`\nwakeful: ${start - at} bytes were dropped here by shell.max_output_mb`);
      onDropped?.(start - at);
      await print(bytes, false);
      at = start + bytes.length;
      await drained();
    }
    if (reply.ended_at !== null || !follow) {
      print(Buffer.alloc(0), true);
      return reply;
    }
    if (at - from >= FLOOD_BYTES) await sleep(FLOOD_REST_MS);
  }
}
