// Masks secrets in a command's output. A mask is as long as its secret, so offsets stay the same.
import { type Found, isBlank } from "./extent.ts";
import { merged, type SecretFinder } from "./finder.ts";

const ESCAPE = 0x1b;
export const MASK = "[redacted]";
/** For a secret that is shorter than that. */
const SHORT_MASK = "[redact]";
const FILLER = 0x2a;
/** Room for each character of a secret to have a colour of its own, up to a limit. */
const COLOUR_BYTES_PER_CHARACTER = 32;
const MAX_COLOUR_BYTES = 4096;

/** The end of the colour code, such as `ESC[1;31m` or `ESC[K`, that begins at `at`. Without one, `at`. */
function endOfColour(bytes: Buffer, at: number): number {
  if (bytes[at] !== ESCAPE || bytes[at + 1] !== 0x5b) return at;
  for (let end = at + 2; end < bytes.length; end++) {
    const byte = bytes[end] as number;
    if (byte === 0x6d || byte === 0x4b) return end + 1;
    if (byte < 0x30 || byte > 0x3b) break;
  }
  return at;
}

/** Whether any run of colour codes stands between two bytes that follow each other in a secret. Few do. */
function mayBreakSecret(bytes: Buffer, pairs: Uint8Array): boolean {
  for (let at = bytes.indexOf(ESCAPE, 1); at >= 0; ) {
    let end = at;
    for (let next = endOfColour(bytes, end); next > end; next = endOfColour(bytes, end)) end = next;
    if (end > at && end < bytes.length && pairs[((bytes[at - 1] as number) << 8) | (bytes[end] as number)]) return true;
    at = bytes.indexOf(ESCAPE, Math.max(end, at + 1));
  }
  return false;
}

/** Reused, since this runs for each read. `places` has the position in the original of each byte of `plain`. */
let [plain, places] = [Buffer.alloc(0), new Uint32Array(0)];

/** A secret that colour codes break up, as `grep --color` does, comes with the position of each of its bytes. */
interface Hit extends Found {
  places?: Uint32Array;
}

export function findThroughColours(finder: SecretFinder, bytes: Buffer): Hit[] {
  // What looks like a code may end in a secret's first character, so the bytes as they are count too.
  const whole = finder.findIn(bytes);
  if (!bytes.includes(ESCAPE) || !mayBreakSecret(bytes, finder.pairs)) return whole;
  if (plain.length < bytes.length) [plain, places] = [Buffer.alloc(bytes.length), new Uint32Array(bytes.length)];
  const [text, origins] = [plain, places];
  let length = 0;
  for (let at = 0; at < bytes.length; ) {
    const byte = bytes[at] as number;
    const end = byte === ESCAPE ? endOfColour(bytes, at) : at;
    if (end > at) at = end;
    else {
      text[length] = byte;
      origins[length++] = at++;
    }
  }
  const broken = finder.findIn(text.subarray(0, length)).map(({ start, end }) => ({
    start: origins[start] as number,
    end: (origins[end - 1] as number) + 1,
    places: origins.slice(start, end),
  }));
  return [...whole, ...broken];
}

/** How far from one byte of a secret another may lie. */
export function reachOf({ longest }: SecretFinder): number {
  return longest + Math.min(longest * COLOUR_BYTES_PER_CHARACTER, MAX_COLOUR_BYTES);
}

/** The same hit in bytes that have `count` more before them. */
export function shifted({ start, end, places }: Hit, count: number): Hit {
  return { start: start + count, end: end + count, places: places?.map((place) => place + count) };
}

/** Where a hit's own bytes are. A wrapped one leaves its line breaks as they are. */
function placesOf(bytes: Buffer, { start, end, places }: Hit): Uint32Array {
  const all = places ?? new Uint32Array(end - start).map((_, index) => start + index);
  return bytes.subarray(start, end).includes("\n") ? all.filter((place) => !isBlank(bytes[place])) : all;
}

export function paint(bytes: Buffer, hits: Hit[]): void {
  for (const { start, parts } of merged(hits)) {
    // The first goes on last, so that secrets which overlap show as one mask.
    for (const part of parts.reverse()) {
      const places = placesOf(bytes, part);
      const mask = part.start > start ? "" : places.length < MASK.length ? SHORT_MASK : MASK;
      for (const [index, place] of places.entries()) bytes[place] = mask.charCodeAt(index) || FILLER;
    }
  }
}

/** The bytes themselves if they hold no secret, or else a masked copy. */
export function painted(finder: SecretFinder, bytes: Buffer): Buffer {
  const hits = findThroughColours(finder, bytes);
  if (hits.length === 0) return bytes;
  const copy = Buffer.from(bytes);
  paint(copy, hits);
  return copy;
}
