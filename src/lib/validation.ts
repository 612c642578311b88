import { closest } from "fastest-levenshtein";
import type { z } from "zod";

export interface Fault {
  /** Where it is, for finding a line in the source. */
  path: PropertyKey[];
  /** `<field>: <what is accepted>`. */
  text: string;
}

const TYPE_NAMES: Record<string, string> = {
  string: "text",
  number: "a number",
  int: "a whole number",
  boolean: "true or false",
  array: "a list",
  object: "a set of named fields",
  record: "a set of named fields",
};

const typeName = (type: string): string => TYPE_NAMES[type] ?? type;

function bound(origin: string, side: "least" | "most", limit: number | bigint, inclusive = true): string {
  const amount = limit.toLocaleString("en-US");
  if (origin !== "string" && origin !== "array") {
    return inclusive ? `must be at ${side} ${amount}` : `must be ${side === "least" ? "above" : "below"} ${amount}`;
  }
  if (side === "least" && limit === 1) return "must not be empty";
  return `must hold at ${side} ${amount} ${origin === "string" ? "characters" : "entries"}`;
}

/** What each branch of a union takes. */
function alternatives(branches: z.core.$ZodIssue[][]): string[] {
  return branches.flat().flatMap((issue) => {
    if (issue.path.length > 0) return [];
    if (issue.code === "invalid_value") return issue.values.map(String);
    return issue.code === "invalid_type" ? typeName(issue.expected) : [];
  });
}

/** Says what is accepted. A message that the schema gives comes first. */
const explain: z.core.$ZodErrorMap = (issue) => {
  switch (issue.code) {
    case "unrecognized_keys": {
      const known = Object.keys((issue.inst as z.ZodObject).shape ?? {});
      return known.length > 0
        ? `unknown key; the nearest known one is ${closest(issue.keys[0] ?? "", known)}`
        : "unknown key";
    }
    case "invalid_value":
      return `must be one of ${issue.values.join(", ")}`;
    case "invalid_type": {
      const fault = issue.input === undefined ? "required" : issue.input === null ? "has no value" : "wrong type";
      return `${fault}; expected ${typeName(issue.expected)}`;
    }
    case "too_small":
      return bound(issue.origin, "least", issue.minimum, issue.inclusive);
    case "too_big":
      return bound(issue.origin, "most", issue.maximum, issue.inclusive);
    case "invalid_format":
      if (issue.format === "url") return "must be a URL that begins with http:// or https://";
      if (issue.format === "datetime") return "must be a time such as 2027-01-31T09:00:00Z";
      return issue.format === "regex" ? `must match ${issue.pattern}` : `must be a valid ${issue.format}`;
    case "invalid_key":
      return `its name ${issue.issues[0]?.message}`;
    case "invalid_union": {
      const accepted = "options" in issue ? (issue.options as string[]) : alternatives(issue.errors);
      const inner = issue.errors.flat().find(({ path }) => path.length > 0);
      if (inner) return `${inner.path.join(".")}: ${inner.message}`;
      return `${issue.input === undefined ? "required; " : ""}must be ${[...new Set(accepted)].join(" or ")}`;
    }
    default:
      return undefined;
  }
};

/** Checks a value, and names the first thing wrong with it. */
export function check<Schema extends z.ZodType>(
  schema: Schema,
  value: unknown,
): { value: z.output<Schema> } | { fault: Fault } {
  const parsed = schema.safeParse(value, { error: explain });
  if (parsed.success) return { value: parsed.data };
  // A misspelt key also shows up as a missing one, and the misspelling is the better hint.
  const { issues } = parsed.error;
  const issue = issues.find(({ code }) => code === "unrecognized_keys") ?? (issues[0] as z.core.$ZodIssue);
  const path = issue.code === "unrecognized_keys" ? [...issue.path, ...issue.keys.slice(0, 1)] : issue.path;
  return { fault: { path, text: `${path.join(".") || "input"}: ${issue.message}` } };
}
