import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { readLines } from "#src/lib/lines.ts";
import { valueAt } from "#src/lib/objects.ts";
import { parseToml } from "#src/lib/toml-text.ts";
import { oneLine, plural } from "#src/lib/wording.ts";
import { AGENT_NAMES, type AgentName } from "../names.ts";
import { type Agent, agentOf, launchOf } from "./agents.ts";
import type { Check, Finding } from "./doctor.ts";
import { Drafts } from "./drafts.ts";
import { missingDenyRules, wantedAgent } from "./init.ts";
import { parseJson } from "./json-text.ts";

const HANDSHAKE_DEADLINE_MS = 20_000;
const MAX_LINE_CHARS = 10_000_000;

const HANDSHAKE = [
  {
    id: 1,
    method: "initialize",
    params: { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "wakeful-doctor", version: "1" } },
  },
  { method: "notifications/initialized" },
  { id: 2, method: "tools/list" },
];

/** Starts the server as the host would. Resolves to the number of its tools, or to what went wrong. */
function countTools(entry: Record<string, unknown>): Promise<number | string> {
  const { words, env } = launchOf(entry);
  const [file = "false", ...args] = words;
  const server = spawn(file, args, { env: { ...process.env, ...env }, timeout: HANDSHAKE_DEADLINE_MS });
  return new Promise((resolve) => {
    let complaint = "";
    readLines(server.stderr, MAX_LINE_CHARS, (line) => {
      if (/error|^wakeful/i.test(line)) complaint ||= line;
    });
    readLines(server.stdout, MAX_LINE_CHARS, (line) => {
      try {
        const { id, result } = JSON.parse(line);
        if (id !== 2) return;
        resolve(result.tools.length);
      } catch {
        resolve(`it printed ${oneLine(line, 100)}`);
      }
      server.kill();
    });
    server.on("error", (error) => resolve(error.message)).on("close", () => resolve(complaint || "it listed no tools"));
    server.stdin.on("error", () => {});
    server.stdin.write(HANDSHAKE.map((message) => `${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`).join(""));
  });
}

/** A setting of the host's own that keeps the hook from running. */
function hookObstacle({ name, folder, entries: [, hook] }: Agent, drafts: Drafts): Finding | undefined {
  const switchedOff = (key: string, path: string): Finding => ({
    status: "fail",
    detail: "hooks are switched off, so no exit wakes it",
    fix: `Remove ${key} from ${path}`,
  });
  if (name === "claude" && drafts.read(hook.path, parseJson).disableAllHooks === true) {
    return switchedOff("disableAllHooks", hook.path);
  }
  if (name === "gemini" && valueAt(drafts.read(hook.path, parseJson), ["hooksConfig", "enabled"]) === false) {
    return switchedOff("hooksConfig.enabled", hook.path);
  }
  if (name !== "codex") return undefined;
  const path = join(folder, "config.toml");
  const config = drafts.read(path, parseToml);
  if (valueAt(config, ["features", "hooks"]) === false) return switchedOff("features.hooks", path);
  const trusted = Object.keys(valueAt(config, ["hooks", "state"]) ?? {}).some((key) =>
    key.includes("hooks.json:stop:"),
  );
  return trusted ? undefined : { status: "warn", detail: "the hook is not trusted yet", fix: "In Codex, open /hooks" };
}

function hasPlugin({ name, entries: [, hook] }: Agent, drafts: Drafts): boolean {
  const plugins = name === "claude" ? drafts.read(hook.path, parseJson).enabledPlugins : undefined;
  return Object.entries(plugins ?? {}).some(([id, isEnabled]) => id.startsWith("wakeful@") && isEnabled);
}

async function checkHost(name: AgentName, home: string): Promise<Finding[]> {
  const drafts = new Drafts();
  const agent = wantedAgent(name, home, drafts);
  const fix = `wakeful admin init --agent ${name}`;
  const [server, hook, ...others] = agent.entries.map(({ path, find }) => drafts.read(path, find));
  const findings: Finding[] = [];

  if (server || hook) {
    const tools = server ? await countTools(server) : "it is not registered";
    if (typeof tools === "number") findings.push({ status: "ok", detail: `the server lists ${plural(tools, "tool")}` });
    else findings.push({ status: "fail", detail: `the server does not start: ${tools}`, fix });
    if (!hook) findings.push({ status: "fail", detail: "the wake hook is missing", fix });
    else if (others.includes(undefined)) {
      const detail = "the subagent hook is missing, so subagents take their parent's notices and share its shell";
      findings.push({ status: "warn", detail, fix });
    }
    for (const { what, path, find, add } of agent.entries) {
      if (!drafts.read(path, (text) => find(text) && add(text) !== text)) continue;
      findings.push({ status: "warn", detail: `the ${what} in ${path} is not as this Wakeful would write it`, fix });
    }
  } else if (hasPlugin(agent, drafts)) findings.push({ status: "ok", detail: "the plugin is enabled" });
  else return existsSync(agent.folder) ? [{ status: "warn", detail: `not registered with ${agent.title}`, fix }] : [];

  const obstacle = hookObstacle(agent, drafts);
  if (obstacle) findings.push(obstacle);
  const { rules } = missingDenyRules(agent, home, drafts);
  if (rules.length > 0) {
    const detail = `Wakeful's tools are not bound by ${plural(rules.length, "deny rule")}, such as ${rules[0]}`;
    findings.push({ status: "warn", detail, fix: `${fix} --import-deny-rules` });
  }
  return findings;
}

export const hostChecks: Check[] = [
  ...AGENT_NAMES.map((name): Check => ({ name, run: ({ home }) => checkHost(name, home) })),
  {
    name: "hosts",
    run: ({ home }) =>
      AGENT_NAMES.map((name) => agentOf(name, home)).some(({ folder }) => existsSync(folder))
        ? []
        : [{ status: "ok", detail: "no MCP host was found", fix: "To register one: wakeful admin init --agent NAME" }],
  },
];
