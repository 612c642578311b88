import { expect, test } from "vitest";
import { reach, settle } from "../support/work.js";
import { DONE, withAgents } from "./support.ts";

const { wakeful, start, launches, answers } = withAgents({
  harnesses: { plain: { command: ["sh", "-c", "echo Usage: plain >&2"] } },
});

const NO_SHELL = { policy: { allowed_tools: ["Edit"], grants: ["git-commit"] } };

test("gets the task's model, its item's tools, and an answer by policy for each call", async () => {
  const steps = [{ tool: "get_work_item" }, { ask: "git commit -m Fix" }, { ask: "make" }, DONE];
  const id = await start("acp", [steps], { ...NO_SHELL, model: "large" });
  expect((await settle(wakeful, id)).status).toBe("completed");
  expect(launches()).toMatchObject([{ model: "large", prompt: expect.stringContaining("write your result as JSON") }]);
  expect(answers()).toMatchObject([{ content: [{ text: expect.stringContaining(id) }] }, "allow_once", "reject_once"]);
});

test.each([
  ["uses a forbidden tool without asking", "acp", [{ unasked: "make" }, DONE], NO_SHELL, /used Bash.*without asking/],
  ["lacks the model", "acp", [DONE], { model: "huge" }, /no model huge.*small, large/],
  ["offers no effort", "acp", [DONE], { effort: "high" }, /no choice of effort/],
  ["is not logged in", "acp", [{ fail: { code: -32000, message: "Authentication required" } }], {}, /log in/],
  ["does not speak the protocol", "plain", [], {}, /Usage: plain/],
])("an agent that %s is a config stop", async (_, harness, steps, task, reason) => {
  const { stop } = await settle(wakeful, await start(harness, [steps], task));
  expect(stop).toMatchObject({ kind: "config", reason: expect.stringMatching(reason) });
});

test("a rate limit parks the item", async () => {
  const id = await start("acp", [[{ fail: { code: -32603, message: "Rate limit exceeded" } }]]);
  expect((await reach(wakeful, id, "rate_limited")).workers.at(-1).parked.reason).toContain("Rate limit exceeded");
});
