// Compaction's summary. Nothing here changes the history, so a failure leaves it whole.

import { escapeChannelText, messageText } from "#src/domain/inbox/channels.ts";
import type { Stop } from "#src/domain/sessions/state.ts";
import type { Message } from "#src/domain/sessions/transcript.ts";
import { textOf } from "#src/domain/sessions/transcript-text.ts";
import { watchLine } from "#src/domain/watches/describe.ts";
import { localDay } from "#src/lib/clock.ts";
import { oneLine } from "#src/lib/wording.ts";
import { workingWindow } from "../machine/context.ts";
import { CHARS_PER_TOKEN } from "../machine/draft.ts";
import { budgetStop } from "../machine/limits.ts";
import { handoverText, PIECE_SYSTEM, pieceRequest, SUMMARY_REQUEST } from "../prompts.ts";
import { ModelError, type ModelRequest } from "../providers/model.ts";
import { callFor, type Job, meterStop } from "./job.ts";
import { bothEnds, fitNewest } from "./quotes.ts";
import { modelOf, send } from "./request.ts";

const MAX_FAILURES = 3;
const MAX_OUTSTANDING = 100;
/** A share of the model's window. A longer summary would leave too little room to work in. */
const SUMMARY_SHARE = 0.4;
/** Shares of the working window. */
const PIECE_SHARE = 0.5;
const QUOTE_SHARE = 0.1;
/** The share of the quoted text that is kept for the latest exchange, however much the person has written. */
const EXCHANGE_SHARE = 0.25;

export class CompactionFailed extends Error {
  readonly stop: Stop;

  constructor(stop: Stop) {
    super(stop.reason);
    this.stop = stop;
  }
}

/** How far a summary in pieces has come. */
interface Folding {
  summary: string;
  /** Into the record, which only grows at its end. */
  offset: number;
  maxChars: number;
  failures: number;
}

/** For each context's history, so that a rate limit or a budget halfway does not have the first pieces paid for again. */
const foldings = new WeakMap<readonly Message[], Folding>();

const userText = (text: string): Message => ({ role: "user", results: [], text });
const charsFor = (job: Job, share: number): number =>
  Math.floor(workingWindow(modelOf(job).contextWindow, job.config.limits) * share * CHARS_PER_TOKEN);
const maxSummaryChars = (job: Job): number => modelOf(job).contextWindow * SUMMARY_SHARE * CHARS_PER_TOKEN;

function asRecord(message: Message): string {
  if (message.role === "user") {
    return [...message.results.map(({ text }) => `[result]\n${text}`), message.text && `[input]\n${message.text}`].join(
      "\n",
    );
  }
  const calls = message.blocks.map((block) =>
    block.type === "tool_call" ? `\n[call] ${block.name} ${JSON.stringify(block.input)}` : "",
  );
  return `[agent]\n${textOf(message.blocks)}${calls.join("")}`;
}

/** One request. Undefined means that it was too large, or brought no whole summary. */
async function askForSummary(job: Job, frame: ModelRequest["frame"], messages: Message[]): Promise<string | undefined> {
  const { loop, session, config } = job;
  const charges = await loop.ledger.charges(session.state, localDay(Date.now()));
  const stop = budgetStop(session.state, charges, config.limits) ?? (await meterStop(job));
  if (stop) throw new CompactionFailed(stop);
  try {
    const { blocks, usage, stop: ending } = await send(job, { frame, messages });
    await session.feed([{ type: "spent", usage }]);
    const summary = textOf(blocks).trim();
    // Text beside a tool call only announces the call. A cut summary lacks its end, which is the newest work.
    return ending === "end" && summary && summary.length <= maxSummaryChars(job) ? summary : undefined;
  } catch (error) {
    if (error instanceof ModelError && error.kind === "overflow") return undefined;
    throw error;
  }
}

/** Folds the record into a summary part by part, with smaller parts after each failure. */
async function summariseInPieces(job: Job, messages: readonly Message[], folding: Folding): Promise<string> {
  const record = messages.map(asRecord).join("\n\n");
  const frame = { system: PIECE_SYSTEM, tools: [] };
  while (folding.offset < record.length) {
    const size = Math.min(folding.maxChars, charsFor(job, PIECE_SHARE));
    const piece = record.slice(folding.offset, folding.offset + size).toWellFormed();
    const updated = await askForSummary(job, frame, [userText(pieceRequest(folding.summary, piece))]);
    job.signal.throwIfAborted();
    if (updated !== undefined) {
      folding.summary = updated;
      folding.offset += piece.length;
    } else if (++folding.failures < MAX_FAILURES) {
      folding.maxChars = Math.ceil(piece.length / 3);
    } else {
      foldings.delete(messages);
      const reason = `compaction failed ${MAX_FAILURES} times, as the model refused the summary request for its size or wrote no whole summary. The history is intact; check the model's context_window, then resume`;
      throw new CompactionFailed({ kind: "context", reason });
    }
  }
  return folding.summary;
}

async function summarise(job: Job): Promise<string> {
  const { frame, messages } = await job.session.history();
  let folding = foldings.get(messages);
  if (!folding) {
    const mayFit = job.session.state.compaction !== "overflow";
    // On top of the context as it stands, which the provider has cached.
    const whole = mayFit && (await askForSummary(job, frame, [...messages, userText(SUMMARY_REQUEST)]));
    if (whole) return whole;
    folding = { summary: "", offset: 0, maxChars: Number.POSITIVE_INFINITY, failures: Number(mayFit) };
    foldings.set(messages, folding);
  }
  return summariseInPieces(job, messages, folding);
}

async function outstandingOf(job: Job): Promise<string[]> {
  const commands = await callFor(job, "shell_running", {});
  const watches = await callFor(job, "watch_list", {});
  const lines = [
    ...commands.map(
      ({ id, command, watched }) =>
        `command ${id} (${watched ? "its exit will wake you" : "not watched"}): ${oneLine(command, 200)}`,
    ),
    ...watches.map(watchLine),
  ];
  const more = lines.length - MAX_OUTSTANDING;
  return more > 0 ? [...lines.slice(0, MAX_OUTSTANDING), `and ${more} more: see shell_list`] : lines;
}

/** The text with which a fresh context begins. */
export async function handover(job: Job): Promise<string> {
  const { loop, session } = job;
  const summary = escapeChannelText(await summarise(job));
  const { messages: history } = await session.history();
  const lastReply = history.findLastIndex(({ role }) => role === "assistant");
  // A fresh context that overflowed has no reply, and holds only what is quoted anyway.
  const latest = lastReply < 0 ? "" : escapeChannelText(history.slice(lastReply).map(asRecord).join("\n").trim());
  const room = charsFor(job, QUOTE_SHARE);
  const sent = await loop.runtime.query("session.messages", { id: session.state.id, max_chars: room });
  const messages = fitNewest(
    sent.map((notice) => escapeChannelText(messageText(notice))),
    room - Math.min(latest.length, room * EXCHANGE_SHARE),
  );
  return handoverText({
    summary,
    messages,
    exchange: bothEnds(latest, room - messages.quoted.join("").length),
    outstanding: (await outstandingOf(job)).map(escapeChannelText),
  });
}
