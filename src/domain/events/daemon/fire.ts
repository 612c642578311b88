import { HOOK_MARKER, MAX_CHAIN_DEPTH } from "#src/domain/automation/triggers.ts";
import { Refusal } from "#src/lib/errors.ts";
import { type Call, receipt } from "#src/runtime/actor/handlers.ts";
import type { Output, Parsed } from "#src/runtime/operations/index.ts";
import { triggerRuns } from "#src/runtime/protocol/event-log.ts";
import type { Write } from "#src/runtime/protocol/store.ts";
import type { Store } from "#src/runtime/store/store.ts";

const MAX_DATA_CHARS = 4 * 1024 * 1024;

type Fired = Output<"fire_triggers">;

/** Every door's triggers, one or many. Nothing is decided here, so no actor stands between a publisher and the disk. */
export async function fireTriggers(
  store: Store,
  { name, texts = [], blocks = [], data: json, event, follows }: Parsed<"fire_triggers">,
  call: Call,
): Promise<Fired> {
  const { kind: callerKind, door, env } = call.caller;
  const depth = Number(env[HOOK_MARKER]) || undefined;
  if (depth && depth > MAX_CHAIN_DEPTH) {
    throw new Refusal(508, `hooks that fire one another stop at a depth of ${MAX_CHAIN_DEPTH}`);
  }
  const kind = `webhook:${name}`;
  const source = callerKind === "system" && door === "http" ? "webhook" : door;
  const data = { name, event, json, text: "" };
  const runs = triggerRuns({ kind, source, intent: "observe", depth, data }, texts, blocks as Buffer[]);
  const count = runs.reduce((sum, run) => sum + run.count, 0);
  if (json !== undefined && JSON.stringify(json).length * count > MAX_DATA_CHARS) {
    throw new Refusal(413, `data: one request may fire ${MAX_DATA_CHARS} characters of it, counted once for each text`);
  }
  const result = { kind, count };
  const order: Write[] = follows === undefined ? [] : [["trigger.follows", follows]];
  try {
    await store.commit({ writes: [receipt(call, result), ...order], runs });
    return result;
  } catch (error) {
    // A repeat fails on its receipt. Looking for that first would cost every request a read and its locks.
    const earlier = store.query("request.result", call.requestId);
    if (!earlier) throw error;
    return earlier.result as Fired;
  }
}
