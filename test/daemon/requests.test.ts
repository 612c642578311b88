import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { connectMcp } from "../support/mcp.js";
import { sharedScratch, until } from "../support/wakeful.ts";

const wakeful = sharedScratch({ config: '[webhooks.github]\nsecret = "s"' });
const reasonOf = (call) => call.then(JSON.stringify, ({ code, reason }) => `${code}: ${reason}`);

describe("a request id that is used again", () => {
  test("repeats its own request, and refuses any other, also after a crash", async () => {
    const first = { command: "echo one >> runs", background: false };
    const { id } = await wakeful.call("bash", first, { requestId: "a" });
    await wakeful.call("fire_trigger", { name: "x", data: { p: 1, q: 2 } }, { requestId: "b" });
    for (const crash of [false, true]) {
      if (crash) await wakeful.kill("daemon");
      expect((await wakeful.call("bash", first, { requestId: "a" })).id).toBe(id);
      await wakeful.call("fire_trigger", { data: { q: 2, p: 1 }, name: "x" }, { requestId: "b" });
      for (const [operation, input, requestId] of [
        ["bash", { command: "echo two >> runs" }, "a"],
        ["shell_spawn", { command: first.command }, "a"],
        ["fire_trigger", { name: "x" }, "a"],
        ["shell_list", {}, "a"],
        ["fire_trigger", { name: "y" }, "b"],
        ["bash", first, "b"],
      ]) {
        expect(await reasonOf(wakeful.call(operation, input, { requestId }))).toMatch(/^409: this request id/);
      }
    }
    expect(wakeful.read("runs")).toBe("one\n");
    expect(await wakeful.events("webhook:x")).toHaveLength(1);
  });

  test("is refused while the first still runs, and is free again if the first was refused", async () => {
    const slow = wakeful.call(
      "bash",
      { command: "touch began; until [ -e go ]; do sleep 0.05; done" },
      { requestId: "c" },
    );
    await until(() => wakeful.read("began") !== undefined);
    expect(await reasonOf(wakeful.connect().call("bash", { command: "true" }, { requestId: "c" }))).toMatch(/^409/);
    wakeful.write("go", "");
    await slow;
    expect(await reasonOf(wakeful.call("bash", { cmd: "true" }, { requestId: "d" }))).toMatch(/^422/);
    expect((await wakeful.call("bash", { command: "true" }, { requestId: "d" })).exit_code).toBe(0);
  });

  test("is refused over HTTP too", async () => {
    const { url } = await wakeful.call("daemon_status");
    const token = wakeful.read(join(wakeful.home, "http-token")).trim();
    const post = async (path, secret, body) => {
      const headers = { authorization: `Bearer ${secret}`, "idempotency-key": "k" };
      return (await fetch(`${url}${path}`, { method: "POST", headers, body: JSON.stringify(body) })).status;
    };
    for (const [path, secret, ok] of [
      ["/api/bash", token, 200],
      ["/hooks/github", "s", 202],
    ]) {
      const statuses = [];
      for (const command of ["true", "true", "false"]) statuses.push(await post(path, secret, { command }));
      expect(statuses).toEqual([ok, ok, 409]);
    }
  });
});

test("a webhook's event header reaches its data", async () => {
  const { url } = await wakeful.call("daemon_status");
  const headers = { authorization: "Bearer s", "x-github-event": "workflow_run" };
  await fetch(`${url}/hooks/github`, { method: "POST", headers, body: '{"action":"completed"}' });
  expect((await wakeful.events("webhook:github")).at(-1).payload.data).toMatchObject({
    event: "workflow_run",
    json: { action: "completed" },
  });
});

describe("input as hosts and models send it", () => {
  test("is read as what it can only mean", async () => {
    const { client } = await connectMcp(wakeful);
    const call = async (name, input) => {
      const { isError, content } = await client.callTool({ name, arguments: input });
      expect(isError, content[0].text).toBeFalsy();
      return JSON.parse(content[0].text);
    };
    const loose = { background: "true", yield_s: "5", timeout_s: "10m", cwd: null, description: "Wait" };
    const { id, status } = await call("bash", { command: "until [ -e loose ]; do sleep 0.05; done", ...loose });
    expect(status).toBe("running");
    wakeful.write("loose", "");
    expect(await call("shell_wait", { id: "", timeout_s: "30", unwatch: "False" })).toMatchObject({ id, exit_code: 0 });
    await wakeful.call("fire_trigger", { name: "typed", text: 7, data: "8" });
    expect((await wakeful.events("webhook:typed"))[0].payload.data).toMatchObject({ text: "7", json: "8" });
  });

  test.each([
    ["bash", { cmd: "ls" }, /^422: cmd: unknown key; the nearest known one is command$/],
    ["bash", { command: "ls", run_in_background: true, timeout: 5 }, /is background\. timeout: .* is timeout_s$/],
    ["shell_write", { id: "a", input: "y" }, /^422: input: unknown key; the known ones are id, text, eof/],
    ["bash", { background: "soon", yield_s: "long" }, /command: required.*background: wrong.*yield_s: wrong/],
    ["bash", { command: "" }, /command: cannot be empty/],
  ])("%s %j is told all that is wrong", async (operation, input, reason) => {
    expect(await reasonOf(wakeful.call(operation, input))).toMatch(reason);
  });
});

describe("the command line", () => {
  test("takes durations, and names the flag when one is wrong", async () => {
    for (const duration of ["90", "90s", "10m", "1h30m"]) {
      expect((await wakeful.cli(["run", "--timeout", duration, "true"])).code).toBe(0);
    }
    expect((await wakeful.cli(["run", "--timeout", "50ms", "sleep 30"])).code).toBe(124);
    expect((await wakeful.cli(["run", "--timeout", "soon", "true"])).stderr).toContain("--timeout: must be a duration");
    expect((await wakeful.cli(["run", "--timeout", "0", "true"])).stderr).toContain("--timeout: must be above 0");
  });

  test("points to a verb that was typed without its group", async () => {
    for (const words of [["doctor"], ["daemon", "doctor"]]) {
      expect(await wakeful.cli(words)).toMatchObject({
        code: 2,
        stderr: expect.stringContaining("wakeful admin doctor"),
      });
    }
  });

  test("points from item to view alone, where that has the verb", async () => {
    expect((await wakeful.cli(["item", "list"])).stderr).toContain("(Did you mean wakeful view list?)");
    expect((await wakeful.cli(["permissions", "approve", "1"])).stderr).toContain("mean wakeful permissions allow?)");
    expect((await wakeful.cli(["admin", "init", "claude"])).stderr).toContain("example: wakeful admin init --agent");
  });

  test("says how to pass an option to the command that it runs", async () => {
    expect(await wakeful.cli(["run", "echo", "--loud"])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("wakeful run -- COMMAND"),
    });
    expect((await wakeful.cli(["run", "--", "echo", "--loud"])).stdout).toBe("--loud\n");
  });

  test("does not take an empty argument for one that was left out", async () => {
    expect((await wakeful.cli(["shell", "wait", ""])).stderr).toContain("422");
  });

  test("stops following when its reader has left, though nothing more is written", async () => {
    const { id } = await wakeful.call("shell_spawn", { command: "echo first; sleep 600" });
    const lines = ["events -f", "daemon logs -f", `shell read ${id} -f`].map((verb) => `wakeful ${verb} | head -1 &`);
    const shell = spawn("bash", ["-c", `${lines.join("\n")}\nwait`], { env: wakeful.env, stdio: "ignore" });
    expect(await once(shell, "exit")).toEqual([0, null]);
  });
});

test("slow searches neither fail nor hold up an unrelated wait", async () => {
  const { id } = await wakeful.call("bash", { command: `echo ${"a".repeat(60)}!` });
  let ended = 0;
  const slow = () => wakeful.call("shell_read", { id, grep: "^(a+)+$" }).catch(() => ended++);
  for (let count = 0; count < 2; count++) void slow();
  const server = await wakeful.call("shell_spawn", { command: "echo ready; sleep 600" });
  expect((await wakeful.call("shell_wait", { id: server.id, until: "rea.y" })).output).toContain("ready");
  expect(ended).toBe(0);
});
