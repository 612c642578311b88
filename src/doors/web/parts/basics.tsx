import type { ComponentChildren, JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import type { Badge } from "#src/domain/overview/types.ts";
import { ago, duration, spaced } from "#src/lib/wording.ts";
import { Cell, useCell } from "../daemon/cell.ts";
import { useSettled } from "../daemon/hooks.ts";

export const clock = new Cell(Date.now());
setInterval(() => document.hidden || clock.set(Date.now()), 1000);

export function State({ badge: { label, tone } }: { badge: Badge }): JSX.Element {
  return <span class={`state tone-${tone}`}>{label}</span>;
}

/** How long ago or, with `lasting`, for how long. */
export function Since({ time, lasting = false }: { time: string; lasting?: boolean }): JSX.Element {
  const now = useCell(clock);
  return (
    <time dateTime={time} title={new Date(time).toString()}>
      {lasting ? duration(now - Date.parse(time)) : ago(time, now)}
    </time>
  );
}

/** Only a plain word gets a capital: a path or a file's name would become another. */
const capitalised = (text: string): string => text.replace(/^[a-z](?=[a-z']*[:,]? )/, (first) => first.toUpperCase());

export function Problem({ error }: { error: string | undefined }): JSX.Element | null {
  return error ? (
    <p class="problem" role="alert">
      {capitalised(error)}
    </p>
  ) : null;
}

export function Empty(props: {
  title: string;
  command?: string;
  action?: JSX.Element;
  children?: ComponentChildren;
}): JSX.Element {
  return (
    <div class="empty">
      <strong>{props.title}</strong>
      {props.children && <p>{props.children}</p>}
      {props.action}
      {props.command && <code>{props.command}</code>}
    </div>
  );
}

export function Section(props: { title: string; count?: number; children: ComponentChildren }): JSX.Element {
  return (
    <section class="section" aria-label={props.title}>
      <h2>
        {props.title}
        {Boolean(props.count) && <span class="count">{props.count}</span>}
      </h2>
      {props.children}
    </section>
  );
}

export function Search(props: { label: string; value: string; onChange(value: string): void }): JSX.Element {
  return (
    <input
      type="search"
      aria-label={props.label}
      placeholder={props.label}
      maxLength={500}
      spellcheck={false}
      value={props.value}
      onInput={(event) => props.onChange(event.currentTarget.value)}
    />
  );
}

/** For a button whose label says what comes next, such as Pause and then Resume: a second press cannot undo the first. */
export function Steady(props: { label: string; class?: string; onPress(): void; onBlur?(): void }): JSX.Element {
  const first = useRef<string | undefined>(props.label);
  if (props.label !== first.current) first.current = undefined;
  const isReady = useSettled(props.label) || first.current !== undefined;
  return (
    <button
      type="button"
      class={props.class}
      aria-disabled={!isReady}
      onClick={() => isReady && props.onPress()}
      onBlur={props.onBlur}
    >
      {props.label}
    </button>
  );
}

/** For what cannot be undone: it asks before it acts. */
export function Confirm({ label, onConfirm }: { label: string; onConfirm(): void }): JSX.Element {
  const [isAsking, setAsking] = useState(false);
  const press = (): void => {
    if (isAsking) onConfirm();
    setAsking(!isAsking);
  };
  const shown = isAsking ? `Really ${label.replace(/^./, (first) => first.toLowerCase())}?` : label;
  return <Steady label={shown} class={isAsking ? "danger" : ""} onPress={press} onBlur={() => setAsking(false)} />;
}

export function Choices<Name extends string>(props: {
  names: readonly Name[];
  chosen: Name | undefined;
  onChoose(name: NoInfer<Name>): void;
}): JSX.Element {
  return (
    <div class="choices">
      {props.names.map((name) => (
        <button key={name} type="button" aria-pressed={name === props.chosen} onClick={() => props.onChoose(name)}>
          {spaced(name)}
        </button>
      ))}
    </div>
  );
}

/** Leads to the form that starts something of this view's kind. */
export function StartLink({ view, label }: { view: string; label: string }): JSX.Element {
  return (
    <a class="button" href={`#/${view}/new`} data-start>
      {label}
    </a>
  );
}

/** The top line of an opened thing, with the way back to its list. */
export function Headline(props: { view: string; all: string; children: ComponentChildren }): JSX.Element {
  return (
    <div class="headline">
      <a class="back" href={`#/${props.view}`} aria-label={`All ${props.all}`}>
        ←
      </a>
      {props.children}
    </div>
  );
}

export function Facts({ facts }: { facts: Record<string, ComponentChildren> }): JSX.Element {
  return (
    <dl class="facts">
      {Object.entries(facts).map(
        ([name, value]) =>
          value && (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}
