import { existsSync } from "node:fs";
import { reasonsToStayAwake } from "#src/domain/overview/badges.ts";
import { Client } from "#src/doors/client/client.ts";
import { ago, plural } from "#src/lib/wording.ts";
import { keeperSocket } from "#src/runtime/install/home.ts";
import type { DaemonStatus } from "#src/runtime/operations/daemon.ts";
import { printEither } from "../terminal/output.ts";
import { style } from "../terminal/style.ts";
import { fields, table } from "../terminal/table.ts";
import { type Verb, verb } from "../verb.ts";
import { runInForeground } from "./foreground.ts";
import { printLogs } from "./logs.ts";
import { ifRunning, stopDaemon } from "./stop.ts";

const EXIT_NOT_RUNNING = 3;

function showStatus({ pid, keeper_pid, url, home, version, started_at, actors, keep_awake }: DaemonStatus): string {
  const summary = fields({
    daemon: `${style("green", "running")}, pid ${pid}, version ${version}, started ${ago(started_at)}`,
    keeper: keeper_pid === null ? "not reachable" : `pid ${keeper_pid}`,
    home,
    url,
    "keep-awake": `${keep_awake.held ? "held" : "not held"} (${reasonsToStayAwake(keep_awake)})`,
  });
  const rows = actors.map(({ name, state, restarts, last_error }) => [
    name,
    style(state === "running" ? "green" : state === "idle" ? "dim" : "red", state),
    String(restarts),
    last_error ?? "",
  ]);
  return `${summary}\n\n${table(["ACTOR", "STATE", "RESTARTS", "LAST ERROR"], rows)}`;
}

function printNotRunning(json: boolean): void {
  printEither(json, { running: false }, "The daemon is not running.");
}

export const daemonVerbs: Verb[] = [
  verb({
    path: "daemon run",
    summary: "Run the daemon in the foreground",
    example: "daemon run",
    startsDaemon: false,
    run: ({ client, json }) => runInForeground(client, json),
  }),
  verb({
    path: "daemon start",
    operation: "daemon_status",
    summary: "Start the daemon in the background",
    example: "daemon start",
    show: showStatus,
  }),
  verb({
    path: "daemon stop",
    operation: "daemon_stop",
    flags: { "--kill-commands": "kill_commands" },
    example: "daemon stop --kill-commands",
    startsDaemon: false,
    async run({ client, input, json, print }) {
      let stopped = await stopDaemon(client, input);
      if (!stopped && input.kill_commands && existsSync(keeperSocket(client.home))) {
        // Commands outlive a daemon, and it takes one to end them and record that.
        stopped = await stopDaemon(new Client({ door: "cli" }), input);
      }
      if (stopped) print(stopped);
      else printNotRunning(json);
    },
    show: ({ commands_running }) =>
      commands_running === 0
        ? "The daemon has stopped."
        : `The daemon has stopped, leaving ${plural(commands_running, "command")} running. ` +
          "Results are reported when it is back; wakeful daemon stop --kill-commands ends them.",
  }),
  verb({
    path: "daemon restart",
    operation: "daemon_status",
    summary: "Restart the daemon, leaving commands and sessions running",
    example: "daemon restart",
    startsDaemon: false,
    async run({ client, print }) {
      await stopDaemon(client, { restart: true });
      print(await new Client({ door: "cli" }).call("daemon_status", {}));
    },
    show: showStatus,
  }),
  verb({
    path: "daemon status",
    operation: "daemon_status",
    example: "daemon status --json",
    startsDaemon: false,
    async run({ client, json, print }) {
      const status = await ifRunning(client.call("daemon_status", {}));
      if (status) print(status);
      else printNotRunning(json);
      return status ? 0 : EXIT_NOT_RUNNING;
    },
    show: showStatus,
  }),
  verb<never, { lines?: string; follow?: boolean }>({
    path: "daemon logs",
    summary: "Print the daemon's log",
    flags: {
      "-n, --lines <count>": { field: "lines", help: "How many lines from the end (default 100)" },
      "-f, --follow": { field: "follow", help: "Keep printing new lines" },
    },
    example: "daemon logs -f",
    run: ({ client, input, json }) => printLogs(client.home, input, json),
  }),
  verb({
    path: "admin restart-actor",
    operation: "restart_actor",
    arguments: "<name>",
    flags: { "--hang": "hang" },
    example: "admin restart-actor shell-host",
    show: ({ name, state, restarts }) => `${name} is ${state}, after ${plural(restarts, "restart")}.`,
  }),
];
