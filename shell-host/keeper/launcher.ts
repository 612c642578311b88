import type { Launch } from "../wire/messages.ts";
import type { Child } from "./child.ts";
import { PipedChild } from "./piped-child.ts";
import { PtyChild } from "./pty-child.ts";

const MAX_SPARES = 4;
const SPARE_LIFE_MS = 5 * 60_000;
/** Calls that follow each other more closely than this need their next shell at once. */
const HURRIED_MS = 50;
/** Otherwise its start waits this long, so that it takes no core from the reply. */
const REPLY_MS = 5;

const likenessOf = ({ argv, cwd, env, umask }: Launch): string => JSON.stringify([argv, cwd, env, umask]);

function underUmask<Made>({ umask }: Launch, make: () => Made): Made {
  if (umask === undefined) return make();
  const ours = process.umask(umask);
  try {
    return make();
  } finally {
    process.umask(ours);
  }
}

/** Starts processes. It keeps one unused shell ready for each recent environment, which takes its start off the next call. */
export class Launcher {
  readonly #spares = new Map<string, { child: PipedChild; expiry: NodeJS.Timeout }>();
  #made = 0;
  #lastAskedAt = Number.NEGATIVE_INFINITY;

  start(id: string, launch: Launch): Child {
    const { input, ahead } = launch;
    if (typeof input === "object") return underUmask(launch, () => new PtyChild(launch, id, input));
    return (ahead && this.#take(likenessOf(launch))) || this.#piped(launch, id);
  }

  /** Readies a process for the next launch like this one. */
  prepare(launch: Launch): void {
    const now = performance.now();
    if (now - this.#lastAskedAt < HURRIED_MS) setImmediate(() => this.#addSpare(launch));
    else setTimeout(() => this.#addSpare(launch), REPLY_MS);
    this.#lastAskedAt = now;
  }

  #addSpare(launch: Launch): void {
    const likeness = likenessOf(launch);
    if (this.#spares.has(likeness)) return;
    if (this.#spares.size >= MAX_SPARES) this.#take(this.#spares.keys().next().value as string)?.discard();
    try {
      const child = this.#piped(launch, `ahead-${process.pid}-${Date.now()}-${this.#made++}`);
      const drop = (): void => {
        if (this.#spares.get(likeness)?.child === child) this.#take(likeness)?.discard();
      };
      child.onExit = drop;
      this.#spares.set(likeness, { child, expiry: setTimeout(drop, SPARE_LIFE_MS) });
    } catch {
      // The next launch starts its own, and reports what is wrong.
    }
  }

  /** The spares' pids, which are nobody's leftovers. */
  isSpare(pid: number): boolean {
    return [...this.#spares.values()].some(({ child }) => child.pid === pid);
  }

  #piped(launch: Launch, marker: string): PipedChild {
    return underUmask(launch, () => new PipedChild(launch, marker));
  }

  #take(likeness: string): PipedChild | undefined {
    const spare = this.#spares.get(likeness);
    this.#spares.delete(likeness);
    clearTimeout(spare?.expiry);
    return spare?.child;
  }
}
