// Stores a lived-in home and its project as test/fixtures/homes/VERSION.tar.gz. Run it once for each release; old ones
// never change. It needs root and what `.ci/run` installs, for a real sshd, Slurm and ntfy.
import { execFileSync, spawn } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { compressSync } from "lz4-napi";
import { Publisher } from "../../dist/client.js";
import { startModel } from "../support/model/index.js";
import { CACHE, isAlive, ROOT, Scratch, until } from "../support/scratch.js";
import { Site } from "../support/site.js";
import { Database, tablesOf } from "../support/sqlite.js";
import { agent, connectProject, exec, fileOn, gate, report, settle, shell, writeHome } from "../support/work.js";

const CONFIG = `
[machines.gpu]
ssh = "box"
sync = true
[machines.cluster]
ssh = "box"
scheduler = "slurm"
[[eventsource_timer.crons]]
name = "backup"
schedule = "0 0 29 2 *"
command = "echo backed up"
cwd = "/"
`;
/** These hold rows only briefly. Every other table must have one, so that a new feature is not forgotten here. */
const MAY_BE_EMPTY = ["news", "orphans_shown"];

const bash = (command, more) => ({ name: "bash", input: { command, ...more } });
const OPENINGS = {
  finish: [bash("seq 30000; exit 3")],
  sleep: [bash("echo begun; sleep 600", { background: true })],
  request: [bash("touch x")],
  change: [
    { name: "edit", input: { path: "notes.txt", old_string: "old", new_string: "new" } },
    bash("echo built > built.txt; export KEPT=exported; kept() { echo defined; }"),
  ],
  // Only a watch on a command never expires, however old the fixture gets.
  watch: [bash("echo ready; sleep 600", { group: "night", notify_on: "ready" })],
};

async function addSessions(wakeful) {
  for (const [prompt, mode, status, cwd] of [
    ["finish", "auto", "idle", "/"],
    ["sleep", "auto", "waiting", "/"],
    ["request", "ask", "needs_approval", "/"],
    ["change", "auto", "idle", wakeful.project],
    ["watch", "auto", "waiting", "/"],
  ]) {
    await wakeful.call("ask", { prompt, session: prompt, mode, cwd });
    await until(async () => (await wakeful.call("session_show", { session: prompt })).status === status, prompt);
  }
  // As an editor that has shown the first entry.
  await wakeful.call("session_follow", { session: "finish", live: true, cursor: { index: 1 } });
  await wakeful.call("session_fork", { session: "finish", name: "fork" });
  await wakeful.call("store_key", { provider: "anthropic", key: "a-made-up-key" });
}

async function addWatches(wakeful) {
  const { id } = await wakeful.call("watch", { check: "echo held", note: "Met" });
  await wakeful.call("shell_wait", { id });

  // A host that has read the first line, and is owed the exit.
  const host = wakeful.connect({ door: "mcp", hostId: "stored" });
  await host.call("host_attach", {});
  const command = "echo seen; until [ -e ../go ]; do sleep 0.05; done; echo unseen; exit 5";
  await host.call("bash", { command, name: "owed", background: true });
  await host.call("shell_wait", { id: "owed", until: "seen" });
  wakeful.write("../go", "");
  await until(async () => (await wakeful.call("shell_read", { id: "owed" })).ended_at, "the host's command");
}

async function addQueues(wakeful) {
  await wakeful.json(["run", "-d", "--group", "done", "--name", "flaky", "--retries", "1", "exit 2"]);
  await wakeful.call("queue_wait", { group: "done" });
  const queue = (...args) => wakeful.json(["run", "-d", "--group", "night", ...args], { env: { RATE: "0.1" } });
  await queue("--name", "first", 'echo "rate $RATE"');
  await queue("--name", "second", "--after", "first", "echo second");
  await wakeful.call("shell_wait", { id: (await wakeful.call("schedule_run", { name: "backup" })).id });
}

async function addRemoteCommands(wakeful) {
  for (const [on, name, command, until] of [
    ["gpu", "remote", "cat notes.txt; exit 4"],
    ["cluster", "batch", "echo scheduled"],
    ["gpu", "training", "echo epoch 1; sleep 600", "epoch 1"],
  ]) {
    await wakeful.json(["run", "-d", "--on", on, "--name", name, command]);
    await wakeful.call("shell_wait", { id: name, until, offset: 0 });
  }
}

async function addEvents(wakeful) {
  await wakeful.call("fire_triggers", { name: "stored", texts: ["één"] });
  await wakeful.call("fire_triggers", { name: "stored", blocks: [compressSync("二")] });
  const publisher = new Publisher(wakeful.connect(), "stream");
  await publisher.add(Array.from({ length: 5000 }, (_, index) => `line ${index}`));
  await publisher.flush();
  await wakeful.call("fire_trigger", { name: "tally", text: "" });
  await until(async () => (await wakeful.events("plugin.tally.count")).length > 0, "the plugin");
  await wakeful.call("stats");
}

async function addWorkItem(wakeful) {
  const work_item_id = await fileOn(
    wakeful,
    [exec("make", shell("file", "echo made > made.txt")), exec("check", agent("read")), gate("look")],
    { title: "Stored item" },
  );
  await settle(wakeful, work_item_id);
  await wakeful.call("add_review_comment", {
    work_item_id,
    body: "Stored comment",
    file_path: "made.txt",
    start_line: 1,
  });
  await wakeful.call("submit_review", { work_item_id, outcome: "comment" });
}

async function startNtfy(folder) {
  const probe = createServer().listen(0, "127.0.0.1");
  await until(() => probe.listening);
  const address = `127.0.0.1:${probe.address().port}`;
  await new Promise((resolve) => probe.close(resolve));
  const env = { PATH: `${process.env.PATH}:${CACHE}/ntfy/bin`, HOME: folder, SCRATCH_ROOT: folder };
  writeFileSync(
    join(folder, "ntfy.yml"),
    JSON.stringify({ "listen-http": address, "visitor-request-limit-exempt-hosts": "127.0.0.1" }),
  );
  spawn("ntfy", ["serve", "--config", join(folder, "ntfy.yml")], { env, stdio: "ignore" });
  await until(() => fetch(`http://${address}/v1/health`).catch(() => false), "ntfy");
  return `http://${address}`;
}

function emptyTables(path) {
  const database = new Database(path);
  const empty = tablesOf(database).filter((name) => !database.prepare(`SELECT 1 FROM ${name}`).get());
  database.close();
  return empty;
}

const model = await startModel(({ round, prompt }) => {
  if (!OPENINGS[prompt]) return report({ summary: "Stored summary" });
  const call = OPENINGS[prompt][round];
  return call ? { calls: [call] } : `The answer to ${prompt}.`;
});
const site = await Site.start({ slurm: true });
const wakeful = site.admit(new Scratch({ config: model.config() + CONFIG }));
try {
  connectProject(wakeful, { "notes.txt": "old\n" });
  writeHome(wakeful, "plugins/tally/plugin.toml", 'id = "tally"');
  writeHome(
    wakeful,
    "plugins/tally/init.lua",
    `wakeful.on_event("webhook:tally", function()
      wakeful.set("count", (wakeful.get("count") or 0) + 1)
      wakeful.emit("count", wakeful.get("count"))
    end)`,
  );
  const { pid } = await wakeful.call("daemon_status");
  const ntfy = await startNtfy(wakeful.root);
  const { topic } = await wakeful.json(["admin", "phone", "--url", ntfy]);
  await wakeful.call("queue_set", { group: "night", parallel: 2, paused: true });
  for (const add of [addSessions, addWatches, addQueues, addRemoteCommands, addEvents, addWorkItem]) await add(wakeful);
  await until(async () => (await (await fetch(`${ntfy}/${topic}/json?poll=1`)).text()).includes("touch x"), "a push");
  await wakeful.call("watch", { path: "awaited.txt", timeout_s: 5, note: "Overdue" });
  await wakeful.call("daemon_stop");
  await until(() => !isAlive(pid), "the daemon's end");

  const empty = emptyTables(join(wakeful.home, "wakeful.db")).filter((name) => !MAY_BE_EMPTY.includes(name));
  if (empty.length > 0) throw new Error(`nothing was stored in ${empty.join(", ")}`);
  wakeful.write("../places.json", JSON.stringify({ root: wakeful.root, model: model.url, ntfy, topic }));
  const { version } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
  const leftOut = ["home/run", "home/logs", "http-*", "*.sample"].map((name) => `--exclude=${name}`);
  const options = ["--owner=0", "--group=0", "--numeric-owner", ...leftOut, "-C", wakeful.root];
  const archive = join(ROOT, "test/fixtures/homes", `${version}.tar.gz`);
  execFileSync("tar", ["-czf", archive, ...options, "home", "project", "places.json"]);
} finally {
  await Promise.all([wakeful.dispose(), site.dispose(), model.close()]);
}
