// Stands in for two of the daemon's actors, on the real actor runtime: one commits events and the other follows them.
import assert from "node:assert/strict";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { BroadcastChannel, workerData } from "node:worker_threads";
import { fired } from "#src/domain/automation/triggers.ts";
import { runActor } from "#src/runtime/actor/run.ts";
import { eventsOf } from "#src/runtime/protocol/event-log.ts";

const PADDING = "x".repeat(100);
const IN_FLIGHT = 2;
const channel = new BroadcastChannel("bench");
const now = () => performance.timeOrigin + performance.now();

/** Each payload is 200 bytes, give or take a few. */
async function publish(runtime, { count, batch, pauseMs }) {
  const { seq: after } = await runtime.call("events_head", {});
  const finished = once(channel, "message");
  channel.postMessage({ after, count, timed: pauseMs > 0 });
  const began = now();
  let next = 0;
  async function lane() {
    while (next < count) {
      if (pauseMs) await sleep(pauseMs);
      const at = Math.round(now() * 1000);
      const event = () =>
        fired({ kind: "webhook:bench", source: "bench", intent: "observe", data: { n: next++, at, text: PADDING } });
      await runtime.commit([], Array.from({ length: Math.min(batch, count - next) }, event));
    }
  }
  await Promise.all(Array.from({ length: pauseMs ? 1 : IN_FLIGHT }, lane));
  const [{ data }] = await finished;
  return { seconds: (data.ended - began) / 1000, latencies: data.latencies };
}

async function subscribe(runtime, { after, count, timed }) {
  const latencies = [];
  for (let seen = 0; seen < count; ) {
    const page = await runtime.call("follow_events", { after, types: ["webhook:bench"] });
    for (const run of page.runs) {
      for (const { payload } of eventsOf(run)) {
        assert(payload.data.n === seen++ && payload.data.text === PADDING);
        if (timed) latencies.push(now() - payload.data.at / 1000);
      }
    }
    after = page.next;
  }
  channel.postMessage({ ended: now(), latencies });
}

runActor(async (runtime) => {
  if (workerData.name === "hooks") channel.onmessage = ({ data }) => void subscribe(runtime, data);
  // Any operation of this actor would do to start a stream.
  return { handlers: { schedule_run: ({ name }) => publish(runtime, JSON.parse(name)) } };
});
