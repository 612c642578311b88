import { join } from "node:path";
import type { CommandRecord, Place, RemoteRecord } from "#src/domain/commands/stored.ts";
import type { Command } from "#src/domain/commands/types.ts";
import type { Address } from "#src/domain/machines/types.ts";
import { secretsInVariables } from "#src/domain/secrets/masking.ts";
import { Refusal } from "#src/lib/errors.ts";
import { idFromRequest } from "#src/lib/ids.ts";
import { type Environment, isTrusted } from "#src/runtime/protocol/callers.ts";
import type { End } from "../commands/state.ts";
import { INPUT_FULL, type Launch, type Swept } from "../wire/messages.ts";
import { endOfRun } from "./endings.ts";
import { RUNNER_NAME } from "./link/connection.ts";
import { Link } from "./link/link.ts";
import { exitRecordOf } from "./link/messages.ts";
import type { Machine, MachineListener } from "./machine.ts";
import { Mirror } from "./mirror.ts";
import { Outage } from "./outage.ts";
import * as requests from "./requests.ts";
import { forgetSentSecrets, keepSentSecrets, sentSecrets } from "./sent-secrets.ts";
import { batchOf } from "./slurm/batch.ts";
import { Jobs } from "./slurm/jobs.ts";

/** Delay, so that folders are removed in batches and off the path of the next command. */
const FORGET_DELAY_MS = 200;
/** So that the line is short enough for any bash to write at once. */
const MAX_FORGOTTEN_AT_ONCE = 70;
/** A runner that is killed before it has claimed its folder says nothing. A new connection finds out. */
const CLAIM_PATIENCE_MS = 60_000;
const REFETCH_MS = 2000;
const RENEW_PACE_MS = 5000;
/** Input that ends in a question, and is followed by this much silence, may be waited for. */
const PROMPT_QUIET_MS = 1000;

/** One command, for as long as it has not ended. */
interface Followed {
  mirror: Mirror;
  /** Its folder is known to exist, as of this connection. */
  isThere?: boolean;
  /** Some of its output could not be kept, so nothing counts until it is followed anew. */
  isBehind?: boolean;
  /** The call that started it is still waiting to hear of that. */
  claim?: NodeJS.Timeout;
  paced?: { offset: number; atMs: number };
  quiet?: NodeJS.Timeout;
}

export interface Surroundings {
  listener: MachineListener;
  /** The folder of our commands there, from the login's home. */
  store: string;
  outputFolder: string;
  env: Environment;
  /** The values to mask after a restart, besides those of the machine's own login. */
  secrets(record: CommandRecord): string[];
  /** Finds a command, also one that has ended. */
  lookUp(id: string): Promise<Command | undefined>;
}

/** A machine that is reached by ssh, where each command has a runner, started directly or by Slurm. */
export class RemoteMachine implements Machine {
  readonly link: Link;
  readonly #around: Surroundings;
  readonly #listener: MachineListener;
  readonly #followed = new Map<string, Followed>();
  readonly #jobs: Jobs;
  readonly #outage: Outage;
  readonly #dead = new Set<string>();
  #forgotten: string[] = [];

  constructor(address: Address, around: Surroundings) {
    const { listener, store, env } = around;
    this.#around = around;
    this.#listener = listener;
    this.link = new Link(address, store, env, {
      isNeeded: () => this.commands().length > 0,
      connected: () => this.#connected(),
      heard: (words, body) => this.#heard(words, body),
      unreachable: (sinceMs) => this.#outage.note(sinceMs, this.link.fault?.words),
    });
    this.#outage = new Outage(address.name, listener);
    this.#jobs = new Jobs(this.link, listener, around.lookUp, (record, end) => this.#end(record, end));
  }

  commands(): RemoteRecord[] {
    return this.#listener.commands() as RemoteRecord[];
  }

  async reserve(): Promise<Place> {
    return { boot: (await this.link.reached()).boot };
  }

  start(given: CommandRecord, launch: Launch): boolean {
    const record = given as RemoteRecord;
    const { login } = this.link;
    if (!login || login.boot !== record.boot) return false;
    const { id } = record.command;
    const store = join(login.env.HOME ?? "", this.#around.store);
    const batch = record.remote.job && batchOf(record, launch, join(store, id), join(store, RUNNER_NAME));
    const followed = this.#follow(record, launch);
    followed.claim = setTimeout(() => this.link.drop("a command did not start"), CLAIM_PATIENCE_MS);
    this.link.send(requests.startRequest(record, launch, batch));
    return true;
  }

  follow(id: string, after: number): void {
    // All output is sent unasked. The caller begins to wait only after this returns.
    if ((this.#followed.get(id)?.mirror.total ?? 0) > after) setImmediate(() => this.#listener.printed(id));
  }

  catchUp(): Promise<void> {
    return this.link.flush();
  }

  pace(id: string, offset?: number): void {
    const [followed, record] = [this.#followed.get(id), this.#listener.command(id)];
    if (!followed || !record || record.remote?.job?.array) return;
    const { paced } = followed;
    const isRecent = paced && performance.now() - paced.atMs < RENEW_PACE_MS;
    if (offset !== undefined && isRecent && offset - paced.offset < requests.segmentBytes(record)) return;
    followed.paced = offset === undefined ? undefined : { offset, atMs: performance.now() };
    const limits = offset === undefined ? "" : `${offset} ${offset + Math.floor(record.log_capacity / 2)}`;
    this.link.send(`tell pace ${id} ${limits}`);
  }

  async write(id: string, key: string, bytes: Buffer, eof: boolean): Promise<number> {
    const offset = this.#followed.get(id)?.mirror.total ?? 0;
    if (bytes.length > 0 && this.#listener.command(id)?.remote?.job?.array)
      throw new Refusal(409, "an array takes no input");
    void this.#listener.report(id, { type: "input" });
    const input = requests.call("give_input", id, idFromRequest(key), bytes.toString("base64"), eof ? 1 : "");
    const { code, output } = await this.link.ask(input).catch((error: Refusal) => {
      throw new Refusal(error.code, `${error.reason}; the input may not have arrived`);
    });
    if (code !== 0)
      throw new Refusal(409, { 2: INPUT_FULL, 3: "its input is closed" }[code] ?? output.toString().trim());
    return offset;
  }

  async resize(): Promise<void> {
    throw new Refusal(409, "a command on another machine has no terminal");
  }

  async signal(id: string, signal: string): Promise<void> {
    const record = this.#listener.command(id) as RemoteRecord;
    await this.link.ready();
    const { code } = await this.link.ask(requests.orderRequest(record, `signal.${Date.now()}.${signal}`));
    if (code !== 0) throw new Refusal(409, `command ${id} is not running`);
  }

  /** The request is stored first, so that it is carried out whenever the machine is next reached. */
  async stop(id: string, signal: string, reason: string): Promise<void> {
    await this.#listener.report(id, { type: "stop_asked", signal, reason });
    this.pace(id);
    if (this.#followed.get(id)?.isThere) this.#passOnStop(id);
    if (!this.link.login) this.link.connect();
  }

  async sweep(record: CommandRecord): Promise<Swept> {
    if (record.remote?.job) return { stopped: [], survivors: [] };
    await this.link.ready();
    const { output } = await this.link.ask(requests.sweepRequest(record));
    const [stopped = [], survivors = []] = `${output}`.split("/").map((pids) => pids.match(/\d+/g)?.map(Number) ?? []);
    return { stopped, survivors };
  }

  /** As far as is known. While there is a connection, each call asks on behalf of the next. */
  alive({ command: { id }, leftovers = [] }: CommandRecord): NonNullable<Place["leftovers"]> {
    if (this.#dead.delete(id)) return [];
    this.link.ask(requests.aliveRequest(leftovers)).then(
      ({ output }) => output.length === 0 && this.#dead.add(id),
      () => {},
    );
    return leftovers;
  }

  /** Gives up on its commands, whose outcomes will never be known. */
  async abandon(terminated: string): Promise<void> {
    await Promise.all(
      this.commands().map((record) => this.#end(record, { status: "indeterminate", terminated }, false)),
    );
    this.link.drop("");
  }

  #follow(record: RemoteRecord, launch?: Launch): Followed {
    const { command, log_capacity, remote, identity } = record;
    let followed = this.#followed.get(command.id);
    if (followed) return followed;
    const path = join(this.#around.outputFolder, command.id);
    const known = launch ? keepSentSecrets(path, launch) : [...this.#around.secrets(record), ...sentSecrets(path)];
    const secrets = [...known, ...secretsInVariables(this.link.login?.env ?? {})];
    const masks = isTrusted(identity) ? { secrets: [], secrets_in_copy: secrets } : { secrets };
    followed = { mirror: new Mirror(path, log_capacity, remote.job?.array !== undefined, masks) };
    this.#followed.set(command.id, followed);
    return followed;
  }

  #connected(): void {
    const records = this.commands();
    this.#outage.end();
    const resumptions = records.flatMap((record) => {
      if (record.phase !== "sent" && record.phase !== "running") return [];
      const { id } = record.command;
      const followed = this.#follow(record);
      clearTimeout(followed.claim);
      Object.assign(followed, { isThere: false, isBehind: false, claim: undefined, paced: undefined });
      return requests.followRequest(record, followed.mirror.offsets(record.remote.job ? `${id}/task.only` : id));
    });
    this.link.send(resumptions.join("\n"));
    this.link.ask(requests.call("clear_others", ...records.map(({ command }) => command.id))).catch(() => {});
    this.#jobs.lookSoon();
  }

  #heard([kind, stream = "", ...words]: string[], body: Buffer): void {
    const [id = "", task] = stream.split("/task.");
    const [followed, record] = [this.#followed.get(id), this.#listener.command(id) as RemoteRecord | undefined];
    if (!followed || !record || followed.isBehind) return;
    if (kind === "out" || kind === "skip") {
      const isWhole = body.length === Number(words[1]);
      if (!isWhole || !followed.mirror.add(stream, Number(words[0]), body, kind === "skip")) this.#refetch(followed);
      this.#listener.printed(id);
      if (record.remote.watches_input) this.#awaitQuiet(id, followed);
    } else if (kind === "exit") {
      const exit = exitRecordOf(words, body, Date.now());
      if (record.remote.job) this.#jobs.heardExit(record, task, exit, followed.claim !== undefined);
      else void this.#end(record, endOfRun(record, exit));
      if (!task) clearTimeout(followed.claim);
    } else if (kind === "there") {
      clearTimeout(followed.claim);
      followed.isThere = true;
      if (!record.remote.job) void this.#listener.report(id, { type: "started", place: {}, pid: null });
      this.#passOnStop(id);
    } else if (kind === "began") this.#jobs.heardBegin(record, task as string);
    else if (kind === "missing") this.#missing(record, followed);
    else if (kind === "refused") {
      const { name } = record.remote.address;
      const cause =
        words[0] === "disk" ? `the disk of ${name} is full` : `${name} has no directory ${record.command.cwd}`;
      void this.#end(record, { status: "stopped", terminated: cause, unstarted: followed.claim && true });
    }
  }

  #missing(record: RemoteRecord, followed: Followed): void {
    const { command, phase, boot, stop_asked, remote } = record;
    const { name } = remote.address;
    const lose = (terminated: string): void => void this.#end(record, { status: "indeterminate", terminated });
    clearTimeout(followed.claim);
    if (phase === "running" || followed.isThere) lose(`its folder on ${name} is gone; it may still be running`);
    else if (boot !== this.link.login?.boot && !remote.job)
      lose(`${name} restarted as it started, so it may or may not have run`);
    else if (stop_asked)
      void this.#end(record, { status: "stopped", terminated: `${stop_asked.reason}, before it started` });
    else {
      followed.mirror.close();
      this.#followed.delete(command.id);
      forgetSentSecrets(join(this.#around.outputFolder, command.id));
      void this.#listener.report(command.id, { type: "missing" });
    }
  }

  /** The output is safe on the far side, as when our disk is full, and a new connection goes on from what we have. */
  #refetch(followed: Followed): void {
    followed.isBehind = true;
    setTimeout(() => followed.isBehind && this.link.drop("output could not be stored"), REFETCH_MS);
  }

  /** Nothing there tells what a process waits for, so the wording of its last line decides. */
  #awaitQuiet(id: string, followed: Followed): void {
    clearTimeout(followed.quiet);
    void this.#listener.report(id, { type: "input" });
    followed.quiet = setTimeout(() => {
      void this.#listener.report(id, { type: "input", wait: { kind: "unknown", total_bytes: followed.mirror.total } });
    }, PROMPT_QUIET_MS);
  }

  #passOnStop(id: string): void {
    const record = this.#listener.command(id) as RemoteRecord | undefined;
    if (!record?.stop_asked) return;
    if (record.remote.job) this.#jobs.lookSoon();
    else this.link.ask(requests.orderRequest(record, `stop.${record.stop_asked.signal}`)).catch(() => {});
  }

  async #end(record: RemoteRecord, end: End, forgets = true): Promise<void> {
    const { id } = record.command;
    const followed = this.#followed.get(id);
    if (followed?.isBehind && forgets) return;
    for (const timer of [followed?.claim, followed?.quiet]) clearTimeout(timer);
    followed?.mirror.close();
    this.#followed.delete(id);
    forgetSentSecrets(join(this.#around.outputFolder, id));
    await this.#listener.report(id, { type: "ended", end });
    followed?.mirror.finish();
    if (forgets && this.#forgotten.push(id) === 1) setTimeout(() => this.#forget(), FORGET_DELAY_MS);
  }

  /** One that is lost here is cleared by the next connection. */
  #forget(): void {
    while (this.#forgotten.length > 0) {
      this.link.send(`tell forget ${this.#forgotten.splice(0, MAX_FORGOTTEN_AT_ONCE).join(" ")}`);
    }
  }
}
