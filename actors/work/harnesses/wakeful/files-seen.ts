import { realpath } from "node:fs/promises";
import { relative } from "node:path";
import type { Entry } from "#src/domain/sessions/views.ts";
import type { WorkerContext } from "../harness.ts";

/** The files of the worktree that a session has read and written, in that order. */
export async function filesSeen(
  { runtime, caller }: WorkerContext,
  session: string,
): Promise<Record<"read" | "written", string[]>> {
  const root = await realpath(caller.cwd).catch(() => caller.cwd);
  const paths = { read: new Set<string>(), written: new Set<string>() };
  for (let after: number | undefined = 0; after !== undefined; ) {
    const entries: Entry[] = await runtime.call("session_history", { session, after }, { caller });
    const seen = entries.flatMap((entry) => (entry.type === "result" && entry.result.seen) || []);
    for (const { path, written } of seen) paths[written ? "written" : "read"].add(relative(root, path));
    after = entries.at(-1)?.index;
  }
  const inside = (all: Set<string>): string[] => [...all].filter((path) => !path.startsWith("../"));
  return { read: inside(paths.read), written: inside(paths.written) };
}
