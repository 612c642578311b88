// An agent that copies or moves a line with a masked secret would write the mask, and its code would fail far from the cause.
import type { Message } from "#src/domain/sessions/transcript.ts";
import { Refusal } from "#src/lib/errors.ts";

/** A mask, with the name before it on its line, which tells a copy from the same word in the agent's own text. */
const NAMED_MASK = /(?:\b([A-Za-z_]\w{0,80})[^\w\n]{1,20})?(\[redacted\]\**|\[redact\])/g;
const PROSE = /\.(?:md|log)$/;

/** What comes before each mask that stood for a secret. The padded ones are those of a command's output. */
function namesMaskedIn(messages: readonly Message[]): Set<string | undefined> {
  const results = messages.flatMap((message) => (message.role === "user" ? message.results : []));
  const masks = results.flatMap(({ text, seen = [] }) => {
    const all = text.includes("[redact") ? [...text.matchAll(NAMED_MASK)] : [];
    return seen.some(({ masked }) => masked) ? all : all.filter(([, , mask]) => mask !== "[redacted]");
  });
  return new Set(masks.map(([, name]) => name));
}

export function assertNoMaskCopied(messages: readonly Message[], before: string, after: string, label: string): void {
  if (!after.includes("[redact") || PROSE.test(label)) return;
  const had = new Set(Array.from(before.matchAll(NAMED_MASK), ([, name]) => name));
  const masked = namesMaskedIn(messages);
  const copy = [...after.matchAll(NAMED_MASK)].find(([, name]) => masked.has(name) && !had.has(name));
  if (!copy) return;
  const line = after.slice(0, copy.index).split("\n").length;
  const remedy = "refer to the secret by its variable, make a value up, or copy it with a command such as cp or sed";
  throw new Refusal(409, `line ${line} of ${label} would hold a mask in place of the secret that it hid; ${remedy}`);
}
