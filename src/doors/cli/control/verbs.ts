import type { Client } from "#src/doors/client/client.ts";
import { Refusal } from "#src/lib/errors.ts";
import { printEither, printJson, printLine, printNote } from "../terminal/output.ts";
import { type Verb, verb } from "../verb.ts";
import { showOverview } from "./summary.ts";

async function openPage(client: Client, json: boolean): Promise<void> {
  const link = await client.call("control_link", {});
  if (json) return printJson(link);
  printLine(link.url);
  printNote("This link signs in one browser, within 15 minutes. Whoever opens it can act as you.");
  if (link.public_url) {
    const { renderUnicodeCompact } = await import("uqr");
    printLine(`\nFor another device:\n${renderUnicodeCompact(link.public_url, { border: 2 })}\n${link.public_url}`);
  }

  const { DISPLAY, WAYLAND_DISPLAY } = process.env;
  const opener = process.platform === "darwin" ? "open" : DISPLAY || WAYLAND_DISPLAY ? "xdg-open" : undefined;
  if (!opener) return;
  // The browser gets a link of its own, so that the printed one is still good.
  const { url } = await client.call("control_link", {});
  const { spawn } = await import("node:child_process");
  spawn(opener, [url], { stdio: "ignore", detached: true })
    .on("error", () => printNote(`There is no ${opener}, so open it yourself.`))
    .unref();
}

export const controlVerbs: Verb[] = [
  verb({
    path: "overview",
    operation: "overview",
    summary: "Show what needs you, what is running and what has finished (the default)",
    example: "overview",
    show: showOverview,
  }),
  verb<"overview", { web?: boolean }>({
    path: "control",
    operation: "overview",
    summary: "See and steer everything, live",
    flags: { "--web": { field: "web", help: "Open the page in a browser; with --json, only print its link" } },
    example: "control --web",
    show: showOverview,
    async run({ client, input, json, print }) {
      const isInteractive = process.stdin.isTTY && process.stdout.isTTY && process.env.TERM !== "dumb";
      if (input.web) await openPage(client, json);
      else if (json || !isInteractive) print(await client.call("overview", {}));
      else await (await import("./drawer.ts")).openDrawer(client);
    },
  }),
  verb<never, { shell: string }>({
    path: "completions",
    summary: "Print the completion script for bash, zsh or fish",
    arguments: "<shell>",
    example: "completions bash",
    async run({ input: { shell }, json }) {
      const { SCRIPTS } = await import("./completions.ts");
      if (!Object.hasOwn(SCRIPTS, shell)) throw new Refusal(422, "shell: must be bash, zsh or fish");
      printEither(json, { shell, script: SCRIPTS[shell] }, SCRIPTS[shell] as string);
    },
  }),
  verb<never, { words: string[] }>({
    path: "complete",
    summary: "List what the last word could be",
    arguments: "[words...]",
    example: "complete -- session at",
    hidden: true,
    startsDaemon: false,
    async run({ client, input, verbs }) {
      const { complete } = await import("./completions.ts");
      const candidates = await complete(client, verbs, input.words);
      if (candidates.length > 0) printLine(candidates.map((candidate) => candidate.join("\t")).join("\n"));
    },
  }),
];
