import { setImmediate as nextTick } from "node:timers/promises";
import { secretsOf } from "#src/domain/secrets/credentials.ts";
import { secretsInCredentialFiles, secretsInOpenFiles } from "#src/domain/secrets/in-files.ts";
import { maskedJson } from "#src/domain/secrets/masking.ts";
import { Refusal } from "#src/lib/errors.ts";
import type { Handlers } from "#src/runtime/actor/handlers.ts";
import type { Core } from "#src/runtime/daemon/core.ts";
import { type Caller, isTrusted } from "#src/runtime/protocol/callers.ts";
import { charsOf, eventsOf, type LoggedEvent } from "#src/runtime/protocol/event-log.ts";
import { fireTriggers } from "./fire.ts";

/** A reply ends early past this, and its reader continues by `after`. */
const MAX_REPLY_CHARS = 4 * 1024 * 1024;

type Names = "read_events" | "follow_events" | "events_head" | "fire_trigger" | "fire_triggers";

/** A trigger's text is stored as it came, and may be a log's line. */
function maskedFor(caller: Caller, { home, configuration }: Core, events: LoggedEvent[]): LoggedEvent[] {
  if (isTrusted(caller) || events.length === 0) return events;
  const secrets = [
    ...[caller.env, process.env].flatMap((env) => secretsOf(env, configuration.current, home)),
    ...[secretsInOpenFiles, secretsInCredentialFiles].flatMap((find) => find(caller.cwd, caller.env.HOME)),
  ];
  return JSON.parse(maskedJson(events, secrets));
}

export function eventHandlers(core: Core): Pick<Handlers<"daemon">, Names> {
  const { bus, store } = core;
  const sessionId = (session: string | undefined): string | undefined =>
    session && store.query("session.resolve", session);

  function itemId(prefix: string | undefined): string | undefined {
    const item = prefix && store.query("work.item", prefix);
    if (prefix && !item) throw new Refusal(404, `no work item ${prefix}; see wakeful view list`);
    return item ? item.id : undefined;
  }

  return {
    async follow_events({ session, work_item_id, wait, ...subscription }, { signal }) {
      const removed = store.query("events.removed");
      const isBehind = subscription.after < removed;
      const scope = { session_id: sessionId(session), work_item_id: itemId(work_item_id) };
      const page = await bus.read({ ...subscription, ...scope, wait: wait && !isBehind }, signal);
      return isBehind ? { ...page, removed_upto: removed } : page;
    },

    async read_events({ type, session, work_item_id, after, limit }, { caller, signal }) {
      const filter = {
        types: type ? [type] : undefined,
        session_id: sessionId(session),
        work_item_id: itemId(work_item_id),
        wait: false,
      };
      const events: LoggedEvent[] = [];
      let chars = 0;
      for (
        let page = { next: after, more: true };
        page.more && events.length < limit && chars < MAX_REPLY_CHARS && !signal.aborted;
      ) {
        const read = await bus.read({ ...filter, after: page.next, limit: limit - events.length }, signal);
        events.push(...maskedFor(caller, core, read.runs.flatMap(eventsOf)));
        chars += read.runs.reduce((sum, run) => sum + charsOf(run), 0);
        page = read;
        // A rare type takes many pages, between which others get their turn.
        await nextTick();
      }
      const upto = store.query("events.removed");
      // It takes a removed event's number, so that a reader who goes on from the last `seq` loses nothing.
      const seq = Math.min(upto, (events[0]?.seq ?? Number.POSITIVE_INFINITY) - 1);
      if (after === 0 || seq <= after) return events;
      const gap = { seq, time: new Date().toISOString(), type: "events.removed", payload: { after, upto } };
      return [gap as unknown as LoggedEvent, ...events].slice(0, limit);
    },

    events_head: () => ({ seq: store.query("events.head") }),
    fire_trigger: ({ name, text, data }, call) => fireTriggers(store, { name, texts: [text], data }, call),
    fire_triggers: (input, call) => fireTriggers(store, input, call),
  };
}
