import type { ListedWatch, WatchReport } from "#src/domain/watches/types.ts";
import { Refusal } from "#src/lib/errors.ts";
import { jsonOrText } from "#src/runtime/operations/coerce.ts";
import { printEither, printNote } from "../terminal/output.ts";
import { table } from "../terminal/table.ts";
import { type Invocation, type Verb, verb } from "../verb.ts";
import { FOREVER_S } from "./run.ts";
import { ownerName } from "./show.ts";
import { exitCodeOfWatch, printReply, withLiveLine } from "./wait.ts";

/** `FIELD=VALUE`, or a JSON object. */
function parseMatch(text: string, earlier: object = {}): object {
  const parsed = jsonOrText(text);
  if (typeof parsed === "object") return { ...earlier, ...parsed };
  const [, field, value = ""] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
  if (!field) throw new Refusal(422, "--match: must be FIELD=VALUE, such as json.action=closed");
  // What looks like a number may be either.
  return { ...earlier, [field]: [...new Set([value, jsonOrText(value)])].filter((each) => typeof each !== "object") };
}

async function watch({
  client,
  input: { detach, ...input },
  json,
}: Invocation<"watch", { detach?: boolean }>): Promise<number> {
  const armed = await client.call("watch", input);
  const { id } = armed;
  if (detach) {
    printEither(json, armed, id);
    if (!json) printNote(`It is armed, and you will be notified. Cancel it with: wakeful watch cancel ${id}`);
    return 0;
  }
  const cancel = (): void => void client.call("unwatch", { id }).catch(() => process.exit(1));
  process.once("SIGINT", cancel).once("SIGTERM", cancel);
  for (;;) {
    const waiting = client.call("shell_wait", { id, timeout_s: FOREVER_S }) as Promise<WatchReport>;
    const report = await (json ? waiting : withLiveLine(() => "Watching", waiting));
    printReply(report, json);
    if (!report.repeat || report.status !== "met") return exitCodeOfWatch(report);
  }
}

function showWatches(watches: ListedWatch[]): string {
  if (watches.length === 0) return "No watch is armed. Arm one with: wakeful watch --port 3000";
  const rows = watches.map(({ id, owner, waits_for, repeat, note }) => [
    id,
    ownerName(owner),
    `${waits_for}${repeat ? ", again and again" : ""}${note ? ` (${note})` : ""}`,
  ]);
  return table(["ID", "OWNER", "WAITS FOR"], rows);
}

export const watchVerbs: Verb[] = [
  verb<"watch", { detach?: boolean }>({
    path: "watch",
    operation: "watch",
    summary: "Wait for a log line, a silence, a port, a process, a file, a check, an event or a time",
    flags: {
      "--output <pattern>": { field: "output", help: "A line of the command --id matches this regular expression" },
      "--idle <duration>": { field: "idle_s", help: "The command --id prints nothing for so long" },
      "--id <id>": { field: "id", help: "The command, for --output and --idle" },
      "--port <port>": "port",
      "--pid <pid>": "pid",
      "--path <path>": "path",
      "--check <line>": { field: "check", help: "This bash line exits with 0" },
      "--every <duration>": { field: "every_s", help: "How often to run --check; 30s by default" },
      "--cwd <directory>": { field: "cwd", help: "Where to run --check" },
      "--on <machine>": { field: "on", help: "The machine, for --port, --pid, --path and --check" },
      "--event <kind>": { field: "event", help: "Such an event is logged, as webhook:NAME" },
      "--match <field=value>": { field: "match", help: "Only events with such data", parse: parseMatch },
      "--after <duration>": { field: "after_s", help: "This much time has passed" },
      "--repeat": "repeat",
      "--note <text>": { field: "note", help: "Shown with the result" },
      "--timeout <duration>": { field: "timeout_s", help: "Give up after this long" },
      "-d, --detach": { field: "detach", help: "Return at once, and notify me" },
    },
    example: "watch --output 'listening on' --id 3f2a",
    follows: true,
    run: watch,
  }),
  verb({
    path: "watch list",
    operation: "watch_list",
    flags: { "--mine": "mine" },
    example: "watch list",
    show: showWatches,
  }),
  verb({
    path: "watch cancel",
    operation: "unwatch",
    arguments: "<id>",
    example: "watch cancel 9c1d",
    show: ({ id, status }) => `watch ${id} ${status}`,
  }),
];
