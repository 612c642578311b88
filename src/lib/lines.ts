import type { Readable } from "node:stream";

/** Returns what takes a stream's text, and calls `onLine` for each whole line. One past `maxChars` destroys the stream. */
export function lineSplitter(
  stream: Readable,
  maxChars: number,
  onLine: (line: string) => void,
): (chunk: string) => void {
  let partial = "";
  return (chunk) => {
    const lines = chunk.split("\n");
    lines[0] = partial + lines[0];
    partial = lines.pop() ?? "";
    for (const line of lines) onLine(line);
    if (partial.length > maxChars) stream.destroy(new Error(`a line is longer than ${maxChars} characters`));
  };
}

export function readLines(stream: Readable, maxChars: number, onLine: (line: string) => void): void {
  stream.setEncoding("utf8").on("data", lineSplitter(stream, maxChars, onLine));
}
