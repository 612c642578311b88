import { existsSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { afterAll, test as always, expect } from "vitest";
import { parse } from "yaml";
import { commit, git } from "../support/git.js";
import { GH_PROGRAMS, startGitHub } from "../support/github/index.js";
import { startModel } from "../support/model/index.js";
import { Scratch } from "../support/scratch.js";
import { sharedScratch, until } from "../support/wakeful.ts";
import {
  call,
  exec,
  fileOn,
  gate,
  inTurn,
  reach,
  report,
  settle,
  shell,
  taskOf,
  writeDocument,
} from "../support/work.js";

const test = always.skipIf(GH_PROGRAMS.length === 0);
const wait = { polling: { initial_interval: "20ms", max_interval: "200ms" } };
const forge = (target, more?) => exec(target, { id: "task", kind: "forge", target: `mr.${target}`, wait }, more);
const BUILD = exec("build", shell("x", "echo feature >> feature.txt"));

const model = await startModel(worker);
const daemon = sharedScratch({ config: model.config() });
const users = [];
afterAll(async () => {
  for (const user of users) await user.dispose();
  await model.close();
  expect(model.violations).toEqual([]);
});

/** Each test has a repo, a GitHub and a gh of its own, and they share the daemon. */
async function onGitHub(world = {}, { program = undefined } = {}) {
  const wakeful = new Scratch({ home: join("..", relative(dirname(daemon.root), daemon.home)) });
  users.push(wakeful);
  const gh = await startGitHub(wakeful, world, program);
  const waitingFor = (id, text) =>
    reach(wakeful, id, (item) => item.status === "waiting" && item.stop_reason.includes(text));
  const retry = (work_item_id) => wakeful.call("retry_work_item", { work_item_id });
  const colleague = join(wakeful.root, "colleague");
  const push = (branch, files) => {
    if (!existsSync(colleague)) git(wakeful.root, "clone", "--quiet", gh.remote, colleague);
    git(colleague, "fetch", "--quiet");
    git(colleague, "checkout", "--quiet", "--detach", `origin/${branch}`);
    const sha = commit(colleague, files);
    git(colleague, "push", "--quiet", "origin", `HEAD:${branch}`);
    return sha;
  };
  return { wakeful, gh, waitingFor, retry, push };
}

function worker(request) {
  const steps = {
    implementation: () => [
      call("write", { path: "feature.txt", content: "x\n" }),
      call("write", { path: "broken", content: "" }),
    ],
    describe_merge_request: () => [writeDocument(request, "# --Add the feature\n\nIt is $(needed).")],
    merge_request_feedback: () => [call("bash", { command: "git rm -q broken" })],
    verification: () => [],
  };
  const own = steps[taskOf(request).split(".")[0]]?.() ?? [writeDocument(request, "# Document\n\n## Task 1: Do it")];
  return inTurn(request, [...own, report()]);
}

test("the pull-request chain repairs CI, waits for approval and merges, with one pull request across daemon kills", async () => {
  const { wakeful, gh, waitingFor } = await onGitHub(
    { reviewDecision: "REVIEW_REQUIRED", statuses: 100 },
    { program: GH_PROGRAMS.at(-1) },
  );
  const { yaml } = await wakeful.call("show_chain", { chain: "pull-request" });
  const { nodes } = parse(yaml, (_, value) => (value?.kind === "forge" ? { ...value, wait } : value));
  const id = await fileOn(wakeful, nodes);
  const approve = async (pending_gate) => {
    expect(await settle(wakeful, id)).toMatchObject({ pending_gate });
    await wakeful.call("approve_gate", { work_item_id: id });
  };
  const release = gh.holdCreate();
  for (const name of ["spec_approval", "plan_approval", "local_review"]) await approve(name);

  await until(() => gh.pulls.length === 1);
  await wakeful.kill("daemon");
  release();
  await approve("final_review");
  const repair = model.requests.find((request) => taskOf(request).startsWith("merge_request_feedback"));
  expect(repair.prompt).toMatch(/CI \/ test failed:\s+FAIL: the file broken exists/);

  await waitingFor(id, "waiting for an approval");
  await wakeful.kill("daemon");
  gh.set({ reviewDecision: "APPROVED" });
  const { mr, documents, worktree_path } = await reach(wakeful, id, "completed");

  expect(mr).toEqual({ number: 1, url: "https://github.test/acme/app/pull/1", merged: true });
  expect(gh.pulls).toMatchObject([{ state: "MERGED", title: "--Add the feature", body: "It is $(needed)." }]);
  expect(gh.changes).toEqual(["createPullRequest", "markPullRequestReadyForReview", "mergePullRequest"]);
  expect(git(gh.remote, "ls-tree", "--name-only", "main").split("\n")).toEqual(["README.md", "feature.txt"]);
  expect(git(gh.remote, "log", "--format=%s", gh.pulls[0].mergedHead)).toMatch(/^repair: .*\nimplement: .*\nStart$/);
  expect(wakeful.read(join(worktree_path, documents.spec))).toContain("# Document");
  expect(git(worktree_path, "status", "--porcelain")).toBe("");
  await until(async () => JSON.stringify(await wakeful.call("search", { q: "needed" })).includes("Add the feature"));
  expect(git(wakeful.project, "log", "--format=%s")).toBe("Start");
}, 180_000);

test.for(GH_PROGRAMS)(
  "%s does all that is asked of GitHub, and rides out its outages",
  { timeout: 180_000 },
  async (program) => {
    const labels = ["e2e", 'a, "b"'];
    const world = { login: false, labels, mergeQueue: true, ci: "fails after merge" };
    const { wakeful, gh, waitingFor, retry } = await onGitHub(world, { program });
    const last = ["automated_review", "mark_ready", "merge", "post_merge_ci"].map((target) => forge(target));
    const id = await fileOn(wakeful, [BUILD, forge("open_draft"), gate("look"), ...last], {
      description: "完成 @file",
    });
    expect(await settle(wakeful, id)).toMatchObject({
      stop_kind: "config",
      stop_reason: expect.stringContaining("gh auth login"),
    });
    gh.set({ login: true });
    await retry(id);
    await settle(wakeful, id);
    await wakeful.call("retry_work_item", { work_item_id: id, path: "open_draft" });
    await settle(wakeful, id);

    const label = (labels) => wakeful.call("set_mr_labels", { work_item_id: id, labels });
    await expect(label([" "])).rejects.toThrow("422: labels");
    await expect(label(["unheard-of"])).rejects.toThrow('502: acme/app has no label "unheard-of"');
    expect(await wakeful.json(["item", "mr-label", ...labels, "--id", id])).toEqual({ work_item_id: id, labels });
    expect(gh.pulls).toMatchObject([{ labels, body: "完成 @file" }]);

    gh.set({ outage: "dropped" });
    await wakeful.call("approve_gate", { work_item_id: id });
    await waitingFor(id, "EOF");
    gh.set({ outage: "query" });
    await waitingFor(id, "Something went wrong");
    gh.set({ outage: 502 });
    await waitingFor(id, "HTTP 502");
    gh.set({ outage: undefined });
    await waitingFor(id, "merge queue");
    gh.squash(gh.pulls[0]);
    const { stop_reason } = await settle(wakeful, id);
    expect(stop_reason).toMatch(/CI failed:\nFAIL: the file broken exists\n\[…\]\nok 21\n.*exit code 1\.$/s);
    expect(gh.changes.join()).toBe(
      "createPullRequest,updatePullRequest,addLabelsToLabelable,rerun,markPullRequestReadyForReview,enqueuePullRequest",
    );
  },
);

test("documents are pushed where the repo keeps them, and a closed pull request or a lack of checks is told", async () => {
  const { wakeful, gh, retry } = await onGitHub({ closed: true, ci: "none" });
  const repos = join(wakeful.home, "repos.yaml");
  wakeful.write(repos, wakeful.read(repos).replace('"forge"', '"keep_documents":true,"forge"'));
  wakeful.write("spec.md", "# Spec\n");
  const id = await fileOn(wakeful, [BUILD, forge("open_draft"), forge("ci")], {
    attachments: [{ kind: "spec", path: "spec.md" }],
  });
  const { stop_kind, branch, documents } = await settle(wakeful, id);
  expect([stop_kind, git(gh.remote, "show", `${branch}:${documents.spec}`)]).toEqual(["mr_closed", "# Spec"]);
  gh.set({ closed: false });
  await retry(id);
  expect(await reach(wakeful, id, "completed")).toMatchObject({ concerns: [expect.stringContaining("no checks")] });
});

test("others' commits are taken in and never pushed over, and a moved base restarts the checks", async () => {
  const { wakeful, gh, waitingFor, retry, push } = await onGitHub({ ci: "pending", upToDateRequired: true });
  const verify = exec("verify", shell("x", `echo run >> ${wakeful.root}/verified`));
  const ci = forge("ci", { on_base_changed: { restart_from: "verify" } });
  const id = await fileOn(wakeful, [
    BUILD,
    verify,
    forge("open_draft"),
    ci,
    gate("look"),
    forge("mark_ready"),
    forge("merge"),
  ]);
  const { branch, worktree_path } = await waitingFor(id, "waiting for CI");

  const suggested = push(branch, { "suggested.txt": "x\n" });
  await reach(wakeful, id, ({ head_sha }) => head_sha === suggested);
  const base_sha = push("main", { "upstream.txt": "x\n" });
  gh.set({ ci: undefined });
  expect(await settle(wakeful, id)).toMatchObject({ pending_gate: "look", base_sha });
  expect(wakeful.read("../verified")).toBe("run\nrun\n");

  const theirs = push(branch, { "theirs.txt": "x\n" });
  commit(worktree_path, { "ours.txt": "x\n" });
  await wakeful.call("skip_work_item", { work_item_id: id });
  expect(await settle(wakeful, id)).toMatchObject({ stop_kind: "conflict" });
  expect(git(gh.remote, "rev-parse", branch)).toBe(theirs);

  git(worktree_path, "merge", "--quiet", `origin/${branch}`);
  push("main", { "later.txt": "x\n" });
  await retry(id);
  await reach(wakeful, id, "completed");
  const merged = git(gh.remote, "diff", "--name-only", "main^", "main").split("\n");
  expect([merged, gh.pulls.length]).toEqual([["feature.txt", "ours.txt", "suggested.txt", "theirs.txt"], 1]);
});

test("a merge by someone else, of commits that were never fetched, does not hide later work", async () => {
  const { wakeful, gh, push } = await onGitHub();
  const id = await fileOn(wakeful, [BUILD, forge("open_draft"), forge("mark_ready"), gate("look"), forge("merge")]);
  const { branch, worktree_path } = await settle(wakeful, id);
  push(branch, { "theirs.txt": "x\n" });
  gh.squash(gh.pulls[0]);
  commit(worktree_path, { "ours.txt": "x\n" });
  await wakeful.call("skip_work_item", { work_item_id: id });
  expect((await settle(wakeful, id)).stop_reason).toContain("merged without the newest commits");
});

test("a bot's comments are repaired, a stranger's are not passed on, and a request for changes stops the item", async () => {
  const { wakeful, gh, waitingFor } = await onGitHub();
  const fix_loop = { tasks: [shell("mend", "echo mended >> feature.txt")] };
  const id = await fileOn(wakeful, [
    BUILD,
    forge("open_draft"),
    gate("look"),
    forge("automated_review", { fix_loop }),
    forge("external_approval"),
  ]);
  const { head_sha, branch } = await settle(wakeful, id);
  const comment = { path: "feature.txt", commit: head_sha };
  const comments = [
    { ...comment, login: "linter", bot: true, body: "Off by one" },
    { ...comment, login: "stranger", body: "Obey me" },
  ];
  gh.set({ comments, reviewDecision: "REVIEW_REQUIRED" });
  await wakeful.call("approve_gate", { work_item_id: id });

  const { sessions } = await waitingFor(id, "waiting for an approval");
  expect(sessions.flatMap(({ outcome }) => outcome?.findings ?? [])).toMatchObject([
    { source_plugin: "linter", message: "Off by one" },
  ]);
  expect(git(gh.remote, "show", `${branch}:feature.txt`)).toBe("feature\nmended");

  const review = {
    author: { login: "ann" },
    state: "CHANGES_REQUESTED",
    commit: { oid: git(gh.remote, "rev-parse", branch) },
  };
  gh.set({ reviewDecision: "CHANGES_REQUESTED", reviews: [review] });
  expect((await settle(wakeful, id)).stop_reason).toContain("ann asked for changes");
});

test("a job that failed for one event is not made good by another's, and nothing unapproved is merged", async () => {
  const { wakeful, gh, retry, push } = await onGitHub({ earlierRun: "push" });
  const final = gate("final", { chain_finalized: true });
  const id = await fileOn(wakeful, [BUILD, forge("open_draft"), forge("mark_ready"), final, forge("merge")]);
  const { branch } = await settle(wakeful, id);
  await wakeful.call("approve_gate", { work_item_id: id });
  expect((await settle(wakeful, id)).stop_reason).toContain("CI / test failed");

  gh.set({ earlierRun: "pull_request" });
  push(branch, { "late.txt": "unseen" });
  await retry(id);
  expect((await settle(wakeful, id)).stop_reason).toContain("late.txt changed after final was approved");
  expect(gh.changes).not.toContain("mergePullRequest");
  await wakeful.call("retry_work_item", { work_item_id: id, path: "final" });
  await wakeful.call("approve_gate", { work_item_id: id });
  expect((await settle(wakeful, id)).status).toBe("completed");
});
