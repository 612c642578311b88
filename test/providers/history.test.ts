import fc from "fast-check";
import { expect, test } from "vitest";
import { toJson } from "../../actors/turn-loop/providers/portable.ts";
import { API_NAMES, scriptedModel } from "../support/model/vitest.ts";
import { answered, modelOf, PNG, send, user } from "./support.ts";

const awkward = fc.string({
  unit: fc.constantFrom("a", " ", "\n", '"', "\\", "ud800", "\ud83d", "\ude00", "\0", "é", "."),
  maxLength: 8,
});
const reply = fc.record({
  text: awkward,
  reasoning: fc.constantFrom(undefined, "a thought"),
  stop: fc.constantFrom(undefined, undefined, "length", "refusal"),
  calls: fc.array(
    fc.record({
      id: fc.constantFrom(undefined, "", "call_0", "functions.bash:0", "x".repeat(80)),
      name: fc.constantFrom("bash", "functions.bash", ""),
      input: fc.oneof(awkward, fc.record({ command: awkward })),
    }),
    { maxLength: 3 },
  ),
});
const round = fc.record({
  api: fc.constantFrom(...API_NAMES),
  reply,
  result: fc.record({ text: awkward, is_error: fc.boolean(), images: fc.constantFrom(undefined, [PNG]) }),
  interjections: fc.array(awkward, { maxLength: 2 }),
});

test("any history, made by any mix of providers, is valid for each and loses no result", async () => {
  let next = {};
  const server = await scriptedModel(() => next);
  await fc.assert(
    fc.asyncProperty(awkward, fc.array(round, { minLength: 2, maxLength: 8 }), async (prompt, rounds) => {
      const history = [user(prompt)];
      for (const { api, reply, result, interjections } of rounds) {
        next = reply;
        const made = await send(modelOf(server.config(api)), history);
        const resultsIn = (messages) => messages.flatMap((message) => message.results ?? []).length;
        expect(resultsIn(server.requests.pop().messages)).toBe(resultsIn(history));
        history.push(...answered(made, result), ...interjections.map((text) => user(text)));
      }
      expect(server.violations.splice(0)).toEqual([]);
    }),
    { numRuns: 60 },
  );
});

test("a request that reuses the bytes of earlier ones equals one made afresh", async () => {
  let next = {};
  const server = await scriptedModel(() => next);
  await fc.assert(
    fc.asyncProperty(fc.constantFrom(...API_NAMES), fc.array(round, { maxLength: 8 }), async (api, rounds) => {
      const model = modelOf(server.config(api));
      const history = [user("go")];
      for (const { reply, result, interjections } of rounds) {
        next = reply;
        const made = await send(model, history);
        await send(model, [...history]);
        const [reused, afresh] = server.requests.splice(0);
        expect(reused.body).toEqual(afresh.body);
        history.push(...answered(made, result), ...interjections.map((text) => user(text)));
      }
    }),
    { numRuns: 40 },
  );
});

test("JSON is well-formed and otherwise keeps its text", () => {
  fc.assert(
    fc.property(awkward, (text) => JSON.parse(toJson(text)) === text.toWellFormed()),
    { numRuns: 2000 },
  );
});
