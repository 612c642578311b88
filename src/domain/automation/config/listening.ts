// Which events a hook or a watch listens to.

import { closest } from "fastest-levenshtein";
import * as z from "zod";
import { matchesGlob } from "#src/lib/globs.ts";
import { isTable } from "#src/lib/objects.ts";
import { eventSchemas } from "#src/runtime/protocol/event-types.ts";
import { globFault } from "../kind-globs.ts";
import { triggerKinds } from "../trigger-kinds.ts";
import type { Scalar } from "../types.ts";

export const KNOWN_KINDS = [...Object.keys(eventSchemas), ...Object.keys(triggerKinds)];

export function complain(context: z.RefinementCtx, key: string, message: string | undefined): void {
  if (message) context.addIssue({ code: "custom", path: [key], message });
}

/** TOML reads an unquoted `json.action` as nested tables, and a quoted one as a single key. Both mean the same. */
function flatten(table: object, prefix = ""): [string, unknown[]][] {
  return Object.entries(table).flatMap(([key, value]): [string, unknown[]][] =>
    isTable(value) ? flatten(value, `${prefix}${key}.`) : [[prefix + key, [value].flat()]],
  );
}

const scalar = z.custom<Scalar>((value) => typeof value !== "object", "must be a string, a number or a boolean");

/** Why no event under these globs could have this path in its data. What a plugin emits may hold anything. */
function pathFault(path: string, globs: string[]): string | undefined {
  const fields = Object.entries<z.ZodType>({ ...eventSchemas, ...triggerKinds }).flatMap(([name, schema]) => {
    const fits = (glob: string): boolean =>
      matchesGlob(glob, name) || (name.startsWith("webhook:") && glob.startsWith("webhook:"));
    return globs.some(fits) ? Object.keys((schema as z.ZodObject).shape ?? {}) : [];
  });
  const field = path.split(".")[0] as string;
  const isOpen = globs.some((glob) => /^(?:\*|plugin\.|triggers\.[f*])/.test(glob));
  if (isOpen || fields.length === 0 || fields.includes(field)) return undefined;
  return `these events have no ${field}; the nearest known field is ${closest(field, fields)}`;
}

export const eventMatch = z
  .record(z.string(), z.unknown())
  .transform((table) => Object.fromEntries(flatten(table)))
  .pipe(z.record(z.string(), z.array(scalar)));

/** Complains of globs and fields that no event could match. */
export function checkListening(context: z.RefinementCtx, field: string, globs: string[], match: object): void {
  for (const glob of globs) complain(context, field, globFault(glob, KNOWN_KINDS));
  for (const path of Object.keys(match)) complain(context, "match", pathFault(path, globs));
}
