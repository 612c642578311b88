// Whatever is done to a worktree, its branch or its repository, the only copy of a change is never lost.

import { existsSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { commit, git, makeRepo, writeFiles } from "../support/git.js";
import { scratch, until } from "../support/wakeful.ts";
import {
  agent,
  call,
  connectProject,
  exec,
  fileOn,
  gate,
  inTurn,
  report,
  settle,
  shell,
  writeHome,
} from "../support/work.js";
import { refusalOf, withAgent, workshop } from "./support.ts";

const GIT = "git -c user.name=Task -c user.email=task@example.com";

const { wakeful, file } = await workshop({ files: { ".gitignore": "*.local\nnode_modules\n", "a.txt": "a\n" } });
const { project } = wakeful;
const library = makeRepo(join(wakeful.root, "library"), { "lib.txt": "one\n" });
git(project, "-c", "protocol.file.allow=always", "submodule", "add", "--quiet", library, "lib");
commit(project, {});

wakeful.write("../user/.gitconfig", '[protocol "file"]\nallow = always\n');

const task = (line) => exec("build", shell("t", line));
const changed = async (item) => (await item.call("compare_changes")).files.map(({ path }) => path);

test.each([
  ["edited", "echo two >> lib/lib.txt"],
  ["committed", `echo two >> lib/lib.txt; ${GIT} -C lib commit -qam Two`],
])("what a task %s in a submodule is in the diff, and outlives the worktree", async (_, line) => {
  const item = await file([task(line), gate("g")]);
  const { worktree_path, branch, concerns } = await item.settle();
  expect(concerns).toEqual([expect.stringMatching(/submodule lib .* no remote has/)]);
  writeFiles(worktree_path, { "lib/new.txt": "by hand\n" });
  expect(await refusalOf(item.call("approve_gate"))).toMatch(/^409: changed since it was shown: lib\/new.txt;/);
  const { stdout } = await wakeful.cli(["view", "diff", item.id]);
  expect(stdout).toMatch(/\+\+\+ b\/lib\/lib.txt\n.*\n one\n\+two\n.*\+by hand/s);

  await item.call("skip_work_item");
  await item.call("archive_work_item", { yes: true });
  expect(await changed(item)).toEqual(["lib/lib.txt", "lib/new.txt"]);
  const recorded = git(project, "rev-parse", `${branch}:lib`);
  expect(git(join(project, "lib"), "show", `${recorded}:lib.txt`, `${recorded}:new.txt`)).toBe("one\ntwo\nby hand");
  expect(git(project, "fsck", "--no-dangling")).toBe("");
});

test("a worktree that is made again has the item's commits in its submodule", async () => {
  const item = await file([
    task("echo two >> lib/lib.txt"),
    gate("g"),
    exec("after", shell("t", "grep two lib/lib.txt")),
  ]);
  git(project, "worktree", "remove", "--force", (await item.settle()).worktree_path);
  await item.call("approve_gate");
  expect((await item.settle()).status).toBe("completed");
});

test("a nested repository's files are on the branch, and archiving keeps its history and ignored files", async () => {
  const nested = `git init -q tool; cd tool; echo draft > t; git add t; ${GIT} commit -qm Draft; echo final > t`;
  const item = await file([task(`mkdir node_modules; echo x > node_modules/x; echo key > a.local; ${nested}`)]);
  const { branch, worktree_path } = await item.settle();
  expect([await changed(item), git(project, "show", `${branch}:tool/t`)]).toEqual([["tool/t"], "final"]);

  const { stdout } = await wakeful.cli(["item", "archive", item.id, "--yes"]);
  const kept = /kept in (\S+)/.exec(stdout)[1];
  expect([existsSync(worktree_path), readdirSync(kept).sort()]).toEqual([false, ["a.local", "tool"]]);
  expect(git(join(kept, "tool"), "show", "HEAD:t")).toBe("draft");
});

test.each(["archive", "merge", "archive, with its folder deleted,"])(
  "%s keeps commits that only a reflog holds, and versions that are only staged",
  async (how) => {
    const item = await file([task(`echo x > ${how.length}.txt`)]);
    const { worktree_path } = await item.settle();
    for (const folder of [worktree_path, join(worktree_path, "lib")]) {
      commit(folder, { undone: "undone\n" });
      git(folder, "reset", "--quiet", "--hard", "HEAD~");
    }
    writeFiles(worktree_path, { "a.txt": "only staged\n" });
    git(worktree_path, "add", "a.txt");
    writeFiles(worktree_path, { "a.txt": "a\n" });
    if (how.includes("deleted")) rmSync(worktree_path, { recursive: true });
    const verb = how === "merge" ? ["merge", item.id, "--squash"] : ["archive", item.id, "--yes"];
    const kept = /kept in (\S+)/.exec((await wakeful.cli(["item", ...verb])).stdout)[1];

    // A clone of main has nothing of the item's to lean on.
    const clone = join(wakeful.root, item.id);
    git(project, "clone", "--quiet", "--no-local", "--single-branch", ".", clone);
    git(clone, "fetch", "--quiet", join(kept, "dropped-commits.bundle"), "refs/*:refs/heads/*");
    expect(
      git(clone, "log", "--all", "-p")
        .match(/^\+(undone|only staged)$/gm)
        .sort(),
    ).toEqual(["+only staged", "+undone"]);
    expect(git(kept, "--git-dir=.git-modules/lib", "--work-tree=.", "log", "--reflog", "-p")).toContain("+undone");
    expect(git(project, "log", "--all", "-p")).not.toMatch(/undone|only staged/);
  },
);

test("files that git cannot see in a submodule stop the item, and stay", async () => {
  const item = await file([task("rm -rf lib; mkdir lib; echo mine > lib/new.txt")]);
  const { stop_reason, worktree_path } = await item.settle();
  expect(stop_reason).toContain("a submodule that is not checked out");
  expect(await refusalOf(item.call("complete_work_item", { reason: "Done" }))).toMatch(/^409: .*cannot be put/);
  await item.call("cancel_work_item", { reason: "No" });
  expect(await refusalOf(item.call("archive_work_item", { yes: true }))).toMatch(/^409: archiving could lose/);
  expect(readFileSync(join(worktree_path, "lib/new.txt"), "utf8")).toBe("mine\n");
});

test("a file whose name is not UTF-8 is on the branch", async () => {
  const item = await file([task("echo x > $(printf 'caf\\351')"), gate("g")]);
  const { worktree_path, branch } = await item.settle();
  writeFileSync(Buffer.from(`${worktree_path}/caf\xe9`, "latin1"), "y\n");
  await item.call("complete_work_item", { reason: "Done" });
  expect(git(project, "diff", "main", branch)).toMatch(/"b\/caf\\351".*\+y$/s);
});

test.each([
  ["the last node", []],
  ["another node", [exec("after", shell("t", "test -e made"))]],
])("a worktree and branch deleted at a gate are made again, before %s", async (_, rest) => {
  const item = await file([task("echo work > made"), gate("g"), ...rest]);
  const { worktree_path, branch } = await item.settle();
  git(project, "worktree", "remove", "--force", worktree_path);
  git(project, "branch", "-D", branch);
  expect(await changed(item)).toEqual(["made"]);
  await item.call("approve_gate");
  expect([(await item.settle()).status, git(project, "show", `${branch}:made`)]).toEqual(["completed", "work"]);
});

test("an item whose branch was reset to its base does not complete until its work is back", async () => {
  const item = await file([task("echo undone > made"), gate("g")]);
  const { worktree_path, branch, head_sha } = await item.settle();
  git(worktree_path, "reset", "--hard", "main");
  await item.call("compare_changes");
  for (const verb of ["approve_gate", "skip_work_item"])
    expect(await refusalOf(item.call(verb))).toContain(`git reset --keep ${head_sha}`);
  git(worktree_path, "reset", "--keep", head_sha);
  await item.call("skip_work_item");
  expect([(await item.settle()).status, git(project, "show", `${branch}:made`)]).toEqual(["completed", "undone"]);
});

test("a worktree that was deleted under its task is not committed as the deletion of every file", async () => {
  const item = await file([task("rm -rf $PWD; mkdir $PWD; echo late > $PWD/late")]);
  const { stop_reason, worktree_path, branch } = await item.settle();
  expect(stop_reason).toContain("no longer a git worktree");
  await item.call("retry_work_item");
  expect((await item.settle()).stop_reason).toContain("move it away");
  expect([readdirSync(worktree_path), git(project, "diff", "main", branch)]).toEqual([["late"], ""]);
});

test("abandoning first names what it would delete", async () => {
  const item = await file([task("echo work > made")]);
  await item.settle();
  expect((await wakeful.cli(["item", "abandon", item.id])).stderr).toContain("its changes to 1 file (made)");
});

test("the worktree of a repository that was renamed is not archived, until that is back", async () => {
  const own = scratch();
  connectProject(own);
  const work_item_id = await fileOn(own, [task("true")]);
  const { worktree_path, branch } = await settle(own, work_item_id);
  writeFiles(worktree_path, { draft: "mine" });
  const client = own.connect({ cwd: own.root });
  renameSync(own.project, `${own.project}-new`);
  writeFiles(own.home, { "policy.yaml": "archive: {after_days: 0.000000001}" });
  await client.call("restart_actor", { name: "work" });
  await until(() => own.read("../home/logs/daemon.log").includes("cannot archive"));
  expect(await refusalOf(client.call("archive_work_item", { work_item_id, yes: true }))).toMatch(/^409.*move it back/);

  renameSync(`${own.project}-new`, own.project);
  await client.call("archive_work_item", { work_item_id, yes: true });
  expect(git(own.project, "show", `${branch}:draft`)).toBe("mine");
});

test("an item whose branch and commits are both gone does not complete", async () => {
  const item = await file([task("echo only here > lost"), gate("g")]);
  const { worktree_path, branch, head_sha } = await item.settle();
  git(project, "worktree", "remove", "--force", worktree_path);
  git(project, "branch", "-D", branch);
  rmSync(join(project, ".git/objects", head_sha.slice(0, 2), head_sha.slice(2)));
  for (const verb of ["approve_gate", "skip_work_item"]) expect(await refusalOf(item.call(verb))).toContain(head_sha);
  await item.call("retry_work_item");
  expect((await item.settle()).stop_reason).toContain("neither the branch");
});

test("an agent with no grant cannot push from inside a script either, and can still fetch", async () => {
  const script = (request) => inTurn(request, [call("bash", { command: "./release.sh" }), report()]);
  const files = {
    "release.sh": "#!/bin/sh\ngit fetch -q && git commit -qm x --allow-empty && git push -f origin HEAD:main",
  };
  const { wakeful: own, model } = await withAgent(script, files, { test_command: "./release.sh" });
  own.write("../user/.gitconfig", "[user]\nname = A\nemail = a@example.com\n");
  const remote = join(own.root, "remote.git");
  git(own.root, "clone", "--quiet", "--bare", own.project, remote);
  git(own.project, "remote", "add", "origin", remote);
  writeHome(own, "policy.yaml", { worker_mode: "edit" });
  await settle(own, await fileOn(own, [exec("n", agent("t"))]));
  expect(model.requests[1].results[0].text).toContain("a-push-needs-the-git-push-grant");
  expect(git(remote, "rev-parse", "main")).toBe(git(own.project, "rev-parse", "main"));
});
