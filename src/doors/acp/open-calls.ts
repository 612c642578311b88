// Asks the editor about the calls that wait for approval, and shows the output of those that run.
import type * as acp from "@agentclientprotocol/sdk";
import type { Approval, Session } from "#src/domain/sessions/types.ts";
import type { RunningCall, SessionUpdate } from "#src/domain/sessions/views.ts";
import type { Client } from "#src/doors/client/client.ts";
import { lastLines } from "#src/doors/client/live-output.ts";
import { isRefusal, messageOf } from "#src/lib/errors.ts";
import { plainText, shownApproval } from "./calls.ts";
import type { Transcript } from "./transcript.ts";

const SHOWN_LINES = 40;

type Send = (updates: acp.SessionUpdate[]) => Promise<void>;

/** Starts work for each key that is new, and aborts it once the key is gone. */
function reconcile<Value>(
  running: Map<string, AbortController>,
  wanted: Map<string, Value>,
  start: (key: string, value: Value, signal: AbortSignal) => void,
): void {
  for (const [key, controller] of running) if (!wanted.has(key) && running.delete(key)) controller.abort();
  for (const [key, value] of wanted) {
    if (running.has(key)) continue;
    const controller = new AbortController();
    running.set(key, controller);
    start(key, value, controller.signal);
  }
}

export class OpenCalls {
  readonly #daemon: Client;
  readonly #editor: acp.AgentContext;
  readonly #transcript: Transcript;
  readonly #send: Send;
  readonly #asking = new Map<string, AbortController>();
  readonly #running = new Map<string, AbortController>();

  constructor(daemon: Client, editor: acp.AgentContext, transcript: Transcript, send: Send) {
    this.#daemon = daemon;
    this.#editor = editor;
    this.#transcript = transcript;
    this.#send = send;
  }

  attendTo({ session, approvals, running = [] }: SessionUpdate): void {
    const asked = new Map(approvals.map((approval) => [approval.id, approval]));
    reconcile(this.#asking, asked, (_id, approval, settled) => void this.#ask(session, approval, settled));
    const shown = running.flatMap((each) => {
      const call = this.#transcript.open.get(each.call_id);
      return call ? [[call.toolCallId, each] as const] : [];
    });
    reconcile(this.#running, new Map(shown), (id, call, ended) => void this.#showRunning(id, call, ended));
  }

  close(): void {
    for (const controller of [...this.#asking.values(), ...this.#running.values()]) controller.abort();
  }

  #update(update: acp.ToolCallUpdate): Promise<void> {
    return this.#send([{ sessionUpdate: "tool_call_update", ...update }]);
  }

  /** The first answer wins, wherever it is given: `settled` takes the question back. */
  async #ask({ id: sessionId, cwd }: Session, approval: Approval, settled: AbortSignal): Promise<void> {
    const { id, session_id, call_id = "", tool } = approval;
    const call = session_id === sessionId ? this.#transcript.open.get(call_id) : undefined;
    if (!call) {
      // A subagent's call, or one from before an editor first had the session, is not in the thread.
      void this.#send([{ sessionUpdate: "tool_call", toolCallId: id, title: tool, status: "pending" }]);
      const answered = { toolCallId: id, status: "completed" as const, content: [plainText("No longer waiting.")] };
      settled.addEventListener("abort", () => this.#update(answered));
    }
    try {
      const question = { sessionId, ...shownApproval(call?.toolCallId ?? id, approval, cwd) };
      const options = { cancellationSignal: settled, stopWaitingOnCancel: true };
      const { outcome } = await this.#editor.request("session/request_permission", question, options);
      // A question that was only dismissed stays open for the other doors.
      if (outcome.outcome !== "selected") return;
      const chosen = question.options.find(({ optionId }) => optionId === outcome.optionId)?.kind;
      if (!chosen) throw new Error(`the editor chose ${outcome.optionId}, which was not offered`);
      if (chosen === "reject_once") await this.#daemon.call("permissions_deny", { id });
      else await this.#daemon.call("permissions_allow", { id, for_session: chosen === "allow_always" });
    } catch (error) {
      if (settled.aborted || isRefusal(error, 404, 409)) return;
      const text = `The call still waits for \`wakeful permissions allow ${id}\` or \`deny\`: ${messageOf(error)}`;
      await this.#send([this.#transcript.remark(text)]);
    }
  }

  async #showRunning(toolCallId: string, { call_id, command_id }: RunningCall, ended: AbortSignal): Promise<void> {
    await this.#update({ toolCallId, status: "in_progress" });
    if (!command_id) return;
    try {
      for await (const lines of lastLines(this.#daemon, command_id, SHOWN_LINES, ended))
        if (this.#transcript.open.has(call_id)) await this.#update({ toolCallId, content: [plainText(lines)] });
    } catch {
      // The call's result has its output all the same.
    }
  }
}
