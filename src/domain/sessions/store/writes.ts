import { Refusal } from "#src/lib/errors.ts";
import type { StoreContext } from "#src/runtime/store/domain.ts";
import type { SessionState } from "../state.ts";
import type { SessionWrites } from "../stored.ts";
import { inheritHistory } from "./history.ts";
import { pruneSessions } from "./prune.ts";
import { addSpend, foldSpend } from "./spend.ts";
import { viewOf } from "./views.ts";

function activityOf({ phase, blocked }: SessionState): "idle" | "busy" | "paused" | "closed" {
  if (phase.is === "idle" || phase.is === "paused" || phase.is === "closed") return phase.is;
  return Object.keys(blocked).length > 0 ? "paused" : "busy";
}

export function sessionWrites(context: StoreContext): SessionWrites {
  const { sql, write, signal } = context;

  function putState(state: SessionState): void {
    const { id, name, root_id, updated_ms } = state;
    const activity = activityOf(state);
    const unfinished = Number(activity === "busy" || state.phase.is === "calling" || state.cleanups.length > 0);
    const row = { id, name, root_id, activity, unfinished, updated_ms, state: JSON.stringify(state) };
    // Most commits change nothing that is indexed, and so need not rewrite any index.
    const inPlace = sql(
      "UPDATE sessions SET updated_ms = @updated_ms, state = @state WHERE id = @id AND activity = @activity AND unfinished = @unfinished",
    );
    if (inPlace.run(row).changes > 0) return;
    if (sql("SELECT 1 FROM sessions WHERE name = ? AND activity != 'closed' AND id != ?").get(name, id)) {
      throw new Refusal(409, `an open session is already named ${name}`);
    }
    sql(
      `INSERT INTO sessions VALUES (@id, @name, @root_id, @activity, @unfinished, @updated_ms, @state)
       ON CONFLICT (id) DO UPDATE SET activity = @activity, unfinished = @unfinished, updated_ms = @updated_ms, state = @state`,
    ).run(row);
    signal("daemon", "keep-awake");
  }

  return {
    "session.put": ({ state, appended }) => {
      putState(state);
      appended.forEach((entry, offset) => {
        const position = state.entries - appended.length + offset + 1;
        sql("INSERT INTO session_entries VALUES (?, ?, ?, ?)").run(
          state.id,
          position,
          state.updated_ms,
          JSON.stringify(entry),
        );
      });
    },
    "session.inherit": (args) => inheritHistory(sql, args),
    "session.spend": (args) => addSpend(sql, args),
    "session.fold_spend": ({ today }) => foldSpend(sql, today),
    "session.receipt": ({ id, request_id }) => {
      const result = viewOf(sql, id);
      write("request.record", { id: request_id, result });
      return result;
    },
    "session.prune": ({ before_ms }) => pruneSessions(context, before_ms),
    "session.put_editor_place": ({ id, index }) => {
      sql("INSERT OR REPLACE INTO editor_places VALUES (?, ?)").run(id, index);
    },
    "approval.put": ({ approval, root_id }) => {
      sql("INSERT INTO approvals VALUES (?, ?, ?, ?)").run(
        approval.id,
        approval.session_id,
        root_id,
        JSON.stringify(approval),
      );
    },
    "approval.remove": (id) => {
      sql("DELETE FROM approvals WHERE id = ?").run(id);
    },
  };
}
