import { constants } from "node:os";
import type { Readable } from "node:stream";
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { identify, isAlive, type ProcessId } from "#src/lib/os/processes.ts";
import { system } from "#src/lib/os/system.ts";
import {
  type Exit,
  type Family,
  INPUT_FULL,
  type InputWait,
  type Launch,
  type Leader,
  type News,
  type Written,
} from "../wire/messages.ts";
import type { Child } from "./child.ts";
import { leftoversOf, membersOf, send } from "./command-processes.ts";
import { EDITOR_REASON, EditorWatch } from "./editor-watch.ts";
import { InputWatch } from "./input-watch.ts";
import { Log } from "./log.ts";
import { masking } from "./mask.ts";
import { signalAll, stopFamily } from "./stop.ts";

/** A foreground or queued command that ends within this time costs one message and no file. */
const QUICK_MS = 25;
/** How long an exit waits for something like `> >(tee log)` to finish writing. */
const DRAIN_MS = 150;
const SECOND_LOOKS_MS = [3, 10, 40];
/** A follower that has not come back for more in this time no longer holds the command up. */
const PACE_MS = 30_000;
const MAX_QUEUED_INPUT_BYTES = 8 * 1024 * 1024;
const REMEMBERED_WRITES = 256;

function signalName(number: number): string {
  return Object.entries(constants.signals).find(([, value]) => value === number)?.[0] ?? `SIG${number}`;
}

export interface JobContext {
  tell(news: News): void;
  /** Whether this pid is the first process of another command, or of one to come. */
  isOthers(pid: number): boolean;
  /** The keeper has a moment to spare. */
  whenIdle(): void;
  exited(exit: Exit): void;
  /** It has exited, and nothing that it left behind holds its output. */
  closed(): void;
}

/** One command, from its start until its output is closed. */
export class Job {
  readonly #id: string;
  readonly #child: Child;
  readonly #context: JobContext;
  readonly #log: Log;
  readonly #capacity: number;
  readonly #sincePid: number | undefined;
  readonly #flow: Pick<Readable, "pause" | "resume">;
  readonly #timers: NodeJS.Timeout[] = [];
  readonly #writes: Written[] = [];
  #inputWatch: InputWatch | undefined;
  #editorWatch: EditorWatch | undefined;
  #leader: Leader | undefined;
  #followedAfter = Number.POSITIVE_INFINITY;
  #pace: { limit: number; lapse: NodeJS.Timeout } | undefined;
  #stop: { cause?: "stopped" | "timed_out"; reason?: string; done: Promise<unknown> } | undefined;
  #phase: "running" | "exiting" | "exited" = "running";
  #isDrained = false;
  #onDrained: (() => void) | undefined;

  constructor(id: string, launch: Launch, child: Child, logPath: string, context: JobContext) {
    this.#id = id;
    this.#child = child;
    this.#context = context;
    this.#capacity = launch.log_capacity;
    this.#log = new Log(logPath, launch.log_capacity);
    // A process that was started for this launch may have forked already.
    this.#sincePid = child.marker === id ? child.pid : system.newestPid();
    if (launch.handover !== undefined) child.handOver?.(launch.handover);

    const append = masking(this.#log, launch.secrets, launch.secrets_in_copy);
    this.#flow = child.listen({
      output: (bytes) => {
        append(bytes);
        this.#grew(bytes);
      },
      drained: () => this.#drained(),
      exit: (code, signal) =>
        void this.#end(signal ? { code: null, signal: signalName(signal) } : { code, signal: null }),
    });

    if (launch.ahead || launch.is_unawaited) this.#timers.push(setTimeout(() => this.#announce(), QUICK_MS));
    else this.#announce();
    if (launch.paced) this.follow(0, true);
    const { timeout_ms } = launch;
    if (timeout_ms !== undefined) {
      const reason = `it reached its time limit of ${timeout_ms / 1000} s`;
      this.#timers.push(setTimeout(() => this.stop("SIGTERM", reason, "timed_out"), timeout_ms));
    }
    if (child.outputPath) {
      this.#editorWatch = new EditorWatch(child.pid, child.outputPath, () => this.stop("SIGTERM", EDITOR_REASON));
    }
    if (launch.watch_input) {
      this.#inputWatch = new InputWatch(
        () => this.#probe(),
        (wait) => context.tell({ type: "input", id, wait }),
      );
    }
  }

  get hasExited(): boolean {
    return this.#phase === "exited";
  }

  get snapshot(): { id: string; leader?: Leader; wait?: InputWait } {
    return { id: this.#id, leader: this.#leader, wait: this.#inputWatch?.wait };
  }

  follow(after: number, pace: boolean): void {
    if (this.hasExited) return;
    this.#log.spill();
    this.#followedAfter = Math.min(after, this.#followedAfter);
    if (pace) {
      this.#stopPacing();
      this.#pace = { limit: after + this.#capacity / 2, lapse: setTimeout(() => this.#stopPacing(), PACE_MS) };
    }
    this.#tellFollower();
  }

  write(key: string, bytes: Buffer, eof: boolean): Written {
    const earlier = this.#writes.find((written) => written.key === key);
    if (earlier) return earlier;
    const { input } = this.#child;
    if (!input || this.#phase !== "running") throw new Error(input ? "it has ended" : "it takes no input");
    if (input.queuedBytes() > MAX_QUEUED_INPUT_BYTES) throw new Error(INPUT_FULL);
    if (bytes.length > 0) input.write(bytes);
    if (eof) input.end();
    this.#inputWatch?.sawInput();
    const written = { key, offset: this.#log.total };
    if (this.#writes.push(written) > REMEMBERED_WRITES) this.#writes.shift();
    return written;
  }

  resize(columns: number, rows: number): void {
    this.#child.input?.resize?.(columns, rows);
  }

  async signal(signal: string): Promise<void> {
    await nextTurn();
    signalAll(membersOf(this.#family), this.#family, signal);
  }

  stop(signal: string, reason: string, cause: "stopped" | "timed_out" = "stopped"): void {
    if (this.#phase !== "running") return;
    this.#stopPacing();
    try {
      // A keeper that was held up gets to its timers before it hears of an exit. That exit was the command's own.
      const hasEnded = !isAlive(this.#child.pid);
      if (hasEnded && cause === "timed_out") return;
      this.#announce();
      if (this.#stop) void this.signal(signal);
      this.#stop ??= {
        ...(!hasEnded && { cause, reason }),
        done: stopFamily(this.#family, signal).catch((error) => this.#killGroup(error)),
      };
    } catch (error) {
      this.#stop ??= { cause, reason, done: Promise.resolve() };
      this.#killGroup(error);
    }
  }

  /** The last resort where processes cannot be listed, as when no more may start. */
  #killGroup(error: unknown): void {
    console.error(error);
    send(-this.#child.pid, "SIGKILL");
  }

  /** Empty where the system does not answer. */
  #startTime(): string {
    try {
      return identify(this.#child.pid).start;
    } catch {
      return "";
    }
  }

  get #family(): Family {
    if (this.#leader && this.#phase === "running") this.#leader.start ||= this.#startTime();
    return { markers: [this.#id, this.#child.marker], leader: this.#leader, known: [] };
  }

  #announce(): void {
    if (this.#leader) return;
    const { pid, marker } = this.#child;
    this.#leader = { pid, start: this.#startTime(), marker };
    this.#log.spill();
    this.#context.tell({ type: "started", id: this.#id, leader: this.#leader });
    this.#context.whenIdle();
  }

  #probe(): InputWait | undefined {
    const { pid, input } = this.#child;
    const kind = system.inputWaitOf(pid, input?.paths ?? []);
    if (!kind) return undefined;
    const echo = input?.echoes?.();
    // A program puts its terminal in raw mode in order to read keys.
    const readsKeys = kind === "unknown" && input?.echoes && echo === undefined;
    return { kind: readsKeys ? "listening" : kind, echo, total_bytes: this.#log.total };
  }

  #grew(bytes: Buffer): void {
    this.#inputWatch?.sawOutput(bytes);
    if (this.#phase === "running") this.#editorWatch?.sawOutput(bytes);
    this.#tellFollower();
    if (this.#pace && this.#log.total > this.#pace.limit && this.#phase === "running") this.#flow.pause();
  }

  #tellFollower(): void {
    if (this.#log.total <= this.#followedAfter) return;
    this.#followedAfter = Number.POSITIVE_INFINITY;
    this.#context.tell({ type: "output", id: this.#id });
  }

  #stopPacing(): void {
    if (!this.#pace) return;
    clearTimeout(this.#pace.lapse);
    this.#pace = undefined;
    this.#flow.resume();
  }

  #drained(): void {
    if (this.#isDrained) return;
    this.#isDrained = true;
    this.#onDrained?.();
    if (this.hasExited) this.#close();
  }

  /** The exit can be seen before the last output, which a full turn of the event loop then brings in. */
  async #drain(): Promise<void> {
    if (!this.#isDrained) {
      await new Promise<void>((resolve) => {
        const timer = setTimeout(resolve, DRAIN_MS);
        this.#onDrained = () => resolve(clearTimeout(timer));
      });
    }
    await nextTurn();
    await nextTurn();
  }

  /** Looks again when it finds any, since they may be on their way out, as a sandbox's first process is. */
  async #leftovers(leader: Leader): Promise<ProcessId[]> {
    const isOthers = (pid: number): boolean => pid !== leader.pid && this.#context.isOthers(pid);
    const look = (): ProcessId[] =>
      leftoversOf(leader, this.#id, { sincePid: this.#sincePid, holdsOutput: !this.#isDrained, isOthers });
    let found = look();
    for (const delayMs of SECOND_LOOKS_MS) {
      if (found.length > 0) found = await sleep(delayMs).then(look);
    }
    return found;
  }

  async #end(outcome: Pick<Exit, "code" | "signal">): Promise<void> {
    if (this.#phase !== "running") return;
    this.#phase = "exiting";
    const ended_ms = Date.now();
    this.#inputWatch?.close();
    this.#editorWatch?.close();
    this.#stopPacing();
    await this.#stop?.done;
    await this.#drain();
    const { pid, marker } = this.#child;
    const leader = this.#leader ?? { pid, start: "", marker };
    const leftovers = await this.#leftovers(leader).catch((error) => {
      // The exit is known all the same.
      console.error(error);
      return [];
    });

    for (const timer of this.#timers) clearTimeout(timer);
    const holdsOutput = !this.#isDrained;
    if (holdsOutput) this.#log.spill();
    this.#phase = "exited";
    this.#context.exited({
      id: this.#id,
      leader,
      cause: this.#stop?.cause,
      reason: this.#stop?.reason,
      ...outcome,
      ended_ms,
      total_bytes: this.#log.total,
      unlogged_bytes: this.#log.unlogged || undefined,
      output: this.#log.held?.toString("base64"),
      report: this.#child.finish(),
      leftovers,
      last_write: this.#writes.at(-1),
    });
    if (!holdsOutput) this.#close();
    if (!this.#leader) this.#context.whenIdle();
  }

  #close(): void {
    this.#log.close();
    this.#context.closed();
  }
}
