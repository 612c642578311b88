import { type CommandRecord, isForeground, type StoredCommand } from "#src/domain/commands/stored.ts";
import { promptIn } from "#src/domain/output/prompts.ts";
import { BoundedMap } from "#src/lib/bounded-map.ts";
import { Refusal } from "#src/lib/errors.ts";
import { projectOf } from "#src/lib/git-folders.ts";
import { Waiters } from "#src/lib/waiters.ts";
import { oneLine } from "#src/lib/wording.ts";
import type { Write } from "#src/runtime/protocol/store.ts";
import type { MachineListener, Report } from "../machines/machine.ts";
import type { Shell } from "../shell.ts";
import { watchesOfOrder } from "../watches/arming.ts";
import type { Launch } from "../wire/messages.ts";
import { maskExported } from "./late-secrets.ts";
import { NOTICE_TAIL, withNote } from "./notices.ts";
import { afterEnd, decide, type Effect, type End, hasEnded, type Input, type Transition } from "./state.ts";

/** Only its request holds a command's environment, so one that a crash kept from starting waits for the repeat. */
const REPEAT_PATIENCE_MS = 30_000;
const MAX_UNCLAIMED_REPORTS = 100;
const SEARCHED_TAIL = { bytes: 8000, lines: 200 };
const PROMPT_WORDS = { bytes: 600, lines: 12 };

/** A command in memory. Its record is always as it was last committed, and stays up to date. */
export interface LiveCommand extends StoredCommand {
  /** How to start it, until it has started. */
  launch?: Launch;
  /** As it was when it started, for the reply to the call that started it. */
  started?: CommandRecord["command"];
  /** Of its queue as it joined it, likewise. */
  remark?: string;
  /** Input since the last end of a line, which is judged together with what follows it. */
  typed?: { key: string; before: string; after: string };
  /** The last request that answered a prompt, and the time of that prompt. */
  answered?: { key: string; at?: string };
}

/** Runs each command's state machine, one input at a time: decide, commit, then act and wake its waiters. */
export class Commands {
  readonly running = new Map<string, LiveCommand>();
  readonly #shell: Shell;
  /** The queued commands that someone has in hand. The rest are in the store alone. */
  readonly #held = new Map<string, WeakRef<LiveCommand>>();
  /** Queued commands whose turn has come, while they wait for another machine to answer. */
  readonly #placing = new Map<string, LiveCommand>();
  #admitted = 0;
  readonly #changes = new Waiters();
  readonly #lastInput = new WeakMap<LiveCommand, Promise<unknown>>();
  /** The shell state left by commands whose `bash` call was cancelled, in case it is repeated. */
  readonly #unclaimed = new BoundedMap<string, string>(MAX_UNCLAIMED_REPORTS);

  constructor(shell: Shell) {
    this.#shell = shell;
  }

  /** Takes up the commands that an earlier life of the shell host left running. */
  async load(): Promise<void> {
    for (const record of await this.#shell.runtime.query("command.running")) {
      const next = decide({ record }, { type: "reloaded" }, this.#facts());
      // Its machine may report on it at once, and a full disk must not keep the shell host from starting.
      const command: LiveCommand = { record: next.record };
      this.running.set(record.command.id, command);
      void this.#inTurn(command, () => this.#adopt(command, next));
    }
  }

  /** How many of `shell.max_running` are in use. */
  get slotsTaken(): number {
    return this.running.size + this.#admitted;
  }

  /** Takes a slot while `work` makes a command one of the running. */
  async admitting(work: () => Promise<unknown>): Promise<void> {
    this.#admitted++;
    await work().finally(() => this.#admitted--);
  }

  /** The one object for a command that the store has just given as queued. */
  hold(record: CommandRecord): LiveCommand {
    const { id } = record.command;
    const command = this.running.get(id) ?? this.#held.get(id)?.deref() ?? { record };
    if (command.record.phase === "queued") this.#held.set(id, new WeakRef(command));
    return command;
  }

  /** By id or a unique prefix or, with the directory of whoever asks, by its name in that project. */
  async lookUp(id: string, cwd?: string): Promise<LiveCommand | undefined> {
    const { runtime } = this.#shell;
    const live = this.running.get(id);
    if (live) return live;
    const mayBeName = cwd !== undefined && !/^[\da-f]{4,}$/.test(id);
    const named = mayBeName ? await runtime.query("command.named", { name: id, project: projectOf(cwd) }) : undefined;
    const stored = named ?? (await runtime.query("command.get", id));
    if (!stored || hasEnded(stored)) return stored;
    if (stored.record.phase === "queued") return this.hold(stored.record);
    const fullId = stored.record.command.id;
    return this.running.get(fullId) ?? (await runtime.query("command.get", fullId));
  }

  async find(id: string, cwd?: string): Promise<LiveCommand> {
    const found = await this.lookUp(id, cwd);
    if (!found && (await this.isGroup(id))) {
      throw new Refusal(404, `${id} is a queue, and no command; name one of its commands, or see wakeful queue --help`);
    }
    if (!found) throw new Refusal(404, `no command has the id or name ${id}; see wakeful shell list, or shell_list`);
    return found;
  }

  async isGroup(name: string): Promise<boolean> {
    return (await this.#shell.runtime.query("queue.groups", { name })).length > 0;
  }

  /** Its last attempt so far. */
  async latest(command: LiveCommand): Promise<LiveCommand> {
    const { retried_as } = command.record.command;
    const next = retried_as && (await this.lookUp(retried_as));
    return next ? this.latest(next) : command;
  }

  /** Resolves to false on abort or at the deadline, which is by `performance.now`. */
  changeOf({ record }: LiveCommand, signal?: AbortSignal, deadline = Number.POSITIVE_INFINITY): Promise<boolean> {
    return this.#changes.wait(record.command.id, signal, deadline - performance.now());
  }

  /** As `changeOf`, where having printed more than `after` bytes counts as a change too. */
  outputOf(command: LiveCommand, after: number, signal?: AbortSignal, deadline?: number): Promise<boolean> {
    this.#shell.machineOf(command.record).follow(command.record.command.id, after);
    return this.changeOf(command, signal, deadline);
  }

  async untilEnded(command: LiveCommand, signal?: AbortSignal, deadline?: number): Promise<void> {
    while (!hasEnded(command) && (await this.changeOf(command, signal, deadline)));
  }

  /** Resolves once the input has been committed. */
  feed(command: LiveCommand, input: Input): Promise<void> {
    return this.#inTurn(command, () => this.#adopt(command, decide(command, input, this.#facts())));
  }

  /** Sends a recorded command to its machine. */
  async dispatch(command: LiveCommand, launch: Launch): Promise<void> {
    const { record } = command;
    command.launch = launch;
    if (record.remote && record.phase === "queued") this.#placing.set(record.command.id, command);
    await this.feed(command, { type: "placed", place: await this.#shell.machineOf(record).reserve() });
    this.#placing.delete(record.command.id);
  }

  /** Ends it if it is certain not to have started. */
  withdraw(command: LiveCommand, end: End): Promise<void> {
    return this.#inTurn(command, async () => {
      if (["queued", "recorded"].includes(command.record.phase)) await this.#end(command, "withdrawn", end);
    });
  }

  /** A repeat of a cancelled `bash` call has come for its result, which makes it a foreground command after all. */
  claimState({ record }: StoredCommand): void {
    const report = this.#unclaimed.get(record.command.id);
    if (report) this.#shell.states.carry(record, report);
    this.#unclaimed.delete(record.command.id);
  }

  /** Hears from the machine that runs the commands which `isThere` picks. */
  listener(isThere: (record: CommandRecord) => boolean): MachineListener {
    return {
      commands: () => [...this.running.values(), ...this.#placing.values()].map(({ record }) => record).filter(isThere),
      command: (id) => this.running.get(id)?.record,
      printed: (id) => this.#changes.notify(id),
      report: async (id, report) => {
        const command = this.running.get(id) ?? this.#placing.get(id);
        if (command) await this.#inTurn(command, () => this.#hear(command, report));
      },
    };
  }

  #inTurn(command: LiveCommand, work: () => Promise<void>): Promise<void> {
    const done = (this.#lastInput.get(command) ?? Promise.resolve()).then(work);
    this.#lastInput.set(
      command,
      done.catch(() => {}),
    );
    return done.then();
  }

  #facts(): Parameters<typeof decide>[2] {
    const othersRunning = ({ command, identity }: CommandRecord): number =>
      [...this.running.values()].filter(
        ({ record }) =>
          record.command.group === command.group &&
          record.identity.owner === identity.owner &&
          record.command.id !== command.id,
      ).length;
    return { now: Date.now(), othersRunning, withTail: (stored) => this.#shell.outputs.quote(stored, NOTICE_TAIL) };
  }

  async #hear(command: LiveCommand, report: Report): Promise<void> {
    if (hasEnded(command)) return;
    if (report.type === "ended") return this.#end(command, "ended", report.end);
    let input = report as Input;
    if (report.type === "input") {
      const { wait } = report;
      const words = wait ? this.#shell.outputs.quote(command, PROMPT_WORDS).output : "";
      input = { type: "prompt", words, at_bytes: wait?.total_bytes, ...(wait && promptIn(wait, words)) };
    }
    await this.#adopt(command, decide(command, input, this.#facts()));
  }

  /** Its shell's state is saved first, and the other watches on it end in the same commit. */
  async #end(command: LiveCommand, type: "ended" | "withdrawn", given: End): Promise<void> {
    const { outputs, states, watches } = this.#shell;
    const { record } = command;
    const { shell_report } = given;
    const total_bytes = given.total_bytes ?? outputs.describe(command).total_bytes;
    let end = maskExported(record, { ...given, total_bytes }, outputs.folder);
    if (record.remote && end.unstarted) states.leaveDirectory(record, end.terminated ?? "");
    if (shell_report && isForeground(record)) end = withNote(end, states.carry(record, shell_report));
    else if (shell_report && "cut_off" in record.delivery) this.#unclaimed.set(record.command.id, shell_report);

    if (record.identity.sandbox?.contained) {
      const ended = afterEnd(command, end, Date.now());
      end = withNote(
        end,
        this.#shell.containments.ended(ended.record, () => outputs.quote(ended, SEARCHED_TAIL).output),
      );
    }

    const { writes, told, note } = await watches.closeOn(afterEnd(command, end, Date.now()));
    const next = decide(command, { type, end: withNote(end, note), told }, this.#facts());
    const again = next.retry?.job ? watchesOfOrder(next.retry, next.retry.job.order) : [];
    const arming = again.map((watch): Write => ["watch.arm", watch]);
    await this.#adopt(command, { ...next, writes: [...writes, ...next.writes, ...arming] });
    for (const watch of again) watches.start(watch);
  }

  async #adopt(command: LiveCommand, { record, output, writes, events, effect }: Transition): Promise<void> {
    const { id } = record.command;
    const [before, isFollowed] = [command.record, this.#changes.isAwaited(id)];
    if (writes.length > 0) await this.#shell.record(writes, events);
    Object.assign(command, { record, output });
    if (record.phase === "running") command.started ??= record.command;
    if (record.phase === "running" || record.phase === "ended") command.launch = undefined;
    if (record.phase !== before.phase) {
      this.#held.delete(id);
      this.#placing.delete(id);
      if (record.phase === "ended") this.running.delete(id);
      else this.running.set(id, command);
      this.#shell.notePhase(record);
    }
    if (effect) this.#perform(command, effect, isFollowed);
    if (writes.length > 0 || record.phase !== before.phase) this.#changes.notify(id);
  }

  #perform(command: LiveCommand, effect: Effect, isFollowed: boolean): void {
    const { record, launch } = command;
    const giveUp = (): Promise<void> => this.withdraw(command, { status: "stopped", terminated: "it never started" });
    if (effect === "start") {
      if (!this.#shell.machineOf(record).start(record, launch as Launch)) void this.feed(command, { type: "missing" });
    } else if (effect === "find_launch") {
      if (launch) this.dispatch(command, launch).catch(giveUp);
      else if (record.job)
        this.#shell.queue
          .launchOf(record)
          .then((again) => this.dispatch(command, again))
          .catch(giveUp);
      else setTimeout(giveUp, REPEAT_PATIENCE_MS);
    } else if (!isFollowed) {
      const { id, command: line, prompt = "" } = record.command;
      const title = `${oneLine(line, 40)} is waiting for input`;
      const body = `${oneLine(prompt, 200)}\nwakeful shell attach ${id}`;
      this.#shell.runtime
        .call("notify_desktop", { title, body, session_id: record.identity.session_id })
        .catch(() => {});
    }
  }
}
