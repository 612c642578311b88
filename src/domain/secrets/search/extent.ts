// How far the text around a match goes on as a secret does, also where a program has wrapped the line.
import { givesAway } from "./pieces.ts";

/** The most that a line's end and the next one's indentation take. */
const MAX_BREAK_BYTES = 40;
const [TAB, NEWLINE, RETURN, SPACE] = [0x09, 0x0a, 0x0d, 0x20];

export interface Found {
  start: number;
  end: number;
}

/** A place in a secret. */
export interface Gram {
  secret: Buffer;
  random: Uint32Array;
  offset: number;
}

export const isBlank = (byte?: number): boolean =>
  byte === NEWLINE || byte === RETURN || byte === SPACE || byte === TAB;

/** The place past the line break that lies at `at`, or `at` if there is none. */
function pastBreak(bytes: Buffer, at: number, way: 1 | -1): number {
  let [past, breaks] = [at, 0];
  for (; isBlank(bytes[past]) && Math.abs(past - at) < MAX_BREAK_BYTES; past += way) {
    if (bytes[past] === NEWLINE) breaks++;
  }
  return breaks === 1 ? past : at;
}

/** The first places that differ, in the text and in the secret. A further line counts if it matches to its end or the secret's. */
function follow(bytes: Buffer, at: number, secret: Buffer, offset: number, way: 1 | -1): [number, number] {
  let reached: [number, number] | undefined;
  for (let [here, there] = [at, offset]; ; ) {
    const from = here;
    for (; secret[there] !== undefined && bytes[here] === secret[there]; there += way) here += way;
    const past = pastBreak(bytes, here, way);
    if (reached && (here === from || (past === here && secret[there] !== undefined))) return reached;
    reached = [here, there];
    if (past === here || secret[there] === undefined) return reached;
    here = past;
  }
}

/** The stretch to mask, if the text at `at` is this place of the secret and enough of it is there. */
export function extentAt(bytes: Buffer, at: number, { secret, random, offset }: Gram): Found | undefined {
  const [before, from] = follow(bytes, at - 1, secret, offset - 1, -1);
  let [end, to] = follow(bytes, at, secret, offset, 1);
  if (!givesAway(random, from + 1, to)) return undefined;
  // A piece takes no half of a character with it.
  let start = before + 1;
  for (let first = from + 1; ((secret[first] as number) & 0xc0) === 0x80; first++) start++;
  for (; ((secret[to] ?? 0) & 0xc0) === 0x80; to--) end--;
  return { start, end };
}
