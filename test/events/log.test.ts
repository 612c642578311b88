import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { Publisher } from "#src/doors/client/publisher.ts";
import { connectMcp } from "../support/mcp.js";
import { agentScratch } from "../support/sessions.ts";
import { sharedScratch, until } from "../support/wakeful.ts";
import { ask, dataOf, eventually, jsonLines } from "./support.ts";

const numbers = (count, from = 0) => Array.from({ length: count }, (_, index) => String(from + index));

describe("the event log", () => {
  const wakeful = sharedScratch();
  const texts = async (kind) => dataOf(await wakeful.events(kind)).map(({ text }) => text);

  test("takes a trigger from the command line and over MCP", async () => {
    expect((await wakeful.cli(["trigger", "fire", "one", "hi", "--data", '{"n":1}'])).stdout).toBe(
      "Fired webhook:one.\n",
    );
    const mcp = await connectMcp(wakeful);
    await mcp.json("fire_trigger", { name: "one", text: "there" });
    expect(await mcp.json("read_events", { type: "webhook:one" })).toMatchObject([
      {
        type: "triggers.fired",
        payload: { source: "cli", intent: "observe", data: { name: "one", text: "hi", json: { n: 1 } } },
      },
      { payload: { source: "mcp", data: { text: "there" } } },
    ]);
    await mcp.client.close();
  });

  test.each([
    [["a b"], "422: name:"],
    [["a", "--data", "{"], "422: data: must be JSON"],
    [["a", "text", "--lines"], "422: text:"],
  ])("refuses trigger fire %j", async (words, refusal) => {
    expect(await wakeful.cli(["trigger", "fire", ...words])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(refusal),
    });
  });

  test("takes lines as people save them, and says how far it got at one that is too long", async () => {
    const fire = (name, input) => wakeful.cli(["trigger", "fire", name, "--lines"], { input });
    expect((await fire("saved", "\uFEFFone\r\n\r\n  два\n\nlast")).stdout).toBe("Fired webhook:saved 3 times.\n");
    expect(await texts("webhook:saved")).toEqual(["one", "  два", "last"]);
    expect((await fire("long", `ok\n${"x".repeat(2 ** 21)}\nnever\n`)).stderr).toMatch(
      /413: .*after 1 line had been fired/,
    );
    expect(await texts("webhook:long")).toEqual(["ok"]);
  });

  test("gives back any texts and data as they were fired", async () => {
    const anyText = fc.oneof(
      fc.string({ unit: "binary" }),
      fc.constantFrom('"}}\n', "\\", "\ud800", "x".repeat(40_000)),
    );
    await fc.assert(
      fc.asyncProperty(fc.array(anyText), fc.jsonValue({ maxDepth: 2 }), async (sent, value) => {
        const json = JSON.parse(JSON.stringify(value));
        const { seq: after } = await wakeful.call("events_head");
        await wakeful.call("fire_triggers", { name: "any", texts: sent, data: json });
        expect(dataOf(await wakeful.events("webhook:any", { after }))).toEqual(
          sent.map((text) => ({ name: "any", text, json })),
        );
      }),
      { numRuns: 40 },
    );
  });

  test("commits nothing of a stream past a batch that was refused", async () => {
    const publisher = new Publisher(wakeful.connect(), "gap");
    const refused = publisher
      .add(["first", "x".repeat(2 ** 20), "x".repeat(2 ** 21), "x".repeat(2 ** 20), "last"])
      .then(() => publisher.flush());
    await expect(refused).rejects.toMatchObject({ code: 422 });
    await wakeful.call("fire_trigger", { name: "later" });
    expect([publisher.count, (await texts("webhook:gap")).length]).toEqual([2, 2]);
  });

  test("resumes from any sequence number, also inside a batch", async () => {
    const { seq: start } = await wakeful.call("events_head");
    for (const from of [0, 20, 40]) await wakeful.call("fire_triggers", { name: "paged", texts: numbers(20, from) });
    const all = await wakeful.events("webhook:paged");
    await fc.assert(
      fc.asyncProperty(fc.nat(62), fc.integer({ min: 1, max: 70 }), async (skip, limit) => {
        const page = await wakeful.call("read_events", { type: "webhook:pag*", after: start + skip, limit });
        expect(page).toEqual(all.filter(({ seq }) => seq > start + skip).slice(0, limit));
      }),
    );
    const { stdout } = await wakeful.cli([
      "events",
      "--json",
      "--type",
      "webhook:paged",
      "--after",
      String(all[56].seq),
    ]);
    expect(jsonLines(stdout)).toEqual(all.slice(57));
  });

  test("carries a stream from publisher to follower once and in order, through crashes and past a stuck reader", async () => {
    const stuck = wakeful.start(["events", "-f", "--json"]);
    stuck.child.stdout.pause();
    const follower = wakeful.start(["events", "-f", "--json", "--type", "webhook:stream"]);
    const publisher = wakeful.start(["trigger", "fire", "stream", "--lines", "--json"], { input: null });
    const crashes = [
      () => wakeful.kill("daemon"),
      () => wakeful.call("restart_actor", { name: "event-sources" }),
      () => {},
    ];
    for (const [index, crash] of crashes.entries()) {
      publisher.child.stdin.write(`${numbers(10_000, index * 10_000).join("\n")}\n`);
      await until(() => follower.stdout.includes(`"text":"${index * 10_000}"`));
      await crash();
    }
    publisher.child.stdin.end();
    expect(JSON.parse((await publisher.done).stdout)).toEqual({ kind: "webhook:stream", count: 30_000 });
    await until(() => follower.stdout.endsWith('"text":"29999"}}}\n'));
    expect(dataOf(jsonLines(follower.stdout)).map(({ text }) => text)).toEqual(numbers(30_000));

    stuck.child.stdout.resume();
    await until(() => stuck.stdout.includes('"text":"29999"'));
    const seqs = jsonLines(stuck.stdout.slice(0, stuck.stdout.lastIndexOf("\n"))).map(({ seq }) => seq);
    expect(seqs).toEqual(seqs.map((_, index) => index + 1));
  });
});

test("retention removes old events, but none that an open session or a hook still needs, and keeps the counts", async () => {
  const slowHook = '[[hooks]]\non = "webhook:held"\ncommand = "until [ -e go ]; do sleep 0.05; done"\n';
  const { wakeful, configure } = await agentScratch(() => "hi", { config: slowHook });
  const filler = () => wakeful.call("fire_triggers", { name: "filler", texts: numbers(3000) });
  const open = await ask(wakeful, "hello", "open");
  const closed = await ask(wakeful, "hello", "closed");
  await wakeful.call("session_close", { session: "closed" });
  await eventually(wakeful, "core.app.turn-finished", 2);
  await filler();
  const { total } = (await wakeful.call("stats")).events;

  configure(`${slowHook}[events]\nretention_days = 0.000000001`);
  const kindsOf = async ({ id }) =>
    (await wakeful.events("core.*", { session: id })).map(({ payload }) => payload.kind);
  await until(async () => {
    await wakeful.call("reload_config");
    return (await kindsOf(closed)).length === 0;
  });
  expect(await kindsOf(open)).toEqual(["core.session.start", "core.turn.start", "core.turn.end"]);

  await wakeful.call("fire_triggers", { name: "held", texts: ["a", "b"] });
  await filler();
  await wakeful.call("reload_config");
  await sleep(600);
  expect(await wakeful.events("webhook:held")).toHaveLength(2);

  wakeful.write(join(wakeful.home, "go"), "");
  await until(async () => {
    await wakeful.call("reload_config");
    return (await wakeful.events("webhook:*")).length === 0;
  });
  expect(await wakeful.call("stats")).toMatchObject({ hooks: { runs: 2, failures: 0 } });
  expect((await wakeful.call("stats")).events.total).toBeGreaterThan(total);

  const told = async (after) => (await wakeful.cli(["events", "--type", "webhook:*", "--after", after])).stderr;
  expect([await told("1"), await told("0")]).toEqual([expect.stringContaining("retention has removed events"), ""]);
  const [gap] = await wakeful.call("read_events", { type: "webhook:*", after: 1 });
  expect(gap).toMatchObject({ type: "events.removed", payload: { after: 1 } });
  expect(await wakeful.call("read_events", { type: "webhook:*", after: gap.seq })).toEqual([]);
});

test("a log that outgrows its size is cut from the start", async () => {
  const { wakeful } = await agentScratch([], { config: "[events]\nmax_mb = 0.25" });
  for (let batch = 0; batch < 2; batch++)
    await wakeful.call("fire_triggers", { name: "big", texts: numbers(20_000, batch * 20_000) });
  // These are stored as blocks.
  await wakeful.cli(["trigger", "fire", "big", "--lines"], { input: numbers(80_000, 40_000).join("\n") });
  await until(async () => {
    await wakeful.call("reload_config");
    return (await wakeful.call("stats")).events.log_bytes <= 2 ** 18;
  });
  const kept = dataOf(await wakeful.events("webhook:big")).map(({ text }) => text);
  expect(kept.length).toBeGreaterThan(1000);
  expect(kept.length).toBeLessThan(80_000);
  expect(kept).toEqual(numbers(kept.length, 120_000 - kept.length));
});
