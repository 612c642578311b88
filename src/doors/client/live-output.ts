import { setTimeout as sleep } from "node:timers/promises";
import { isRefusal } from "#src/lib/errors.ts";
import type { Client } from "./client.ts";

/** Most commands are over before this, and then cost no read. */
const REFRESH_MS = 250;
const WAIT_S = 600;

/** The last lines of a command, each time that they change. */
export async function* lastLines(
  daemon: Client,
  id: string,
  tail: number,
  signal: AbortSignal,
): AsyncGenerator<string> {
  for (let offset = 0; ; ) {
    await sleep(REFRESH_MS, undefined, { signal });
    try {
      await daemon.call("command_output", { id, offset, wait_s: WAIT_S, max_bytes: 1 }, { signal });
      const { output, total_bytes, ended_at } = await daemon.call("shell_read", { id, tail }, { signal });
      if (ended_at) return;
      if (total_bytes > offset) yield output;
      offset = total_bytes;
    } catch (error) {
      // It has not started yet.
      if (!isRefusal(error, 404)) throw error;
    }
  }
}
