import { BoundedMap } from "#src/lib/bounded-map.ts";
import { encodingsOf } from "./encodings.ts";
import { extentAt, type Found, type Gram } from "./extent.ts";
import { MIN_PIECE_BYTES, randomBefore } from "./pieces.ts";

/** Anything shorter is a placeholder such as `ollama`, or turns up in ordinary text. */
export const MIN_SECRET_CHARS = 8;
const GRAM_BYTES = 4;
const FILTER_WORDS = 1 << 14;
const MAX_CACHED = 16;

/** Its top 14 bits name a word of the filter, and its lowest five a bit. The figures are written out, for speed. */
function hashAt(view: DataView, at: number): number {
  return Math.imul(view.getInt32(at | 0, true), 0x7feb352d);
}

/** Odd if the filter knows the four bytes at `at`. */
function probe(view: DataView, filter: Int32Array, at: number): number {
  const hash = hashAt(view, at);
  return (filter[hash >>> 18] as number) >> hash;
}

/** In a secret or a piece, the four bytes that lie two further on or two back are a secret's as well. */
function isSuspect(view: DataView, filter: Int32Array, at: number): boolean {
  if ((probe(view, filter, at) & 1) === 0) return false;
  if (at < 2 || at + 6 > view.byteLength) return true;
  return ((probe(view, filter, at - 2) | probe(view, filter, at + 2)) & 1) === 1;
}

/** The first suspect sample from `from` on, or -1. Nearly all time goes here, so it tests four samples with one branch. */
function nextSuspect(view: DataView, filter: Int32Array, from: number, step: number): number {
  const last = (view.byteLength - 4) | 0;
  const lastOfFour = (last - 3 * step) | 0;
  for (let at = from | 0; at <= last; ) {
    for (; at <= lastOfFour; at = (at + 4 * step) | 0) {
      const two = probe(view, filter, at) | probe(view, filter, at + step);
      if ((two | probe(view, filter, at + 2 * step) | probe(view, filter, at + 3 * step)) & 1) break;
    }
    for (const end = Math.min(at + 3 * step, last) | 0; at <= end; at = (at + step) | 0) {
      if (isSuspect(view, filter, at)) return at;
    }
  }
  return -1;
}

const viewOf = (bytes: Buffer): DataView => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);

const finders = new BoundedMap<string, SecretFinder>(MAX_CACHED);

/**
 * Finds any number of secrets, and the pieces that give one away, in one pass. It reads four bytes at every so many, a
 * step short enough that one such sample falls within any of them, and looks closer only where a secret has those four.
 */
export class SecretFinder {
  longest = 0;
  readonly #step: number;
  readonly #filter = new Int32Array(FILTER_WORDS);
  readonly #grams = new Map<number, Gram[]>();
  readonly #secrets: Buffer[] = [];
  #pairs: Uint8Array | undefined;

  /** One command after another has the same secrets. */
  static of(secrets: readonly string[]): SecretFinder {
    const key = secrets.join("\0");
    const finder = finders.get(key) ?? new SecretFinder(secrets);
    finders.set(key, finder);
    return finder;
  }

  private constructor(secrets: readonly string[]) {
    const plain = new Set(secrets.filter((text) => Buffer.byteLength(text) >= MIN_SECRET_CHARS));
    // Where a line is wrapped, only half of a secret may be in one piece.
    const halves = [...plain].map((text) => Math.max(MIN_SECRET_CHARS, Math.ceil(Buffer.byteLength(text) / 2)));
    this.#step = halves.reduce((least, half) => Math.min(least, half), MIN_PIECE_BYTES) - GRAM_BYTES + 1;
    for (const text of new Set([...plain, ...[...plain].flatMap(encodingsOf)])) {
      const secret = Buffer.from(text);
      this.#secrets.push(secret);
      this.longest = Math.max(this.longest, secret.length);
      // An encoded one is sought only whole, which keeps the filter thin.
      this.#index(secret, plain.has(text) ? randomBefore(secret) : new Uint32Array(secret.length + 1));
    }
  }

  /** A secret has a sample at each end, and a piece one near its random bytes. Words elsewhere need no closer look. */
  #index(secret: Buffer, random: Uint32Array): void {
    const view = viewOf(secret);
    const last = secret.length - GRAM_BYTES;
    for (let offset = 0; offset <= last; offset++) {
      const [from, to] = [Math.max(0, offset + GRAM_BYTES - MIN_PIECE_BYTES), offset + MIN_PIECE_BYTES];
      const isInside = offset >= this.#step && offset + this.#step <= last;
      if (isInside && random[from] === random[Math.min(to, secret.length)]) continue;
      for (const near of [offset - 2, offset, offset + 2]) {
        if (near < 0 || near > last) continue;
        const hash = hashAt(view, near);
        (this.#filter[hash >>> 18] as number) |= 1 << hash;
      }
      const [value, gram] = [view.getInt32(offset, true), { secret, random, offset }];
      if (!this.#grams.get(value)?.push(gram)) this.#grams.set(value, [gram]);
    }
  }

  /** For each two bytes, as one number, whether they follow each other in a secret. */
  get pairs(): Uint8Array {
    if (this.#pairs) return this.#pairs;
    this.#pairs = new Uint8Array(1 << 16);
    for (const secret of this.#secrets) {
      for (let at = 1; at < secret.length; at++) this.#pairs[secret.readUInt16BE(at - 1)] = 1;
    }
    return this.#pairs;
  }

  /** All of them, also those that overlap. */
  findIn(bytes: Buffer): Found[] {
    const [view, filter, step] = [viewOf(bytes), this.#filter, this.#step];
    const found: Found[] = [];
    for (let at = nextSuspect(view, filter, 0, step); at >= 0; at = nextSuspect(view, filter, at + step, step)) {
      for (const gram of this.#grams.get(view.getInt32(at, true)) ?? []) {
        const [last, start] = [found[found.length - 1], at - gram.offset];
        if (last && last.start <= start && last.end >= start + gram.secret.length) continue;
        const extent = extentAt(bytes, at, gram);
        if (extent) found.push(extent);
      }
    }
    return found;
  }
}

/** In order, with those that overlap as one. */
export function merged<Hit extends Found>(hits: Hit[]): (Found & { parts: Hit[] })[] {
  const runs: (Found & { parts: Hit[] })[] = [];
  for (const hit of hits.sort((a, b) => a.start - b.start || b.end - a.end)) {
    const run = runs.at(-1);
    if (!run || hit.start >= run.end) runs.push({ start: hit.start, end: hit.end, parts: [hit] });
    else if (hit.end > run.end) {
      run.end = hit.end;
      run.parts.push(hit);
    }
  }
  return runs;
}
