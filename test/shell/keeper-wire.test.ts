import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { connect } from "node:net";
import { join } from "node:path";
import { PassThrough } from "node:stream";
import { setImmediate as nextTurn } from "node:timers/promises";
import fc from "fast-check";
import { expect, test } from "vitest";
import { openChannel } from "../../shell-host/wire/channel.ts";
import { CLEAN_EXIT, runCapped } from "../support/capped.ts";
import { linuxTest, scratch } from "../support/wakeful.ts";
import { agent, GATE } from "./support.ts";

test("messages arrive whole wherever the bytes are divided, and none follows a broken one", async () => {
  const message = fc.record({ type: fc.string({ unit: "binary" }), data: fc.json() });
  const broken = fc.constantFrom("", "{\n", "null\n", "7\n", "\n", '{"type":1}\n');
  const size = fc.integer({ min: 1, max: 200 });
  const property = fc.asyncProperty(fc.array(message), broken, size, async (sent, junk, step) => {
    const [stream, received] = [new PassThrough(), []];
    openChannel(stream, (each) => received.push(each));
    const lines = sent.map((each) => `${JSON.stringify(each)}\n`).join("");
    const bytes = Buffer.from(lines + junk + lines);
    for (let at = 0; at < bytes.length; at += step) stream.write(bytes.subarray(at, at + step));
    await nextTurn();
    expect([received, stream.destroyed]).toEqual(junk ? [sent, true] : [[...sent, ...sent], false]);
  });
  await fc.assert(property);
});

test("no bytes take more than their share of memory and time to read", () => {
  expect(runCapped(join(import.meta.dirname, "keeper-wire.stress.ts"), 20)).toEqual(CLEAN_EXIT);
}, 180_000);

linuxTest("the keeper and its commands outlast nonsense on its socket, and a line without end", async () => {
  const wakeful = scratch();
  const { bash, wait, open } = agent(wakeful);
  const { id } = await bash(`${GATE}; exit 3`, { background: true });
  const { keeper_pid } = await wakeful.call("daemon_status");
  // Past this much processor time the kernel ends the keeper, and its command would be lost.
  execFileSync("prlimit", [`--pid=${keeper_pid}`, "--cpu=20"]);
  function send(text) {
    const socket = connect(join(wakeful.home, "run/keeper.sock"));
    socket.resume().end(text);
    return once(socket, "close").catch(() => {});
  }

  const value = fc.jsonValue({ maxDepth: 1 });
  const args = fc.record({ id: value, data: value, signal: value, family: value }, { requiredKeys: [] });
  const message = fc.record(
    {
      type: fc.constantFrom("daemon", "start", "follow", "ack", "request", "other"),
      name: fc.constantFrom("write", "resize", "signal", "stop", "sweep", "constructor", "other"),
      ...{ id: value, ids: value, launch: value, after: value, args },
    },
    { requiredKeys: ["type"] },
  );
  const line = fc.oneof(message.map(JSON.stringify), message.map(JSON.stringify), fc.string({ unit: "binary" }));
  for (const text of fc.sample(line, 300)) await send(`${text}\n`);
  await send("x".repeat(100 * 1024 * 1024));

  expect(Number(/VmHWM:\s+(\d+)/.exec(wakeful.read(`/proc/${keeper_pid}/status`))[1])).toBeLessThan(256 * 1024);
  open();
  expect(await wait(id)).toMatchObject({ status: "exited", exit_code: 3 });
  expect((await wakeful.call("daemon_status")).keeper_pid).toBe(keeper_pid);
});
