// A token or private key is known by its form, also in a file whose name says nothing.
import { generateKeyPairSync } from "node:crypto";
import { join } from "node:path";
import { expect, test } from "vitest";
import { filesHolding } from "../shell/support.ts";
import { commit, makeRepo } from "../support/git.js";
import { bash, sharedAgent } from "../tools/agent.ts";

const { wakeful, run, script, project, model } = sharedAgent();
const TOKEN = "ghp_k9Zq3xT7mB2vL5wR8nY1d4Hs6Jc0PfA7uE2g";
const KEY = generateKeyPairSync("ec", { namedCurve: "P-256" }).privateKey.export({ type: "pkcs8", format: "pem" });
const CONFIG = `github: ${TOKEN}\nexample: ghp_${"x".repeat(36)}\nport: 1\n`;

test("they are masked where an ordinary file is read, and stay in it when it is written", async () => {
  const cwd = project({ "config.yaml": CONFIG, "account.json": JSON.stringify({ private_key: KEY }), "key.txt": KEY });
  const reads = [
    ...["config.yaml", "account.json", "key.txt"].flatMap((path) => [["read", { path }], bash(`cat ${path}`)]),
    ["grep", { pattern: "github|private_key" }],
  ];
  const content = CONFIG.replace(TOKEN, "[redacted]").replace("port: 1", "port: 2");
  const { texts } = await run(cwd, [...reads, ["write", { path: "config.yaml", content }]], { mode: "edit" });
  expect(texts.slice(0, -1)).toEqual(reads.map(() => expect.stringContaining("[redacted]")));
  expect(texts[0]).toContain("ghp_xxxx");
  for (const secret of [TOKEN, KEY.split("\n")[2]]) {
    expect([texts.filter((text) => text.includes(secret)), filesHolding(wakeful.home, secret)]).toEqual([[], []]);
  }
  expect(wakeful.read(join(cwd, "config.yaml"))).toBe(CONFIG.replace("port: 1", "port: 2"));
});

test("a read of a credential file that has leave still shows it whole", async () => {
  const { texts } = await run(project({ "tls.key": KEY }), [["read", { path: "tls.key" }], bash("cat tls.key")]);
  expect(texts).toEqual(Array(2).fill(expect.stringContaining(KEY.split("\n")[2])));
});

test("they are masked where a diff, a search or a notice has them from a file that the command does not name", async () => {
  const cwd = project();
  makeRepo(cwd, { "key.txt": KEY, "config.yaml": CONFIG });
  commit(cwd, { "key.txt": "gone\n" });
  const calls = ["git show", "git log -p", "grep -r github .", "cat *.yaml", "git show | tail -n 4"].map(bash);
  const { texts } = await run(cwd, calls, { mode: "ask" });
  expect(texts).toEqual(calls.map(() => expect.stringContaining("[redacted]***")));
  expect(texts[0]).toContain("\n-[redacted]");
  const { id } = await wakeful.call("bash", { command: "git log -p", cwd, background: true });
  await wakeful.call("shell_wait", { id, timeout_s: 30 });
  const told = JSON.stringify([texts, await wakeful.events("shell.*")]);
  expect([TOKEN, KEY.split("\n")[2]].filter((secret) => told.includes(secret))).toEqual([]);
});

test("the file tools mask what .env holds in other files, as commands do, and keep it", async () => {
  const url = "postgres://app:Vq7tR2mXp9LkZ4wB@db";
  const cwd = project({
    ".env": `DATABASE_URL=${url}\n`,
    "app.log": `cannot reach ${url}\n`,
    "db.yaml": `url: ${url}\n`,
  });
  const shown = "url: postgres://app:[redacted]******@db";
  const { texts } = await run(cwd, [
    ["read", { path: "app.log" }],
    ["grep", { pattern: "url:" }],
    ["edit", { path: "db.yaml", old_string: shown, new_string: `${shown}/app` }],
    ["read", { path: ".env" }],
  ]);
  expect(texts.map((text) => text.includes(url))).toEqual([false, false, false, true]);
  expect(wakeful.read(join(cwd, "db.yaml"))).toBe(`url: ${url}/app\n`);
});

test("a mask is not written in place of its secret, though the same word may be written anywhere else", async () => {
  const cwd = project({ "config.yaml": CONFIG, "other.yaml": "port: 1\n" });
  const copy = "github: [redacted]\n";
  const { results } = await run(cwd, [
    ["read", { path: "config.yaml" }],
    ["write", { path: "copy.yaml", content: copy }],
    ["edit", { path: "other.yaml", old_string: "port: 1\n", new_string: copy }],
    bash(`cat > config.yaml <<'E'\n${copy}E`),
    ["write", { path: "log.js", content: 'const censor = "[redacted]";\n' }],
    ["write", { path: "notes.md", content: copy }],
    bash("echo 'censor: [redacted]' > other.yaml"),
  ]);
  const refused = results.map(({ text }) => /409: .* a mask/.test(text));
  expect(refused).toEqual([false, true, true, true, false, false, false]);
  expect(["config.yaml", "copy.yaml"].map((name) => wakeful.read(join(cwd, name)))).toEqual([CONFIG, undefined]);
});

test("a token is masked in a file of any size", async () => {
  const cwd = project({ "big.log": `sent ${TOKEN}\n${"a line of a log\n".repeat(30_000)}` });
  const { texts } = await run(cwd, [
    ["read", { path: "big.log", limit: 1 }],
    ["grep", { pattern: "sent" }],
  ]);
  expect(texts).toEqual(Array(2).fill(expect.stringContaining("sent [redacted]")));
});

test("what .env holds is masked in a log that the person pipes to a session", async () => {
  const password = "Hn4wQ8sLd2Kx7TzB";
  const cwd = project({ ".env": `DB_PASSWORD=${password}\n` });
  const args = ["ask", "--session", "piped", "--stdin", script([]).prompt];
  for (const turn of ["first", "next"]) {
    await wakeful.cli(args, { cwd, input: `${turn} login with ${password} failed\n` });
    expect(JSON.stringify(model().requests.at(-1))).toContain(`${turn} login with [redacted] failed`);
  }
  expect(filesHolding(wakeful.home, password)).toEqual([]);
});
