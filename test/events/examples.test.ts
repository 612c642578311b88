import { execFileSync } from "node:child_process";
import { createHmac } from "node:crypto";
import { once } from "node:events";
import { cpSync, mkdirSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { scriptedModel } from "../support/model/vitest.ts";
import { runs } from "../support/sessions.ts";
import { ROOT, scratch, until } from "../support/wakeful.ts";
import { ask, dataOf, eventually, fakeClock } from "./support.ts";

async function example(name, script, { env, adapt = (config) => config } = {}) {
  const model = await scriptedModel(script);
  const wakeful = scratch({ env });
  cpSync(join(ROOT, "docs/examples", name), wakeful.home, { recursive: true });
  wakeful.configure(model.config() + adapt(wakeful.read(join(wakeful.home, "config.toml")) ?? ""));
  const app = join(wakeful.env.HOME, "src/app");
  mkdirSync(app, { recursive: true });
  return { model, wakeful, app };
}

test("a CI failure wakes a session by webhook, and a success does not", async () => {
  const { model, wakeful, app } = await example("ci-webhook", ["fixed"], { env: { GITHUB_WEBHOOK_SECRET: "s3cret" } });
  const { url } = await wakeful.call("daemon_status");
  for (const conclusion of ["success", "failure"]) {
    const body = JSON.stringify({
      action: "completed",
      workflow_run: { conclusion, head_branch: `was-${conclusion}` },
    });
    const headers = { "x-hub-signature-256": `sha256=${createHmac("sha256", "s3cret").update(body).digest("hex")}` };
    expect((await fetch(`${url}/hooks/github`, { method: "POST", headers, body })).status).toBe(202);
  }
  await eventually(wakeful, "core.turn.end");
  expect(model.requests[0].text).toContain("CI failed.");
  expect(model.requests[0].text.match(/was-\w+/g)).toEqual(["was-failure"]);
  expect(await wakeful.call("session_show", { session: "ci-fixer" })).toMatchObject({ cwd: app, mode: "edit" });
});

test("a CI failure wakes a session through a watched gh run watch", async () => {
  const watch = ({ text }) => runs(/`(gh run watch .*?)`/.exec(text)[1], { background: true });
  const { model, wakeful } = await example("ci-watch", (request) =>
    [watch, () => "waiting", () => "fixing"][request.round](request),
  );
  wakeful.program("git", "echo abc123");
  wakeful.program(
    "gh",
    'case $2 in list) echo 42;; watch) until [ -e ended ]; do sleep 0.05; done; echo "run $3 failed"; exit 1;; esac',
  );
  execFileSync(join(wakeful.home, "watch-ci.sh"), { cwd: wakeful.project, env: wakeful.env, stdio: "pipe" });
  await until(async () => (await wakeful.call("session_list"))[0]?.status === "waiting");
  wakeful.write("ended", "");
  await until(() => model.count === 3);
  expect(model.requests[2].text).toMatch(/<cp:shell-exit.*run 42 failed/s);
});

test("a nightly job runs at three in Paris", async () => {
  const { model, wakeful, app } = await example("nightly", ["all is well"]);
  const clock = fakeClock(wakeful, "2027-01-10T01:00:00Z");
  await wakeful.call("config_problems");
  clock.set("2027-01-10T02:00:01Z");
  await wakeful.call("reload_config");
  await eventually(wakeful, "core.turn.end");
  expect(model.requests[0].text).toMatch(/name="nightly".*missed="0">\nRead yesterday's commits/);
  expect(await wakeful.call("session_show", { session: "janitor" })).toMatchObject({ cwd: app, mode: "read-only" });
});

test("the guard plugin keeps file tools out of migrations", async () => {
  const write = (path) => ({ calls: [{ name: "write", input: { path, content: "x" } }] });
  const adapt = () => '[permissions]\nmode = "edit"';
  const { model, wakeful } = await example("guard", [write("migrations/1.sql"), write("notes.md"), "done"], { adapt });
  await ask(wakeful, "go");
  expect(model.requests[1].results[0].text).toContain("Migrations are written by people");
  expect([wakeful.read("migrations/1.sql"), wakeful.read("notes.md")]).toEqual([undefined, "x"]);
  expect(dataOf(await wakeful.events("plugin.guard.refused"))).toEqual([{ path: "migrations/1.sql", attempts: 1 }]);
});

test("a phone hears when a session needs a person", async () => {
  const posts = [];
  const server = createServer(async (request, response) => {
    posts.push(await text(request));
    response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const adapt = (config) => config.replaceAll("https://ntfy.sh", `http://127.0.0.1:${server.address().port}`);
  const { wakeful } = await example("notify", [{ text: "<cp:notify>Look at this</cp:notify>", ...runs("touch x") }], {
    adapt,
  });
  await ask(wakeful, "go");
  const [{ id }] = await wakeful.call("permissions_list");
  await until(() => posts.length === 2);
  expect(posts.sort()).toEqual([expect.stringMatching(`touch x.*wakeful permissions allow ${id}`), "Look at this"]);
});
