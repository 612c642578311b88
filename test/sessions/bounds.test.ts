import { createServer } from "node:net";
import { expect, test } from "vitest";
import { agentScratch, awaitFile, background, bash, count, sharedAgentScratch, userText } from "../support/sessions.ts";
import { scratch, until } from "../support/wakeful.ts";

const onShared = sharedAgentScratch();

/** Usage that costs this much at `PRICE`. */
const costing = (usd) => ({ input: usd * 1000, output: 0 });
const PRICE = { input: 1000, output: 0 };

/** The sessions of the test at hand, and their events. */
const sessionsOf = async (wakeful) =>
  (await wakeful.call("session_list", { all: true })).filter(({ cwd }) => cwd === wakeful.project);
async function eventsOf(wakeful, glob) {
  const ids = (await sessionsOf(wakeful)).map(({ id }) => id);
  return (await wakeful.events(glob)).filter(({ session_id }) => ids.includes(session_id));
}

test("a budget pauses the session with valid history, survives a restart, and resume continues", async () => {
  const { model, wakeful, show, settled } = await onShared(
    ({ round }) =>
      round < 3 ? { calls: [bash("echo x >> runs")], usage: costing(1) } : { text: "done", usage: costing(1) },
    { price: PRICE },
  );
  const { code, stderr } = await wakeful.cli(["ask", "--session", "s", "--budget", "1.5", "go"]);
  expect(code).toBe(1);
  expect(stderr).toMatch(/wakeful: 402: session s is paused: .*budget of \$1\.50.*session resume/);
  expect(wakeful.read("runs")).toBe("x\n");

  await wakeful.kill("daemon");
  await wakeful.call("session_send", { session: "s", text: "held message" });
  expect(await settled("s")).toMatchObject({ status: "paused", stop_kind: "budget", usage: { cost_usd: 2 } });
  expect(model.count).toBe(2);

  await wakeful.json(["session", "resume", "s", "--budget", "10"]);
  await settled("s");
  expect(await show("s")).toMatchObject({ status: "idle", last_text: "done" });
  expect(model.requests[2].results[0].text).toContain("Not run");
  expect(model.requests[2].text).toBe("held message");
});

test("the daily budget spans sessions", async () => {
  const { model, start, settled } = await agentScratch(() => ({ text: "ok", usage: costing(2) }), {
    price: PRICE,
    config: "[limits]\ndaily_budget_usd = 3",
  });
  await settled(await start());
  await settled(await start());
  expect((await settled(await start())).stop_reason).toContain("daily budget");
  expect(model.count).toBe(2);
});

test("a token cap stands in where the price is not known", async () => {
  const { start, settled } = await onShared(() => ({ calls: [bash("true")], usage: { input: 600, output: 0 } }), {
    price: null,
    config: "[limits]\nunpriced_tokens_per_usd = 100",
  });
  const session = await settled(await start());
  expect(session.usage).toMatchObject({ input_tokens: 1200, output_tokens: 0, cost_usd: null });
  expect(session.stop_reason).toContain("1000 tokens");
});

test("a round cap pauses the turn", async () => {
  const { model, start, settled } = await onShared(() => ({ calls: [bash("true")] }), {
    config: "[limits]\nrounds_per_turn = 3",
  });
  expect((await settled(await start())).stop_kind).toBe("rounds");
  expect(model.count).toBe(3);
});

test("a wake loop is paused, its notice is kept, and a message gets through", async () => {
  const { model, wakeful, start, settled } = await onShared(
    ({ text, results }) =>
      text.includes("stop now") || results.length > 0 ? "ok" : { calls: [background("sleep 0.3")] },
    { config: "[limits]\nidle_wakes_per_minute = 2" },
  );
  const session = await start();
  expect(await settled(session)).toMatchObject({ status: "paused", stop_kind: "wake_loop" });
  await wakeful.call("session_send", { session, text: "stop now" });
  expect((await settled(session)).status).toBe("idle");
  expect(model.requests.at(-1).text).toMatch(/<cp:shell-exit[\s\S]*stop now/);
  expect(count(userText(model.requests.at(-1)), "<cp:shell-exit")).toBe((await wakeful.call("shell_list")).length);
});

test("overload and rate limits are ridden out in view, and retry-after is honoured", async () => {
  const { model, wakeful } = await onShared(
    [{ status: 429, headers: { "retry-after": "2" } }, { status: 529 }, "through"],
    {
      api: "anthropic",
    },
  );
  const { code, stdout, stderr } = await wakeful.cli(["ask", "go"]);
  expect({ code, stdout }).toEqual({ code: 0, stdout: "through\n" });
  expect(stderr).toContain("trying again in");
  expect(model.requests[1].at - model.requests[0].at).toBeGreaterThanOrEqual(1990);
  expect(await eventsOf(wakeful, "core.provider.error")).toHaveLength(2);
});

test("a backoff outlasts a restart, and can be cancelled", async () => {
  const { model, wakeful, start, show } = await onShared([{ status: 429, headers: { "retry-after": "90" } }]);
  const session = await start();
  await until(async () => (await show(session)).retry);
  await wakeful.kill("daemon");
  expect((await show(session)).retry).toMatchObject({ attempt: 1, rate_limited: true });
  expect((await wakeful.call("session_interrupt", { session })).status).toBe("idle");
  expect(model.count).toBe(1);
});

test("half a tool call on a stalled stream never runs", async () => {
  const { wakeful, start, settled } = await onShared([{ calls: [bash("touch partial")], fault: "stall" }, "done"], {
    provider: "idle_timeout_s = 1",
  });
  expect((await settled(await start())).last_text).toBe("done");
  expect(await wakeful.call("shell_list")).toEqual([]);
});

test("a bad key pauses at once, and resuming with the right one continues", async () => {
  const { wakeful, settled } = await agentScratch(["in"], {
    key: "the-right-key",
    env: { SCRIPTED_KEY: "a-wrong-key" },
  });
  const { code, stderr } = await wakeful.cli(["ask", "--session", "s", "go"]);
  expect(code).toBe(1);
  expect(stderr.trim().split("\n").at(-1)).toMatch(/^wakeful: 502: session s is paused: .*key/);
  expect(await wakeful.events("core.provider.request")).toHaveLength(1);
  await wakeful.json(["session", "resume", "s"], { env: { SCRIPTED_KEY: "the-right-key" } });
  expect((await settled("s")).last_text).toBe("in");
});

test("a missing key, a wrong address, an unknown id and a missing directory each get one line", async () => {
  const closed = createServer().listen(0, "127.0.0.1");
  await new Promise((resolve) => closed.on("listening", resolve));
  const address = `http://127.0.0.1:${closed.address().port}`;
  closed.close();
  const wakeful = scratch();
  const refusal = async (args, env) => {
    const { code, stderr } = await wakeful.cli(args, { env });
    expect(code).toBe(1);
    return stderr.replace("› go\n", "");
  };
  expect(await refusal(["ask", "go"])).toMatch(/^wakeful: \d+: [^\n]*ANTHROPIC_API_KEY[^\n]*\n$/);
  expect(await refusal(["session", "show", "nope"])).toMatch(/^wakeful: 404: unknown session nope[^\n]*\n$/);
  expect(await refusal(["ask", "--cwd", "gone", "go"])).toMatch(/^wakeful: 422: cwd: [^\n]*gone[^\n]*\n$/);
  expect(await wakeful.call("session_list")).toEqual([]);

  const env = { ANTHROPIC_API_KEY: "made-up-key", ANTHROPIC_BASE_URL: address };
  expect(await refusal(["ask", "go"], env)).toMatch(/^wakeful: 502: [^\n]*127\.0\.0\.1[^\n]*\n$/);
  expect(await wakeful.call("session_list")).toMatchObject([{ status: "paused", stop_kind: "provider" }]);
});

const subagent = (prompt) => ({ name: "subagent", input: { prompt } });

test("subagents nest to a limit, and share one budget that their parent can raise", async () => {
  const { model, wakeful, start, settled } = await onShared(
    ({ round, results }) => ({
      ...(round === 0 ? { calls: [subagent("deeper")] } : { text: results[0].text }),
      usage: costing(1),
    }),
    { price: PRICE },
  );
  const session = await start("go", { budget_usd: 3.5 });
  expect(await settled(session)).toMatchObject({ status: "paused", stop_kind: "budget", usage: { cost_usd: 4 } });
  await wakeful.kill("daemon");
  expect((await settled(session)).status).toBe("paused");
  expect(model.count).toBe(4);

  await wakeful.call("session_resume", { session, budget_usd: 100 });
  expect(await settled(session)).toMatchObject({
    status: "idle",
    last_text: expect.stringContaining("nest 2 deep at most"),
  });
  expect((await eventsOf(wakeful, "core.subagent.*")).map(({ payload }) => payload.kind.split(".")[2])).toEqual([
    "pre",
    "pre",
    "post",
    "post",
  ]);
});

test("a subagent hears of its own command, and its parent gets only the answer", async () => {
  const { model, start, settled } = await onShared(({ prompt, round, text, results }) => {
    if (prompt === "go") return round === 0 ? { calls: [subagent("child")] } : results[0].text;
    if (round === 0) return { calls: [background("sleep 0.3; echo child-output")] };
    return text.includes("child-output") ? "heard it" : "waiting";
  });
  expect((await settled(await start())).last_text).toBe("heard it");
  expect(userText(model.requests.at(-1))).not.toContain("shell-exit");
});

test("interrupting a parent stops its subagent and that one's commands", async () => {
  const { wakeful, start } = await onShared(({ prompt, round }) => {
    if (prompt === "go") return { calls: [subagent("child")] };
    return round === 0 ? { calls: [background(awaitFile("never"))] } : "waiting";
  });
  const session = await start();
  await until(async () => (await wakeful.call("session_list", { all: true, status: "waiting" })).length === 1);
  expect((await wakeful.call("session_interrupt", { session })).status).toBe("idle");
  expect(await wakeful.call("shell_list")).toMatchObject([{ status: "stopped" }]);
  expect((await wakeful.call("daemon_status")).keep_awake).toEqual({ held: false, watches: 0, turns: 0 });
});

test("a stream that breaks off is charged, so a budget ends the retries", async () => {
  const { model, start, settled } = await onShared(() => ({ text: "word ".repeat(8000), fault: "drop" }));
  expect((await settled(await start("go", { budget_usd: 0.01 }))).stop_kind).toBe("budget");
  expect(model.count).toBe(1);
});

test("a session that an agent starts spends that agent's budget, and knows who sent its prompt", async () => {
  const { model, wakeful, start, settled } = await onShared(
    ({ prompt, round }) => {
      if (prompt !== "go") return { calls: [bash("true")], usage: costing(1) };
      return round === 0 ? { calls: [bash("wakeful ask --session made 'spend it'")], usage: costing(1) } : "done";
    },
    { price: PRICE },
  );
  expect(await settled(await start("go", { budget_usd: 2.5 }))).toMatchObject({
    stop_kind: "budget",
    usage: { cost_usd: 3 },
  });
  expect((await wakeful.call("session_show", { session: "made" })).stop_kind).toBe("budget");
  expect(model.requests[1].prompt).toBe("[From another agent, not from the person]\nspend it");
});

test("a hook's messages count toward the wake-loop guard, and do not lift its pause", async () => {
  const hook = '[[hooks]]\non = "core.app.turn-finished"\ncommand = "wakeful session send s again"';
  const { model, start, reaches } = await onShared(() => "ok", {
    config: `[limits]\nidle_wakes_per_minute = 2\n${hook}`,
  });
  await reaches(await start("go", { session: "s" }), "paused");
  expect(model.count).toBe(3);
});

test("a parent stays paused with one subagent while another finishes, and resumes it", async () => {
  let isMended = false;
  const { wakeful, start, settled, show } = await onShared(({ prompt, round, results }) => {
    if (prompt === "a") return isMended ? "from a" : { status: 401 };
    if (prompt === "b") return round === 0 ? { calls: [bash(awaitFile("go"))] } : "from b";
    return round === 0 ? { calls: [subagent("a"), subagent("b")] } : results.map(({ text }) => text).join();
  });
  const session = await start();
  expect((await settled(session)).stop_kind).toBe("provider");
  wakeful.write("go", "");
  await until(async () => (await eventsOf(wakeful, "core.subagent.post")).length === 1);
  expect((await show(session)).status).toBe("paused");
  isMended = true;
  await wakeful.call("session_resume", { session });
  await expect.poll(() => show(session)).toMatchObject({ status: "idle", last_text: "from a,from b" });
});

test("an interrupted subagent's words are not passed off as its answer", async () => {
  const { model, wakeful, start, settled } = await onShared(({ prompt, round }) => {
    if (prompt === "child")
      return { text: "All is well, checking", calls: [bash(`touch began; ${awaitFile("never")}`)] };
    return round === 0 ? { calls: [subagent("child")] } : "done";
  });
  const session = await start();
  await until(() => wakeful.read("began") !== undefined);
  const child = (await sessionsOf(wakeful)).find(({ parent_id }) => parent_id);
  await wakeful.call("session_interrupt", { session: child.id });
  await settled(session);
  expect(model.requests.at(-1).results[0].text).toContain("stopped before it had finished");
});
