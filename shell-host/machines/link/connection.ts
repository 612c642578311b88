import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import type { Address } from "#src/domain/machines/types.ts";
import { idFromRequest } from "#src/lib/ids.ts";
import type { Environment } from "#src/runtime/protocol/callers.ts";
import { asciiWord } from "../../launch/launcher.ts";
import helper from "../far-side/helper.sh";
import runnerProper from "../far-side/runner.sh";
import sideTrees from "../far-side/side-trees.sh";
import { MessageReader } from "./messages.ts";
import { environmentForSsh, sshCommand } from "./ssh.ts";

/** Beats are counted rather than timed, so that a laptop's sleep or a busy thread trips nothing. */
const BEAT_MS = 1500;
const MAX_SILENT_BEATS = 4;
const MAX_BEATS_TO_CONNECT = 20;
/** While a request is on its way, no answer can overtake it. This allows for a slow uplink. */
const BYTES_PER_BEAT = 64 * 1024;
const MAX_STDERR_CHARS = 8000;
const LAST_WORDS_MS = 100;
/** How soon the far side looks for new output again. A login node is shared, and its file system too. */
const SHORTEST_PAUSE_MS = { ssh: 50, slurm: 300 };

const runner = `${sideTrees}\n${runnerProper}`;
export const RUNNER_NAME = `runner-${idFromRequest(runner)}.sh`;

/** Every login shell reads this alike. Nothing is sent before it speaks, since a login script may read its input. */
const READY = "wakeful-is-ready";
const BOOTSTRAP = `exec bash --norc -c 'echo ${READY}; read -r n && read -r -d "" -n "$n" s && eval "$s"' wakeful-helper`;

export interface ConnectionListener {
  heard(words: string[], body: Buffer): void;
  /** With what ssh and the far side wrote to stderr. Nothing is heard after it. */
  closed(stderr: string): void;
}

/** One ssh process, with the helper at its far end. */
export class Connection {
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #listener: ConnectionListener;
  readonly #beats = setInterval(() => this.#beat(), BEAT_MS);
  #beatsLeft = MAX_BEATS_TO_CONNECT;
  #isGreeted = false;
  #isClosed = false;
  #stderr = "";

  constructor(address: Address, store: string, env: Environment, listener: ConnectionListener) {
    const [program = "", ...args] = sshCommand(address);
    const boundary = randomUUID();
    const given = {
      BOUNDARY: boundary,
      STORE: store,
      RUNNER: runner,
      RUNNER_NAME,
      SHORTEST_PAUSE_MS: String(SHORTEST_PAUSE_MS[address.scheduler ?? "ssh"]),
    };
    const reader = new MessageReader(boundary);
    let noise: string | undefined = "";
    this.#listener = listener;
    // In a session of its own it has no terminal to prompt on, and its proxy can be ended with it.
    this.#child = spawn(program, [...args, BOOTSTRAP], { env: environmentForSsh(address, env), detached: true });
    this.#child.on("error", ({ message }) => this.close(message));
    // A jump host's ssh may hold the pipes open.
    this.#child.on("exit", () => setTimeout(() => this.close(), LAST_WORDS_MS)).on("close", () => this.close());
    this.#child.stdin.on("error", () => {});
    this.#child.stderr.setEncoding("utf8").on("data", (text) => {
      this.#stderr = (this.#stderr + text).slice(-MAX_STDERR_CHARS);
    });
    this.#child.stdout.on("data", (bytes: Buffer) => {
      if (noise !== undefined) {
        noise = noise.slice(-READY.length) + bytes.toString("latin1");
        if (!noise.includes(READY)) return;
        noise = undefined;
        this.send([...Object.entries(given).map(([name, text]) => `${name}=${asciiWord(text)}`), helper].join("\n"));
        return;
      }
      for (const { words, body } of reader.read(bytes)) {
        this.#isGreeted = true;
        if (!this.#isClosed) listener.heard(words, body);
      }
      // Only the helper's answer to a beat shows that requests still get through, but output may stand in its way.
      if (this.#isGreeted) this.#beatsLeft = MAX_SILENT_BEATS;
    });
  }

  /** Takes bash in plain ASCII. */
  send(request: string): void {
    this.#beatsLeft += Math.floor(request.length / BYTES_PER_BEAT);
    this.#child.stdin.write(`${request.length}\n${request}`);
  }

  close(cause = this.#stderr): void {
    if (this.#isClosed) return;
    const { pid, exitCode, signalCode, stdin, stdout, stderr } = this.#child;
    this.#isClosed = true;
    clearInterval(this.#beats);
    for (const stream of [stdin, stdout, stderr]) stream.destroy();
    if (pid && exitCode === null && signalCode === null) process.kill(-pid, "SIGTERM");
    this.#listener.closed(cause);
  }

  #beat(): void {
    if (--this.#beatsLeft < 0) this.close("it does not answer");
    else if (this.#isGreeted) this.send("tell say beat");
  }
}
