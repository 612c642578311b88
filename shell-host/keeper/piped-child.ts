import { closeSync, openSync } from "node:fs";
import { Socket, type SocketConstructorOpts } from "node:net";
import type { Launch } from "../wire/messages.ts";
import {
  type Child,
  type ChildInput,
  type ChildListener,
  pipePath,
  READ_BUFFER,
  type Start,
  WIDE_PIPE_BYTES,
} from "./child.ts";
import { pipe, resizePipe, socketPair } from "./libc.ts";
import { startPlainly } from "./plain-start.ts";
import { nativeFault, startChild } from "./spawning.ts";

const MAX_REPORT_BYTES = 2 * 1024 * 1024;
const FLOOD_BYTES = 4 * 1024 * 1024;
const NOTHING = openSync("/dev/null", "r");

/** The bytes are valid only during the call. */
function reading(fd: number, writable: boolean, receive: (bytes: Buffer) => void): Socket {
  const onread = { buffer: READ_BUFFER, callback: (length: number) => receive(READ_BUFFER.subarray(0, length)) };
  return new Socket({ fd, writable, onread } as SocketConstructorOpts);
}

/** A flood gets a wider pipe, and so takes fewer turns. Not every command does, since a user's pipes share one allowance. */
function readingOutput(fd: number, { log_capacity }: Launch, receive: (bytes: Buffer) => void): Socket {
  // One read must be small beside the log, or it would overwrite what a follower has yet to see.
  let untilFlood = log_capacity > FLOOD_BYTES ? FLOOD_BYTES : 0;
  return reading(fd, false, (bytes) => {
    if (untilFlood > 0 && untilFlood <= bytes.length) resizePipe(fd, WIDE_PIPE_BYTES);
    untilFlood -= bytes.length;
    receive(bytes);
  });
}

const startNatively: Start = (launch, marker, listener) => {
  const opened: number[] = [];
  const open = (ends: [number, number]): [number, number] => {
    opened.push(...ends);
    return ends;
  };
  try {
    const [output, itsOutput] = open(pipe());
    const [itsInput = NOTHING, input] = launch.input === "pipe" ? open(pipe()) : [];
    const [channel, ...itsChannel] = launch.handover === undefined ? [] : open(socketPair());
    const theirs = [itsInput, itsOutput, itsOutput, ...itsChannel];
    const pid = startChild(launch, marker, theirs, listener.exit);
    for (const fd of opened.splice(0)) if (theirs.includes(fd)) closeSync(fd);
    return {
      pid,
      output: readingOutput(output, launch, listener.output),
      outputPath: pipePath(output),
      ...(input !== undefined && { input: new Socket({ fd: input, readable: false }), inputPath: pipePath(input) }),
      channel: channel === undefined ? undefined : reading(channel, true, listener.report),
    };
  } finally {
    for (const fd of opened) closeSync(fd);
  }
};

const start = nativeFault ? startPlainly : startNatively;

class PipeInput implements ChildInput {
  readonly paths: string[];
  readonly #socket: Socket;

  constructor(socket: Socket, path: string | undefined) {
    this.paths = path ? [path] : [];
    this.#socket = socket.on("error", () => {});
  }

  queuedBytes(): number {
    return this.#socket.writableLength;
  }

  write(bytes: Buffer): void {
    if (!this.#socket.writable) throw new Error("its input is closed");
    this.#socket.write(bytes);
  }

  end(): void {
    if (this.#socket.writable) this.#socket.destroySoon();
  }

  close(): void {
    this.#socket.destroy();
  }
}

/** A process whose stdout and stderr are one pipe, which keeps their order. */
export class PipedChild implements Child {
  readonly pid: number;
  readonly marker: string;
  readonly input: PipeInput | undefined;
  readonly outputPath: string | undefined;
  /** For as long as nobody listens. */
  onExit: ChildListener["exit"] = () => {};
  readonly #output: Socket;
  readonly #channel: Socket | undefined;
  readonly #report: Buffer[] = [];
  #reportBytes = 0;
  #listener: ChildListener | undefined;

  constructor(launch: Launch, marker: string) {
    const { pid, output, outputPath, input, inputPath, channel } = start(launch, marker, {
      output: (bytes) => this.#listener?.output(bytes),
      report: (bytes) => this.#reported(bytes),
      exit: (code, signal) => (this.#listener?.exit ?? this.onExit)(code, signal),
    });
    this.pid = pid;
    this.marker = marker;
    this.outputPath = outputPath;
    this.input = input && new PipeInput(input, inputPath);
    this.#output = output.on("error", () => {}).pause();
    this.#channel = channel?.on("error", () => {});
  }

  handOver(text: string): void {
    this.#channel?.write(text);
  }

  listen(listener: ChildListener): Socket {
    this.#listener = listener;
    return this.#output.on("error", listener.drained).on("end", listener.drained).resume();
  }

  finish(): string | undefined {
    this.input?.close();
    this.#channel?.destroy();
    return Buffer.concat(this.#report).toString() || undefined;
  }

  /** For one that was never listened to. It exits when it finds its handover closed. */
  discard(): void {
    this.finish();
    this.#output.destroy();
  }

  #reported(bytes: Buffer): void {
    if (this.#reportBytes > MAX_REPORT_BYTES) return;
    this.#reportBytes += bytes.length;
    this.#report.push(Buffer.from(bytes));
  }
}
