import { existsSync, readdirSync, rmSync } from "node:fs";
import { isAbsolute, join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { CommandRecord } from "#src/domain/commands/stored.ts";
import { inMainTree } from "#src/domain/machines/types.ts";
import { withoutSecrets } from "#src/domain/secrets/credentials.ts";
import { holdsSecret, secretsInVariables } from "#src/domain/secrets/masking.ts";
import { BoundedMap } from "#src/lib/bounded-map.ts";
import { Refusal } from "#src/lib/errors.ts";
import { readText, writePrivately } from "#src/lib/files.ts";
import { idFromRequest } from "#src/lib/ids.ts";
import { KeyedLock } from "#src/lib/keyed-lock.ts";
import { expandTilde, isWithin, resolveDirectory } from "#src/lib/paths.ts";
import { findProgram } from "#src/lib/programs.ts";
import type { Config } from "#src/runtime/config/schema.ts";
import type { Caller, Environment, Identity, Owner } from "#src/runtime/protocol/callers.ts";
import { joinedNotes } from "../commands/notices.ts";
import { type Carried, NOTHING_CARRIED, type Overlay, overlaid, withChanges, withoutSecretValues } from "./carried.ts";
import { variablesDefining } from "./definitions.ts";
import { parseReport } from "./launcher.ts";

const MAX_CACHED = 1000;
/** A refusal is held back so long. A call that comes meanwhile was sent without knowing of it, and is refused too. */
const REFUSAL_DELAY_MS = 300;
const LOCAL_SERVER = /^[\w+]+:\/\/\S*@(?:localhost|127\.0\.0\.1|\[::1\])(?:[:/]|$)/;

interface ShellState {
  /** It holds only for a caller that is still in `origin`. `is_gone` once it was found missing before a command. */
  directory?: { path: string; origin: string; is_gone?: true };
  /** The last refusal for a vanished directory, which a repeat of that request gets too. */
  refused?: { batch: string; reason: string };
  /** What `shell.init` left, and a digest of its text and of where it ran. */
  init?: Carried & { digest: string };
  /** What the owner's commands left on top of that. */
  own: Carried;
  /** For the next command's result. */
  untold?: string;
  /** The other machines on which the owner has a state of its own. */
  machines?: string[];
}

const onMachine = (owner: Owner, name: string): Owner => `${owner}@${name}` as Owner;

const canEnter = (path: string): boolean => existsSync(`${path}/.`);

const containedOf = (owner: Owner): Owner => `${owner}#contained` as Owner;
/** Nobody judges what a contained command exports or defines, so that never reaches one outside the sandbox. */
const holderOf = ({ owner, sandbox }: Identity): Owner => (sandbox?.contained ? containedOf(owner) : owner);

/** The calls of one reply of a session differ only in the end of their ids. None of them has seen another's result. */
function batchOf({ door, session_id }: Caller, requestId: string): string {
  return door === "actor" && session_id ? requestId.replace(/:\d+$/, "") : requestId;
}

/** What carries over from one of an owner's foreground commands to the next. Each state is a private file. */
export class ShellStates {
  readonly #folder: string;
  readonly #cache = new BoundedMap<string, ShellState>(MAX_CACHED);
  readonly #refusing = new Map<Owner, Promise<void>>();
  readonly #inits = new KeyedLock();

  constructor(folder: string) {
    this.#folder = folder;
    for (const name of existsSync(folder) ? readdirSync(folder) : []) if (!name.endsWith(".json")) this.#upgrade(name);
  }

  /** Where the caller believes that it is, and each function of its own with whether that hides a program. */
  describe(caller: Caller, machine?: string): { cwd: string; functions: Record<string, boolean> } {
    const { owner, cwd, env } = caller;
    const { directory } = this.#read(owner);
    const { init, own } = this.#read(machine ? onMachine(owner, machine) : holderOf(caller));
    const folders = (own.variables.PATH ?? init?.variables.PATH ?? env.PATH ?? "").split(":");
    const names = Object.keys(overlaid(own.definitions)).flatMap((key) => /^(.+)\(\)$/.exec(key)?.[1] ?? []);
    return {
      cwd: directory?.origin === cwd && !machine ? directory.path : cwd,
      functions: Object.fromEntries(
        names.map((name) => [name, !!machine || name.includes("/") || !!findProgram(name, folders)]),
      ),
    };
  }

  /** Where a command is to run. One that was meant for a directory which has vanished is refused, once. */
  async directoryFor(caller: Caller, named: string | undefined, requestId: string): Promise<string> {
    const { owner, cwd } = caller;
    const state = this.#read(owner);
    const { directory, refused } = state;
    const batch = batchOf(caller, requestId);
    const target = expandTilde(named ?? ".");
    const isUninformed = refused?.batch === batch || this.#refusing.has(owner);
    if (refused && isUninformed && !(isAbsolute(target) && canEnter(target))) {
      await this.#refusing.get(owner);
      throw new Refusal(409, refused.reason);
    }
    if (directory?.origin !== cwd) return resolveDirectory(cwd, named);
    if (canEnter(directory.path)) return resolveDirectory(directory.path, named);
    if (isAbsolute(target) && !isWithin(directory.path, resolve(target))) {
      if (!directory.is_gone) this.#write(owner, { ...state, directory: { ...directory, is_gone: true } });
      return resolveDirectory(cwd, named);
    }
    const cause = existsSync(directory.path) ? "can no longer be entered" : "is gone";
    const reason = `not run: your directory ${directory.path} ${cause}. The next command will run in ${cwd}`;
    this.#write(owner, { ...state, directory: undefined, refused: { batch, reason } });
    this.#refusing.set(
      owner,
      sleep(REFUSAL_DELAY_MS).then(() => void this.#refusing.delete(owner)),
    );
    await this.#refusing.get(owner);
    throw new Refusal(409, reason);
  }

  /** The caller's environment with all that carries over, and anything that the command's result is to say of it. */
  async environmentFor(
    caller: Caller,
    base: Environment,
    config: Config,
    home: string,
  ): Promise<{ env: Environment; note?: string }> {
    const owner = holderOf(caller);
    if (config.shell.init) await this.#inits.take(owner, () => this.#initialise(caller, base, config, home));
    else if (this.#read(owner).init) this.#write(owner, { ...this.#read(owner), init: undefined });
    const { untold, ...state } = this.#read(owner);
    const { init = NOTHING_CARRIED, own } = state;
    if (untold) this.#write(owner, state);
    const definitions = variablesDefining(overlaid(init.definitions, own.definitions));
    const given = Object.entries(overlaid(base, init.variables));
    const contained = caller.sandbox?.contained;
    // A repo's tests keep the network so as to reach a local database, and need its address.
    const isNeeded = (value: string): boolean => contained?.loopback === undefined && LOCAL_SERVER.test(value);
    const kept = contained ? given.filter(([name, value]) => !holdsSecret(name, value) || isNeeded(value)) : given;
    return { env: overlaid(Object.fromEntries(kept), own.variables, definitions), note: untold };
  }

  /** What carries over on another machine, as changes to its login's environment. */
  onMachine(
    { owner: own, cwd }: Caller,
    name: string,
  ): { directory?: string; variables: Overlay; secrets: string[]; note?: string } {
    const owner = onMachine(own, name);
    const { untold, ...state } = this.#read(owner);
    if (untold) this.#write(owner, state);
    return {
      directory: state.directory?.origin === cwd ? state.directory.path : undefined,
      variables: { ...state.own.variables, ...variablesDefining(overlaid(state.own.definitions)) },
      secrets: this.secretsOf(owner),
      note: untold,
    };
  }

  /** A command could not start on another machine. If its directory was the cause, the next must not try that again. */
  leaveDirectory({ identity, command }: CommandRecord, terminated = ""): void {
    const owner = onMachine(identity.owner, command.machine ?? "");
    const { directory, ...state } = this.#read(owner);
    if (!directory || !terminated.endsWith(directory.path)) return;
    this.#write(owner, { ...state, untold: `${directory.path} is gone, so this ran where commands start` });
  }

  /** The values to mask among those that the owner has exported. */
  secretsOf(owner: Owner): string[] {
    const states = [owner, containedOf(owner)].map((holder) => this.#read(holder));
    return states
      .flatMap(({ init = NOTHING_CARRIED, own }) => [init, own])
      .flatMap(({ secret, variables }) => (secret.length > 0 ? secretsInVariables(variables) : []));
  }

  /** Takes in what a foreground command changed. Returns a note on anything that could not be carried over. */
  carry({ identity, command, origin, remote }: CommandRecord, text: string): string | undefined {
    const report = parseReport(text);
    if (!report) return undefined;
    const owner = remote ? this.#noteMachine(identity.owner, remote.address.name) : identity.owner;
    const path = inMainTree(remote, report.cwd);
    const before = this.#read(owner);
    const hasMoved = report.cwd !== command.cwd && isAbsolute(report.cwd);
    const notes: string[] = [];
    if (!hasMoved) delete report.changes.OLDPWD;

    let directory = hasMoved ? { path, origin } : before.directory;
    if (directory && !remote && !directory.is_gone && !canEnter(directory.path)) {
      notes.push(`${directory.path} is gone; the next command starts in ${origin}`);
      directory = undefined;
    }
    const isSame = JSON.stringify(directory) === JSON.stringify(before.directory);
    const savedDirectory = isSame || this.#write(owner, { ...before, directory });
    const holder = remote ? owner : holderOf(identity);
    const held = this.#read(holder);
    const own = withChanges(held.own, report, held.init?.definitions ?? {}, notes);
    const savedRest = own === held.own || this.#write(holder, { ...held, own });
    if (!savedDirectory || !savedRest) {
      notes.push("the shell's state could not be saved, and will not survive a restart");
    }
    return joinedNotes(...notes);
  }

  forget(owner: Owner): void {
    for (const name of this.#read(owner).machines ?? []) this.forget(onMachine(owner, name));
    for (const path of [owner, containedOf(owner)].map((holder) => this.#pathOf(holder))) {
      this.#cache.delete(path);
      rmSync(path, { force: true });
    }
  }

  #noteMachine(owner: Owner, name: string): Owner {
    const { machines = [], ...state } = this.#read(owner);
    if (!machines.includes(name)) this.#write(owner, { ...state, machines: [...machines, name] });
    return onMachine(owner, name);
  }

  async #initialise(caller: Caller, base: Environment, config: Config, home: string): Promise<void> {
    const [owner, cwd] = [holderOf(caller), caller.cwd];
    const digest = idFromRequest(`${cwd}\n${config.shell.init}`, 24);
    if (this.#read(owner).init?.digest === digest) return;
    const { runInit } = await import("./init.ts");
    const { report, complaint } = await runInit(config.shell.init ?? "", caller, base, home);
    // A profile may well export a provider's key.
    const changes = withoutSecrets((report?.changes ?? {}) as Environment, config);
    const notes: string[] = [];
    const left = report ? withChanges(NOTHING_CARRIED, { ...report, changes }, {}, notes) : NOTHING_CARRIED;
    const state = this.#read(owner);
    const untold = joinedNotes(state.untold, complaint, ...notes);
    this.#write(owner, { ...state, init: { ...left, digest }, untold });
  }

  #pathOf(owner: Owner): string {
    return join(this.#folder, `${idFromRequest(owner, 24)}.json`);
  }

  #read(owner: Owner): ShellState {
    const path = this.#pathOf(owner);
    let state = this.#cache.get(path);
    if (!state) {
      state = JSON.parse(readText(path) ?? "null") ?? { own: NOTHING_CARRIED };
      const { own } = state as ShellState;
      if (own.secret.length > 0) {
        const untold = `no longer set, since secrets are not kept through a restart: ${own.secret.join(", ")}`;
        state = { ...state, own: { ...own, secret: [] }, untold };
      }
      this.#cache.set(path, state as ShellState);
    }
    return state as ShellState;
  }

  #write(owner: Owner, state: ShellState): boolean {
    return this.#store(this.#pathOf(owner), state);
  }

  /** False if it holds in memory only. An init that left a secret is not stored, and so runs again after a restart. */
  #store(path: string, state: ShellState): boolean {
    const { init, own } = state;
    this.#cache.set(path, state);
    try {
      const stored = { ...state, init: init?.secret.length ? undefined : init, own: withoutSecretValues(own) };
      writePrivately(path, JSON.stringify(stored));
      return true;
    } catch {
      return false;
    }
  }

  /** 0.1.0 stored every exported value, in a file with no suffix. Anything else is a draft that a crash left. */
  #upgrade(name: string): void {
    const path = join(this.#folder, name);
    if (!name.includes(".")) {
      const { directory, variables } = JSON.parse(readText(path) ?? "{}") as Pick<ShellState, "directory"> & Carried;
      const known = secretsInVariables(variables);
      const secret = Object.keys(variables).filter((each) => holdsSecret(each, variables[each] ?? "", known));
      if (!this.#store(`${path}.json`, { directory, own: { variables, definitions: {}, secret } })) return;
    }
    rmSync(path, { force: true });
  }
}
