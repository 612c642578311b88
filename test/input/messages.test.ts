import { expect, test } from "vitest";
import * as z from "zod";
import { check } from "#src/lib/validation.ts";

const tagged = z.discriminatedUnion("kind", [z.object({ kind: z.literal("a") }), z.object({ kind: z.literal("b") })]);

test.each([
  ["must be above 0", z.number().positive(), 0],
  ["must be at least 0.05", z.number().min(0.05), 0],
  ["must be at most 86,400", z.number().max(86_400), 1e6],
  ["wrong type; expected a whole number", z.int(), 1.5],
  ["wrong type; expected true or false", z.boolean(), "yes"],
  ["has no value; expected a list", z.array(z.string()), null],
  ["required; expected text", z.string(), undefined],
  ["must not be empty", z.string().min(1), ""],
  ["must hold at most 3 characters", z.string().max(3), "four"],
  ["must hold at most 2 entries", z.array(z.int()).max(2), [1, 2, 3]],
  ["must be a URL that begins with http:// or https://", z.url({ protocol: /^https?$/ }), "localhost:11434"],
  ["must be text or a list", z.union([z.string(), z.array(z.string())]), 3],
  ["must be a number or none", z.union([z.number(), z.literal("none")]), true],
  ["its own words", z.number().positive("its own words"), 0],
])("a bad value is told as `field: %s`", (text, schema, field) => {
  expect(check(z.object({ field: schema }), { field }).fault.text).toBe(`field: ${text}`);
});

test("a bad name or kind is told with its place", () => {
  const names = z.record(z.string().regex(/^\w+$/, "must be one word"), z.int());
  expect(check(names, { "a b": 1 }).fault.text).toBe("a b: its name must be one word");
  expect(check(tagged, { kind: "c" }).fault.text).toBe("kind: must be a or b");
});
