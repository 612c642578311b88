import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { SETTLE_MS } from "#src/domain/overview/answers.ts";
import { bash, sharedAgentScratch } from "../support/sessions.ts";
import { terminal } from "../support/terminal.ts";
import { scratch, until } from "../support/wakeful.ts";
import { reach } from "../support/work.js";
import { asking, atDocumentGate } from "./support.ts";

const onShared = sharedAgentScratch();

const LEAVES_SCREEN = "\x1B[?25h\x1B[?1049l";

test("the drawer shows needs, running things, events and the footer, and answers by key", async () => {
  const { wakeful, start, settled, reaches } = await onShared([{ calls: [bash("touch made")] }, "done"], {
    permissions: "",
  });
  const session = await start("go", { session: "maker" });
  await reaches(session, "needs_approval");
  await asking(wakeful, `read -sp 'Password: ' a; echo "$a" > answer`);
  await until(async () => (await wakeful.call("overview")).needs_you.total === 2);
  const drawer = terminal(wakeful, ["control"]);
  await drawer.shows("command: touch made");
  await drawer.shows("permissions.asked");
  expect(drawer.screen()).toMatch(/Needs you {2}1 of 2[\s\S]*Running {2}1[\s\S]*Control plane[\s\S]*0 dropped/);

  drawer.type("\x1B[200~yyy\x1B[201~ji");
  await drawer.shows("Your answer");
  drawer.type("hunter2");
  await drawer.shows("•••••••");
  drawer.type("\r");
  await expect.poll(() => wakeful.read("answer")).toBe("hunter2\n");
  await drawer.shows("› approval");
  expect([wakeful.read("made"), drawer.raw.includes("hunter2")]).toEqual([undefined, false]);

  // A key is refused just after the list has changed.
  const allow = () => drawer.type("y") ?? wakeful.read("made");
  await expect.poll(allow, { interval: 500 }).toBe("");
  await settled(session);
  await drawer.shows("Nothing needs you.");
  drawer.type("q");
  expect(await drawer.exited()).toMatchObject({ exitCode: 0 });
  expect(drawer.raw.endsWith(LEAVES_SCREEN)).toBe(true);
});

test("a call too long for the list is shown in full before it can be allowed", async () => {
  const command = `touch made\n${Array.from({ length: 60 }, (_, line) => `# line ${line}`).join("\n")}`;
  const { wakeful, start, reaches } = await onShared([{ calls: [bash(command)] }, "done"], { permissions: "" });
  await reaches(await start(), "needs_approval");
  const drawer = terminal(wakeful, ["control"]);
  await drawer.shows("more lines: press Enter");
  drawer.type("y");
  await drawer.shows("more lines below");
  drawer.type("yyyy");
  await drawer.shows("# line 59");
  expect(await wakeful.call("permissions_list")).toHaveLength(1);
  await expect.poll(() => drawer.type("y") ?? wakeful.read("made"), { interval: 500 }).toBe("");
});

test("it defuses escapes, filters, outlasts a crash, and restores the terminal when the daemon is stopped", async () => {
  const wakeful = scratch();
  const drawer = terminal(wakeful, ["control"]);
  await drawer.shows("daemon.started");
  await wakeful.kill("daemon");
  await wakeful.call("fire_trigger", { name: "later", text: "\x1B]0;title\x07after the crash" });
  await drawer.shows("after the crash");
  expect(drawer.raw).not.toContain("\x1B]");
  drawer.type("/later\r");
  await expect.poll(drawer.screen).not.toContain("daemon.started");

  await wakeful.call("daemon_stop");
  expect(await drawer.exited()).toMatchObject({ exitCode: 1 });
  expect(drawer.raw.split(LEAVES_SCREEN)[1]).toContain("the daemon was stopped");
});

test("/control in a conversation gives the terminal back", async () => {
  const { wakeful, start, settled } = await onShared(["first reply", "second reply"]);
  const session = await start();
  await settled(session);
  const attached = terminal(wakeful, ["session", "attach", session]);
  await attached.shows("mode auto");
  attached.type("/control\r");
  await attached.shows("Control plane");
  attached.type("\x03");
  await until(() => attached.raw.split(LEAVES_SCREEN)[1]?.includes("mode auto"));
  attached.type("again\r");
  await attached.shows("second reply");
  attached.type("\x04");
  expect(await attached.exited()).toMatchObject({ exitCode: 0 });
});

test("a gate's first y shows its document, and the second approves only that", async () => {
  const { wakeful, id, file } = await atDocumentGate(onShared, "# First \x1B]0;title\x07\n");
  const drawer = terminal(wakeful, ["control"]);
  const pressUntil = async (text) => {
    do {
      await sleep(SETTLE_MS);
      const before = drawer.raw.length;
      drawer.type("y");
      await until(() => [text, "look again"].some((said) => drawer.raw.slice(before).includes(said)), text);
    } while (!drawer.screen().includes(text));
  };
  await drawer.shows("Enter shows its document");
  await pressUntil("# First");
  expect(drawer.raw).not.toContain("\x1B]0;title");
  wakeful.write(file, "# Second\n");
  await pressUntil("has changed since you read it");
  await pressUntil("# Second");
  await pressUntil("Nothing needs you.");
  await reach(wakeful, id, "completed");
});

test("in a conversation, a second y does not allow the call that comes next", async () => {
  const script = [{ calls: [bash("touch first")] }, { calls: [bash("touch second")] }, "done"];
  const { wakeful, start, reaches } = await onShared(script, { permissions: "" });
  const session = await start();
  await reaches(session, "needs_approval");
  const attached = terminal(wakeful, ["session", "attach", session]);
  await attached.shows("y/a/n: bash: touch first");
  attached.type("y\ry\r");
  await attached.shows("y/a/n: bash: touch second");
  expect([wakeful.read("first"), (await wakeful.call("permissions_list")).length]).toEqual(["", 1]);
});
