// One item's way through the default chain: a gate rejected once, and tests that fail once and are then fixed.

import { execFileSync } from "node:child_process";
import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { git } from "../support/git.js";
import { connectMcp } from "../support/mcp.js";
import { until } from "../support/wakeful.ts";
import { call, inTurn, report, settle, taskOf, writeDocument } from "../support/work.js";
import { withAgent } from "./support.ts";

const NOTE = "Say what happens with negative numbers";

/** Logs its run, and waits while the test holds it. */
const logged = (name) =>
  `echo ${name} >> "$SCRATCH_ROOT/ran"; while [ -e "$SCRATCH_ROOT/hold" ]; do touch "$SCRATCH_ROOT/held"; sleep 0.05; done`;

const FILES = {
  "sum.sh": "echo 0\n",
  "setup.sh": `#!/bin/sh\n${logged("setup")}\n`,
  "test.sh": `#!/bin/sh\n${logged("test")}\n[ "$(sh sum.sh 2 3)" = 5 ] || { echo "sum is wrong"; exit 1; }\n`,
};

const TASKS = [
  "(setup)",
  "spec.main.write",
  "spec.main.write",
  "plan.main.write",
  "implementation.main.implement",
  "verification.tests.suite",
  "verification.fix_loop.main.repair",
  "verification.tests.suite",
  "verification.review.code",
];

function play(request) {
  const code = (operator) => call("write", { path: "sum.sh", content: `echo $(($1 ${operator} $2))\n` });
  const isRejected = request.messages.some(({ text }) => text.includes(NOTE));
  const spec = isRejected ? "# Sum\nNegative numbers too.\n" : "# Sum\nIt adds.\n";
  const readFirst = (write) => [call("read", { path: write.calls[0].input.path }), write];
  const scripts = {
    "spec.main.write": () => {
      const write = writeDocument(request, `---\nkind: spec\n---\n${spec}`);
      return [write, report(), write, report()];
    },
    "plan.main.write": () => [writeDocument(request, "# Plan\n## Task 1: Add\n## Task 2: Check\n"), report()],
    "implementation.main.implement": () => [
      call("report_progress", { task: 1 }),
      code("-"),
      call("bash", { command: "git add sum.sh" }),
      report({ summary: "Wrote sum.sh" }),
    ],
    "verification.fix_loop.main.repair": () => [...readFirst(code("+")), report()],
    "verification.review.code": () => [report({ findings: [{ severity: "minor", message: "No usage text" }] })],
  };
  return inTurn(request, scripts[taskOf(request)]());
}

const begin = (script = play) => withAgent(script, FILES, { setup_command: "./setup.sh", test_command: "./test.sh" });

async function expectFinished(wakeful, id) {
  const item = await settle(wakeful, id);
  expect(item.status).toBe("completed");
  const started = await wakeful.events("task_started", { work_item_id: item.id });
  expect(started.map(({ payload }) => payload.path)).toEqual(TASKS);
  expect(wakeful.read("../ran")).toBe("setup\ntest\ntest\n");

  expect(git(wakeful.project, "status", "--porcelain", "--branch")).toBe("## main");
  expect(wakeful.read("sum.sh")).toBe(FILES["sum.sh"]);
  execFileSync("sh", ["-c", item.merge_command], { env: wakeful.env });
  execFileSync("./test.sh", { cwd: wakeful.project, env: wakeful.env });
  expect(wakeful.read(item.documents.spec)).toBeUndefined();
  const { kept_in } = await wakeful.call("show_work_item", { work_item_id: item.id });
  expect(wakeful.read(join(kept_in, item.documents.spec))).toContain("Negative numbers too.");
  await until(() => readdirSync(join(wakeful.home, "work/environments")).length === 0);
}

test("the command line takes an item to a branch whose tests pass", async () => {
  const { model, wakeful } = await begin();
  const say = async (...args) => {
    const { code, stdout, stderr } = await wakeful.cli(args);
    expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
    return stdout;
  };
  const filed = await say("item", "create", "Add sum", "--description", "Two numbers in, one out");
  expect(filed).toContain("first stop for you at spec_approval");
  const id = /Filed (\w+)/.exec(filed)[1];

  await say("item", "resume", id);
  expect(await say("view", "watch", id)).toContain(`wakeful view artifact ${id}`);
  expect(await say("view", "list")).toContain(`→ wakeful item approve ${id}`);
  expect(await say("view", "artifact", id)).toBe("# Sum\nIt adds.\n");
  await say("item", "reject", id, "--note", NOTE);
  const { worktree_path: cwd } = await settle(wakeful, id);
  expect(await wakeful.json(["item", "approve"], { cwd })).toMatchObject({
    chain: { id: "default" },
    status: "active",
  });
  await settle(wakeful, id);
  await say("item", "approve", id);
  expect(await say("view", "watch", id)).toContain("concern: [minor] No usage text");
  expect(await say("view", "logs", id, "--path", "verification")).toContain("sum is wrong");
  expect(await say("item", "approve", id)).toContain("Merge it with:");

  const repair = model.requests.find((request) => taskOf(request).endsWith("repair"));
  expect(repair.prompt).toContain("sum is wrong");
  expect(repair.prompt).not.toContain(NOTE);
  const [progress] = await wakeful.events("plan_progress");
  expect(progress.payload).toEqual({ node_id: "implementation", task: 1, total: 2, title: "Add" });
  await expectFinished(wakeful, id);
}, 120_000);

test("the official MCP client takes it the same way", async () => {
  const { wakeful } = await begin();
  const mcp = await connectMcp(wakeful);
  const { id: work_item_id, status } = await mcp.json("create_work_item", { title: "Add sum" });
  expect(status).toBe("paused");
  await mcp.json("resume_work_item", { work_item_id });
  await settle(wakeful, work_item_id);
  const { digest } = await mcp.json("get_gate_artifact", { work_item_id });
  await mcp.json("reject_gate", { work_item_id, note: NOTE });
  await settle(wakeful, work_item_id);
  expect((await mcp.call("approve_gate", { work_item_id, digest })).error).toMatch(/^wakeful: 409: .*digest/);

  for (const gate of ["spec_approval", "plan_approval", "local_review"]) {
    await settle(wakeful, work_item_id);
    const item = await mcp.json("get_work_item", { work_item_id });
    expect(item).toMatchObject({ status: "needs_human", pending_gate: gate });
    expect(item).not.toHaveProperty("chain");
    await mcp.json("approve_gate", { work_item_id, gate });
  }
  const approvals = await wakeful.events("gate_approved");
  expect(approvals.map(({ payload }) => payload.by)).toEqual(["assistant", "assistant", "assistant"]);
  await expectFinished(wakeful, work_item_id);
}, 120_000);

test("it ends the same way, with no task run twice, when the daemon is killed in each node and at each gate", async () => {
  const killedIn = new Set();
  const { model, wakeful } = await begin(async (request) => {
    // In the middle of each agent's work: it has acted once, and not reported yet.
    const task = taskOf(request);
    const rounds = task.startsWith("spec") ? [1, 3] : [task.endsWith("code") ? 0 : 1];
    if (rounds.includes(request.round) && !killedIn.has(task + request.round)) {
      killedIn.add(task + request.round);
      await wakeful.kill("daemon");
    }
    return play(request);
  });
  const hold = () => wakeful.write("../hold", "");
  async function killInCommand() {
    await until(() => wakeful.read("../held") !== undefined, "a held command", 90_000);
    await wakeful.kill("daemon");
    rmSync(join(wakeful.root, "hold"));
    await until(async () => (await wakeful.call("shell_list", { all: true })).every((each) => each.ended_at));
    rmSync(join(wakeful.root, "held"));
  }
  async function decide(tool, input = {}) {
    await settle(wakeful, work_item_id);
    await wakeful.kill("daemon");
    await wakeful.call(tool, { work_item_id, ...input });
  }

  hold();
  const { id: work_item_id } = await wakeful.call("create_work_item", { title: "Add sum", autostart: true });
  await killInCommand();
  await decide("reject_gate", { note: NOTE });
  await decide("approve_gate");
  hold();
  await decide("approve_gate");
  await killInCommand();
  await decide("approve_gate");

  expect(killedIn.size).toBe(6);
  for (const { messages, prompt } of model.requests) {
    expect(messages.filter(({ text }) => text.includes("# Work item:")).map(({ text }) => text)).toEqual([prompt]);
  }
  await expectFinished(wakeful, work_item_id);
}, 240_000);
