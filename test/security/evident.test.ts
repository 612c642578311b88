// A token or private key is known by its form, also in a file whose name says nothing.
import { generateKeyPairSync } from "node:crypto";
import { join } from "node:path";
import { expect, test } from "vitest";
import { filesHolding } from "../shell/support.ts";
import { bash, sharedAgent } from "../tools/agent.ts";

const { wakeful, run, project } = sharedAgent();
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
