import { expect, test } from "vitest";
import { awaitFile, background, bash, latch, sharedAgentScratch } from "../support/sessions.ts";
import { scratch, until } from "../support/wakeful.ts";
import { asking, HOSTILE, inBrowser, press, shows } from "./support.ts";

const onShared = sharedAgentScratch();

inBrowser("the page", (open) => {
  test("a link signs the browser in and leaves the address bar; without one it is locked", async () => {
    const { wakeful } = await onShared();
    const page = await open(wakeful);
    await shows(page, "Nothing needs you.");
    expect(page.url()).toBe(`${page.origin}/#/`);
    await page.reload();
    await shows(page, "Nothing is running");

    await page.evaluate(() => localStorage.clear());
    await page.reload();
    await shows(page, "This browser is not signed in");
  });

  test("a tool call is allowed by a click, and the next denied by keys alone", async () => {
    const script = [{ calls: [bash("touch made")] }, { calls: [bash("touch other")] }, "done"];
    const { model, wakeful, start, settled } = await onShared(script, { permissions: "" });
    const page = await open(wakeful);
    const session = await start("go", { session: "maker" });
    await shows(page, "maker wants to use bash");
    await expect.poll(() => page.title()).toBe("(1) Wakeful");
    await press(page, "Allow");

    const card = page.getByRole("article").filter({ hasText: "touch other" });
    await card.getByRole("button", { name: "Deny", disabled: false }).waitFor();
    await page.keyboard.type("jn");
    await card.getByRole("textbox").waitFor();
    await page.keyboard.type("not that one\n");
    await shows(page, "Nothing needs you.");
    await settled(session);
    expect([wakeful.read("made"), wakeful.read("other")]).toEqual(["", undefined]);
    expect(model.requests[2].results[0].text).toContain("not that one");
  });

  test("an approval that the overview has no room for is answered in its session's view", async () => {
    const script = ({ prompt, round }) => (round ? "done" : { calls: [bash(`touch ${prompt}`)] });
    const { wakeful, start } = await onShared(script, { permissions: "" });
    await Promise.all(Array.from({ length: 26 }, (_, index) => start(`made${index}`)));
    await until(async () => (await wakeful.call("overview")).needs_you.total === 26);
    const { rows } = (await wakeful.call("overview")).needs_you;
    const left = (await wakeful.call("permissions_list")).find(({ id }) => !rows.some((row) => row.id === id));
    await press(await open(wakeful, `sessions/${left.session_id}`), "Allow");
    await expect.poll(() => wakeful.read(left.input.command.split(" ")[1])).toBe("");
  });

  test("a prompt is answered in place, and a password is not shown as it is typed", async () => {
    const { wakeful } = await onShared();
    const page = await open(wakeful);
    await asking(wakeful, `echo 3 changes; read -p 'Apply? [y/N] ' a; read -sp 'Password: ' b; echo "$a $b" > answers`);
    await shows(page.getByRole("article"), "3 changes");
    await page.getByLabel("Your answer").fill("y");
    await press(page, "Answer");
    await page.locator('input[type="password"]').fill("hunter2");
    await press(page, "Answer");
    await expect.poll(() => wakeful.read("answers")).toBe("y hunter2\n");
    await shows(page.getByRole("region", { name: "Finished" }), "exit 0");
  });

  test("a session streams, is steered, shows its watch, and misses nothing across a crash", async () => {
    const { opened: hold, open: release } = latch();
    const script = [
      { text: "First **words**", hold, calls: [background(awaitFile("go"))] },
      "Asleep now.",
      "Woken.",
      "Steered.",
    ];
    const { wakeful, start, show, reaches } = await onShared(script);
    const session = await start();
    const page = await open(wakeful, `sessions/${session}`);
    await page.locator(".markdown strong", { hasText: "words" }).waitFor();
    release();
    await reaches(session, "waiting");
    await shows(page.locator(".watches"), "until [ -e go ]");

    await wakeful.call("daemon_stop");
    await shows(page, "The daemon is not answering");
    wakeful.write("go", "");
    await reaches(session, "idle");
    await shows(page.getByRole("log"), "Woken.");
    await wakeful.kill("daemon");
    await page.getByLabel("Message the agent").fill("one more thing");
    await page.keyboard.press("Enter");
    await shows(page.getByRole("log"), "Steered.");
    const said = await page.locator(".transcript .markdown").allInnerTexts();
    expect(said.map((text) => text.trim())).toEqual(["First words", "Asleep now.", "Woken.", "Steered."]);

    await page.getByLabel("Mode").selectOption("read-only");
    await press(page, "Switch from auto to read-only");
    await until(async () => (await show(session)).mode === "read-only");
  });

  test("what a model, a command or a webhook says stays text", async () => {
    const text = `${HOSTILE}\n\n![chart](http://localhost:9/x.png) [click](javascript:alert(1)) [docs](https://example.com)`;
    const { wakeful, start, settled } = await onShared([text]);
    const session = await start(HOSTILE);
    await settled(session);
    const { id } = await wakeful.call("bash", { command: `echo '${HOSTILE}'` });
    await wakeful.call("fire_trigger", { name: "hostile", text: HOSTILE });

    const page = await open(wakeful, `sessions/${session}`);
    await shows(page.locator(".markdown"), "[image: chart]");
    const links = await page.locator(".markdown a[href]").evaluateAll((found) => found.map(({ href }) => href));
    expect(links).toEqual(["https://example.com/"]);
    for (const [route, place] of [
      [`sessions/${session}`, ".markdown"],
      [`commands/${id}`, ".output"],
      ["plane", ".pane"],
    ]) {
      await page.goto(`${page.origin}/#/${route}`);
      await shows(page.locator(place), HOSTILE);
      expect(await page.locator("main :is(img, script)").count()).toBe(0);
    }
  });

  test("a command's output keeps its colours and its end; it takes input and is stopped", async () => {
    const { wakeful } = await onShared();
    const command = String.raw`seq 500000; printf '10%%\r\033[31m99%%\033[0m é\n'; cat`;
    const { id } = await wakeful.call("shell_spawn", { command });
    const page = await open(wakeful, `commands/${id}`);
    const output = page.getByRole("log");
    await shows(output, "99% é");
    expect(await output.innerText()).toMatch(/Show earlier[\s\S]*\n500000\n99% é/);
    expect(await output.getByText("99%", { exact: true }).getAttribute("style")).toContain("--ansi-1");

    await page.getByLabel("Send a line of input").fill("echoed back");
    await press(page, "Send");
    await shows(output, "echoed back");
    await press(page, "Stop");
    await press(page, "Really stop?");
    await shows(page.locator(".headline"), "stopped");
  });

  test("the control plane shows a failed hook, folds a flood, and filters by name", async () => {
    const wakeful = scratch({ config: '[[hooks]]\non = "webhook:deploy"\ncommand = "echo no route >&2; exit 3"' });
    const page = await open(wakeful, "plane");
    await shows(page, "daemon.started");
    await wakeful.call("fire_trigger", { name: "deploy" });
    await shows(page.getByRole("log"), "no route");
    await shows(page.getByRole("contentinfo"), "1 hook failure");
    for (let batch = 0; batch < 5; batch++) {
      await wakeful.call("fire_triggers", { name: "flood", texts: Array(20_000).fill("x") });
    }
    await shows(page.getByRole("log"), "+99,999");
    await page.getByRole("searchbox").fill("hook_completed");
    await expect.poll(() => page.locator(".line .name").allInnerTexts()).toEqual(["triggers.hook_completed"]);
  });

  test("a hidden tab drops its polls, and catches up when it is shown", async () => {
    const { wakeful } = await onShared();
    const page = await open(wakeful);
    const polls = () => page.evaluate(async () => (await navigator.locks.query()).held.length);
    // Headless Chromium never hides a tab by itself.
    const setHidden = (value) =>
      page.evaluate((value) => {
        Object.defineProperty(document, "hidden", { value, configurable: true });
        document.dispatchEvent(new Event("visibilitychange"));
      }, value);
    await expect.poll(polls).toBe(2);
    await setHidden(true);
    await expect.poll(polls).toBe(0);
    await wakeful.call("fire_trigger", { name: "meanwhile" });
    await setHidden(false);
    await shows(page, "webhook:meanwhile");
  });

  test("more tabs than the browser has connections all stay live, and a click gets through", async () => {
    const { wakeful } = await onShared();
    const pages = [await open(wakeful)];
    while (pages.length < 5) {
      pages.push(await pages[0].context().newPage());
      await pages.at(-1).goto(pages[0].origin);
      await shows(pages.at(-1), "Nothing needs you.");
    }
    await asking(wakeful, "read -p 'Go on? [y/N] ' a");
    for (const page of pages) await shows(page.getByRole("article"), "Go on?");
    await press(pages[4], "Answer");
    for (const page of pages) await shows(page, "Nothing needs you.");
  });
});
