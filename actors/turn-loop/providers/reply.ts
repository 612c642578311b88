// Turns a streamed draft into a reply that is safe to act on.

import { randomUUID } from "node:crypto";
import type { AssistantBlock, Message, ToolCall } from "#src/domain/sessions/transcript.ts";
import { isTable } from "#src/lib/objects.ts";
import type { Draft, DraftBlock } from "./apis/api.ts";
import { readerOf } from "./encoder.ts";
import type { ModelReply, ModelUsage } from "./model.ts";
import { costOf, type TokenCounts } from "./prices.ts";
import type { Profile } from "./profile.ts";

const CHARS_PER_TOKEN = 4;
/** A guess at how fast a model writes when none of it is shown. */
const SILENT_TOKENS_PER_S = 50;
/** A shorter id is a counter, such as `call_0`, that comes again in the next reply. */
const MIN_UNIQUE_ID_CHARS = 9;

const tokensIn = (text: string): number => Math.ceil(text.length / CHARS_PER_TOKEN);

function parseInput(json: string): ToolCall["input"] {
  try {
    const input = JSON.parse(json.trim() || "{}");
    return isTable(input) ? input : json;
  } catch {
    return json;
  }
}

function isUsed(id: string, blocks: readonly AssistantBlock[]): boolean {
  return blocks.some((block) => block.type === "tool_call" && block.id === id);
}

/** Arguments that were cut off can still parse, so the last call of a reply that ran out of room is never trusted. */
function cutCallOf({ blocks, stop }: Draft): Extract<DraftBlock, { type: "call" }> | undefined {
  const last = blocks.at(-1);
  return stop === "length" && last?.type === "call" ? last : undefined;
}

export function promptTokensIn(body: Buffer): number {
  return tokensIn(body.toString("latin1").replace(/(?:;base64,|"data":")[\w+/=]+/g, ""));
}

/** Budgets and compaction need a size even from a server that reports none. */
function countsOf({ counts, chars }: Draft, body: Buffer): TokenCounts {
  if (counts?.input) return counts;
  const output = counts?.output || Math.ceil(chars / CHARS_PER_TOKEN);
  return { input: promptTokensIn(body), cacheRead: 0, cacheWrite: 0, output };
}

function usageOf(counts: TokenCounts, profile: Profile): ModelUsage {
  return {
    input_tokens: counts.input,
    output_tokens: counts.output,
    cache_read_tokens: counts.cacheRead,
    cache_write_tokens: counts.cacheWrite,
    cost_usd: costOf(counts, profile),
  };
}

/** A stream that breaks off has not yet reported its output, so that is estimated. */
export function wasteOf(draft: Draft, body: Buffer, profile: Profile): ModelUsage {
  const counts = countsOf(draft, body);
  const silentS = draft.silentSince ? (performance.now() - draft.silentSince) / 1000 : 0;
  const guess = Math.ceil(draft.chars / CHARS_PER_TOKEN + silentS * SILENT_TOKENS_PER_S);
  const output = Math.max(counts.output, Math.min(guess, profile.maxOutputTokens ?? guess));
  return usageOf({ ...counts, output }, profile);
}

export function finishReply(draft: Draft, history: readonly Message[], body: Buffer, profile: Profile): ModelReply {
  if (!draft.stop) throw new Error("the stream ended early; if the server is your own, its log may say why");
  const blocks: AssistantBlock[] = [];
  const isFresh = (id: string): boolean =>
    id?.length >= MIN_UNIQUE_ID_CHARS &&
    !isUsed(id, blocks) &&
    !history.some((message) => message.role === "assistant" && isUsed(id, message.blocks));

  const cut = cutCallOf(draft);
  for (const block of draft.blocks) {
    if (block === cut || (block.type === "call" && draft.stop === "refusal")) continue;
    if (block.type === "opaque") blocks.push({ ...block, api: readerOf(profile) });
    else if (block.type === "call") {
      const id = isFresh(block.id) ? block.id : `call_${randomUUID().replaceAll("-", "")}`;
      blocks.push({ type: "tool_call", id, name: block.name, input: parseInput(block.json) });
    } else if (block.text.trim()) blocks.push({ type: "text", text: block.text.toWellFormed() });
  }
  return {
    blocks,
    // Servers disagree on the word for it, so the calls themselves decide.
    stop: draft.stop === "end" && blocks.some((block) => block.type === "tool_call") ? "tools" : draft.stop,
    ...(cut && { cutCall: { name: cut.name, chars: cut.json.length } }),
    usage: usageOf(countsOf(draft, body), profile),
  };
}
