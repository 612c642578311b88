// A credential file that was once committed stays in git, long after it has left the project.
import { execFileSync } from "node:child_process";
import { beforeAll, expect, test } from "vitest";
import { containmentFault } from "#src/domain/sandbox/contained.ts";
import { commit, git, makeRepo, writeFiles } from "../support/git.js";
import { bash, sharedAgent } from "../tools/agent.ts";

const config = () => '[permissions]\nallow = ["bash(git add *)", "bash(git show *)", "bash(git -c *)"]\n';
const { wakeful, run, project } = sharedAgent({ config });
const MODES = containmentFault() ? ["ask"] : ["ask", "contained"];
let [cwd, leaked, blob, readme] = [];

beforeAll(() => {
  cwd = makeRepo(project());
  leaked = commit(cwd, { ".env": "URL=planted-old\n", ".env.example": "URL=sample\n" }, "Leaked: oops");
  [blob, readme] = [".env", "README.md"].map((path) => git(cwd, "rev-parse", `HEAD:${path}`));
  commit(cwd, { ".env": null, ".gitignore": ".env\n" }, "Removed");
  writeFiles(cwd, { ".env": "API_TOKEN=planted-now-1\n" });
});

async function outcomeOf(folder, line, mode) {
  const { session, texts } = await run(folder, [bash(line)], { mode });
  const pending = (await wakeful.call("permissions_list")).find(({ session_id }) => session_id === session.id);
  return pending ? `asks: ${pending.reason}` : texts[0];
}

test.for(MODES)("in mode %s, to ask git for such a file needs approval", async (mode) => {
  const lines = [
    `git cat-file -p ${blob}`,
    `git show ${blob.slice(0, 8)}`,
    `git diff ${blob} ${readme}`,
    "git cat-file --batch-all-objects --batch",
    "git show HEAD~:.env",
    "git cat-file blob 'HEAD^{/Leaked: oops}:.env'",
    `git log -L1,1:.env ${leaked}`,
    "git blame HEAD~ -- .env",
  ];
  const outcomes = await Promise.all(lines.map((line) => outcomeOf(cwd, line, mode)));
  expect(outcomes).toEqual(lines.map(() => expect.stringMatching(/^asks: .*\.env, which may hold credentials/)));
});

test.for(MODES)("in mode %s, history is shown unasked without it", async (mode) => {
  const lines = [
    "git log -p --grep 'Leaked: oops'",
    "git log -c",
    "git show HEAD~ HEAD:README.md",
    "git show $(git rev-parse HEAD~)",
    "git diff HEAD~2 HEAD~",
    "git diff-tree -p HEAD~",
    "git grep URL HEAD~",
    "git reflog show -p",
    "git -c color.ui=never log -p",
  ];
  const { texts } = await run(cwd, lines.map(bash), { mode });
  expect(texts).toEqual(lines.map(() => expect.stringMatching(/URL=sample.*credential files: \.env\./s)));
  expect(texts.join()).not.toContain("planted");

  const plain = [`git cat-file -p ${readme}`, "git show HEAD:README.md", "git log -p --follow README.md"];
  const searches = `git cat-file -s ${blob}; git grep 'a: process.env'; git log -S process.env; cat README.md`;
  const ordinary = await run(cwd, [...plain, searches].map(bash), { mode });
  expect(ordinary.texts).toEqual(Array(4).fill(expect.stringMatching(/# Project\s*$/)));
});

test("it is left out when it is being staged or unstaged", async () => {
  const folder = makeRepo(project(), { ".env": "URL=planted-old\n" });
  git(folder, "rm", "--cached", ".env");
  writeFiles(folder, { ".gitignore": ".env\n", "tls.key": "planted-key\n" });
  const { texts } = await run(folder, [bash("git add -A && git diff --cached")], { mode: "ask" });
  expect(texts[0]).toMatch(/\+\.env.*credential files: \.env, tls\.key/s);
  expect(texts[0]).not.toContain("planted");
});

test("it is left out of a log however far back it lies", async () => {
  const folder = makeRepo(project(), { "old.pem": "planted-old\n", "first.txt": "the first\n" });
  commit(folder, { "old.pem": null });
  const empty = "commit refs/heads/main\ncommitter T <t@example.com> 2000000000 +0000\ndata 0\n";
  execFileSync("git", ["fast-import", "--quiet"], { cwd: folder, input: `${empty}from HEAD\n${empty.repeat(2000)}` });
  for (const mode of MODES) {
    const text = await outcomeOf(folder, "git log -p | grep '^[-+]'", mode);
    expect(text).toMatch(/\+the first.*credential files/s);
    expect(text).not.toContain("planted");
  }
});

test.runIf(MODES.includes("contained"))("in mode contained, what a tracked .env holds is masked", async () => {
  const folder = makeRepo(project(), { ".env": "API_TOKEN=planted-now-1\n" });
  const { texts } = await run(folder, ["cat .env", "git show HEAD:.env"].map(bash), { mode: "contained" });
  expect(texts).toEqual(Array(2).fill(expect.stringContaining("API_TOKEN=[redacted]")));
});
