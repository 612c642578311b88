// What comes of a model request: a reply, or a failure.

import { splitAgentBlocks } from "#src/domain/inbox/channels.ts";
import type { Turn } from "#src/domain/sessions/state.ts";
import { textOf } from "#src/domain/sessions/transcript-text.ts";
import { clip, duration, oneLine } from "#src/lib/wording.ts";
import { cutOffText, EMPTY_REPLY, remark } from "../prompts.ts";
import type { ModelReply } from "../providers/model.ts";
import { noteRequest } from "./cache.ts";
import { openCalls } from "./calls.ts";
import { compactsAt } from "./context.ts";
import type { Draft } from "./draft.ts";
import { CHARS_PER_TOKEN } from "./draft.ts";
import type { InputOf } from "./inputs.ts";
import { capReached, spend } from "./limits.ts";
import { pause } from "./turn.ts";

const MAX_LAST_TEXT_CHARS = 100_000;
const MAX_STATUS_CHARS = 160;
const MAX_CUT_OFFS = 3;
const MAX_OVERFLOWS = 3;
const FIRST_RETRY_MS = 500;
const MAX_RETRY_MS = 60_000;
const HOUR_MS = 3_600_000;
const SAYS_WAITING = /^\W*waiting\W*$/i;
const SAYS_DONE = /^\W*done\W*$/i;

function noteText(draft: Draft, text: string): void {
  const { state } = draft;
  const { blocks, prose } = splitAgentBlocks(text);
  if (state.parent && SAYS_WAITING.test(prose)) state.asleep = true;
  const onlyConfirms = state.asked_if_done && (state.asleep || SAYS_DONE.test(prose));
  if (prose && !onlyConfirms) state.last_text = clip(prose, MAX_LAST_TEXT_CHARS);
  for (const { channel, text: body } of blocks) {
    draft.emit({ type: "channel.emitted", payload: { channel, direction: "agent-to-system", text: body } });
    if (channel === "status") state.status_line = oneLine(body, MAX_STATUS_CHARS);
    else draft.tellPerson(body);
  }
}

/** A reply that was cut off, refused or empty is never passed over in silence. */
function checkWhole(draft: Draft, turn: Turn, { blocks, stop, cutCall }: ModelReply): void {
  const { state } = draft;
  const hasCalls = blocks.some(({ type }) => type === "tool_call");
  const askAgain = (text: string): void => {
    draft.tellLater(remark(text));
    state.reply_owed = true;
  };
  const isEmpty = stop === "end" && !hasCalls && !textOf(blocks);
  if (stop === "refusal") state.no_answer = "the model refused to answer";
  else if (stop === "length") {
    if (hasCalls || turn.cut_offs <= MAX_CUT_OFFS) askAgain(cutOffText(cutCall));
    else state.no_answer = `${turn.cut_offs} replies in a row were cut off at the model's output limit`;
  } else if (isEmpty) {
    // A person whose prompt got nothing back is still there, and is told at once.
    if (turn.was_empty || (turn.attended && turn.rounds === 1)) state.no_answer = "the model's reply was empty";
    else askAgain(EMPTY_REPLY);
  }
  turn.was_empty = isEmpty || undefined;
}

export function applyReply(draft: Draft, { reply, started_ms }: InputOf<"replied">): void {
  const { state, facts } = draft;
  const { blocks, stop, usage } = reply;
  const { turn, context } = state;
  if (state.phase.is !== "requesting" || !turn || !context) return;
  const text = textOf(blocks);
  // Some local servers report no usage, and then the estimate stands.
  context.tokens =
    usage.input_tokens > 0 ? usage.input_tokens + usage.output_tokens : context.tokens + text.length / CHARS_PER_TOKEN;
  context.replies++;
  context.compacts_at = compactsAt(facts, context.opening_tokens);
  noteRequest(draft, usage, started_ms);
  turn.rounds++;
  turn.failures = undefined;
  turn.cut_offs = stop === "length" ? turn.cut_offs + 1 : 0;
  Object.assign(state, { has_replied: true, overflows: 0, crashes: 0, compaction_deferred: undefined });
  state.reply_owed = stop === "continue";
  state.phase = { is: "between" };

  spend(draft, usage);
  if (blocks.length > 0) draft.append({ type: "reply", blocks });
  noteText(draft, text || (stop === "refusal" ? "The model refused to answer." : ""));
  draft.observe("core.provider.response", { model: state.model, text, stop, usage });
  draft.observe("core.round.end", { round: turn.rounds });

  const calls = blocks.filter((block) => block.type === "tool_call");
  if (calls.length > 0) openCalls(draft, calls);
  checkWhole(draft, turn, reply);
  const cap = capReached(draft);
  if (cap) pause(draft, cap);
}

export function applyFailure(draft: Draft, failure: InputOf<"request_failed">): void {
  const { state, facts } = draft;
  const { kind, reason, retry_after_ms = 0, rate_limited = false } = failure;
  const earlier = state.turn?.failures ?? { count: 0, waited_ms: 0 };
  const report = (retrying: boolean): void =>
    draft.observe("core.provider.error", { model: state.model, error: reason, retrying });

  if (kind === "overflow") {
    const retrying = ++state.overflows <= MAX_OVERFLOWS;
    report(retrying);
    if (!retrying) pause(draft, { kind: "context", reason: `the context stays too large after compaction: ${reason}` });
    else Object.assign(state, { compaction: "overflow", phase: { is: "between" } });
    return;
  }

  // An address that has never answered is more likely wrong than down, and the person who gave it is still there.
  const isWrongAddress = kind === "unreachable" && !state.has_replied && state.turn?.attended;
  // Waiting is summed, not read off the clock, so that a night's sleep does not use it up.
  const isOutOfRetries = earlier.waited_ms >= facts.limits.provider_retry_hours * HOUR_MS;
  if (kind === "lasting" || isWrongAddress || isOutOfRetries || !state.turn) {
    report(false);
    const after = isOutOfRetries && earlier.count > 0 ? ` (gave up after ${duration(earlier.waited_ms)})` : "";
    pause(draft, { kind: "provider", reason: `${reason}${after}` });
    return;
  }

  report(true);
  const backoff = Math.min(MAX_RETRY_MS, FIRST_RETRY_MS * 2 ** earlier.count) * (0.75 + facts.random / 4);
  const delay = Math.ceil(Math.max(backoff, retry_after_ms));
  state.turn.failures = { count: earlier.count + 1, waited_ms: earlier.waited_ms + delay, reason, rate_limited };
  state.phase = { is: "backoff", until_ms: facts.now + delay };
}
