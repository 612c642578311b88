import type { Block } from "#src/domain/automation/notify.ts";
import { firstOf } from "#src/lib/wording.ts";

const MAX_PATHS = 100;

/** The data of `core.fs.change`. `paths` lie under `root`, and are the first of `count`. */
export type Change = { root: string; paths: string[]; count: number; maybe_own: boolean };

export function changeOf(root: string, paths: string[], maybe_own: boolean): Change {
  return { root, paths: paths.toSorted().slice(0, MAX_PATHS), count: paths.length, maybe_own };
}

/** Paths that neither names cannot be compared, so past the limit the count may be too high. */
export function mergeChanges(earlier: Change, later: Change): Change {
  const merged = changeOf(
    later.root,
    [...new Set([...earlier.paths, ...later.paths])],
    earlier.maybe_own && later.maybe_own,
  );
  const unnamed = earlier.count - earlier.paths.length + later.count - later.paths.length;
  return { ...merged, count: merged.count + unnamed };
}

export function changeBlock({ root, paths, count, maybe_own }: Change, wakes: boolean): Block {
  const names = paths.map((path) => (/[\p{Cc}"]/u.test(path) ? JSON.stringify(path) : path));
  const lines = firstOf(names, names.length, count);
  if (maybe_own) lines.push("(Changed while your own commands ran, so probably by them.)");
  return { channel: "fs-change", attributes: { root, count }, text: lines.join("\n"), wakes };
}
