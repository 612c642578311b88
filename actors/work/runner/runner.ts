// Makes the world match what the engine wants of each worker. It keeps nothing that a restart would lose.

import type { WorkItem } from "#src/domain/work/item.ts";
import type { Worker } from "#src/domain/work/workers.ts";
import { messageOf } from "#src/lib/errors.ts";
import { retry } from "#src/lib/retry.ts";
import { Waiters } from "#src/lib/waiters.ts";
import { isChainWorker } from "../engine/workers.ts";
import { catchUpWithWorktree } from "../items/hand-work.ts";
import type { Work } from "../work.ts";
import { noteByProducts } from "./by-products.ts";
import { runRound } from "./round.ts";
import { stopWorker } from "./worker-context.ts";

/** A call that was cut off, something that is down, and a full disk. */
const PASSING_REFUSALS = [499, 503, 507];
/** Clearing up behind a quiet worker searches every process, which should not hold up the next task's start. */
const CLEAR_UP_AFTER_MS = 1000;

interface Drive {
  /** The round that is being run, if one is. */
  running?: { round: number; controller: AbortController };
}

/** Nothing runs in a worktree while something else in it is still being stopped. */
function hasWork({ workers }: WorkItem, { want, halting }: Worker): boolean {
  return halting || want === "end" || (want === "run" && !workers.some((other) => other.halting));
}

export class Runner {
  readonly #work: Work;
  readonly #drives = new Map<string, Drive>();
  readonly #rests = new Waiters();

  constructor(work: Work) {
    this.#work = work;
  }

  start(): void {
    const { items } = this.#work;
    items.onChange((item) => this.#sync(item));
    for (const item of items.live.values()) this.#sync(item);
  }

  #sync(item: WorkItem): void {
    if (item.status !== "active") this.#rests.notify(item.id);
    for (const worker of item.workers) {
      const drive = this.#drives.get(worker.id);
      if (!drive && hasWork(item, worker)) void this.#drive(item.id, worker.id);
      const { running } = drive ?? {};
      if (running && (worker.want !== "run" || worker.round !== running.round)) running.controller.abort();
    }
  }

  /** Does one thing at a time for a worker, until nothing more is wanted of it. */
  async #drive(itemId: string, workerId: string): Promise<void> {
    const drive: Drive = {};
    this.#drives.set(workerId, drive);
    while (this.#due(itemId, workerId)) {
      try {
        await retry(() => this.#act(itemId, workerId, drive), { codes: PASSING_REFUSALS });
      } catch (error) {
        if (!drive.running?.controller.signal.aborted && !(await this.#giveUp(itemId, workerId, drive, error))) break;
      }
    }
    this.#drives.delete(workerId);
  }

  #due(itemId: string, workerId: string): [WorkItem, Worker] | undefined {
    const item = this.#work.items.live.get(itemId);
    const worker = item?.workers.find(({ id }) => id === workerId);
    return item && worker && hasWork(item, worker) ? [item, worker] : undefined;
  }

  /** A fault of ours would only repeat, so it stops the item. Where that fails too, its next change tries again. */
  async #giveUp(itemId: string, worker_id: string, { running }: Drive, error: unknown): Promise<boolean> {
    const { items, runtime } = this.#work;
    runtime.log("error", `worker ${worker_id} of item ${itemId} failed: ${messageOf(error)}`);
    if (!running) return false;
    const end = { status: "stopped", stop: { kind: "infra", reason: messageOf(error) } } as const;
    const input = { type: "round_ended", worker_id, round: running.round, end } as const;
    return items.change(itemId, input, { answer: () => true }).catch(() => false);
  }

  /** An item can be completed under a running worker, and no later task is left to commit what that did. */
  async #keepLastWork(itemId: string, worker: Worker): Promise<void> {
    const { items } = this.#work;
    const item = items.live.get(itemId);
    // What an agent at a gate wrote after the approval is no part of it.
    if (item?.status !== "completed" || !isChainWorker(worker)) return;
    await catchUpWithWorktree(this.#work, item, `Left uncommitted by ${worker.path}`).catch((error) =>
      items.change(itemId, { type: "work_left_out", reason: messageOf(error) }),
    );
  }

  async #act(itemId: string, workerId: string, drive: Drive): Promise<void> {
    const [item, worker] = this.#due(itemId, workerId) ?? [];
    if (!item || !worker) return;
    const { id: worker_id, want, halting, round } = worker;
    drive.running = want === "run" && !halting ? { round, controller: new AbortController() } : undefined;
    if (drive.running) return runRound(this.#work, item, worker, drive.running.controller.signal);
    if (!halting && item.status === "active") await this.#rests.wait(item.id, undefined, CLEAR_UP_AFTER_MS);
    await stopWorker(this.#work, item, worker);
    // It was cut short, and its worktree may be in any state.
    if (halting && !worker.outcome) await noteByProducts(this.#work, item, worker).catch(() => {});
    if (halting) await this.#keepLastWork(item.id, worker);
    await this.#work.items.change(item.id, { type: want === "end" ? "worker_gone" : "worker_halted", worker_id });
  }
}
