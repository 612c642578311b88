// What holds for every caller but the person and the daemon itself.

import type { ToolUse } from "#src/domain/permissions/index.ts";
import { secretsOf } from "#src/domain/secrets/credentials.ts";
import { secretsInCredentialFiles, secretsInOpenFiles, secretsNamedBy } from "#src/domain/secrets/in-files.ts";
import { Refusal } from "#src/lib/errors.ts";
import { projectOf } from "#src/lib/git-folders.ts";
import type { Call } from "#src/runtime/actor/handlers.ts";
import type { Runtime } from "#src/runtime/actor/runtime.ts";
import type { Config } from "#src/runtime/config/schema.ts";
import { type Caller, isTrusted } from "#src/runtime/protocol/callers.ts";
import type { LiveCommand } from "../commands/commands.ts";

const MAX_TYPED_CHARS = 64 * 1024;
/** Spares most commands the parsing. */
const MAY_NAME_CREDENTIALS = /\.(?:e|dev|config|aws|npmrc|pypirc|git-cred)/;

/** A quick call asks at its start and again for its reply. */
const FRESH_MS = 100;

const daemonSecrets = new WeakMap<Config, string[]>();
const ofCall = new WeakMap<Caller, { secrets: string[]; until: number }>();

/** The secrets in the caller's environment, in the daemon's, in the store, and in the settings of git and npm. */
export function keysKnownTo(caller: Caller, config: Config, { home, system }: Runtime): string[] {
  const known = ofCall.get(caller);
  if (known && performance.now() < known.until) return known.secrets;
  if (!daemonSecrets.has(config)) daemonSecrets.set(config, secretsOf(system.env, config, home));
  const own = [...secretsOf(caller.env, config, home), ...secretsInOpenFiles(caller.cwd, caller.env.HOME)];
  const secrets = [...new Set([...own, ...(daemonSecrets.get(config) ?? [])])];
  ofCall.set(caller, { secrets, until: performance.now() + FRESH_MS });
  return secrets;
}

/**
 * What credential files hold is masked too, unless an agent's command reads one by name, for which it has leave. In
 * mode `contained` nobody is asked, so only a rule gives that.
 */
export async function secretsOfFiles(line: string, cwd: string, caller: Caller): Promise<string[]> {
  const secrets = secretsInCredentialFiles(cwd, caller.env.HOME);
  const named = secretsNamedBy(line, cwd, caller.env.HOME);
  if (secrets.length === 0 || isTrusted(caller) || !MAY_NAME_CREDENTIALS.test(line)) return [...secrets, ...named];
  const { readsCredentialFile } = await import("#src/domain/permissions/searches.ts");
  return readsCredentialFile(line, cwd, caller.sandbox?.contained?.allow) ? named : [...secrets, ...named];
}

/** A session has settled any doubt about its own tool call, by refusing it or by asking the person. */
const isJudged = ({ door, session_id }: Caller): boolean => door === "actor" && session_id !== undefined;

/** Refuses what a deny rule forbids, and what would write a mask over a secret. */
export async function enforceRules(
  use: ToolUse,
  cwd: string,
  caller: Caller,
  runtime: Runtime,
  isWholeCall = true,
): Promise<void> {
  if (isTrusted(caller)) return;
  const { config } = await runtime.settings(caller.cwd);
  if (String(use.input.command).includes("[redact")) {
    const known = [...keysKnownTo(caller, config, runtime), ...secretsInCredentialFiles(cwd, caller.env.HOME)];
    const path = (await import("#src/domain/permissions/masks.ts")).fileMaskedBy(use, cwd, known);
    if (path)
      throw new Refusal(409, `this would write a mask over the secret in ${path}; change only the lines you mean to`);
  }
  const { deny } = config.permissions;
  if (deny.length === 0) return;
  const { denialOf } = await import("#src/domain/permissions/index.ts");
  const denial = denialOf(
    use,
    { deny, project: projectOf(caller.cwd), cwd, home: runtime.home },
    isWholeCall && isJudged(caller),
  );
  if (denial) throw new Refusal(403, denial);
}

/** A line may be typed in pieces, so each is judged together with the unfinished line before it. */
export async function judgeInput(
  live: LiveCommand,
  text: string,
  { caller, requestId: key }: Call,
  runtime: Runtime,
): Promise<void> {
  if (isTrusted(caller)) return;
  const before = (live.typed?.key === key ? live.typed.before : live.typed?.after) ?? "";
  const line = before + text;
  const ends = [line.lastIndexOf("\n"), line.lastIndexOf("\r"), line.lastIndexOf("\x03")];
  const earlier = live.typed;
  live.typed = { key, before, after: line.slice(Math.max(...ends) + 1).slice(-MAX_TYPED_CHARS) };
  try {
    await enforceRules(
      { tool: "shell_write", input: { text: line, on: live.record.command.machine } },
      live.record.command.cwd,
      caller,
      runtime,
      before === "",
    );
  } catch (error) {
    live.typed = earlier;
    throw error;
  }
}
