import { statSync } from "node:fs";
import { request } from "node:http";
import { json } from "node:stream/consumers";
import { describe, expect, test } from "vitest";
import { agentScratch, awaitFile, bash, latch } from "../support/sessions.ts";
import { Database } from "../support/sqlite.js";
import { scratch, until } from "../support/wakeful.ts";
import { httpServer, NTFY, ntfyServer, pair, textOf } from "./ntfy.ts";

const detached = async (wakeful, command) => (await wakeful.call("command_start", { command })).id;
const problemsOf = async (wakeful) => JSON.stringify(await wakeful.call("config_problems", { quick: true }));

describe.skipIf(!NTFY)("the phone", () => {
  test("is set up with a topic that is kept as a credential, and a token that no button holds", async () => {
    const token = `tk_${"x7".repeat(14)}x`;
    const server = await ntfyServer({ token });
    const config = "# mine\n[notify]\ndesktop = false\n";
    const wakeful = scratch({ config, env: { PHONE_LOGIN: token } });
    const setUp = (...flags) => wakeful.cli(["admin", "phone", ...flags]);
    const configNow = () => wakeful.read(`${wakeful.home}/config.toml`);
    expect((await setUp("--url", server.url)).stderr).toMatch(/answered 403.*--token-env/);
    expect((await setUp("--url", `${server.url}/topic`)).stderr).toContain("with no topic or login");
    const portal = await httpServer((_, response) => response.end("<h1>Sign in</h1>"));
    expect((await setUp("--url", portal.url)).stderr).toContain("does not answer as an ntfy server");
    expect([configNow(), wakeful.read(`${wakeful.home}/credentials.json`)]).toEqual([config, undefined]);

    const { stdout } = await setUp("--url", server.url, "--token-env", "PHONE_LOGIN");
    const [, topic] = /Topic +(wakeful-\w{32})\n/.exec(stdout);
    expect(stdout).toMatch(/█.*will see, unencrypted.*Allow is not offered.*ntfy access everyone/s);
    expect((await server.messages(topic)).map(({ title }) => title)).toEqual(["Wakeful: test"]);
    expect(configNow()).toContain(`${config}\n[notify.ntfy]\nurl = "${server.url}"`);
    expect(configNow()).not.toContain(topic);
    expect(statSync(`${wakeful.home}/credentials.json`).mode & 0o777).toBe(0o600);

    server.access("everyone", `${topic}-reply`, "write-only");
    const phone = await pair(wakeful, server);
    expect(phone).toMatchObject({ topic, buttons_work: true });
    const agent = wakeful.connect({ door: "mcp", hostId: "h" });
    const { output } = await agent.call("bash", { command: `echo ${topic} "[$PHONE_LOGIN]"` });
    expect(output).toMatch(/^\[redacted]\** \[]/);
    await expect(agent.call("pair_phone", { url: server.url })).rejects.toMatchObject({ code: 403 });

    const own = await agent.call("shell_spawn", { command: "read -p 'Go on? [y/n] '" });
    await until(async () => (await wakeful.call("overview")).needs_you.rows.some(({ id }) => id === own.id));
    await detached(wakeful, `false ${token} --password hunter2-Zq81`);
    expect((await phone.gets(/failed/)).title).toBe("project: false [redacted] --password [redacted] failed");
    expect(await phone.matching(/Go on/)).toEqual([]);
    expect((await pair(wakeful, server, ["--new-topic"])).topic).not.toBe(topic);
    await setUp("--off");
    expect([configNow(), wakeful.read(`${wakeful.home}/credentials.json`)]).toEqual([config, "{}\n"]);
  });

  test("is told after an outage and a crash, in one message, of all but what was answered or seen", async () => {
    const server = await ntfyServer();
    const script = ({ prompt, messages }) =>
      prompt === "tell"
        ? "<cp:notify>the tide has turned</cp:notify>"
        : messages.length > 1
          ? "done"
          : { calls: [bash(prompt)] };
    const { wakeful, start, reaches, settled } = await agentScratch(script, {
      permissions: "",
      config: "[notify]\nlong_job_s = 0.5",
    });
    await detached(wakeful, "exit 9 # before");
    const phone = await pair(wakeful, server);
    await server.stop();
    await settled(await start("tell"));
    await reaches(await start("touch answered"), "needs_approval");
    const collected = await detached(wakeful, "exit 3 # collected");
    for (const line of ["exit 1", "exit 2", "sleep 0.6"]) await detached(wakeful, line);
    await wakeful.cli(["watch", "--after", "0.1", "--note", "tea", "--detach"]);
    await wakeful.cli(["run", "--", "exit 4 # foreground"]);
    await until(async () => (await problemsOf(wakeful)).includes("cannot send"));
    await wakeful.call("shell_wait", { id: collected });
    await wakeful.call("permissions_deny", { id: (await wakeful.call("permissions_list"))[0].id });
    await wakeful.kill("daemon");
    await server.start();
    await wakeful.call("daemon_status");

    expect((await phone.gets(/5 updates/)).message.split("\n").sort()).toEqual([
      expect.stringMatching(/^project: exit 1 failed – exit 1 after \ds$/),
      expect.stringContaining("exit 2 failed"),
      expect.stringContaining("sleep 0.6 finished"),
      "project: tell – the tide has turned",
      expect.stringMatching(/^project: watch met – tea/),
    ]);
    expect(await phone.all()).toHaveLength(1);
  });

  test("is told of a queue once it is through, and of a job only if it was alone there", async () => {
    const [server, wakeful] = [await ntfyServer(), scratch()];
    const phone = await pair(wakeful, server);
    const queue = (line) => wakeful.json(["run", "--detach", "--group", "sweep", "--", line]);
    for (const line of [`${awaitFile("go")}; echo private; exit 1`, awaitFile("end"), "exit 2"]) await queue(line);
    wakeful.write("go", "");
    await wakeful.json(["run", "--detach", "--group", "lone", "--retries", "1", "--", "sleep 0.2; exit 3"]);
    await phone.gets(/exit 3/);
    wakeful.write("end", "");
    expect(textOf(await phone.gets(/sweep/))).toBe(
      "project: queue sweep is through\n3 of 3 done, 2 failed, 1 succeeded.\nwakeful shell wait --group sweep",
    );
    expect((await phone.all()).map(({ title }) => title.slice(9, 14))).toEqual(["sleep", "queue"]);
  });

  test("is not told again when the daemon dies before the server's answer, nor while a terminal follows", async () => {
    const server = await ntfyServer();
    const swallowed = latch();
    let swallows = false;
    const relay = await httpServer((incoming, response) => {
      const { method, headers } = incoming;
      const onward = request(server.url + incoming.url, { method, headers }, (answer) => {
        if (!swallows || method !== "POST")
          return answer.on("error", () => {}).pipe(response.writeHead(answer.statusCode));
        swallows = false;
        swallowed.open();
      });
      incoming.pipe(onward.on("error", () => {}));
    });
    const { wakeful, start } = await agentScratch(({ prompt }) => ({ calls: [bash(prompt)] }), { permissions: "" });
    const phone = await pair(wakeful, server, [], relay.url);
    const session = await start("touch watched");
    const following = new AbortController();
    void (async () => {
      for (let page = {}; ; ) {
        const input = { session, attended: true, cursor: page.cursor };
        page = await wakeful.call("session_follow", input, { signal: following.signal });
      }
    })().catch(() => {});

    swallows = true;
    await detached(wakeful, "exit 1");
    await swallowed.opened;
    following.abort();
    expect(await phone.matching(/watched/)).toEqual([]);
    await wakeful.kill("daemon");
    await wakeful.call("daemon_status");
    await phone.gets(/touch watched/);
    expect((await phone.all()).map(textOf)).toEqual([
      expect.stringMatching(/exit 1/),
      expect.stringMatching(/watched/),
    ]);
  });
});

test("news outlasts a crash that comes before it is in any outbox", async () => {
  const posts = [];
  const chat = await httpServer(async (incoming, response) => response.end(void posts.push(await json(incoming))));
  const { wakeful, start, settled } = await agentScratch(
    ({ prompt }) => (prompt === "tell" ? "<cp:notify>the tide has turned</cp:notify>" : { text: "" }),
    { config: `[notify.webhook]\nurl = "${chat.url}"` },
  );
  await wakeful.call("daemon_status");
  const alter = (sql) => new Database(`${wakeful.home}/wakeful.db`).exec(sql).close();
  alter("CREATE TRIGGER held BEFORE INSERT ON pushes BEGIN SELECT RAISE(ABORT, 'held'); END");
  for (const prompt of ["tell", "say nothing"]) await settled(await start(prompt));
  await until(async () => (await wakeful.cli(["daemon", "logs"])).stdout.split("held").length > 2);
  alter("DROP TRIGGER held");
  expect(posts).toEqual([]);
  await wakeful.kill("daemon");
  await wakeful.call("daemon_status");
  await expect.poll(() => JSON.stringify(posts)).toMatch(/the tide has turned.*No answer/);
  expect(JSON.stringify(posts).match(/the tide/g)).toHaveLength(1);
});

test("a chat is told once it takes the message, and its address is kept out of errors", async () => {
  const posts = [];
  let status = 500;
  const chat = await httpServer(async (incoming, response) => {
    const body = await json(incoming);
    if (status === 200) posts.push([incoming.url, body]);
    response.writeHead(status).end();
  });
  const wakeful = scratch({
    config: '[notify.webhook]\nurl_env = "CHAT"\nformat = "slack"',
    env: { CHAT: `${chat.url}/hooks/s3cr3tpath` },
  });
  await detached(wakeful, "false '<!channel>' &&:");
  await until(async () => (await problemsOf(wakeful)).includes("answered 500"));
  expect(await problemsOf(wakeful)).not.toContain("s3cr3tpath");
  status = 200;
  await expect.poll(() => posts).toHaveLength(1);
  expect(posts[0]).toMatchObject([
    "/hooks/s3cr3tpath",
    { text: expect.stringContaining("project: false '&lt;!channel&gt;' &amp;&amp;: failed\n"), mrkdwn: false },
  ]);
  await expect.poll(() => problemsOf(wakeful)).toBe("[]");
});
