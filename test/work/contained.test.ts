// A worker that behaves as a real one does, on the default chain and with default settings.
import { execFile } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { homedir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { bubblewrap } from "#src/domain/sandbox/confine.ts";
import { containmentFault } from "#src/domain/sandbox/contained.ts";
import { git, makeRepo } from "../support/git.js";
import { agentScratch } from "../support/sessions.ts";
import { CLI } from "../support/wakeful.ts";
import {
  agent,
  call,
  exec,
  fileOn,
  inTurn,
  reach,
  report,
  settle,
  taskOf,
  writeDocument,
  writeHome,
} from "../support/work.js";
import { withAgent } from "./support.ts";

const bash = (command, more = {}) => call("bash", { command, ...more });
const get = (port) => `node -e 'fetch("http://127.0.0.1:${port}").then((r) => r.text()).then(console.log)'`;
const scripts = { lint: "node --check sum.js", test: "node --test", deploy: "false", "test:watch": "false" };

test.skipIf(containmentFault())(
  "it needs no approval but the gates, and reaches nothing outside",
  async () => {
    const database = createServer((_, response) => response.end("rows")).listen(0, "127.0.0.1");
    await once(database, "listening");
    onTestFinished(() => void database.close());
    const { port } = database.address();
    const files = {
      "package.json": JSON.stringify({ scripts }),
      ".npmrc": "update-notifier=false\n",
      ".gitignore": ".env\n",
      ".worktreeinclude": ".env\n",
      "sum.js": "module.exports = () => 0;\n",
      "sum.test.js": 'require("assert").equal(require("./sum.js")(2, 3), 5);\n',
      "database.test.js": `fetch("http://127.0.0.1:${port}").then((reply) => reply.text());\n`,
      "server.js": 'require("http").createServer((_, r) => r.end("served")).listen(3000, () => console.log("up"));\n',
    };
    const steps = () => [
      [bash("echo 'module.exports = (a, b) => a + b;' > sum.js"), /exited 0/],
      [bash("npm run lint"), /exited 0/],
      [bash("node --test sum.test.js"), /exited 0/],
      [bash(`node -e 'console.log(require("./sum.js")(20, 22))'`), /exited 0\]\n42/],
      [bash("node server.js", { notify_on: "up", notify_on_exit: false }), /running.*up/s],
      [bash(get(3000)), /exited 0\]\nserved/],
      [bash("npm test 2>&1 | tail -20"), /fail 0/],
      [bash("git commit -qam Add && git revert --no-edit HEAD >/dev/null && git reset -q --hard HEAD~"), /exited 0\]$/],
      [bash("git pack-refs --all; git gc; git config core.fsmonitor x"), /exited [1-9]/],
      [bash("git rebase -qf main"), /exited 0\]$/],
      [bash("cat .env"), /exited 0\]\nMODE=copied/],
      [bash(`cat ${wakeful.project}/.env | grep MODE`), /exited 1/],
      [bash("touch ../escaped"), /exited 1; it ran in the sandbox/],
      [bash(`touch ${wakeful.project}/.git/hooks/post-merge`), /exited 1; it ran in the sandbox/],
      [bash("git branch -f main HEAD || git branch other"), /exited 128; it ran in the sandbox/],
      [bash("cat ~/notes ~/.ssh/id_ed25519"), /exited 1; it ran in the sandbox.*\nseen\ncat: .*No such file/],
      [bash(get(port)), /exited 1; it ran in the sandbox, where it has no network/],
    ];
    const play = (request) =>
      inTurn(
        request,
        {
          "spec.main.write": () => [writeDocument(request, "# Sum\nIt adds.\n"), report()],
          "plan.main.write": () => [writeDocument(request, "# Plan\n## Task 1: Add\n"), report()],
          "implementation.main.implement": () => [...steps().map(([reply]) => reply), report({ summary: "Added" })],
          "verification.review.code": () => [bash("node --test sum.test.js"), report()],
        }[taskOf(request)](),
      );
    const { wakeful, model } = await withAgent(play, files, { test_command: "npm test" });
    // Not in /tmp, all of which is hidden.
    mkdirSync(join(homedir(), ".cache"), { recursive: true });
    wakeful.env.HOME = mkdtempSync(join(homedir(), ".cache/wakeful-test-"));
    onTestFinished(() => rmSync(wakeful.env.HOME, { recursive: true }));
    wakeful.write(join(wakeful.env.HOME, ".gitconfig"), "[user]\nname = A\nemail = a@example.com\n");
    wakeful.write(join(wakeful.env.HOME, "notes"), "seen\n");
    wakeful.write(join(wakeful.project, ".env"), "MODE=copied\n");
    wakeful.write(join(wakeful.env.HOME, ".ssh/id_ed25519"), "made-up\n");

    const { id } = await wakeful.call("create_work_item", { title: "Add sum", autostart: true });
    for (let gates = 0; gates < 3; gates++) {
      const { pending_gate, stop_reason } = await settle(wakeful, id);
      expect(pending_gate, stop_reason).toBeTruthy();
      expect((await wakeful.cli(["item", "approve", id])).code).toBe(0);
    }
    const { status } = await settle(wakeful, id);
    const results = model.requests.filter((each) => taskOf(each).endsWith("implement")).flatMap((each) => each.results);
    expect(results.slice(0, steps().length).map(({ text }) => text.trim())).toEqual(
      steps().map(([, expected]) => expect.stringMatching(expected)),
    );
    expect(status).toBe("completed");
    expect(await wakeful.events("permissions.asked")).toEqual([]);
    // One for each reply of the four agents, and none after a report.
    expect(model.requests).toHaveLength(steps().length + 7);
    expect(existsSync(join(wakeful.home, "worktrees/escaped"))).toBe(false);

    const before = git(wakeful.project, "rev-parse", "main");
    expect((await wakeful.cli(["item", "merge", id, "--squash"])).code).toBe(0);
    expect(git(wakeful.project, "log", "--format=%s", "--name-only", `${before}..main`)).toBe("Add sum\n\nsum.js");
    expect(wakeful.read("sum.js")).toContain("a + b");
  },
  120_000,
);

test("in mode edit, the rules that connect proposes hold once the person has accepted them", async () => {
  const script = (request) => inTurn(request, [bash("npm run lint"), report()]);
  const { wakeful, model } = await agentScratch(script, { permissions: "" });
  makeRepo(wakeful.project, {
    "package.json": JSON.stringify({ scripts }),
    ".npmrc": "update-notifier=false\n",
    "sum.js": "",
    Makefile: "vet:\n\ttrue\n",
  });
  writeHome(wakeful, "policy.yaml", { worker_mode: "edit" });
  const { allow, proposed_allow } = await wakeful.json(["repo", "connect", "--setup-command", ""]);
  const rules = ["bash(npm run lint *)", "bash(npm run test *)", "bash(node --test *)", "bash(make vet)"];
  expect([allow, proposed_allow]).toEqual([undefined, rules]);
  expect((await wakeful.json(["repo", "set", "--allow-proposed"])).allow).toEqual(rules);

  expect((await settle(wakeful, await fileOn(wakeful, [exec("n", agent("t"))]))).status).toBe("completed");
  expect(model.requests[1].results[0].text).toContain("exited 0");
});

test.skipIf(containmentFault())(
  "where no sandbox can start, workers run in mode edit, what asks for one is refused, and the doctor says why",
  async () => {
    const script = (request) =>
      inTurn(request, [call("write", { path: "a", content: "" }), bash("node -e 1"), report()]);
    const { wakeful } = await withAgent(script);
    // Wakeful sees a bubblewrap that fails as it does on a stock Ubuntu 24.04.
    const failing = wakeful.write(
      "../failing",
      "#!/bin/sh\necho 'setting up uid map: Permission denied' >&2; exit 1",
      0o755,
    );
    const masked = ["--dev-bind", "/", "/", "--ro-bind", failing, bubblewrap(), process.execPath, CLI];
    const run = (...args) =>
      promisify(execFile)(bubblewrap(), [...masked, ...args], { env: wakeful.env, cwd: wakeful.project });
    await run("daemon", "start");

    const id = await fileOn(wakeful, [exec("n", agent("t"))]);
    const { workers } = await reach(wakeful, id, ({ next_command }) => next_command);
    expect((await wakeful.call("session_show", { session: workers.at(-1).session_id })).mode).toBe("edit");
    const [{ payload }] = await wakeful.events("permissions.asked");
    await wakeful.call("permissions_allow", { id: payload.approval_id });
    const { branch } = await reach(wakeful, id, "completed");
    expect(git(wakeful.project, "diff", "--name-only", "main", branch)).toBe("a");

    const ask = (more) => wakeful.call("ask", { prompt: "Go", ...more });
    await expect(ask({ mode: "contained" })).rejects.toThrow(/501: mode: contained needs the sandbox/);
    await expect(ask({ sandbox: true })).rejects.toThrow(/501: sandbox: .*without a sandbox/);
    const confined = { title: "Confined", policy: { sandbox: true } };
    const { id: work_item_id } = await wakeful.call("create_work_item", confined);
    await expect(wakeful.call("resume_work_item", { work_item_id })).rejects.toThrow(/501: sandbox/);
    expect((await run("admin", "doctor")).stdout).toMatch(/uid map: Permission denied/);
  },
);
