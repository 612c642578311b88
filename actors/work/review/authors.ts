// Which nodes changed which files.

import type { NodeRun } from "#src/domain/work/item.ts";
import { BoundedMap } from "#src/lib/bounded-map.ts";
import { type Checkout, repoGit } from "../git/checkout.ts";
import { onBase } from "../git/diff.ts";
import { changedFiles } from "../git/state.ts";

const MAX_REMEMBERED_RUNS = 200;

/** What lies between two commits never changes, and a reviewer asks about the same ones again and again. */
const remembered = new BoundedMap<string, string[]>(MAX_REMEMBERED_RUNS);

async function filesOfRun(checkout: Checkout, base: string, start: string, end: string): Promise<string[]> {
  const key = `${start} ${end}`;
  let files = remembered.get(key);
  if (!files) {
    const git = repoGit(checkout);
    const [inLine, direct] = await Promise.all([git.isAncestor(start, end), changedFiles(checkout, start, end)]);
    files = inLine
      ? direct
      : await changedFiles(checkout, await onBase(git, base, start), await onBase(git, base, end));
    remembered.set(key, files);
  }
  return files;
}

/** For each path, the node of every run that changed it, in order. A run that has not ended reaches up to `now`. */
export async function authorsOf(
  checkout: Checkout,
  base: string,
  runs: NodeRun[],
  now: { sha: string; tree: string },
): Promise<Map<string, string[]>> {
  const authors = new Map<string, string[]>();
  for (const { node_id, start_sha, end_sha } of runs) {
    const end = end_sha ?? now.sha;
    const committed = start_sha === end ? [] : await filesOfRun(checkout, base, start_sha, end);
    const uncommitted = end_sha || now.tree === now.sha ? [] : await changedFiles(checkout, now.sha, now.tree);
    for (const path of [...committed, ...uncommitted]) authors.set(path, [...(authors.get(path) ?? []), node_id]);
  }
  return authors;
}
