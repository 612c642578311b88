import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { placeOf } from "#src/domain/review/place.ts";
import { type PlacedThread, THREAD_LABELS } from "#src/domain/review/types.ts";
import { spaced } from "#src/lib/wording.ts";
import type { Input } from "#src/runtime/operations/index.ts";
import { call } from "../../daemon/api.ts";
import { draftOf, useDraft } from "../../daemon/drafts.ts";
import { useDoing } from "../../daemon/hooks.ts";
import { Choices, Problem, Since, Steady } from "../../parts/basics.tsx";
import { Markdown } from "../../parts/markdown.tsx";

/** The item under review. */
export interface Desk {
  work_item_id: string;
  /** Whether it still takes comments. */
  isOpen: boolean;
  changed(): void;
}

type Target = Omit<Input<"add_review_comment">, "body">;

const keyOf = (desk: Desk, { thread_id, file_path }: Target): string =>
  `${desk.work_item_id} ${thread_id ?? file_path}`;

interface FormProps {
  desk: Desk;
  target: Target;
  close(): void;
  children?: ComponentChildren;
}

export function CommentForm({ desk, target, close, children }: FormProps): JSX.Element {
  const [body, setBody] = useDraft(`comment ${keyOf(desk, target)}`);
  const [label, setLabel] = useDraft(`label ${keyOf(desk, target)}`);
  const finish = (): void => {
    setBody("");
    setLabel("");
    close();
  };
  const box = useRef<HTMLTextAreaElement>(null);
  const { run, error } = useDoing();
  useLayoutEffect(() => {
    box.current?.focus();
    box.current?.form?.scrollIntoView({ block: "nearest" });
  }, []);
  const submit = async (event: Event): Promise<void> => {
    event.preventDefault();
    const input = { ...target, work_item_id: desk.work_item_id, body, label: (label || undefined) as Target["label"] };
    if (await run(() => call("add_review_comment", input).then(desk.changed))) finish();
  };
  return (
    <form class="comment-form" onSubmit={submit}>
      <textarea
        ref={box}
        required
        aria-label="Comment"
        placeholder="Comment. It stays a draft until you send your review."
        value={body}
        onInput={(event) => setBody(event.currentTarget.value)}
        onKeyDown={(event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && submit(event)}
      />
      <div class="actions">
        <button type="submit" class="primary">
          Add draft
        </button>
        <button type="button" onClick={finish}>
          Cancel
        </button>
        {children}
        {!target.thread_id && (
          <Choices names={THREAD_LABELS} chosen={label} onChoose={(name) => setLabel(name === label ? "" : name)} />
        )}
      </div>
      <Problem error={error} />
    </form>
  );
}

/** `isApart` is for one that is not under its line, and so has to quote what it is about. */
export function ThreadView({
  thread,
  desk,
  isApart,
}: {
  thread: PlacedThread;
  desk: Desk;
  isApart?: boolean;
}): JSX.Element {
  const { id: thread_id, label, state, draft, comments, quote, outdated } = thread;
  const [isReplying, setReplying] = useState(draftOf(`comment ${keyOf(desk, { thread_id })}`) !== "");
  const { run, error } = useDoing();
  const button = (text: string, operation: "resolve_thread" | "reopen_thread" | "discard_draft"): JSX.Element => (
    <Steady label={text} onPress={() => run(() => call(operation, { thread_id }).then(desk.changed))} />
  );
  return (
    <article class={`thread ${state}`} aria-label="Thread">
      <header>
        {label && <span class={`tag tone-${label === "must_fix" ? "bad" : "asleep"}`}>{spaced(label)}</span>}
        <span class={`tag tone-${draft ? "warn" : state === "open" ? "quiet" : "good"}`}>
          {draft ? "draft" : state}
        </span>
        {outdated && <span class="tag tone-warn">outdated</span>}
        {placeOf(thread)}
      </header>
      {isApart && quote && <pre>{quote}</pre>}
      {comments.map((comment) => (
        <div key={comment.id} class="comment">
          <p>
            <b>{comment.author === "human" ? "You" : comment.author}</b> <Since time={comment.created_at} />
            {comment.claim && ` · ${spaced(comment.claim)}`}
            {comment.draft && !draft && " · draft"}
          </p>
          <Markdown text={comment.body} />
          {comment.suggestion !== null && <pre title="Suggestion">{comment.suggestion}</pre>}
        </div>
      ))}
      {isReplying && desk.isOpen && <CommentForm desk={desk} target={{ thread_id }} close={() => setReplying(false)} />}
      {desk.isOpen && !isReplying && (
        <div class="actions">
          <button type="button" onClick={() => setReplying(true)}>
            Reply
          </button>
          {!draft && (state === "resolved" ? button("Reopen", "reopen_thread") : button("Resolve", "resolve_thread"))}
          {comments.some((comment) => comment.draft) && button("Discard draft", "discard_draft")}
        </div>
      )}
      <Problem error={error} />
    </article>
  );
}
