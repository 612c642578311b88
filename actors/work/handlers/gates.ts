import type { GateNode } from "#src/domain/work/chain.ts";
import type { WorkItem } from "#src/domain/work/item.ts";
import type { Item } from "#src/domain/work/views.ts";
import { Refusal } from "#src/lib/errors.ts";
import type { Call } from "#src/runtime/actor/handlers.ts";
import type { Write } from "#src/runtime/protocol/store.ts";
import { needsDocument, pendingGate } from "../engine/gates.ts";
import type { Input } from "../engine/inputs.ts";
import { type Document, documentOf, includesCode } from "../items/documents.ts";
import { catchUpWithWorktree, refuseUncommittable, restoreWorktree } from "../items/hand-work.ts";
import type { Extras } from "../items/items.ts";
import { loadPolicy } from "../policy/file.ts";
import { changedSince, filesBetween, requireShown } from "../review/shown.ts";
import { latestOf } from "../review/targets.ts";
import { indexWrites } from "../search/seams.ts";
import type { Work } from "../work.ts";
import type { WorkHandlers } from "./types.ts";

export function indexApproved({ id, repo }: WorkItem, gate: GateNode, document: Document | undefined): Write[] {
  if (!document || !gate.artifact) return [];
  const { title, path, content } = document;
  const links = { work_item_id: id, node_id: gate.id };
  return indexWrites({ ...links, repo, source_kind: "artifact", kind: gate.artifact, title, path, content });
}

/** A decision is about the opening of the gate that its caller saw, not about a later one. */
function onOpening(seen: WorkItem, input: Input): (item: WorkItem) => Input {
  return (item) => {
    if (item.gate_opened_ms === seen.gate_opened_ms) return input;
    throw new Refusal(409, "the gate was decided meanwhile; look at the item again");
  };
}

/** Commits the files that the caller saw. Resolves to whether their code differs from what the last node left. */
async function commitApproved(work: Work, item: WorkItem, claim: Parameters<typeof requireShown>[3]): Promise<boolean> {
  const checkout = work.checkoutOf(item);
  const latest = await latestOf(item, checkout);
  const approved = await requireShown(item, checkout, latest, claim);
  if (!latest.settled || latest.sha !== item.head_sha) await catchUpWithWorktree(work, item, "Changed by hand");
  const committed = (await work.items.get(item.id)).head_sha as string;
  const meanwhile = await filesBetween(item, checkout, approved, committed);
  if (meanwhile.length > 0) throw changedSince(item, meanwhile);
  const tested = item.node_runs.at(-1)?.end_sha;
  const changed = tested ? await filesBetween(item, checkout, tested, approved) : [];
  return includesCode(item, changed);
}

export async function approveGate(
  work: Work,
  item: WorkItem,
  { gate: named, digest }: { gate?: string; digest?: string },
  call: Call,
  extras: Extras = {},
): Promise<Item> {
  const gate = pendingGate(item, named);
  await restoreWorktree(work, item).catch(refuseUncommittable);
  const document = await documentOf(item, gate.artifact);
  if (!document && needsDocument(gate)) {
    await work.items.change(item.id, { type: "document_missing", gate: gate.id }, { call });
    throw new Refusal(422, `gate: ${gate.id} needs a ${gate.artifact} document, and there is none; reject the gate`);
  }
  const untested = await commitApproved(work, item, { caller: call.caller, digest, document }).catch(
    refuseUncommittable,
  );
  return work.items.change(item.id, onOpening(item, { type: "approve", gate: gate.id, untested }), {
    call,
    events: extras.events,
    writes: [...(extras.writes ?? []), ...indexApproved(item, gate, document)],
    answer: (after) => work.view(after, call.caller),
  });
}

export async function rejectGate(
  work: Work,
  item: WorkItem,
  { gate: named, note, node }: { gate?: string; note: string; node?: string },
  call: Call,
  extras: Extras = {},
): Promise<Item> {
  const gate = pendingGate(item, named);
  // Only for its refusal, while policy.yaml does not load.
  loadPolicy(work.runtime.home);
  return work.items.change(item.id, onOpening(item, { type: "reject", gate: gate.id, note, node }), {
    ...extras,
    call,
    answer: (after) => work.view(after, call.caller),
  });
}

export function gateHandlers(work: Work): WorkHandlers<"approve_gate" | "reject_gate"> {
  return {
    approve_gate: async ({ work_item_id, ...decision }, call) =>
      approveGate(work, await work.open("approve_gate", work_item_id, call), decision, call),
    reject_gate: async ({ work_item_id, ...decision }, call) =>
      rejectGate(work, await work.open("reject_gate", work_item_id, call), decision, call),
  };
}
