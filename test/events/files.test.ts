import { execSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { agentScratch, bash, runs } from "../support/sessions.ts";
import { linuxTest, scratch, sharedScratch, until } from "../support/wakeful.ts";
import { dataOf, eventually, preload } from "./support.ts";

const watch = (path, more = "") => `[[eventsource_fs.watch]]\npath = "${path}"\n${more}\n`;
const sh = (wakeful, line) => execSync(line, { cwd: wakeful.project, shell: "bash" });

describe("a watched tree", () => {
  const wakeful = sharedScratch();
  let after = 0;
  beforeAll(async () => {
    sh(wakeful, "mkdir -p .git src/deep node_modules/x; printf 'node_modules/\\n*.log\\n' > .gitignore");
    sh(wakeful, "printf '*.gen\\n!keep.log\\n' > src/.gitignore; touch src/a.ts src/deep/b.ts");
    wakeful.configure(watch(wakeful.project));
    expect(await wakeful.call("config_problems")).toEqual([]);
  });

  /** The events for a shell line. A last change that sorts first marks their end. */
  async function eventsFor(line) {
    sh(wakeful, `${line}; date > ./-end`);
    const events = await until(async () => {
      const found = await wakeful.events("core.fs.change", { after });
      return found.at(-1)?.payload.data.paths.includes("-end") && found;
    });
    after = events.at(-1).seq;
    return dataOf(events);
  }
  const changedBy = async (line) => [...new Set((await eventsFor(line)).flatMap(({ paths }) => paths))].sort().slice(1);

  test("leaves out what nested ignore files do", async () => {
    const line = "touch node_modules/x/y .git/index a.log src/deep/c.gen src/keep.log top.gen; echo x >> src/deep/b.ts";
    expect(await changedBy(line)).toEqual(["src/deep/b.ts", "src/keep.log", "top.gen"]);
  });

  test("takes an atomic save for a change of the one file", async () => {
    const save = `${process.execPath} -e 'fs.writeFileSync("src/.a.tmp", ""); fs.renameSync("src/.a.tmp", "src/a.ts")'`;
    expect(await changedBy(save)).toEqual(["src/a.ts"]);
  });

  test("follows folders that are made, renamed, remade and removed", async () => {
    expect(await changedBy("mkdir -p new/er; touch new/er/f")).toEqual(["new/er/f"]);
    expect(await changedBy("mv new moved")).toEqual(["moved/er/f", "new/er/f"]);
    expect(await changedBy("touch moved/er/g")).toEqual(["moved/er/g"]);
    expect(await changedBy("chmod 700 moved")).toEqual([]);
    expect(await changedBy("rm -r moved; mkdir -p moved/er")).toEqual(["moved/er/f", "moved/er/g"]);
    expect(await changedBy("touch 'moved/er/ç h'")).toEqual(["moved/er/ç h"]);
  });

  test("takes up a changed ignore file", async () => {
    expect(await changedBy("echo moved/ > .gitignore")).toEqual([".gitignore"]);
    expect(await changedBy("touch moved/er/i node_modules/x/z")).toEqual(["node_modules/x/z"]);
  });

  test("reports a storm as a bounded event with a count", async () => {
    const events = await eventsFor("for ((i = 0; i < 3000; i++)); do : > f$i; done");
    expect(events.length).toBeLessThan(5);
    expect(events.reduce((sum, { count }) => sum + count, 0)).toBe(3001);
    expect(Math.max(...events.map(({ paths }) => paths.length))).toBe(100);
  });
});

test("a session is woken by the changes of others, and never by its own or the daemon's", async () => {
  const write = { name: "write", input: { path: "report.md", content: "x" } };
  const { wakeful, model } = await agentScratch(
    ({ results }) => (results.length > 0 ? "noted" : { calls: [bash("date >> notes.txt"), write] }),
    { config: ({ project }) => watch(project, 'session = "scribe"\nwake = true'), home: "project/state" },
  );
  await wakeful.call("config_problems");
  for (const [index, name] of ["first", "second"].entries()) {
    wakeful.write(name, "");
    await eventually(wakeful, "core.turn.end", index + 1);
    await eventually(wakeful, "core.fs.change", index + 1, ({ payload }) => payload.data.paths.includes("notes.txt"));
  }
  const changes = (await wakeful.events("core.fs.change")).filter(({ payload }) => payload.intent !== "observe");
  expect(changes.map(({ payload }) => `${payload.intent} ${payload.data.paths}`)).toEqual([
    "wake first",
    "inform notes.txt",
    "wake second",
    "inform notes.txt",
  ]);
  expect(model.count).toBe(4);
  expect(model.requests[0].text).toMatch(/<cp:fs-change[^>]*count="1">\nfirst\n/);
});

test("a waiting session is informed of its project's changes in one block", async () => {
  const { wakeful, model } = await agentScratch([
    runs("until [ -e .git/go ]; do sleep 0.05; done", { background: true }),
    "waiting",
    "done",
  ]);
  mkdirSync(join(wakeful.project, ".git"));
  await wakeful.call("ask", { prompt: "go", session: "main" });
  await eventually(wakeful, "core.app.turn-finished");
  await wakeful.call("reload_config");
  for (const [index, name] of ["a", "b", "c"].entries()) {
    wakeful.write(name, "");
    await eventually(wakeful, "core.fs.change", index + 1);
  }
  // A change is routed just after it is logged, and one more shows that the three before it were.
  wakeful.write("c", "again");
  await eventually(wakeful, "core.fs.change", 4);
  expect(model.count).toBe(2);

  wakeful.write(".git/go", "");
  await until(() => model.count === 3);
  expect(model.requests[2].text.match(/<cp:fs-change.*?<\/cp:fs-change>/gs).at(-1)).toMatch(/count="3">\na\nb\nc\n/);
  expect(model.requests[2].text.match(/<cp:fs-change/g).length).toBeLessThan(3);
});

linuxTest.each(["ENOSPC", "EMFILE"])(
  "a watch that fails with %s is marked as failed, once, and the rest keeps running",
  async (code) => {
    const wakeful = scratch();
    sh(wakeful, "mkdir -p big/a big/too-many small");
    wakeful.configure(watch(`${wakeful.project}/big`) + watch(`${wakeful.project}/small`));
    preload(
      wakeful,
      `const fs = require("fs"), { watch } = fs;
     fs.watch = (path, ...rest) => {
       if (path.includes("too-many")) throw Object.assign(new Error("${code}"), { code: "${code}" });
       return watch(path, ...rest);
     };`,
    );
    expect(await wakeful.call("config_problems")).toEqual([
      { file: `${wakeful.project}/big`, reason: expect.stringContaining(code) },
    ]);
    wakeful.write("small/x", "");
    expect(dataOf(await eventually(wakeful, "core.fs.change"))).toMatchObject([{ paths: ["x"], count: 1 }]);
    expect(await wakeful.events("config.problem")).toHaveLength(1);
    expect(await wakeful.events("actor.crashed")).toEqual([]);
  },
);

test("a single file can be watched, and a path that is missing is watched once it exists", async () => {
  const wakeful = scratch();
  wakeful.configure(watch(wakeful.write("one/status", "")) + watch(`${wakeful.project}/later`));
  expect(await wakeful.call("config_problems")).toMatchObject([{ reason: expect.stringContaining("does not exist") }]);
  sh(wakeful, "mkdir later; touch one/other; echo new > one/tmp; mv one/tmp one/status");
  await until(async () => (await wakeful.call("config_problems")).length === 0);
  wakeful.write("later/x", "");
  expect(dataOf(await eventually(wakeful, "core.fs.change", 2)).map(({ paths }) => paths)).toEqual([["status"], ["x"]]);
  sh(wakeful, "rm -r later");
  expect(dataOf(await eventually(wakeful, "core.fs.change", 3))[2].paths).toEqual(["x"]);
});
