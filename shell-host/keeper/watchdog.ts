import { type ChildProcess, spawn } from "node:child_process";
import { closeSync, existsSync } from "node:fs";
import { hasEnded } from "#src/lib/os/processes.ts";
import { openStderrLog } from "#src/lib/stderr-log.ts";
import type { Daemon } from "../wire/messages.ts";

const FIRST_DELAY_MS = 20;
const MAX_LOOK_DELAY_MS = 1000;
const MAX_BACKOFF_MS = 30_000;
/** A daemon that lasted this long was well, and the backoff begins anew. */
const HEALTHY_AFTER_MS = 10_000;
/** This many in a row that never reach the keeper will not get better by themselves. */
const MAX_FAILED_STARTS = 12;
/** How long a daemon that is starting or restarting is waited for. */
const ARRIVAL_MS = 30_000;

/** Watches the daemon while no shell host is connected, and starts it again if it crashed. */
export class Watchdog {
  /** No daemon is there, and none is expected. */
  isAlone = false;
  readonly #onAlone: () => void;
  #daemon: Daemon | undefined;
  #lastBye: "stop" | "restart" | undefined;
  #timer: NodeJS.Timeout | undefined;
  #started: ChildProcess | undefined;
  #connectedAt = 0;
  #crashes = 0;
  #failedStarts = 0;

  constructor(onAlone: () => void) {
    this.#onAlone = onAlone;
    this.#after(ARRIVAL_MS, () => this.#giveUp());
  }

  connected(daemon: Daemon): void {
    clearTimeout(this.#timer);
    // Ours lost the race. Left alone, it might take over after the winner has been told to stop.
    if (this.#started?.pid !== daemon.pid) this.#started?.kill("SIGKILL");
    if (this.#daemon?.pid !== daemon.pid) this.#connectedAt = performance.now();
    this.#started = undefined;
    this.#daemon = daemon;
    this.#lastBye = undefined;
    this.#failedStarts = 0;
    this.isAlone = false;
  }

  bye(restart: boolean): void {
    this.#lastBye = restart ? "restart" : "stop";
  }

  /** The connection closed, which alone does not tell whether the daemon died or only its shell host. */
  disconnected(): void {
    if (this.#lastBye === "stop") this.#giveUp();
    else if (this.#lastBye === "restart" || !this.#daemon) this.#after(ARRIVAL_MS, () => this.#giveUp());
    else this.#look(this.#daemon, FIRST_DELAY_MS);
  }

  #after(delayMs: number, then: () => void): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(then, delayMs);
  }

  #giveUp(): void {
    this.isAlone = true;
    this.#onAlone();
  }

  #look(daemon: Daemon, delayMs: number): void {
    if (!hasEnded(daemon)) {
      this.#after(delayMs, () => this.#look(daemon, Math.min(MAX_LOOK_DELAY_MS, delayMs * 2)));
      return;
    }
    if (performance.now() - this.#connectedAt > HEALTHY_AFTER_MS) this.#crashes = 0;
    this.#backOff(daemon);
  }

  #backOff(daemon: Daemon): void {
    this.#after(Math.min(MAX_BACKOFF_MS, FIRST_DELAY_MS * 2 ** this.#crashes++), () => this.#respawn(daemon));
  }

  #respawn(daemon: Daemon): void {
    const { respawn, socket } = daemon;
    if (!respawn || !existsSync(socket) || this.#failedStarts++ >= MAX_FAILED_STARTS) {
      this.#giveUp();
      return;
    }
    let stderr: number | undefined;
    try {
      stderr = openStderrLog(respawn.stderr);
      const [file = "", ...args] = respawn.argv;
      const started = spawn(file, args, { detached: true, env: respawn.env, stdio: ["ignore", "ignore", stderr] });
      this.#started = started.on("error", console.error).on("close", () => {
        if (this.#started === started) this.#backOff(daemon);
      });
    } catch (error) {
      // Without its log folder, the home is gone.
      if ((error as NodeJS.ErrnoException).code === "ENOENT") this.#giveUp();
      else this.#backOff(daemon);
    } finally {
      if (stderr !== undefined) closeSync(stderr);
    }
  }
}
