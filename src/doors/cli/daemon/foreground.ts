import { dirname } from "node:path";
import { pathToFileURL } from "node:url";
import type { Client } from "#src/doors/client/client.ts";
import { bundlePath } from "#src/runtime/install/installation.ts";
import type { DaemonStatus } from "#src/runtime/operations/daemon.ts";
import { printEither } from "../terminal/output.ts";
import { style } from "../terminal/style.ts";

/** A real `import()`, from `start.ts`: in this bundle any other becomes `require`, which cannot load the daemon. */
declare function importModule(url: string): Promise<unknown>;

function welcome({ pid, home }: DaemonStatus): string {
  const command = (text: string): string => `  ${style("cyan", text)}`;
  return [
    `${style("bold", "Wakeful is running")} (pid ${pid}, home ${home}). Ctrl-C stops it; commands carry on.`,
    "",
    "In another terminal, put wakeful on your PATH:",
    command(`cd ${JSON.stringify(dirname(dirname(bundlePath("cli.cjs"))))} && npm link`),
    "Without a model key, run a watched command, or give your own agent this shell:",
    command("wakeful run 'sleep 2; echo built'"),
    command("wakeful admin init"),
    "With ANTHROPIC_API_KEY or OPENAI_API_KEY set, start a session:",
    command("wakeful ask 'Run the tests in the background and fix what fails'"),
  ].join("\n");
}

/** Turns this process into the daemon. */
export async function runInForeground(client: Client, json: boolean): Promise<void> {
  await importModule(pathToFileURL(bundlePath("daemon.js")).href);
  const status = await client.call("daemon_status", {});
  client.close();
  printEither(json, status, welcome(status));
}
