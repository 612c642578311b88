// A publisher's compressed blocks, through the built product.
import { join } from "node:path";
import fc from "fast-check";
import { compressSync } from "lz4-napi";
import { beforeAll, describe, expect, test } from "vitest";
import { Publisher } from "#src/doors/client/publisher.ts";
import { toBlock } from "#src/runtime/protocol/text-block.ts";
import { scratch, sharedScratch, until } from "../support/wakeful.ts";
import { dataOf, eventually, hook, installPlugin, jsonLines, preload } from "./support.ts";

const LINES = Array.from({ length: 3000 }, (_, n) => `${n} GET /é "quoted" \\ ${"200 OK ".repeat(10)}`);
const textsIn = (events) => dataOf(events).map(({ text }) => text);
const NO_LZ4 = `const Module = require("module"), load = Module._load;
  Module._load = (name, ...rest) => load(name === "lz4-napi" ? "no-such-binary" : name, ...rest);`;

async function storedAsBlocks(wakeful, name) {
  const { runs } = await wakeful.call("follow_events", { types: [`webhook:${name}`], blocks: true, wait: false });
  return runs.some(({ block }) => block);
}

describe("a stream that is stored as blocks", () => {
  const wakeful = sharedScratch();
  let all = [];
  let watchId = "";

  beforeAll(async () => {
    wakeful.configure(hook("webhook:log", "cat > hooked", 'match = { text = "1500 *" }'));
    installPlugin(
      wakeful,
      "counter",
      `local seen = 0
       wakeful.on_event("webhook:log", function(event)
         assert(tonumber(event.data.text:match("%d+")) == seen)
         seen = seen + 1
         if seen == ${LINES.length} then wakeful.emit("done") end
       end)`,
    );
    await wakeful.call("plugin_list");
    watchId = (await wakeful.call("watch", { event: "webhook:log", match: { text: "2222 *" } })).id;
    const publisher = new Publisher(wakeful.connect(), "log", { from: "test" });
    await publisher.add(LINES);
    await publisher.flush();
    all = await wakeful.events("webhook:log");
  });

  test("reads whole from the library, the command line and HTTP", async () => {
    expect(await storedAsBlocks(wakeful, "log")).toBe(true);
    expect(dataOf(all)).toEqual(LINES.map((text) => ({ name: "log", json: { from: "test" }, text })));
    expect(jsonLines((await wakeful.cli(["events", "--json", "--type", "webhook:log"])).stdout)).toEqual(all);

    const { url } = await wakeful.call("daemon_status");
    const headers = { authorization: `Bearer ${wakeful.read(join(wakeful.home, "http-token")).trim()}` };
    const { body } = await fetch(`${url}/events?type=webhook:log&after=${all[9].seq}`, { headers });
    let sent = "";
    for await (const text of body.pipeThrough(new TextDecoderStream())) {
      sent += text;
      if (sent.includes('"2999 ') && sent.endsWith("\n\n")) break;
    }
    expect([...sent.matchAll(/^data: (.*)/gm)].map(([, line]) => JSON.parse(line))).toEqual(all.slice(10));
  });

  test("resumes from any event in it", async () => {
    await fc.assert(
      fc.asyncProperty(fc.nat(LINES.length - 1), fc.integer({ min: 1, max: 1000 }), async (last, limit) => {
        const after = all[last].seq;
        const page = await wakeful.call("read_events", { type: "webhook:log", after, limit });
        expect(textsIn(page)).toEqual(LINES.slice(last + 1, last + 1 + limit));
        expect(textsIn(await wakeful.events("webhook:log", { after }))).toEqual(LINES.slice(last + 1));
      }),
      { numRuns: 15 },
    );
  });

  test("reaches hooks, plugins and watches", async () => {
    await eventually(wakeful, "plugin.counter.done");
    const hooked = await until(() => jsonLines(wakeful.read(join(wakeful.home, "hooked")))[0]);
    expect(hooked.data.text).toBe(LINES[1500]);
    const met = await wakeful.call("shell_wait", { id: watchId, timeout_s: 30 });
    expect(met).toMatchObject({ status: "met", output: expect.stringContaining("2222 GET") });
  });

  test("is read, and another published, by a client that lacks LZ4", async () => {
    const env = { NODE_OPTIONS: `--require=${wakeful.write("no-lz4.cjs", NO_LZ4)}` };
    expect(jsonLines((await wakeful.cli(["events", "--json", "--type", "webhook:log"], { env })).stdout)).toEqual(all);
    await wakeful.cli(["trigger", "fire", "plain", "--lines"], { env, input: LINES.join("\n") });
    expect(textsIn(await wakeful.events("webhook:plain"))).toEqual(LINES);
    expect(await storedAsBlocks(wakeful, "plain")).toBe(false);
  });

  test("is fired once by a request that is repeated", async () => {
    const fire = (text) =>
      wakeful.call("fire_triggers", { name: "once", blocks: [toBlock([text])] }, { requestId: "r" });
    expect([await fire("a"), await fire("a")]).toEqual(Array(2).fill({ kind: "webhook:once", count: 1 }));
    await expect(fire("b")).rejects.toMatchObject({ code: 409 });
    expect(textsIn(await wakeful.events("webhook:once"))).toEqual(["a"]);
  });

  test("is masked for an agent that reads or watches it", async () => {
    const [password, token] = ["Vq7tR2mXp9LkZ4wB", "ghp_k9Zq3xT7mB2vL5wR8nY1d4Hs6Jc0PfA7uE2g"];
    wakeful.write(".env", `DB_PASSWORD=${password}\n`);
    const agent = wakeful.connect({ door: "mcp", hostId: "reader" });
    const { id } = await agent.call("watch", { event: "webhook:errors" });
    const input = [`failed with ${password} and ${token}`, ...LINES].join("\n");
    await wakeful.cli(["trigger", "fire", "errors", "--lines"], { input });
    const masked = "failed with [redacted] and [redacted]";
    expect(textsIn(await agent.call("read_events", { type: "webhook:errors", limit: 2 }))).toEqual([masked, LINES[0]]);
    expect((await agent.call("shell_wait", { id, timeout_s: 30 })).output).toContain(masked);
  });

  test("has all that came before a text which is refused, and nothing after it", async () => {
    const long = "x".repeat(2 ** 20 + 1);
    for (const [index, bad] of [long, null].entries()) {
      const publisher = new Publisher(wakeful.connect(), `refused${index}`);
      await expect(publisher.add([...LINES, bad, "later"]).then(() => publisher.flush())).rejects.toThrow("422: texts");
      expect(publisher.count).toBe(LINES.length);
      expect(textsIn(await wakeful.events(`webhook:refused${index}`))).toEqual(LINES);
    }
    const fitting = [...LINES, long.slice(1)];
    const input = [...fitting, "", long, "later"].join("\r\n");
    const { stderr } = await wakeful.cli(["trigger", "fire", "long", "--lines"], { input });
    expect(stderr).toMatch(/413: .* line 3003 has more \(after 3001 lines/);
    expect(textsIn(await wakeful.events("webhook:long"))).toEqual(fitting);
  });

  test("takes a string as one text", async () => {
    const publisher = new Publisher(wakeful.connect(), "string");
    await publisher.add("hello");
    await publisher.flush();
    expect(textsIn(await wakeful.events("webhook:string"))).toEqual(["hello"]);
  });

  const good = toBlock(["a", "b"]);
  const stating = (size) => Buffer.concat([Buffer.from(Uint32Array.of(size).buffer), good.subarray(4)]);
  test.each([
    ["is empty", [Buffer.alloc(0)], "422: blocks: one is not valid LZ4"],
    ["is cut short", [good.subarray(0, -1)], "422: blocks: one is not valid LZ4"],
    ["holds more than it states", [stating(2)], "422: blocks: one is not valid LZ4"],
    ["holds less than it states", [stating(4)], "422: blocks: one is shorter"],
    ["states 4 GiB", [stating(2 ** 32 - 1)], "413: blocks: each may inflate to"],
    ["is not text", [compressSync(Buffer.from([0xff]))], "422: blocks: one is not valid UTF-8"],
    ["holds too many texts", [compressSync(Buffer.alloc(2000))], "413: blocks: each may hold 2000 texts"],
    ["is one too many", Array(32).fill(good), "422: blocks: must hold at most 32"],
    ["is no bytes", ["AAAA"], "must be bytes"],
  ])("is refused whole if a block %s", async (_fault, blocks, refusal) => {
    await expect(wakeful.call("fire_triggers", { name: "bad", blocks: [good, ...blocks] })).rejects.toThrow(refusal);
    expect(await wakeful.events("webhook:bad")).toEqual([]);
  });
});

test("a daemon that lacks LZ4 takes plain events, and says what to do about a block", async () => {
  const wakeful = scratch();
  preload(wakeful, NO_LZ4);
  expect(await wakeful.call("fire_triggers", { name: "x", texts: LINES })).toMatchObject({ count: LINES.length });
  await expect(wakeful.call("fire_triggers", { name: "x", blocks: [toBlock(["a"])] })).rejects.toThrow(
    /^wakeful: 500: lz4-napi.*install Wakeful again.*$/,
  );
});
