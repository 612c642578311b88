// Takes secrets out of output on its way to the disk.
import { SecretFinder } from "#src/domain/secrets/search/finder.ts";
import { findThroughColours, paint, reachOf, shifted } from "#src/domain/secrets/search/paint.ts";
import type { Log } from "./log.ts";

const NOTHING: Buffer = Buffer.alloc(0);

/**
 * Passes output to a log with each secret masked, also one that spans two reads. With `secretsInCopy` the log stays
 * as it was printed, and from the first secret on a masked copy is kept beside it.
 */
export function masking(log: Log, secrets: string[], secretsInCopy?: string[]): (bytes: Buffer) => void {
  const sought = secretsInCopy ?? secrets;
  if (sought.length === 0) {
    return (bytes) => {
      log.copy?.append(bytes);
      log.append(bytes);
    };
  }
  const finder = SecretFinder.of(sought);
  const reach = reachOf(finder);
  let masked = secretsInCopy ? log.copy : log;
  /** The end of the output so far, as it was printed and as it was stored. */
  let [printed, stored] = [NOTHING, NOTHING];

  return (bytes) => {
    const seam = Buffer.concat([printed, bytes.subarray(0, reach)]);
    const atSeam = findThroughColours(finder, seam).filter(({ end }) => end > printed.length);
    const further = bytes.length > reach ? findThroughColours(finder, bytes) : [];
    let shown = bytes;
    if (atSeam.length + further.length > 0) {
      const both = Buffer.concat([stored, bytes]);
      paint(both, [...atSeam, ...further.map((hit) => shifted(hit, stored.length))]);
      // With no room for a copy, the one log is masked.
      masked ??= log.maskedCopy() ?? log;
      const first = atSeam.reduce((least, { start }) => Math.min(least, start), stored.length);
      if (first < stored.length) masked.amend(both.subarray(first, stored.length));
      [stored, shown] = [both.subarray(0, stored.length), both.subarray(stored.length)];
    }
    masked?.append(shown);
    if (masked !== log) log.append(bytes);

    const isUnmasked = stored === printed && shown === bytes;
    printed = bytes.length > reach ? Buffer.from(bytes.subarray(-reach)) : seam.subarray(-reach);
    stored = isUnmasked ? printed : Buffer.concat([stored, shown.subarray(-reach)]).subarray(-reach);
  };
}
