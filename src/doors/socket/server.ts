import { once } from "node:events";
import { rmSync } from "node:fs";
import { createServer, type Server, type Socket } from "node:net";
import { type Outcome, Refusal, toOutcome, unwrap } from "#src/lib/errors.ts";
import { isGeneratedId } from "#src/lib/ids.ts";
import type { Core } from "#src/runtime/daemon/core.ts";
import { OpenCalls } from "#src/runtime/daemon/open-calls.ts";
import { shouldYieldTo } from "#src/runtime/daemon/upgrade.ts";
import { daemonSocket } from "#src/runtime/install/home.ts";
import type { Caller } from "#src/runtime/protocol/callers.ts";
import type { EventPage } from "#src/runtime/protocol/event-log.ts";
import { readLinesAndFrames } from "#src/runtime/protocol/frames.ts";
import { messageLine, pagePieces } from "#src/runtime/protocol/replies.ts";
import { type ClientMessage, MAX_MESSAGE_BYTES } from "#src/runtime/protocol/wire.ts";
import { identify } from "./identity.ts";

const MAX_OPEN_CALLS = 10_000;
/** A client that leaves this much unread is dropped. It can reconnect, and resume by its cursors. */
const MAX_UNREAD_BYTES = 4 * MAX_MESSAGE_BYTES;
const MAX_FRAMES_PER_REQUEST = 1000;
const CLOSE_DEADLINE_MS = 500;

const bytesOf = (frames: Buffer[]): number => frames.reduce((sum, { length }) => sum + length, 0);

function send(socket: Socket, ...pieces: (string | Uint8Array)[]): void {
  if (socket.writableLength > MAX_UNREAD_BYTES) socket.destroy();
  if (!socket.writable) return;
  if (pieces.length > 1) socket.cork();
  for (const piece of pieces) socket.write(piece);
  socket.uncork();
}

/** The Unix socket, which the command line, the MCP server and the client library come through. */
export class SocketDoor {
  readonly #core: Core;
  readonly #sockets = new Set<Socket>();
  #server: Server | undefined;
  #leaving = false;

  constructor(core: Core) {
    this.#core = core;
  }

  async listen(): Promise<void> {
    if (this.#leaving) return;
    const path = daemonSocket(this.#core.home);
    this.#server?.close();
    rmSync(path, { force: true });
    this.#server = createServer((socket) => this.#serve(socket)).listen(path);
    await once(this.#server, "listening");
    this.#server.on("error", (error) => this.#core.log.error(error, "cannot accept a client"));
  }

  sayGoodbye(goodbye: "stop" | "restart"): void {
    this.#leaving = true;
    this.#server?.close();
    for (const socket of this.#sockets) send(socket, messageLine({ goodbye }));
  }

  async close(): Promise<void> {
    const flushed = [...this.#sockets].map((socket) => new Promise<void>((resolve) => socket.end(resolve)));
    await Promise.race([Promise.all(flushed), new Promise((resolve) => setTimeout(resolve, CLOSE_DEADLINE_MS))]);
  }

  #serve(socket: Socket): void {
    const calls = new OpenCalls(this.#core.router);
    let greeting: Promise<Outcome<Caller>> | undefined;

    const receive = async (message: ClientMessage): Promise<void> => {
      if ("hello" in message) {
        if (shouldYieldTo(message.hello.daemon)) {
          this.#core.log.info("the installation is gone, so a client of another one takes over");
          void this.#core.stop({ restart: true, kill_commands: false });
          send(socket, messageLine({ goodbye: "replace" }));
          // Its requests are for the next daemon.
          greeting = new Promise(() => {});
        }
        greeting ??= toOutcome(() => identify(this.#core.store, message.hello));
        return;
      }
      const greeted = await greeting;
      if ("cancel" in message) return calls.cancel(message.cancel);
      const { id, operation, input } = message;
      const outcome = await toOutcome(async () => {
        if (!greeted || typeof id !== "string")
          throw new Refusal(400, "send a hello first, and an id with each request");
        if (calls.size >= MAX_OPEN_CALLS) throw new Refusal(429, `one client may have ${MAX_OPEN_CALLS} calls open`);
        return unwrap(
          await calls.run({ id, isIdChosen: !isGeneratedId(id), operation, input, caller: unwrap(greeted) }),
        );
      });
      if (operation === "follow_events" && "result" in outcome)
        return send(socket, ...pagePieces(id, outcome.result as EventPage));
      // A call cut short by the stop is left unanswered: its client sends it to the next daemon, or gives up.
      if (!(this.#leaving && "refusal" in outcome)) send(socket, messageLine({ id, ...outcome }));
    };

    this.#sockets.add(socket);
    socket.on("error", () => {});
    socket.on("close", () => {
      this.#sockets.delete(socket);
      calls.cancelAll();
    });
    const frames: Buffer[] = [];
    readLinesAndFrames(socket, MAX_MESSAGE_BYTES, async (piece) => {
      try {
        if (typeof piece === "string") {
          const message = JSON.parse(piece);
          if (frames.length > 0) message.input.blocks = frames.splice(0);
          await receive(message);
        } else if (frames.push(piece) > MAX_FRAMES_PER_REQUEST || bytesOf(frames) > MAX_MESSAGE_BYTES) socket.destroy();
      } catch {
        socket.destroy();
      }
    });
  }
}
