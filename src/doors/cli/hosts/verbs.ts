import { Refusal } from "#src/lib/errors.ts";
import { secondsOf } from "#src/runtime/operations/coerce.ts";
import { type Flag, type Verb, verb } from "../verb.ts";
import { AGENT_NAMES, type AgentName, TOOLSETS } from "./names.ts";
import type { InitOptions } from "./setup/init.ts";
import type { InstallOptions } from "./setup/install.ts";

const setup = () => import("./setup/index.ts");

const agent: Flag = {
  field: "agent",
  help: `The host (${AGENT_NAMES.join(", ")})`,
  parse(text) {
    if ((AGENT_NAMES as readonly string[]).includes(text)) return text;
    throw new Refusal(422, `agent: one of ${AGENT_NAMES.join(", ")}`);
  },
};

const dryRun: Flag = { field: "dry_run", help: "Say what would change, and change nothing" };

const toolsets: Flag = {
  field: "toolsets",
  help: `Which tools to offer, from ${TOOLSETS.join(",")} (default all)`,
  parse(text) {
    const named = text.split(",").map((name) => name.trim());
    if (named.every((name) => TOOLSETS.includes(name))) return TOOLSETS.filter((name) => named.includes(name));
    throw new Refusal(422, `toolsets: one or more of ${TOOLSETS.join(", ")}, joined by commas`);
  },
};

const maxWait: Flag = {
  field: "maxWaitS",
  help: "The longest that one call blocks (by default it goes by the host)",
  parse(text) {
    const seconds = secondsOf(text) ?? 0;
    if (seconds > 0) return seconds;
    throw new Refusal(422, "max-wait: a number of seconds above 0");
  },
};

export const hostVerbs: Verb[] = [
  verb<never, InstallOptions>({
    path: "daemon install",
    summary: "Have systemd or launchd run the daemon, so that it is back after a reboot",
    flags: { "--dry-run": dryRun, "--remove": { field: "remove", help: "Remove the service" } },
    example: "daemon install",
    startsDaemon: false,
    run: async ({ client, input, json }) => (await setup()).install(client, input, json),
  }),
  verb<never, InitOptions>({
    path: "admin init",
    summary: "Register the MCP server and the wake hook with your own agent",
    flags: {
      "--agent <name>": agent,
      "--toolsets <names>": toolsets,
      "--import-deny-rules": { field: "import_deny_rules", help: "Copy the host's deny rules without asking" },
      "--dry-run": dryRun,
      "--remove": { field: "remove", help: "Take Wakeful out of the host's settings, or of every host's" },
    },
    example: "admin init --agent codex --toolsets shell",
    startsDaemon: false,
    run: async ({ client, input, json }) => (await setup()).init(client, input, json),
  }),
  verb<never, { dry_run?: boolean }>({
    path: "admin uninstall",
    summary: "Take Wakeful out of every host, remove the service, and say what data remains",
    flags: { "--dry-run": dryRun },
    example: "admin uninstall --dry-run",
    startsDaemon: false,
    run: async ({ client, input, json }) => (await setup()).uninstall(client, input, json),
  }),
  verb({
    path: "admin doctor",
    summary: "Check the daemon and each host's set-up, and say how to mend what is wrong",
    example: "admin doctor",
    run: async ({ client, json }) => (await setup()).doctor(client, json),
  }),
  verb<never, { toolsets?: string[]; maxWaitS?: number }>({
    path: "admin mcp",
    summary: "Serve the tools to an MCP host over stdio",
    flags: { "--toolsets <names>": toolsets, "--max-wait <seconds>": maxWait },
    example: "admin mcp --toolsets shell",
    async run({ input: { toolsets = TOOLSETS, maxWaitS } }) {
      const { serve } = await import("#src/doors/mcp/server.ts");
      serve({ toolsets, maxWaitS });
    },
  }),
  verb<never, { agent?: AgentName }>({
    path: "admin hook",
    summary: "The wake hook: wait for a watched command's exit, and answer in the host's format",
    flags: { "--agent <name>": agent },
    example: "admin hook --agent claude",
    run: async ({ input }) => (await import("./hook.ts")).runHook(input.agent ?? "claude"),
  }),
];
