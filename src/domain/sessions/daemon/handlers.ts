// The two large reads of sessions. An actor would only carry them from this thread and back, at twice their cost.
import { setImmediate as nextTick } from "node:timers/promises";
import type { Handlers } from "#src/runtime/actor/handlers.ts";
import { askActor } from "#src/runtime/daemon/ask-actor.ts";
import type { Core } from "#src/runtime/daemon/core.ts";
import type { Session } from "../types.ts";

/** Other requests are served between two batches. */
const SESSIONS_PER_BATCH = 1000;
const PAGE_CHARS = 1_000_000;

export function sessionHandlers(core: Core): Pick<Handlers<"daemon">, "session_list" | "session_history"> {
  const { store } = core;

  return {
    async session_list(filter, call) {
      const isIdle = core.supervisor.child("turn-loop").status.state === "idle";
      const stalls = isIdle ? {} : await askActor(core, "session_stalls", call);
      const ids = store.query("session.choose", filter);
      const sessions: Session[] = [];
      while (ids.length > 0) {
        for (const session of store.query("session.views", ids.splice(0, SESSIONS_PER_BATCH))) {
          // It may have moved on since it was chosen.
          if (!filter.status || session.status === filter.status)
            sessions.push(Object.assign(session, stalls[session.id]));
        }
        if (ids.length > 0) await nextTick();
      }
      return sessions;
    },

    session_history: ({ session, after }) =>
      store.query("session.entries", { id: store.query("session.resolve", session), after, max_chars: PAGE_CHARS }),
  };
}
