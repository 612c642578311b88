import { renderNotice } from "#src/domain/inbox/channels.ts";
import type { Notice } from "#src/domain/inbox/types.ts";
import type { News } from "#src/domain/notifications/types.ts";
import type { SessionState } from "#src/domain/sessions/state.ts";
import type { NewEntry } from "#src/domain/sessions/views.ts";
import type { NewEvent } from "#src/runtime/protocol/event-log.ts";
import type { Write } from "#src/runtime/protocol/store.ts";
import type { Facts } from "./inputs.ts";

/** On the low side, so that the estimate errs toward compacting early. */
export const CHARS_PER_TOKEN = 3;
const TOKENS_PER_IMAGE = 1600;

/** One transaction's worth of change. */
export interface Transition {
  state: SessionState;
  appended: NewEntry[];
  events: NewEvent[];
  writes: Write[];
  /** What it adds to the budgets. */
  charge: number;
  /** For the desktop alone, since the phone reads these needs from the store. */
  alerts: News[];
}

/** A transition in the making, on a private copy of the state. */
export class Draft implements Transition {
  readonly state: SessionState;
  readonly facts: Facts;
  readonly appended: NewEntry[] = [];
  readonly events: NewEvent[] = [];
  readonly writes: Write[] = [];
  readonly alerts: News[] = [];
  charge = 0;
  /** The entries of `facts.inbox` that have not been taken. */
  inbox: Facts["inbox"];

  constructor(state: SessionState, facts: Facts) {
    this.state = structuredClone(state);
    this.facts = facts;
    this.inbox = facts.inbox;
  }

  emit(event: NewEvent): void {
    this.events.push({ session_id: this.state.id, work_item_id: this.state.work?.work_item_id, ...event });
  }

  observe(kind: string, data: Record<string, unknown>, source = "turn-loop", session_id = this.state.id): void {
    this.emit({ type: "triggers.fired", session_id, payload: { kind, source, intent: "observe", data } });
  }

  #news(body: string): News {
    const { name, root_id } = this.state;
    return { title: `Wakeful: ${name ?? root_id}`, body, session_id: root_id };
  }

  alert(body: string): void {
    this.alerts.push(this.#news(body));
  }

  tellPerson(body: string): void {
    this.writes.push(["news.put", this.#news(body)]);
  }

  append(entry: NewEntry): void {
    this.appended.push(entry);
    this.state.entries++;
  }

  /** Notes that the history now ends with something for the model to answer. */
  needReply(chars: number, images = 0): void {
    const { state } = this;
    state.reply_owed = true;
    state.unsent = true;
    if (state.context) state.context.tokens += Math.ceil(chars / CHARS_PER_TOKEN) + images * TOKENS_PER_IMAGE;
  }

  /** Keeps a notice for the next request. */
  tellLater(notice: Notice): void {
    this.state.untold = [...(this.state.untold ?? []), notice];
  }

  tell(notices: Notice[]): void {
    this.append({ type: "input", notices, joins: this.state.unsent });
    for (const notice of notices) {
      const text = renderNotice(notice);
      this.needReply(text.length, notice.images?.length);
      if (notice.channel === "user") continue;
      this.emit({ type: "channel.emitted", payload: { channel: notice.channel, direction: "system-to-agent", text } });
    }
  }
}
