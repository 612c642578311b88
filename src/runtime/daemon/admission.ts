import { Refusal } from "#src/lib/errors.ts";
import { isTable } from "#src/lib/objects.ts";
import { check } from "#src/lib/validation.ts";
import { catalogue } from "#src/runtime/operations/catalogue.ts";
import { coerceInput } from "#src/runtime/operations/coerce.ts";
import type { Operation } from "#src/runtime/operations/define.ts";
import { type OperationName, operations } from "#src/runtime/operations/index.ts";
import type { OperationRequest } from "#src/runtime/protocol/actors.ts";
import type { CatalogueEntry } from "#src/runtime/protocol/catalogue.ts";

export function rowOf(name: string): Operation | undefined {
  return Object.hasOwn(operations, name) ? operations[name as OperationName] : undefined;
}

function parseInput({ input: schema }: Operation, { operation, input, caller }: OperationRequest): unknown {
  let checked = check(schema, input ?? {});
  if ("fault" in checked && isTable(input)) {
    const coerced = coerceInput(input, (catalogue()[operation] as CatalogueEntry).input_schema);
    // Models send null or "" for what they mean to leave out. On the command line, "" is an unset variable.
    const isLeftOut = ([key, value]: [string, unknown]): boolean => {
      const field = (schema as { shape?: Record<string, Operation["input"]> }).shape?.[key];
      if (value !== null && (value !== "" || caller.door === "cli" || !field?.safeParse(undefined).success))
        return false;
      return !field?.safeParse(value).success;
    };
    checked = check(schema, Object.fromEntries(Object.entries(coerced).filter((entry) => !isLeftOut(entry))));
  }
  if ("fault" in checked) throw new Refusal(422, checked.fault.all);
  return checked.value;
}

/** Holds a request against the operations table: that it exists, that this caller may make it, and its input. */
export function admit(request: OperationRequest): { operation: Operation; input: unknown } {
  const { operation: name, caller } = request;
  const operation = rowOf(name);
  if (!operation || (operation.callers === "actors" && caller.door !== "actor")) {
    throw new Refusal(404, `unknown operation ${name}; if Wakeful was just upgraded, run wakeful daemon restart`);
  }
  if (Array.isArray(operation.callers) && !operation.callers.includes(caller.kind)) {
    if (caller.kind === "person") throw new Refusal(403, `${name} is for agents only`);
    throw new Refusal(
      403,
      `${name} is not open to an ${caller.kind === "assistant" ? "assistant" : "agent"}; ask the person to do it`,
    );
  }
  return { operation, input: parseInput(operation, request) };
}
