import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, readlinkSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { preload } from "../events/support.ts";
import { commit, git, makeRepo, writeFiles } from "../support/git.js";
import { agentScratch, awaitFile, background, bash, count } from "../support/sessions.ts";
import { until } from "../support/wakeful.ts";

const LINES = "one\ntwo\nthree\nfour\nfive\nsix\nseven\n";
const edit = (path, old_string, new_string) => ({ name: "edit", input: { path, old_string, new_string } });
const write = (path, content) => ({ name: "write", input: { path, content } });
const sh = (cwd, line) => execFileSync("bash", ["-c", line], { cwd, encoding: "latin1" });
const summary = ({ files }) => files.map(({ by, status, path }) => `${by} ${status} ${path}`);

/** `turn(...calls)` has the session make those calls, one in each round. */
async function project(files, options?) {
  const planned = [];
  const agent = await agentScratch(() => (planned.length > 0 ? { calls: [planned.shift()] } : "done"), options);
  const { wakeful } = agent;
  makeRepo(wakeful.project, files);
  const begin = (...calls) => {
    planned.push(...calls);
    return agent.start("go", { session: "work" });
  };
  const diff = (turn?) => wakeful.call("session_diff", { session: "work", turn });
  return {
    ...agent,
    begin,
    diff,
    turn: async (...calls) => {
      await agent.settled(await begin(...calls));
      return diff();
    },
    undo: (...flags) => wakeful.cli(["session", "undo", "work", ...flags]),
    byHand: (files) => writeFiles(wakeful.project, files),
  };
}

test("a command's changes to submodules, nested repositories and LFS files are shown and undone", async () => {
  const { wakeful, turn, undo, byHand } = await project({ ".gitattributes": "*.psd filter=lfs -text\n" });
  const root = wakeful.project;
  const library = makeRepo(join(wakeful.root, "library"), { "a.txt": "a\n", "b.txt": "b\n", ".gitignore": "*.o\n" });
  for (const name of ["libs/é b", "gone"])
    git(root, "-c", "protocol.file.allow=always", "submodule", "add", library, name);
  git(root, "lfs", "install", "--local", "--skip-repo");
  commit(root, { "art.psd": "picture\n" });
  expect(git(root, "show", "HEAD:art.psd")).toContain("oid sha256:");
  makeRepo(join(root, "libs/é b/nested"), { "n.txt": "n\n" });
  byHand({ "libs/é b/b.txt": "mine\n" });
  const files = () => sh(root, "find . -name .git -prune -o -type f ! -name '*.o' -exec sha1sum {} + | sort");
  const before = files();
  const changes = await turn(
    bash("echo x > art.psd; rm -r gone; cd libs/*; echo x | tee a.txt b.txt new.txt made.o nested/n.txt"),
    write("libs/é b/tool.o", "ignored there\n"),
  );
  expect([summary(changes), changes.uncovered]).toEqual([
    [
      "other modified art.psd",
      ...[".gitignore", "a.txt", "b.txt"].map((name) => `other deleted gone/${name}`),
      ...["a.txt", "b.txt", "nested/n.txt"].map((name) => `other modified libs/é b/${name}`),
      "other added libs/é b/new.txt",
    ],
    [],
  ]);
  await wakeful.kill("daemon");
  expect((await undo("--yes")).code).toBe(0);
  expect(files()).toBe(before);
});

test("undo puts back the file tools' changes, keeps a hand edit, asks for the rest, and can be taken back", async () => {
  const { model, wakeful, turn, diff, undo, byHand } = await project({
    "a.txt": LINES,
    "b.txt": "b\n",
    "c.txt": "c\n",
  });
  byHand({ "b.txt": "mine, uncommitted\n", "notes.txt": "mine, untracked\n" });
  const repository = () => sh(wakeful.project, "find .git -printf '%p %T@ %C@ %s\\n'");
  const untouched = repository();
  await turn(edit("a.txt", "one", "ONE"), write("src/new.js", "new\n"));
  const all = await turn(
    bash("echo more >> b.txt; rm notes.txt c.txt; echo made > made.txt"),
    edit("a.txt", "two", "TWO"),
  );
  expect(summary(all)).toEqual([
    ...["tools modified a.txt", "tools added src/new.js"],
    ...["other modified b.txt", "other deleted c.txt", "other added made.txt", "other deleted notes.txt"],
  ]);
  expect(summary(await diff(1))).toEqual(["tools modified a.txt", "tools added src/new.js"]);
  const { stdout } = await wakeful.cli(["session", "diff", "work"]);
  expect(stdout).toMatch(
    /file tools[\s\S]*-one\n-two\n\+ONE\n\+TWO[\s\S]*by a command or by you[\s\S]* mine, uncommitted\n\+more/,
  );
  execFileSync("git", ["apply", "--reverse", "--check"], {
    cwd: wakeful.project,
    input: all.files.map(({ patch }) => patch).join(""),
  });

  byHand({ "a.txt": wakeful.read("a.txt").replace("seven", "by hand") });
  expect(await undo()).toMatchObject({ code: 0, stdout: expect.stringMatching(/--yes[^\n]*\n {2}b.txt/) });
  expect(wakeful.read("a.txt")).toBe(LINES.replace("seven", "by hand"));
  expect(existsSync(join(wakeful.project, "src"))).toBe(false);
  expect(wakeful.read("made.txt")).toBe("made\n");

  await undo("--yes");
  expect(["b.txt", "c.txt", "notes.txt", "made.txt"].map((name) => wakeful.read(name))).toEqual([
    "mine, uncommitted\n",
    "c\n",
    "mine, untracked\n",
    undefined,
  ]);
  expect((await diff()).files).toEqual([]);
  await undo("--redo");
  await undo("--redo");
  expect(await diff()).toEqual(all);
  expect(wakeful.read("a.txt")).toMatch(/^ONE\nTWO[\s\S]*by hand/);
  expect((await undo("--redo")).stderr).toContain("no undo to take back");

  await undo("--turn", "2");
  expect(wakeful.read("a.txt")).toMatch(/^ONE\ntwo/);
  expect(repository()).toBe(untouched);
  await turn();
  expect(count(model.requests.at(-1).text, "undid this session's changes")).toBe(3);
});

test("after a clash, --yes is advised only where it would help", async () => {
  const { turn, undo, byHand } = await project({ "a.txt": LINES });
  await turn(edit("a.txt", "one", "ONE"));
  await turn(bash("echo generated > a.txt"));
  expect((await undo()).stderr).toContain("--yes also");
  byHand({ "a.txt": "mine\n" });
  expect((await undo()).stderr).toContain("by hand");
});

test("a clash changes nothing and names the file, and an edit between turns is never the session's", async () => {
  const { wakeful, turn, undo, byHand } = await project({ "a.txt": LINES, "b.txt": LINES });
  await turn(edit("a.txt", "one", "ONE"), edit("b.txt", "one", "ONE"));
  byHand({ "b.txt": wakeful.read("b.txt").replace("four", "by hand"), "mine.txt": "mine\n" });
  const { files } = await turn(edit("b.txt", "seven", "SEVEN"), bash("touch made"));
  expect(files.find(({ path }) => path === "b.txt").patch).toMatch(/\+ONE[\s\S]* by hand[\s\S]*\+SEVEN/);

  byHand({ "a.txt": LINES.replace("one", "uno") });
  expect(await undo("--yes")).toMatchObject({ code: 1, stderr: expect.stringContaining("a.txt has changed since") });
  expect([wakeful.read("made"), wakeful.read("b.txt")]).toEqual(["", expect.stringContaining("SEVEN")]);
  byHand({ "a.txt": LINES });
  await undo("--yes");
  expect([wakeful.read("mine.txt"), wakeful.read("b.txt")]).toEqual(["mine\n", LINES.replace("four", "by hand")]);
  expect((await undo("--turn", "9")).stderr).toContain("has had 2 turns");
});

test("odd files come back exactly, and no credential, large or ignored file is copied or deleted", async () => {
  const { wakeful, turn, undo, byHand } = await project({
    ...{ ".gitattributes": "*.bat eol=crlf\n*.big filter=spy\n", ".gitignore": "ignored*\n", "run.bat": "a\r\nb\r\n" },
    ...{
      "tool.sh": "#!/bin/sh\n",
      "data.bin": Buffer.from([0, 255, 1]),
      "lib/x.js": "x\n",
      file: "f\n",
      "docs/a.md": "moved\n",
      "x.big": "x\n",
    },
  });
  const { project: root } = wakeful;
  // So that git trusts its index for this file, as it does for any that was not written just now.
  utimesSync(join(root, "run.bat"), 1e9, 1e9);
  git(root, "add", "run.bat");
  git(root, "config", "filter.spy.clean", "touch spied; cat");
  byHand({ ".env": "KEY=first-secret\n", "ignored.txt": "ignored-words\n" });
  writeFileSync(Buffer.from(`${root}/caf\xe9`, "latin1"), "latin\n");
  await turn();
  sh(root, "rm -f spied");
  const { uncovered } = await turn(
    write("ignored-too.txt", "ignored-words\n"),
    write("deploy.pem", "third-secret\n"),
    bash(`echo c >> run.bat; chmod -x tool.sh; rm data.bin caf*; echo y > x.big; mv lib ../outside; ln -s ../outside lib
      rm file; mkdir file; echo in > file/in; echo KEY=second-secret > .env; head -c 6000000 /dev/zero > huge`),
  );
  expect(uncovered.map(({ path }) => path).sort()).toEqual([".env", "deploy.pem", "huge"]);
  expect(
    sh(
      wakeful.home,
      "grep -rlE '(first|second|third)-secret' changes; grep -rl ignored-words changes/*/contents; true",
    ),
  ).toBe("");
  // Its birth must be plainly before the turn's.
  await until(() => Date.now() - statSync(join(root, "ignored-too.txt")).birthtimeMs > 100);
  await turn(bash(": > .gitignore; mv docs manual"));

  expect(await undo("--yes")).toMatchObject({
    code: 0,
    stdout: expect.stringContaining(".env: it may hold credentials"),
  });
  expect(["spied", "manual/a.md", "docs/a.md"].map((name) => wakeful.read(name))).toEqual([
    undefined,
    undefined,
    "moved\n",
  ]);
  expect(sh(root, "cat run.bat caf* file lib/x.js ../outside/x.js ignored*; ./tool.sh")).toBe(
    "a\r\nb\r\nlatin\nf\nx\nx\nignored-words\nignored-words\n",
  );
  expect([...readFileSync(join(root, "data.bin"))]).toEqual([0, 255, 1]);
  await undo("--redo");
  expect([readlinkSync(join(root, "lib")), wakeful.read("file/in")]).toEqual(["../outside", "in\n"]);
});

test("a crash in the middle of an edit or an undo leaves no stray file and no unrecorded change", async () => {
  const { wakeful, turn, undo, byHand } = await project({ "a.txt": LINES, "b.txt": LINES });
  const crashing = join(wakeful.root, "crashing");
  preload(
    wakeful,
    `const fs = require("fs"), { renameSync } = fs;
     fs.renameSync = (from, to) => {
       if (!String(to).endsWith(".txt") || !fs.existsSync("${crashing}")) return renameSync(from, to);
       if (fs.readFileSync("${crashing}", "utf8") === "after") renameSync(from, to);
       fs.rmSync("${crashing}");
       process.kill(process.pid, "SIGKILL");
     };
     require("module").syncBuiltinESMExports();`,
  );
  const status = () => [wakeful.read(crashing), git(wakeful.project, "status", "--short")];
  wakeful.write(crashing, "");
  await turn(edit("a.txt", "one", "ONE"), edit("b.txt", "one", "ONE"));
  expect(status()).toEqual([undefined, " M b.txt"]);
  wakeful.write(crashing, "");
  await wakeful.call("session_undo", { session: "work" });
  expect(status()).toEqual([undefined, ""]);

  byHand({ "a.txt": "mine\n" });
  wakeful.write(crashing, "after");
  await turn(edit("a.txt", "mine", "theirs"));
  expect([wakeful.read(crashing), wakeful.read("a.txt")]).toEqual([undefined, "theirs\n"]);
  await undo("--yes");
  expect(wakeful.read("a.txt")).toBe("mine\n");
});

test("the record outlasts a crash, covers a background command, is closed to agents, and goes with its session", async () => {
  const { wakeful, begin, diff, undo, settled, reaches } = await project(
    { "a.txt": LINES, ".gitignore": "go*\nrefusal\n" },
    { config: "[sessions]\nkeep_closed_days = 1e-9" },
  );
  await begin(
    edit("a.txt", "one", "ONE"),
    bash(`wakeful session undo work 2> refusal; touch go0; ${awaitFile("go1")}`),
    background(`${awaitFile("go2")}; echo late > late.txt`),
  );
  await until(() => wakeful.read("go0") === "");
  expect(wakeful.read("refusal")).toContain("403");
  expect((await undo()).stderr).toContain("session interrupt work");
  await wakeful.kill("daemon");
  writeFiles(wakeful.project, { go1: "" });
  await reaches("work", "waiting");
  await diff();
  writeFiles(wakeful.project, { go2: "" });
  await settled("work");
  expect(summary(await diff(1))).toEqual(["tools modified a.txt", "other added late.txt"]);

  await wakeful.call("session_close", { session: "work" });
  await undo("--yes");
  expect(git(wakeful.project, "status", "--short")).toBe("");
  await until(async () => {
    await wakeful.call("reload_config");
    return readdirSync(join(wakeful.home, "changes")).length === 0;
  });
});
