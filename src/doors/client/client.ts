import type { Socket } from "node:net";
import { Refusal } from "#src/lib/errors.ts";
import { newRequestId } from "#src/lib/ids.ts";
import { findHome } from "#src/runtime/install/home.ts";
import { daemonCommand } from "#src/runtime/install/installation.ts";
import type { Input, OperationName, Output } from "#src/runtime/operations/index.ts";
import type { Environment } from "#src/runtime/protocol/callers.ts";
import { frameOf, readLinesAndFrames } from "#src/runtime/protocol/frames.ts";
import { messageReader } from "#src/runtime/protocol/replies.ts";
import { type DaemonMessage, type Hello, MAX_MESSAGE_BYTES, WIRE_VERSION } from "#src/runtime/protocol/wire.ts";
import { findDaemon, launch } from "./launch.ts";

/** A request that sees the daemon die this often in quick succession may be the cause. */
const MAX_QUICK_LOSSES = 10;
/** A daemon has its starter's environment, so a client that was only waiting lets the restarter or the keeper go first. */
const HOLD_MS = { restart: 10_000, crash: 500, replace: 0 };
const QUICK_LOSS_MS = 100;

export interface ClientOptions {
  /** By default `$WAKEFUL_HOME`, or `~/.wakeful`. */
  home?: string;
  /** Where commands run and paths are resolved. By default the process's own directory. */
  cwd?: string;
  env?: Environment;
  /** Whether to start a daemon when none runs. True by default. */
  start?: boolean;
  door?: Hello["door"];
  hostId?: string;
}

export interface RequestOptions {
  signal?: AbortSignal;
  /** A request repeated with the same id has its effect once. */
  requestId?: string;
}

interface Pending {
  request: string | Buffer;
  quickLosses: number;
  resolve(result: never): void;
  reject(error: unknown): void;
}

function encode(id: string, operation: string, input: unknown): string | Buffer {
  const lineOf = (input: unknown): string => `${JSON.stringify({ id, operation, input })}\n`;
  const blocks = (input as { blocks?: unknown } | undefined)?.blocks;
  if (!Array.isArray(blocks) || blocks.length === 0 || !blocks.every(Buffer.isBuffer)) return lineOf(input);
  return Buffer.concat([...blocks.flatMap(frameOf), Buffer.from(lineOf({ ...(input as object), blocks: undefined }))]);
}

/** A connection to the daemon that outlasts its crashes: unanswered requests go again, under the same ids. */
export class Client {
  readonly home: string;
  readonly #options: ClientOptions;
  readonly #pending = new Map<string, Pending>();
  #socket: Socket | undefined;
  #connecting = false;
  #wasStopped = false;
  #holdMs = HOLD_MS.crash;

  constructor(options: ClientOptions = {}) {
    this.home = options.home ?? findHome();
    this.#options = options;
  }

  call<Name extends OperationName>(
    operation: Name,
    input: Input<Name>,
    options: RequestOptions = {},
  ): Promise<Output<Name>> {
    const { signal, requestId: id = newRequestId() } = options;
    const cancel = (): void => {
      this.#socket?.write(`${JSON.stringify({ cancel: id })}\n`);
      this.#take(id)?.reject(signal?.reason);
    };
    return new Promise<Output<Name>>((resolve, reject) => {
      signal?.throwIfAborted();
      const request = encode(id, operation, input);
      if (request.length > MAX_MESSAGE_BYTES) throw new Refusal(413, `a request may hold ${MAX_MESSAGE_BYTES} bytes`);
      if (this.#pending.has(id)) throw new Refusal(409, `request ${id} is still open`);
      signal?.addEventListener("abort", cancel);
      this.#pending.set(id, { request, quickLosses: 0, resolve, reject });
      if (this.#socket) this.#socket.ref().write(request);
      else void this.#connect();
    }).finally(() => signal?.removeEventListener("abort", cancel));
  }

  /** After `daemon stop` a client starts no daemon, until a fresh request from its user makes it call this. */
  allowStart(): void {
    this.#wasStopped = false;
  }

  /** Ends the connection and refuses what is unanswered. An idle client does not keep its process alive anyway. */
  close(): void {
    this.#failAll(new Refusal(499, "the client was closed"));
    this.#socket?.end();
    this.#socket = undefined;
  }

  #take(id: string): Pending | undefined {
    const pending = this.#pending.get(id);
    this.#pending.delete(id);
    if (this.#pending.size === 0) this.#socket?.unref();
    return pending;
  }

  #failAll(error: unknown): void {
    for (const id of this.#pending.keys()) this.#take(id)?.reject(error);
  }

  #notRunning(): Refusal {
    const reason = this.#wasStopped ? "the daemon was stopped; commands carry on" : "the daemon is not running";
    return new Refusal(503, `${reason}. Start it with wakeful daemon start`);
  }

  async #connect(holdMs = 0): Promise<void> {
    if (this.#connecting) return;
    this.#connecting = true;
    try {
      const {
        door = "library",
        cwd = process.cwd(),
        env = process.env as Environment,
        hostId,
        start = true,
      } = this.#options;
      const socket =
        (await findDaemon(this.home)) ??
        (start && !this.#wasStopped ? await launch(this.home, env, holdMs) : undefined);
      if (!socket) throw this.#notRunning();
      const { pid } = process;
      const hello: Hello = {
        version: WIRE_VERSION,
        door,
        pid,
        cwd,
        env,
        umask: process.umask(),
        host_id: hostId,
        daemon: daemonCommand(),
      };
      this.#adopt(socket);
      socket.cork();
      socket.write(`${JSON.stringify({ hello })}\n`);
      for (const { request } of this.#pending.values()) socket.write(request);
      socket.uncork();
    } catch (error) {
      this.#failAll(error);
    } finally {
      this.#connecting = false;
    }
  }

  #adopt(socket: Socket): void {
    const connectedAt = performance.now();
    this.#socket = socket;
    this.#wasStopped = false;
    this.#holdMs = HOLD_MS.crash;
    if (this.#pending.size === 0) socket.unref();
    readLinesAndFrames(
      socket,
      Number.POSITIVE_INFINITY,
      messageReader((message) => this.#receive(message)),
    );
    socket.on("error", () => {});
    socket.on("close", () => {
      if (this.#socket !== socket) return;
      this.#socket = undefined;
      if (this.#wasStopped) this.#failAll(this.#notRunning());
      const wasQuick = performance.now() - connectedAt < QUICK_LOSS_MS;
      for (const [id, pending] of this.#pending) {
        pending.quickLosses = wasQuick ? pending.quickLosses + 1 : 0;
        if (pending.quickLosses < MAX_QUICK_LOSSES) continue;
        this.#take(id)?.reject(new Refusal(503, "the daemon keeps dropping this request; see wakeful daemon logs"));
      }
      if (this.#pending.size > 0) void this.#connect(this.#holdMs);
    });
  }

  #receive(message: DaemonMessage): void {
    if ("goodbye" in message) {
      this.#wasStopped = message.goodbye === "stop";
      if (message.goodbye !== "stop") this.#holdMs = HOLD_MS[message.goodbye];
    } else if ("result" in message) this.#take(message.id)?.resolve(message.result as never);
    else this.#take(message.id)?.reject(new Refusal(message.refusal.code, message.refusal.reason));
  }
}
