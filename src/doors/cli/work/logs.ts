import { setTimeout as sleep } from "node:timers/promises";
import { hasEnded } from "#src/domain/work/item.ts";
import type { Worker } from "#src/domain/work/workers.ts";
import type { Client } from "#src/doors/client/client.ts";
import { sessionUpdates } from "#src/doors/client/sessions.ts";
import { isRefusal, Refusal } from "#src/lib/errors.ts";
import { ago } from "#src/lib/wording.ts";
import { Printer } from "../sessions/printer.ts";
import { followOutput, renderingPrinter } from "../shell/follow.ts";
import { printJson, printLine, printNote, printText } from "../terminal/output.ts";
import { style } from "../terminal/style.ts";

/** A worker names its session or command a moment after it starts, with no event of its own. */
const LOOK_AGAIN_MS = 1000;

interface Options {
  follow: boolean;
  json: boolean;
  /** Only the workers within this path. */
  path?: string;
}

async function printSession(
  client: Client,
  { path }: Worker,
  session: string,
  { follow, json }: Options,
): Promise<void> {
  const printer = new Printer({ text: printText, note: printLine });
  for await (const update of sessionUpdates(client, { session })) {
    if (json) for (const entry of update.entries) printJson({ path, session_id: session, ...entry });
    else printer.print(update);
    if (!update.more && (!follow || ["idle", "paused", "closed", "needs_approval"].includes(update.session.status)))
      return;
  }
}

/** A built-in agent's log is its session. Any other worker has one for each command that it ran. */
function logsOf(worker: Worker): { worker: Worker; log: string }[] {
  return (worker.session_id ? [worker.session_id] : worker.command_ids).map((log) => ({ worker, log }));
}

async function printLog(client: Client, worker: Worker, log: string, options: Options): Promise<void> {
  const { path, session_id, started_at } = worker;
  if (!options.json) printLine(style("bold", `── ${path}, started ${ago(started_at)}`));
  const decoder = new TextDecoder();
  const asJson = (bytes: Buffer): void =>
    printJson({ path, command_id: log, output: decoder.decode(bytes, { stream: true }) });
  try {
    if (session_id) await printSession(client, worker, log, options);
    else await followOutput(client, log, options.json ? asJson : renderingPrinter(), options);
  } catch (error) {
    if (!isRefusal(error, 404, 410)) throw error;
    printNote(`wakeful: the log of ${path} is no longer kept`);
  }
}

/** Each worker's conversation or output, oldest first. Following goes on until the item comes to rest. */
export async function printLogs(client: Client, given: string | undefined, options: Options): Promise<void> {
  const printed = new Set<string>();
  const isWanted = ({ path }: Worker): boolean => !options.path || `${path}.`.startsWith(`${options.path}.`);
  for (let work_item_id = given; ; ) {
    const { id, status, next_command, sessions } = await client.call("show_work_item", { work_item_id });
    work_item_id = id;
    const fresh = sessions
      .filter(isWanted)
      .flatMap(logsOf)
      .filter(({ log }) => !printed.has(log));
    for (const { worker, log } of fresh) {
      printed.add(log);
      await printLog(client, worker, log, options);
    }
    const rests = hasEnded(status) || status === "paused" || next_command;
    if (!options.follow || (rests && fresh.length === 0)) break;
    if (fresh.length === 0) await sleep(LOOK_AGAIN_MS);
  }
  if (printed.size === 0)
    throw new Refusal(404, `no worker ${options.path ? `within ${options.path} ` : ""}has left a log`);
}
