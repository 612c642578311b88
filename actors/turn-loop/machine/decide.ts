// The turn loop's decisions. Pure: a state, inputs and facts go in, and one transaction comes out.
import type { SessionState } from "#src/domain/sessions/state.ts";
import { advance } from "./advance.ts";
import { noteRefresh } from "./cache.ts";
import { applyAnswer, applyClearance, endCall, recheckCalls } from "./calls.ts";
import { addGuides, deferCompaction, openContext } from "./context.ts";
import { Draft } from "./draft.ts";
import type { Facts, Input, InputOf } from "./inputs.ts";
import { askIfDone, changeMode, close, interrupt, logStart, reload, resume, unpause } from "./lifecycle.ts";
import { spend } from "./limits.ts";
import { applyFailure, applyReply } from "./rounds.ts";
import { judgeEnd, pause } from "./turn.ts";

const RULES: { [Type in Input["type"]]: (draft: Draft, input: InputOf<Type>) => void } = {
  created: logStart,
  close,
  resume,
  reloaded: reload,
  unpause(draft) {
    unpause(draft);
    // The message that lifts the pause is on its way, and belongs in the same request as the notices that were held.
    if (!draft.state.parent) draft.inbox = [];
  },
  interrupt,
  ask_if_done: askIfDone,
  halt: (draft, { stop }) => pause(draft, stop),

  set_mode: (draft, { mode, cause }) => changeMode(draft, draft.state.mode, mode, cause),
  set_up({ state }, { changes }) {
    if (state.context && changes.model && changes.model !== state.model) state.context.cache = undefined;
    Object.assign(state, changes);
  },
  allow_rules(draft, { rules }) {
    draft.state.allow = [...new Set([...draft.state.allow, ...rules])];
    recheckCalls(draft);
  },

  block_dropped(draft, { channel }) {
    draft.state.dropped[channel] = (draft.state.dropped[channel] ?? 0) + 1;
    draft.emit({ type: "channel.dropped", payload: { channel, count: 1 } });
  },
  block_passed({ state, facts }, { channel, recent }) {
    delete state.dropped[channel];
    state.passed_ms[channel] = [...recent, facts.now];
  },

  compact({ state }) {
    if (state.context?.replies) state.compaction ??= "asked";
  },
  context_built: openContext,
  compaction_deferred: deferCompaction,

  metered({ state }) {
    state.metered = true;
    state.phase = { is: "between" };
  },
  backoff_over({ state }) {
    state.phase = { is: "between" };
  },
  spent: (draft, { usage, is_refresh }) => spend(draft, usage, is_refresh),
  refreshed: noteRefresh,
  replied: applyReply,
  request_failed: applyFailure,
  end_judged: (draft, { objection }) => judgeEnd(draft, objection),

  checked: (draft, { call_id, clearance }) => applyClearance(draft, call_id, clearance),
  answered: applyAnswer,
  blocked({ state }, { subagent_id, stop }) {
    if (stop && state.phase.is === "calling") state.blocked[subagent_id] = stop;
    else delete state.blocked[subagent_id];
  },
  call_ended(draft, { result, sleeps, ends, guides = [] }) {
    draft.state.crashes = 0;
    const round = draft.state.turn?.round;
    if (round && sleeps) round.sleeps = true;
    if (round && ends !== undefined) round.ends = ends && round.ends !== false;
    endCall(draft, result);
    addGuides(draft, guides);
    if (draft.state.phase.is !== "calling") draft.state.blocked = {};
  },
  cleaned({ state }, { cleanup }) {
    state.cleanups = state.cleanups.filter((each) => JSON.stringify(each) !== JSON.stringify(cleanup));
  },
};

export function decide(state: SessionState, inputs: readonly Input[], facts: Facts): Draft {
  return decideFurther(new Draft(state, facts), inputs);
}

/** Adds to a transaction that has not been committed yet. */
export function decideFurther(draft: Draft, inputs: readonly Input[]): Draft {
  for (const input of inputs) {
    const applies = draft.state.phase.is !== "closed" || input.type === "cleaned" || input.type === "spent";
    if (applies) (RULES[input.type] as (draft: Draft, input: Input) => void)(draft, input);
  }
  advance(draft);
  draft.state.updated_ms = draft.facts.now;
  return draft;
}
