// Durable events from one outside process to another, through each system's Node client.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { PACKAGE, Scratch, until } from "../../test/support/scratch.js";
import { debianVersion, inDebian } from "./install.js";

/** The network namespace is the benchmark's own, so any port is free. Each run takes the next. */
let port = 24222;

async function serve(scratch, file, args, readyText) {
  const env = { ...scratch.env, LD_LIBRARY_PATH: inDebian("usr/lib/x86_64-linux-gnu") };
  const server = spawn(file, args, { cwd: scratch.project, env });
  let said = "";
  for (const stream of [server.stdout, server.stderr]) {
    stream.on("data", (text) => {
      said += text;
    });
  }
  await until(() => said.includes(readyText) || server.exitCode !== null, `${file} to start`);
  if (server.exitCode !== null) throw new Error(`${file} did not start: ${said}`);
  return server;
}

/** At its best: on a Unix socket, as Wakeful is, and never pausing for a snapshot or to rewrite its file. */
const redis = (label, appendfsync) => ({
  name: `Redis Streams ${debianVersion("redis-server")}${label}`,
  syncs: appendfsync === "always",
  start(scratch) {
    const settings = {
      port: "0",
      unixsocket: "redis.sock",
      appendonly: "yes",
      appendfsync,
      save: "",
      "auto-aof-rewrite-percentage": "0",
    };
    const args = Object.entries(settings).flatMap(([name, value]) => [`--${name}`, value]);
    return serve(scratch, inDebian("usr/bin/redis-server"), args, "ready to accept");
  },
});

export const streamSystems = () => ({
  wakeful: { name: "Wakeful", syncs: true, start: (scratch) => scratch.call("daemon_status").then(() => undefined) },
  nats: {
    name: `NATS JetStream ${debianVersion("nats-server")}`,
    start: (scratch) =>
      serve(
        scratch,
        inDebian("usr/sbin/nats-server"),
        ["-js", "-sd", ".", "-a", "127.0.0.1", "-p", String(port)],
        "Server is ready",
      ),
  },
  redis: redis("", "everysec"),
  "redis always": redis(", synced", "always"),
});

async function startEnd(scratch, system, role, style, count) {
  const args = [
    join(import.meta.dirname, "stream-end.js"),
    system.split(" ")[0],
    role,
    style,
    String(count),
    String(port),
  ];
  const env = { ...scratch.env, WAKEFUL_PEERS: inDebian(".."), WAKEFUL_UNDER_TEST: PACKAGE };
  const child = spawn(process.execPath, args, { cwd: scratch.project, env, stdio: ["pipe", "pipe", "inherit"] });
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const nextLine = async () => {
    if ((await lines.next()).done) throw new Error(`the ${system} ${role} end failed`);
  };
  await nextLine();
  return { go: () => child.stdin.write("\n"), done: nextLine };
}

/** Events a second, from the first publish until all are acknowledged and have arrived. */
export async function streamRate(system, style, count) {
  const scratch = new Scratch();
  let server;
  port++;
  try {
    server = await streamSystems()[system].start(scratch);
    const subscriber = await startEnd(scratch, system, "subscribe", style, count);
    const publisher = await startEnd(scratch, system, "publish", style, count);
    const began = performance.now();
    publisher.go();
    await Promise.all([publisher.done(), subscriber.done()]);
    return count / ((performance.now() - began) / 1000);
  } finally {
    // Redis overwrites its environment, by which the scratch would find it.
    if (server?.kill("SIGKILL")) await once(server, "exit");
    await scratch.dispose();
  }
}
