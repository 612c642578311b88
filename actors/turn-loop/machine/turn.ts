// The ways in which a turn begins and ends.
import type { Stop, Turn } from "#src/domain/sessions/state.ts";
import type { TurnOutcome } from "#src/domain/sessions/types.ts";
import { abandonCalls } from "./calls.ts";
import type { Draft } from "./draft.ts";

export function beginTurn(draft: Draft, attended: boolean): Turn {
  const { state } = draft;
  state.turns = (state.turns ?? 0) + 1;
  state.turn = { rounds: 0, objections: 0, cut_offs: 0, attended };
  state.phase = { is: "between" };
  draft.observe("core.turn.start", { cwd: state.cwd });
  return state.turn;
}

function leaveTurn(draft: Draft, outcome: string, reason?: string): void {
  const { state } = draft;
  if (state.turn) draft.observe("core.turn.end", { outcome, text: state.last_text, reason });
  state.turn = undefined;
  state.metered = undefined;
}

export function endTurn(draft: Draft, ending: TurnOutcome): void {
  const { no_answer, turn, brief, parent } = draft.state;
  const outcome = ending === "done" && no_answer ? "unanswered" : ending;
  if (outcome === "interrupted") abandonCalls(draft, "the turn was interrupted");
  if (turn) {
    if (no_answer && !brief && !parent) draft.tellPerson(`No answer: ${no_answer}`);
    draft.append({ type: "turn_end", outcome });
    draft.state.outcome = outcome;
  }
  leaveTurn(draft, outcome, no_answer);
  draft.state.phase = { is: "idle" };
}

export function pause(draft: Draft, stop: Stop): void {
  abandonCalls(draft, `the session paused (${stop.reason})`);
  const isFault = stop.kind === "provider" || stop.kind === "context" || stop.kind === "crash";
  leaveTurn(draft, isFault ? "error" : "paused", stop.reason);
  draft.state.phase = { is: "paused", stop };
  draft.emit({ type: "session.paused", payload: stop });
  // A work item's own stop tells the person.
  if (!draft.state.brief) draft.alert(`Paused: ${stop.reason}`);
}

export function judgeEnd(draft: Draft, objection: string | undefined): void {
  const { state, facts } = draft;
  if (!state.turn) return;
  const hasNews = draft.inbox.some(({ wakes }) => wakes);
  if (objection !== undefined && state.turn.objections < facts.limits.turn_end_objections) {
    state.turn.objections++;
    draft.tell([{ channel: "hook-fired", attributes: { kind: "core.turn.end" }, text: objection, wakes: false }]);
  } else if (!hasNews) {
    endTurn(draft, objection === undefined ? "done" : "capped");
    return;
  }
  state.phase = { is: "between" };
}
