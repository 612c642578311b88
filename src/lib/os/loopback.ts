// A Linux network namespace with nothing in it but a loopback.
import { execFile, spawnSync } from "node:child_process";
import { closeSync, openSync } from "node:fs";

const TIMEOUT_MS = 10_000;
const MAKE = ["--unshare-user", "--unshare-net", "--dev-bind", "/", "/", "--", "/bin/sh", "-c"];
/** It keeps the namespaces only until they have been opened, and soon ends by itself if we are killed before that. */
const SLEEPER = "sleep 5 >&- 2>&- & echo $!";
const LISTENING = "0A";

export interface LoopbackPrograms {
  bwrap: string;
  nsenter: string;
}

/** It is held by two descriptors, and so needs no process of its own. */
export class Loopback {
  /** The arguments to put before a program that is to run in it. */
  readonly enter: string[];
  readonly #descriptors: number[];

  constructor({ bwrap, nsenter }: LoopbackPrograms) {
    const made = spawnSync(bwrap, [...MAKE, SLEEPER], { timeout: TIMEOUT_MS, killSignal: "SIGKILL", encoding: "utf8" });
    const pid = Number(made.stdout);
    if (!(pid > 0)) throw new Error(made.error?.message ?? made.stderr.trim());
    try {
      this.#descriptors = ["user", "net"].map((kind) => openSync(`/proc/${pid}/ns/${kind}`, "r"));
    } finally {
      process.kill(pid, "SIGKILL");
    }
    const [user, net] = this.#descriptors.map((fd) => `/proc/${process.pid}/fd/${fd}`);
    this.enter = [nsenter, `--user=${user}`, `--net=${net}`, "--preserve-credentials", "--"];
  }

  isListening(port: number): Promise<boolean> {
    const [program = "", ...args] = [...this.enter, "cat", "/proc/net/tcp", "/proc/net/tcp6"];
    const listener = new RegExp(`^ *\\d+: \\w+:${port.toString(16).padStart(4, "0")} \\S+ ${LISTENING} `, "im");
    // `cat` fails where there is no IPv6, after it has printed the first table.
    return new Promise((resolve) =>
      execFile(program, args, { timeout: TIMEOUT_MS, maxBuffer: 2 ** 25 }, (_, tables) =>
        resolve(listener.test(tables)),
      ),
    );
  }

  close(): void {
    for (const fd of this.#descriptors) closeSync(fd);
  }
}
