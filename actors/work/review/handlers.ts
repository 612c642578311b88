import type { Thread } from "#src/domain/review/types.ts";
import { maskDiff } from "#src/domain/secrets/diffs.ts";
import type { WorkItem } from "#src/domain/work/item.ts";
import { Refusal } from "#src/lib/errors.ts";
import { KeyedLock } from "#src/lib/keyed-lock.ts";
import { type Call, receipt } from "#src/runtime/actor/handlers.ts";
import type { EventPayloads } from "#src/runtime/protocol/event-types.ts";
import type { Write } from "#src/runtime/protocol/store.ts";
import { patchOf } from "../git/diff.ts";
import { expandSubmodules } from "../git/expand.ts";
import { GitError } from "../git/index.ts";
import type { WorkHandlers } from "../handlers/types.ts";
import { authorOf, requireRight } from "../items/rights.ts";
import type { Work } from "../work.ts";
import { compare } from "./compare.ts";
import { draftReply, draftThread, newComment } from "./drafts.ts";
import { placeThreads } from "./follow.ts";
import { secretsAround } from "./secrets.ts";
import { noteShown } from "./shown.ts";
import { submit } from "./submit.ts";
import { withOwnBase } from "./targets.ts";
import { hasDrafts, sentComments, withComment } from "./threads.ts";

type Names =
  | "list_threads"
  | "compare_changes"
  | "diff_file"
  | "place_threads"
  | "add_review_comment"
  | "discard_draft"
  | "resolve_thread"
  | "reopen_thread"
  | "reply_to_thread"
  | "submit_review";

type Happening = Omit<EventPayloads["thread_changed"], "thread_id" | "by"> & { by?: string };

const MAX_FILE_DIFF_BYTES = 8_000_000;

const unknownThread = (): Refusal => new Refusal(404, "unknown thread; wakeful view threads shows the ids");

export function reviewHandlers(work: Work): WorkHandlers<Names> {
  const { runtime } = work;
  /** A thread is read, changed and written whole, so an item's threads take one change at a time. */
  const turns = new KeyedLock();

  /** A thread with no comment left is deleted. */
  async function save<Answer>(thread: Thread, happening: Happening, call: Call, answer: Answer): Promise<Answer> {
    const write: Write = thread.comments.length > 0 ? ["thread.put", thread] : ["thread.delete", thread.id];
    const payload = { thread_id: thread.id, by: authorOf(call.caller), ...happening };
    await runtime.commit(
      [write, receipt(call, answer)],
      [{ type: "thread_changed", work_item_id: thread.work_item_id, payload }],
    );
    return answer;
  }

  async function onThread<Answer>(
    tool: Names,
    id: string,
    call: Call,
    act: (thread: Thread, item: WorkItem) => Promise<Answer>,
  ): Promise<Answer> {
    // Whoever may not use the tool even on their own item learns that first, whatever the id.
    requireRight(tool, call.caller, call.caller.work?.work_item_id ?? "");
    const { work_item_id } = (await runtime.query("thread.get", id)) ?? {};
    if (!work_item_id) throw unknownThread();
    return turns.take(work_item_id, async () => {
      const [thread, item] = await Promise.all([runtime.query("thread.get", id), work.open(tool, work_item_id, call)]);
      if (!thread) throw unknownThread();
      return act(thread, item);
    });
  }

  function setState(tool: Names, id: string, state: "open" | "resolved", call: Call): Promise<Thread> {
    return onThread(tool, id, call, async (thread) => {
      if (thread.draft) {
        throw new Refusal(
          409,
          `the thread is still a draft; send it with wakeful item review, or try wakeful item discard ${thread.id}`,
        );
      }
      if (thread.state === state) return thread;
      const changed = { ...thread, state };
      return save(changed, { change: state === "open" ? "reopened" : "resolved" }, call, changed);
    });
  }

  return {
    async list_threads({ work_item_id, open_only }, call) {
      const threads = await runtime.query("thread.list", (await work.open("list_threads", work_item_id, call)).id);
      const sent = (): Thread[] =>
        threads.flatMap((thread) => (thread.draft ? [] : { ...thread, comments: sentComments(thread) }));
      return (call.caller.kind === "agent" ? sent() : threads).filter(
        ({ state }) => !open_only || state !== "resolved",
      );
    },
    async compare_changes(request, call) {
      const item = await work.open("compare_changes", request.work_item_id, call);
      const checkout = work.checkoutOf(item);
      const secrets = await secretsAround(runtime, checkout, call.caller);
      const comparison = await compare(runtime, item, checkout, request, secrets).catch((error) => {
        throw error instanceof GitError ? new Refusal(409, error.message) : error;
      });
      if (comparison.digest) noteShown(item, call.caller, { tree: comparison.digest });
      return comparison;
    },
    async diff_file({ work_item_id, paths, from, to }, call) {
      const checkout = work.checkoutOf(await work.open("diff_file", work_item_id, call));
      const { git, span } = await expandSubmodules(checkout, { from, to });
      const { text, cut } = await patchOf(git, span, { paths, maxBytes: MAX_FILE_DIFF_BYTES });
      return { diff: maskDiff(text, await secretsAround(runtime, checkout, call.caller)).diff, truncated: cut };
    },
    async place_threads({ work_item_id, tree }, call) {
      const item = await work.open("place_threads", work_item_id, call);
      return placeThreads(work.checkoutOf(item), await runtime.query("thread.list", item.id), tree);
    },
    async add_review_comment(request, call) {
      const { thread_id, work_item_id } = request;
      if (thread_id === undefined) {
        const item = await work.open("add_review_comment", work_item_id, call);
        const thread = await draftThread(work, await withOwnBase(item, work.checkoutOf(item)), request, call);
        return save(thread, { change: "drafted" }, call, thread);
      }
      return onThread("add_review_comment", thread_id, call, (thread, item) => {
        if (!item.id.startsWith(work_item_id ?? "")) throw unknownThread();
        const comment = draftReply(item, thread, request, call);
        return save(withComment(thread, comment), { change: "drafted" }, call, comment);
      });
    },
    discard_draft: ({ thread_id }, call) =>
      onThread("discard_draft", thread_id, call, (thread) => {
        if (!hasDrafts(thread))
          throw new Refusal(409, `the thread has no draft; try wakeful item resolve ${thread.id}`);
        const comments = sentComments(thread);
        const answer = { thread_id: thread.id, discarded: thread.comments.length - comments.length };
        return save({ ...thread, comments }, { change: "discarded" }, call, answer);
      }),
    resolve_thread: ({ thread_id }, call) => setState("resolve_thread", thread_id, "resolved", call),
    reopen_thread: ({ thread_id }, call) => setState("reopen_thread", thread_id, "open", call),
    reply_to_thread: ({ thread_id, body, claim }, call) =>
      onThread("reply_to_thread", thread_id, call, (thread, item) => {
        if (thread.draft) throw unknownThread();
        const author = item.workers.find(({ id }) => id === call.caller.work?.worker_id)?.node_id;
        if (!author) throw new Refusal(403, "reply_to_thread is closed to a worker whose task has ended");
        const comment = newComment(item, thread.gate, call, { author, body, claim: claim ?? null, draft: false });
        return save(withComment(thread, comment), { change: "replied", claim, by: author }, call, comment);
      }),
    async submit_review(request, call) {
      const item = await work.open("submit_review", request.work_item_id, call);
      return turns.take(item.id, () => submit(work, item, request, call));
    },
  };
}
