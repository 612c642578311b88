// The limits of docs/limits.md that take long to reach. Those of time are really waited for, side by side.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, truncateSync } from "node:fs";
import { connect } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { gh } from "../../actors/work/forge/gh.ts";
import { fetchBranch } from "../../actors/work/git/repository.ts";
import { Git } from "../../actors/work/git/run.ts";
import { inBrowser, shows } from "../drawer/support.ts";
import { withAgents } from "../harnesses/support.ts";
import { failureOf, modelOf, send } from "../providers/support.ts";
import { agent, crashBeforeSending } from "../shell/support.ts";
import { git, makeRepo } from "../support/git.js";
import { agentScratch, bash } from "../support/sessions.ts";
import { scratch, sharedScratch, until } from "../support/wakeful.ts";
import { sharedAgent } from "../tools/agent.ts";

const { wakeful, run, project } = sharedAgent();
const [TEXT, ENDLESS] = [`${"a".repeat(100)}!`, "^(a+)+$"];

test("a pattern that never ends is refused at each tool's time limit, and the next search works", async () => {
  const { bash, call, wait } = agent(wakeful);
  const { id } = await bash(`echo '${TEXT}'`);
  await expect(wait(id, { until: ENDLESS })).rejects.toThrow("408: it took more than 10 s");
  await expect(call("shell_read", { id, grep: ENDLESS })).rejects.toThrow("408: it took more than 30 s");
  expect((await call("shell_read", { id, grep: "!" })).output).toContain(TEXT);
}, 120_000);

test("a read gives up on a line that lies gigabytes into a file", async () => {
  const cwd = project({ vast: "x\n".repeat(5000) });
  truncateSync(`${cwd}/vast`, 2 ** 33);
  const reading = await run(cwd, [["read", { path: "vast", offset: 9000 }]]);
  while (reading.results.length === 0) await reading.settle();
  expect(reading.results[0].text).toContain("413: line 9000 lies too far");
}, 300_000);

test("heavy jobs past those that may queue are refused", async () => {
  const own = scratch();
  const { id } = await own.call("bash", { command: `echo '${TEXT}'` });
  const clients = [own.connect(), own.connect()];
  const searches = Array.from({ length: 10_020 }, (_, n) => clients[n % 2].call("shell_read", { id, grep: ENDLESS }));
  await expect(Promise.all(searches)).rejects.toThrow(/429: .*10000/);
});

test("a watch of too many folders is marked as failed", async () => {
  const own = scratch();
  for (let n = 0; n < 50_000; n++) mkdirSync(`${own.project}/${n}`);
  own.configure(`[[eventsource_fs.watch]]\npath = "${own.project}"`);
  expect(await own.call("config_problems")).toMatchObject([{ reason: expect.stringContaining("over 50000 folders") }]);
}, 300_000);

test("the newest 1,000 commands are listed, and a timeline holds about the last 200", async () => {
  const callsOf = (round) => Array(101).fill(bash(`true ${round}`));
  const { wakeful, start, settled } = await agentScratch(({ round }) =>
    round < 10 ? { calls: callsOf(round) } : "done",
  );
  const session = await start();
  await until(async () => (await settled(session)).status === "idle", "the turn's end", 280_000);
  expect(await wakeful.call("shell_list", { all: true })).toHaveLength(1000);
  const { spans } = await wakeful.call("session_timeline", { session });
  expect(spans.length).toBeGreaterThan(190);
  expect(spans.length).toBeLessThan(410);
}, 300_000);

test("with over 5,000 kinds in the log, the pane looks back through 100,000 rows of it", async () => {
  const own = scratch();
  const isShown = async () =>
    (await own.call("control_plane", { filter: "needle" })).lines.some(({ name }) => name === "webhook:needle");
  // Events of one name would share a row.
  async function addRows(thousands, prefixOf = (_batch) => "hay") {
    for (let batch = 0; batch < thousands; batch++) {
      await Promise.all(
        Array.from({ length: 1000 }, (_, n) => own.call("fire_trigger", { name: prefixOf(batch) + n })),
      );
    }
    // Brings the index of kinds up to date.
    await own.call("stats");
  }
  await own.call("fire_trigger", { name: "needle" });
  await addRows(5, (batch) => `straw${batch}-`);
  await addRows(94);
  expect(await isShown()).toBe(true);
  await addRows(2);
  expect(await isShown()).toBe(false);
}, 600_000);

inBrowser("with over 5,000 sessions", (open) => {
  test("the page searches the newest, and opens an older one by its id", async () => {
    const { wakeful, start, settled } = await agentScratch(({ prompt }) => `Answered ${prompt}.`, { keep: false });
    const finish = async (session) => (await settled(await start(session, { session }))).id;
    const beyond = await finish("early-beyond");
    await finish("early-within");
    for (let made = 1; made < 5000; made += 50) {
      await Promise.all(Array.from({ length: Math.min(50, 5000 - made) }, (_, n) => finish(`later-${made + n}`)));
    }
    const page = await open(wakeful, `sessions/${beyond}`);
    await shows(page, "Answered early-beyond.");
    await page.getByLabel("Filter sessions").fill("early-");
    await expect.poll(() => page.locator(".entry .title").allInnerTexts()).toEqual(["early-within"]);
  }, 600_000);
});

/** A server that never accepts, so that once its backlog is full the kernel leaves further attempts unanswered. */
const DEAF_SERVER = `const server = require("net").createServer().listen({ host: "127.0.0.1", port: 0, backlog: 1 }, () => {
  require("fs").writeSync(1, String(server.address().port));
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
});`;

describe.concurrent("when its time is up", { timeout: 700_000 }, () => {
  const outside = withAgents({ harnesses: { mute: { command: ["sleep", "900"] } } });
  // These tests overlap, so none can have a scratch that ends with "the current test".
  const crashing = sharedScratch({ config: "daemon.respawn = false" });
  const capped = sharedScratch({ config: "shell.max_output_mb = 1" });
  const hang = wakeful.program("hang", "sleep 900");

  /** Resolves to the result, which may not come before the limit. */
  async function after(limitS, work) {
    const began = performance.now();
    const result = await work();
    expect((performance.now() - began) / 1000).toBeGreaterThan(limitS - 1);
    return result;
  }

  test("a command that reached no keeper, and that nobody asks for again, is said never to have started", async () => {
    const { id } = await crashBeforeSending(crashing, "touch ran");
    const ending = await crashing.call("shell_wait", { id, timeout_s: 300 });
    expect([ending, crashing.read("ran")]).toMatchObject([
      { status: "stopped", terminated: "it never started" },
      undefined,
    ]);
  });

  test("a reader of run that pauses for longer than the keeper waits for word loses nothing", async () => {
    const { child, done } = capped.start(["run", "--", "seq", "3000000"]);
    await once(child.stdout, "data");
    child.stdout.pause();
    await sleep(40_000);
    child.stdout.resume();
    const { code, stdout, stderr } = await done;
    expect([code, stderr, stdout.length]).toEqual([0, "", 22_888_896]);
  });

  test("any git command is ended", async () => {
    const waiting = () =>
      new Git(makeRepo(project()), wakeful.env).attempt(["ls-remote", `--upload-pack=${hang}`, "."]);
    expect((await after(600, waiting)).complaint).toContain("it took too long");
  });

  test("a fetch is ended", { timeout: 300_000 }, async () => {
    const repo = makeRepo(project(), undefined, { origin: true });
    git(repo, "config", "remote.origin.uploadpack", hang);
    expect(await after(120, () => fetchBranch(new Git(repo, wakeful.env), "main"))).toContain("it took too long");
  });

  test("a gh call counts as an outage", { timeout: 300_000 }, async () => {
    wakeful.program("gh", hang);
    const calling = () => failureOf(gh({ repo: project(), env: wakeful.env }, undefined, ["user"]));
    expect(await after(120, calling)).toMatchObject({ kind: "infra", message: "gh api user failed: it took too long" });
  });

  test("an ACP agent that opens no session stops its item", async () => {
    const { stop } = await after(120, async () => {
      const work_item_id = await outside.start("mute", []);
      const stopped = () => outside.wakeful.call("show_work_item", { work_item_id }).then((item) => item.stop && item);
      return until(stopped, "the stop", 300_000);
    });
    expect(stop).toMatchObject({ kind: "config", reason: expect.stringContaining("no session in 120 s") });
  });

  test("connecting to a provider fails, in a way that is retried", async ({ onTestFinished }) => {
    const server = spawn(process.execPath, ["-e", DEAF_SERVER], { env: wakeful.env });
    const port = Number(await once(server.stdout, "data"));
    const queued = [0, 1].map(() => connect(port, "127.0.0.1").on("error", () => {}));
    onTestFinished(() => void server.kill());
    await Promise.all(queued.map((socket) => once(socket, "connect")));
    const model = modelOf(`model = "p/m"\n[providers.p]\napi = "openai-chat"\nbase_url = "http://127.0.0.1:${port}"`);
    expect(await after(30, () => failureOf(send(model)))).toMatchObject({
      kind: "transient",
      message: expect.stringContaining("connecting took too long"),
    });
  });

  test("a notice that its route has not confirmed is free for another", async () => {
    const host = wakeful.connect({ hostId: "forgetful", door: "mcp" });
    const claim = async () => (await host.call("host_claim", { max_chars: 9000, wait: "aside" })).notices;
    await host.call("bash", { command: "sleep 1", background: true });
    const [lent, again] = await after(30, async () => [await claim(), await claim()]);
    expect([lent.length, again]).toEqual([1, lent]);
  });
});
