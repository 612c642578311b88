// Tool calls, from the reply that makes them to their results.
import { posix } from "node:path";
import type { Withholding } from "#src/domain/permissions/searches.ts";
import type { OpenCall } from "#src/domain/sessions/state.ts";
import type { ToolCall, ToolResult } from "#src/domain/sessions/transcript.ts";
import { describeCall } from "#src/domain/sessions/transcript-text.ts";
import type { Approval } from "#src/domain/sessions/types.ts";
import { idFromRequest } from "#src/lib/ids.ts";
import { clip } from "#src/lib/wording.ts";
import { canRepeat } from "../toolbox.ts";
import type { Draft } from "./draft.ts";
import type { Clearance, InputOf } from "./inputs.ts";
import { callDigest, onlyWaits } from "./repetition.ts";

/** The history has the whole text; an event needs only enough to recognise it by. */
const MAX_EVENT_CHARS = 4000;
const CHANGES_A_FILE = new Set(["write", "edit"]);
const NAMES_A_FILE = new Set(["read", "write", "edit"]);

const argument = ({ input }: ToolCall, name: string): unknown => (typeof input === "string" ? undefined : input[name]);

function abridged(input: ToolCall["input"]): unknown {
  const short = (value: unknown): unknown => (typeof value === "string" ? clip(value, MAX_EVENT_CHARS) : value);
  return typeof input === "string"
    ? short(input)
    : Object.fromEntries(Object.entries(input).map(([key, value]) => [key, short(value)]));
}

/** Whether two calls of one reply have to run in the order given. */
function conflict(first: ToolCall, second: ToolCall, cwd: string): boolean {
  const id = argument(first, "id");
  if (id !== undefined && id === argument(second, "id")) return true;
  if (!CHANGES_A_FILE.has(first.name) && !CHANGES_A_FILE.has(second.name)) return false;
  if (!NAMES_A_FILE.has(first.name) || !NAMES_A_FILE.has(second.name)) return true;
  const [a, b] = [first, second].map((call) => posix.resolve(cwd, String(argument(call, "path"))));
  return a === b;
}

function openCallsOf({ state: { phase } }: Draft): OpenCall[] {
  return phase.is === "calling" ? phase.calls : [];
}

function replace(draft: Draft, open: OpenCall, next: OpenCall | undefined): void {
  const calls = openCallsOf(draft).flatMap((each) => (each === open ? (next ?? []) : each));
  draft.state.phase = calls.length > 0 ? { is: "calling", calls } : { is: "between" };
}

function moveTo(draft: Draft, open: OpenCall, stage: "checking" | "running"): void {
  replace(draft, open, { call: open.call, request_id: open.request_id, stage });
}

export function openCalls(draft: Draft, calls: ToolCall[]): void {
  const { state } = draft;
  const open = calls.map((call, position): OpenCall => {
    draft.observe("core.tool.pre", { call_id: call.id, tool: call.name, input: abridged(call.input) });
    return { call, request_id: `${state.id}:${state.entries}:${position}`, stage: "queued" };
  });
  state.phase = { is: "calling", calls: open };
  state.asked_if_done = undefined;
  if (state.turn) state.turn.round = { started_ms: draft.facts.now, digests: [] };
}

/** Starts each queued call that conflicts with no earlier one. */
export function releaseCalls(draft: Draft): void {
  const calls = openCallsOf(draft);
  calls.forEach((open, position) => {
    if (open.stage !== "queued") return;
    if (calls.slice(0, position).some(({ call }) => conflict(call, open.call, draft.state.cwd))) return;
    moveTo(draft, open, draft.facts.callsNeedChecking ? "checking" : "running");
  });
}

function recordResult(draft: Draft, open: OpenCall, result: ToolResult): void {
  draft.append({ type: "result", result });
  draft.needReply(result.text.length, result.images?.length);
  replace(draft, open, undefined);
}

export function endCall(draft: Draft, result: ToolResult): void {
  const open = openCallsOf(draft).find(({ call }) => call.id === result.call_id);
  if (!open) return;
  const { note } = open.call;
  recordResult(draft, open, note && !result.is_error ? { ...result, text: `${result.text}\n${note}` } : result);
  const round = draft.state.turn?.round;
  if (round) {
    round.digests.push(callDigest(open, result));
    round.failed ||= result.is_error;
    round.waited ||= onlyWaits(open.call);
  }
  const data = { call_id: result.call_id, tool: open.call.name, input: abridged(open.call.input) };
  const text = clip(result.text, MAX_EVENT_CHARS);
  if (result.is_error) draft.observe("core.tool.error", { ...data, error: text });
  else draft.observe("core.tool.post", { ...data, output: text });
}

function fail(draft: Draft, { call }: OpenCall, text: string): void {
  endCall(draft, { call_id: call.id, text, is_error: true });
}

function closeApproval(draft: Draft, { id }: Approval, answer: "allowed" | "denied" | "expired" | "withdrawn"): void {
  draft.writes.push(["approval.remove", id]);
  draft.emit({ type: "permissions.answered", payload: { approval_id: id, answer } });
}

export function applyClearance(draft: Draft, callId: string, clearance: Clearance & Withholding): void {
  const { state, facts } = draft;
  const open = openCallsOf(draft).find(({ call, stage }) => call.id === callId && stage === "checking");
  if (!open) return;
  const { cwd, command, note = open.call.note } = clearance;
  if ((cwd || command) && typeof open.call.input !== "string") {
    const line = command && { [open.call.name === "watch" ? "check" : "command"]: command };
    open.call = { ...open.call, note, input: { ...open.call.input, ...(cwd && { cwd }), ...line } };
  }
  if (clearance.confinement || open.call.confinement) open.call = { ...open.call, confinement: clearance.confinement };
  if (clearance.decision === "allow") moveTo(draft, open, "running");
  else if (clearance.decision === "deny") fail(draft, open, `Not run: ${clearance.reason}`);
  else {
    const { approval_id, reason, rules, guarded = false, into, expires_ms } = clearance;
    const { name: tool, input } = open.call;
    const summary = describeCall(open.call, into);
    const approval: Approval = {
      ...{ id: approval_id, session_id: state.id, call_id: callId, tool, input, summary, reason, rules, guarded },
      ...(into && { into }),
      created_at: new Date(facts.now).toISOString(),
      expires_at: expires_ms === undefined ? null : new Date(expires_ms).toISOString(),
    };
    replace(draft, open, { ...open, stage: "asking", approval });
    draft.writes.push(["approval.put", { approval, root_id: state.root_id }]);
    draft.emit({ type: "permissions.asked", payload: { approval_id, tool, summary, reason } });
    draft.alert(`Needs approval: ${summary}`);
  }
}

export function applyAnswer(draft: Draft, { approval_id, answer, reason }: InputOf<"answered">): void {
  const open = openCallsOf(draft).find((each) => each.stage === "asking" && each.approval.id === approval_id);
  if (open?.stage !== "asking") return;
  closeApproval(draft, open.approval, answer);
  if (answer === "allowed") moveTo(draft, open, "running");
  else if (answer === "expired") fail(draft, open, "Not run: it needed approval, and nobody answered in time.");
  else fail(draft, open, `Not run: the person denied it${reason ? `: ${reason}` : "."}`);
}

/** After the mode or the rules changed, each call that has not started is judged afresh. */
export function recheckCalls(draft: Draft): void {
  for (const open of openCallsOf(draft))
    if (open.stage === "asking" || open.stage === "checking") {
      if (open.stage === "asking") closeApproval(draft, open.approval, "withdrawn");
      moveTo(draft, open, "checking");
    }
  draft.state.rules_version++;
}

/** Gives every open call a result, so that the history stays valid, and stops what they started. */
export function abandonCalls(draft: Draft, why: string): void {
  for (const open of openCallsOf(draft)) {
    const { call, stage } = open;
    const id = idFromRequest(open.request_id);
    if (open.stage === "asking") closeApproval(draft, open.approval, "withdrawn");
    if (stage !== "running") {
      fail(draft, open, `Not run: ${why}.`);
    } else if (call.name === "subagent") {
      draft.state.cleanups.push({ do: "close_subagent", id });
      fail(draft, open, `Stopped, with its commands: ${why}.`);
    } else if (call.name === "bash" && argument(call, "background") !== true) {
      draft.state.cleanups.push({ do: "stop_command", id });
      fail(draft, open, `Command ${id} is being stopped: ${why}. shell_read shows how far it got.`);
    } else {
      fail(draft, open, `Outcome unknown: ${why} while this call ran.`);
    }
  }
  draft.state.blocked = {};
}

export function recoverCalls(draft: Draft): void {
  for (const open of openCallsOf(draft)) {
    if (open.stage !== "running" || canRepeat(open.call.name)) continue;
    const path = ["write", "edit"].includes(open.call.name) && argument(open.call, "path");
    if (typeof path === "string") draft.state.cleanups.push({ do: "remove_draft", path });
    fail(
      draft,
      open,
      "Outcome unknown: Wakeful restarted while this call ran, and did not run it again. Check before repeating it.",
    );
  }
}

export function failForkedCalls(draft: Draft): void {
  for (const open of openCallsOf(draft)) {
    const text = "Outcome unknown: this session was forked while the call was open. Its result goes to the original.";
    recordResult(draft, open, { call_id: open.call.id, text, is_error: true });
  }
}
