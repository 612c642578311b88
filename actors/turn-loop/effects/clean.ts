import { unlink } from "node:fs/promises";
import type { Cleanup } from "#src/domain/sessions/state.ts";
import { isRefusal } from "#src/lib/errors.ts";
import { physicalPath } from "#src/lib/paths.ts";
import { retry, THROUGH_RESTART } from "#src/lib/retry.ts";
import { draftOf } from "../files/save.ts";
import { locate } from "../files/target.ts";
import type { Job } from "./job.ts";

async function carryOut({ loop, session, caller, signal }: Job, cleanup: Cleanup): Promise<void> {
  const { runtime, vault } = loop;
  switch (cleanup.do) {
    case "stop_command":
      await runtime.call("shell_kill", { id: cleanup.id }, { caller, signal });
      return;
    case "close_subagent":
      await runtime.call("session_close", { session: cleanup.id }, { signal });
      return;
    case "remove_draft": {
      const { path } = locate(cleanup.path, caller, physicalPath(runtime.home), "write");
      // The write may have failed for the same cause.
      return unlink(draftOf(path)).catch(() => {});
    }
    case "release": {
      const { id, root_id } = session.state;
      const { survivors } = await runtime.call("shell_release", {}, { caller, signal });
      session.survivors = survivors;
      if (id === root_id) vault.remove(id);
    }
  }
}

export async function clean(job: Job, cleanup: Cleanup): Promise<void> {
  try {
    await retry(() => carryOut(job, cleanup), { ...THROUGH_RESTART, signal: job.signal });
  } catch (error) {
    if (!isRefusal(error)) throw error;
    // 404 and 409: it never started, or has already ended.
    if (error.code !== 404 && error.code !== 409) job.loop.runtime.log("warn", `cannot ${cleanup.do}: ${error.reason}`);
  }
}
