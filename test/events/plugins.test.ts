import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { agentScratch, bash, runs } from "../support/sessions.ts";
import { scratch, sharedScratch, until } from "../support/wakeful.ts";
import { ask, dataOf, eventually, installPlugin } from "./support.ts";

const stateOf = async (wakeful, id) => (await wakeful.call("plugin_list")).find((plugin) => plugin.id === id);
const failures = (wakeful, id, count = 1) =>
  eventually(
    wakeful,
    "triggers.hook_completed",
    count,
    ({ payload }) => payload.hook === `plugin:${id}` && !payload.ok,
  );

describe("a plugin", () => {
  const wakeful = sharedScratch();
  installPlugin(
    wakeful,
    "demo",
    `\uFEFFwakeful.on_event("webhook:echo", function(event) wakeful.emit("echo", { value = event.data.json }) end)\r
     wakeful.on_event("webhook:try", function(event)
       local ok, result = pcall(load(event.data.text))
       wakeful.emit("tried", { ok = ok, result = tostring(result) })
     end)
     wakeful.on_event("plugin.demo.again", function() wakeful.emit("again") end)
     wakeful.on_event("webhook:count", function()
       wakeful.set("n", (wakeful.get("n") or 0) + 1)
       wakeful.emit("plugin.demo.counted", { n = wakeful.get("n") })
     end)
     wakeful.on_event("webhook:fail", function(event)
       return event.data.json.missing.field
     end)`,
  );
  let tries = 0;
  async function attempt(code) {
    await wakeful.call("fire_trigger", { name: "try", text: code });
    return dataOf(await eventually(wakeful, "plugin.demo.tried", ++tries)).at(-1);
  }

  test("gets any JSON value as a table, and gives it back the same", async () => {
    const text = fc.string({ unit: "binary" });
    const { value } = fc.letrec((tie) => ({
      value: fc.oneof(
        { maxDepth: 3 },
        fc.oneof(text, fc.boolean(), fc.maxSafeInteger(), fc.double({ min: 0.5, max: 1e30, noNaN: true })),
        fc.array(tie("value"), { minLength: 1, maxLength: 4 }),
        fc.dictionary(text, tie("value"), { maxKeys: 4, noNullPrototype: true }),
      ),
    }));
    const values = fc.sample(value, 200);
    await Promise.all(values.map((data) => wakeful.call("fire_trigger", { name: "echo", data })));
    const echoes = await eventually(wakeful, "plugin.demo.echo", values.length);
    expect(dataOf(echoes).map(({ value }) => value)).toEqual(values);
    expect(echoes[0].payload).toMatchObject({ source: "plugin:demo", intent: "observe" });
  });

  test("has no way out of its sandbox", async () => {
    const globals = "os or io or debug or package or require or dofile or loadfile or string.dump";
    expect(await attempt(`return ${globals}`)).toEqual({ ok: true, result: "nil" });
    expect((await attempt('return select(2, load("\\27Lua", "x", "b"))')).result).toContain("binary chunk");
  });

  test("emits only into its own namespace", async () => {
    for (const kind of ["core.turn.end", "plugin.other.x", "webhook:ci"]) {
      expect(await attempt(`wakeful.emit("${kind}", {})`)).toMatchObject({
        ok: false,
        result: expect.stringContaining("namespace"),
      });
      expect(await wakeful.events(kind)).toEqual([]);
    }
  });

  test("is told what a value may not be", async () => {
    expect((await attempt('local t = {}; t.t = t; wakeful.set("k", t)')).result).toContain("may not hold itself");
    expect((await attempt('wakeful.emit("x", { f = print })')).result).toContain("only strings");
    expect((await attempt('local t = {}; for i = 1, 60 do t = { t, t } end; wakeful.emit("x", t)')).result).toContain(
      "may hold about",
    );
  });

  test("logs to the daemon's log", async () => {
    await attempt('wakeful.log("hello from Lua")');
    await until(async () => (await wakeful.cli(["daemon", "logs"])).stdout.includes("hello from Lua"));
  });

  test("has its errors named with file and line", async () => {
    await wakeful.call("fire_trigger", { name: "fail", data: {} });
    const [{ payload }] = await failures(wakeful, "demo");
    expect(payload.error).toMatch(/^plugins\/demo\/init\.lua:12: attempt to index a nil value/);
    expect((await wakeful.cli(["plugin", "list"])).stdout).toMatch(/demo +running .*init\.lua:12/);
  });

  test("has a chain of emissions cut at the depth limit", async () => {
    await attempt('wakeful.emit("again")');
    expect((await failures(wakeful, "demo", 2))[1].payload.error).toContain("depth of 8");
    expect(await wakeful.events("plugin.demo.again")).toHaveLength(8);
  });

  test("counts each event exactly once, through crashes of its actor and of the daemon", async () => {
    const fire = () => wakeful.call("fire_triggers", { name: "count", texts: Array(2000).fill("") });
    await fire();
    await eventually(wakeful, "plugin.demo.counted");
    await wakeful.call("restart_actor", { name: "hooks" });
    await fire();
    await wakeful.kill("daemon");
    const counts = dataOf(await eventually(wakeful, "plugin.demo.counted", 4000)).map(({ n }) => n);
    expect(counts).toEqual(Array.from({ length: 4000 }, (_, index) => index + 1));
  });

  test("is picked up by a reload, and one that cannot load spares the others", async () => {
    installPlugin(wakeful, "syntax", "\nlocal = 1");
    installPlugin(wakeful, "typo", 'wakeful.on_event("core.turn.strat", print)');
    installPlugin(wakeful, "manifest", "", { manifest: '[triggers]\nnightly = "0 25 * * *"' });
    const { code, stderr } = await wakeful.cli(["admin", "reload"]);
    expect(code).toBe(1);
    expect(stderr).toContain("plugins/syntax/init.lua:2:");
    expect(stderr).toContain("the nearest known one is core.turn.start");
    expect(stderr).toContain(`${join(wakeful.home, "plugins/manifest/plugin.toml")}: triggers.nightly:`);
    expect(await attempt("return 1 + 1")).toEqual({ ok: true, result: "2" });

    await wakeful.call("fire_trigger", { name: "news", text: "before its time" });
    installPlugin(
      wakeful,
      "syntax",
      'wakeful.on_event("webhook:news", function(event) wakeful.emit("heard", event.data) end)',
    );
    await wakeful.call("reload_config");
    await wakeful.call("fire_trigger", { name: "news", text: "fresh" });
    expect(await stateOf(wakeful, "syntax")).toMatchObject({ state: "running", last_error: null });
    expect(dataOf(await eventually(wakeful, "plugin.syntax.heard"))).toMatchObject([{ text: "fresh" }]);
  });
});

test("runaway plugins are cut off, named and disabled, while sessions and other plugins carry on", async () => {
  const { wakeful } = await agentScratch([runs("true"), "done"], {
    config: "[plugins]\ntimeout_s = 0.3\nmemory_mb = 8",
  });
  const on = (body) => `wakeful.on_event("webhook:go", function()\n${body}\nend)`;
  installPlugin(wakeful, "spins", on("while true do end"));
  installPlugin(wakeful, "escapes", on("while true do pcall(function() while true do end end) end"));
  installPlugin(wakeful, "hoards", on('local s = ("x"):rep(2 ^ 24)'));
  installPlugin(wakeful, "raises", on("error({})"));
  installPlugin(wakeful, "sound", 'wakeful.on_event("core.tool.post", function() wakeful.emit("saw") end)');
  await wakeful.call("fire_triggers", { name: "go", texts: Array(10).fill("") });
  expect((await ask(wakeful, "go")).last_text).toBe("done");
  await eventually(wakeful, "plugin.sound.saw");

  const disabled = await eventually(wakeful, "plugins.disabled", 4);
  expect(Object.fromEntries(disabled.map(({ payload }) => [payload.plugin, payload.reason]))).toEqual({
    spins: expect.stringMatching(/^plugins\/spins\/init\.lua:\d: it ran past the time limit of 0.3 s/),
    escapes: expect.stringMatching(/^plugins\/escapes\/init\.lua:\d: it ran past the time limit/),
    hoards: expect.stringMatching(/^plugins\/hoards\/init\.lua:\d: it ran past the memory limit of 8 MB/),
    raises: expect.stringMatching(/^plugins\/raises\/init\.lua:2: \{\}/),
  });
  expect(await failures(wakeful, "raises")).toHaveLength(5);
  expect((await stateOf(wakeful, "spins")).state).toBe("disabled");
  expect((await wakeful.call("stats")).restarts.hooks).toBe(0);
});

test("a guard plugin refuses when it says so, when it raises, and when it could not be loaded", async () => {
  const script = [
    runs("touch denied"),
    runs("touch raised"),
    { calls: [bash("touch fine"), bash("touch misspelt")] },
    "done",
    runs("touch later"),
    "done",
  ];
  const { wakeful, model } = await agentScratch(script);
  const guard = `wakeful.on_event("core.tool.p*e", function(event)
    if event.data.input.command == "touch denied" then return { deny = "not in " .. event.cwd } end
    if event.data.input.command == "touch raised" then error("boom") end
    if event.data.input.command == "touch misspelt" then return { denny = "no" } end
  end)`;
  installPlugin(wakeful, "guard", guard);
  await ask(wakeful, "go");
  installPlugin(wakeful, "guard", `${guard} oops(`);
  await wakeful.call("reload_config");
  await ask(wakeful, "again");

  expect(model.requests[1].results[0].text).toContain(`not in ${wakeful.project}`);
  expect(model.requests[2].results[0].text).toContain("plugins/guard/init.lua:3: boom");
  expect(model.requests[5].results[0].text).toContain("the guard plugin guard is failed");
  expect(["denied", "raised", "fine", "misspelt", "later"].filter((name) => wakeful.read(name) === "")).toEqual([
    "fine",
  ]);
});

test("a plugin can ask for another round, and wake a session", async () => {
  const { wakeful, model } = await agentScratch(["first", "second", "third"]);
  installPlugin(
    wakeful,
    "coach",
    `wakeful.on_event("core.turn.end", function(event)
       if event.data.text == "first" then return { deny = "try harder" } end
       if event.data.text == "second" then wakeful.send(event.session_id, "one more thing") end
     end)`,
  );
  await ask(wakeful, "go");
  await until(() => model.count === 3);
  expect(model.requests[1].text).toContain("try harder");
  expect(model.requests[2].text).toMatch(/<cp:event-trigger source="plugin:coach">\none more thing/);
});

test("a plugin that sends as it loads, or while it is replaced, holds up no reload", async () => {
  const { wakeful, model } = await agentScratch(() => "ok", {
    config: "[limits]\nchannel_blocks_per_minute = 1000\nidle_wakes_per_minute = 1000",
  });
  const source = (version) => `wakeful.send("inbox", "loaded ${version}")
    wakeful.on_event("webhook:relay", function(event) wakeful.send("inbox", "relayed " .. event.data.text) end)`;
  const texts = Array.from({ length: 60 }, (_, index) => String(index));
  installPlugin(wakeful, "relay", source(1));
  await wakeful.call("plugin_list");
  installPlugin(wakeful, "relay", source(2));
  await wakeful.call("fire_triggers", { name: "relay", texts });
  expect(await wakeful.call("reload_config")).toEqual({ problems: [] });

  const heard = () => model.requests.flatMap(({ text }) => text.match(/(?:loaded|relayed) \d+/g) ?? []);
  await until(() => heard().length >= texts.length + 2);
  expect(heard().sort()).toEqual(["loaded 1", "loaded 2", ...texts.map((text) => `relayed ${text}`)].sort());
});

test("a plugin's schedules, from its manifest and from on_cron, tick for hooks alone", async () => {
  const wakeful = scratch();
  const source = 'wakeful.on_cron("inner", "* * * * * *", function(event) wakeful.emit("ticked", event.data) end)';
  installPlugin(wakeful, "clock", source, { manifest: '[triggers]\nouter = "* * * * * *"' });
  const handled = dataOf(await eventually(wakeful, "plugin.clock.ticked"));
  expect(new Set(handled.map(({ name }) => name))).toEqual(new Set(["inner"]));
  const ticks = await eventually(wakeful, "core.timer.tick", 2);
  const tick = (name) => ({
    source: "plugin-timer",
    intent: "observe",
    data: { owner: "clock", name, schedule: "* * * * * *" },
  });
  expect(ticks.slice(0, 2).map(({ payload }) => payload)).toMatchObject([tick("outer"), tick("inner")]);
});

test("a table that a plugin raises is shown by its content, where JSON can hold that", async () => {
  const wakeful = scratch();
  installPlugin(wakeful, "plain", "error({ code = 7 })");
  installPlugin(wakeful, "odd", "error({ f = print })");
  const errors = Object.fromEntries((await wakeful.json(["plugin", "list"])).map((one) => [one.id, one.last_error]));
  expect(errors.plain).toBe('plugins/plain/init.lua:1: {"code":7}');
  expect(errors.odd).toMatch(/^plugins\/odd\/init\.lua:1: table: /);
});
