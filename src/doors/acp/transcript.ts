// Turns a session's entries and its streaming reply into an editor's updates.
import type * as acp from "@agentclientprotocol/sdk";
import { messageText, splitAgentBlocks } from "#src/domain/inbox/channels.ts";
import type { Notice } from "#src/domain/inbox/types.ts";
import { proseSoFar, reasoningOf, textOf } from "#src/domain/sessions/transcript-text.ts";
import type { Entry, SessionUpdate } from "#src/domain/sessions/views.ts";
import { imageBlock, shownCall, shownNotice, shownResult } from "./calls.ts";

/** These tell the model what the person knows already. */
const UNSHOWN_CHANNELS = ["guide", "permission-context"];

/** Text that an editor can only add to. */
class Stream {
  readonly #kind: "agent_message_chunk" | "agent_thought_chunk";
  #shown = "";

  constructor(kind: "agent_message_chunk" | "agent_thought_chunk") {
    this.#kind = kind;
  }

  /** A request that is sent again, as after a crash, shows nothing twice unless it is answered differently. */
  extendTo(whole: string, lead = ""): acp.SessionUpdate[] {
    if (this.#shown.startsWith(whole)) return [];
    const text = whole.startsWith(this.#shown)
      ? (this.#shown ? "" : lead) + whole.slice(this.#shown.length)
      : `\n\n${whole}`;
    this.#shown = whole;
    return [{ sessionUpdate: this.#kind, content: { type: "text", text } }];
  }

  end(): void {
    this.#shown = "";
  }
}

export class Transcript {
  /** The calls that have no result yet, by the model's id. */
  readonly open = new Map<string, acp.ToolCall>();
  /** The tags of the messages that this editor sent, and so shows by itself. */
  readonly #ownTags = new Set<string>();
  readonly #cwd: string;
  readonly #prose = new Stream("agent_message_chunk");
  readonly #reasoning = new Stream("agent_thought_chunk");
  #draft = { id: "", text: "", reasoning: "" };
  /** Editors join chunks that follow one another, so a second message needs a gap before it. */
  #lastSpeaker: "user" | "agent" | undefined;

  constructor(cwd: string) {
    this.#cwd = cwd;
  }

  updatesOf({ earlier = [], entries, draft }: SessionUpdate): acp.SessionUpdate[] {
    // The editor has these already, but the calls that they leave open must still be ended.
    for (const entry of earlier) this.#ofEntry(entry);
    const updates = entries.flatMap((entry) => this.#ofEntry(entry));
    if (!draft) return updates;
    const { text, reasoning } = draft.id === this.#draft.id ? this.#draft : { text: "", reasoning: "" };
    this.#draft = { id: draft.id, text: text + draft.text, reasoning: reasoning + (draft.reasoning ?? "") };
    return [...updates, ...this.#extend(this.#draft.reasoning, proseSoFar(this.#draft.text))];
  }

  noteOwnMessage(tag: string): void {
    this.#ownTags.add(tag);
    this.#lastSpeaker = "user";
  }

  /** A remark of Wakeful's own. */
  remark(text: string): acp.SessionUpdate {
    const lead = this.#gapBefore("agent");
    return { sessionUpdate: "agent_message_chunk", content: { type: "text", text: lead + text } };
  }

  #gapBefore(speaker: "user" | "agent"): string {
    const gap = this.#lastSpeaker === speaker ? "\n\n" : "";
    this.#lastSpeaker = speaker;
    return gap;
  }

  #extend(reasoning: string, prose: string): acp.SessionUpdate[] {
    return [...this.#reasoning.extendTo(reasoning), ...this.#prose.extendTo(prose, prose && this.#gapBefore("agent"))];
  }

  #endReply(): void {
    this.#prose.end();
    this.#reasoning.end();
  }

  #ofNotice(id: string, notice: Notice): acp.SessionUpdate[] {
    if (UNSHOWN_CHANNELS.includes(notice.channel)) return [];
    if (notice.channel !== "user") {
      this.#lastSpeaker = undefined;
      return [{ sessionUpdate: "tool_call", ...shownNotice(id, notice) }];
    }
    if (this.#ownTags.delete(notice.tag ?? "")) return [];
    const text = this.#gapBefore("user") + messageText(notice);
    const blocks: acp.ContentBlock[] = [{ type: "text", text }, ...(notice.images ?? []).map(imageBlock)];
    return blocks.map((content) => ({ sessionUpdate: "user_message_chunk", content }));
  }

  #ofEntry(entry: Entry): acp.SessionUpdate[] {
    switch (entry.type) {
      case "context":
        return entry.summary === undefined ? [] : [this.remark("_The context was compacted._")];
      case "input":
        return entry.notices.flatMap((notice, position) => this.#ofNotice(`${entry.index}:news:${position}`, notice));
      case "reply": {
        const { prose, blocks } = splitAgentBlocks(textOf(entry.blocks));
        const updates = this.#extend(reasoningOf(entry.blocks), prose);
        this.#endReply();
        for (const { channel, text } of blocks) if (channel === "notify") updates.push(this.remark(text));
        for (const block of entry.blocks) {
          if (block.type !== "tool_call") continue;
          const call = shownCall(`${entry.index}:${block.id}`, block, this.#cwd);
          this.open.set(block.id, call);
          this.#lastSpeaker = undefined;
          updates.push({ sessionUpdate: "tool_call", ...call, status: "pending" });
        }
        return updates;
      }
      case "result": {
        const call = this.open.get(entry.result.call_id);
        this.open.delete(entry.result.call_id);
        return call ? [{ sessionUpdate: "tool_call_update", ...shownResult(call, entry.result) }] : [];
      }
      case "turn_end":
        this.#endReply();
        return [];
    }
  }
}
