import { isUtf8 } from "node:buffer";
import { execFileSync } from "node:child_process";
import { appendFileSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { compressSync } from "lz4-napi";
import { expect, test } from "vitest";
import { httpServer, NTFY, ntfyServer } from "../notifications/ntfy.ts";
import { scriptedModel } from "../support/model/vitest.ts";
import { bash, count, userText } from "../support/sessions.ts";
import { Database, tablesOf } from "../support/sqlite.js";
import { ROOT, scratch, until } from "../support/wakeful.ts";

const HOMES = join(ROOT, "test/fixtures/homes");
/** It is a home alone. Later ones come with their project, and with `places.json`, which says where they were made. */
const FIRST = "0.1.0.tar.gz";
/** However old the fixture gets, retention must not be what empties it. */
const KEEP_ALL = "\n[events]\nretention_days = 1e6\n[shell]\nkeep_output_days = 1e6";

const unpack = (archive, folder) =>
  execFileSync("tar", ["-xzf", join(HOMES, archive), "--no-same-owner", "-C", folder]);

function replaceInFiles(folder, from, to) {
  for (const entry of readdirSync(folder, { recursive: true, withFileTypes: true })) {
    const path = join(entry.parentPath, entry.name);
    const bytes = entry.isFile() && readFileSync(path);
    const moved = bytes && isUtf8(bytes) && String(bytes).replaceAll(from, to);
    if (moved && moved !== String(bytes)) writeFileSync(path, moved);
  }
}

function replaceInDatabase(path, from, to) {
  const database = new Database(path);
  for (const table of tablesOf(database)) {
    for (const { name } of database.pragma(`table_info(${table})`).filter(({ type }) => type === "TEXT")) {
      const update = `UPDATE ${table} SET "${name}" = replace("${name}", @from, @to) WHERE instr("${name}", @from)`;
      database.prepare(update).run({ from, to });
    }
  }
  database.close();
}

async function expectFirstFeatures(wakeful, model) {
  expect(await wakeful.call("session_wait", { session: "sleep" })).toMatchObject({
    status: "idle",
    last_text: "Carried on.",
  });
  expect(count(userText(model.requests[0]), "LOST")).toBe(1);
  expect(await wakeful.call("session_show", { session: "finish" })).toMatchObject({
    last_text: "The answer to finish.",
  });
  const [approval] = await wakeful.call("permissions_list");
  expect(approval.input.command).toBe("touch x");
  await wakeful.call("permissions_deny", { id: approval.id });
  expect((await wakeful.call("session_wait", { session: "request" })).last_text).toBe("Carried on.");

  const { id } = (await wakeful.call("shell_list", { all: true })).find(({ command }) => command.startsWith("seq"));
  expect(await wakeful.call("shell_read", { id, grep: "^15000$" })).toMatchObject({
    exit_code: 3,
    output: expect.stringContaining("15000"),
  });
  await wakeful.call("fire_triggers", { name: "stored", blocks: [compressSync("new")] });
  const stored = await wakeful.events("webhook:stored");
  expect(stored.map(({ payload }) => payload.data.text)).toEqual(["één", "二", "new"]);
  const [item] = await wakeful.call("list_work_items");
  expect(item).toMatchObject({ title: "Stored item", status: "needs_human", pending_gate: "look" });
  expect(await wakeful.call("list_threads", { work_item_id: item.id })).toMatchObject([
    { comments: [{ body: "Stored comment" }] },
  ]);
}

async function expectWatches(wakeful, model) {
  await until(() => model.requests.some((request) => /<cp:watch[^>]*"met"[\s\S]*ready/.test(userText(request))));
  for (const [kind, evidence] of [
    ["check", /"met".*held/],
    ["path", /"expired".*Overdue/],
  ]) {
    const fired = async () => (await wakeful.events("watch.fired")).find(({ payload }) => payload.kind === kind);
    const id = (await until(fired, kind)).payload.watch_id;
    expect(JSON.stringify(await wakeful.call("shell_wait", { id }))).toMatch(evidence);
  }

  const host = wakeful.connect({ door: "mcp", hostId: "stored" });
  expect(await host.call("shell_wait", {})).toMatchObject({ exit_code: 5, output: "unseen\n" });
}

async function expectQueues(wakeful) {
  expect(await wakeful.call("shell_read", { id: "flaky" })).toMatchObject({ attempt: 2, exit_code: 2 });
  expect(await wakeful.call("queue_list", { group: "night" })).toMatchObject([
    { parallel: 2, paused: true, queued: 3 },
  ]);
  await wakeful.call("queue_set", { group: "night", paused: false });
  expect(await wakeful.call("shell_wait", { id: "second" })).toMatchObject({ output: "second\n" });
  expect(await wakeful.call("shell_read", { id: "first" })).toMatchObject({ output: "rate 0.1\n" });
  await expect.poll(() => wakeful.call("schedule_list")).toMatchObject([{ name: "backup", last: { exit_code: 0 } }]);
}

async function expectRemoteCommands(wakeful) {
  const read = (id) => wakeful.call("shell_read", { id });
  expect(await read("remote")).toMatchObject({ machine: "gpu", exit_code: 4, output: "new\n" });
  expect(await read("batch")).toMatchObject({ scheduler: { state: "COMPLETED" }, output: "scheduled\n" });
  await until(async () => (await read("training")).unreachable_since);
  expect(await read("training")).toMatchObject({ status: "running", output: "epoch 1\n" });
}

async function expectSessions(wakeful, model) {
  const history = JSON.stringify(await wakeful.call("session_history", { session: "fork" }));
  expect(history).toContain("The answer to finish.");
  const follow = async (live) => (await wakeful.call("session_follow", { session: "finish", live })).entries;
  expect(await follow(true)).toEqual((await follow(false)).slice(1));
  const key = (await wakeful.call("list_keys")).find(({ provider }) => provider === "anthropic");
  expect(key.stored_for).toBe(key.base_url);
  const { files } = await wakeful.call("session_diff", { session: "change", turn: 1 });
  expect(files.map(({ by, path }) => `${by} ${path}`)).toEqual(["tools notes.txt", "other built.txt"]);
  await wakeful.call("session_undo", { session: "change", yes: true });
  expect([wakeful.read("notes.txt"), wakeful.read("built.txt")]).toEqual(["old\n", undefined]);
  await wakeful.call("ask", { session: "change", prompt: "Use your shell." });
  await until(() => model.requests.some(({ results }) => results?.[0]?.text.includes("exported defined")));
}

async function expectEvents(wakeful) {
  const lines = (await wakeful.events("webhook:stream")).map(({ payload }) => payload.data.text);
  expect(lines).toEqual(Array.from({ length: 5000 }, (_, index) => `line ${index}`));
  await wakeful.call("fire_trigger", { name: "tally", text: "" });
  const counts = async () => (await wakeful.events("plugin.tally.count")).map(({ payload }) => payload.data.value);
  await expect.poll(counts).toEqual([1, 2]);
}

async function expectWorkItem(wakeful) {
  const [{ id: work_item_id }] = await wakeful.call("list_work_items");
  expect((await wakeful.call("search", { q: '"Stored summary"' })).results).toHaveLength(1);
  await wakeful.call("approve_gate", { work_item_id, gate: "look" });
  await until(async () => (await wakeful.call("show_work_item", { work_item_id })).status === "completed");
  await wakeful.call("merge_work_item", { work_item_id });
  expect(wakeful.read("made.txt")).toBe("made\n");
}

const carryingOn = ({ text }) =>
  text.includes("Use your shell.") ? { calls: [bash('echo "$KEPT $(kept)"')] } : "Carried on.";

test(`the home in ${FIRST} opens whole, and its sessions carry on`, async () => {
  const model = await scriptedModel(carryingOn);
  const wakeful = scratch();
  unpack(FIRST, wakeful.home);
  replaceInFiles(wakeful.home, /http:\/\/127\.0\.0\.1:\d+/g, model.url);
  appendFileSync(join(wakeful.home, "config.toml"), KEEP_ALL);
  await expectFirstFeatures(wakeful, model);
});

test.each(readdirSync(HOMES).filter((name) => name !== FIRST))(
  "the home in %s opens whole, and all in it carries on",
  async (archive) => {
    const model = await scriptedModel(carryingOn);
    const ntfy = await (NTFY ? ntfyServer() : httpServer((_request, response) => response.end()));
    const wakeful = scratch();
    wakeful.program("ssh", "echo 'The machine is gone.' >&2; exit 255");
    unpack(archive, wakeful.root);
    const { topic, ...before } = JSON.parse(wakeful.read("../places.json"));
    for (const [place, now] of Object.entries({ root: wakeful.root, model: model.url, ntfy: ntfy.url })) {
      replaceInFiles(wakeful.root, before[place], now);
      replaceInDatabase(join(wakeful.home, "wakeful.db"), before[place], now);
    }
    appendFileSync(join(wakeful.home, "config.toml"), KEEP_ALL);

    await expectFirstFeatures(wakeful, model);
    for (const part of [expectSessions, expectQueues, expectWatches, expectRemoteCommands, expectEvents])
      await part(wakeful, model);
    if (NTFY) await until(async () => JSON.stringify(await ntfy.messages(topic)).includes("Stored item"), "the phone");
    await expectWorkItem(wakeful);
  },
);
