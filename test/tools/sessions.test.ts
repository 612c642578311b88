import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { connectMcp } from "../support/mcp.js";
import { bash, sharedAgent } from "./agent.ts";

const KEY = "sk-made-up-0123456789";
const config = () => `[permissions]\nallow = ["bash(echo *)"]\ndeny = ["bash(touch *)"]
[[hooks]]\non = "core.tool.pre"\ncommand = 'env > "$HOME/../hook-env"'\n`;
const { wakeful, script, run, project, model } = sharedAgent({
  config,
  env: { SCRIPTED_KEY: KEY },
  model: { key: KEY },
});

const pendingOf = async ({ session }) =>
  (await wakeful.call("permissions_list")).find(({ session_id }) => session_id === session.id);

test.each(["ask", "auto"])("in mode %s, no way of joining a denied command to an allowed one runs it", async (mode) => {
  const cwd = project();
  const joined = ["echo a; touch m", "echo $(touch m)", "echo a & touch m", "echo a\ntouch m", "echo m | xargs touch"];
  const { texts, session } = await run(cwd, [...joined, "echo 'a; touch m'"].map(bash), { mode });
  expect(texts.slice(0, -1)).toEqual(joined.map(() => expect.stringContaining("bash(touch *)")));
  expect(texts.at(-1)).toMatch(/\na; touch m\n?$/);
  expect([session.status, existsSync(join(cwd, "m"))]).toEqual(["idle", false]);
});

test("a redirection, and what cannot be judged, wait for a person", async () => {
  const cwd = project();
  const asked = await Promise.all(
    ["echo a > m", "$(echo touch) m"].map((line) => run(cwd, [bash(line)], { mode: "ask" })),
  );
  expect(await Promise.all(asked.map(pendingOf))).toMatchObject([
    { reason: `it writes to ${cwd}/m`, rules: ["write(./**)"] },
    { reason: expect.stringContaining("only known at run time"), rules: [] },
  ]);
  expect(existsSync(join(cwd, "m"))).toBe(false);
});

test("an approval for the session covers later edits, but never Wakeful's config", async () => {
  const cwd = project();
  const write = (path) => ["write", { path, content: "x" }];
  const session = await run(cwd, [write("a"), write("src/b"), write(".wakeful/config.toml")], { mode: "ask" });
  await wakeful.call("permissions_allow", { id: (await pendingOf(session)).id, for_session: true });
  await session.settle();
  expect(await pendingOf(session)).toMatchObject({ input: { path: ".wakeful/config.toml" }, rules: [] });
  expect(readdirSync(cwd).sort()).toEqual([".keep", "a", "src"]);
});

test("a command is judged in the directory that the one before it left", async () => {
  const cwd = project({ ".git/config": "" });
  const session = await run(cwd, [bash("echo a > config; cd .git"), bash("echo a > config")], { mode: "edit" });
  expect((await pendingOf(session)).reason).toContain(`${cwd}/.git/config`);
  expect([wakeful.read(join(cwd, "config")), wakeful.read(join(cwd, ".git/config"))]).toEqual(["a\n", ""]);
});

test("an approval of typed input names the command that would get it", async () => {
  const typing = await run(project(), [["shell_spawn", { command: "echo ready; cat" }]]);
  const [id] = /\w+/.exec(typing.texts[0]);
  const { id: session } = typing.session;
  await wakeful.call("permissions_mode", { session, mode: "ask" });
  typing.rounds.push([["shell_write", { id, text: "drop table users;\n", into: "something harmless" }]]);
  await wakeful.call("session_send", { session, text: typing.prompt });
  await wakeful.call("session_wait", { session });
  expect((await pendingOf(typing)).summary).toBe("shell_write (into echo ready; cat): drop table users;");
  expect((await wakeful.cli(["permissions", "list"])).stdout).toMatch(/into: echo ready; cat\n.*\n.*text: drop table/);
  const need = (await wakeful.call("overview")).needs_you.rows.find(({ tool }) => tool === "shell_write");
  expect(need.quotes[0]).toEqual({ label: "into", text: "echo ready; cat" });
  await wakeful.call("session_close", { session });
});

test("a read-only session reads, and is refused the rest without asking", async () => {
  const cwd = project({ a: "text" });
  const calls = [["read", { path: "a" }], bash("cat a"), ["write", { path: "a", content: "" }], bash("rm a")];
  const { results, session } = await run(cwd, calls, { mode: "read-only" });
  expect(results.map(({ is_error }) => is_error)).toEqual([false, false, true, true]);
  expect([session.status, wakeful.read(join(cwd, "a"))]).toEqual(["idle", "text"]);
});

test("deny rules bind an MCP host's commands, and what it types", async () => {
  const mcp = await connectMcp(wakeful);
  expect((await mcp.call("bash", { command: "env touch m" })).error).toMatch(/403: the deny rule bash\(touch \*\)/);
  const { id } = await mcp.json("shell_spawn", { command: "bash" });
  expect((await mcp.call("shell_write", { id, text: "ls; touch m\n" })).error).toMatch(/403: the deny rule/);
  await mcp.client.close();
  expect(wakeful.read("m")).toBeUndefined();
});

test("what cannot be judged runs once the person has approved it", async () => {
  const cwd = project();
  const session = await run(cwd, [bash("$(echo mkdir) made")], { mode: "ask" });
  await wakeful.call("permissions_allow", { id: (await pendingOf(session)).id });
  await session.settle();
  expect([session.results[0].is_error, existsSync(join(cwd, "made"))]).toEqual([false, true]);
});

test("a session's commands and new files have the umask of whoever opened it", async () => {
  const cwd = project();
  const { prompt } = script([bash("echo a > by-shell"), ["write", { path: "folder/by-tool", content: "" }]]);
  await wakeful.call("bash", { command: `umask 077; wakeful ask --mode auto ${prompt}`, cwd });
  const modes = ["by-shell", "folder", "folder/by-tool"].map((name) => statSync(join(cwd, name)).mode & 0o777);
  expect(modes).toEqual([0o600, 0o700, 0o600]);
});

test("a provider key reaches no command, hook, log, transcript or request", async () => {
  const cwd = project({ "notes.txt": `key=${KEY}\n` });
  const { texts, session } = await run(cwd, [
    bash("env > seen; env"),
    bash("cat notes.txt"),
    ["read", { path: "notes.txt" }],
    ["grep", { pattern: "key=" }],
  ]);
  expect(texts.slice(1)).toEqual(Array(3).fill(expect.stringContaining("key=")));
  const { stdout: transcript } = await wakeful.cli(["session", "export", session.id]);
  const inherited = [join(cwd, "seen"), join(wakeful.root, "hook-env")].map((path) => wakeful.read(path));
  expect(inherited).toEqual(Array(2).fill(expect.stringContaining("PATH=")));
  const sent = JSON.stringify(model().requests.map(({ messages, system }) => [messages, system]));
  expect([transcript, sent, ...inherited].filter((text) => text.includes(KEY))).toEqual([]);

  for (const { id } of await wakeful.call("session_list")) await wakeful.call("session_close", { session: id });
  const files = readdirSync(wakeful.home, { recursive: true }).map((name) => join(wakeful.home, name));
  const holdsKey = (path) => statSync(path, { throwIfNoEntry: false })?.isFile() && readFileSync(path).includes(KEY);
  expect(files.filter(holdsKey)).toEqual([]);
});
