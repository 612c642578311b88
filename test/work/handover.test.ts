// What each agent is given of what came before it, and what that costs in requests.
import { expect, test } from "vitest";
import { git } from "../support/git.js";
import { until } from "../support/wakeful.ts";
import { agent, call, exec, gate, report, taskOf, writeDocument } from "../support/work.js";
import { workshop } from "./support.ts";

const TESTS = `grep -q right sum.txt && exit; echo "FAIL sum is $(cat sum.txt)"; seq 200 | sed 's/^/ok /'; exit 1`;
const { wakeful, file } = await workshop({
  files: { "sum.txt": "none\n", "guide.txt": "How to add\n", "test.sh": TESTS, ".env": "API_KEY=marked-9999\n" },
  repo: { test_command: "sh test.sh" },
});

const together = (...replies) => ({ calls: replies.flatMap(({ calls }) => calls) });
const bash = (command, more = {}) => call("bash", { command, ...more });
const promptsOf = (item, task) =>
  item.requests().flatMap((each) => (each.round === 0 && taskOf(each).endsWith(task) ? each.prompt : []));
const times = (text, part) => text.split(part).length - 1;

test("repairs, the judge, a rework and the reviews each get what was learned, once", async () => {
  let [repairs, reviews] = [0, 0];
  const script = (request) => {
    const task = taskOf(request).split(".").at(-1);
    const { prompt, round } = request;
    if (task === "judge") return report({ verdict: "continue" });
    if (task === "code") return report({ findings: reviews++ ? [] : [{ severity: "minor", message: "No newline" }] });
    if (task === "repair") {
      if (round === 0) return bash(`echo ${repairs++ ? "right" : "closer"} > sum.txt`);
      return report({ resolved_concerns: repairs === 2 ? [/(\w+): It may be wrong/.exec(prompt)[1]] : [] });
    }
    const thread_id = /### Thread (\w+)/.exec(prompt)?.[1];
    const replies = thread_id
      ? [
          together(
            bash("echo right indeed > sum.txt"),
            call("reply_to_thread", { thread_id, body: "Said", claim: "fixed" }),
          ),
          report({ summary: "Said it louder" }),
        ]
      : [
          together(call("read", { path: "guide.txt" }), bash("echo wrong > sum.txt; echo marked-$((9 * 1111)) > key")),
          report({ summary: "Added by the guide", concerns: ["It may be wrong", "It is slow"] }),
        ];
    return replies[round];
  };
  wakeful.write("plan.md", "# Plan\n## Task 1: Add the numbers\n");
  const nodes = ["implementation", "verification", "local_review"].map((name) => ({ extends: name }));
  const item = await file(nodes, { script, attachments: [{ kind: "plan", path: "plan.md" }] });
  expect((await item.settle()).concerns).toEqual(["It is slow", "[minor] No newline"]);

  const [first, second] = promptsOf(item, "repair");
  for (const prompt of [first, second, ...promptsOf(item, "judge")]) {
    for (const part of ["FAIL sum is wrong", "It may be wrong", "Added by the guide", "- guide.txt"]) {
      expect([part, times(prompt, part)]).toEqual([part, 1]);
    }
  }
  expect([first, second].map((prompt) => times(prompt, "FAIL sum is closer"))).toEqual([0, 1]);
  expect(first).toContain("sum.txt: modified, +1 -1");

  await item.call("add_review_comment", { file_path: "sum.txt", body: "Say it louder" });
  await item.call("submit_review", { outcome: "request_changes", summary: "Too quiet" });
  const { concerns, branch } = await item.settle();
  expect(concerns).toBeUndefined();
  const [fresh, rework] = promptsOf(item, "implement");
  const [, review] = promptsOf(item, "code");
  expect([fresh, rework].map((prompt) => /Follow the plan|Add the numbers/.test(prompt))).toEqual([true, false]);
  for (const part of ["Say it louder", "Too quiet", "Added by the guide", "No newline"]) {
    expect([part, times(rework, part), times(review, part)]).toEqual([part, 1, 1]);
  }
  expect(review).toMatch(/\+\[redacted\].*-none\n\+right indeed/s);
  expect(review).not.toMatch(/FAIL|marked-|Add the numbers|reopened/);

  expect(item.requests()).toHaveLength(11);
  expect(git(wakeful.project, "log", "-4", "--format=%s", branch).split("\n")).toEqual([
    "implement: Said it louder",
    `repair: revise ${item.title}`,
    `repair: ${item.title}`,
    "implement: Added by the guide",
  ]);
});

test("a rejected document is revised by its author, also past the limit, and nobody else gets the notes", async () => {
  const script = (request) => {
    if (taskOf(request).startsWith("next")) return report();
    const server = request.round === 0 ? [bash("sleep 600", { background: true })] : [];
    return request.round % 2 ? report() : together(...server, writeDocument(request, `# Spec\n${request.round}\n`));
  };
  const nodes = [exec("spec", agent("write", { produces: "spec" })), gate("agree"), exec("next", agent("go"))];
  const item = await file(nodes, { script, node_overrides: { agree: { attempts: 1 } } });
  await item.settle();
  const commands = await wakeful.call("shell_list", { all: true });
  expect(commands.filter(({ command }) => command === "sleep 600")).toMatchObject([{ status: "stopped" }]);

  await item.call("reject_gate", { note: "First note" });
  await item.settle();
  await item.call("reject_gate", { note: "Last note" });
  expect(await item.settle()).toMatchObject({ stop_kind: "cap", next_command: expect.stringMatching(/retry \w+$/) });
  await item.call("retry_work_item", { steer: "Parting note" });
  expect(await item.settle()).toMatchObject({ stop_kind: "gate" });
  await item.call("approve_gate");
  await item.reach("completed");

  const requests = item.requests();
  expect(requests.map(({ round }) => round)).toEqual([0, 1, 2, 3, 4, 5, 0]);
  expect(requests.map(({ text }) => text.match(/\w+ note\b/g)?.join())).toMatchObject({
    2: "First note",
    4: "Last note,Parting note",
    6: undefined,
  });
  await until(async () => (await item.call("show_work_item")).workers.length === 0);
});

test("a rejected document whose author's session was closed goes to a new agent, with the note", async () => {
  const script = (request) =>
    together(
      bash(
        `mkdir -p .engineering/specs; echo '# ${request.index}' > ${/to (\.engineering\S+)/.exec(request.prompt)[1]}`,
      ),
      report(),
    );
  const item = await file([exec("spec", agent("write", { produces: "spec" })), gate("agree")], { script });
  const { workers } = await item.settle();
  await wakeful.json(["session", "close", workers[0].session_id]);
  await item.call("reject_gate", { note: "Be brief" });
  expect((await item.settle()).stop_kind).toBe("gate");
  expect(promptsOf(item, "write")[1]).toMatch(/An earlier version is there.*Be brief/s);
});

test("a report ends the turn unless the agent has something to see first", async () => {
  const script = (request) =>
    [report(), together(writeDocument(request, "# Spec"), bash("false"), report()), together(bash("true"), report())][
      request.round
    ];
  const item = await file([exec("spec", agent("write", { produces: "spec" }))], { script });
  expect(await item.settle()).toMatchObject({ status: "completed", documents: { spec: expect.any(String) } });
  expect(item.requests().map(({ results }) => results.map(({ text }) => text).join())).toEqual([
    "",
    expect.stringContaining("does not exist"),
    expect.stringContaining("exited 1"),
  ]);
});
