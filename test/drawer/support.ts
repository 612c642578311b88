import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { startModel } from "../support/model/index.js";
import { sharedScratch } from "../support/wakeful.ts";
import { agent, connectProject, exec, fileOn, gate, inTurn, report, settle, writeDocument } from "../support/work.js";
import { CHROMIUM, launchBrowser, openPage } from "./browser.js";

/** Past vitest, which keeps quiet about what a skipped file logs. */
export function saySkipped(what, lacking) {
  process.stderr.write(`\nSKIPPED: ${what}, because ${lacking} is not on PATH.\n`);
}

/** A suite whose `open` gives a signed-in page. Any script error, policy violation or outside request fails it. */
export function inBrowser(name, suite) {
  if (!CHROMIUM) saySkipped(`the browser tests of ${name}`, "Chromium");
  describe.skipIf(!CHROMIUM)(name, () => {
    let browser = null;
    beforeAll(async () => {
      browser = await launchBrowser();
    });
    afterAll(() => browser?.close());
    suite(async (wakeful, route?, options?) => {
      const page = await openPage(browser, wakeful, route, options);
      onTestFinished(async () => {
        await page.context().close();
        expect(page.faults).toEqual([]);
      });
      return page;
    });
  });
}

const SIZES = {
  "on a desk, in light": { colorScheme: "light" },
  "on a phone, in dark": { colorScheme: "dark", viewport: { width: 390, height: 780 }, hasTouch: true, isMobile: true },
};

/**
 * Runs a suite at both sizes, on one browser and one daemon. `visit` leads the size's one page to a route. A test that
 * judges no layout or colour needs only one size: `onPhone` if it presses things, which is harder there, or `onDesk`.
 */
export function atBothSizes(name, { script, config = "" }, suite) {
  if (!CHROMIUM) saySkipped(`the browser tests of ${name}`, "Chromium");
  describe.skipIf(!CHROMIUM)(name, () => {
    const wakeful = sharedScratch();
    let [browser, model] = [null, null];
    beforeAll(async () => {
      [browser, model] = await Promise.all([launchBrowser(), startModel(script, { contextWindow: 1e8 })]);
      wakeful.configure(model.config() + config);
      connectProject(wakeful, { "a.ts": numbered(40) });
      wakeful.write(`${wakeful.home}/policy.yaml`, "auto_escalate_stuck: false");
    });
    afterAll(() => Promise.all([browser?.close(), model?.close()]));
    describe.each(Object.entries(SIZES))("%s", (_size, options) => {
      let page = null;
      beforeAll(async () => {
        page = await openPage(browser, wakeful, "", options);
        page.setDefaultTimeout(20_000);
      });
      afterAll(() => page.context().close());
      const visit = async (route) => {
        await page.goto(`${page.origin}/#/${route}`);
        onTestFinished(() => expect(page.faults.splice(0)).toEqual([]));
        return page;
      };
      const size = options.isMobile ? "phone" : "desk";
      const only = (wanted) => (size === wanted ? test : () => {});
      suite({ wakeful, visit, size, onPhone: only("phone"), onDesk: only("desk") });
    });
  });
}

export const numbered = (count) => Array.from({ length: count }, (_, line) => `const line${line + 1} = 1;\n`).join("");

const AXE = readFileSync(createRequire(import.meta.url).resolve("axe-core/axe.min.js"), "utf8");

/** No serious fault by axe, and nothing wider than the window. */
export async function expectAccessible(page) {
  if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(AXE);
  const { violations } = await page.evaluate(() => window.axe.run({ resultTypes: ["violations"] }));
  const grave = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
  expect(grave.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`)).toEqual([]);
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(page.viewportSize().width);
}

/** By touch where the page is a phone's. Playwright would look at a button that is not ready only twice a second. */
export async function hit(target) {
  await target.evaluate(async (it) => {
    while (it.isConnected && it.ariaDisabled === "true") await new Promise((resolve) => setTimeout(resolve, 15));
  });
  await (target.page().viewportSize().width < 400 ? target.tap() : target.click());
}
export const button = (scope, name) => scope.getByRole("button", { name, exact: true });
export const press = (scope, name) => hit(button(scope, name));
export const shows = (scope, text) => scope.getByText(text).filter({ visible: true }).first().waitFor();

export const asking = (wakeful, command) => wakeful.call("command_start", { command, pty: true, notice_prompts: true });

/** An item that waits at the gate `sign` with this document in `file`. */
export async function atDocumentGate(agentScratch, text) {
  const { wakeful } = await agentScratch((request) => inTurn(request, [writeDocument(request, text), report()]));
  connectProject(wakeful);
  const spec = exec("spec", agent("write", { produces: "spec" }));
  const id = await fileOn(wakeful, [spec, gate("sign", { artifact: "spec" })]);
  const { worktree_path, gate_artifact } = await settle(wakeful, id);
  return { wakeful, id, file: `${worktree_path}/${gate_artifact}` };
}

export const HOSTILE = '<img src="/x.png" onerror="document.title=1"><script>document.title=1</script>';
