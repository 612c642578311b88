import { distance } from "fastest-levenshtein";
import type * as z from "zod";
import { figure } from "./wording.ts";

export interface Fault {
  /** Where it is, for finding a line in the source. */
  path: PropertyKey[];
  /** `<field>: <what is accepted>`. */
  text: string;
  /** The same for each thing that is wrong. */
  all: string;
}

const MAX_FAULTS_NAMED = 8;
const MAX_KEYS_LISTED = 20;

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
  const amount = figure(limit);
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

/** 2 if one is short for the other, as `cmd` is for `command`, or one of its words. 1 for a slip of the fingers. */
function likeness(key: string, known: string): number {
  const [short = "", long = ""] = [key.toLowerCase(), known].sort((a, b) => a.length - b.length);
  const apart = distance(short, long);
  const isShortFor = short.length > 1 && short[0] === long[0] && apart === long.length - short.length;
  if (isShortFor || long.split("_").includes(short)) return 2;
  return Number(apart <= Math.ceil(short.length / 4) || [...short].sort().join() === [...long].sort().join());
}

function unknownKey(key: string, known: string[], given: object): string {
  const [nearest] = known
    .filter((name) => key.length < 100 && likeness(key, name) > 0)
    .sort(
      (a, b) =>
        Number(a in given) - Number(b in given) ||
        likeness(key, b) - likeness(key, a) ||
        distance(key, a) - distance(key, b),
    );
  if (nearest) return `unknown key; the nearest known one is ${nearest}`;
  if (known.length === 0) return "unknown key";
  return `unknown key; the known ones are ${known.slice(0, MAX_KEYS_LISTED).join(", ")}${known.length > MAX_KEYS_LISTED ? " and more" : ""}`;
}

/** Says what is accepted. A message that the schema gives comes first. */
const explain: z.core.$ZodErrorMap = (issue) => {
  switch (issue.code) {
    case "unrecognized_keys": {
      const known = Object.keys((issue.inst as z.ZodObject).shape ?? {});
      const hints = issue.keys.slice(0, MAX_FAULTS_NAMED).map((key) => unknownKey(key, known, issue.input as object));
      return hints.join("\n");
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

/** Checks a value, and names what is wrong with it. */
export function check<Schema extends z.ZodType>(
  schema: Schema,
  value: unknown,
): { value: z.output<Schema> } | { fault: Fault } {
  const parsed = schema.safeParse(value, { error: explain });
  if (parsed.success) return { value: parsed.data };
  const { issues } = parsed.error;
  const unknown = issues.flatMap((issue) =>
    issue.code === "unrecognized_keys"
      ? issue.message.split("\n").map((message, index) => ({ path: [...issue.path, issue.keys[index] ?? ""], message }))
      : [],
  );
  // A misspelt key also shows up as a missing one, and the misspelling is the better hint.
  const isMisspelt = ({ path, message }: z.core.$ZodIssue): boolean =>
    message.startsWith("required") && unknown.some((key) => key.message.endsWith(` is ${String(path.at(-1))}`));
  const faults = [...unknown, ...issues.filter((issue) => issue.code !== "unrecognized_keys" && !isMisspelt(issue))];
  const texts = faults
    .slice(0, MAX_FAULTS_NAMED)
    .map(({ path, message }) => `${path.join(".") || "input"}: ${message}`);
  if (faults.length > MAX_FAULTS_NAMED) texts.push("And more");
  return { fault: { path: faults[0]?.path ?? [], text: texts[0] as string, all: texts.join(". ") } };
}
