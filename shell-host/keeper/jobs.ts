import { join } from "node:path";
import { limitsOf } from "../../src/lib/processes.ts";
import { shellFolders } from "../wire/folders.ts";
import type { Exit, Launch, News } from "../wire/messages.ts";
import { Exits } from "./exits.ts";
import { Job, unstarted } from "./job.ts";
import { Launcher } from "./launcher.ts";

/** Kept back for the keeper's own needs, so that running out refuses a command and harms no other. */
const RESERVED_DESCRIPTORS = 80;
const DESCRIPTORS_PER_JOB = 3;

function jobLimit(): number {
  const descriptors = limitsOf(process.pid, "open files")?.soft ?? Number.POSITIVE_INFINITY;
  return (descriptors - RESERVED_DESCRIPTORS) / DESCRIPTORS_PER_JOB;
}

/** Every command that runs, or whose leftovers still hold its output, and every exit not yet committed. */
export class Jobs {
  readonly exits: Exits;
  readonly #jobs = new Map<string, Job>();
  readonly #leaders = new Set<number | undefined>();
  readonly #launcher: Launcher;
  readonly #outputFolder: string;
  readonly #limit = jobLimit();
  readonly #tell: (news: News) => void;
  readonly #onClosed: () => void;

  constructor(home: string, tell: (news: News) => void, onClosed: () => void) {
    const folders = shellFolders(home);
    this.exits = new Exits(folders.exits);
    this.#launcher = new Launcher(folders.fifos);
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
    try {
      if (this.#jobs.size >= this.#limit) throw Object.assign(new Error(), { code: "EMFILE" });
      child = this.#launcher.start(id, launch);
    } catch (error) {
      const outcome = unstarted(error as Error, launch);
      this.#exited({ id, ...outcome, ended_ms: Date.now(), total_bytes: 0, leftovers: [] });
      return;
    }
    const job = new Job(id, launch, child, join(this.#outputFolder, id), {
      tell: this.#tell,
      isOthers: (pid) => this.#leaders.has(pid) || this.#launcher.isSpare(pid),
      lull: () => launch.ahead && setImmediate(() => this.#launcher.prepare(launch)),
      exited: (exit) => {
        this.#leaders.delete(child.pid);
        this.#exited(exit);
      },
      closed: () => {
        this.#jobs.delete(id);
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
