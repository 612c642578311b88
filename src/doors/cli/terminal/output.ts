import { once } from "node:events";
import { forTerminal } from "./style.ts";

export const EXIT_USAGE = 2;
export const EXIT_BROKEN_PIPE = 141;
const READER_CHECK_MS = 250;

export function hasColour(stream: NodeJS.WriteStream): boolean {
  return Boolean(stream.isTTY) && !process.env.NO_COLOR && process.env.TERM !== "dumb";
}

export function printText(text: string): void {
  process.stdout.write(forTerminal(text, hasColour(process.stdout)));
}

export function printLine(text: string): void {
  printText(`${text}\n`);
}

/** A remark that is no part of the verb's result. It goes to stderr. */
export function printNote(text: string): void {
  process.stderr.write(forTerminal(`${text}\n`, hasColour(process.stderr)));
}

/** JSON leaves DEL and the C1 controls as they are, and a terminal would act on them. */
export function printJsonLines(lines: string[]): void {
  const escaped = (character: string): string => `\\u00${character.charCodeAt(0).toString(16)}`;
  process.stdout.write(`${lines.join("\n").replace(/[\u007F-\u009F]/g, escaped)}\n`);
}

export function printJson(payload: unknown): void {
  printJsonLines([JSON.stringify(payload)]);
}

/** The payload under `--json`, and otherwise the line for people. */
export function printEither(json: boolean, payload: unknown, line: string): void {
  if (json) printJson(payload);
  else printLine(line);
}

/** Lets a slow reader hold back a stream, so that output does not pile up in memory. */
export async function drained(): Promise<void> {
  if (process.stdout.writableNeedDrain) await once(process.stdout, "drain");
}

/** A write fails once a reader such as `head` has left, but a follower may have nothing to write for hours. */
export function exitWhenReaderLeaves(): void {
  if (process.stdout.isTTY) return;
  const check = setInterval(() => {
    import("#src/lib/os/hang-up.ts").then(
      ({ hasHungUp }) => hasHungUp(1) && process.exit(EXIT_BROKEN_PIPE),
      () => clearInterval(check),
    );
  }, READER_CHECK_MS).unref();
}
