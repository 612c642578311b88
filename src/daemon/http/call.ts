import { homedir } from "node:os";
import { unattendedAgentEnvironment, unattendedEnvironment } from "../../lib/environment.ts";
import { newRequestId } from "../../lib/ids.ts";
import type { Operation } from "../../operations/define.ts";
import { operations } from "../../operations/index.ts";
import type { Caller } from "../../protocol/callers.ts";
import { unwrap } from "../../protocol/errors.ts";
import type { Core } from "../core.ts";

/** Whoever has the token. */
function httpPerson({ configuration: { current }, home }: Core, operation: string): Caller {
  const { handler, effect } = (operations as Record<string, Operation>)[operation] ?? {};
  const mayStartAgent = effect !== "read" && (handler === "turn-loop" || handler === "work");
  const env = mayStartAgent ? unattendedAgentEnvironment(current, home) : unattendedEnvironment(current);
  return { kind: "person", owner: "person", door: "http", cwd: homedir(), env };
}

export interface HttpCall {
  operation: string;
  input: unknown;
  id?: string;
  caller?: Caller;
}

export async function callOverHttp(core: Core, call: HttpCall, signal: AbortSignal): Promise<unknown> {
  const { operation, input, id = newRequestId(), caller = httpPerson(core, operation) } = call;
  return unwrap(await core.router.route({ id, operation, input, caller }, signal));
}
