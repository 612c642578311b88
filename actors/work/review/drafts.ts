// New threads and comments.

import type { Thread, ThreadComment } from "#src/domain/review/types.ts";
import type { WorkItem } from "#src/domain/work/item.ts";
import { Refusal } from "#src/lib/errors.ts";
import { idFromRequest } from "#src/lib/ids.ts";
import { clip } from "#src/lib/wording.ts";
import type { Call } from "#src/runtime/actor/handlers.ts";
import type { Parsed } from "#src/runtime/operations/index.ts";
import { expandSubmodules } from "../git/expand.ts";
import { authorOf } from "../items/rights.ts";
import type { Work } from "../work.ts";
import { anchorOf, checkSuggestion, quoteOf } from "./anchors.ts";
import { secretsAround } from "./secrets.ts";
import { baseOf, latestOf } from "./targets.ts";

type Request = Parsed<"add_review_comment">;

const MAX_QUOTE_CHARS = 64_000;
const OF_NEW_THREADS = ["file_path", "start_line", "end_line", "side", "start_side", "label", "quote", "tree"] as const;

/** A reviewer's draft, unless `fields` say otherwise. */
export function newComment(
  item: WorkItem,
  gate: string | null,
  call: Call,
  fields: Partial<ThreadComment> & { body: string },
): ThreadComment {
  return {
    id: idFromRequest(`${call.requestId}/comment`),
    author: authorOf(call.caller),
    suggestion: null,
    claim: null,
    attempt: (gate && item.gate_attempts[gate]?.length) || null,
    review_id: null,
    draft: true,
    created_at: new Date().toISOString(),
    ...fields,
  };
}

export async function draftThread(work: Work, item: WorkItem, request: Request, call: Call): Promise<Thread> {
  const { body, suggestion, label = null } = request;
  const anchor = anchorOf(request);
  checkSuggestion(anchor, suggestion);
  const base = baseOf(item);
  const checkout = work.checkoutOf(item);
  const latest = await latestOf(item, checkout);
  const { tree = latest.tree } = request;
  const { git, span } = await expandSubmodules(checkout, { from: base, to: tree });
  const quote =
    request.quote ?? (await quoteOf(git, span, anchor, await secretsAround(work.runtime, checkout, call.caller)));
  return {
    id: idFromRequest(call.requestId),
    work_item_id: item.id,
    gate: item.pending_gate,
    node_id: item.current_node_id,
    ...anchor,
    quote: quote && clip(quote, MAX_QUOTE_CHARS),
    anchor_sha: latest.sha,
    anchor_tree: tree,
    label,
    state: "open",
    draft: true,
    comments: [newComment(item, item.pending_gate, call, { body, suggestion: suggestion ?? null })],
  };
}

export function draftReply(item: WorkItem, thread: Thread, request: Request, call: Call): ThreadComment {
  const stray = OF_NEW_THREADS.find((field) => request[field] !== undefined);
  if (stray) throw new Refusal(422, `${stray}: belongs to a new thread, so leave it out of a reply`);
  checkSuggestion(thread, request.suggestion);
  return newComment(item, thread.gate, call, { body: request.body, suggestion: request.suggestion ?? null });
}
