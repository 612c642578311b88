import { join } from "node:path";
import { limitsOf } from "#src/lib/os/processes.ts";
import { shellFolders } from "../wire/folders.ts";
import type { Exit, Launch, News } from "../wire/messages.ts";
import { Exits } from "./exits.ts";
import { Job } from "./job.ts";
import { Launcher } from "./launcher.ts";
import { Loopbacks } from "./loopbacks.ts";

/** Kept back for the keeper's own needs, so that running out refuses a command and harms no other. */
const RESERVED_DESCRIPTORS = 80;
const DESCRIPTORS_PER_JOB = 3;

function jobLimit(): number {
  const descriptors = limitsOf(process.pid, "open files")?.soft ?? Number.POSITIVE_INFINITY;
  return (descriptors - RESERVED_DESCRIPTORS) / DESCRIPTORS_PER_JOB;
}

/** A missing or forbidden program gets a shell's exit code. Anything else is the machine's fault, not the command's. */
function unstarted(
  { code, message, syscall }: NodeJS.ErrnoException,
  { argv }: Launch,
): Pick<Exit, "code" | "signal" | "cause" | "reason"> {
  if (syscall === "spawn") {
    if (code === "ENOENT") return { code: 127, signal: null, reason: `${argv[0]}: command not found` };
    if (code === "EACCES") return { code: 126, signal: null, reason: `${argv[0]}: permission denied` };
  }
  const reasons: Record<string, string> = {
    EMFILE: "the keeper is out of file descriptors; stop some commands, or raise ulimit -n",
    EAGAIN: "the system allows no more processes; stop some commands",
    E2BIG: "its arguments and environment are too long for the system",
  };
  return { code: null, signal: null, cause: "unstarted", reason: reasons[code ?? ""] ?? message };
}

/** Every command that runs, or whose leftovers still hold its output, and every exit not yet committed. */
export class Jobs {
  readonly exits: Exits;
  readonly loopbacks = new Loopbacks();
  readonly #jobs = new Map<string, Job>();
  readonly #leaders = new Set<number>();
  readonly #launcher = new Launcher();
  readonly #outputFolder: string;
  readonly #limit = jobLimit();
  readonly #tell: (news: News) => void;
  readonly #onClosed: () => void;

  constructor(home: string, tell: (news: News) => void, onClosed: () => void) {
    const folders = shellFolders(home);
    this.exits = new Exits(folders.exits);
    this.#outputFolder = folders.output;
    this.#tell = tell;
    this.#onClosed = onClosed;
  }

  get size(): number {
    return this.#jobs.size;
  }

  get running(): Job[] {
    return [...this.#jobs.values()].filter((job) => !job.hasExited);
  }

  get(id: string): Job | undefined {
    return this.#jobs.get(id);
  }

  start(id: string, launch: Launch): void {
    if (this.#jobs.has(id) || this.exits.has(id)) return;
    let child: ReturnType<Launcher["start"]>;
    let joined: Launch | undefined;
    try {
      if (this.#jobs.size >= this.#limit) throw Object.assign(new Error(), { code: "EMFILE" });
      joined = this.loopbacks.join(launch);
      child = this.#launcher.start(id, joined);
    } catch (error) {
      if (joined) this.loopbacks.leave(launch);
      const outcome = unstarted(error as Error, launch);
      this.#exited({ id, ...outcome, ended_ms: Date.now(), total_bytes: 0, leftovers: [] });
      return;
    }
    const job = new Job(id, launch, child, join(this.#outputFolder, id), {
      tell: this.#tell,
      isOthers: (pid) => this.#leaders.has(pid) || this.#launcher.isSpare(pid),
      whenIdle: () => launch.ahead && this.#launcher.prepare(launch),
      exited: (exit) => {
        this.#leaders.delete(child.pid);
        this.#exited(exit);
      },
      closed: () => {
        this.#jobs.delete(id);
        this.loopbacks.leave(launch);
        this.#onClosed();
      },
    });
    this.#jobs.set(id, job);
    this.#leaders.add(child.pid);
  }

  #exited(exit: Exit): void {
    this.exits.add(exit);
    this.#tell({ type: "exit", exit });
  }
}
