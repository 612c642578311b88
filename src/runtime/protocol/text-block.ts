// Many texts as one compressed block, which goes from publisher to disk to reader as it is. Its bytes are the inflated
// size in four, little-endian, and then an LZ4 block of the texts in UTF-8 with a NUL between each two.
import { isUtf8 } from "node:buffer";
import { messageOf, Refusal } from "#src/lib/errors.ts";
import { bundlePath } from "#src/runtime/install/installation.ts";

export const MAX_BLOCK_BYTES = 1024 * 1024;
export const MAX_BLOCK_TEXTS = 2000;
const SEPARATOR = "\0";
const SIZE_BYTES = 4;

type Lz4 = typeof import("lz4-napi");

/** Null where it has no binary. */
let loaded: Lz4 | null | undefined;

/** Loads it. Nothing does so before its first block, since that takes 10 ms and 5 MB. */
export function hasLz4(): boolean {
  try {
    if (loaded === undefined)
      loaded = process.getBuiltinModule("node:module").createRequire(bundlePath("package.json"))("lz4-napi");
  } catch {
    loaded = null;
  }
  return loaded !== null;
}

function lz4(): Lz4 {
  if (hasLz4()) return loaded as Lz4;
  const remedy = "install Wakeful again on this machine, with its optional dependencies";
  throw new Refusal(500, `lz4-napi, which compresses batches of events, does not load: ${remedy}`);
}

function countIn(joined: string): number {
  let count = 1;
  for (let at = joined.indexOf(SEPARATOR); at >= 0; at = joined.indexOf(SEPARATOR, at + 1)) count++;
  return count;
}

/** Spares each block the measuring of its text, and an allocation. */
let scratch: Buffer | undefined;

/** Undefined for texts that no block can hold: too many or too long, or with a NUL or half a surrogate pair. */
export function toBlock(texts: string[]): Buffer | undefined {
  const joined = texts.join(SEPARATOR);
  if (texts.length > MAX_BLOCK_TEXTS || countIn(joined) !== texts.length || !joined.isWellFormed()) return undefined;
  // With room for one more character, so that a text which is cut off shows as too long.
  scratch ??= Buffer.allocUnsafeSlow(MAX_BLOCK_BYTES + 4);
  const size = scratch.write(joined);
  return size > MAX_BLOCK_BYTES ? undefined : lz4().compressSync(scratch.subarray(0, size));
}

export function inflatedBytes(block: Uint8Array): number {
  return new DataView(block.buffer, block.byteOffset).getUint32(0, true);
}

function inflate(block: Uint8Array): Buffer {
  const { uncompressSync } = lz4();
  // LZ4 allocates the size that the block states, and fails if it holds more.
  if (block.length >= SIZE_BYTES && inflatedBytes(block) > MAX_BLOCK_BYTES)
    throw new Refusal(413, `blocks: each may inflate to ${MAX_BLOCK_BYTES} bytes`);
  try {
    return uncompressSync(block);
  } catch (error) {
    throw new Refusal(422, `blocks: one is not valid LZ4 (${messageOf(error)})`);
  }
}

/** How many texts a publisher's block holds. One that its readers could not take is refused. */
export function checkBlock(block: Uint8Array): number {
  const bytes = inflate(block);
  if (bytes.length !== inflatedBytes(block)) throw new Refusal(422, "blocks: one is shorter than it says");
  if (!isUtf8(bytes)) throw new Refusal(422, "blocks: one is not valid UTF-8");
  const count = countIn(bytes.toString("latin1"));
  if (count > MAX_BLOCK_TEXTS) throw new Refusal(413, `blocks: each may hold ${MAX_BLOCK_TEXTS} texts`);
  return count;
}

export function textsOf(block: Uint8Array): string[] {
  return inflate(block).toString().split(SEPARATOR);
}
