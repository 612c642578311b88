import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { overHttp } from "../support/http.ts";
import { KEY_VARIABLE } from "../support/model/vitest.ts";
import { agentScratch, runs } from "../support/sessions.ts";
import { scratch } from "../support/wakeful.ts";
import { connectProject, exec, fileOn, settle, shell } from "../support/work.js";
import { eventually, hook } from "./support.ts";

const FORWARD = '[[hooks]]\non = "webhook:go"\nsession = "woken"\n';

test("hooks, triggered sessions and HTTP callers get the login's variables and pass_env, and no more of the daemon's", async () => {
  const record = (name) => `env > ~/${name}`;
  const config = `[daemon]\npass_env = ["CHOSEN_*"]\n${hook("webhook:go", record("hook"))}${FORWARD}`;
  const { wakeful } = await agentScratch([runs(record("session")), "done"], { config });
  const { project, env } = wakeful;
  mkdirSync(join(project, ".git"));
  const PATH = `${project}/bin:/other/node_modules/.bin:/venv/bin:.:/usr/bin:/bin`;
  const starters = { PATH, PWD: project, VIRTUAL_ENV: "/venv", GITHUB_TOKEN: "t", CHOSEN_ONE: "yes", TZ: "UTC" };
  await wakeful.cli(["daemon", "start"], { env: starters });

  await wakeful.call("fire_trigger", { name: "go" });
  await overHttp(wakeful, "bash", { command: record("http") });
  await Promise.all([eventually(wakeful, "core.turn.end"), eventually(wakeful, "triggers.hook_completed", 2)]);
  for (const name of ["hook", "session", "http"]) {
    const lines = wakeful.read(join(env.HOME, name)).split("\n");
    expect(lines.filter((line) => line.split("=")[0] in starters && !line.startsWith("PWD")).sort()).toEqual([
      "CHOSEN_ONE=yes",
      "PATH=/usr/bin:/bin",
      "TZ=UTC",
    ]);
  }
});

test("a triggered or HTTP session takes the daemon's key unless one is stored, and no command gets it", async () => {
  const key = "made-up-starters-key";
  const script = ({ results }) => (results.length > 0 ? "done" : runs(`echo "[$${KEY_VARIABLE}]"`));
  const { wakeful, model } = await agentScratch(script, { config: FORWARD, key, env: { [KEY_VARIABLE]: key } });
  await wakeful.call("fire_trigger", { name: "go" });
  await overHttp(wakeful, "session_start", { prompt: "go" });
  await eventually(wakeful, "core.turn.end", 2);
  const outputs = model.requests.flatMap(({ results }) => results).map(({ text }) => text.split("\n")[1]);
  expect(outputs).toEqual(["[]", "[]"]);
  const direct = await overHttp(wakeful, "bash", { command: `echo "[$${KEY_VARIABLE}]"` });
  expect((await direct.json()).output).toBe("[]\n");

  await wakeful.call("store_key", { provider: "scripted", key: "made-up-stored-key" });
  await overHttp(wakeful, "session_start", { prompt: "go" });
  expect((await eventually(wakeful, "session.paused"))[0].payload.reason).toContain("401");
});

test("an item that is started from the page runs in the environment of the person who filed it", async () => {
  const wakeful = scratch({ env: { FLAVOUR: "mint" } });
  connectProject(wakeful);
  const id = await fileOn(wakeful, [exec("n", shell("t", 'test "$FLAVOUR" = mint'))], { autostart: false });
  await wakeful.call("restart_actor", { name: "work" });
  await overHttp(wakeful, "resume_work_item", { work_item_id: id });
  expect((await settle(wakeful, id)).status).toBe("completed");
});
