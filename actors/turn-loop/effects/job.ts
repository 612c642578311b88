import type { Stop } from "#src/domain/sessions/state.ts";
import { isRefusal, messageOf } from "#src/lib/errors.ts";
import { retry, THROUGH_RESTART } from "#src/lib/retry.ts";
import type { CallOptions } from "#src/runtime/actor/runtime.ts";
import type { Input as OperationInput, OperationName, Output } from "#src/runtime/operations/index.ts";
import type { Loop } from "../loop.ts";
import type { LiveSession } from "../sessions/live-session.ts";
import type { Surroundings } from "../sessions/surroundings.ts";

/** What an effect has at hand. */
export interface Job extends Surroundings {
  loop: Loop;
  session: LiveSession;
  /** Aborts once the session no longer needs this effect. */
  signal: AbortSignal;
}

/** Calls an operation as the session, unless `options` say otherwise, and waits out a restart of its actor. */
export function callFor<Name extends OperationName>(
  { loop, caller, signal }: Job,
  operation: Name,
  input: OperationInput<Name>,
  options?: CallOptions,
): Promise<Output<Name>> {
  const call = (): Promise<Output<Name>> => loop.runtime.call(operation, input, { caller, signal, ...options });
  return retry(call, { ...THROUGH_RESTART, signal });
}

type Point = OperationInput<"hook_gate">["kind"];

/** The reason why a hook refuses at this point, if one does. With no hook there it costs nothing. */
export async function hookRefusal(job: Job, kind: Point, data: Record<string, unknown>): Promise<string | undefined> {
  const { loop, session, signal, hookPoints } = job;
  if (!hookPoints.includes(kind)) return undefined;
  const { id: session_id, cwd } = session.state;
  const source = kind === "core.subagent.pre" ? "subagent" : "turn-loop";
  try {
    const point = { kind, source, data, session_id, cwd };
    return (await callFor(job, "hook_gate", point, { caller: loop.runtime.system })).deny;
  } catch (error) {
    signal.throwIfAborted();
    // A guard that cannot be asked refuses. The other points are not guards.
    return kind.endsWith(".pre") ? `its guard could not be asked: ${messageOf(error)}` : undefined;
  }
}

/** The refusal of the session's meter, if it has one, to let another request go. */
export async function meterStop(job: Job): Promise<Stop | undefined> {
  const { account_id, brief } = job.session.state;
  if (!brief?.meter) return undefined;
  const input = { session_id: account_id, usage: (await job.loop.view(account_id)).usage };
  try {
    await callFor(job, brief.meter as OperationName, input as never);
    return undefined;
  } catch (error) {
    if (!isRefusal(error)) throw error;
    return { kind: "meter", reason: error.reason };
  }
}
