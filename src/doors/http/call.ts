import { homedir } from "node:os";
import { isAbsolute } from "node:path";
import { unattendedAgentEnvironment, unattendedEnvironment } from "#src/domain/secrets/environment.ts";
import { unwrap } from "#src/lib/errors.ts";
import { newRequestId } from "#src/lib/ids.ts";
import { isDirectory } from "#src/lib/paths.ts";
import type { Core } from "#src/runtime/daemon/core.ts";
import type { Operation } from "#src/runtime/operations/define.ts";
import { operations } from "#src/runtime/operations/index.ts";
import type { Caller } from "#src/runtime/protocol/callers.ts";

/** A request stands in the folder that it names, so that what it starts is that project's. */
function folderOf(input: unknown): string {
  const { cwd } = Object(input) as { cwd?: unknown };
  // The operation itself refuses any other, with the cause.
  return typeof cwd === "string" && isAbsolute(cwd) && isDirectory(cwd) ? cwd : homedir();
}

/** Whoever has the token. */
function httpPerson({ configuration: { current }, home }: Core, { operation, input }: HttpCall): Caller {
  const { handler, effect } = (operations as Record<string, Operation>)[operation] ?? {};
  const mayStartAgent = effect !== "read" && (handler === "turn-loop" || handler === "work");
  const env = mayStartAgent ? unattendedAgentEnvironment(current, home) : unattendedEnvironment(current);
  return { kind: "person", owner: "person", door: "http", cwd: folderOf(input), env };
}

export interface HttpCall {
  operation: string;
  input: unknown;
  id?: string;
  /** By default any `id` is the caller's choice. */
  isIdChosen?: boolean;
  caller?: Caller;
}

export async function callOverHttp(core: Core, call: HttpCall, signal: AbortSignal): Promise<unknown> {
  const { operation, input, id, isIdChosen = Boolean(id), caller = httpPerson(core, call) } = call;
  return unwrap(await core.router.route({ id: id || newRequestId(), isIdChosen, operation, input, caller }, signal));
}
