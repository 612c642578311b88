import { expect, test } from "vitest";
import * as z from "zod";
import { triggerKinds } from "#src/domain/automation/trigger-kinds.ts";
import { eventSchemas } from "#src/runtime/protocol/event-types.ts";

function typeOf(schema) {
  if (schema.enum || "const" in schema)
    return (schema.enum ?? [schema.const]).map((value) => JSON.stringify(value)).join(" \\| ");
  const options = schema.anyOf ?? schema.oneOf;
  if (options) return options.map(typeOf).join(" \\| ");
  if (schema.type === "array") return `${typeOf(schema.items)}[]`;
  if (!schema.properties) return [schema.type ?? "any"].flat().join(" \\| ");
  const fields = Object.entries(schema.properties).map(
    ([name, field]) => `${name}${schema.required?.includes(name) ? "" : "?"}: ${typeOf(field)}`,
  );
  return `{${fields.join(", ")}}`;
}

const rowsOf = (schemas) =>
  Object.entries(schemas)
    .map(([name, schema]) => `| \`${name}\` | ${schema.description} | \`${typeOf(z.toJSONSchema(schema))}\` |`)
    .join("\n");

test("the event reference is as the declarations have it; rewrite it with npm test -- test/events/reference -u", async () => {
  await expect(`# Event reference

Generated from the declarations in the \`events.ts\` files of \`src\` by \`npm test -- test/events/reference -u\`. [Events](events.md) says how to read the log, and [Hooks](hooks.md) how to react to it.

## Event types

| Type | When | Payload |
|---|---|---|
${rowsOf(eventSchemas)}

## Trigger kinds

Each is a \`triggers.fired\` event. Its intent is \`observe\` unless its row says otherwise.

| Kind | When | Data |
|---|---|---|
${rowsOf(triggerKinds)}
`).toMatchFileSnapshot("../../docs/event-reference.md");
});
