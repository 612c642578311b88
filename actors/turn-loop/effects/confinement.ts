// Which of a session's calls run in the sandbox of mode `contained`.
import { resolve } from "node:path";
import type { ToolUse } from "#src/domain/permissions/index.ts";
import { holdsUserHome } from "#src/domain/permissions/places.ts";
import { containmentFault } from "#src/domain/sandbox/contained.ts";
import { ownTempPath } from "#src/domain/sandbox/layout.ts";
import type { SessionState } from "#src/domain/sessions/state.ts";
import type { Confinement, ToolCall } from "#src/domain/sessions/transcript.ts";
import { isRefusal } from "#src/lib/errors.ts";
import { projectOf } from "#src/lib/git-folders.ts";
import { physicalPath } from "#src/lib/paths.ts";
import type { Caller } from "#src/runtime/protocol/callers.ts";
import { isFileTool, mayBeUnconfined, wantsUnconfined } from "../toolbox.ts";
import type { Job } from "./job.ts";

/** The project first. The user's home is none, so nothing is contained there. */
function writableFor({ sandbox, brief, cwd }: SessionState): string[] | undefined {
  const project = [projectOf(cwd), cwd].find((folder) => !holdsUserHome(folder));
  return sandbox?.writable ?? brief?.writable ?? (project ? [project] : undefined);
}

/** Input goes to a command that runs already, wherever that is. */
async function isContainedCommand({ loop }: Job, id: unknown): Promise<boolean> {
  const stored = await loop.runtime.query("command.get", String(id)).catch((error) => {
    if (!isRefusal(error)) throw error;
  });
  return stored?.record.identity.sandbox?.contained?.loopback !== undefined;
}

export async function isContained(job: Job, { name, input }: ToolCall): Promise<boolean> {
  const { state } = job.session;
  if (state.mode !== "contained" || typeof input === "string") return false;
  if (name === "shell_write") return isContainedCommand(job, input.id);
  if (!isFileTool(name) && !mayBeUnconfined(name)) return false;
  // Another machine has no sandbox.
  return !wantsUnconfined(input) && input.on == null && writableFor(state) !== undefined && !containmentFault();
}

export function isInOwnTemp({ input: { path } }: ToolUse, state: SessionState, home: string): boolean {
  const sandbox = { writable: writableFor(state) as string[] };
  return typeof path === "string" && ownTempPath(resolve(state.cwd, path), sandbox, physicalPath(home)) !== undefined;
}

/** The session as the caller of a call that was cleared so, whatever its mode has become since. */
export function callerFor({ caller, session: { state }, config }: Job, confinement: Confinement | undefined): Caller {
  if (!confinement) return caller;
  const rules = [...config.permissions.allow, ...state.allow];
  const contained = {
    loopback: confinement === "contained" ? state.root_id : undefined,
    allow: rules.filter((rule) => /^\s*read\(/.test(rule)),
    within: caller.sandbox && (true as const),
  };
  return { ...caller, sandbox: { writable: writableFor(state) as string[], contained } };
}
