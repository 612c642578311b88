import { expect, test } from "vitest";
import { connectMcp } from "../support/mcp.js";
import { sharedScratch } from "../support/wakeful.ts";
import {
  agent,
  call,
  connectProject,
  exec,
  fileOn,
  gate,
  inTurn,
  reach,
  report,
  settle,
  shell,
  taskOf,
} from "../support/work.js";
import { withAgent } from "../work/support.ts";

const threadsIn = (request) => [...request.prompt.matchAll(/^### Thread (\w+)/gm)].map(([, id]) => id);
const write = (content) => call("write", { path: "login.js", content });
const reply = (thread_id, claim) => call("reply_to_thread", { thread_id, body: "It is hashed now.", claim });
const BUILD = [exec("build", agent("code")), gate("check")];

test("a must_fix thread blocks approval, reaches the worker, is answered, resolved and approved", async () => {
  const { wakeful, model } = await withAgent((request) => {
    const [thread] = threadsIn(request);
    if (!thread) return inTurn(request, [write("let a;\nlog(token);\n"), report()]);
    return inTurn(request, [
      call("read", { path: "login.js" }),
      write("let a;\nlog(hash(token));\n"),
      reply(thread, "fixed"),
      report(),
    ]);
  });
  const id = await fileOn(wakeful, BUILD);
  await settle(wakeful, id);
  const mcp = await connectMcp(wakeful);

  const flags = ["--file", "login.js", "--lines", "2", "--label", "must-fix", "--suggest", "log(hash(token));"];
  const thread = await wakeful.json(["item", "comment", id, "--body", "This leaks the token", ...flags]);
  expect(thread).toMatchObject({ draft: true, gate: "check", label: "must_fix", quote: "+log(token);" });
  const blocked = new RegExp(`409: must_fix .*${thread.id} \\(login.js:2`);
  await expect(wakeful.call("approve_gate", { work_item_id: id })).rejects.toThrow(blocked);
  expect((await mcp.call("submit_review", { work_item_id: id, outcome: "approve" })).error).toMatch(blocked);
  expect(await mcp.json("list_threads", { work_item_id: id })).toEqual([thread]);

  await wakeful.json(["item", "review", "request-changes", id, "--summary", "Nearly there"]);
  await settle(wakeful, id);
  expect(model.requests.at(-1).prompt).toMatch(
    /\+log\(token\);[\s\S]*This leaks the token[\s\S]*log\(hash[\s\S]*Nearly there/,
  );
  expect(await mcp.json("list_threads", { work_item_id: id })).toMatchObject([
    {
      state: "claimed",
      draft: false,
      comments: [
        { author: "human", attempt: 1, draft: false },
        { author: "build", claim: "fixed" },
      ],
    },
  ]);
  await expect(wakeful.call("approve_gate", { work_item_id: id })).rejects.toThrow(blocked);
  expect((await wakeful.cli(["view", "compare", id, "--from", "last_review"])).stdout).toContain(
    "-log(token);\n+log(hash(token));",
  );
  expect((await wakeful.cli(["view", "threads", id])).stdout).toMatch(
    /claimed {2}must-fix {2}login.js:2[\s\S]*build \(fixed\)/,
  );

  await mcp.json("resolve_thread", { thread_id: thread.id.slice(0, 6) });
  expect(await mcp.json("list_threads", { work_item_id: id, open_only: true })).toEqual([]);
  await mcp.json("submit_review", { work_item_id: id, outcome: "approve" });
  await reach(wakeful, id, "completed");
  await expect(wakeful.call("reopen_thread", { thread_id: thread.id })).rejects.toThrow("409");
});

test("a comment at a gate gets a reply while the gate stays open, and drafts reach no prompt", async () => {
  const { wakeful, model } = await withAgent((request) =>
    inTurn(request, [...threadsIn(request).map((thread) => reply(thread, "answered")), report()]),
  );
  const work_item_id = await fileOn(wakeful, BUILD);
  await settle(wakeful, work_item_id);
  expect(await wakeful.call("submit_review", { work_item_id, outcome: "comment", summary: "Why this way?" })).toEqual({
    review_id: expect.any(String),
    outcome: "comment",
    gate: "check",
    reply_agent: true,
  });
  expect(await settle(wakeful, work_item_id)).toMatchObject({ pending_gate: "check" });
  const [thread] = await wakeful.call("list_threads", { work_item_id });
  expect(thread).toMatchObject({ state: "claimed", comments: [{ body: "Why this way?" }, { claim: "answered" }] });

  await wakeful.call("add_review_comment", { thread_id: thread.id, body: "An unsent thought" });
  await wakeful.call("reopen_thread", { thread_id: thread.id });
  await wakeful.call("reject_gate", { work_item_id, note: "Again" });
  await settle(wakeful, work_item_id);
  expect(model.requests.at(-1).prompt).toContain("The reviewer reopened the thread");
  expect(model.requests.at(-1).prompt).not.toContain("An unsent thought");
});

test("a must_fix thread left unanswered sends the work back by itself, within the limit", async () => {
  const { wakeful, model } = await withAgent((request) => inTurn(request, [report()]));
  const work_item_id = await fileOn(wakeful, BUILD);
  await settle(wakeful, work_item_id);
  await wakeful.call("add_review_comment", { work_item_id, body: "Wrong", label: "must_fix" });
  await wakeful.call("submit_review", { work_item_id, outcome: "request_changes" });
  expect(await settle(wakeful, work_item_id)).toMatchObject({ pending_gate: "check" });
  const rejections = await wakeful.events("gate_rejected");
  expect(rejections.map(({ payload }) => payload.by)).toEqual(["human", "daemon", "daemon"]);
  expect(model.requests.filter(({ round }) => round === 0).map(taskOf)).toHaveLength(4);
});

const wakeful = sharedScratch();
connectProject(wakeful);

async function atGate(nodes = [exec("build", shell("x", "echo a > a.txt")), gate("check")]) {
  const id = await fileOn(wakeful, nodes);
  await settle(wakeful, id);
  return id;
}

test("a comment on lines that are not there says so", async () => {
  const id = await atGate();
  const comment = (file) => wakeful.cli(["item", "comment", id, "--file", file, "--lines", "1", "--body", "Why?"]);
  expect((await comment("typo.txt")).stdout).toContain("There is no text at typo.txt:1.");
  expect((await comment("a.txt")).stdout).not.toContain("There is no text");
});

test("bad comments and reviews are refused by name, and record nothing", async () => {
  const work_item_id = await atGate();
  const range = { file_path: "a.txt", start_line: 2 };
  for (const [field, input] of [
    ["body", { body: " \n" }],
    ["file_path", { file_path: "/etc/passwd" }],
    ["file_path", { file_path: "src/../a.txt" }],
    ["file_path", { start_line: 1 }],
    ["start_line", { ...range, start_line: 0 }],
    ["start_line", { ...range, end_line: 1 }],
    ["start_line", { file_path: "a.txt", end_line: 1 }],
    ["label", { label: "urgent" }],
    ["suggestion", { file_path: "a.txt", suggestion: "x" }],
    ["suggestion", { ...range, side: "old", suggestion: "x" }],
    ["suggestion", { ...range, start_side: "old", suggestion: "x" }],
  ]) {
    await expect(wakeful.call("add_review_comment", { work_item_id, body: "x", ...input })).rejects.toThrow(
      `422: ${field}: `,
    );
  }
  await expect(wakeful.call("add_review_comment", { thread_id: "none", body: "x" })).rejects.toThrow("404");
  await expect(wakeful.call("submit_review", { work_item_id, outcome: "request_changes" })).rejects.toThrow(
    "422: summary",
  );

  const draft = await wakeful.call("add_review_comment", { work_item_id, body: "x" });
  await expect(wakeful.call("resolve_thread", { thread_id: draft.id })).rejects.toThrow(
    "409: the thread is still a draft",
  );
  await expect(wakeful.call("reply_to_thread", { thread_id: draft.id, body: "x" })).rejects.toThrow("403");
  await expect(
    wakeful.call("submit_review", { work_item_id, outcome: "request_changes", node: "later" }),
  ).rejects.toThrow("400");
  await expect(wakeful.call("compare_changes", { work_item_id, from_: "last_review" })).rejects.toThrow("404");
  expect(await wakeful.call("list_threads", { work_item_id })).toEqual([draft]);
  await wakeful.call("discard_draft", { thread_id: draft.id });
  expect(await wakeful.call("list_threads", { work_item_id })).toEqual([]);

  const unstarted = await fileOn(wakeful, [exec("only", shell("x", "true"))], { autostart: false });
  for (const [tool, input] of [
    ["add_review_comment", { body: "x" }],
    ["compare_changes", {}],
    ["submit_review", { outcome: "approve" }],
    ["submit_review", { outcome: "comment" }],
  ]) {
    await expect(wakeful.call(tool, { work_item_id: unstarted, ...input })).rejects.toThrow("409");
  }
});

test("a worker can neither review any item nor reply on another's", async () => {
  const other = await atGate();
  const { id: thread } = await wakeful.call("add_review_comment", { work_item_id: other, body: "x" });
  await wakeful.call("submit_review", { work_item_id: other, outcome: "approve" });
  const open = await atGate();
  const verbs = [
    `comment ${open} --body x`,
    `review approve ${open}`,
    `resolve ${thread}`,
    `reopen ${thread}`,
    `reply ${thread} --body x`,
  ];
  await atGate([
    exec(
      "try",
      shell("x", `${verbs.map((verb) => `wakeful item ${verb} 2>> ${wakeful.root}/refusals`).join("; ")}; true`),
    ),
    gate("end"),
  ]);
  expect(wakeful.read("../refusals").match(/^wakeful: \d+/gm)).toEqual(verbs.map(() => "wakeful: 403"));
});

test("changes asked for away from a gate go back to the node that wrote the file", async () => {
  const log = `${wakeful.root}/visits`;
  const writer = (id) => exec(id, shell("x", `echo ${id} >> ${log}; echo x >> ${id}.txt`));
  const last = exec("last", shell("x", `test -f ${log}.wait || exit 1; until test -f ${log}.go; do sleep 0.05; done`));
  const work_item_id = await atGate([writer("first"), writer("second"), last]);
  const ask = async (file_path, more = {}) => {
    const { id } = await wakeful.call("add_review_comment", { work_item_id, file_path, body: "Redo" });
    const answer = await wakeful.call("submit_review", { work_item_id, outcome: "request_changes", ...more });
    await wakeful.call("resolve_thread", { thread_id: id });
    return answer;
  };
  const atLast = () =>
    reach(wakeful, work_item_id, (item) => item.status === "active" && item.current_node_id === "last");

  wakeful.write(`${log}.wait`, "");
  expect(await ask("second.txt")).toMatchObject({ gate: null, target: "second", action: "retried" });
  await atLast();
  expect(await ask("first.txt", { node: "last" })).toMatchObject({ target: "last", action: "rerun" });
  expect(await ask("first.txt")).toMatchObject({ target: "first", action: "queued" });
  wakeful.write(`${log}.go`, "");
  await reach(wakeful, work_item_id, "completed");
  expect(wakeful.read(log).trim().split("\n")).toEqual(["first", "second", "second", "first", "second"]);
});
