// One end of a durable stream, in a process of its own: stream-end.js SYSTEM publish|subscribe batches|each COUNT PORT.
// `each` is sixteen publishers, each with its own connection, that wait for every event.
// It prints `ready`, waits for a line if it publishes, and prints `done` when all is acknowledged or has arrived.
import { once } from "node:events";
import { createRequire } from "node:module";
import { join } from "node:path";
import { PACKAGE } from "../../test/support/scratch.js";
import { textOf } from "../events/texts.js";
import { inModules } from "./install.js";

/** Events that one publish carries, and publishes in flight. Each peer's client pipelines them in its own way. */
const BATCH = 1000;
const LANES = 4;
const PUBLISHERS = 16;

const [system, end, style, countText, port] = process.argv.slice(2);
const role = end === "publish" ? style : end;
const count = Number(countText);
const load = createRequire(inModules("index.js"));

const finish = () => process.stdout.write("done\n", () => process.exit(0));

const SYSTEMS = {
  async wakeful() {
    const { connect, eventRuns, eventsOf, Publisher } = await import(join(PACKAGE, "dist/client.js"));
    const client = connect();
    const { seq } = await client.call("events_head", {});
    const publisher = new Publisher(client, "bench");
    return {
      publish: (texts) => publisher.add(texts),
      one: (text) => client.call("fire_trigger", { name: "bench", text }),
      flush: () => publisher.flush(),
      async subscribe(arrived) {
        for await (const runs of eventRuns(client, { types: ["webhook:bench"], after: seq, follow: true })) {
          for (const run of runs) for (const { payload } of eventsOf(run)) arrived(payload.data.text);
        }
      },
    };
  },
  async nats() {
    // By default its client captures a stack trace for each publish.
    const connection = await load("nats").connect({ port: Number(port), noAsyncTraces: true });
    await (await connection.jetstreamManager()).streams.add({ name: "bench", subjects: ["bench"], storage: "file" });
    const stream = connection.jetstream();
    // `stream.publish` makes a timer and a subscription for each message, and its client would be what is measured.
    const reply = load("nats").createInbox();
    const batches = [];
    connection.subscribe(reply, {
      callback(error, ack) {
        if (error || ack.json().error) throw error ?? new Error(ack.string());
        if (--batches[0].left === 0) batches.shift().resolve();
      },
    });
    return {
      publish: (texts) =>
        new Promise((resolve) => {
          batches.push({ left: texts.length, resolve });
          for (const text of texts) connection.publish("bench", text, { reply });
        }),
      one: (text) => stream.publish("bench", text),
      async subscribe(arrived) {
        const consumer = await stream.consumers.get("bench");
        await consumer.consume({ max_messages: 10_000, callback: (message) => arrived(message.string()) });
      },
    };
  },
  async redis() {
    const client = await load("redis")
      .createClient({ socket: { path: "redis.sock" } })
      .connect();
    const one = (text) => client.sendCommand(["XADD", "bench", "*", "text", text]);
    return {
      one,
      publish: (texts) => Promise.all(texts.map(one)),
      async subscribe(arrived) {
        for (let after = "0"; ; ) {
          const [[, entries]] = await client.sendCommand([
            "XREAD",
            "COUNT",
            "10000",
            "BLOCK",
            "0",
            "STREAMS",
            "bench",
            after,
          ]);
          for (const [, [, text]] of entries) arrived(text);
          after = entries.at(-1)[0];
        }
      },
    };
  },
};

const ends = [];
while (ends.length < (role === "each" ? PUBLISHERS : 1)) ends.push(await SYSTEMS[system]());
const [{ publish, flush, subscribe }] = ends;
console.log("ready");
if (role === "subscribe") {
  const seen = new Uint8Array(count);
  let arrived = 0;
  await subscribe((text) => {
    const n = Number.parseInt(text, 10);
    // Separate publishers may pass each other.
    if (text !== textOf(n) || seen[n]++ || (style === "batches" && n !== arrived))
      throw new Error(`event ${arrived} arrived as ${text}`);
    if (++arrived === count) finish();
  });
} else {
  await once(process.stdin, "data");
  let sent = 0;
  const inBatches = async () => {
    while (sent < count) await publish(Array.from({ length: Math.min(BATCH, count - sent) }, () => textOf(sent++)));
  };
  const oneByOne = async ({ one }) => {
    while (sent < count) await one(textOf(sent++));
  };
  await Promise.all(role === "each" ? ends.map(oneByOne) : Array.from({ length: LANES }, inBatches));
  await flush?.();
  finish();
}
