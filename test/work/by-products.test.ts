// What a repo's setup and tests leave behind stays off the branch, and what they generate for keeping does not.
import { join } from "node:path";
import { expect, test } from "vitest";
import { commit, git, makeRepo } from "../support/git.js";
import { until } from "../support/wakeful.ts";
import { agent, call, exec, gate, inTurn, report, shell, writeHome } from "../support/work.js";
import { workshop } from "./support.ts";

const { wakeful, file } = await workshop();
wakeful.write("../user/.gitconfig", '[user]\nname = A\nemail = a@example.com\n[protocol "file"]\nallow = always\n');
const repos = [];

function connect(files, setup_command = "") {
  const path = makeRepo(join(wakeful.root, `repo${repos.length}`), { "code.txt": "old\n", ...files });
  repos.push({ path, setup_command, test_command: "sh test.sh" });
  writeHome(wakeful, "repos.yaml", { repos });
  return path;
}

const TESTS = exec("verify", { id: "suite", kind: "builtin", ref: "wakeful.verify_changed_test_scopes" });
const bash = (command) => call("bash", { command });
const changed = async (item) => (await item.call("compare_changes")).files.map(({ path }) => path);
const worked = (repo, replies, ...more) =>
  file([exec("build", agent("t")), TESTS, ...more], {
    repo,
    script: (request) => inTurn(request, [...replies, report()]),
  });

test.concurrent("a squash holds the change and its snapshots, and the rest is named and kept", async () => {
  const setup = "echo x > yarn.lock; echo drift >> package-lock.json; mkdir deps; cd deps; touch $(seq 30)";
  const tests = "mkdir -p __snapshots__; echo x | tee report.xml __snapshots__/a.snap expected/b.out > expected/run";
  const repo = connect({ "package-lock.json": "{}\n", "expected/a.out": "", "test.sh": tests }, setup);
  const item = await worked(repo, [bash("echo new > code.txt; echo new > new.txt")]);
  const left = "deps/, expected/run, report.xml, yarn.lock";
  expect((await item.settle()).concerns).toEqual([expect.stringContaining(left)]);

  const { stdout } = await wakeful.cli(["item", "merge", item.id, "--squash"]);
  expect(git(repo, "diff", "--name-only", "main^", "main")).toBe(
    "__snapshots__/a.snap\ncode.txt\nexpected/b.out\nnew.txt",
  );
  expect(stdout).toContain(left);
  expect(wakeful.read(join(/kept in (\S+)/.exec(stdout)[1], "report.xml"))).toBe("x\n");
});

test.concurrent.each([
  ["leaves them", "true", []],
  ["commits everything", "git add -A && git commit -qm All", []],
  ["adds them by name", "git add results.txt built yarn.lock", ["built", "results.txt", "yarn.lock"]],
])("an agent runs the tests and a build, and %s", async (_, line, chosen) => {
  // The tests also write the agent's file anew, as a formatter does.
  const tests = "sleep 0.05; test -e results.txt || echo x > results.txt; sed -i s/new/New/ new.txt";
  const repo = connect({ "test.sh": tests, "package-lock.json": "{}\n" }, "echo x > yarn.lock");
  const steps = [
    "echo new > new.txt; echo dependency >> package-lock.json",
    "sh test.sh 2>&1 | tail",
    "cp /bin/true built",
  ];
  const item = await worked(repo, [...steps, line].map(bash));
  expect((await item.settle()).status).toBe("completed");
  expect(await changed(item)).toEqual([...chosen, "new.txt", "package-lock.json"].sort());
  expect(item.requests()[0].prompt).toContain("git add them by name: yarn.lock");
  await item.call("merge_work_item");
  const inHistory = git(repo, "log", "--format=", "--name-only", "main^..main").split("\n");
  expect(inHistory.sort()).toEqual([...chosen, "new.txt", "package-lock.json"].sort());
});

test.concurrent("an agent's build folders, reports and litter stay out, and sources that look like them do not", async () => {
  const repo = connect({ "test.sh": "", "patches/a.orig": "" });
  const litter =
    "out/CMakeCache.txt out/testdata/a lib/__pycache__/a coverage/lcov.info coverage/a.html coverage.out test.log a-1.0.tgz code.txt.bak";
  const work =
    "fixtures/node_modules/a.js logs/a.log patches/b.orig src/coverage/a.js tool/CMakeCache.txt tool/CMakeLists.txt";
  const item = await worked(repo, [bash(`for f in ${litter} ${work}; do mkdir -p $(dirname $f); echo x > $f; done`)]);
  expect((await item.settle()).status).toBe("completed");
  expect(await changed(item)).toEqual(work.split(" "));
});

test.concurrent("one is taken in once an agent writes it, or the person adds it", async () => {
  const repo = connect({ "test.sh": "echo x > golden" }, "echo x > settings; echo set >> code.txt");
  const replies = [call("read", { path: "settings" }), call("write", { path: "settings", content: "mine\n" })];
  const item = await worked(repo, replies, gate("g"));
  const { worktree_path, concerns } = await item.settle();
  expect(concerns).toEqual([expect.stringMatching(/setup changed.*: code.txt$/), expect.stringContaining(": golden;")]);
  git(worktree_path, "add", "golden");
  expect(await changed(item)).toEqual(["code.txt", "golden", "settings"]);
  await item.call("approve_gate");
  const { status, concerns: after } = await item.settle();
  expect([status, after]).toEqual(["completed", undefined]);
});

test.concurrent("tests that are cut short, read_only or in a submodule leave nothing on the branch either", async () => {
  const repo = connect({
    "test.sh": "echo x > lib/out; test -e $SCRATCH_ROOT/go || { touch first; sleep 600; }; echo x > second",
  });
  git(repo, "-c", "protocol.file.allow=always", "submodule", "add", "--quiet", makeRepo(`${repo}-lib`), "lib");
  commit(repo, {});
  const item = await file([exec("build", shell("t", "echo new > code.txt")), { ...TESTS, read_only: true }], { repo });
  const { worktree_path } = await item.reach(({ worktree_path }) => worktree_path);
  await until(() => wakeful.read(join(worktree_path, "first")) !== undefined);
  await item.call("pause_work_item", { now: true });
  await item.reach(({ workers }) => workers.every(({ halting }) => !halting));
  wakeful.write("../go", "");
  await item.call("resume_work_item");
  expect([(await item.settle()).status, await changed(item)]).toEqual(["completed", ["code.txt"]]);
});
