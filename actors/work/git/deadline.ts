import type { ChildProcess } from "node:child_process";

/**
 * Completes execa's `timeout` for a detached program. That ends the program alone, and then waits for its pipes, which a
 * hung ssh of its own would hold open for ever.
 */
export function endGroupAfter(child: ChildProcess, timeoutMs: number): void {
  const timer = setTimeout(() => {
    for (const pipe of [child.stdout, child.stderr]) pipe?.destroy();
    try {
      if (child.pid) process.kill(-child.pid, "SIGTERM");
    } catch {
      // Whatever holds the pipes has left the group.
    }
  }, timeoutMs).unref();
  child.once("close", () => clearTimeout(timer));
}
