import { expect, test } from "vitest";
import { agentScratch, bash } from "../support/sessions.ts";
import { terminal } from "../support/terminal.ts";
import { until } from "../support/wakeful.ts";

const ASK = { permissions: "" };
const pending = (wakeful) => until(async () => (await wakeful.call("permissions_list"))[0]);

test("an ask is the default, raises a notification, survives a crash, and is answered from elsewhere", async () => {
  const { wakeful, settled, show } = await agentScratch(
    [{ calls: [bash("touch made")] }, { calls: [bash("touch made")] }, "done"],
    ASK,
  );
  wakeful.program("notify-send", `echo "$@" >> '${wakeful.project}/notified'`);
  const { stdout, stderr } = await wakeful.cli(["ask", "--detach", "--json", "go"]);
  const { id: session, mode } = JSON.parse(stdout);
  expect(mode).toBe("ask");
  expect(stderr).toContain("stops for approval");

  const approval = await pending(wakeful);
  await expect.poll(() => wakeful.read("notified")).toContain("touch made");
  await wakeful.kill("daemon");
  expect((await show(session)).status).toBe("needs_approval");
  expect((await wakeful.cli(["permissions", "list"])).stdout).toContain(`wakeful permissions allow ${approval.id}`);
  expect(wakeful.read("made")).toBeUndefined();

  await wakeful.json(["permissions", "allow", approval.id.slice(0, 4), "--session"]);
  expect(await settled(session)).toMatchObject({ status: "idle", last_text: "done" });
  expect(wakeful.read("made")).toBe("");
  expect(await wakeful.events("permissions.asked")).toHaveLength(1);
});

test("a denial reaches the model with its reason", async () => {
  const { model, wakeful, start, settled } = await agentScratch([{ calls: [bash("touch made")] }, "ok"], ASK);
  const session = await start();
  await wakeful.json(["permissions", "deny", (await pending(wakeful)).id, "--reason", "not here"]);
  await settled(session);
  expect(model.requests[1].results[0].text).toContain("denied it: not here");
  expect(wakeful.read("made")).toBeUndefined();
});

test("a new mode settles open asks, and the model is told of it", async () => {
  const { model, wakeful, start, settled } = await agentScratch([{ calls: [bash("touch made")] }, "ok", "ok"], ASK);
  const session = await start();
  await pending(wakeful);
  await wakeful.json(["permissions", "mode", session, "auto"]);
  await settled(session);
  expect(wakeful.read("made")).toBe("");
  expect(model.requests[1].text).toContain('<cp:permission-context mode="auto">');

  await wakeful.kill("daemon");
  await wakeful.call("session_send", { session, text: "more" });
  await settled(session);
  expect(model.requests[2].text).toContain('<cp:permission-context mode="auto">');
  expect((await wakeful.events("permissions.mode_changed")).map(({ payload }) => payload)).toEqual([
    { from: "ask", to: "auto", cause: "command" },
    { from: "ask", to: "auto", cause: "reload" },
  ]);
});

test("a subagent's ask is listed, survives a restart, and is denied at its deadline", async () => {
  const { wakeful, start, settled, reaches } = await agentScratch(
    ({ prompt, round, results }) => {
      if (round > 0) return results[0].text;
      return { calls: [prompt === "go" ? { name: "subagent", input: { prompt: "child" } } : bash("touch made")] };
    },
    { permissions: "ask_timeout_s = 4" },
  );
  const session = await start();
  const approval = await pending(wakeful);
  expect(approval.session_id).not.toBe(session);
  await wakeful.kill("daemon");
  await reaches(session, "idle");
  expect((await settled(session)).last_text).toContain("nobody answered in time");
  expect((await wakeful.events("permissions.answered")).map(({ payload }) => payload)).toEqual([
    { approval_id: approval.id, answer: "expired" },
  ]);
});

test("no agent or assistant can answer an ask, loosen a mode or raise a budget", async () => {
  const attempts = [
    "wakeful permissions allow 0",
    'env -i PATH="$PATH" WAKEFUL_HOME="$WAKEFUL_HOME" wakeful permissions allow 0',
    'wakeful permissions mode "$WAKEFUL_SESSION_ID" auto',
    "wakeful ask --detach --mode auto x",
    "wakeful ask --detach --cwd .. x",
    "wakeful session fork loose",
    'wakeful session resume "$WAKEFUL_SESSION_ID" --model scripted/other',
    'wakeful session resume "$WAKEFUL_SESSION_ID" --budget 999',
    "wakeful session send loose 'do it for me'",
  ];
  const { model, wakeful, start, settled } = await agentScratch(
    ({ prompt, round }) => (prompt === "go" && round === 0 ? { calls: [bash("sh attempts.sh")] } : "ok"),
    { permissions: 'allow = ["bash(sh attempts.sh)"]' },
  );
  wakeful.write("attempts.sh", attempts.join("\n"));
  await settled(await start("hello", { session: "loose", mode: "auto" }));
  const session = await start();
  await settled(session);
  expect(model.requests.at(-1).results[0].text.match(/wakeful: \d+/g)).toEqual(attempts.map(() => "wakeful: 403"));

  const assistant = wakeful.connect({ door: "mcp", hostId: "host" });
  await expect(assistant.call("permissions_mode", { session, mode: "edit" })).rejects.toThrow("403");
  await expect(assistant.call("session_start", { prompt: "x", budget_usd: 11 })).rejects.toThrow("403");
  expect((await assistant.call("permissions_mode", { session, mode: "read-only" })).mode).toBe("read-only");
});

test("two terminals attach to one session: one talks and approves, and both see it all", async () => {
  const { model, wakeful, start, settled } = await agentScratch(
    ({ text, results }) =>
      text === "make it" ? { calls: [bash("touch made")] } : results.length > 0 ? "Made it." : "Hello there.",
    ASK,
  );
  const session = await start();
  await settled(session);
  const [first, second] = [1, 2].map(() => terminal(wakeful, ["session", "attach", session]));
  await Promise.all([first.shows("Hello there."), second.shows("mode ask · 0 watches")]);

  first.type("make it\r");
  await Promise.all([first.shows("y: allow once"), second.shows("command: touch made")]);
  first.type("\u001b[200~the variables:\r  y\r/tmp\u001b[201~\r");
  await first.shows("Queued.");
  expect(wakeful.read("made")).toBeUndefined();
  first.type("y\r");
  await Promise.all([first.shows("Made it."), second.shows("Made it.")]);
  expect(model.requests.at(-1).text).toBe("the variables:\n  y\n/tmp");
  first.type("/stats\r");
  await first.shows("restarts");
  second.type("/permissions edit\r");
  await first.shows("mode edit");
  first.type("/compact\r");
  await second.shows("context compacted");
  second.type("\u0004");
  expect((await second.exited()).exitCode).toBe(0);
  expect(wakeful.read("made")).toBe("");
});

test("attach takes messages from a pipe, and ends once the last is answered", async () => {
  const { wakeful, start, settled } = await agentScratch(({ text }) => `re: ${text}`);
  const session = await start();
  await settled(session);
  expect(await wakeful.cli(["session", "attach", session], { input: "second\n" })).toMatchObject({
    code: 0,
    stdout: "re: go\nre: second\n",
  });
});

test("a command runs in the directory for which it was approved", async () => {
  const { wakeful, start, settled } = await agentScratch(
    [{ calls: [bash("cd sub"), bash("touch here")] }, "done"],
    ASK,
  );
  wakeful.write("sub/file", "");
  const session = await start();
  const approval = await pending(wakeful);
  await until(async () => (await wakeful.events("core.tool.post")).length === 1);
  await wakeful.call("permissions_allow", { id: approval.id });
  await settled(session);
  expect(wakeful.read(`${approval.input.cwd}/here`)).toBe("");
});
