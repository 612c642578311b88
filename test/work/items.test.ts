import { existsSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { git } from "../support/git.js";
import { connectMcp } from "../support/mcp.js";
import { awaitFile } from "../support/sessions.ts";
import { scratch, until } from "../support/wakeful.ts";
import { agent, connectProject, exec, gate, settle, shell, writeHome } from "../support/work.js";
import { refusalOf, workshop } from "./support.ts";

const { wakeful, file, setPolicy } = await workshop();
const create = (filing) => wakeful.call("create_work_item", { title: "A task", ...filing });
const nodesOf = async (work_item_id) => (await wakeful.call("show_work_item", { work_item_id })).chain.nodes;
const writes = (name, text = name) => [exec("n", shell("t", `echo ${text} > ${name}`))];
const held = (name) => [exec("n", shell("t", awaitFile(`$SCRATCH_ROOT/${name}`)))];

describe("filing", () => {
  test.each([
    [{ title: "two\nlines" }, "title"],
    [{ title: "x".repeat(501) }, "title"],
    [{ repo: "/nowhere" }, "repo"],
    [{ chain: "../policy" }, "chain"],
    [{ base_branch: "nope" }, "base_branch"],
    [{ depends_on: ["ffff"] }, "depends_on"],
    [{ skip_nodes: ["nope"] }, "skip_nodes"],
    [{ chain: "quick-task", skip_nodes: ["implementation", "verify"] }, "skip_nodes"],
    [{ budget_usd: -1 }, "budget_usd"],
    [{ node_overrides: { spec: { attempts: 2 } } }, "node_overrides.spec.attempts"],
    [{ node_overrides: { nope: {} } }, "node_overrides"],
    [{ node_overrides: { spec: { effort: "huge" } } }, "node_overrides.spec.effort"],
    [{ node_overrides: { verification: { model: "opus" } } }, "model"],
    [{ attachments: [{ kind: "spec", path: "../home/repos.yaml" }] }, "attachments"],
  ])("%j is refused by its field, and nothing is filed", async (filing, field) => {
    expect(await refusalOf(create(filing))).toMatch(new RegExp(`^422: ${field}: `));
    expect(await wakeful.call("list_work_items")).toEqual([]);
  });

  test("both doors word a refusal alike", async () => {
    const mcp = await connectMcp(wakeful);
    const line = "wakeful: 404: unknown work item";
    expect((await mcp.call("get_work_item", { work_item_id: "ffff" })).error).toBe(line);
    expect(await wakeful.cli(["view", "show", "ffff"])).toMatchObject({ code: 1, stderr: `${line}\n` });
    const { stderr } = await wakeful.cli(["view", "list", "--status", "done"]);
    expect(stderr).toMatch(/^wakeful: 422: status: must be one of paused, /);
    expect((await mcp.call("list_work_items", { status: "done" })).error).toBe(stderr.trim());
  });

  test("the command line's flags reach the stored item", async () => {
    const flags =
      "--policy budget_usd=4 --policy verification.max_attempts=1 --policy deny_tools=grep,glob --budget none --no-auto-gate --skip-nodes plan,plan_approval --node-override spec.effort=low";
    const { id } = await wakeful.json(["item", "create", "Flags", ...flags.split(" ")]);
    expect(await wakeful.json(["view", "show", id])).toMatchObject({
      status: "paused",
      current_node_id: null,
      next_node_id: "spec",
      policy_override: { budget_usd: 4, deny_tools: ["grep", "glob"], paths: { verification: { max_attempts: 1 } } },
      budget_usd: null,
      auto_gate: false,
      skip_nodes: ["plan", "plan_approval"],
      node_overrides: { spec: { effort: "low" } },
    });
    const merged = await wakeful.json(["item", "set-node-override", id, "--node", "spec", "--no-auto-escalate-stuck"]);
    expect(merged.node_overrides).toEqual({ spec: { effort: "low", auto_escalate_stuck: false } });
    expect((await create({ chain: "pull-request" })).repo_warning).toContain("no origin");
    expect((await create({ title: "Flags" })).duplicate_warning).toContain(id.slice(0, 8));
  });

  test("a model that no provider could serve is refused wherever it is named, unless an outside agent gets it", async () => {
    const nodes = (more) => [exec("n", agent("t", more))];
    expect(await refusalOf(file(nodes({ model: "antropic/x" })))).toMatch(/^422: model: .*antropic.*\(n.main.t\)$/);
    await file(nodes({ model: "opus", harness: "claude" }), { autostart: false });
    const item = await file(nodes(), { autostart: false });
    const { stderr } = await wakeful.cli(["item", "set-overrides", item.id, "--escalate-model", "opus"]);
    expect(stderr).toContain("write it as provider/model");
    expect(await refusalOf(item.call("set_node_overrides", { node_id: "n", model: "opus" }))).toMatch(/^422: model/);
  });

  test("a chain is frozen at filing", async () => {
    const item = await file([gate("before")], { autostart: false });
    const { chain } = await item.call("show_work_item");
    writeHome(wakeful, `chains/${chain.id}.yaml`, { nodes: [gate("after")] });
    await item.call("resume_work_item");
    expect((await item.settle()).pending_gate).toBe("before");
  });

  test("an attachment is copied, replaces its node and gate, and is committed at the start", async () => {
    wakeful.write("draft.md", "\uFEFF# Mine\r\nAs filed.\r\n");
    symlinkSync(join(wakeful.home, "repos.yaml"), join(wakeful.project, "link.md"));
    expect(await refusalOf(create({ attachments: [{ kind: "spec", path: "link.md" }] }))).toMatch(/^422/);
    const { id: work_item_id, first_stop } = await create({ attachments: [{ kind: "spec", path: "draft.md" }] });
    expect(first_stop).toBe("plan_approval");
    wakeful.write("draft.md", "# Changed\n");
    const copy = await wakeful.call("get_attachment", { work_item_id, kind: "spec" });
    expect(copy).toMatchObject({ path: "draft.md", title: "Mine", content: "# Mine\nAs filed.\n" });

    await wakeful.call("set_attachments", { work_item_id, drop: ["spec"], plan: "draft.md" });
    expect((await nodesOf(work_item_id)).slice(0, 3).map(({ id }) => id)).toEqual([
      "spec",
      "spec_approval",
      "implementation",
    ]);
    writeHome(wakeful, "chains/look.yaml", { nodes: [gate("g")] });
    await wakeful.call("set_chain", { work_item_id, chain: "look" });
    await wakeful.call("resume_work_item", { work_item_id });
    const { branch, documents } = await settle(wakeful, work_item_id);
    expect(git(wakeful.project, "show", `${branch}:${documents.plan}`)).toBe("# Changed");
  });
});

// Before most items have ended, since it archives them all.
test("old items are archived by themselves", async () => {
  const item = await file(writes("a"));
  await item.settle();
  setPolicy({ archive: { after_days: 1e-9 } });
  await wakeful.call("restart_actor", { name: "work" });
  await item.reach(({ archived_at }) => archived_at);
  setPolicy();
});

describe("starting", () => {
  test("an item runs in its starter's environment, which no refused start replaces, and which is kept privately and only while it is open", async () => {
    const item = await file([gate("g"), exec("n", shell("t", 'test "$FLAVOUR" = mint'))], { autostart: false });
    await wakeful
      .connect({ env: { ...wakeful.env, FLAVOUR: "mint" } })
      .call("resume_work_item", { work_item_id: item.id });
    const kept = join(wakeful.home, "work/environments", item.id);
    await item.settle();
    await until(() => existsSync(`${kept}.rest`) && !existsSync(kept));
    expect(statSync(`${kept}.rest`).mode & 0o777).toBe(0o600);
    expect(await refusalOf(item.call("resume_work_item"))).toMatch(/^409/);
    await item.call("approve_gate");
    expect((await item.settle()).status).toBe("completed");
    expect([kept, `${kept}.rest`].filter(existsSync)).toEqual([]);
  });

  test("commands that are unset or not installed stop the item, and setting them lets a retry through", async () => {
    const setRepo = (fields) => writeHome(wakeful, "repos.yaml", { repos: [{ path: wakeful.project, ...fields }] });
    setRepo({});
    const item = await file([exec("n", { id: "t", kind: "builtin", ref: "wakeful.verify_changed_test_scopes" })]);
    for (const [missing, fields] of [
      ["setup_command", { setup_command: "" }],
      ["test_command", { setup_command: "", test_command: "no-such-pytest -q" }],
      ["no-such-pytest was not found", { setup_command: "", test_command: "" }],
    ]) {
      expect((await item.settle()).stop).toMatchObject({ kind: "config", reason: expect.stringContaining(missing) });
      setRepo(fields);
      await item.call("retry_work_item");
    }
    expect((await item.settle()).status).toBe("completed");
  });

  test("starts beyond max_concurrent queue, and are served oldest first, also after a crash", async () => {
    setPolicy({ max_concurrent: 1 });
    const items = [];
    for (let index = 0; index < 4; index++) items.push(await file(held("go"), { autostart: false }));
    const [first, second, third, fourth] = items;
    await first.call("resume_work_item");
    expect(await third.call("resume_work_item")).toMatchObject({ status: "queued", slots: { busy: 1, limit: 1 } });
    await fourth.call("resume_work_item");
    await second.call("resume_work_item");
    await fourth.call("pause_work_item");
    await wakeful.kill("daemon");
    wakeful.write("../go", "");
    await second.settle();
    const order = (await wakeful.events("work_item_completed")).slice(-3).map((event) => event.work_item_id);
    expect(order).toEqual([first.id, third.id, second.id]);
    expect((await fourth.call("get_work_item")).status).toBe("paused");
    setPolicy();
  });

  test("starts that come at once never share a slot", async () => {
    setPolicy({ max_concurrent: 2 });
    const items = [];
    for (let index = 0; index < 6; index++) items.push(await file(held("later"), { autostart: false }));
    const started = await Promise.all(items.map((item) => item.call("resume_work_item")));
    expect(started.filter(({ status }) => status === "active")).toHaveLength(2);
    wakeful.write("../later", "");
    await Promise.all(items.map((item) => item.reach("completed")));
    setPolicy();
  });
});

describe.concurrent("dependencies", () => {
  test("a dependent item waits, builds on its dependencies, and owns only its own change", async () => {
    const [a, b] = [await file(writes("a"), { autostart: false }), await file(writes("b"))];
    const both = await file([exec("n", shell("t", "cat a b > c"))], { depends_on: [a.id.slice(0, 8), b.id] });
    await b.settle();
    expect(await both.call("get_work_item")).toMatchObject({
      status: "blocked",
      waiting_on: [{ id: a.id, status: "paused" }],
    });
    await a.call("resume_work_item");
    const { base_sha, branch } = await both.reach("completed");
    expect(git(wakeful.project, "diff", "--name-only", base_sha, branch)).toBe("c");
    expect(git(wakeful.project, "show", `${branch}:c`)).toBe("a\nb");
  });

  test("what was changed by hand at the last gate, or left by a task cut short, is part of the finished branch", async () => {
    const byHand = await file([gate("g")]);
    wakeful.write(join((await byHand.settle()).worktree_path, "a"), "by hand\n");
    const cutShort = await file([exec("n", shell("t", "echo half > b; touch $SCRATCH_ROOT/half; sleep 600"))]);
    const next = await file([exec("n", shell("t", "cat a b > c")), gate("g")], {
      depends_on: [byHand.id, cutShort.id],
    });
    await byHand.call("compare_changes");
    await byHand.call("approve_gate");
    await until(() => wakeful.read("../half") !== undefined);
    await cutShort.call("complete_work_item", { reason: "Enough" });
    const { branch } = await next.reach(({ pending_gate }) => pending_gate);
    expect(git(wakeful.project, "show", `${branch}:c`)).toBe("by hand\nhalf");
    expect((await cutShort.settle()).merge_command).toContain("wakeful item merge");

    await byHand.call("abandon_work_item");
    expect((await next.call("retry_work_item")).pending_gate).toBe("g");
  });

  test("dependencies that conflict stop it, until one is dropped", async () => {
    const depends_on = [(await file(writes("same", "one"))).id, (await file(writes("same", "two"))).id];
    const item = await file(writes("c"), { depends_on });
    expect((await item.reach("needs_human")).stop.kind).toBe("conflict");
    await item.call("unblock_work_item", { dependency: depends_on[0] });
    await item.call("retry_work_item");
    await item.reach("completed");
  });

  test("an abandoned dependency withdraws the start until it is dropped", async () => {
    const lost = await file(writes("a"), { autostart: false });
    const item = await file(writes("c"), { depends_on: [lost.id] });
    await lost.call("cancel_work_item", { reason: "No" });
    await item.reach("paused");
    expect(await refusalOf(item.call("resume_work_item"))).toMatch(/^409.*wakeful item unblock/);
    expect(await refusalOf(item.call("unblock_work_item", { dependency: item.id }))).toMatch(/^409/);
    expect(await item.call("unblock_work_item")).toEqual({ id: item.id, dropped: [lost.id], waiting_on: [] });
    await item.call("resume_work_item");
    await item.reach("completed");
  });
});

describe.concurrent("tidying", () => {
  const listed = async ({ id }, filter) =>
    (await wakeful.call("list_work_items", filter)).some((each) => each.id === id);

  test("abandoning needs a yes, and deletes the worktree and the branch", async () => {
    const item = await file([...writes("a"), gate("g")]);
    const { worktree_path, branch } = await item.settle();
    expect((await wakeful.cli(["item", "abandon", item.id])).stderr).toContain("--yes");
    await wakeful.json(["item", "abandon", "--yes"], { cwd: worktree_path });
    expect([existsSync(worktree_path), git(wakeful.project, "branch", "--list", branch)]).toEqual([false, ""]);
    expect([await listed(item, {}), await listed(item, { include_abandoned: true })]).toEqual([false, true]);
  });

  test("archiving previews first, loses no work, and can be undone", async () => {
    const item = await file(writes("a"));
    const { worktree_path, branch } = await item.settle();
    wakeful.write(join(worktree_path, "by-hand"), "mine");
    expect((await item.call("archive_work_item")).archived).toBe(false);
    expect(await item.call("archive_work_item", { yes: true })).toMatchObject({ archived: true, branch_kept: true });
    expect([existsSync(worktree_path), await listed(item, {})]).toEqual([false, false]);
    expect(git(wakeful.project, "show", `${branch}:by-hand`)).toBe("mine");
    expect(existsSync(join(wakeful.home, "work", item.id))).toBe(false);
    await item.call("restore_work_item");
    expect(await listed(item, {})).toBe(true);
  });
});

test("no worktree is made among the person's own files", async () => {
  const inside = scratch({ home: "project/.wakeful" });
  connectProject(inside);
  const filing = () => refusalOf(inside.call("create_work_item", { title: "A task" }));
  expect(await filing()).toMatch(/^422: repo: .*lies inside/);
  inside.write(".gitignore", ".wakeful/\n");
  expect(await filing()).toBe("accepted");
});

test("a hook turns a gate into a notification", async () => {
  wakeful.configure('[[hooks]]\non = "work_item_needs_human"\ncommand = "cat > ../told"\n');
  await wakeful.call("reload_config");
  const item = await file([gate("g")]);
  await until(() => wakeful.read("../told")?.includes(`wakeful item approve ${item.id.slice(0, 8)}`));
});
