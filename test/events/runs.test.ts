import { PassThrough } from "node:stream";
import fc from "fast-check";
import { compressSync } from "lz4-napi";
import { expect, test } from "vitest";
import { eventLines, eventsOf, joinRuns, triggerRuns } from "#src/runtime/protocol/event-log.ts";
import { frameOf, readLinesAndFrames } from "#src/runtime/protocol/frames.ts";
import { messageLine, messageReader, pagePieces } from "#src/runtime/protocol/replies.ts";
import { checkBlock, textsOf, toBlock } from "#src/runtime/protocol/text-block.ts";

const awkward = fc.constantFrom("a", ",", " ", "\n", '"', "\\", "}}", ",\n ", "\ud83d", "\u2028", "\0", "é");
const text = fc.oneof(
  { arbitrary: fc.string({ unit: awkward }), weight: 9 },
  { arbitrary: fc.constant("x".repeat(40_000)), weight: 1 },
);
const json = fc.constantFrom(undefined, null, 1, { list: [] });
const trigger = (data) => ({ kind: "webhook:x", source: "cli", intent: "observe", data: { name: "x", ...data } });
const logged = (runs) => runs.map((run) => ({ ...run, first_seq: 1, time: "now" }));
const runsOf = (json, texts, blocks = []) => logged(triggerRuns(trigger({ json, text: "" }), texts, blocks));
const blockTexts = fc.array(
  fc.string({ unit: fc.oneof(fc.constantFrom("\n", '"', "\\", "\ufeff"), fc.constantFrom("a", "é", "😀", "\x01")) }),
  { minLength: 1 },
);
/** Runs of one batch, plain or as a block. */
const batch = fc.oneof(
  fc.tuple(json, fc.array(text)).map(([json, texts]) => runsOf(json, texts)),
  fc.tuple(json, blockTexts).map(([json, texts]) => runsOf(json, [], [toBlock(texts)])),
);
const payloadsIn = (runs) => runs.flatMap(eventsOf).map(({ payload }) => payload);

/** What a reader gets of these bytes, when they arrive in chunks of these sizes in turn. */
function readIn(wire, sizes, max, receive) {
  const stream = new PassThrough().on("error", () => {});
  readLinesAndFrames(stream, max, receive);
  const bytes = Buffer.concat(wire.map((piece) => Buffer.from(piece)));
  for (let at = 0, turn = 0; at < bytes.length; turn++) {
    // The first chunks are small, to cut through heads and characters.
    const size = turn < 200 ? sizes[turn % sizes.length] : 65_536;
    stream.emit("data", bytes.subarray(at, at + size));
    at += size;
  }
  return stream;
}
const chunkSizes = fc.array(fc.integer({ min: 1, max: 40 }), { minLength: 1 });

test("any texts come back from their runs as they were, as events and as lines", () => {
  fc.assert(
    fc.property(json, fc.array(text), (json, texts) => {
      const runs = runsOf(json, texts);
      const events = runs.flatMap(eventsOf);
      expect(events.map(({ payload }) => payload)).toEqual(texts.map((text) => trigger({ json, text })));
      expect(runs.flatMap(eventLines).map((line) => JSON.parse(line))).toEqual(events);
    }),
  );
});

test("the events of one run share nothing that a reader could change", () => {
  const [first, second] = eventsOf(runsOf({ list: [] }, ["a", "b"])[0]);
  first.payload.data.json.list.push(1);
  expect(second.payload.data.json).toEqual({ list: [] });
});

test("joining runs keeps each event, in order", () => {
  fc.assert(
    fc.property(fc.array(batch), (batches) => {
      expect(payloadsIn(joinRuns(batches.flat()))).toEqual(payloadsIn(batches.flat()));
    }),
  );
  expect(joinRuns([...runsOf(1, ["a"]), ...runsOf(1, ["b"]), ...runsOf(2, ["c"])])).toMatchObject([
    { count: 2 },
    { count: 1 },
  ]);
});

test("a block gives back its texts, and none is made of texts that it would change", () => {
  fc.assert(
    fc.property(fc.oneof(blockTexts, fc.array(text, { minLength: 1 })), (texts) => {
      const block = toBlock(texts);
      expect(Boolean(block)).toBe(texts.every((text) => text.isWellFormed() && !text.includes("\0")));
      if (block) expect([checkBlock(block), textsOf(block)]).toEqual([texts.length, texts]);
    }),
  );
  const fits = (texts) => toBlock(texts) !== undefined;
  const full = "x".repeat(2 ** 20);
  expect([[full], [full, ""], [`${full}😀`], [`${full.slice(1)}😀`]].map(fits)).toEqual([true, false, false, false]);
  expect([2000, 2001].map((count) => fits(Array(count).fill("")))).toEqual([true, false]);
});

test("any bytes are either refused as a block, or give readers as many texts as were counted", () => {
  const damaged = fc.tuple(blockTexts, fc.nat(), fc.nat(255), fc.nat(3)).map(([texts, at, byte, cut]) => {
    const block = Buffer.from(toBlock(texts));
    block[at % block.length] = byte;
    return block.subarray(0, block.length - cut);
  });
  const bytes = fc.uint8Array().map((array) => Buffer.from(array));
  fc.assert(
    fc.property(fc.oneof(damaged, bytes, bytes.map(compressSync)), (block) => {
      let count = 0;
      try {
        count = checkBlock(block);
      } catch (error) {
        return void expect(error.message).toMatch(/^wakeful: (413|422): blocks: /);
      }
      const texts = textsOf(block);
      expect([texts.length, Buffer.byteLength(texts.join("\0"))]).toEqual([count, block.readUInt32LE()]);
    }),
    { numRuns: 1000 },
  );
});

test("lines and frames arrive whole and in order, however they are cut", () => {
  const line = fc.string({ unit: "grapheme" }).map((text) => JSON.stringify(text));
  const frame = fc.uint8Array({ max: 10 }).map((array) => Buffer.from(array));
  fc.assert(
    fc.property(fc.array(fc.oneof(line, frame)), chunkSizes, (sent, sizes) => {
      const received = [];
      const wire = sent.flatMap((piece) => (typeof piece === "string" ? `${piece}\n` : frameOf(piece)));
      readIn(wire, sizes, 1000, (piece) => received.push(piece));
      expect(received).toEqual(sent);
    }),
  );
  const [head] = frameOf(Buffer.alloc(1001));
  expect(readIn([head], [5], 1000, expect.unreachable).destroyed).toBe(true);
});

test("pages and other replies arrive whole and in order", () => {
  const result = fc.oneof(
    fc.array(batch).map((batches) => ({ runs: batches.flat(), next: 7, more: false })),
    fc.constant({ page: 1 }),
  );
  const asEvents = ({ id, result }) => ({ id, ...result, runs: result.runs?.flatMap(eventsOf) });
  fc.assert(
    fc.property(fc.array(result, { maxLength: 4 }), chunkSizes, (results, sizes) => {
      const sent = results.map((result, index) => ({ id: String(index), result }));
      const wire = sent.flatMap((reply) =>
        reply.result.runs ? pagePieces(reply.id, reply.result) : messageLine(reply),
      );
      const received = [];
      const read = messageReader((message) => received.push(message));
      readIn(wire, sizes, Number.POSITIVE_INFINITY, read);
      expect(received.map(asEvents)).toEqual(sent.map(asEvents));
      // As a program does that stores its runs, or hands them to a thread.
      expect(JSON.parse(JSON.stringify(received)).map(asEvents)).toEqual(sent.map(asEvents));
    }),
  );
});
