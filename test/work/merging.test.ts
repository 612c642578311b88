// From where an item starts, what its worktree gets, and how its change reaches the base branch.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { commit, git, makeRepo, writeFiles } from "../support/git.js";
import { agent, exec, gate, inTurn, report, shell, taskOf, writeDocument, writeHome } from "../support/work.js";
import { refusalOf, workshop } from "./support.ts";

const { wakeful, file } = await workshop();
let repos = 0;

function connect({ files = { a: "a\n", b: "b\n" }, origin = false, ...fields } = {}) {
  const repo = makeRepo(join(wakeful.root, `repo${repos++}`), files, { origin });
  writeHome(wakeful, "repos.yaml", { repos: [{ path: repo, setup_command: "", test_command: "", ...fields }] });
  return repo;
}

const task = (line) => exec("build", shell("t", line));
const changed = async (item) => (await item.call("compare_changes")).files.map(({ path }) => path);

async function completed(repo) {
  const nodes = [
    exec("spec", agent("t", { produces: "spec" })),
    exec("build", [agent("code"), shell("t", "echo new > a")]),
  ];
  const script = (request) =>
    inTurn(
      request,
      taskOf(request).startsWith("spec")
        ? [writeDocument(request, "# Zebra\n"), report()]
        : [report({ summary: "It is new." })],
    );
  const item = await file(nodes, { repo, script });
  return { ...(await item.settle()), ...item };
}

test("a squash adds one commit with the change alone, beside uncommitted work, and tidies up", async () => {
  const repo = connect();
  const item = await completed(repo);
  const before = commit(repo, { later: "x\n" });
  writeFiles(repo, { b: "staged\n", draft: "mine\n" });
  git(repo, "add", "b");
  const { kept_in } = await wakeful.json(["item", "merge", item.id, "--squash"]);

  expect(git(repo, "log", "--format=%B", "--name-only", `${before}..main`)).toBe(`${item.title}\n\nIt is new.\n\n\na`);
  expect(git(repo, "status", "--short")).toBe("M  b\n?? draft");
  expect([git(repo, "for-each-ref", "--format=%(refname)"), existsSync(item.worktree_path)]).toEqual([
    "refs/heads/main",
    false,
  ]);
  expect(wakeful.read(join(kept_in, item.documents.spec))).toBe("# Zebra\n");
  expect((await wakeful.call("search", { q: "zebra" })).results).toHaveLength(1);
  expect(await changed(item)).toEqual([item.documents.spec, "a"]);

  const merged = git(repo, "rev-parse", "main");
  expect((await item.call("merge_work_item")).commit).toBe(merged);
  git(repo, "reset", "--quiet", "--hard", before);
  expect(await refusalOf(item.call("merge_work_item"))).toContain(`${merged.slice(0, 8)}, which main no longer has`);
});

test("a repeated merge finishes tidying up, unless the branch has gained a commit", async () => {
  const repo = connect({ keep_documents: true });
  const item = await completed(repo);
  const [head, other] = [git(repo, "rev-parse", item.branch), `${repo}-other`];
  git(repo, "worktree", "add", "--force", other, item.branch);
  const isKept = async () => (await item.call("merge_work_item", { squash: true })).branch_kept;
  expect(await isKept()).toBe(true);

  commit(other, { more: "mine\n" });
  git(repo, "worktree", "remove", other);
  expect(await isKept()).toBe(true);

  git(repo, "branch", "--force", item.branch, head);
  expect([await isKept(), git(repo, "for-each-ref", "--format=%(refname)")]).toEqual([false, "refs/heads/main"]);
});

test("a merge is refused, changing nothing, on a conflict or with work in the way; documents go along if asked", async () => {
  const repo = connect({ keep_documents: true });
  const item = await completed(repo);
  const start = git(repo, "rev-parse", "main");
  const refusal = () => refusalOf(item.call("merge_work_item"));
  writeFiles(item.worktree_path, { stray: "x" });
  expect(await refusal()).toMatch(/^409: .*stray changed after it completed/);
  writeFiles(item.worktree_path, { stray: null });
  writeFiles(repo, { a: "mine\n" });
  expect(await refusal()).toMatch(/^409: .*would be overwritten/s);
  expect([git(repo, "rev-parse", "main"), wakeful.read(join(repo, "a"))]).toEqual([start, "mine\n"]);
  commit(repo, {});
  expect(await refusal()).toMatch(/^409: .*conflicts with main in a; run git merge main in \/.*worktrees/);

  git(repo, "switch", "--quiet", "--create", "other");
  git(repo, "branch", "--force", "main", start);
  await item.call("merge_work_item");
  expect(git(repo, "diff", "--name-only", start, "main").split("\n")).toEqual([item.documents.spec, "a"]);
});

test("an item is merged after the one that it builds on", async () => {
  const repo = connect();
  const first = await completed(repo);
  const second = await file([task("echo newer > a")], { repo, depends_on: [first.id] });
  await second.reach("completed");
  expect(await refusalOf(second.call("merge_work_item"))).toContain(`item merge ${first.id.slice(0, 8)}`);
  for (const item of [first, second]) await item.call("merge_work_item", { squash: true });
  expect([git(repo, "ls-files"), git(repo, "show", "main:a")]).toEqual(["a\nb", "newer"]);
});

test("without a squash the documents stay out of the history too, also those of an item that it builds on", async () => {
  const repo = connect();
  const first = await completed(repo);
  const second = await file([task("echo newer > a")], { repo, depends_on: [first.id] });
  await second.reach("completed");
  const { kept_in, branch_kept } = await wakeful.json(["item", "merge", first.id]);
  await second.call("merge_work_item");
  expect(git(repo, "log", "--no-merges", "--topo-order", "--format=", "--name-only", "--all")).toBe("a\na\na\nb");
  expect([branch_kept, wakeful.read(join(kept_in, first.documents.spec))]).toEqual([false, "# Zebra\n"]);
  expect([await changed(second), git(repo, "show", "main:a")]).toEqual([["a"], "newer"]);
});

test("an item starts from origin's real default, on the remote that the branch tracks, and says so", async () => {
  const repo = connect({ origin: true });
  git(repo, "switch", "--quiet", "--create", "develop");
  git(repo, "push", "--quiet", "origin", "develop");
  git(`${repo}.git`, "symbolic-ref", "HEAD", "refs/heads/develop");
  git(repo, "init", "--quiet", "--bare", `${repo}-upstream`);
  git(repo, "remote", "add", "upstream", `${repo}-upstream`);
  const newest = commit(repo, { upstream: "x" });
  git(repo, "push", "--quiet", "--set-upstream", "upstream", "develop");
  commit(repo, { unpushed: "x" });
  const item = await file([task("true")], { repo });
  expect((await item.settle()).base_sha).toBe(newest);
  expect((await wakeful.cli(["view", "show", item.id])).stdout).toMatch(/from upstream\/develop.*without 1 commit/s);
});

test.each(["rebase", "merge"])("after a %s by hand, the diff has the item's own changes alone", async (verb) => {
  const repo = connect();
  const item = await file([task("echo x > own"), gate("g")], { repo });
  const { worktree_path, branch } = await item.settle();
  commit(repo, { theirs: "x" });
  git(worktree_path, verb, "--quiet", "main");
  expect(await changed(item)).toEqual(["own"]);
  await item.call("skip_work_item");
  git(repo, "merge", "--quiet", branch);
  expect(await changed(item)).toEqual(["own"]);
});

test("a worktree gets the included files and git-crypt's key, also beside a branch named wakeful", async () => {
  const files = {
    ".gitignore": ".env\nother\n",
    ".worktreeinclude": ".env\nloose\n",
    ".gitattributes": "a filter=crypt",
    a: "a",
  };
  const repo = connect({ files, setup_command: 'test -e "$WAKEFUL_REPO_PATH/other"' });
  writeFiles(repo, { ".env": "KEY=1", other: "x", loose: "x", ".git/git-crypt/keys/default": "key" });
  const filter = "test -e $(git rev-parse --git-dir)/git-crypt/keys/default && cat";
  for (const [key, value] of Object.entries({ smudge: filter, clean: filter, required: "true" }))
    git(repo, "config", `filter.crypt.${key}`, value);
  git(repo, "branch", "wakeful");
  const item = await file([task("test -e .env -a ! -e other -a ! -e loose")], { repo });
  expect([(await item.settle()).status, await changed(item)]).toEqual(["completed", []]);
});
