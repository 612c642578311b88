import { closeSync } from "node:fs";
import { setImmediate } from "node:timers/promises";
import type { ToolOutput } from "#src/domain/files/operations.ts";
import { countLines, lineBlocks, linesOf, type OpenFile, openRegular } from "#src/domain/files/text-files.ts";
import { Refusal } from "#src/lib/errors.ts";
import { plural } from "#src/lib/wording.ts";
import { MAX_CHANGED_BYTES, readStart } from "./content.ts";
import { imageOf, imageTypeOf, MAX_IMAGE_BYTES } from "./images.ts";
import { digestOf } from "./seen.ts";
import { inspect, type Target } from "./target.ts";
import { cutLine, type Mask } from "./unshown.ts";

const MAX_LINES = 2000;
const MAX_CHARS = 50_000;
/** How far a read goes to find its first line, and how far past its last to count the rest. */
const MAX_SCANNED_BLOCKS = 16_000;
const MAX_COUNTED_BYTES = 4 * 1024 * 1024;

interface Range {
  offset?: number | undefined;
  limit?: number | undefined;
}

async function numberedLines(
  file: OpenFile,
  { path, label }: Target,
  range: Range,
  mask: Mask,
  signal: AbortSignal,
): Promise<ToolOutput> {
  // Taken first, so that a change during the read counts as unseen.
  const digest = file.stats.size <= MAX_CHANGED_BYTES && digestOf(readStart(file.fd, file.stats.size));
  const first = Math.max(1, range.offset ?? 1);
  const limit = Math.min(MAX_LINES, range.limit ?? MAX_LINES);
  const shown: string[] = [];
  let chars = 0;
  let total = 0;
  let isFull = false;
  const blocks = lineBlocks(file);
  let next = blocks.next();
  for (let scanned = 0; !next.done; next = blocks.next()) {
    const count = countLines(next.value);
    for (const [index, line] of (isFull || total + count < first ? [] : linesOf(next.value)).entries()) {
      if (total + index + 1 < first) continue;
      const text = `${total + index + 1}\t${cutLine(line, mask)}`;
      chars += text.length + 1;
      isFull = shown.length === limit || chars > MAX_CHARS;
      if (isFull) break;
      shown.push(text);
    }
    total += count;
    if (isFull && file.stats.size > MAX_COUNTED_BYTES) break;
    if (++scanned > MAX_SCANNED_BLOCKS) throw new Refusal(413, `line ${first} lies too far into ${label}; use tail`);
    // Other sessions share this thread.
    if (scanned > 1) await setImmediate(undefined, { signal });
  }
  if (next.value === false) {
    throw new Refusal(
      415,
      `${label} is a binary file of ${plural(file.stats.size, "byte")}; inspect it with a command`,
    );
  }
  if (total === 0) return { output: "[The file is empty.]" };
  if (shown.length === 0) throw new Refusal(416, `offset: ${label} has only ${plural(total, "line")}`);
  const last = first + shown.length - 1;
  if (isFull)
    shown.push(`[Lines ${first}-${last}${next.done ? ` of ${total}` : ""}. Continue with offset ${last + 1}.]`);
  const whole = shown.join("\n");
  const output = mask(whole);
  const masked = output !== whole || undefined;
  return { output, seen: digest ? [{ path, digest, lines: [first, last], masked }] : undefined };
}

export async function readFile(target: Target, range: Range, mask: Mask, signal: AbortSignal): Promise<ToolOutput> {
  inspect(target, "file");
  const file = openRegular(target.path, target.sandboxed);
  try {
    if (!imageTypeOf(readStart(file.fd, 16))) return await numberedLines(file, target, range, mask, signal);
    const image = imageOf(readStart(file.fd, Math.min(file.stats.size, MAX_IMAGE_BYTES + 1)));
    if (typeof image === "string") throw new Refusal(415, `${target.label} cannot be shown: ${image}`);
    return { output: `[Image ${target.label}]`, images: [image] };
  } finally {
    closeSync(file.fd);
  }
}
