// An approval covers what its caller was shown, and nothing that has changed since.

import { shortId, type WorkItem } from "#src/domain/work/item.ts";
import { BoundedMap } from "#src/lib/bounded-map.ts";
import { Refusal } from "#src/lib/errors.ts";
import { someOf } from "#src/lib/wording.ts";
import type { Caller } from "#src/runtime/protocol/callers.ts";
import type { Checkout } from "../git/checkout.ts";
import { expandSubmodules } from "../git/expand.ts";
import { changedFiles } from "../git/state.ts";
import type { Document } from "../items/documents.ts";
import { baseOf, digestOf, type Version } from "./targets.ts";

const MAX_REMEMBERED = 1000;

/** The digests of the diff, and of the gate's document if that was read later. */
interface Shown {
  tree?: string;
  document?: string;
}

/** A restart forgets it, and then an approval covers the files as they were when the gate opened. */
const shown = new BoundedMap<string, Shown>(MAX_REMEMBERED);

const keyOf = ({ id, gate_opened_ms }: WorkItem, { kind, owner }: Caller): string =>
  `${id} ${gate_opened_ms} ${kind === "person" ? kind : owner}`;

/** The page reads by itself, with nobody looking, so it sends the digest of what is on screen instead. */
export function noteShown(item: WorkItem, caller: Caller, digests: Shown): void {
  if (!item.pending_gate || caller.door === "http") return;
  const key = keyOf(item, caller);
  shown.set(key, digests.tree ? digests : { ...shown.get(key), ...digests });
}

/** The files that differ between two versions, each a commit or a digest. */
export async function filesBetween(item: WorkItem, checkout: Checkout, from: string, to: string): Promise<string[]> {
  if (from === to) return [];
  const expanded = async (version: string): Promise<string> =>
    (await expandSubmodules(checkout, { from: baseOf(item), to: version })).span.to;
  // A submodule that only one side has as a folder is compared by its files too.
  return changedFiles(checkout, await expanded(from), await expanded(to));
}

export function changedSince(item: WorkItem, files: string[]): Refusal {
  const advice = `read the diff again (wakeful view diff ${shortId(item.id)}), and then approve`;
  return new Refusal(409, `changed since it was shown: ${someOf(files)}; ${advice}`);
}

/** Resolves to a commit or digest of the latest version's files, if the caller has seen them all as they are. */
export async function requireShown(
  item: WorkItem,
  checkout: Checkout,
  latest: Version,
  { caller, digest, document }: { caller: Caller; digest?: string; document?: Document },
): Promise<string> {
  const seen = shown.get(keyOf(item, caller));
  const opened = item.gate_attempts[item.pending_gate as string]?.at(-1) ?? baseOf(item);
  if (latest.tree === opened && !digest && !seen) return opened;
  const current = await digestOf(item, checkout, latest);
  const files = latest.tree === latest.sha ? latest.sha : current;
  if (digest === current) return files;
  if (digest !== undefined && digest !== document?.digest) {
    const changed = /^[0-9a-f]+$/.test(digest)
      ? await filesBetween(item, checkout, digest, current).catch(() => [])
      : [];
    if (changed.length > 0) throw changedSince(item, changed);
    const reread = `wakeful view ${document ? "artifact" : "diff"} ${shortId(item.id)}`;
    throw new Refusal(
      409,
      `what the gate shows has changed since you read it; read it and its digest again with ${reread}`,
    );
  }
  const unseen = new Set(await filesBetween(item, checkout, seen?.tree ?? opened, current));
  const read = digest ?? seen?.document;
  if (document && read) unseen[read === document.digest ? "delete" : "add"](document.path);
  if (unseen.size > 0) throw changedSince(item, [...unseen]);
  return files;
}
