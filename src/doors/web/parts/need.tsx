// Draws a need and its actions, knowing nothing of what they mean.

import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { actionInput, type Exhibit, readExhibit } from "#src/domain/overview/answers.ts";
import { NEED_BADGES } from "#src/domain/overview/badges.ts";
import type { Action, Need } from "#src/domain/overview/types.ts";
import { Refusal } from "#src/lib/errors.ts";
import { figure } from "#src/lib/wording.ts";
import type { OperationName } from "#src/runtime/operations/index.ts";
import { call } from "../daemon/api.ts";
import { draftOf, hasDraftUnder, useDraft } from "../daemon/drafts.ts";
import { useDoing, useSettled } from "../daemon/hooks.ts";
import { isTyping } from "../keys.ts";
import { linkTo, linkToQueue } from "../routes.ts";
import { Problem, Since } from "./basics.tsx";
import { Document } from "./document.tsx";
import { charsLeftOut, Quotes } from "./quotes.tsx";

const isReply = ({ field }: Action): boolean => field?.type === "line" || field?.type === "secret";

/** The text of an action's field. A secret lasts only as long as its card, which lasts as long as its prompt. */
function useTyped(need: Need, action: Action | undefined): [string, (text: string) => void] {
  const secret = useState("");
  const draft = useDraft(`need ${need.id} ${action?.key}`, need.kind !== "prompt");
  return action?.field?.type === "secret" ? secret : draft;
}

interface Setting {
  /** It is in its subject's own view. */
  isInPlace?: boolean;
  /** The need that a link led to. */
  soughtId?: string;
  onRefusal?(): void;
}

function NeedCard(props: Setting & { need: Need; index: number }): JSX.Element {
  const { need, index, isInPlace, soughtId, onRefusal } = props;
  const { id, kind, title, reason, since, actions, subject } = need;
  const wasBegun = (action: Action): boolean => !isReply(action) && draftOf(`need ${id} ${action.key}`) !== "";
  const [chosenKey, setChosenKey] = useState(() => actions.find(wasBegun)?.key);
  const [document, setDocument] = useState<Exhibit | undefined>(undefined);
  const [isOpened, setOpened] = useState(false);
  const picked = actions.find(({ key }) => key === chosenKey);
  const chosen = picked && document ? { ...picked, input: { ...picked.input, digest: document.digest } } : picked;
  const open = chosen ?? actions.find(isReply);
  const [typed, setTyped] = useTyped(need, open);
  const input = useRef<HTMLInputElement>(null);
  const card = useRef<HTMLElement>(null);
  const { run, isBusy, error } = useDoing();
  const leftOut = isOpened ? 0 : charsLeftOut(need);
  const shown = [index, since, isOpened, document?.digest, ...actions.map(({ input }) => input.digest)];
  const isSettled = useSettled(shown.join());
  const hasAsked = useSettled(String(chosenKey));
  const isReady = isSettled && !isBusy;
  /** What was typed shows that the card was read. */
  const maySubmit = !isBusy && (typed !== "" || (isSettled && (hasAsked || !chosen)));
  useLayoutEffect(() => {
    if (id === soughtId) card.current?.focus();
  }, [soughtId]);
  const hasWarned = useRef(false);
  const wantsFocus = useRef(false);
  useLayoutEffect(() => {
    if (wantsFocus.current) (input.current ?? card.current?.querySelector<HTMLElement>('[type="submit"]'))?.focus();
    wantsFocus.current = false;
  }, [chosenKey]);

  const pick = (action: Action | undefined): void => {
    wantsFocus.current = Boolean(action);
    setChosenKey(action?.key);
    if (!action) setDocument(undefined);
  };
  const dismiss = (): void => {
    setTyped("");
    pick(undefined);
  };
  const send = async (action: Action): Promise<unknown> => {
    // Only once, since that comment's file may have left the diff.
    if (kind === "gate" && !hasWarned.current && hasDraftUnder(`comment ${id} `)) {
      hasWarned.current = true;
      throw new Refusal(
        409,
        "A comment that you began on this change is not added yet. Add it, or decide again without it.",
      );
    }
    return await call(action.operation as OperationName, actionInput(action, typed) as never);
  };
  const perform = async (action: Action): Promise<void> => {
    if (await run(() => send(action))) dismiss();
    else {
      if (document) pick(undefined);
      onRefusal?.();
    }
  };
  const choose = (action: Action): void => {
    const { unread } = action;
    if (!isReady) return;
    if (isReply(action)) input.current?.focus();
    else if (unread) {
      void run(async () => {
        setDocument(await readExhibit(call, unread));
        setOpened(true);
        pick(action);
      });
    } else if (action.field || action.confirm) pick(action);
    else if (kind === "approval" && leftOut > 0) setOpened(true);
    else void perform(action);
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.key === "Escape") pick(undefined);
    if (document && maySubmit && event.key === chosen?.key && !event.repeat) void perform(chosen);
    const action = isTyping(event) || event.repeat || chosen ? undefined : actions.find(({ key }) => key === event.key);
    if (!action) return;
    event.preventDefault();
    choose(action);
  };
  const onSubmit = (event: Event): void => {
    event.preventDefault();
    if (open && maySubmit) void perform(open);
  };

  const { field } = open ?? {};
  const isTitled = !isInPlace || kind === "approval" || kind === "prompt";
  const href = need.group ? linkToQueue(need.group) : linkTo(subject);
  const { label, tone } = NEED_BADGES[kind];
  return (
    <article ref={card} class={`need tone-${tone}`} aria-label={title} tabIndex={-1} data-row onKeyDown={onKeyDown}>
      <header>
        <span class="tag">{label}</span>
        {!isTitled ? (
          <p>{reason}</p>
        ) : (
          <a class={subject.kind === "command" && !need.group ? "mono" : ""} href={href}>
            {title}
          </a>
        )}
        <Since time={since} />
      </header>
      {isTitled && <p>{reason}</p>}
      <Quotes need={need} isWhole={isOpened} />
      {leftOut > 0 && (
        <button type="button" class="rest" onClick={() => setOpened(true)}>
          Show the {figure(leftOut)} characters that are left out
        </button>
      )}
      {document && <Document {...document} />}
      <form class="actions" onSubmit={onSubmit}>
        {open?.confirm && <span>This cannot be undone.</span>}
        {field && (
          <input
            ref={input}
            type={(field.type === "secret" ? "password" : "text") as "text"}
            inputMode={field.type === "number" ? "decimal" : undefined}
            aria-label={field.label}
            placeholder={field.label + (field.required || !chosen ? "" : " (optional)")}
            required={field.required}
            autocomplete="off"
            autocapitalize={chosen ? undefined : "off"}
            value={typed}
            onInput={(event) => setTyped(event.currentTarget.value)}
          />
        )}
        {open && (
          <button key="submit" type="submit" class={open.confirm ? "danger" : "primary"} aria-disabled={!maySubmit}>
            {open.label}
          </button>
        )}
        {chosen && (
          <button key="cancel" type="button" onClick={dismiss}>
            Cancel
          </button>
        )}
        {!chosen &&
          actions.map(
            (action, position) =>
              action !== open && (
                <button
                  key={action.key}
                  type="button"
                  class={position === 0 ? "primary" : ""}
                  aria-label={action.label}
                  aria-keyshortcuts={action.key}
                  aria-disabled={!isReady}
                  onClick={() => choose(action)}
                >
                  <span>{action.label}</span>
                  <kbd>{action.key}</kbd>
                </button>
              ),
          )}
        {kind === "failed" && <a href={href}>See {need.group ? "the queue" : "its output"} →</a>}
        {kind === "gate" && !isInPlace && <a href={linkTo(subject)}>Read and review →</a>}
      </form>
      <Problem error={error} />
    </article>
  );
}

export function Needs({ needs, ...setting }: Setting & { needs: Need[] }): JSX.Element {
  return (
    <div class="needs">
      {needs.map((need, index) => (
        <NeedCard
          key={need.kind + need.id + (need.kind === "prompt" ? need.since : "")}
          need={need}
          index={index}
          {...setting}
        />
      ))}
    </div>
  );
}
