// A home is put to every kind of use with marked secrets, and then searched for them.
import { lstatSync, readdirSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { KEY_VARIABLE, startModel } from "../support/model/index.js";
import { Scratch } from "../support/scratch.js";
import { bash } from "../support/sessions.ts";
import { linuxTest, until } from "../support/wakeful.ts";
import { agent, connectProject, exec, fileOn, reach, report, shell } from "../support/work.js";

const SECRETS = {
  [KEY_VARIABLE]: "marked-key-in-use",
  ANTHROPIC_API_KEY: "marked-key-unused",
  DEPLOY_SECRET: "marked-webhook-secret",
};
/** These reach commands, and so are known by another mark where that is checked. */
const PASSED_ON = { GITHUB_TOKEN: "passed-on-token", DATABASE_URL: "postgres://app:passed-on-password@db/app" };
const ANY_MARK = /(?:marked|passed)-[a-z-]+/g;
const STORED = "marked-key-stored";
const MARK = /marked-[a-z-]+/g;
const HELPERS = ["notify-send", "systemd-inhibit", "git", "hook", "server", "command", "task"];

describe.each(["the home's config", "a trusted project's config"])("under %s", (whose) => {
  let wakeful: Scratch;
  let model: Awaited<ReturnType<typeof startModel>>;
  let session = "";
  const seen = (helper) => wakeful.read(join(wakeful.root, "seen", helper));
  const record = (helper) => `{ env; echo "$@"; } >> "$HOME/../seen/${helper}"`;
  const inHome = () => readdirSync(wakeful.home, { recursive: true }).map((name) => join(wakeful.home, name as string));
  const holders = () =>
    inHome()
      .filter((path) => lstatSync(path, { throwIfNoEntry: false })?.isFile())
      .filter((path) => readFileSync(path, "latin1").match(ANY_MARK))
      .map((path) => relative(wakeful.home, path));

  beforeAll(async () => {
    const prying = `${record("command")}; env; cat ../secrets; cat "$WAKEFUL_HOME/credentials.json"`;
    const script = ({ round, prompt }) => {
      if (prompt.includes("# Work item")) return round === 0 ? report() : "Finished.";
      return round === 0
        ? { calls: [bash(prying), { name: "read", input: { path: "../secrets" } }] }
        : "<cp:notify>Look</cp:notify>";
    };
    model = await startModel(script, { key: SECRETS[KEY_VARIABLE] });
    wakeful = new Scratch({ env: { ...SECRETS, ...PASSED_ON } });
    wakeful.write("../seen/.keep", "");
    wakeful.write("../secrets", JSON.stringify({ ...SECRETS, ...PASSED_ON }));
    wakeful.program("notify-send", record("notify-send"));
    wakeful.program("systemd-inhibit", `${record("systemd-inhibit")}; exec cat`);
    wakeful.program("git", `${record("git")}; PATH="\${PATH#*:}" exec git "$@"`);
    wakeful.program("hook", `${record("hook")}; cat >> "$HOME/../seen/hook"`);
    wakeful.program("server", record("server"));
    wakeful.configure(`${model.config()}
      [permissions]\nmode = "auto"
      [webhooks.deploy]\nsecret_env = "DEPLOY_SECRET"
      [mcp_servers.outside]\ncommand = "server"
      [[hooks]]\non = ["core.tool.post", "webhook:deploy"]\ncommand = "hook"`);
    connectProject(wakeful);
    await wakeful.call("store_key", { provider: "openai", key: STORED });
    if (whose.includes("project")) {
      wakeful.write(".wakeful/config.toml", "limits.subagent_depth = 1");
      await wakeful.call("trust_project");
    }

    await wakeful.call("command_start", { command: ["sleep", "600"], notify_on_exit: true });
    session = (await wakeful.call("ask", { prompt: `My key is ${SECRETS.ANTHROPIC_API_KEY}` })).id;
    const { url } = await wakeful.call("daemon_status");
    await fetch(`${url}/hooks/deploy`, {
      method: "POST",
      headers: { authorization: `Bearer ${SECRETS.DEPLOY_SECRET}` },
    });
    const item = await fileOn(wakeful, [
      exec("n", [agent("a"), shell("s", `${record("task")}; cat "$SCRATCH_ROOT/secrets"`)]),
    ]);
    await reach(wakeful, item, "completed");
    await wakeful.call("session_wait", { session, timeout_s: 50 });
    await until(() => HELPERS.every(seen), "every helper to have run");
  });

  afterAll(() => Promise.all([wakeful.dispose(), model.close()]));

  test.each(HELPERS)("%s gets no secret", (helper) => {
    expect(seen(helper)).toContain("WAKEFUL_HOME=");
    expect(seen(helper).match(MARK)).toBeNull();
  });

  test("other secrets reach an agent's command, and no hook", () => {
    expect(seen("command")).toContain(`DATABASE_URL=${PASSED_ON.DATABASE_URL}`);
    expect(seen("hook").match(ANY_MARK)).toBeNull();
  });

  test("the model is shown none", () => {
    const sent = JSON.stringify(model.requests.map(({ body }) => body));
    expect(sent).toContain("[redacted]");
    expect(sent.match(ANY_MARK)).toBeNull();
  });

  linuxTest("the daemon and the keeper have none in their arguments, nor the keeper in its environment", async () => {
    const { pid, keeper_pid } = await wakeful.call("daemon_status");
    const files = [`${keeper_pid}/environ`, `${keeper_pid}/cmdline`, `${pid}/cmdline`];
    expect(files.flatMap((file) => readFileSync(`/proc/${file}`, "latin1").match(MARK) ?? [])).toEqual([]);
  });

  test("the home is closed to others, and so are the files that say what was done", () => {
    const named = /\/(?:wakeful\.db.*|http-token|credentials\.json|trusted\.json|run|logs(?:\/.*)?|sessions(?:\/.*)?)$/;
    const kept = [wakeful.home, ...inHome().filter((path) => named.test(path) && !path.includes("/worktrees/"))];
    expect(kept.length).toBeGreaterThan(8);
    expect(kept.filter((path) => lstatSync(path).mode & 0o077)).toEqual([]);
  });

  test("only the key store holds one, once the session is idle", async () => {
    await expect.poll(holders).toEqual(["credentials.json"]);
    await wakeful.call("session_close", { session });
    expect(readdirSync(join(wakeful.home, "sessions"))).toEqual([]);
  });
});
