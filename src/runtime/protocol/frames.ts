// Bytes among the socket's lines. A frame is a NUL, which no JSON holds, its length in four bytes, and then the bytes.
import type { Readable } from "node:stream";
import { StringDecoder } from "node:string_decoder";
import { lineSplitter } from "#src/lib/lines.ts";

const MARK = 0;
const HEAD_BYTES = 5;

/** What to write for these bytes. */
export function frameOf(bytes: Uint8Array): Uint8Array[] {
  const head = Buffer.allocUnsafe(HEAD_BYTES);
  head.writeUInt32LE(bytes.length, head.writeUInt8(MARK));
  return [head, bytes];
}

/** Calls `receive` for each line and each frame. One that is longer than `max` destroys the stream. */
export function readLinesAndFrames(stream: Readable, max: number, receive: (piece: string | Buffer) => void): void {
  const decoder = new StringDecoder();
  const takeText = lineSplitter(stream, max, receive);
  /** A frame's head or body that is on its way. */
  let open: { isHead: boolean; missing: number; parts: Buffer[] } | undefined;

  stream.on("data", (chunk: Buffer) => {
    for (let at = 0; !stream.destroyed && (at < chunk.length || open?.missing === 0); ) {
      if (!open) {
        const mark = chunk.indexOf(MARK, at);
        if (mark < 0) return takeText(decoder.write(at === 0 ? chunk : chunk.subarray(at)));
        if (mark > at) takeText(decoder.write(chunk.subarray(at, mark)));
        at = mark;
        open = { isHead: true, missing: HEAD_BYTES, parts: [] };
      }
      const part = chunk.subarray(at, at + open.missing);
      at += part.length;
      open.missing -= part.length;
      open.parts.push(part);
      if (open.missing > 0) return;
      const whole = open.parts.length === 1 ? part : Buffer.concat(open.parts);
      open = open.isHead ? { isHead: false, missing: whole.readUInt32LE(1), parts: [] } : undefined;
      if (!open) receive(whole);
      else if (open.missing > max) stream.destroy(new Error(`a frame is longer than ${max} bytes`));
    }
  });
}
