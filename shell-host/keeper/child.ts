import { fstatSync } from "node:fs";
import type { Socket } from "node:net";
import type { Readable } from "node:stream";
import { COMMAND_MARKER } from "#src/runtime/protocol/callers.ts";
import type { Launch } from "../wire/messages.ts";

export interface ChildListener {
  /** The bytes are valid only during the call. */
  output(bytes: Buffer): void;
  /** Nothing holds the output open any more. */
  drained(): void;
  /** `signal` is 0 where it exited by itself. */
  exit(code: number, signal: number): void;
}

export interface ChildInput {
  /** What a descriptor that reads this input links to. */
  paths: string[];
  queuedBytes(): number;
  write(bytes: Buffer): void;
  end(): void;
  echoes?(): boolean | undefined;
  resize?(columns: number, rows: number): void;
}

/** A process on pipes or on a pty. */
export interface Child {
  pid: number;
  marker: string;
  input?: ChildInput;
  /** What a descriptor of its output pipe links to. */
  outputPath?: string;
  handOver?(text: string): void;
  /** Starts reading, and returns what pauses and resumes that. */
  listen(listener: ChildListener): Pick<Readable, "pause" | "resume">;
  /** Called once it has exited. Returns what it wrote on descriptor 3. */
  finish(): string | undefined;
}

/** Starts a process whose stdout and stderr are one pipe. `channel` is its descriptor 3, on which it may `report`. */
export type Start = (
  launch: Launch,
  marker: string,
  listener: Omit<ChildListener, "drained"> & { report(bytes: Buffer): void },
) => { pid: number; output: Socket; outputPath?: string; input?: Socket; inputPath?: string; channel?: Socket };

export const pipePath = (end: number): string => `pipe:[${fstatSync(end).ino}]`;

const TERMINAL = /^\/dev\/(pts\/\d+|ttys?\d+)$/;

/** Those such as GPG_TTY, through which a program would reach the caller's terminal. */
export function terminalVariables({ env }: Launch): string[] {
  return Object.keys(env).filter((name) => /^\w*TTY\w*$/.test(name) && TERMINAL.test(env[name] as string));
}

export function environmentOf(launch: Launch, marker: string): Launch["env"] {
  const env: Launch["env"] = { ...launch.env, [COMMAND_MARKER]: marker };
  for (const name of terminalVariables(launch)) delete env[name];
  return env;
}

export const WIDE_PIPE_BYTES = 256 * 1024;

/**
 * Shared by all reads. It is larger than a pipe, so a read is always short, after which libuv moves on to the next
 * command instead of reading on: a flood gets one turn like any other.
 */
export const READ_BUFFER = Buffer.allocUnsafeSlow(WIDE_PIPE_BYTES + 1);
