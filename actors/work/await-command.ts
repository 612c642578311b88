import type { Host } from "../../src/actor/host.ts";
import type { Caller } from "../../src/protocol/callers.ts";
import type { CommandWithOutput } from "../../src/protocol/commands.ts";

const WAIT_S = 3600;

/** Waits for a command's end, however long that takes. An abort throws, and leaves the command running. */
export async function awaitCommand(
  host: Host,
  id: string,
  { caller, signal }: { caller: Caller; signal: AbortSignal },
): Promise<CommandWithOutput> {
  for (;;) {
    const command = await host.call("shell_wait", { id, timeout_s: WAIT_S }, { caller, signal });
    if (command.status !== "running") return command;
  }
}
