import type { Call } from "../../actor/handlers.ts";
import { newRequestId } from "../../lib/ids.ts";
import type { OperationName, Output } from "../../operations/index.ts";
import { unwrap } from "../../protocol/errors.ts";
import type { Core } from "../core.ts";

/** Reads from an actor on a caller's behalf, by an operation that takes no input and is closed to outside doors. */
export async function askActor<Name extends OperationName>(
  { router }: Core,
  operation: Name,
  { caller, signal }: Pick<Call, "caller" | "signal">,
): Promise<Output<Name>> {
  const request = { id: newRequestId(), operation, input: {}, caller: { ...caller, door: "actor" as const } };
  return unwrap(await router.route(request, signal)) as Output<Name>;
}
