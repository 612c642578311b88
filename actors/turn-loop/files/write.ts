import type { ToolOutput } from "#src/domain/files/operations.ts";
import type { Sighting } from "#src/domain/sessions/transcript.ts";
import { Refusal } from "#src/lib/errors.ts";
import { statOf } from "#src/lib/paths.ts";
import { plural } from "#src/lib/wording.ts";
import type { Saving } from "../changes/recorder.ts";
import { type Content, lineCountOf, loadText } from "./content.ts";
import { save } from "./save.ts";
import { digestOf, unseenPart } from "./seen.ts";
import type { Target } from "./target.ts";
import { type Mask, withUnshown } from "./unshown.ts";

/** What the calling agent knows of a file, and what is hidden from it. */
export interface Knowledge {
  sightings: Sighting[];
  mask: Mask;
  assertNoMaskCopied(before: string, after: string, label: string): void;
  /** Runs `save`, and keeps the change for `session diff` and `undo`. */
  recording(saving: Saving, save: () => Promise<void>): Promise<void>;
}

function replacementOf(old: Content, content: string, knowledge: Knowledge, label: string): Buffer {
  const { sightings, mask, assertNoMaskCopied } = knowledge;
  if (old.bytes.equals(Buffer.from(content))) return old.bytes;
  const unseen = old.text.trim() !== "" && unseenPart(sightings, old.bytes, lineCountOf(old));
  if (unseen) throw new Refusal(409, `${label} ${unseen}; read it before you replace it, or use edit`);
  const text = withUnshown(old, content, mask, label);
  assertNoMaskCopied(old.text, text, label);
  return old.encode(text);
}

export async function writeFile(
  target: Target,
  content: string,
  knowledge: Knowledge,
  umask?: number,
): Promise<ToolOutput> {
  const { path, label } = target;
  const old = statOf(path) && loadText(target);
  if (!old) knowledge.assertNoMaskCopied("", content, label);
  const bytes = old ? replacementOf(old, content, knowledge, label) : Buffer.from(content);
  await knowledge.recording({ path, old, bytes }, () => save(target, bytes, old?.stats, umask));
  return {
    output: `${old ? "Replaced" : "Created"} ${label} (${plural(bytes.length, "byte")}).`,
    seen: [{ path, digest: digestOf(bytes), written: true }],
  };
}
