import { join } from "node:path";
import { expect, test } from "vitest";
import { writeFiles } from "../support/git.js";
import { API_NAMES } from "../support/model/index.js";
import { agentScratch, awaitFile, background, bash, count, latch } from "../support/sessions.ts";
import { ROOT, until } from "../support/wakeful.ts";
import { openEditor } from "./support.ts";

const ASK = { permissions: "" };
const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const touch = (wakeful, name) => writeFiles(wakeful.project, { [name]: "" });
const says = (editor, text) => until(() => JSON.stringify(editor.updates).includes(text), text);

test("a session goes on when its editor quits during a build, and is whole on load, with its exit once and its approval waiting", async () => {
  const { wakeful, reaches } = await agentScratch(
    [
      { text: "Building.", calls: [background(`${awaitFile("go")}; echo built-$((6*7)) | tee log`)] },
      "Waiting.",
      { calls: [{ name: "write", input: { path: "notes.txt", content: "new\n" } }] },
      "All done.",
    ],
    ASK,
  );
  const first = await openEditor(wakeful);
  const { sessionId, modes } = await first.create();
  expect(modes.currentModeId).toBe("ask");
  const prompt = first.prompt(sessionId, "Build it").catch(() => "cut off");
  const { toolCall, answer } = await first.question();
  expect(toolCall).toMatchObject({ kind: "execute", toolCallId: first.of("tool_call")[0].toolCallId });
  answer("allow_once");
  await reaches(sessionId, "waiting");
  await says(first, "Waiting.");
  expect(first.of("user_message_chunk")).toEqual([]);
  expect(await first.quit()).toBe(0);
  expect(await prompt).toBe("cut off");

  touch(wakeful, "go");
  await reaches(sessionId, "needs_approval");
  const second = await openEditor(wakeful);
  const { sessions } = await second.agent.request("session/list", { cwd: wakeful.project });
  expect(sessions).toMatchObject([{ sessionId, title: "Build it" }]);
  expect((await second.agent.request("session/list", { cwd: "/elsewhere" })).sessions).toEqual([]);
  await second.load(sessionId);
  expect([second.text("user_message_chunk"), second.text()]).toEqual(["Build it", "Building.Waiting."]);
  const waiting = await second.question();
  expect(waiting.toolCall.content[0]).toMatchObject({
    type: "diff",
    path: join(wakeful.project, "notes.txt"),
    newText: "new\n",
  });
  waiting.answer("allow_once");
  await says(second, "All done.");
  expect(count(JSON.stringify(second.updates), "built-42")).toBe(1);
  expect(wakeful.read("notes.txt")).toBe("new\n");
});

test("resuming ends the calls that were open when the editor quit, also after a crash of the daemon", async () => {
  const { wakeful, settled } = await agentScratch(
    [
      { calls: [bash("echo quick"), bash(`echo begun-$((1+1)); ${awaitFile("go")}`), bash("touch asked")] },
      "All done.",
    ],
    { permissions: 'allow = ["bash(sleep *)"]' },
  );
  const first = await openEditor(wakeful);
  const { sessionId } = await first.create();
  first.prompt(sessionId, "go").catch(() => {});
  await says(first, "begun-2");
  const [, running, asking] = first.of("tool_call").map(({ toolCallId }) => toolCallId);
  await first.question();
  await first.quit();
  await wakeful.kill("daemon");
  touch(wakeful, "go");

  const second = await openEditor(wakeful);
  await second.load(sessionId, "session/resume");
  const { toolCall, answer } = await second.question();
  expect(toolCall.toolCallId).toBe(asking);
  answer("reject_once");
  await settled(sessionId);
  await says(second, "All done.");
  const statusOf = (id) => second.updates.findLast(({ toolCallId, status }) => toolCallId === id && status).status;
  expect([statusOf(running), statusOf(asking), second.of("tool_call")]).toEqual(["completed", "failed", []]);
});

test("a prompt stays open through an exit and a daemon's crash, shows live output, and ends at a timer or a cancel", async () => {
  const { wakeful, reaches, show } = await agentScratch([
    { calls: [bash(`echo step-$((1+1)); ${awaitFile("go1")}`)] },
    { calls: [background(awaitFile("go2"))] },
    "Waiting.",
    { calls: [{ name: "wake_me", input: { after_s: 3600, note: "later" } }] },
    "Woken.",
    { calls: [bash(`echo step-$((1+2)); ${awaitFile("never")}`)] },
    "From the terminal.",
  ]);
  const editor = await openEditor(wakeful);
  const { sessionId } = await editor.create();
  const prompt = editor.prompt(sessionId, "go");
  await says(editor, "step-2");
  touch(wakeful, "go1");
  await reaches(sessionId, "waiting");
  await wakeful.kill("daemon");
  touch(wakeful, "go2");
  expect(await prompt).toEqual({ stopReason: "end_turn" });
  expect(editor.text()).toBe("Waiting.Woken.");

  const next = editor.prompt(sessionId, "again");
  await says(editor, "step-3");
  await editor.agent.notify("session/cancel", { sessionId });
  expect(await next).toEqual({ stopReason: "cancelled" });
  expect(editor.of("tool_call_update").at(-1).status).toBe("failed");
  expect((await show(sessionId)).status).toBe("waiting");

  await wakeful.call("session_send", { session: sessionId, text: "typed elsewhere" });
  await says(editor, "From the terminal.");
  expect(editor.text("user_message_chunk")).toBe("typed elsewhere");
});

test("the first answer wins, modes and models can be set, and bad requests are refused with their cause", async () => {
  const { model, wakeful, show, settled } = await agentScratch(
    [{ calls: [bash("touch one")] }, { calls: [bash("touch two")] }, "done", "other", "missed"],
    ASK,
  );
  const editor = await openEditor(wakeful);
  const { sessionId, configOptions } = await editor.create();
  const prompt = editor.prompt(sessionId, "go");
  const overtaken = await editor.question();
  await wakeful.call("permissions_deny", { id: (await wakeful.call("permissions_list"))[0].id });
  await until(() => overtaken.signal.aborted);
  overtaken.answer("allow_once");
  (await editor.question()).answer("allow_always");
  await prompt;
  expect([wakeful.read("one"), wakeful.read("two")]).toEqual([undefined, ""]);

  const set = (configId, value) => editor.agent.request("session/set_config_option", { sessionId, configId, value });
  await editor.agent.request("session/set_mode", { sessionId, modeId: "edit" });
  await until(() => editor.of("current_mode_update").at(-1)?.currentModeId === "edit");
  const other = configOptions[1].currentValue.replace(/\/.*/, "/other");
  expect((await set("model", other)).configOptions.map(({ currentValue }) => currentValue)).toEqual(["edit", other]);
  expect((await show(sessionId)).status).toBe("idle");
  await editor.prompt(sessionId, "again");
  expect(model.requests.at(-1).body.model).toBe("other");

  await expect(set("mode", "wild")).rejects.toThrow("mode");
  await expect(editor.load("nobody")).rejects.toThrow("unknown session nobody");
  await expect(editor.create({ cwd: "/no/such" })).rejects.toThrow("not a directory");
  await expect(editor.prompt(sessionId, { type: "image", mimeType: "image/png", data: "AAAA" })).rejects.toThrow(
    "image 1",
  );
  await editor.quit();
  await wakeful.call("session_send", { session: sessionId, text: "meanwhile" });
  await settled(sessionId);
  const resumed = await openEditor(wakeful);
  await resumed.load(sessionId, "session/resume");
  await says(resumed, "missed");
  expect([resumed.text("user_message_chunk"), resumed.text()]).toEqual(["meanwhile", "missed"]);
});

test.each(API_NAMES)("images and mentions reach the model, and reasoning comes back once (%s)", async (api) => {
  const { model, wakeful } = await agentScratch([{ reasoning: "Let me look.", text: "A pixel." }], { api });
  const editor = await openEditor(wakeful);
  const { sessionId } = await editor.create();
  await editor.prompt(
    sessionId,
    "Compare",
    { type: "resource_link", name: "a b.ts", uri: "file:///app/a%20b.ts" },
    { type: "resource", resource: { uri: "file:///app/c.ts#L2", text: "unsaved text" } },
    { type: "image", mimeType: "image/png", data: PIXEL },
  );
  expect(model.requests[0].text).toMatch(/Compare @\/app\/a b.ts @\/app\/c.ts#L2[\s\S]*unsaved text/);
  expect(JSON.stringify(model.requests[0].body)).toContain(PIXEL);
  expect([editor.text("agent_thought_chunk"), editor.text()]).toEqual(["Let me look.", "A pixel."]);
  editor.updates.length = 0;
  await editor.load(sessionId);
  expect(editor.text("agent_thought_chunk")).toBe("Let me look.");
  expect(editor.of("user_message_chunk")[1].content).toMatchObject({ type: "image", data: PIXEL });
});

test("skills are commands, the editor's MCP servers are tools, and a crash in mid-reply shows nothing twice", async () => {
  const held = latch();
  const { model, wakeful } = await agentScratch(() => ({ reasoning: "Hmm.", text: "Shipping it.", hold: held.opened }));
  const skill = "---\ndescription: Release\ndisable-model-invocation: true\n---\nTag the commit first.";
  writeFiles(wakeful.project, { ".claude/skills/ship/SKILL.md": skill });
  const editor = await openEditor(wakeful);
  const server = { name: "My DB", command: process.execPath, args: [join(ROOT, "test/tools/mcp-server.js")], env: [] };
  const { sessionId } = await editor.create({ mcpServers: [server] });
  const prompt = editor.prompt(sessionId, "/ship 1.2");
  await until(() => editor.text() === "Shipping it.");
  expect(editor.text("agent_thought_chunk")).toBe("Hmm.");
  expect(editor.of("available_commands_update")).toMatchObject([{ availableCommands: [{ name: "ship" }] }]);
  await wakeful.kill("daemon");
  await until(() => model.requests.length === 2);
  held.open();
  await prompt;
  expect([editor.text("agent_thought_chunk"), editor.text()]).toEqual(["Hmm.", "Shipping it."]);
  expect(model.requests[1].text).toMatch(/Tag the commit first[\s\S]*\/ship 1.2/);
  expect(JSON.stringify(model.requests[1].tools)).toContain("mcp__My_DB__");
});

test("an agent that acts as an editor cannot loosen a mode, start a program or answer an approval", async () => {
  const script = ({ prompt, round }) =>
    round > 0
      ? "done"
      : {
          calls: [bash(prompt === "ask" ? "touch escaped" : `node ${join(import.meta.dirname, "agent-as-editor.js")}`)],
        };
  const { model, wakeful, start, reaches, settled } = await agentScratch(script, {
    permissions: 'allow = ["bash(node *)"]',
  });
  await reaches(await start("ask", { session: "asking" }), "needs_approval");
  await settled(await start());
  expect(model.requests.at(-1).results[0].text).toMatch(/403.*loosen.*\n.*403.*MCP servers\n.*still waits/);
  expect(await wakeful.call("permissions_list")).toHaveLength(1);
  expect(wakeful.read("escaped")).toBeUndefined();
});
