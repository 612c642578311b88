// The daemon's socket carries one JSON message a line. Frames before a request are the `blocks` of its input.
// See `src/runtime/protocol/replies.ts` for a page of events.

import type { Outcome } from "#src/lib/errors.ts";
import type { Caller, Environment } from "./callers.ts";

export const WIRE_VERSION = 1;
export const MAX_MESSAGE_BYTES = 32 * 1024 * 1024;

/** A client's first message. */
export interface Hello {
  version: number;
  door: Extract<Caller["door"], "cli" | "mcp" | "library">;
  pid: number;
  cwd: string;
  env: Environment;
  umask?: number;
  /** Names the MCP host, for its server and its wake hooks alike. */
  host_id?: string;
  /** How this client would start a daemon. */
  daemon?: string[];
}

export type ClientMessage = { hello: Hello } | { id: string; operation: string; input: unknown } | { cancel: string };

/** A goodbye with `stop` tells clients not to start the daemon again, and `replace` tells one to start its own. */
export type DaemonMessage = ({ id: string } & Outcome) | { goodbye: "stop" | "restart" | "replace" };

/** The daemon's exit code when another one holds the home. */
export const EXIT_ALREADY_RUNNING = 75;
