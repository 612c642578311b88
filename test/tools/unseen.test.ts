import { linkSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { withUnshown } from "../../actors/turn-loop/files/unshown.ts";
import { limitFileSize, linuxTest } from "../support/wakeful.ts";
import { bash, sharedAgent } from "./agent.ts";
import { plant } from "./project.ts";

const KEY = "sk-made-up-0123456789";
const { wakeful, run, project } = sharedAgent({
  env: { SCRIPTED_KEY: KEY, DB_PASSWORD: "pw-12345" },
  model: { key: KEY },
});

const read = (path, more = {}) => ["read", { path, ...more }];
const write = (path, content) => ["write", { path, content }];
const edit = (path, old_string, new_string) => ["edit", { path, old_string, new_string }];
const textIn = (cwd, name) => readFileSync(join(cwd, name), "utf8");
const refusals = ({ results }) => results.filter(({ is_error }) => is_error).map(({ text }) => text);

test("write replaces nothing that the agent has not seen", async () => {
  const files = { unread: "mine\n", saved: "a\n", edited: "a\n", part: "a\nb\nc\n", hasty: "a\n", binary: "\0\0" };
  const cwd = project({ ...files, headed: "a\nb\n" });
  const session = await run(cwd, [
    [read("saved"), read("edited"), read("part", { limit: 2 }), bash("head -n 1 headed")],
    bash("echo person | dd of=saved conv=notrunc oflag=append; echo person | dd of=edited conv=notrunc oflag=append"),
    edit("edited", "a", "b"),
    [read("hasty"), ...[...Object.keys(files), "headed"].map((name) => write(name, "gone\n"))],
  ]);
  const [unread, changed] = [/409: .* you have not read it/, /409: .* has changed since you last saw it/];
  const expected = [unread, changed, changed, /from line 3/, unread, /binary file/, unread];
  expect(refusals(session)).toEqual(expected.map((reason) => expect.stringMatching(reason)));
  const after = Object.keys(files).map((name) => textIn(cwd, name));
  expect(after).toEqual(Object.values({ ...files, saved: "a\nperson\n", edited: "b\nperson\n" }));
});

test("ordinary writing meets no refusal", async () => {
  const cwd = project({
    paged: "a\nb\nc",
    shown: "a\r\nb\r\n",
    touched: "a\n",
    empty: "",
    same: "x\n",
    code: "f( 1 )\n",
  });
  const session = await run(cwd, [
    [write("own", "1\n"), write("own", "2\n"), edit("own", "2", "3"), write("own", "4\n")],
    [read("paged", { offset: 3 }), read("paged", { limit: 2 }), read("touched"), read("code"), bash("cat shown")],
    bash("cat > made <<'END'\nfrom the shell\nEND\ntouch touched; sed -i 's/( 1 )/(1)/' code"),
    edit("code", "f(1)", "f(2)"),
    ["own", "paged", "shown", "touched", "empty", "same", "made"].map((name) => write(name, "x\n")),
  ]);
  expect(refusals(session)).toEqual([]);
  expect(["own", "shown", "made", "code"].map((name) => textIn(cwd, name))).toEqual(["x\n", "x\r\n", "x\n", "f(2)\n"]);
});

test("what was seen, and what was not, outlast a restart", async () => {
  const cwd = project({ kept: "a\n", saved: "a\n" });
  const session = await run(cwd, [[read("kept"), read("saved")]]);
  await wakeful.cli(["daemon", "stop"]);
  writeFileSync(join(cwd, "saved"), "person\n");
  session.rounds.push([write("kept", "b\n"), write("saved", "b\n")]);
  await wakeful.call("ask", { session: session.session.id, prompt: session.prompt });
  await session.settle();
  expect([textIn(cwd, "kept"), textIn(cwd, "saved")]).toEqual(["b\n", "person\n"]);
  expect(refusals(session)).toEqual([expect.stringContaining("saved has changed")]);
});

test("write keeps what read could not show", async () => {
  const utf16 = (text) => Buffer.from(`\uFEFF${text}`, "utf16le").swap16();
  const versions = (word) => ({
    dos: Buffer.from(`\uFEFFa\r\nlf\n${word}\r\n`),
    wide: utf16(`é\r\n${word}\r\n`),
    latin: Buffer.from(`café\n${word}\n`, "latin1"),
    secret: Buffer.from(`key = ${KEY}\n${word}\n`),
    long: Buffer.from(`${"x".repeat(1990)}${KEY}${"y".repeat(50)}\n${word}\n`),
    channel: Buffer.from(`<cp:status>\n${word}\n`),
  });
  const names = Object.keys(versions(""));
  const cwd = project(versions("old"));
  const { texts } = await run(cwd, [names.map((name) => read(name))]);
  expect(texts.join()).not.toContain(KEY.slice(0, 8));
  const changed = texts.map((text) => `${text.replace(/^\d+\t/gm, "").replace("old", "new")}\n`);
  const session = await run(cwd, [
    names.map((name) => read(name)),
    [write("secret", "token = [redacted]\n"), write("long", "new\n"), write("latin", "café\nnew\n")],
    names.map((name, index) => write(name, changed[index])),
  ]);
  const lost = expect.stringMatching(/line 1 of \w+ holds more than you were shown/);
  expect(refusals(session)).toEqual([lost, lost, expect.stringContaining("not UTF-8")]);
  expect(names.map((name) => readFileSync(join(cwd, name)))).toEqual(Object.values(versions("new")));
});

test("edit keeps a masked value that it repeats, and removes one that it drops", async () => {
  const cwd = project({ code: `a = "${KEY}"\r\nb = "${KEY}"\r\n<cp:x> one\r\n` });
  const session = await run(cwd, [
    edit("code", '"[redacted]"', "x"),
    edit("code", 'b = "[redacted]"', 'c = "[redacted]" # kept'),
    edit("code", 'a = "[redacted]"', "a = env.KEY"),
    edit("code", "&lt;cp:x> one", "&lt;cp:x> two"),
  ]);
  expect(refusals(session)).toEqual([expect.stringContaining("more than once")]);
  expect(textIn(cwd, "code")).toBe(`a = env.KEY\r\nc = "${KEY}" # kept\r\n<cp:x> two\r\n`);
});

test("writing back what was shown changes no byte", () => {
  const mask = (text) => text.replace(/key\d/g, "[redacted]");
  const unit = fc.constantFrom("a", "\n", "\r\n", "key1", "key2", "😀", "\u2028");
  const property = fc.property(fc.string({ unit }), fc.constantFrom("", "\uFEFF"), (body, bom) => {
    const shown = mask(body).replaceAll("\r\n", "\n");
    expect(withUnshown({ text: bom + body, isLegacy: false }, shown, mask, "f")).toBe(bom + body);
  });
  fc.assert(property, { numRuns: 1000, seed: 1 });
});

test("a mask that a command showed, short or padded, stands for its secret in a write or an edit", async () => {
  const text = `a=pw-12345\nb=${KEY}\n`;
  const shown = "a=[redact]\nb=[redacted]***********\n";
  const cwd = project({ written: text, edited: text });
  const session = await run(cwd, [
    [bash("cat written"), read("written")],
    [write("written", `${shown}c\n`), edit("edited", shown, `${shown}c\n`)],
  ]);
  expect(session.texts[0]).toContain(shown);
  expect([textIn(cwd, "written"), textIn(cwd, "edited")]).toEqual([`${text}c\n`, `${text}c\n`]);
});

linuxTest("a file with several names keeps its old content when the new does not fit on the disk", async () => {
  const cwd = project({ one: "a\n" });
  linkSync(join(cwd, "one"), join(cwd, "two"));
  const { pid } = await wakeful.call("daemon_status");
  const session = await run(cwd, [bash("true")]);
  plant(cwd, { one: "a\n".repeat(10_000) });
  session.rounds.push([["edit", { path: "one", old_string: "a", new_string: "b".repeat(3000), replace_all: true }]]);
  limitFileSize(pid, 20_000_000);
  await wakeful.call("ask", { session: session.session.id, prompt: session.prompt });
  await session.settle();
  limitFileSize(pid, "unlimited");
  expect(refusals(session)).toHaveLength(1);
  expect(textIn(cwd, "two") === "a\n".repeat(10_000)).toBe(true);
  expect(readdirSync(cwd).sort()).toEqual([".keep", "one", "two"]);
});
