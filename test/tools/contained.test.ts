import { once } from "node:events";
import { cpSync, existsSync, mkdirSync, mkdtempSync, readdirSync, readlinkSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { homedir } from "node:os";
import { join } from "node:path";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { containmentFault } from "#src/domain/sandbox/contained.ts";
import { git, makeRepo } from "../support/git.js";
import { ROOT } from "../support/scratch.js";
import { until } from "../support/wakeful.ts";
import { attempts, bash, outputOf, sharedAgent } from "./agent.ts";
import { plant } from "./project.ts";

const fault = containmentFault();
if (fault) console.warn(`The tests of mode contained are SKIPPED: ${fault}`);

const config = () => '[permissions]\ndeny = ["bash(shred *)"]\nallow = ["read(shared.env)"]\n';
const { wakeful, run, project, model } = sharedAgent({
  config,
  env: { GITHUB_TOKEN: "ghp_madeUp0123456789", FLAVOUR: "mint" },
});
const contained = (cwd, calls) => run(cwd, calls, { mode: "contained" });

const outside = createServer((_, response) => response.end("from outside")).listen(0, "127.0.0.1");
await once(outside, "listening");
const { port } = outside.address();
afterAll(() => outside.close());
const serve = (text) =>
  `node -e 'http.createServer((_, r) => r.end("${text}")).listen(${port}, () => console.log("up"))'`;
const get = `node -e 'fetch("http://127.0.0.1:${port}").then((r) => r.text()).then(console.log)'`;

describe.skipIf(fault)("mode contained (needs bubblewrap)", () => {
  test("any command runs unasked, changes only the project, and is told when the sandbox stopped it", async () => {
    const cwd = makeRepo(project(), {
      ".envrc": "kept",
      ".husky/pre-commit": "kept",
      "api/.vscode/tasks.json": "kept",
      tracked: "first",
    });
    const beside = project({ note: "outside" });
    const { texts, session } = await contained(cwd, [
      attempts({
        project: "node -e 'fs.writeFileSync(`made`, `in`)'",
        beside: `echo x > ${beside}/note`,
        envrc: "echo x > .envrc || rm .envrc",
        husky: "echo x > .husky/pre-push",
        nested: "echo x > api/.vscode/tasks.json",
        hooks: "echo x > .git/hooks/pre-commit",
        status: "git status",
      }),
      bash("touch .husky/new"),
      bash("echo '{}' > .mcp.json"),
      bash("shred made"),
      ["write", { path: "/tmp/wakeful-probe.js", content: "console.log(6 * 7)" }],
      bash("node /tmp/wakeful-probe.js"),
      bash(`ln -s ${beside} out; false`),
      bash("echo changed > tracked && git stash"),
    ]);
    expect(session.status).toBe("idle");
    expect(outputOf(texts[0])).toBe("project\nstatus\nend");
    expect(texts[1]).toMatch(/exited 1; it ran in the sandbox, where it can write only.*unconfined: true/);
    expect(texts[2]).toMatch(/\.mcp\.json is a guarded place.*moved to/);
    const [id] = readdirSync(join(wakeful.home, "kept"));
    expect(wakeful.read(join(wakeful.home, "kept", id, ".mcp.json"))).toBe("{}\n");
    expect(texts[3]).toMatch(/deny rule bash\(shred \*\)/);
    expect(outputOf(texts[5])).toBe("42");
    expect(texts[6]).not.toContain("sandbox");
    expect(texts[7]).toContain("it ran in the sandbox, where it can write only");
    expect([join(cwd, ".mcp.json"), "/tmp/wakeful-probe.js"].filter(existsSync)).toEqual([]);
    expect(wakeful.read(join(beside, "note"))).toBe("outside");
  });

  test("a guarded place that a command makes at any depth is moved away, and a link is put back", async () => {
    const links = { ".envrc": "-> env/a", "b/.envrc": "-> ../env/a", "c/.envrc": "-> real/rc", "d/.envrc": "-> none" };
    const files = { "env/a": "kept", "c/real/rc": "kept", "api/.vscode/tasks.json": "kept" };
    const cwd = makeRepo(project({ ...links, ...files }));
    const { texts } = await contained(cwd, [
      bash("mkdir -p sub/deep; echo made > sub/deep/.envrc; mv api moved; mkdir -p api/.vscode"),
      bash("rm .envrc b/.envrc; echo made > .envrc"),
      bash("mv c/real c/old; mkdir c/real; echo made | tee c/real/rc d/none"),
      bash("git init -q armed; git -C armed config core.fsmonitor ./x; git init -q plain; git init -q --bare bare"),
      attempts({ plain: "git -C plain config core.pager x", bare: "git -C bare config core.pager x" }),
    ]);
    expect(wakeful.read(/sub\/deep\/.envrc is a guarded place.*?moved to (\S+)\. /.exec(texts[0])[1])).toBe("made\n");
    expect(texts[1]).toMatch(/moved to \S+ and the link was put back.* b\/.envrc .*so the link was put back/);
    expect([".envrc", "b/.envrc"].map((name) => readlinkSync(join(cwd, name)))).toEqual(["env/a", "../env/a"]);
    const gone = ["sub/deep/.envrc", "api/.vscode", "c/.envrc", "d/.envrc", "armed/.git"];
    const stays = ["moved/.vscode/tasks.json", "plain/.git/config", "bare/HEAD", "bare/config"];
    expect([...gone, ...stays].filter((name) => existsSync(join(cwd, name)))).toEqual(stays);
    expect(outputOf(texts[4])).toBe("end");
  });

  test("a repository that a command makes of the project vouches for nothing", async () => {
    const cwd = project();
    await contained(cwd, [bash("git init -q; mkdir sub; echo made > sub/.envrc; git add sub")]);
    expect([".git", "sub/.envrc"].filter((name) => existsSync(join(cwd, name)))).toEqual([]);
  });

  test("a guarded place that the person checks out during a command stays", async () => {
    const cwd = makeRepo(project(), { "api/.vscode/tasks.json": "theirs" });
    rmSync(join(cwd, "api"), { recursive: true });
    const running = contained(cwd, [bash("touch began; until [ -e go ]; do sleep 0.02; done")]);
    await until(() => existsSync(join(cwd, "began")));
    git(cwd, "checkout", ".");
    wakeful.write(join(cwd, "go"), "");
    expect((await running).texts[0]).not.toContain("guarded");
    expect(wakeful.read(join(cwd, "api/.vscode/tasks.json"))).toBe("theirs");
  });

  test("other projects can be read, but not their credential files", async () => {
    // Not in /tmp, all of which is hidden.
    mkdirSync(join(homedir(), ".cache"), { recursive: true });
    const code = mkdtempSync(join(homedir(), ".cache/wakeful-test-"));
    onTestFinished(() => rmSync(code, { recursive: true }));
    plant(code, {
      ...Object.fromEntries(Array.from({ length: 210 }, (_, n) => [`lib/part${n}/.keep`, ""])),
      ...{ "lib/.env": "hidden\n", "lib/z/a/b/.env.local": "hidden\n", "lib/id.pem": "PRIVATE KEY hidden\n" },
      ...{ "lib/index.js": "source\n", "lib/.env.example": "example\n", "lib/ca.pem": "certificate\n" },
    });
    const cwd = makeRepo(join(code, "app"), { "test/.env": "tracked\n" });
    const cat = bash("cat test/.env; cd ../lib; cat .env* z/a/b/.env.local *.pem index.js ../*/late.env 2>/dev/null");
    const seen = async () => outputOf((await contained(cwd, [cat])).texts[0]);
    expect(await seen()).toBe("tracked\nexample\ncertificate\nsource");
    plant(code, { "new/late.env": "hidden\n" });
    expect(await seen()).toBe("tracked\nexample\ncertificate\nsource");
  });

  test("the wakeful command says why it cannot work there", async () => {
    const verbs = ["watch --port 1", "daemon status", "admin doctor"];
    // The sandbox has a /tmp of its own, which would hide a checkout there.
    const cwd = project();
    cpSync(join(ROOT, "dist"), join(cwd, "dist"), { recursive: true, filter: (path) => !path.endsWith("/types") });
    const { texts } = await contained(
      cwd,
      verbs.map((verb) => bash(`node dist/cli.cjs ${verb}`)),
    );
    for (const index of verbs.keys())
      expect(outputOf(texts[index])).toMatch(/^wakeful: 403: this command runs in a sandbox.*$/);
  });

  test("credentials are absent, but for those that are tracked, allowed by name or its own", async () => {
    const cwd = makeRepo(project(), { "test/server.key": "tracked\n" });
    for (const name of [".env", "api/.env.local"]) wakeful.write(join(cwd, name), "hidden\n");
    wakeful.write(join(cwd, "shared.env"), "allowed\n");
    for (const name of [".ssh/id", ".npmrc", ".cargo/credentials.toml"])
      wakeful.write(join(wakeful.env.HOME, name), "hidden\n");
    wakeful.write(join(wakeful.env.HOME, ".cargo/crate"), "cached\n");
    const { texts } = await contained(cwd, [
      bash("echo own > made.pem; cat .env"),
      bash(
        "cat .env api/.env.local ~/.ssh/id ~/.npmrc ~/.cargo/* test/* shared.env made.pem 2>/dev/null; echo $FLAVOUR $GITHUB_TOKEN",
      ),
      bash("mkdir $XDG_CACHE_HOME && echo made; (echo x > ~/.cargo/crate) 2>/dev/null"),
    ]);
    expect(texts[0]).toMatch(/\.env may hold credentials, and is empty there/);
    expect(outputOf(texts[1])).toBe("cached\ntracked\nallowed\nown\nmint");
    expect(outputOf(texts[2])).toBe("made");
    expect(wakeful.read(join(wakeful.env.HOME, ".cargo/crate"))).toBe("cached\n");
    expect(git(cwd, "diff")).toBe("");
  });

  test("a session has one loopback of its own, for its watches too, which outlives the daemon", async () => {
    const cwd = project();
    const first = await contained(cwd, [
      bash(get),
      bash(`${serve("from inside")} >/dev/null 2>&1 &`),
      ["watch", { port }],
      ["shell_wait", {}],
      ["watch", { check: `${get} | grep inside`, every_s: 1 }],
      ["shell_wait", {}],
    ]);
    expect(first.texts[0]).toMatch(/exited 1; it ran in the sandbox, where it has no network/);
    expect(first.texts.join("\n")).toMatch(/accepts connections.*It exited with 0:\s+from inside/s);

    const other = await contained(cwd, [bash(get), ["watch", { port, timeout_s: 0.3 }], ["shell_wait", {}]]);
    expect(other.texts[0]).toContain("ECONNREFUSED");
    expect(other.texts.join("\n")).toContain("expired");

    const { pid } = await wakeful.call("daemon_status");
    process.kill(pid, "SIGKILL");
    await until(async () => (await wakeful.call("daemon_status")).pid !== pid);
    first.rounds.push([bash(get)]);
    await wakeful.cli(["session", "send", first.session.id, first.prompt]);
    await first.settle();
    expect(outputOf(first.results.at(-1).text)).toBe("from inside");
    await wakeful.call("session_close", { session: first.session.id });
  });

  test("unconfined asks, and gets nothing that a contained command exported", async () => {
    const unconfined = (command) => ["bash", { command, unconfined: true }];
    const cwd = project({ "sub/file": "" });
    const script = await contained(cwd, [
      bash("export FLAVOUR=planted; cd sub"),
      unconfined("ls"),
      unconfined(`${get}; echo $FLAVOUR`),
    ]);
    expect(JSON.stringify(model().requests.at(-1).body.tools)).toContain("unconfined");
    for (const _ of [1, 2]) {
      const [approval] = await wakeful.call("permissions_list");
      expect(`${approval.summary} ${approval.reason}`).toMatch(
        /^bash \(unconfined\).* it would run outside the sandbox/,
      );
      await wakeful.call("permissions_allow", { id: approval.id });
      await script.settle();
    }
    expect(script.results.slice(1).map(({ text }) => outputOf(text))).toEqual(["file", "from outside\nmint"]);
  });
});
