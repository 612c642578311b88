import { resolve } from "node:path";
import { judgeContained, judgeUnconfined } from "#src/domain/permissions/contained.ts";
import { judge, mayRefuseCommands, type Policy, type ToolUse, type Verdict } from "#src/domain/permissions/index.ts";
import { machineOf } from "#src/domain/permissions/machines.ts";
import { COMMAND_TOOLS } from "#src/domain/permissions/rules.ts";
import { type Withholding, withholdCredentials } from "#src/domain/permissions/searches.ts";
import type { OpenCall } from "#src/domain/sessions/state.ts";
import { projectOf } from "#src/lib/git-folders.ts";
import { idFromRequest } from "#src/lib/ids.ts";
import { expandTilde } from "#src/lib/paths.ts";
import type { Clearance } from "../machine/inputs.ts";
import { isFileTool, isOffered, isShellTool, wantsUnconfined } from "../toolbox.ts";
import { isContained, isInOwnTemp } from "./confinement.ts";
import { callFor, hookRefusal, type Job } from "./job.ts";

const APPROVAL_ID_LENGTH = 8;

export function policyOf({ loop, session, config }: Job, cwd: string): Policy {
  const { mode, allow, brief, context, cwd: sessionCwd } = session.state;
  return {
    mode,
    allow: [...config.permissions.allow, ...(brief?.allow ?? []), ...allow, ...(context?.allow ?? [])],
    deny: [...config.permissions.deny, ...(brief?.deny ?? [])],
    project: projectOf(sessionCwd),
    start: sessionCwd,
    cwd,
    home: loop.runtime.home,
  };
}

/** Whether mode `read-only` would let the call run with no rule for it. */
export function onlyReads(job: Job, tool: string, input: Record<string, unknown>): boolean {
  const policy = { ...policyOf(job, job.session.state.cwd), mode: "read-only" as const, allow: [] };
  return judge({ tool, input }, policy).decision === "allow";
}

/** Another call of the same reply may move the shell before this one starts, and the person must see where it runs. */
function pinnedDirectory(tool: string, input: Record<string, unknown>, shellCwd: string): string | undefined {
  const given = input.cwd ?? ".";
  if ((tool !== "bash" && tool !== "shell_spawn") || typeof given !== "string") return undefined;
  return resolve(shellCwd, expandTilde(given));
}

/** A watch's check is judged as the `bash` call that it amounts to, and the watch itself besides. */
export async function check(job: Job, open: OpenCall, isAlone: boolean): Promise<Clearance & Withholding> {
  const { name, input } = open.call;
  const clearance = await checkCall(job, open, isAlone);
  if (name !== "watch" || typeof input === "string" || input.check == null || clearance.decision === "deny")
    return clearance;
  if (!isOffered(job.session.state, "bash"))
    return { decision: "deny", reason: "a check runs bash, which this session may not use" };
  const { check: command, cwd, on, unconfined } = input;
  const given = {
    command,
    ...(cwd != null && { cwd }),
    ...(on != null && { on }),
    ...(unconfined != null && { unconfined }),
  };
  return checkCall(job, { ...open, call: { ...open.call, name: "bash", input: given } }, isAlone);
}

function verdictOn(
  { session: { state }, config }: Job,
  use: ToolUse,
  policy: Policy,
  isInside: boolean,
): Verdict & Pick<Clearance, "confinement"> {
  const { mode, brief, allow } = state;
  if (brief?.tools.includes(use.tool)) return { decision: "allow" };
  if (isInside) {
    const own = { ...policy, deny: config.permissions.deny };
    return judgeContained(
      use,
      own,
      brief ?? { deny: [] },
      isFileTool(use.tool) && isInOwnTemp(use, state, policy.home),
    );
  }
  if (mode !== "contained" || !wantsUnconfined(use.input)) return judge(use, policy);
  return judgeUnconfined(use, {
    ...policy,
    allow: [...config.permissions.allow, ...(brief?.unconfined ?? []), ...allow],
  });
}

/** Holds a call against the mode, the rules and then the guard hooks. A person is asked only what no hook refuses. */
async function checkCall(job: Job, { call, request_id }: OpenCall, isAlone: boolean): Promise<Clearance & Withholding> {
  const { session, config } = job;
  const { name: tool, input } = call;
  // Running it is what tells the model of its mistake.
  if (typeof input === "string" || !isOffered(session.state, tool)) return { decision: "allow" };

  const { state } = session;
  const policy = policyOf(job, state.cwd);
  const askGuards = (): Promise<string | undefined> =>
    hookRefusal(job, "core.tool.pre", { call_id: call.id, tool, input });
  // Where no rule can refuse a command first, its guards are asked while the shell host is.
  const asked = isShellTool(tool) && !mayRefuseCommands(policy) ? askGuards() : undefined;
  asked?.catch(() => {});
  const where = tool === "shell_write" ? { id: String(input.id) } : { on: machineOf({ tool, input }) };
  const { cwd, functions, on, line } = isShellTool(tool)
    ? await callFor(job, "shell_directory", where)
    : { cwd: state.cwd, functions: {}, on: undefined, line: undefined };
  const isInside = await isContained(job, call);
  const verdict = verdictOn(job, { tool, input: { ...input, on } }, { ...policy, cwd, functions }, isInside);
  if (verdict.decision === "deny") return verdict;

  const refusal = await (asked ?? askGuards());
  if (refusal !== undefined) return { decision: "deny", reason: `a hook refused it: ${refusal}` };
  const pinned = on || (isAlone && cwd === state.cwd) ? undefined : pinnedDirectory(tool, input, cwd);
  const isWatched = state.mode !== "auto" && !on && COMMAND_TOOLS.includes(tool);
  const { reason, ...narrowed } = isWatched ? await withholdCredentials({ tool, input }, cwd, isInside) : {};
  const asking =
    reason === undefined
      ? verdict
      : {
          decision: "ask" as const,
          confinement: verdict.confinement,
          reason: "reason" in verdict ? `${reason}; ${verdict.reason}` : reason,
          rules: [],
          guarded: true,
        };
  if (asking.decision === "allow") return { ...asking, ...narrowed, cwd: pinned };

  const { ask_timeout_s } = config.permissions;
  return {
    ...asking,
    ...narrowed,
    cwd: pinned,
    into: line && (on ? `${line} (on ${on})` : line),
    approval_id: idFromRequest(`ask ${request_id}`, APPROVAL_ID_LENGTH),
    expires_ms: ask_timeout_s && Date.now() + ask_timeout_s * 1000,
  };
}
