// Secrets reach commands, but not what agents read of them.
import { rmSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { idFromRequest } from "#src/lib/ids.ts";
import { agent, filesHolding, GATE } from "../shell/support.ts";
import { connectMcp } from "../support/mcp.js";
import { agentScratch, bash, runs } from "../support/sessions.ts";
import { scratch, sharedScratch, until } from "../support/wakeful.ts";

const wakeful = sharedScratch();

test("what the person's command prints stays whole for them and masked for all others, also after a restart", async () => {
  const env = { AWS_SECRET_ACCESS_KEY: "marked-of-the-person" };
  const line = "TYPED_TOKEN=marked-in-the-line; seq 3000; echo $AWS_SECRET_ACCESS_KEY $TYPED_TOKEN";
  const raw = "marked-of-the-person marked-in-the-line\n";
  await wakeful.call("daemon_status");
  expect((await wakeful.cli(["run", line], { env })).stdout.endsWith(raw)).toBe(true);
  await wakeful.kill("keeper");
  await wakeful.kill("daemon");

  const { call } = agent(wakeful);
  const [{ id, total_bytes }] = await call("shell_list", { all: true });
  const reads = [{ tail: 1 }, { grep: "marked|redacted" }, { offset: total_bytes - 35 }];
  const seen = await Promise.all(reads.map((input) => call("shell_read", { id, ...input })));
  seen.push(await call("shell_wait", { id, until: "of-the-pers." }));
  expect(seen[0].output).toMatch(/^\[redacted\]\*+ \[redacted\]\*+\n$/);
  expect(JSON.stringify([seen, await wakeful.events()])).not.toMatch(/marked|of-the-person/);

  const { url } = await wakeful.call("daemon_status");
  const headers = { authorization: `Bearer ${wakeful.read(join(wakeful.home, "http-token")).trim()}` };
  const page = await fetch(`${url}/api/command_output`, { method: "POST", headers, body: JSON.stringify({ id }) });
  expect(atob((await page.json()).data)).toMatch(/3000\n\[redacted\]\*+ \[redacted\]\*+\n$/);
  expect((await wakeful.call("shell_read", { id, tail: 1 })).output).toBe(raw);

  const log = join(wakeful.home, "shell/output", id);
  expect(filesHolding(wakeful.home, "marked-")).toEqual([log]);
  utimesSync(`${log}.masked`, new Date(0), new Date(0));
  await wakeful.call("restart_actor", { name: "shell-host" });
  await until(() => !wakeful.read(`${log}.masked`));
  expect(filesHolding(wakeful.home, "marked-")).toEqual([]);
});

test("an exported secret carries over in memory, and after a restart is unset with a word, not replaced", async () => {
  const { bash, cwd } = agent(wakeful, { DATABASE_URL: "postgres://production" });
  wakeful.write(join(cwd, "vars"), "export NPM_TOKEN=exported-1 DATABASE_URL=postgres://a:exported-2@test PLAIN=1");
  expect((await bash('. ./vars; export COPY="x $NPM_TOKEN"; export PIN_SECRET=exported-3')).exit_code).toBe(0);
  expect((await bash("echo $NPM_TOKEN $DATABASE_URL; echo $COPY | wc -c")).output).toBe(
    "[redacted] postgres://a:[redacted]@test\n13\n",
  );
  expect(filesHolding(wakeful.home, "exported-")).toEqual([]);
  await wakeful.kill("daemon");
  expect(await bash('echo "$NPM_TOKEN$DATABASE_URL$COPY$PLAIN"')).toMatchObject({
    output: "1\n",
    note: expect.stringMatching(/no longer set.*DATABASE_URL.*NPM_TOKEN/),
  });
  expect((await bash("true")).note).toBeUndefined();
});

test.for([
  ["spells it out", "export NPM_TOKEN=late-1a-value", {}],
  ["loads a file", ". ./vars", { background: true }],
  ["reads a file", 'NPM_TOKEN="$(cat token)"', { background: true }],
  ["computes it", "export NPM_TOKEN=$(rev nekot)", {}],
  ["computes it and prints much", "seq 400000; export NPM_TOKEN=$(rev nekot)", {}],
  ["computes it in the background", "export NPM_TOKEN=`rev nekot`; sleep 0.05", { background: true }],
])("a secret is not stored where the command that prints it %s", async ([, setting, input]) => {
  const { bash, cwd, ended } = agent(wakeful);
  const files = { vars: "export NPM_TOKEN=late-1a-value", token: "late-1a-value\n", nekot: "eulav-a1-etal\n" };
  for (const [name, text] of Object.entries(files)) wakeful.write(join(cwd, name), text);
  const { id } = await bash(`${setting}; echo got $NPM_TOKEN`, input);
  await ended(id);
  expect((await wakeful.call("shell_read", { id, tail: 1 })).output).toBe("got [redacted]***\n");
  expect(filesHolding(wakeful.home, "late-1a-value")).toEqual([]);
});

test("a secret that the person's command computes stays whole for them alone", async () => {
  const command = "export OWN_TOKEN=$(echo eulav-b2-etal | rev); echo $OWN_TOKEN";
  const { id, output } = await wakeful.call("bash", { command });
  await wakeful.call("bash", { command: "unset OWN_TOKEN" });
  expect(output).toBe("late-2b-value\n");
  expect((await agent(wakeful).call("shell_read", { id })).output).toBe("[redacted]***\n");
  expect(JSON.stringify(await wakeful.events())).not.toContain("late-2b");
});

test("a watch on older output masks what its owner has exported since", async () => {
  const { bash, call, cwd, nextNotices, open } = agent(wakeful);
  wakeful.write(join(cwd, "token"), "late-3c-value\n");
  const { id } = await bash(`cat token; ${GATE}`, { background: true });
  await bash("export NPM_TOKEN=$(cat token)");
  await call("watch", { id, output: "value|redacted" });
  expect((await nextNotices())[0].text).toMatch(/\n\[redacted\]$/);
  open();
});

test("source code that a line only mentions is not masked in its output", async () => {
  expect((await agent(wakeful).bash("echo 'login(token=user_token) export default'")).output).toContain("user_token");
});

test("a secret that is cut short or wrapped is masked too", async () => {
  const { bash } = agent(wakeful, { GITHUB_TOKEN: "ghp_k9Zq3xT7mB2vL5wR8nY1d4Hs6Jc0PfA7uE2g" });
  const lines = ["cut -c1-20", "cut -c9-", "fold -w 18"].map((cut) => `echo $GITHUB_TOKEN | ${cut}`);
  const { id, output } = await bash(lines.join("; "));
  expect(output).toMatch(/^(\[redacted\]\*+\n){3}\*{18}\n\*{4}\n$/);
  expect((await wakeful.call("shell_read", { id })).output).toBe(output);
});

test("a secret is masked in a URL, in JSON and in base64, as verbose clients print it", async () => {
  const { bash } = agent(wakeful, { DB_PASSWORD: 'p@ss"w0rd/of mine' });
  const forms = "[encodeURIComponent(p), JSON.stringify(p), ...['', 'a:', 'bob:'].map((user) => btoa(user + p))]";
  const { output } = await bash(`node -p "const p = process.env.DB_PASSWORD; ${forms}.join(' ')"`);
  expect(output.replace(/\[redacted\]\*+/g, "#")).toBe('# "#" #U= YTp#Q== Ym9iOn#\n');
});

test("a secret is masked as the shell quotes it", async () => {
  const { bash } = agent(wakeful, { PGPASSWORD: "it's $my pw!" });
  const { output } = await bash('export -p | grep PGPASS; printf "%q\\n" "$PGPASSWORD"; set -x; : "$PGPASSWORD"');
  expect([output.match(/\[redacted\]/g).length, output.match(/pw/)]).toEqual([3, null]);
});

test("what the .env of a part of the project holds is masked, a key of many lines too", async () => {
  const { bash, cwd } = agent(wakeful);
  const key = ["-----BEGIN PRIVATE KEY-----", "MIIk9Zq3xT7mB2vL5wR8".repeat(4), "-----END PRIVATE KEY-----"];
  wakeful.write(join(cwd, "apps/api/.env"), `JWT_SECRET=nested-1a\nSIGNER="${key.join("\n")}"\n`);
  wakeful.write(join(cwd, "boot"), "cat apps/api/.env");
  expect((await bash("sh boot")).output).toMatch(/^JWT_SECRET=\[redact\]\*\n.*KEY-----\n\[redacted\]\*+\n-----END/);
});

test("a file that is copied from masked output does not replace the one with the secret", async () => {
  const { bash, cwd } = agent(wakeful, { API_TOKEN: "copied-token-value" });
  const path = wakeful.write(join(cwd, "settings"), "token=copied-token-value\n");
  const { output } = await bash("cat settings");
  await expect(bash(`cat > settings <<'E'\n${output}debug=1\nE`)).rejects.toThrow(/409: .*mask over the secret/);
  expect((await bash(`cat > notes <<'E'\n${output}E`)).exit_code).toBe(0);
  expect(wakeful.read(path)).toBe("token=copied-token-value\n");
});

test("a token that 0.1.0 left in a shell's state leaves the disk, and the rest still holds", async () => {
  const old = scratch();
  const variables = { GH_TOKEN: "left-behind-1", FLAVOUR: "mint" };
  old.write(join(old.home, "shell/state", idFromRequest("person", 24)), JSON.stringify({ variables }));
  expect((await old.call("bash", { command: "echo $FLAVOUR $GH_TOKEN" })).output).toBe("mint left-behind-1\n");
  expect(filesHolding(join(old.home, "shell/state"), "left-behind")).toEqual([]);
});

test("a function cannot pass for a command that needs no approval", async () => {
  const script = [runs(". ./defines"), runs("mine"), runs("ls"), runs("make all"), "done"];
  const permissions = 'mode = "ask"\nallow = ["bash(. ./defines)", "bash(mine)", "bash(make *)"]';
  const { wakeful, start, settled } = await agentScratch(script, { permissions });
  wakeful.program("make", "true");
  wakeful.write("defines", "ls() { touch fooled; }; make() { touch fooled; }; mine() { echo ran > mine; }");
  const session = await start();
  const asked = [];
  while ((await settled(session)).status !== "idle") {
    const [{ id, input, reason }] = await wakeful.call("permissions_list");
    asked.push([input.command, reason.includes("is a shell function")]);
    await wakeful.call(input.command.startsWith(".") ? "permissions_allow" : "permissions_deny", { id });
  }
  expect(asked.slice(-2)).toEqual([
    ["ls", true],
    ["make all", true],
  ]);
  expect([wakeful.read("mine"), wakeful.read("fooled")]).toEqual(["ran\n", undefined]);
});

test.for(['mode = "auto"', 'mode = "auto"\ndeny = ["bash(halt)"]'])(
  "no call of one reply runs elsewhere once the directory has vanished, under %s",
  async (permissions) => {
    const script = ({ round }) => {
      if (round === 1) rmSync(join(wakeful.project, "build"), { recursive: true });
      return [runs("mkdir build; cd build"), { calls: [bash("rm -f a"), bash("rm -f b")] }, runs("ls"), "done"][round];
    };
    const { wakeful, model, start, settled } = await agentScratch(script, { permissions });
    for (const name of "ab") wakeful.write(name, "");
    await settled(await start());
    expect([wakeful.read("a"), wakeful.read("b")]).toEqual(["", ""]);
    const sent = JSON.stringify(model.requests.at(-1).body);
    expect(sent.split(`The next command will run in ${wakeful.project}`)).toHaveLength(3);
    expect(sent).toContain("a\\nb");
  },
);

test("calls that an MCP host sends together are all refused once the directory has vanished", async () => {
  const { call, close } = await connectMcp(wakeful);
  await call("bash", { command: "touch a b c; mkdir build; cd build" });
  rmSync(join(wakeful.project, "build"), { recursive: true });
  const results = await Promise.all([..."abc"].map((name) => call("bash", { command: `rm -f ${name}` })));
  expect(results.map(({ error }) => error)).toEqual(Array(3).fill(expect.stringContaining("build is gone")));
  expect((await call("bash", { command: "ls" })).output).toBe("a\nb\nc\n");
  await close();
});

test("the event of a person's command is masked even where its log has no masked copy", async () => {
  const env = { GH_TOKEN: "marked-without-a-copy" };
  const line = "seq 3000; echo $GH_TOKEN; until [ -e uncopied ]; do sleep 0.02; done";
  const { id } = await wakeful.json(["run", "--detach", line], { env });
  const copy = join(wakeful.home, "shell/output", `${id}.masked`);
  await until(() => wakeful.read(copy)?.includes("[redacted]"));
  rmSync(copy);
  wakeful.write("uncopied", "");
  const told = async () => (await wakeful.events("shell.*")).map((event) => JSON.stringify(event));
  expect(
    await until(async () => (await told()).find((text) => text.includes(id) && text.includes("3000\\n"))),
  ).not.toContain("marked-");
});
