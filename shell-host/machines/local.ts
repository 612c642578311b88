import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { CommandRecord, Place } from "#src/domain/commands/stored.ts";
import { readText } from "#src/lib/files.ts";
import { hasEnded, isFromEarlierBoot, isRunning, isSame, type ProcessId } from "#src/lib/os/processes.ts";
import { retry } from "#src/lib/retry.ts";
import { plural } from "#src/lib/wording.ts";
import type { Runtime } from "#src/runtime/actor/runtime.ts";
import { bundlePath } from "#src/runtime/install/installation.ts";
import type { End } from "../commands/state.ts";
import { KeeperLink } from "../link/link.ts";
import { farewellName, shellFolders } from "../wire/folders.ts";
import type { Exit, Family, Greeting, Launch, Leader, News, Swept } from "../wire/messages.ts";
import type { Machine, MachineListener, Report } from "./machine.ts";

/** Delay, so that acknowledgements are sent in batches and off the path of the next command. */
const ACK_DELAY_MS = 50;
/** The next keeper may die as well, and leave the processes frozen halfway through stopping them. */
const SWEEP_TRIES = { codes: [409, 503], tries: 5 };

function familyOf({ command, leader, leftovers = [] }: CommandRecord): Family {
  return { markers: leader ? [command.id, leader.marker] : [command.id], leader, known: leftovers };
}

const startedBy = (leader: Leader): Report => ({ type: "started", place: { leader }, pid: leader.pid });

function endOf({ cause, reason, leader, leftovers, unlogged_bytes, output, ...exit }: Exit): End {
  const isUnstarted = cause === "unstarted";
  return {
    status: isUnstarted ? "stopped" : (cause ?? "exited"),
    exit_code: exit.code,
    signal: exit.signal,
    terminated: isUnstarted ? `it could not start: ${reason}` : reason,
    unstarted: isUnstarted || undefined,
    ended_ms: exit.ended_ms,
    total_bytes: exit.total_bytes,
    pid: leader?.pid,
    place: { leader, leftovers },
    output: output === undefined ? undefined : Buffer.from(output, "base64"),
    shell_report: exit.report,
    last_write: exit.last_write,
    note: unlogged_bytes ? `${unlogged_bytes} bytes of output could not be written to disk` : undefined,
  };
}

/** This machine, where the keeper runs the commands. */
export class LocalMachine implements Machine {
  readonly #link: KeeperLink;
  readonly #listener: MachineListener;
  readonly #exitsFolder: string;
  readonly #build = readText(bundlePath("build-id"));
  /** The commands whose keeper has died, while their surviving processes are stopped. */
  readonly #beingLost = new Set<string>();
  #isOutdated = false;
  /** An older keeper gives each contained command a loopback of its own. */
  sharesLoopbacks = true;
  #acks: string[] = [];

  constructor(runtime: Runtime, listener: MachineListener) {
    this.#link = new KeeperLink(runtime);
    this.#listener = listener;
    this.#exitsFolder = shellFolders(runtime.home).exits;
  }

  /**
   * Resolves once a keeper has been reached, and the exits that it held have been committed. `onDeath` is called when
   * a keeper has taken the place of one that died.
   */
  connect(onDeath: () => void): Promise<void> {
    let last: ProcessId | undefined;
    return new Promise((resolve) => {
      void this.#link.maintain({
        keepers: () => {
          const named = this.#listener.commands().flatMap(({ keeper }) => keeper ?? []);
          return [...new Map(named.map((keeper) => [keeper.pid, keeper])).values()];
        },
        greeted: (greeting) => {
          const isNew = !isSame(greeting.keeper, last);
          const hasDied = isNew && last && !this.#isOutdated;
          last = greeting.keeper;
          this.sharesLoopbacks = greeting.features?.includes("loopback") ?? false;
          this.#isOutdated = greeting.build !== this.#build;
          void this.#reconcile(greeting).then(() => {
            if (hasDied) onDeath();
            if (isNew) this.#sendAcks();
            resolve();
          });
        },
        heard: (news) => this.#heard(news),
      });
    });
  }

  async reserve(patienceMs?: number): Promise<Place> {
    return { keeper: await this.#link.ready(patienceMs) };
  }

  start({ keeper, command: { id } }: CommandRecord, launch: Launch): boolean {
    if (!keeper || !isSame(keeper, this.#link.keeper)) return false;
    this.#link.send({ type: "start", id, launch });
    return true;
  }

  follow(id: string, after: number): void {
    this.#link.send({ type: "follow", id, after });
  }

  pace(id: string, offset = Number.MAX_SAFE_INTEGER): void {
    this.#link.send({ type: "follow", id, after: offset, pace: true });
  }

  async write(id: string, key: string, bytes: Buffer, eof: boolean): Promise<number> {
    return (await this.#link.request("write", { id, key, data: bytes.toString("base64"), eof })).offset;
  }

  resize(id: string, columns: number, rows: number): Promise<void> {
    return this.#link.request("resize", { id, columns, rows });
  }

  signal(id: string, signal: string): Promise<void> {
    return this.#link.request("signal", { id, signal });
  }

  stop(id: string, signal: string, reason: string): Promise<void> {
    return this.#link.request("stop", { id, signal, reason });
  }

  sweep(record: CommandRecord): Promise<Swept> {
    return this.#link.request("sweep", { family: familyOf(record) });
  }

  /** Ends every process that carries the mark of one of these commands, also those that no record names. */
  sweepMarked(markers: string[]): Promise<Swept> {
    return this.#link.request("sweep", { family: { markers, known: [] } });
  }

  async isListening(loopback: string, port: number): Promise<boolean> {
    // A keeper that is gone or too old has no such loopback.
    return this.#link.request("listening", { loopback, port }).catch(() => false);
  }

  alive({ leftovers = [] }: CommandRecord): ProcessId[] {
    return leftovers.filter((leftover) => !hasEnded(leftover));
  }

  /** The commands that the keeper which is there now runs. */
  reattached(): CommandRecord[] {
    return this.#listener.commands().filter(({ keeper }) => keeper && isSame(keeper, this.#link.keeper));
  }

  tellOfConfig(): Promise<void> {
    return this.#link.tellOfConfig();
  }

  /** The daemon is stopping cleanly. */
  async leave(restart: boolean): Promise<void> {
    this.#link.close();
    this.#sendAcks();
    await this.#link.request("bye", { restart });
  }

  #heard(news: News): void {
    if (news.type === "exit") void this.#exited(news.exit);
    else if (news.type === "output") this.#listener.printed(news.id);
    else if (news.type === "started") void this.#listener.report(news.id, startedBy(news.leader));
    else void this.#listener.report(news.id, { type: "input", wait: news.wait });
  }

  async #exited(exit: Exit): Promise<void> {
    await this.#listener.report(exit.id, { type: "ended", end: endOf(exit) });
    if (this.#acks.push(exit.id) === 1) setTimeout(() => this.#sendAcks(), ACK_DELAY_MS);
  }

  #sendAcks(): void {
    this.#link.send({ type: "ack", ids: this.#acks });
    this.#acks = [];
    // A keeper of another build is replaced once it is idle. While a leftover process writes to it, it stays.
    if (this.#isOutdated && this.#listener.commands().length === 0) this.#link.dismiss();
  }

  /** Squares the records with what a keeper says, after any restart. Resolves once every known exit is committed. */
  async #reconcile({ keeper, running, exits }: Greeting): Promise<void> {
    const listener = this.#listener;
    const records = listener.commands();
    const jobs = new Map(running.map((job) => [job.id, job]));
    const ended = new Set(exits.map(({ id }) => id));
    const needed = new Set(records.flatMap(({ command, keeper }) => [command.id, keeper && farewellName(keeper)]));
    for (const name of readdirSync(this.#exitsFolder)) {
      if (!needed.has(name.replace(/\.tmp$/, ""))) rmSync(join(this.#exitsFolder, name), { force: true });
    }

    const reports = records.map((record) => {
      const { id } = record.command;
      const job = jobs.get(id);
      if (record.phase === "recorded" || ended.has(id)) return undefined;
      if (!isSame(keeper, record.keeper)) return this.#settleOrphan(record);
      if (!job) return listener.report(id, { type: "missing" });
      if (job.leader) void listener.report(id, startedBy(job.leader));
      void listener.report(id, { type: "input", wait: job.wait });
      return listener.printed(id);
    });
    await Promise.all([...reports, ...exits.map((exit) => this.#exited(exit))]);
  }

  /** Its keeper is gone, and what that left on disk is all there is to go by. */
  async #settleOrphan(record: CommandRecord): Promise<void> {
    const { command, leader } = record;
    const keeper = record.keeper as ProcessId;
    // It lost its socket to another keeper, so nothing that it learns could reach us.
    if (isRunning(keeper)) process.kill(keeper.pid, "SIGKILL");
    const exit = this.#savedExit(command.id);
    if (exit) {
      await this.#listener.report(command.id, { type: "ended", end: endOf(exit) });
      rmSync(join(this.#exitsFolder, command.id), { force: true });
    } else if (!leader && readText(join(this.#exitsFolder, farewellName(keeper))) !== undefined) {
      await this.#listener.report(command.id, { type: "missing" });
    } else if (!this.#beingLost.has(command.id)) void this.#lose(record, keeper);
  }

  /** A record that a power cut tore counts as none. */
  #savedExit(id: string): Exit | undefined {
    try {
      return JSON.parse(readText(join(this.#exitsFolder, id)) ?? "");
    } catch {
      return undefined;
    }
  }

  /** What survives of it is stopped before its end is reported, so that a crash cannot skip that. */
  async #lose(record: CommandRecord, keeper: ProcessId): Promise<void> {
    const { id } = record.command;
    const when = record.leader ? "while it ran" : "as it started, so it may or may not have run";
    const facts = [`the machine restarted ${when}`];
    this.#beingLost.add(id);
    if (!isFromEarlierBoot(keeper)) {
      const swept = await retry(() => this.sweep(record), SWEEP_TRIES).catch(() => undefined);
      const { stopped = [], survivors = [] } = swept ?? {};
      facts[0] = `its keeper died ${when}`;
      if (!swept) facts.push("it may still be running");
      if (stopped.length > 0)
        facts.push(`Wakeful stopped ${plural(stopped.length, "surviving process", "surviving processes")}`);
      if (survivors.length > 0) facts.push(`these could not be stopped: ${survivors.join(", ")}`);
    }
    await this.#listener.report(id, { type: "ended", end: { status: "indeterminate", terminated: facts.join("; ") } });
    this.#beingLost.delete(id);
  }
}
