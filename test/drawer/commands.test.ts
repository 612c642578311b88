import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { awaitFile } from "../support/sessions.ts";
import { until } from "../support/wakeful.ts";
import { asking, atBothSizes, expectAccessible, hit, press, shows } from "./support.ts";

const config = "[shell]\nmax_output_mb = 1\n";

atBothSizes("commands", { script: [], config }, ({ wakeful, visit, size, onPhone, onDesk }) => {
  const ran = async (command) => (await wakeful.call("bash", { command })).id;
  const scrollBy = (page, pixels) => page.getByRole("log").evaluate((box, by) => box.scrollBy(0, by), pixels);

  onPhone("a command is started in a folder, and its failure stays until it is seen", async () => {
    const page = await visit("commands/new");
    await page.getByLabel("Command", { exact: true }).fill(`${awaitFile(size)}; pwd; exit 3`);
    await page.getByLabel("Project folder").fill(wakeful.project);
    await press(page, "Run");
    await shows(page, "No output yet.");
    expect((await wakeful.call("shell_list")).map(({ id }) => id)).toContain(page.url().split("/").at(-1));
    await visit("overview");
    wakeful.write(size, "");
    await shows(page.locator(".need"), "exit 3");
    for (let step = 0; step < 3; step++) await ran("true");
    await hit(page.getByRole("link", { name: "See its output" }));
    await shows(page.getByRole("log"), wakeful.project);
    await visit("overview");
    await shows(page, "Nothing needs you.");
    await visit("commands");
    await shows(page.locator(".entry").first(), "exit 3");
  });

  test("a queue is filled, paused, resumed and cancelled, and a failed stage is run again with what it skipped", async () => {
    const group = `night ${size}`;
    const start = (command, more) => wakeful.call("command_start", { command, group, ...more });
    const first = await start(awaitFile(`first-${size}`));
    const page = await visit("commands/new");
    await page.getByLabel("Command", { exact: true }).fill(`test -e mended-${size}`);
    await page.getByLabel("Project folder").fill(wakeful.project);
    await page.getByLabel("Name").fill("build");
    await page.getByLabel("Queue").fill(group);
    await press(page, "Run");
    await shows(page.locator(".headline"), "queued");
    await start(`touch shipped-${size}`, { after: ["build"] });
    await hit(page.getByRole("link", { name: group, exact: true }));
    await press(page, "Pause");
    await shows(page, "paused");
    wakeful.write(`first-${size}`, "");
    await wakeful.call("shell_wait", { id: first.id });
    await shows(page, "0 running, 2 queued");
    await press(page, "Resume");
    await shows(page, "3 of 3 done, 1 failed, 1 skipped");
    await expectAccessible(page);

    wakeful.write(`mended-${size}`, "");
    await hit(page.getByRole("region", { name: "Its commands" }).getByRole("link").filter({ hasText: "exit 1" }));
    await press(page, "Run again");
    await press(page, "Really run again?");
    await press(page, "Then run the 1 skipped command");
    await expect.poll(() => wakeful.read(`shipped-${size}`)).toBe("");

    const last = await start("sleep 600");
    const queues = (await visit("overview")).getByRole("region", { name: "Queues" });
    await press(queues, "Cancel");
    await press(queues, "Really cancel?");
    expect((await wakeful.call("shell_wait", { id: last.id })).status).toBe("stopped");
  });

  test("a long log is scrolled, searched and downloaded, and its colours can be read", async () => {
    const id = await ran(String.raw`seq 50000; printf '\033[37;41m FAIL \033[0m \033[38;5;229mpale\033[0m\n'`);
    const page = await visit(`commands/${id}`);
    const log = page.getByRole("log");
    await shows(log, "FAIL");
    await expectAccessible(page);
    await page.getByRole("searchbox", { name: "Search the output" }).fill("2345");
    await shows(page, "1 of 15");
    await press(page, "Previous match");
    await expect
      .poll(() => log.locator("mark.current").evaluate((mark) => mark.previousSibling.textContent.slice(-7)))
      .toBe("42344\n4");

    await press(page, "Top");
    await expect.poll(() => log.innerText()).toMatch(/^1\n2\n3\n/);
    await expect.poll(() => scrollBy(page, 1e6).then(() => log.innerText()), { interval: 50 }).toContain("FAIL");
    const numbers = (await log.locator("pre").allTextContents()).join("").split("\n").slice(0, -2).map(Number);
    expect(numbers.every((number, index) => number === 50_001 - numbers.length + index)).toBe(true);

    const [saved] = await Promise.all([page.waitForEvent("download"), press(page, "Download")]);
    expect(readFileSync(await saved.path(), "utf8").split("\n")).toHaveLength(50_002);
  });

  onDesk("a log past its cap says where its middle was dropped, and is read on both sides of that", async () => {
    const page = await visit(`commands/${await ran("seq 400000")}`);
    const log = page.getByRole("log");
    await shows(log, "400000");
    await page.getByRole("slider").fill("50");
    await shows(log, "its middle was dropped");
    const firstPage = async () => Number(await log.locator("pre").first().getAttribute("data-page"));
    await expect.poll(() => scrollBy(page, -1e6).then(firstPage)).toBeLessThan(50);
    await page.getByRole("searchbox", { name: "Search the output" }).fill("399999");
    await shows(page, "1 of 1");
  });

  onPhone("a live log that is scrolled back holds its place, and follows again from its end", async () => {
    const command = `seq 9000; ${awaitFile(`more-${size}`)}; seq 9001 60000; sleep 600`;
    const { id } = await wakeful.call("command_start", { command });
    const page = await visit(`commands/${id}`);
    const log = page.getByRole("log");
    await shows(log, "9000");
    await scrollBy(page, -2000);
    const place = () => log.evaluate((box) => [box.scrollTop, box.querySelector("pre").dataset.page]);
    const before = await place();
    wakeful.write(`more-${size}`, "");
    await page.getByRole("button", { name: "Show later" }).waitFor();
    expect(await place()).toEqual(before);
    await press(page, "End");
    await shows(log, "60000");
    await wakeful.call("shell_kill", { id });
  });

  onDesk("a password is never in a plain box, and a second Enter answers nothing", async () => {
    const command = `${awaitFile(`ask-${size}`)}; read -sp 'Enter API key: ' a; read -p 'Wipe? [Y/n] ' b; echo "$a,$b" > said-${size}`;
    const page = await visit(`commands/${(await asking(wakeful, command)).id}`);
    const box = page.getByLabel("Send a line of input");
    expect(await box.getAttribute("type")).toBe("password");
    await box.evaluate((input) => {
      window.leaks = 0;
      new MutationObserver(() => (window.leaks += input.type === "text" && input.value.includes("hunter"))).observe(
        input,
        { attributes: true },
      );
    });
    wakeful.write(`ask-${size}`, "");
    await page.getByPlaceholder("Your answer is hidden").fill("hunter2");
    await page.keyboard.type("\n\n");
    await expect.poll(() => box.getAttribute("type")).toBe("text");
    await page.keyboard.type("\nn\n");
    await expect.poll(() => wakeful.read(`said-${size}`)).toBe("hunter2,n\n");
    expect(await page.evaluate(() => window.leaks)).toBe(0);
  });

  onDesk("a password whose prompt has timed out is neither shown nor given to the next", async () => {
    const command = `trap 'stty echo; read -p "Name? [y/N] " b; exit' USR1; stty -echo; printf 'Passwort: '; while :; do read -t 600 a; done`;
    const { id, pid } = await asking(wakeful, `exec bash -c ${JSON.stringify(command)}`);
    const page = await visit(`commands/${id}`);
    await page.getByPlaceholder("Your answer is hidden").fill("hunter2");
    process.kill(pid, "SIGUSR1");
    await shows(page.getByRole("alert"), "That prompt has ended");
    await shows(page.locator(".xterm"), "Name?");
    const box = page.getByLabel("Send a line of input");
    await page.keyboard.type("rest");
    expect(await box.getAttribute("type")).toBe("password");
    await page.keyboard.press("Enter");
    await expect.poll(() => box.inputValue()).toBe("");
    expect((await wakeful.call("shell_read", { id })).output).not.toContain("hunter");
    await wakeful.call("shell_kill", { id });
  });

  test("a terminal draws a full screen, takes keys, and has the size of its window", async () => {
    const command = String.raw`printf '\033[?1049h\033[5;10Hmenu'; read -rsn3 key; read -r word; echo "$(stty size) ${"$"}{key:1} $word" > keys-${size}`;
    const page = await visit(`commands/${(await asking(wakeful, command)).id}`);
    await shows(page.locator(".xterm-rows > div").nth(4), "menu");
    await expectAccessible(page);
    await press(page, "↓");
    await hit(page.locator(".xterm"));
    const rows = await page.locator(".xterm-rows > div").count();
    await page.keyboard.type("héllo\n");
    await expect.poll(() => wakeful.read(`keys-${size}`)).toMatch(new RegExp(`^${rows} \\d+ \\[B héllo`));
  });

  onPhone("over a slow link nothing typed is lost, and no end of a line goes without its start", async () => {
    const { id } = await asking(wakeful, `cat > typed-${size}`);
    const page = await visit(`commands/${id}`);
    const held = [];
    await page.route("**/api/command_input", (route) => held.push(route));
    const next = () => until(() => held.shift());
    const box = page.getByLabel("Send a line of input");
    await box.pressSequentially("one\ntw");
    await (await next()).continue();
    await expect.poll(() => box.inputValue()).toBe("tw");

    await hit(page.locator(".xterm"));
    await page.keyboard.type("# rm\n");
    await (await next()).fulfill({ status: 503, json: { code: 503, reason: "/dev/pts is away" } });
    expect(await page.getByRole("alert").innerText()).toBe("/dev/pts is away");
    await page.unroute("**/api/command_input");
    await page.keyboard.type("three\n");
    await expect.poll(() => wakeful.read(`typed-${size}`)).toBe("one\nthree\n");
    await wakeful.call("shell_kill", { id });
  });

  onDesk("the rest of a password whose card has gone presses no shortcut", async () => {
    const { id } = await asking(wakeful, `read -sp 'Password: ' a`);
    const page = await visit("overview");
    const box = page.locator('.need input[type="password"]');
    await box.focus();
    const killing = wakeful.call("shell_kill", { id });
    while ((await box.count()) > 0) await page.keyboard.press("x");
    await page.keyboard.type("x2");
    expect([page.url().split("#")[1], (await killing).status]).toEqual(["/overview", "stopped"]);
  });

  test("an armed watch is listed, and cancelled there", async () => {
    const { id } = await wakeful.call("watch", { path: "dist/done", note: "the build" });
    expect((await wakeful.cli([])).stdout).toMatch(/watching for .*done.* tells you: the build/);
    const page = await visit("overview");
    const watches = page.getByRole("region", { name: "Watching for" });
    await shows(watches, "tells you: the build");
    await expectAccessible(page);
    await press(watches, "Cancel");
    await press(watches, "Really cancel?");
    await watches.waitFor({ state: "detached" });
    expect((await wakeful.call("shell_wait", { id })).status).toBe("cancelled");
  });
});
