import { mkdirSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, expect, test } from "vitest";
import { git, makeRepo } from "../support/git.js";
import { sharedScratch } from "../support/wakeful.ts";
import { writeHome } from "../support/work.js";

const wakeful = sharedScratch();
const assistant = wakeful.connect({ door: "mcp", hostId: "host" });
const file = join(wakeful.home, "repos.yaml");
const NODE = { "package.json": '{"scripts": {"test": "node --test"}}', "package-lock.json": "{}" };
let made = 0;
const repoWith = (files?, name = "app") => makeRepo(join(wakeful.root, `owner${made++}`, name), files);

beforeEach(() => rmSync(file, { force: true }));

test("connecting saves the proposals, and a known repo comes back untouched from any of its worktrees", async () => {
  const path = repoWith(NODE);
  git(path, "remote", "add", "origin", "git@github.com:acme/app.git");
  const saved = {
    path,
    name: "app",
    forge: "github",
    default_chain: "default",
    setup_command: "npm ci",
    test_command: "npm test",
    test_scopes: [],
    enabled: true,
  };
  expect(await assistant.call("ensure_repo", { path })).toEqual({
    ...saved,
    already_connected: false,
    proposed_allow: ["bash(npm run test *)", "bash(node --test *)"],
    candidates: [
      { kind: "setup", command: "npm ci", source: "package-lock.json", dir: "." },
      { kind: "test", command: "npm test", source: "package-lock.json", dir: "." },
    ],
  });

  git(path, "worktree", "add", "--quiet", "../elsewhere");
  expect(
    await wakeful.json(["repo", "connect", "--test-command", "true"], { cwd: join(path, "../elsewhere") }),
  ).toEqual({
    ...saved,
    already_connected: true,
    warning: expect.stringContaining("not applied"),
  });
  expect(await wakeful.call("list_repos")).toEqual([saved]);
  expect((await wakeful.call("ensure_repo", { path: repoWith(NODE) })).name).toMatch(/^owner\d+\/app$/);
});

test("a folder that is no repository, or has no commit, is refused", async () => {
  const path = join(wakeful.root, "empty");
  await expect(wakeful.call("ensure_repo", { path })).rejects.toThrow(/422: path: .* not in a git checkout/);
  mkdirSync(path);
  git(path, "init", "--quiet");
  await expect(wakeful.call("ensure_repo", { path })).rejects.toThrow(/422: path: .* no commit/);
  expect(await wakeful.call("list_repos")).toEqual([]);
});

test("a repo without tests is disabled until the person says otherwise", async () => {
  const path = repoWith();
  expect(await assistant.call("ensure_repo", { path, test_command: "" })).toMatchObject({ enabled: false });
  await expect(assistant.call("create_work_item", { title: "x", repo: path })).rejects.toThrow("403");
  await expect(assistant.call("update_repo", { repo: path, enabled: true })).rejects.toThrow("403");
  expect(await wakeful.json(["repo", "set", "--no-tests"], { cwd: path })).toMatchObject({
    enabled: true,
    test_command: "",
  });

  expect(await wakeful.call("ensure_repo", { path: repoWith() })).toMatchObject({ enabled: false, test_command: null });
  expect(await wakeful.json(["repo", "connect", "--no-tests", repoWith()])).toMatchObject({
    enabled: true,
    test_command: "",
  });
});

test.each([
  [
    "a list",
    (path) => `\uFEFF# My repos\r\nrepos:\r\n  - path: ${path} # the main one\r\n`,
    ["# My repos", "# the main one"],
  ],
  ["only a comment", () => "# My repos\n", ["# My repos"]],
  ["an empty key", () => "# My repos\nrepos:\n", ["# My repos"]],
])("editing a file with %s keeps its comments", async (_, content, comments) => {
  writeHome(wakeful, "repos.yaml", content(repoWith()));
  const before = await wakeful.call("list_repos");
  const { path } = await wakeful.call("ensure_repo", { path: repoWith(NODE, "odd: #name") });
  await wakeful.call("update_repo", { repo: path, setup_command: "true" });
  expect((await wakeful.call("list_repos")).at(-1)).toMatchObject({ path, setup_command: "true", enabled: true });
  await wakeful.call("disconnect_repo", { repo: "odd: #name" });
  expect(await wakeful.call("list_repos")).toEqual(before);
  for (const comment of comments) expect(wakeful.read(file)).toContain(comment);
});

test("a fault in repos.yaml is named by line, and the file is left as it is", async () => {
  const content = "repos:\n  - path: /srv/app\n    test_comand: make\n";
  writeHome(wakeful, "repos.yaml", content);
  await expect(wakeful.call("ensure_repo", { path: repoWith() })).rejects.toThrow(
    /503: .*repos\.yaml:3: .*nearest known one is test_command/,
  );
  expect(wakeful.read(file)).toBe(content);
});

test("a repo with open items stays connected, and one that is gone can be disconnected", async () => {
  const { path } = await wakeful.call("ensure_repo", { path: repoWith(NODE) });
  const { id } = await wakeful.call("create_work_item", { title: "x", repo: path });
  await expect(wakeful.call("disconnect_repo", { repo: path })).rejects.toThrow("409: app has 1 open item");
  await wakeful.call("cancel_work_item", { work_item_id: id, reason: "no" });
  rmSync(path, { recursive: true });
  await wakeful.call("disconnect_repo", { repo: path });
  expect(await wakeful.call("list_repos")).toEqual([]);
});

test("tests that --verify sees pass with no setup are saved as needing none", async () => {
  const path = repoWith({ Makefile: "test:\n" });
  const verify = (command) =>
    wakeful
      .call("update_repo", { repo: path, test_command: command })
      .then(() => wakeful.call("verify_repo", { repo: path }));
  const setup = async () => (await wakeful.call("ensure_repo", { path })).setup_command;
  await setup();
  expect([(await verify("false")).passed, await setup()]).toEqual([false, null]);
  expect([(await verify("true")).needs_no_setup, await setup()]).toEqual([true, ""]);
});

test("--verify runs the commands in a throwaway worktree, and says what failed and what they left", async () => {
  const path = repoWith({ Makefile: "" });
  const commands = [
    "--setup-command",
    "mkdir built; cd built; touch $(seq 30)",
    "--test-command",
    "test -d built && echo out of order && exit 3",
  ];
  const failed = await wakeful.cli(["repo", "connect", "--verify", ...commands], { cwd: path });
  expect(failed.code).toBe(1);
  expect(failed.stdout).toMatch(
    /passed setup: mkdir .*\nfailed test: .*\nout of order\n[\s\S]*off their branches: built\/\n/,
  );

  await wakeful.call("update_repo", { repo: path, test_command: "rm -r built" });
  expect((await wakeful.json(["repo", "connect", "--verify", path])).verification).toMatchObject({
    passed: true,
    leftovers: [],
  });
  expect([git(path, "status", "--short"), git(path, "for-each-ref", "--format=%(refname)")]).toEqual([
    "",
    "refs/heads/main",
  ]);
  expect(readdirSync(join(wakeful.home, "worktrees"))).toEqual([]);
});
