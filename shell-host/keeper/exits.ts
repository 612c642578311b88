import { renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { ProcessId } from "#src/lib/os/processes.ts";
import { farewellName } from "../wire/folders.ts";
import type { Exit } from "../wire/messages.ts";

/** A daemon that is well commits an exit long before this, which spares the file. */
const PATIENCE_MS = 1000;

/** The exits that the daemon has not committed yet. Those that it is slow to take are written down. */
export class Exits {
  readonly #folder: string;
  readonly #pending = new Map<string, { exit: Exit; isSaved: boolean }>();
  #timer: NodeJS.Timeout | undefined;

  constructor(folder: string) {
    this.#folder = folder;
  }

  get all(): Exit[] {
    return [...this.#pending.values()].map(({ exit }) => exit);
  }

  has(id: string): boolean {
    return this.#pending.has(id);
  }

  get(id: string): Exit | undefined {
    return this.#pending.get(id)?.exit;
  }

  add(exit: Exit): void {
    this.#pending.set(exit.id, { exit, isSaved: false });
    this.#timer ??= setTimeout(() => this.save(), PATIENCE_MS);
  }

  forget(id: string): void {
    if (this.#pending.get(id)?.isSaved) rmSync(join(this.#folder, id), { force: true });
    this.#pending.delete(id);
    if (this.#pending.size > 0) return;
    clearTimeout(this.#timer);
    this.#timer = undefined;
  }

  /** Proves that a command of this keeper's that has no exit never started. Without it, that is only not known. */
  sayFarewell(keeper: ProcessId): void {
    try {
      writeFileSync(join(this.#folder, farewellName(keeper)), "", { mode: 0o600 });
    } catch {}
  }

  /** False if one could not be written, as on a full disk. It then lives on in memory. */
  save(): boolean {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    try {
      for (const [id, entry] of this.#pending) {
        if (entry.isSaved) continue;
        const path = join(this.#folder, id);
        writeFileSync(`${path}.tmp`, JSON.stringify(entry.exit), { mode: 0o600, flush: true });
        renameSync(`${path}.tmp`, path);
        entry.isSaved = true;
      }
      return true;
    } catch {
      return false;
    }
  }
}
