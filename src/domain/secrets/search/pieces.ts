// Which part of a secret gives it away when it is printed alone. The words in one, as in a URL, turn up in any text.

export const MIN_PIECE_BYTES = 12;
const MIN_RANDOM_BYTES = 6;

const WORDS_OR_NUMBER = /^(?:[a-z]*(?:[A-Z][a-z]{2,})*|[A-Z]+)\d*$/;
const UNPRONOUNCEABLE = /[^aeiouy\d]{5}/i;
const MAX_WORD_CHARS = 15;
/** A JWT's header and claims, which other tokens have too. */
const PUBLIC_PART = /eyJ[\w-]+\./g;

const isOrdinary = (run: string): boolean =>
  WORDS_OR_NUMBER.test(run) && !(run.length > MAX_WORD_CHARS && UNPRONOUNCEABLE.test(run));

/** How many random bytes come before each position. A repeat or a sequence, as in `0000` or `abcdef`, has none. */
export function randomBefore(secret: Buffer): Uint32Array {
  const text = secret.toString("latin1").replace(PUBLIC_PART, (part) => " ".repeat(part.length));
  // Signs among letters are a password's. Those that part words, paths and queries are not.
  const random = text.replace(/[A-Za-z\d!#$%*^]+|./gs, (run) =>
    /[A-Za-z]/.test(run) && !isOrdinary(run) ? run : " ".repeat(run.length),
  );
  const counts = new Uint32Array(secret.length + 1);
  const follows = (at: number): boolean => [0, 1].includes((secret[at] as number) - (secret[at - 1] as number));
  for (let at = 0; at < secret.length; at++) {
    const isSequence = follows(at) && (follows(at - 1) || follows(at + 1));
    counts[at + 1] = (counts[at] as number) + Number(random[at] !== " " && !isSequence);
  }
  return counts;
}

/** Whether to mask this stretch of a secret, given its `randomBefore`. */
export function givesAway(random: Uint32Array, from: number, to: number): boolean {
  if (to - from === random.length - 1) return true;
  return to - from >= MIN_PIECE_BYTES && (random[to] as number) - (random[from] as number) >= MIN_RANDOM_BYTES;
}
