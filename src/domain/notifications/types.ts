import type { Action } from "#src/domain/overview/types.ts";

/** Text for the person, as it leaves the machine. */
export interface Message {
  title: string;
  body: string;
  /** Something is held up until they answer. */
  is_urgent?: boolean;
  /** It tells what came of a button, so it is neither delayed nor folded. */
  is_reply?: boolean;
  link?: string;
}

/** Something to tell the person, before it is masked and cut. */
export interface News {
  title: string;
  body: string;
  session_id?: string;
  work_item_id?: string;
}

/** One thing to tell once. */
export interface Notification extends Message {
  /** A need that comes back has another. */
  key: string;
  actions: Action[];
}

export interface FiredWatch {
  id: string;
  status: string;
  note: string | null;
  waited_for: string;
  cwd: string | null;
  /** If it waited for a queue: the counts of each batch that the person has not seen, and their failures. */
  group_report: string | null;
  time_ms: number;
}

/** What a button does. `shown` is a digest of the need as its message had it. */
export type Offer = { label: string; title: string } & (
  | { does: "answer"; key: string; shown: string }
  | { does: "unfold"; keys: string[] }
);

export interface Posting extends Message {
  id: string;
  buttons: { label: string; token: string }[];
}

/** Somewhere that messages go. */
export interface Channel {
  /** Changes with its address, which it does not give away. */
  id: string;
  /** Its table in the config. */
  name: "notify.ntfy" | "notify.webhook";
  send(posting: Posting, signal: AbortSignal): Promise<void>;
  /** The ids of the postings that it has taken since then, if it can tell. */
  received?(sinceMs: number, signal: AbortSignal): Promise<string[]>;
  /** Gives each press that the server remembers, and then each new one, until the connection ends. */
  listen?(onPress: (press: Press) => void, signal: AbortSignal): Promise<void>;
}

export interface Press {
  /** The same each time that the server repeats it. */
  id: string;
  token: string;
}
