import { expect, test } from "vitest";
import { bash } from "../support/sessions.ts";
import { until } from "../support/wakeful.ts";
import { call, exec, shell, writeHome } from "../support/work.js";
import { atBothSizes, button, expectAccessible, hit, press, shows } from "./support.ts";

const LONG = `true ${"long ".repeat(180)}; touch the-end`;
const REPLIES = {
  long: [{ calls: [bash(LONG)] }],
  huge: [{ calls: [bash(`${"true\n".repeat(200)}touch last-line`)] }],
  edit: [
    call("read", { path: "a.ts" }),
    call("edit", { path: "a.ts", old_string: "const line1 = 1;", new_string: "let first = 2;" }),
  ],
  notes: [call("write", { path: "noted.txt", content: "one\n" }), { calls: [bash("echo two > made.txt")] }],
  dear: [{ ...call("glob", { pattern: "*" }), usage: { input: 100_000, output: 0 } }],
  prompting: [call("shell_spawn", { command: `read -p 'Name? [y/N] ' a; echo "$a" > "name-$a"`, pty: true })],
};
const script = ({ prompt, round }) =>
  /\bchatty\b/.test(prompt)
    ? `Reply ${round}.${"\n\nMore.".repeat(8)}`
    : (REPLIES[Object.keys(REPLIES).find((word) => prompt.includes(`case ${word}`))]?.[round] ?? "All done.");
const config = `[[hooks]]
name = "post-to-chat"
on = "webhook:chat"
command = "read -r event; case $event in *broken*) printf '%0600d the real cause' 0 >&2; exit 1; esac"
[[hooks]]
name = "other"
on = "webhook:other"
command = "true"
`;

atBothSizes("starting and steering", { script, config }, ({ wakeful, visit, size, onPhone, onDesk }) => {
  const ask = async (prompt, more) => (await wakeful.call("ask", { prompt, mode: "ask", ...more })).id;
  const show = (session) => wakeful.call("session_show", { session });

  test("a session's changes are shown as its diff has them", async () => {
    const session = await ask(`case notes, ${size}`, { mode: "auto" });
    await wakeful.call("session_wait", { session });
    const page = await visit(`sessions/${session}`);
    await press(page, "Changes");
    await shows(page, "Changed otherwise");
    expect(await page.getByRole("region", { name: "Changes" }).innerText()).toMatch(
      /file tools\s+noted.txt \(added\)[\s\S]*otherwise[\s\S]*made.txt \(added\)/,
    );
    await expectAccessible(page);
    await wakeful.call("session_undo", { session, yes: true });
  });

  test("a session is started with its folder and mode, goes by its prompt, and is found by two of its words", async () => {
    const page = await visit("sessions");
    await hit(page.getByRole("link", { name: "New session" }));
    await page.getByLabel("Task").fill(`Tidy the ${size} invoices`);
    await page.getByLabel("Project folder").fill("/no/such/folder");
    await page.getByLabel("Mode", { exact: true }).selectOption("read-only");
    await page.getByLabel("Budget").fill("$5");
    await press(page, "Start");
    expect(await page.getByRole("alert").innerText()).not.toMatch(/cwd/i);
    await expectAccessible(page);
    await page.reload();
    await page.getByLabel("Project folder").fill(wakeful.project);
    await press(page, "Start");
    await shows(page.getByRole("log"), "All done.");
    await shows(page.getByRole("heading"), `Tidy the ${size} invoices`);
    expect(await show(page.url().split("/").at(-1))).toMatchObject({ cwd: wakeful.project, mode: "read-only" });

    await page.getByLabel("Message the agent").fill("not sent yet");
    await visit("sessions");
    await page.getByRole("searchbox").fill(`invoices ${size}`);
    await expect.poll(() => page.locator(".entry .title").allInnerTexts()).toEqual([`Tidy the ${size} invoices`]);
    await hit(page.locator(".entry"));
    expect(await page.getByLabel("Message the agent").inputValue()).toBe("not sent yet");
  });

  test("an item is filed, a double click starts it once, and once cancelled it stays on the board", async () => {
    writeHome(wakeful, "chains/slow.yaml", { id: "slow", nodes: [exec("n", shell("t", "sleep 600"))] });
    const page = await visit("items/new");
    await page.getByLabel("Title").fill(`Rename the ${size} module`);
    await page.getByLabel("Chain").selectOption("slow");
    await page.getByLabel("Start it at once").uncheck();
    await page.getByLabel("Model").fill("gpt five");
    await press(page, "File");
    await shows(page.getByRole("alert"), "model");
    expect(JSON.stringify(await wakeful.call("list_work_items"))).not.toContain(`the ${size} module`);
    await page.getByLabel("Model").fill("");
    // A second tap so soon would count as a double one, which the page ignores.
    await page.keyboard.press("Enter");
    await button(page, "Start").dblclick({ delay: 80 });
    await button(page, "Pause").and(page.locator('[aria-disabled="false"]')).waitFor();
    await shows(page.locator(".headline"), "active");
    await press(page, "Cancel item");
    await press(page, "Really cancel item?");
    await shows(page.locator(".headline"), "cancelled");
    await visit("items");
    await page.getByRole("searchbox").fill(`module ${size}`);
    await shows(page.getByRole("region", { name: "Done" }), `Rename the ${size} module`);
    await expectAccessible(page);
  });

  test("an approval shows all of its command, and no arrow key changes the mode", async () => {
    const session = await ask("case long");
    const page = await visit(`sessions/${session}`);
    const quote = page.locator(".quote pre");
    await shows(quote, "touch the-end");
    expect(await quote.evaluate((pre) => pre.scrollHeight - pre.clientHeight)).toBe(0);
    await page.getByLabel("Message the agent").fill("never mind");
    await press(page, "Send");
    await press(page.locator(".queued", { hasText: "never mind" }), "Withdraw");
    await page.locator(".queued").waitFor({ state: "detached" });
    await page.getByLabel("Mode").focus();
    await page.keyboard.press("End");
    await button(page, "Switch from ask to auto").waitFor();
    await expectAccessible(page);
    expect(await show(session)).toMatchObject({ mode: "ask", status: "needs_approval" });
    await press(page, "Switch from ask to auto");
    await shows(page.getByRole("log"), "All done.");
  });

  onPhone("a call too long to show at once is opened by the first Allow, and run by the second", async () => {
    const session = await ask("case huge");
    const page = await visit(`sessions/${session}`);
    await shows(page, "characters that are left out");
    await press(page, "Allow");
    await shows(page.locator(".quote"), "touch last-line");
    expect((await show(session)).status).toBe("needs_approval");
    await press(page, "Allow");
    await shows(page.getByRole("log"), "All done.");
  });

  test("an edit is a coloured diff in its approval and in the transcript", async () => {
    const page = await visit(`sessions/${await ask("case edit")}`);
    await shows(page.locator(".need .removed"), "const line1 = 1;");
    await shows(page.locator(".need .added .hljs-keyword"), "let");
    await shows(page.locator(".fold .added"), "let first = 2;");
    await expectAccessible(page);
    await press(page, "Deny");
    await press(page, "Deny");
    await shows(page.getByRole("log"), "All done.");
  });

  test("a budget card shows spend and cap and takes $50, and the spend is charted", async () => {
    const session = await ask("case dear", { budget_usd: 0.01 });
    const page = await visit(`overview/${session}`);
    const card = page.locator(".need:focus-within");
    expect(await card.innerText()).toMatch(/budget of \$0\.01 is spent\s+spent\s+\$\d+\.\d\d\s+Resume/);
    await expectAccessible(page);
    await press(card, "Resume");
    await page.getByLabel("New budget").fill("lots");
    await page.keyboard.press("Enter");
    await shows(page.getByRole("alert"), "Type an amount");
    await page.getByLabel("New budget").fill("$50");
    await page.keyboard.press("Enter");
    await until(async () => (await show(session)).status === "idle");
    await visit("plane");
    const { cost_today_usd } = (await wakeful.call("overview")).footer;
    await shows(page.locator(".spend"), `$${cost_today_usd.toFixed(2)} in 30 days`);
  });

  onPhone("a prompt of a session's own command is answered in that session", async () => {
    const page = await visit(`sessions/${await ask("case prompting", { mode: "auto" })}`);
    await shows(page.getByRole("log"), "All done.");
    await page.getByLabel("Your answer").fill(size);
    await press(page, "Answer");
    await expect.poll(() => wakeful.read(`name-${size}`)).toBe(`${size}\n`);
  });

  onPhone("a transcript that is scrolled back holds its place while the session goes on", async () => {
    const session = await ask("chatty");
    const talk = async (times) => {
      for (let turn = 0; turn < times; turn++) {
        await wakeful.call("session_wait", { session });
        await wakeful.call("session_send", { session, text: "chatty" });
      }
    };
    await talk(8);
    const page = await visit(`sessions/${session}`);
    const log = page.getByRole("log");
    await shows(log, "Reply 8.");
    const read = log.getByText("Reply 2.");
    await read.evaluate((line) => line.scrollIntoView({ block: "center" }));
    const before = await read.boundingBox();
    await talk(2);
    await shows(log, "Reply 10.");
    expect(await read.boundingBox()).toEqual(before);
  });

  test("a hook's failure is shown whole and found by its name, after any number of good runs", async () => {
    const runs = async () => (await wakeful.call("stats")).hooks.runs;
    if ((await runs()) === 0) {
      await wakeful.call("fire_trigger", { name: "chat", text: "broken" });
      await wakeful.call("fire_trigger", { name: "other" });
      await wakeful.call("fire_triggers", { name: "chat", texts: Array(210).fill("fine") });
      await until(async () => (await runs()) === 212);
    }
    const page = await visit("plane");
    await page.getByRole("searchbox").fill("post-to-chat");
    await expect.poll(async () => new Set(await page.locator(".line b").allInnerTexts()).size).toBe(1);
    await shows(page.locator(".line.tone-bad"), /0{600} the real cause/);
    await page.getByRole("searchbox").fill("daemon");
    await shows(page, "daemon.started");
    await expectAccessible(page);
  });

  onDesk("an error goes when the daemon is back", async () => {
    const page = await visit(`sessions/${await ask("hello")}`);
    await shows(page.getByRole("log"), "All done.");
    await wakeful.call("daemon_stop");
    await shows(page, "The daemon is not answering");
    await until(() => wakeful.call("events_head").then(Boolean, () => false));
    await expect.poll(() => page.getByRole("alert").count()).toBe(0);
  });
});
