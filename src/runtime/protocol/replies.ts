// The daemon's messages as lines. A page of events is followed by each run's payloads or block as they are stored,
// which spares both ends escaping them.
import { type EventPage, type EventRun, textPayloads } from "./event-log.ts";
import { frameOf } from "./frames.ts";
import { textsOf } from "./text-block.ts";
import type { DaemonMessage } from "./wire.ts";

/** Small runs share a write. Far larger pieces are dear to allocate. */
const PIECE_CHARS = 16 * 1024;

type Piece = string | Uint8Array;
type RunHead = Omit<EventRun, "payloads" | "block">;

interface PageHead {
  id: string;
  page: Omit<EventPage, "runs"> & { runs: RunHead[] };
}

export function messageLine(message: DaemonMessage | PageHead): string {
  return `${JSON.stringify(message)}\n`;
}

/** The reply that is this page, in pieces to write. */
export function pagePieces(id: string, page: EventPage): Piece[] {
  const runs = page.runs.map((run) => ({ ...run, payloads: undefined, block: undefined }));
  const pieces: Piece[] = [messageLine({ id, page: { ...page, runs } })];
  for (const { payloads, block } of page.runs) {
    const last = pieces.at(-1);
    if (block) pieces.push(...frameOf(block));
    else if (typeof last === "string" && last.length < PIECE_CHARS) pieces[pieces.length - 1] = `${last}${payloads}\n`;
    else pieces.push(`${payloads}\n`);
  }
  return pieces;
}

/**
 * A block is inflated only when it is read, and few readers want it as payloads. The block is hidden, so that a copy
 * of the run is like any other.
 */
function runOfBlock(head: RunHead, block: Uint8Array): EventRun {
  return Object.defineProperties(head as EventRun, { block: { value: block }, payloads: PAYLOADS_OF_BLOCK });
}

const PAYLOADS_OF_BLOCK = {
  enumerable: true,
  get(this: { block: Uint8Array }): string {
    return textPayloads(textsOf(this.block));
  },
};

function* messagesFrom(receive: (message: DaemonMessage) => void): Generator<void, never, Piece> {
  for (;;) {
    const message: DaemonMessage | PageHead = JSON.parse((yield) as string);
    if (!("page" in message)) {
      receive(message);
      continue;
    }
    const runs: EventRun[] = [];
    for (const head of message.page.runs) {
      const first = yield;
      const lines = [first];
      while (typeof first === "string" && lines.length < head.count) lines.push(yield);
      runs.push(
        typeof first === "string" ? Object.assign(head, { payloads: lines.join("\n") }) : runOfBlock(head, first),
      );
    }
    receive({ id: message.id, result: { ...message.page, runs } });
  }
}

/** Returns what takes the daemon's lines and frames, and calls `receive` for each whole message. */
export function messageReader(receive: (message: DaemonMessage) => void): (piece: Piece) => void {
  const reader = messagesFrom(receive);
  reader.next();
  return (piece) => void reader.next(piece);
}
