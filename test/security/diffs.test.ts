// A diff shows that a secret is being committed, and never the secret.
import { generateKeyPairSync } from "node:crypto";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { maskDiff } from "#src/domain/secrets/diffs.ts";
import { git, makeRepo, writeFiles } from "../support/git.js";
import { agentScratch, runs } from "../support/sessions.ts";
import { sharedScratch } from "../support/wakeful.ts";
import { connectProject, exec, fileOn, gate, settle, shell } from "../support/work.js";

const { privateKey, publicKey } = generateKeyPairSync("ec", {
  namedCurve: "P-256",
  privateKeyEncoding: { type: "pkcs8", format: "pem" },
  publicKeyEncoding: { type: "spki", format: "pem" },
});
const KEY_LINE = privateKey.split("\n")[2];
const COMMIT_ID = "3f786850e387550fdab836ed7e6dc881de23001b";

const wakeful = sharedScratch({ env: { DEPLOY_TOKEN: "planted-in-a-variable" } });
connectProject(wakeful, { ".gitignore": ".env\n", "old.env": `OLD_TOKEN=planted-1a\n${"# more\n".repeat(5)}A=1\n` });

test("an item's diff masks secrets and names their files, and an approval covers what the masks hide", async () => {
  wakeful.write(".env", "DB_PASSWORD=planted-in-the-checkout\n");
  const { id, worktree_path } = await settle(
    wakeful,
    await fileOn(wakeful, [exec("n", shell("t", "true")), gate("g")]),
  );
  writeFiles(worktree_path, {
    "app.js": `use("planted-in-a-variable");\nuse("planted-in-the-checkout", "ghp_planted${"k9Zq3".repeat(6)}");\n`,
    "account.json": JSON.stringify({ private_key: privateKey }),
    "id.p12": "\0",
    "lock.json": `"${COMMIT_ID}"\n`,
    "old.env": `OLD_TOKEN=planted-1a\n${"# more\n".repeat(5)}A=2\n`,
    "prod.env": "PORT=8080\r\nPOSTGRES_PASSWORD=postgres\r\nAPI_TOKEN=planted-2b\r\n",
    "public.pem": publicKey,
    "tls.key": privateKey,
  });
  const { stdout, stderr } = await wakeful.cli(["view", "diff", id]);
  expect(stderr).toContain('commits a secret, in "account.json", "app.js", "id.p12", "prod.env", "tls.key".');
  expect(stdout).toContain("+PORT=8080\n+POSTGRES_PASSWORD=postgres\n+API_TOKEN=[redacted]\n");
  for (const plain of [COMMIT_ID, publicKey.split("\n")[1]]) expect(stdout).toContain(plain);

  const work_item_id = id;
  const { from, to, digest } = await wakeful.call("compare_changes", { work_item_id });
  const file = await wakeful.call("diff_file", { work_item_id, from: from.tree, to: to.tree, paths: ["app.js"] });
  const comment = { work_item_id, file_path: "prod.env", start_line: 3, body: "Why?" };
  const { quote } = await wakeful.call("add_review_comment", comment);
  expect(quote).toBe("+API_TOKEN=[redacted]");
  for (const secret of ["planted", KEY_LINE]) expect(stdout + file.diff).not.toContain(secret);

  writeFiles(worktree_path, { "prod.env": "PORT=8080\r\nPOSTGRES_PASSWORD=postgres\r\nAPI_TOKEN=planted-3c\r\n" });
  await expect(wakeful.call("approve_gate", { work_item_id, digest })).rejects.toThrow(/since it was shown: prod\.env/);
  await wakeful.cli(["view", "diff", id]);
  await wakeful.call("approve_gate", { work_item_id });
  const { branch } = await settle(wakeful, id);
  expect(git(wakeful.project, "show", `${branch}:prod.env`)).toContain("API_TOKEN=planted-3c");
});

test("a session's diff masks what a command copied from .env", async () => {
  const { wakeful, start, settled } = await agentScratch([runs("cp .env notes.txt; cp ../key key.txt"), "done"]);
  makeRepo(wakeful.project, { ".gitignore": ".env\n" });
  wakeful.write(".env", "API_TOKEN=planted-4d\n");
  wakeful.write(join(wakeful.root, "key"), privateKey);
  await settled(await start("go", { session: "work" }));
  const { stdout } = await wakeful.cli(["session", "diff", "work"]);
  expect(stdout).toMatch(/\+-----BEGIN PRIVATE KEY-----\n\+\[redacted\]\n.*\+API_TOKEN=\[redacted\]/s);
  expect(stdout).not.toContain(KEY_LINE);
});

test("masks leave every line of a diff in its place, with its mark", () => {
  const secret = "+k9Zq3xT7-mB2vL5wR8nY1";
  const part = fc.constantFrom(secret, secret.slice(1, 14), secret.slice(14), KEY_LINE, "A_TOKEN=", " ", "\r", "é");
  const line = fc
    .tuple(fc.constantFrom(..."+- "), fc.array(part, { maxLength: 3 }))
    .map((parts) => parts.flat().join(""));
  const property = fc.property(fc.constantFrom(".env", "a.js"), fc.array(line), (name, lines) => {
    const diff = `diff --git a/${name} b/${name}\n@@ -1 +1 @@ ${secret}\n${lines.join("\n")}\n`;
    const masked = maskDiff(diff, [secret]).diff;
    const marksOf = (text) => text.split("\n").map((each) => each[0]);
    expect(marksOf(masked)).toEqual(marksOf(diff));
    expect(masked).not.toContain(secret.slice(1, 14));
  });
  fc.assert(property, { seed: 14 });
});
