import { closeSync, readSync, writeSync } from "node:fs";
import { ReadStream } from "node:tty";
import { afterShell } from "../wire/bash.ts";
import type { Launch, Terminal } from "../wire/messages.ts";
import { type Child, type ChildInput, type ChildListener, READ_BUFFER, terminalVariables } from "./child.ts";
import { openPty, resizePty, terminalEchoes } from "./libc.ts";
import { nativeFault, startChild } from "./spawning.ts";

const RETRY_WRITE_MS = 10;
const CURSOR_QUERY = "\x1B[6n";
const END_OF_FILE = 4;
const NEWLINES = [10, 13];
/** More than a pty holds, so that a leftover process cannot keep the last read going. */
const MAX_FINAL_READS = 64;

/** A process with a terminal of its own. */
export class PtyChild implements Child, ChildInput {
  readonly pid: number;
  readonly marker: string;
  readonly input: ChildInput = this;
  readonly paths: string[];
  readonly #master: number;
  /** Held so that the terminal stays up until the exit, whatever the program closes. */
  readonly #slave: number;
  readonly #stream: ReadStream;
  #listener: ChildListener | undefined;
  #queue: Buffer = Buffer.alloc(0);
  #retry: NodeJS.Timeout | undefined;
  #atLineStart = true;
  #closed = false;
  #cursorReport: Buffer | undefined;

  constructor(launch: Launch, marker: string, { columns, rows, is_unattended }: Terminal) {
    if (nativeFault) throw new Error(nativeFault);
    const { master, slave, path } = openPty(columns, rows);
    // A session's leader takes the first terminal that it opens as its controlling one.
    const first = [`: <>${path}`, ...terminalVariables(launch).map((name) => `export ${name}=${path}`)];
    try {
      this.pid = startChild(
        { ...launch, argv: afterShell(first, launch.argv) },
        marker,
        [slave, slave, slave],
        (code, signal) => {
          this.#close();
          this.#listener?.exit(code, signal);
        },
      );
    } catch (error) {
      closeSync(master);
      closeSync(slave);
      throw error;
    }
    this.marker = marker;
    this.paths = [path, "/dev/tty"];
    this.#master = master;
    this.#slave = slave;
    this.#stream = new ReadStream(master).on("error", () => {});
    this.#cursorReport = is_unattended ? Buffer.from(`\x1B[${rows};${columns}R`) : undefined;
  }

  listen(listener: ChildListener): ReadStream {
    this.#listener = listener;
    return this.#stream.on("data", (bytes: Buffer) => {
      if (this.#cursorReport && this.#queue.length === 0 && bytes.includes(CURSOR_QUERY))
        this.#enqueue(this.#cursorReport);
      listener.output(bytes);
    });
  }

  finish(): undefined {}

  queuedBytes(): number {
    return this.#queue.length;
  }

  echoes(): boolean | undefined {
    return terminalEchoes(this.#slave);
  }

  write(bytes: Buffer): void {
    this.#atLineStart = NEWLINES.includes(bytes.at(-1) ?? 0);
    this.#enqueue(bytes);
  }

  /** In the middle of a line, the first Ctrl-D only sends that line. */
  end(): void {
    this.write(Buffer.alloc(this.#atLineStart ? 1 : 2, END_OF_FILE));
    this.#atLineStart = true;
  }

  /** Only a real terminal asks for this, and it answers for itself. */
  resize(columns: number, rows: number): void {
    this.#cursorReport = undefined;
    if (!this.#closed) resizePty(this.#master, columns, rows);
  }

  #enqueue(bytes: Buffer): void {
    this.#queue = Buffer.concat([this.#queue, bytes]);
    this.#flush();
  }

  #flush(): void {
    clearTimeout(this.#retry);
    if (this.#closed) return;
    try {
      while (this.#queue.length > 0) this.#queue = this.#queue.subarray(writeSync(this.#master, this.#queue));
    } catch {
      this.#retry = setTimeout(() => this.#flush(), RETRY_WRITE_MS);
    }
  }

  #close(): void {
    this.#closed = true;
    // Reading emits whatever a paused stream still buffers.
    while (this.#stream.read() !== null);
    try {
      for (let reads = 0; reads < MAX_FINAL_READS && !this.#stream.destroyed; reads++) {
        this.#listener?.output(READ_BUFFER.subarray(0, readSync(this.#master, READ_BUFFER)));
      }
    } catch {
      // It is empty.
    }
    this.#stream.destroy();
    closeSync(this.#slave);
    this.#listener?.drained();
  }
}
