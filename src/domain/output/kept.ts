import { closeSync, existsSync, fstatSync, openSync, readSync } from "node:fs";
import type { OutputSource } from "#src/domain/commands/types.ts";

/** Three doubles follow a log that is full: the size of its head, the oldest offset left in its ring, and the total. */
export const TRAILER_BYTES = 24;

export interface Stretch {
  offset: number;
  bytes: Buffer;
}

/** What is kept of a command's output, by absolute offset: all of it, or its head and its newest part. */
export class KeptOutput {
  /** As it was when this was opened. */
  readonly total: number;
  /** The cap dropped the bytes from `gapStart` up to `gapEnd`. */
  readonly gapStart: number = 0;
  readonly gapEnd: number = 0;
  readonly #bytes: Buffer = Buffer.alloc(0);
  readonly #fd: number | undefined;
  readonly #capacity: number = 0;

  /** Gives `use` a view that is valid during the call. */
  static with<Result>(source: OutputSource, use: (kept: KeptOutput) => Result): Result {
    const kept = new KeptOutput(source);
    try {
      // Looked for once the total is fixed: the copy is made before the first secret is written.
      if ("path" in source && source.masked && existsSync(source.masked)) {
        return KeptOutput.with({ path: source.masked, capacity: source.capacity }, use);
      }
      return use(kept);
    } finally {
      if (kept.#fd !== undefined) closeSync(kept.#fd);
    }
  }

  private constructor(source: OutputSource) {
    if ("bytes" in source) {
      this.#bytes = Buffer.from(source.bytes.buffer, source.bytes.byteOffset, source.bytes.length);
      this.total = source.bytes.length;
      return;
    }
    this.#fd = openIfPresent(source.path);
    this.#capacity = source.capacity;
    const size = this.#fd === undefined ? 0 : Math.min(fstatSync(this.#fd).size, source.capacity);
    [this.gapStart = 0, this.gapEnd = 0, this.total = size] = size === source.capacity ? this.#trailer() : [];
  }

  get dropped(): number {
    return this.gapEnd - this.gapStart;
  }

  /** Up to `length` bytes in a row, from `offset` or else from the first kept byte after it. They may lie in `room`. */
  read(offset: number, length: number, room?: Buffer): Stretch {
    const start = Math.min(this.total, offset >= this.gapStart ? Math.max(offset, this.gapEnd) : offset);
    const end = Math.min(start + length, start < this.gapStart ? this.gapStart : this.total);
    if (this.#fd === undefined) return { offset: start, bytes: this.#bytes.subarray(start, end) };

    const bytes = room?.subarray(0, end - start) ?? Buffer.allocUnsafe(end - start);
    const ring = this.#capacity - this.gapStart;
    for (let at = start; at < end; ) {
      const position = at < this.gapStart ? at : this.gapStart + ((at - this.gapStart) % ring);
      const count = readSync(this.#fd, bytes, at - start, Math.min(end - at, this.#capacity - position), position);
      if (count === 0) return { offset: start, bytes: bytes.subarray(0, at - start) };
      at += count;
    }
    // The keeper may have come round and overwritten some of it meanwhile.
    const [head = 0, oldest = 0] = this.#trailer();
    if (end <= head || start >= oldest) return { offset: start, bytes };
    if (start < head) return { offset: start, bytes: bytes.subarray(0, head - start) };
    return { offset: Math.min(oldest, end), bytes: bytes.subarray(oldest - start) };
  }

  /** Up to `length` of the newest bytes, none from before `from`. */
  readEnd(from: number, length: number): Stretch {
    const start = Math.max(from, this.total - length, this.gapEnd);
    return this.read(start, this.total - start);
  }

  #trailer(): number[] {
    const trailer = new Float64Array(3);
    return readSync(this.#fd as number, trailer, 0, TRAILER_BYTES, this.#capacity) === TRAILER_BYTES
      ? [...trailer]
      : [];
  }
}

function openIfPresent(path: string): number | undefined {
  try {
    return openSync(path, "r");
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") return undefined;
    throw error;
  }
}
