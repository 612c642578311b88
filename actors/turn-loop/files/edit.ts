import type { ToolOutput } from "#src/domain/files/operations.ts";
import { plural } from "#src/lib/wording.ts";
import { assertEncodable, lineCountOf, loadText } from "./content.ts";
import { type Change, replaceText } from "./replace.ts";
import { save } from "./save.ts";
import { digestOf, unseenPart } from "./seen.ts";
import type { Target } from "./target.ts";
import { unmasked } from "./unshown.ts";
import type { Knowledge } from "./write.ts";

/** It needs no earlier read, since it changes only the text that it quotes. */
export async function editFile(
  target: Target,
  change: Change,
  { sightings, mask, assertNoMaskCopied, recording }: Knowledge,
): Promise<ToolOutput> {
  const { label, path } = target;
  const old = loadText(target);
  assertEncodable(old, change.old_string + change.new_string, label);
  const { text, count, line } = replaceText(old.text, unmasked(change, old.text, mask), label);
  assertNoMaskCopied(old.text, text, label);
  const bytes = old.encode(text);
  await recording({ path, old, bytes }, () => save(target, bytes, old.stats));
  const knewAll = !unseenPart(sightings, old.bytes, lineCountOf(old));
  return {
    output: `Edited ${label}${count > 1 ? ` in ${plural(count, "place")}, first` : ""} at line ${line}.`,
    seen: knewAll ? [{ path, digest: digestOf(bytes), written: true }] : undefined,
  };
}
