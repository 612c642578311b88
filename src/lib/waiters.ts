import { setTimeout as sleep } from "node:timers/promises";

/** The longest delay that `setTimeout` takes without firing at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;

/** Lets any number of calls sleep until something changes under a key. */
export class Waiters {
  readonly #byKey = new Map<string, Set<(notified: boolean) => void>>();

  /** Resolves to true when notified, and to false on abort or after `timeoutMs`. */
  wait(key: string, signal?: AbortSignal, timeoutMs = Number.POSITIVE_INFINITY): Promise<boolean> {
    if (signal?.aborted || timeoutMs <= 0) return Promise.resolve(false);
    return new Promise((resolve) => {
      const waiting = this.#byKey.get(key) ?? new Set();
      const giveUp = (): void => settle(false);
      const timer = timeoutMs <= MAX_TIMER_MS ? setTimeout(giveUp, timeoutMs) : undefined;
      const settle = (notified: boolean): void => {
        clearTimeout(timer);
        signal?.removeEventListener("abort", giveUp);
        waiting.delete(settle);
        if (waiting.size === 0) this.#byKey.delete(key);
        resolve(notified);
      };
      signal?.addEventListener("abort", giveUp);
      this.#byKey.set(key, waiting.add(settle));
    });
  }

  /**
   * Looks again after each notification until `isReached`, and resolves to the last look: also on abort or after
   * `timeoutMs`. Looks are at least `restMs` apart.
   */
  async until<T>(
    key: string,
    look: () => T | Promise<T>,
    isReached: (found: T) => boolean,
    {
      signal,
      timeoutMs = Number.POSITIVE_INFINITY,
      restMs = 0,
    }: { signal?: AbortSignal; timeoutMs?: number; restMs?: number },
  ): Promise<T> {
    const deadline = performance.now() + timeoutMs;
    const done = new AbortController();
    const giveUp = (): void => done.abort();
    signal?.addEventListener("abort", giveUp);
    try {
      for (;;) {
        const lookedAt = performance.now();
        // The wait begins before the look, so that no change falls between the two.
        const notified = this.wait(key, done.signal, deadline - lookedAt);
        const found = await look();
        if (isReached(found) || signal?.aborted || !(await notified)) return found;
        const rest = lookedAt + restMs - performance.now();
        if (rest > 0) await sleep(rest);
      }
    } finally {
      signal?.removeEventListener("abort", giveUp);
      giveUp();
    }
  }

  notify(key: string): void {
    for (const settle of [...(this.#byKey.get(key) ?? [])]) settle(true);
  }

  isAwaited(key: string): boolean {
    return this.#byKey.has(key);
  }
}
