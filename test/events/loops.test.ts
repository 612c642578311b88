import { join } from "node:path";
import { expect, test } from "vitest";
import { agentScratch, runs } from "../support/sessions.ts";
import { scratch, until } from "../support/wakeful.ts";
import { ask, eventually, fakeClock, hook, installPlugin } from "./support.ts";

const LIMIT = "[limits]\nhook_chain = 2\n";
const refusals = (wakeful, count = 1) =>
  eventually(wakeful, "triggers.hook_completed", count, ({ payload }) => /508: .*hook_chain/.test(payload.error));

test("a hook that runs a command at each exit is stopped, and a person's command begins a new chain", async () => {
  const wakeful = scratch({ config: LIMIT + hook("shell.exited", "wakeful run -- true") });
  for (const chains of [1, 2]) {
    await wakeful.call("bash", { command: "true" });
    await refusals(wakeful, chains);
    expect(await wakeful.events("shell.started")).toHaveLength(3 * chains);
  }
});

test("a hook may answer what it started any number of times, if that takes over ten minutes each", async () => {
  const wakeful = scratch({ config: LIMIT + hook("shell.exited", "wakeful run --detach -- bash ~/step.sh") });
  const inHome = (name) => join(wakeful.env.HOME, name);
  wakeful.write(inHome("step.sh"), "until rm ~/open 2> /dev/null; do sleep 0.05; done");
  const clock = fakeClock(wakeful, "2027-01-01T00:00Z");
  await wakeful.call("bash", { command: "true" });
  for (const hours of [1, 2, 3]) {
    await eventually(wakeful, "triggers.hook_completed", hours);
    clock.set(`2027-01-01T0${hours}:00Z`);
    wakeful.write(inHome("open"), "");
  }
  const completions = await eventually(wakeful, "triggers.hook_completed", 4);
  expect(completions.map(({ payload }) => payload.ok)).toEqual([true, true, true, true]);
});

test("a hook that reloads at each reload is stopped", async () => {
  const wakeful = scratch({ config: LIMIT + hook("config.reloaded", "wakeful admin reload") });
  await wakeful.call("reload_config");
  await refusals(wakeful);
  expect(await wakeful.events("config.reloaded")).toHaveLength(3);
});

test("a hook that answers each turn with a message is stopped, until the person speaks", async () => {
  const config = LIMIT + hook("core.app.turn-finished", "wakeful session send main again");
  const { wakeful, model } = await agentScratch(() => "ok", { config });
  for (const chains of [1, 2]) {
    await ask(wakeful, "go");
    await refusals(wakeful, chains);
    expect(model.count).toBe(3 * chains);
  }
});

test("a plugin that answers each turn with a message is stopped", async () => {
  const { wakeful, model } = await agentScratch(() => "ok", { config: LIMIT });
  installPlugin(wakeful, "nag", 'wakeful.on_event("core.turn.end", function() wakeful.send("main", "again") end)');
  await ask(wakeful, "go");
  await until(async () => (await wakeful.call("plugin_list"))[0].last_error?.includes("hook_chain"));
  await wakeful.call("session_wait", { session: "main" });
  expect(model.count).toBe(3);
});

test("a hook may steer one turn any number of times", async () => {
  const config = LIMIT + hook("core.tool.pre", "wakeful session send main careful > /dev/null");
  const { wakeful } = await agentScratch(({ round }) => (round < 3 ? runs("true") : "done"), { config });
  await ask(wakeful, "go");
  const completions = await eventually(wakeful, "triggers.hook_completed", 3);
  expect(completions.map(({ payload }) => payload.ok)).toEqual([true, true, true]);
});

test("one run of a hook may start any number of turns", async () => {
  const sends = "for n in 1 2 3; do wakeful session wait main; wakeful session send main $n || exit; done > /dev/null";
  const config = LIMIT + hook("core.app.turn-finished", `mkdir ran 2> /dev/null || exit 0; ${sends}`);
  const { wakeful, model } = await agentScratch(() => "ok", { config });
  await ask(wakeful, "go");
  const [first] = await eventually(wakeful, "triggers.hook_completed");
  expect(first.payload.error).toBeUndefined();
  await until(() => model.count === 4);
});

test("a hook may answer any number of a person's edits with a message", async () => {
  const answer = hook("core.fs.change", "wakeful session send main look > /dev/null");
  const config = ({ project }) => `${LIMIT}${answer}[[eventsource_fs.watch]]\npath = "${project}"\nsession = "main"`;
  const { wakeful, model, settled } = await agentScratch(() => "ok", { config });
  expect(await wakeful.call("config_problems")).toEqual([]);
  await ask(wakeful, "go");
  for (const edits of [1, 2, 3]) {
    wakeful.write("notes.txt", `edit ${edits}`);
    const completions = await eventually(wakeful, "triggers.hook_completed", edits);
    expect(completions.at(-1).payload.error).toBeUndefined();
    await settled("main");
  }
  expect(model.count).toBeGreaterThanOrEqual(4);
});
