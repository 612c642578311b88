import { execFileSync } from "node:child_process";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { connectMcp } from "../support/mcp.js";
import { until } from "../support/wakeful.ts";

let made = 0;

/** A client for one test. Without `ownProcess` the host is this process, as it is for the hooks that a test starts. */
export async function connectHost(wakeful, options?) {
  const mcp = await connectMcp(wakeful, options);
  onTestFinished(() => mcp.close());
  return mcp;
}

/** A shell line that runs `then` once `release` is called. */
export function gated(wakeful, then) {
  const fifo = join(wakeful.root, `gate-${made++}`);
  execFileSync("mkfifo", [fifo]);
  return { command: `read _ < ${fifo}; ${then}`, release: () => writeFile(fifo, "\n") };
}

/** Starts a watched command for this MCP client. `finish` lets it end, and resolves once the daemon has recorded that. */
export async function startJob(wakeful, mcp, then = "echo built; exit 7") {
  const { command, release } = gated(wakeful, then);
  const { id } = await mcp.json("bash", { command, background: true });
  async function finish() {
    await release();
    await until(async () => (await wakeful.call("shell_wait", { id })).status !== "running");
  }
  return { id, release, finish };
}
