import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { Client } from "#src/doors/client/client.ts";
import { Refusal } from "#src/lib/errors.ts";
import { readText, writePrivately } from "#src/lib/files.ts";
import { logFolder, makePrivateFolder } from "#src/runtime/install/home.ts";
import { askServiceManager, installedService, type Service, serviceRecordPath } from "#src/runtime/install/service.ts";
import { stopDaemon } from "../../daemon/stop.ts";
import { printEither, printJson, printNote, printText } from "../../terminal/output.ts";
import { type ServicePlan, servicePlan } from "./service-files.ts";

export interface InstallOptions {
  dry_run?: boolean;
  remove?: boolean;
}

async function runAll(commands: string[][]): Promise<string | undefined> {
  for (const command of commands) {
    const fault = await askServiceManager(command, process.env);
    if (fault) return `${command.join(" ")} failed: ${fault}`;
  }
  return undefined;
}

/** A service file that differs from ours may hold the user's own changes. */
function keepCopy({ home }: Client, path: string, ours: string): void {
  const present = readText(path);
  if (present === undefined || present === ours) return;
  const copy = join(makePrivateFolder(join(home, "replaced")), `${basename(path)}.${Date.now()}`);
  writePrivately(copy, present);
  printNote(`${path} was not as Wakeful would write it, so a copy is kept as ${copy}.`);
}

async function add(client: Client, { path, content, start, enable, disable }: ServicePlan): Promise<void> {
  const before = readText(path);
  keepCopy(client, path, content);
  makePrivateFolder(logFolder(client.home));
  mkdirSync(dirname(path), { recursive: true });
  // launchd refuses to load an agent twice.
  if (before !== undefined) await runAll(disable);
  writeFileSync(path, content);
  const fault = await runAll(enable);
  if (fault) {
    if (before === undefined) rmSync(path);
    throw new Refusal(503, `${fault}. Without a service manager, run wakeful daemon start at login`);
  }
  writePrivately(serviceRecordPath(client.home), JSON.stringify({ path, start } satisfies Service));
  // From here on every client starts the service, so a daemon that runs outside it only has to make way.
  await stopDaemon(client, { restart: true });
  await new Client({ door: "cli" }).call("daemon_status", {});
}

/** Resolves to the service's file, if there is one. */
export async function removeService(client: Client, isDryRun: boolean): Promise<string | undefined> {
  const path = installedService(client.home)?.path;
  if (!path || isDryRun) return path;
  const { content, disable } = servicePlan(client.home);
  keepCopy(client, path, content);
  rmSync(serviceRecordPath(client.home));
  const wasRunning = await stopDaemon(client, { restart: true });
  const fault = await runAll(disable);
  rmSync(path, { force: true });
  if (wasRunning) await new Client({ door: "cli" }).call("daemon_status", {});
  if (fault) throw new Refusal(503, `${path} was removed, but ${fault}`);
  return path;
}

export async function install(client: Client, options: InstallOptions, json: boolean): Promise<void> {
  const { dry_run = false } = options;
  const plan = servicePlan(client.home);
  const { path, content, note } = plan;
  if (options.remove) {
    const removed = await removeService(client, dry_run);
    printEither(
      json,
      { dry_run, installed: false, path: removed ?? null },
      removed ? `${dry_run ? "Would remove" : "Removed"} ${removed}.` : "No service is installed.",
    );
  } else if (dry_run) {
    if (json) printJson({ dry_run, installed: false, path, content });
    else printText(`Would write ${path}:\n\n${content}`);
  } else {
    await add(client, plan);
    printEither(json, { dry_run, installed: true, path }, `Installed ${path}.\n${note}`);
  }
}
