// Mends a tool's input schema, since a provider refuses the whole request for one schema that it dislikes.
// Each change only loosens it. The server still checks what it gets.
import { isTable, valueAt } from "#src/lib/objects.ts";

type Schema = Record<string, unknown>;

const HOLDS_BY_NAME = ["properties", "patternProperties", "$defs", "definitions"];
const HOLDS_DIRECTLY = ["items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf", "not"];

/** What a `$ref` points at, if that is inside the schema. */
function targetOf(ref: unknown, root: Schema): Schema | undefined {
  if (typeof ref !== "string" || !/^#(\/|$)/.test(ref)) return undefined;
  const keys = ref
    .split("/")
    .slice(1)
    .map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
  const target = valueAt(root, keys);
  return isTable(target) ? target : undefined;
}

/** Providers want a plain object at the root, so alternatives are merged. */
function withPlainRoot(root: Schema): Schema {
  const followed = (part: unknown): Schema => (isTable(part) ? { ...targetOf(part.$ref, root), ...part } : {});
  const { $schema: _dialect, $ref: _ref, not: _not, enum: _enum, anyOf, oneOf, allOf, ...schema } = followed(root);
  const branches = [anyOf, oneOf, allOf].flat().map(followed);
  const properties = Object.assign({}, ...branches.map((branch) => branch.properties), schema.properties);
  return { ...schema, type: "object", properties };
}

function mended(part: unknown, root: Schema): unknown {
  if (Array.isArray(part)) return part.map((item) => mended(item, root));
  if (!isTable(part)) return part;
  const schema = { ...part };
  for (const key of HOLDS_DIRECTLY) if (key in schema) schema[key] = mended(schema[key], root);
  for (const key of HOLDS_BY_NAME) {
    const named = schema[key];
    if (!isTable(named)) continue;
    schema[key] = Object.fromEntries(Object.entries(named).map(([name, inner]) => [name, mended(inner, root)]));
  }
  if (!targetOf(schema.$ref, root)) delete schema.$ref;
  if ([schema.type].flat().includes("array") && !isTable(schema.items)) schema.items = {};
  // An old draft of JSON Schema had `required: true` on the property itself.
  if (!Array.isArray(schema.required)) delete schema.required;
  return schema;
}

export function portableSchema(schema: unknown): object {
  const root = withPlainRoot(isTable(schema) ? schema : {});
  return mended(root, root) as object;
}
