import { randomUUID } from "node:crypto";
import { join, relative } from "node:path";
import type { CommandRecord } from "#src/domain/commands/stored.ts";
import type { MachineSettings } from "#src/domain/machines/config.ts";
import type { Address, RemotePlace } from "#src/domain/machines/types.ts";
import { withoutSecrets } from "#src/domain/secrets/credentials.ts";
import { secretsInCredentialFiles } from "#src/domain/secrets/in-files.ts";
import { Refusal } from "#src/lib/errors.ts";
import { readText, writePrivately } from "#src/lib/files.ts";
import { idFromRequest } from "#src/lib/ids.ts";
import { KeyedLock } from "#src/lib/keyed-lock.ts";
import { isWithin } from "#src/lib/paths.ts";
import { retry } from "#src/lib/retry.ts";
import { shellWord } from "#src/lib/shell-words.ts";
import type { Config } from "#src/runtime/config/schema.ts";
import type { Caller } from "#src/runtime/protocol/callers.ts";
import { joinedNotes } from "../commands/notices.ts";
import { keysKnownTo } from "../launch/guards.ts";
import type { Shell } from "../shell.ts";
import { type Link, UNREACHABLE } from "./link/link.ts";
import { RemoteMachine } from "./remote.ts";
import { clearingSides, Sync, some, type Tree } from "./sync/trees.ts";

/** A tree counts as in use from its sync until its command is recorded, or for this long. */
const HOLD_TREE_MS = 60_000;

const keyOf = ({ name, ssh, scheduler }: Address): string => JSON.stringify([name, ssh, scheduler]);

export function addressOf(name: string, { ssh, scheduler }: Pick<MachineSettings, "ssh" | "scheduler">): Address {
  return { name, ssh: ssh === undefined ? undefined : [ssh].flat(), scheduler };
}

export function settingsOf(name: string, { machines }: Config): MachineSettings {
  if (Object.hasOwn(machines, name)) return machines[name] as MachineSettings;
  const names = Object.keys(machines);
  const known = names.length > 0 ? `there is ${names.join(", ")}` : "the person can add one with wakeful machine add";
  throw new Refusal(404, `no machine is called ${name}; ${known}`);
}

/** For a path that is no use on a machine, if the caller's shell may have made it of a `~`. */
export function tildeHint(path: string | undefined, { env: { HOME } }: Caller, { login }: Link): string {
  if (!HOME || !login || !path?.startsWith("/")) return "";
  if (!isWithin(HOME, path) || isWithin(login.env.HOME ?? "/", path)) return "";
  return `. For the home there, write ${shellWord(join("~", relative(HOME, path)))}, with the quotes`;
}

/** The other machines that have been used since the shell host started. */
export class Machines {
  readonly #shell: Shell;
  readonly #byKey = new Map<string, RemoteMachine>();
  readonly #syncing = new KeyedLock();
  readonly #held = new Map<string, Tree>();
  readonly #withheld = new Map<string, Set<string>>();
  #config: Config | undefined;
  #client: string | undefined;

  constructor(shell: Shell) {
    this.#shell = shell;
  }

  /** Must come first, and again after a change of config. */
  async configure(): Promise<void> {
    this.#config = (await this.#shell.runtime.settings()).config;
  }

  /** Connects to each machine that has commands. */
  resume(): void {
    for (const { record } of this.#shell.commands.running.values())
      if (record.remote) this.at(record.remote).link.connect();
  }

  all(): RemoteMachine[] {
    return [...this.#byKey.values()];
  }

  at({ address, ssh_env }: Pick<RemotePlace, "address" | "ssh_env">): RemoteMachine {
    const { runtime, commands, folders } = this.#shell;
    const key = keyOf(address);
    let machine = this.#byKey.get(key);
    if (!machine) {
      machine = new RemoteMachine(address, {
        listener: commands.listener(
          ({ remote }) => remote?.address.name === address.name && keyOf(remote.address) === key,
        ),
        store: `.wakeful-jobs/${this.#storeOf(address)}`,
        outputFolder: folders.output,
        env: { ...withoutSecrets(runtime.system.env, this.#config as Config), ...ssh_env },
        secrets: ({ origin }) => [
          ...keysKnownTo(runtime.system, this.#config as Config, runtime),
          ...secretsInCredentialFiles(origin),
        ],
        lookUp: async (id) => (await commands.lookUp(id))?.record.command,
      });
      this.#byKey.set(key, machine);
    }
    return machine;
  }

  /** Copies the project for the command with this id. */
  sync(
    id: string,
    place: RemotePlace,
    project: string,
    main: string,
    isExact = false,
  ): Promise<{ tree: Tree; note?: string }> {
    const label = `${this.#storeOf(place.address)}.${id}`;
    return this.#syncing.take(main, async () => {
      const { link } = this.at(place);
      const sync = new Sync(link, project, main);
      const attempt = async (): ReturnType<Sync["run"]> => {
        await link.ready();
        return sync.run(await this.treesInUse(main), label, isExact);
      };
      // After a sleep, the connection that looks open may be dead.
      const synced = await retry(attempt, { codes: [UNREACHABLE], tries: 2 });
      this.#held.set(id, synced.tree);
      setTimeout(() => this.release(id), HOLD_TREE_MS);
      return { ...synced, note: joinedNotes(synced.note, this.#noteOnWithheld(main, sync.withheld)) };
    });
  }

  /** Names each file once, so that it is not in every reply. */
  #noteOnWithheld(main: string, paths: string[]): string | undefined {
    const news = paths.filter((path) => !this.#withheld.get(main)?.has(path));
    this.#withheld.set(main, new Set(paths));
    if (news.length === 0) return undefined;
    return `sync does not send credential files that git does not track (${some(news)}); the person can copy what the job needs there`;
  }

  /** The command is recorded, which holds its tree from now on, or it never will be. */
  release(id: string): void {
    this.#held.delete(id);
  }

  /** On any machine, since several may share a home. */
  async treesInUse(main: string): Promise<Tree[]> {
    const queued = await this.#shell.runtime.query("queue.trees");
    const recorded = [...this.#shell.commands.running.values()].flatMap(({ record }) => record.remote?.tree ?? []);
    return [...queued, ...recorded, ...this.#held.values()].filter((tree) => tree.main === main);
  }

  noteEnded({ command, remote }: CommandRecord): void {
    if (!remote) return;
    const { tree, address } = remote;
    this.release(command.id);
    if (!tree?.side) return;
    const clearing = async (): Promise<unknown> =>
      this.at(remote).link.ask(clearingSides(tree.main, this.#storeOf(address), await this.treesInUse(tree.main)));
    this.#syncing.take(tree.main, clearing).catch(() => {});
  }

  /** Differs for each home of Wakeful's, so that two laptops can share a login. */
  #storeOf(address: Address): string {
    const path = join(this.#shell.runtime.home, "shell", "client-id");
    this.#client ??= readText(path);
    if (this.#client === undefined) {
      const made = randomUUID();
      writePrivately(path, made);
      this.#client = made;
    }
    return idFromRequest(this.#client + keyOf(address));
  }
}
