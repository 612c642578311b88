import { isAbsolute } from "node:path";
import * as z from "zod";
import { HOOK_MARKER } from "#src/domain/automation/triggers.ts";
import { tracesOf } from "#src/domain/commands/traces.ts";
import { Refusal } from "#src/lib/errors.ts";
import { check } from "#src/lib/validation.ts";
import { type Caller, COMMAND_MARKER, type Identity } from "#src/runtime/protocol/callers.ts";
import { type Hello, WIRE_VERSION } from "#src/runtime/protocol/wire.ts";
import type { Store } from "#src/runtime/store/store.ts";

const helloSchema: z.ZodType<Hello> = z.object({
  version: z.literal(WIRE_VERSION, "this client and the daemon differ in version; run wakeful daemon restart"),
  door: z.enum(["cli", "mcp", "library"]),
  pid: z.int(),
  cwd: z.string().refine(isAbsolute, "must be an absolute path"),
  env: z.record(z.string(), z.string()),
  umask: z.int().min(0).max(0o777).optional(),
  host_id: z.string().optional(),
});

/** Works out who is behind a connection. A call from inside an agent's command has that agent's rights. */
export async function identify(store: Store, message: unknown): Promise<Caller> {
  const checked = check(helloSchema, message);
  if ("fault" in checked) throw new Refusal(400, checked.fault.text);
  const { door, pid, cwd, env, umask, host_id } = checked.value;

  const traces = await tracesOf(pid, env[COMMAND_MARKER]);
  const lent = store.query("command.identity", traces);
  // A hook often runs what an agent wrote, such as the project's tests.
  const isHook = HOOK_MARKER in env || traces.isUnderDaemon;
  const own: Identity =
    door === "mcp" || host_id
      ? { kind: "assistant", owner: `host:${host_id ?? pid}` }
      : { kind: isHook ? "assistant" : "person", owner: "person" };
  // An MCP host that a person's command or another host started is still a host of its own.
  const identity = lent && (lent.kind === "agent" || own.owner === "person") ? lent : own;
  return { ...identity, door, cwd, env, umask };
}
