import { GATE_KINDS } from "#src/domain/automation/triggers.ts";
import { secretsOf } from "#src/domain/secrets/credentials.ts";
import { secretsInCredentialFiles, secretsInOpenFiles } from "#src/domain/secrets/in-files.ts";
import type { SessionState } from "#src/domain/sessions/state.ts";
import { retry, THROUGH_RESTART } from "#src/lib/retry.ts";
import type { Runtime } from "#src/runtime/actor/runtime.ts";
import type { Config, Settings } from "#src/runtime/config/schema.ts";
import { type Caller, sessionOwner } from "#src/runtime/protocol/callers.ts";
import type { Model } from "../providers/model.ts";
import { openModel } from "../providers/open.ts";
import type { Private } from "./vault.ts";

/** What a session's effects work with. It is made anew when the config or the session's model changes. */
export interface Surroundings {
  settings: Settings;
  config: Config;
  /** Missing when the session's private file is gone. */
  model: Model | undefined;
  /** The session, as the caller of its tools. */
  caller: Caller;
  /** To keep out of the history. */
  secrets: string[];
  /** With those of credential files, for any text but the result of a call that had leave to read one. */
  allSecrets(): string[];
  /** The points at which a hook can refuse. */
  hookPoints: string[];
}

export async function surroundingsOf(
  runtime: Runtime,
  state: SessionState,
  settings: Settings,
  kept: Private | undefined,
): Promise<Surroundings> {
  const { config } = settings;
  const { id, cwd, work, sandbox } = state;
  const env = kept?.env ?? {};
  const key = kept?.target.api_key ?? "";
  const inVariables = secretsOf({ ...env, ANTHROPIC_AUTH_TOKEN: key }, config, runtime.home);
  return {
    settings,
    config: kept?.mcp_servers ? { ...config, mcp_servers: { ...kept.mcp_servers, ...config.mcp_servers } } : config,
    model: kept && openModel(kept.target, config),
    caller: {
      kind: "agent",
      owner: sessionOwner(id),
      session_id: id,
      work,
      sandbox,
      door: "actor",
      cwd,
      env,
      umask: kept?.umask,
      deny: state.brief?.deny,
    },
    get secrets() {
      // A contained worker reads its worktree's `.env` with nobody's leave.
      const unasked = work && state.mode === "contained" ? secretsInCredentialFiles(cwd, env.HOME) : [];
      return [...inVariables, ...secretsInOpenFiles(cwd, env.HOME), ...unasked];
    },
    allSecrets: () => [
      ...inVariables,
      ...secretsInOpenFiles(cwd, env.HOME),
      ...secretsInCredentialFiles(cwd, env.HOME),
    ],
    hookPoints: settings.has_hooks ? await hookPointsOf(runtime, cwd) : [],
  };
}

/** If the hooks actor cannot say, every point is asked, and so a guard that is down refuses. */
function hookPointsOf(runtime: Runtime, cwd: string): Promise<string[]> {
  return retry(() => runtime.call("hook_points", { cwd }), THROUGH_RESTART).catch(() => [...GATE_KINDS]);
}
