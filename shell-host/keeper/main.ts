// The keeper: the parent of every command. It outlives the daemon, holds the commands' pipes, and decides nothing.
import { closeSync, existsSync } from "node:fs";
import type { Socket } from "node:net";
import { join } from "node:path";
import { readText } from "#src/lib/files.ts";
import { identify } from "#src/lib/os/processes.ts";
import { system } from "#src/lib/os/system.ts";
import { openChannel } from "../wire/channel.ts";
import { type FromKeeper, KEEPER_FEATURES, KEEPER_PROTOCOL, type Requests, type ToKeeper } from "../wire/messages.ts";
import { spared } from "./command-processes.ts";
import { Jobs } from "./jobs.ts";
import { ignoreSignalsExcept } from "./libc.ts";
import { listen } from "./listener.ts";
import { reapOrphans } from "./orphans.ts";
import { nativeFault } from "./spawning.ts";
import { stopFamily } from "./stop.ts";
import { Watchdog } from "./watchdog.ts";

const [home = "", socketPath = ""] = process.argv.slice(2);
const build = readText(join(import.meta.dirname, "build-id"));
const keeper = identify(process.pid);
let connection: { socket: Socket; send(message: FromKeeper): void } | undefined;
let removeSocket: (() => void) | undefined;

const watchdog = new Watchdog(leaveIfDone);
const jobs = new Jobs(
  home,
  (news) => {
    if (connection) connection.send(news);
    else if (news.type === "exit") jobs.exits.save();
  },
  leaveIfDone,
);

function leaveIfDone(): void {
  if (watchdog.isAlone) leaveIfIdle();
}

function leaveIfIdle(): void {
  if (jobs.size > 0) return;
  // An exit that could not be written is known nowhere else.
  if (!jobs.exits.save() && existsSync(home)) return;
  jobs.exits.sayFarewell(keeper);
  removeSocket?.();
  process.exit(0);
}

const requests: Requests = {
  write({ id, key, data, eof }) {
    const last = jobs.exits.get(id)?.last_write;
    const written = last?.key === key ? last : jobs.get(id)?.write(key, Buffer.from(data, "base64"), eof);
    if (!written) throw new Error("it has ended");
    return written;
  },
  resize: ({ id, columns, rows }) => jobs.get(id)?.resize(columns, rows),
  signal: ({ id, signal }) => jobs.get(id)?.signal(signal),
  stop: ({ id, signal, reason }) => jobs.get(id)?.stop(signal, reason),
  sweep: ({ family }) => stopFamily(family, "SIGTERM"),
  listening: ({ loopback, port }) => jobs.loopbacks.isListening(loopback, port),
  bye: ({ restart }) => watchdog.bye(restart),
};

async function answer(name: keyof Requests, args: unknown): Promise<{ result?: unknown; error?: string }> {
  try {
    return { result: await requests[name](args as never) };
  } catch (error) {
    return { error: (error as Error).message };
  }
}

function serve(socket: Socket): void {
  const send = openChannel<ToKeeper, FromKeeper>(socket, (message) => {
    switch (message.type) {
      case "daemon":
        if (connection?.socket !== socket) greet();
        spared.daemon = message.daemon.pid;
        return watchdog.connected(message.daemon);
      case "start":
        return jobs.start(message.id, message.launch);
      case "follow":
        return jobs.get(message.id)?.follow(message.after, message.pace ?? false);
      case "ack":
        for (const id of message.ids) jobs.exits.forget(id);
        return;
      case "request":
        return void answer(message.name, message.args).then((reply) =>
          send({ type: "reply", serial: message.serial, ...reply }),
        );
    }
  });

  function greet(): void {
    // Nothing more is taken from an earlier shell host, so a command that the greeting lacks has never started.
    connection?.socket.destroy();
    connection = { socket, send };
    const running = jobs.running.map((job) => job.snapshot);
    send({
      type: "greeting",
      protocol: KEEPER_PROTOCOL,
      build,
      features: KEEPER_FEATURES,
      keeper,
      running,
      exits: jobs.exits.all,
    });
  }

  socket.on("close", () => {
    if (connection?.socket !== socket) return;
    connection = undefined;
    jobs.exits.save();
    watchdog.disconnected();
  });
}

async function takeSocket(): Promise<void> {
  removeSocket = (await listen(socketPath, serve)) ?? removeSocket;
  if (!removeSocket) process.exit(0);
}

// Under Node's name it would be ended along with every other `node`.
process.title = "wakeful-keeper";
const LEAVING_SIGNALS = ["SIGTERM", "SIGINT"] as const;
if (nativeFault) {
  console.error(nativeFault);
  for (const signal of ["SIGHUP", "SIGQUIT", "SIGUSR1", "SIGALRM", "SIGTSTP"]) process.on(signal, () => {});
} else {
  ignoreSignalsExcept([...LEAVING_SIGNALS, "SIGCHLD", "SIGUSR2"]);
  reapOrphans();
}
for (const signal of LEAVING_SIGNALS) process.on(signal, leaveIfIdle);
// What leaked from whoever started the daemon, such as a lock, would otherwise be held by every command too.
for (const fd of system.inheritableDescriptors()) closeSync(fd);
// A fault in handling one command must not lose all the others.
process.on("uncaughtException", console.error);
// The shell host asks this of a keeper whose socket was deleted.
process.on("SIGUSR2", takeSocket);
takeSocket().catch((error) => {
  console.error(error);
  process.exit(1);
});
