// Real Chromium, for the tests, the benchmark and the screenshot.
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

export function findProgram(...names) {
  const folders = process.env.PATH.split(delimiter);
  return names.flatMap((name) => folders.map((folder) => join(folder, name))).find(existsSync);
}

/** The shell is the same engine without a browser's windows, each of which costs more than a test does. */
export const CHROMIUM =
  process.env.CHROMIUM ??
  findProgram("chromium-headless-shell") ??
  findProgram("chromium", "chromium-browser", "google-chrome");

export async function launchBrowser() {
  const { chromium } = await import("playwright-core");
  return chromium.launch({ executablePath: CHROMIUM, args: ["--disable-gpu", "--disable-quic"] });
}

/** A page in a new profile, signed in by a link. `faults` gathers its errors and its requests to other origins. */
export async function openPage(browser, wakeful, route = "", { isPublic, ...options } = {}) {
  const url = (await wakeful.call("control_link"))[isPublic ? "public_url" : "url"];
  const { origin } = new URL(url);
  const context = await browser.newContext({ viewport: { width: 1360, height: 850 }, ...options });
  const faults = [];
  // A pattern, since a function would be asked about every request.
  await context.route(new RegExp(`^(?!${origin.replaceAll(".", "\\.")}/)`), (foreign) => {
    faults.push(`request to ${foreign.request().url()}`);
    return foreign.abort();
  });
  const page = await context.newPage();
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("console", (message) => /Content Security|Trusted/i.test(message.text()) && faults.push(message.text()));
  await page.goto(`${url}#/${route}`);
  return Object.assign(page, { faults, origin });
}
