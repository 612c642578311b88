import * as z from "zod";
import type { Catalogue, InputSchema } from "#src/runtime/protocol/catalogue.ts";
import type { Operation } from "./define.ts";
import { operations } from "./index.ts";

function inputSchemaOf(input: z.ZodType): InputSchema {
  const { $schema: _dialect, ...schema } = z.toJSONSchema(input, {
    io: "input",
    override: ({ jsonSchema }) => {
      // These cost a model tokens and tell it nothing.
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
      if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
      if (jsonSchema.additionalProperties === false) delete jsonSchema.additionalProperties;
      if (JSON.stringify(jsonSchema.propertyNames) === '{"type":"string"}') delete jsonSchema.propertyNames;
    },
  });
  return schema as InputSchema;
}

/** The table as plain data. The build stores it as `catalogue.json`. */
export function describeOperations(): Catalogue {
  return Object.fromEntries(
    Object.entries<Operation>(operations).map(([name, { input, output: _output, ...facts }]) => [
      name,
      { ...facts, input_schema: inputSchemaOf(input) },
    ]),
  );
}
