import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "#src/doors/client/client.ts";
import { isRefusal } from "#src/lib/errors.ts";
import { isAlive } from "#src/lib/os/processes.ts";
import type { Input, Output } from "#src/runtime/operations/index.ts";

const EXIT_POLL_MS = 5;
const EXIT_DEADLINE_MS = 3000;

/** The call's payload, or undefined when no daemon runs. */
export async function ifRunning<Payload>(call: Promise<Payload>): Promise<Payload | undefined> {
  try {
    return await call;
  } catch (error) {
    if (isRefusal(error, 503)) return undefined;
    throw error;
  }
}

/** Returns once the process is gone, so that the next verb finds the home free. */
export async function stopDaemon(
  client: Client,
  input: Input<"daemon_stop">,
): Promise<Output<"daemon_stop"> | undefined> {
  const stopped = await ifRunning(client.call("daemon_stop", input));
  for (let waited = 0; stopped && isAlive(stopped.pid) && waited < EXIT_DEADLINE_MS; waited += EXIT_POLL_MS) {
    await sleep(EXIT_POLL_MS);
  }
  return stopped;
}
