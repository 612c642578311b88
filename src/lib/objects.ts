// Parsed JSON, TOML and YAML, whose shape is not known yet.

/** A set of named fields, as against a list, a date or a plain value. */
export function isTable(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !(value instanceof Date);
}

/** What these keys lead to, if anything. */
export function valueAt(value: unknown, path: readonly (string | number)[]): unknown {
  return path.reduce(
    (inner, key) => (typeof inner === "object" && inner && Object.hasOwn(inner, key) ? inner[key as never] : undefined),
    value,
  );
}
