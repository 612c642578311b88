// Stores a lived-in home as test/fixtures/homes/VERSION.tar.gz. Run it once for each release; old ones never change.
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { compressSync } from "lz4-napi";
import { startModel } from "../support/model/index.js";
import { ROOT, Scratch, until } from "../support/scratch.js";
import { connectProject, exec, fileOn, gate, settle, shell } from "../support/work.js";

const bash = (command, more) => ({ calls: [{ name: "bash", input: { command, ...more } }] });
const OPENINGS = {
  finish: bash("seq 30000; exit 3"),
  sleep: bash("echo begun; sleep 600", { background: true }),
  request: bash("touch x"),
};

const model = await startModel(({ round, prompt }) => (round === 0 ? OPENINGS[prompt] : `The answer to ${prompt}.`));
const wakeful = new Scratch({ config: model.config() });
try {
  for (const [prompt, mode, status] of [
    ["finish", "auto", "idle"],
    ["sleep", "auto", "waiting"],
    ["request", "ask", "needs_approval"],
  ]) {
    await wakeful.call("ask", { prompt, session: prompt, mode, cwd: "/" });
    await until(async () => (await wakeful.call("session_show", { session: prompt })).status === status);
  }
  await wakeful.call("fire_triggers", { name: "stored", texts: ["één"] });
  await wakeful.call("fire_triggers", { name: "stored", blocks: [compressSync("二")] });
  connectProject(wakeful);
  const work_item_id = await fileOn(wakeful, [exec("make", shell("file", "echo made > made.txt")), gate("look")], {
    title: "Stored item",
  });
  await settle(wakeful, work_item_id);
  await wakeful.call("add_review_comment", {
    work_item_id,
    body: "Stored comment",
    file_path: "made.txt",
    start_line: 1,
  });
  await wakeful.cli(["daemon", "stop"]);

  const { version } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
  const folder = join(ROOT, "test/fixtures/homes");
  mkdirSync(folder, { recursive: true });
  const leftOut = ["run", "logs", "worktrees", "http-*"].map((name) => `--exclude=${name}`);
  execFileSync("tar", [
    "-czf",
    join(folder, `${version}.tar.gz`),
    "--owner=0",
    "--group=0",
    "--numeric-owner",
    ...leftOut,
    "-C",
    wakeful.home,
    ".",
  ]);
} finally {
  await wakeful.dispose();
  await model.close();
}
