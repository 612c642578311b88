import { type ChildProcess, spawn } from "node:child_process";
import { closeSync, constants, openSync, realpathSync, rmSync } from "node:fs";
import { Socket, type SocketConstructorOpts } from "node:net";
import { COMMAND_MARKER } from "../../src/protocol/callers.ts";
import type { Launch } from "../wire/messages.ts";
import { type Child, type ChildInput, type ChildListener, READ_BUFFER } from "./child.ts";
import type { Fifo, Fifos } from "./fifos.ts";
import { withoutPtys } from "./pty-child.ts";

const MAX_REPORT_CHARS = 2 * 1024 * 1024;
const MAX_NUDGE_MS = 30_000;

class PipeInput implements ChildInput {
  readonly paths: string[];
  readonly #path: string;
  readonly #socket: Socket;
  #nudge: NodeJS.Timeout | undefined;

  constructor({ path, writer }: Fifo) {
    this.#path = path;
    this.paths = [realpathSync.native(path)];
    this.#socket = new Socket({ fd: writer, readable: false }).on("error", () => {});
  }

  queuedBytes(): number {
    return this.#socket.writableLength;
  }

  write(bytes: Buffer): void {
    if (!this.#socket.writable) throw new Error("its input is closed");
    this.#socket.write(bytes);
  }

  end(): void {
    if (!this.#socket.writable) return;
    this.#socket.destroySoon();
    this.#nudgeIn(20);
  }

  close(): void {
    clearTimeout(this.#nudge);
    this.#socket.destroy();
    // Never used again, since a leftover process may still be reading it.
    rmSync(this.#path, { force: true });
  }

  /** Opening /dev/stdin blocks on a FIFO that has no writer, until one comes by. */
  #nudgeIn(delayMs: number): void {
    this.#nudge = setTimeout(() => {
      try {
        closeSync(openSync(this.#path, constants.O_WRONLY | constants.O_NONBLOCK));
        this.#nudgeIn(Math.min(MAX_NUDGE_MS, delayMs * 2));
      } catch {
        // Nothing reads it any more.
      }
    }, delayMs);
  }
}

/** A process whose stdout and stderr are one pipe, which keeps their order. */
export class PipedChild implements Child {
  readonly pid: number | undefined;
  readonly marker: string;
  readonly input: PipeInput | undefined;
  readonly process: ChildProcess;
  readonly #fifos: Fifos;
  readonly #output: Fifo;
  readonly #channel: Socket | undefined;
  #report = "";

  constructor({ argv, cwd, env, input, handover }: Launch, marker: string, fifos: Fifos) {
    const output = fifos.open();
    let stdin: Fifo | undefined;
    try {
      if (input === "pipe") stdin = fifos.open();
      const [file, ...args] = withoutPtys(argv);
      this.process = spawn(file as string, args, {
        cwd,
        env: { ...env, [COMMAND_MARKER]: marker },
        detached: true,
        stdio: [stdin?.reader ?? "ignore", output.writer, output.writer, handover === undefined ? "ignore" : "pipe"],
      });
    } catch (error) {
      closeSync(output.reader);
      if (stdin) closeSync(stdin.writer);
      throw error;
    } finally {
      closeSync(output.writer);
      if (stdin) closeSync(stdin.reader);
    }
    this.pid = this.process.pid;
    this.marker = marker;
    this.input = stdin && new PipeInput(stdin);
    this.#fifos = fifos;
    this.#output = output;
    this.#channel = (this.process.stdio?.[3] as Socket | null) ?? undefined;
    this.process.on("error", () => {});
    this.#channel?.on("error", () => {});
    this.#channel?.setEncoding("utf8").on("data", (text: string) => {
      if (this.#report.length < MAX_REPORT_CHARS) this.#report += text;
    });
  }

  handOver(text: string): void {
    this.#channel?.write(text);
  }

  listen(listener: ChildListener): Socket {
    const callback = (length: number): void => listener.output(READ_BUFFER.subarray(0, length));
    const options = { fd: this.#output.reader, writable: false, onread: { buffer: READ_BUFFER, callback } };
    this.process.on("exit", listener.exit).on("error", listener.failed);
    return new Socket(options as SocketConstructorOpts)
      .on("error", listener.drained)
      .on("end", listener.drained)
      .on("close", (hadError) => hadError || this.#fifos.recycle(this.#output.path))
      .resume();
  }

  finish(): string | undefined {
    this.input?.close();
    this.#channel?.destroy();
    return this.#report || undefined;
  }

  /** For one that was never listened to. It exits when it finds its handover closed. */
  discard(): void {
    this.finish();
    closeSync(this.#output.reader);
    rmSync(this.#output.path, { force: true });
  }
}
