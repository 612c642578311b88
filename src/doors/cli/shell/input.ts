import { fstatSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { Command } from "#src/domain/commands/types.ts";
import type { Client } from "#src/doors/client/client.ts";
import { isRefusal } from "#src/lib/errors.ts";

/** Ctrl-] */
const DETACH_KEY = 0x1d;
const RETRY_MS = 50;
/** Leaves the alternate screen, shows the cursor, and ends colours, bracketed paste and mouse reports. */
const RESET_TERMINAL = "\x1B7\x1B[?1049l\x1B8\x1B[?25h\x1B[0m\x1B[?2004l\x1B[?1000l\x1B[?1002l\x1B[?1006l";

export function isStdinRedirected(): boolean {
  return !fstatSync(0).isCharacterDevice();
}

export function terminalSize(): { columns: number; rows: number } | undefined {
  const { columns, rows } = process.stdout;
  return columns && rows ? { columns, rows } : undefined;
}

/** Waits while the command is slow to read. */
async function send(client: Client, id: string, bytes: Buffer, eof: boolean): Promise<void> {
  for (;;) {
    try {
      await client.call("command_input", { id, data: bytes.toString("base64"), eof });
      return;
    } catch (error) {
      if (!isRefusal(error, 429)) throw error;
      await sleep(RETRY_MS);
    }
  }
}

/**
 * Connects this process's stdin to a command: key by key if both have terminals, until `onDetach`. With `closes`, the
 * end of our input ends the command's. Returns what disconnects it.
 */
export function connectInput(client: Client, { id, pty }: Command, closes: boolean, onDetach: () => void): () => void {
  const { stdin, stdout } = process;
  const isRaw = Boolean(pty && stdin.isTTY);
  const resize = (): void => {
    const size = terminalSize();
    if (pty && size) client.call("command_resize", { id, ...size }).catch(() => {});
  };

  async function forward(): Promise<void> {
    let hasSent = false;
    for await (const bytes of stdin.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
      const detachAt = isRaw ? bytes.indexOf(DETACH_KEY) : -1;
      if (detachAt !== 0) await send(client, id, detachAt < 0 ? bytes : bytes.subarray(0, detachAt), false);
      hasSent = true;
      if (detachAt < 0) continue;
      stdout.write(RESET_TERMINAL);
      return onDetach();
    }
    // A terminal's input ends only when its window is closed, which must leave the command be.
    if (closes && !isRaw && (hasSent || !pty)) await send(client, id, Buffer.alloc(0), true);
  }

  if (isRaw) stdin.setRawMode(true);
  resize();
  stdout.on("resize", resize);
  // It fails when the command takes no more input, and then its output tells the rest.
  forward().catch(() => {});
  return () => {
    stdout.off("resize", resize);
    if (isRaw && !stdin.destroyed) stdin.setRawMode(false);
    stdin.destroy();
  };
}
