import { join } from "node:path";
import { builtInProvider } from "#src/domain/models/servers.ts";
import { type ModelTarget, resolveTarget, splitName } from "#src/domain/models/target.ts";
import { unattendedAgentEnvironment, unattendedEnvironment } from "#src/domain/secrets/environment.ts";
import { holdsSecret } from "#src/domain/secrets/masking.ts";
import { PrivateFiles } from "#src/domain/secrets/private-files.ts";
import type { SessionState } from "#src/domain/sessions/state.ts";
import { isRefusal, messageOf, Refusal } from "#src/lib/errors.ts";
import type { Runtime } from "#src/runtime/actor/runtime.ts";
import type { Config } from "#src/runtime/config/schema.ts";
import type { Caller, Environment } from "#src/runtime/protocol/callers.ts";

/** A session also comes to rest with no change of its own, as when an unwatched command ends. */
const SWEEP_MS = 60_000;

/** What a session needs to carry on after a crash, and that must stay out of the database. */
export interface Private {
  env: Environment;
  umask?: number;
  target: ModelTarget;
  /** An editor's, beside the config's. */
  mcp_servers?: Config["mcp_servers"];
  /** The key is a caller's own, so the daemon's is no substitute. */
  is_callers?: boolean;
  /** The plain environment, in place of one that a restart lost. */
  is_stand_in?: boolean;
}

/** What an idle session leaves on disk: how to find its programs and its model. */
type Remainder = Pick<Private, "env" | "umask" | "is_callers">;

function remainderOf({ env, umask, target, is_callers }: Private): Remainder {
  const names = ["PATH", builtInProvider(splitName(target.name).provider)?.base_url_env];
  const kept = Object.entries(env).filter(([name, value]) => names.includes(name) && !holdsSecret(name, value));
  return { env: Object.fromEntries(kept), umask, is_callers };
}

/** The page and triggers have no shell behind them, but a work item has that of whoever started it. */
export function bringsEnvironment({ door, kind, work }: Caller): boolean {
  return door !== "http" && (kind !== "system" || work !== undefined);
}

export function privateOf(caller: Caller, target: ModelTarget): Private {
  return { env: caller.env, umask: caller.umask, target, is_callers: bringsEnvironment(caller) };
}

/** Whether a hook, a schedule, a watch or a webhook of this config sends to the session. */
function isTarget(name: string, { hooks, eventsource_timer, eventsource_fs, webhooks }: Config): boolean {
  const entries = [hooks, eventsource_timer.crons, eventsource_fs.watch, Object.values(webhooks)].flat();
  return entries.some((entry) => (entry as { session?: unknown }).session === name);
}

/**
 * The environment and key of each open root session, which its subagents use too. They are in a 0600 file while the
 * session has work or something can wake it, and otherwise in memory only.
 */
export class Vault {
  readonly #runtime: Runtime;
  readonly #files: PrivateFiles<Private, Remainder>;
  /** By root, the commits under way that may give it work. */
  readonly #commits = new Map<string, number>();
  /** For each look at who is idle, the roots that have changed since it began. */
  readonly #looks = new Set<Set<string>>();
  #sweep: NodeJS.Timeout | undefined;

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
    this.#files = new PrivateFiles(join(runtime.home, "sessions"), ".json");
  }

  read(rootId: string): Private | undefined {
    return this.#files.read(rootId);
  }

  /** Whether a restart has cost the session its own environment. */
  isLost(rootId: string): boolean {
    const kept = this.read(rootId);
    return !kept || Boolean(kept.is_stand_in);
  }

  /** What a session works with that has lost its own environment, until a terminal supplies one. */
  plainEnvironment(rootId: string, config: Config): Omit<Private, "target"> {
    const { env, umask, is_callers } = this.#files.remainder(rootId) ?? {};
    const plain = is_callers ? unattendedEnvironment(config) : unattendedAgentEnvironment(config, this.#runtime.home);
    return { env: { ...plain, ...env }, umask, is_callers, is_stand_in: true };
  }

  /** Undefined if its own is lost and there is no other key for its model. */
  readOrStandIn({ root_id, model, phase }: SessionState, config: Config): Private | undefined {
    const kept = this.read(root_id);
    if (kept || phase.is === "closed") return kept;
    const plain = this.plainEnvironment(root_id, config);
    try {
      this.#files.remember(root_id, { ...plain, target: resolveTarget(model, config, plain.env, this.#runtime.home) });
    } catch (error) {
      if (!isRefusal(error)) throw error;
    }
    return this.read(root_id);
  }

  write(rootId: string, content: Private): void {
    this.#storing(rootId, () => this.#files.keep(rootId, content));
  }

  /** Makes a commit that may give the session work, with its file on disk from before it. */
  async holdFor<Result>(rootId: string, commit: () => Promise<Result>): Promise<Result> {
    this.#storing(rootId, () => this.#files.hold(rootId));
    this.#commits.set(rootId, (this.#commits.get(rootId) ?? 0) + 1);
    try {
      return await commit();
    } finally {
      const left = (this.#commits.get(rootId) as number) - 1;
      if (left > 0) this.#commits.set(rootId, left);
      else this.#commits.delete(rootId);
    }
  }

  /** Takes off the disk those of these that are idle with nothing to wake them. */
  async releaseIdle(rootIds = this.#files.heldIds()): Promise<void> {
    const held = rootIds.filter((id) => this.#files.isHeld(id));
    if (held.length === 0) return;
    this.#sweepLater();
    const changed = new Set(this.#commits.keys());
    this.#looks.add(changed);
    try {
      for (const { id, name, cwd, is_closed } of await this.#runtime.query("session.at_rest", held)) {
        const isAwaited = name !== null && this.read(id)?.is_callers !== false && (await this.#isTarget(name, cwd));
        if (is_closed) this.remove(id);
        else if (!isAwaited && !changed.has(id) && this.#files.isHeld(id)) this.#files.release(id, remainderOf);
      }
    } catch (error) {
      this.#runtime.log("warn", `cannot take idle sessions' keys off the disk: ${messageOf(error)}`);
    } finally {
      this.#looks.delete(changed);
    }
  }

  /** The sessions that have a file here. */
  ids(): string[] {
    return this.#files.heldIds();
  }

  remove(rootId: string): void {
    this.#files.forget(rootId);
  }

  async #isTarget(name: string, cwd: string): Promise<boolean> {
    const settings = await Promise.all([this.#runtime.settings(), this.#runtime.settings(cwd)]);
    return settings.some(({ config }) => isTarget(name, config));
  }

  #storing(rootId: string, store: () => void): void {
    for (const changed of this.#looks) changed.add(rootId);
    this.#sweepLater();
    try {
      store();
    } catch (error) {
      throw new Refusal(507, `cannot store the session's environment: ${messageOf(error)}`);
    }
  }

  #sweepLater(): void {
    this.#sweep ??= setTimeout(() => {
      this.#sweep = undefined;
      void this.releaseIdle();
    }, SWEEP_MS);
  }
}
