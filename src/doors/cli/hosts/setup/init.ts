import { existsSync } from "node:fs";
import { createInterface } from "node:readline/promises";
import { ruleFault } from "#src/domain/permissions/rules.ts";
import type { Client } from "#src/doors/client/client.ts";
import { messageOf, Refusal } from "#src/lib/errors.ts";
import { valueAt } from "#src/lib/objects.ts";
import { extendToml, parseToml } from "#src/lib/toml-text.ts";
import { plural } from "#src/lib/wording.ts";
import { configPath } from "#src/runtime/config/load.ts";
import { makePrivateFolder } from "#src/runtime/install/home.ts";
import { ifRunning } from "../../daemon/stop.ts";
import { printEither, printJson, printLine, printNote } from "../../terminal/output.ts";
import { style } from "../../terminal/style.ts";
import { AGENT_NAMES, type AgentName } from "../names.ts";
import { type Agent, agentOf, flagsOf, launchOf } from "./agents.ts";
import type { HostRule } from "./deny-rules.ts";
import { Drafts } from "./drafts.ts";

export interface InitOptions {
  agent?: AgentName;
  toolsets?: string[];
  dry_run?: boolean;
  remove?: boolean;
  import_deny_rules?: boolean;
}

interface Change {
  agent: AgentName;
  what: string;
  path: string;
  action: "added" | "updated" | "removed" | "unchanged";
}

/** The host as `admin init` would set it up. Unless told otherwise its server keeps the flags that it has. */
export function wantedAgent(name: AgentName, home: string, drafts: Drafts, toolsets?: string[]): Agent {
  const [server] = agentOf(name, home).entries;
  const flags = flagsOf(drafts.read(server.path, server.find));
  if (!toolsets) return agentOf(name, home, flags);
  const others = flags.filter((flag, index) => !flag.startsWith("--toolsets") && flags[index - 1] !== "--toolsets");
  return agentOf(name, home, ["--toolsets", toolsets.join(","), ...others]);
}

/** The host's deny rules that Wakeful's config lacks, and those that it has no way to say. */
export function missingDenyRules(agent: Agent, home: string, drafts: Drafts): { rules: string[]; unfit: HostRule[] } {
  const config = drafts.read(configPath(home), parseToml);
  const present = (valueAt(config, ["permissions", "deny"]) ?? []) as string[];
  try {
    const missing = agent
      .denyRules()
      .filter(({ rule }) => !present.includes(rule))
      .map(({ rule, fault = ruleFault(rule) }) => ({ rule, fault }));
    const rules = new Set(missing.filter(({ fault }) => !fault).map(({ rule }) => rule));
    return { rules: [...rules], unfit: missing.filter(({ fault }) => fault) };
  } catch (error) {
    throw new Refusal(422, `cannot read the deny rules under ${agent.folder}: ${messageOf(error)}`);
  }
}

function draftChanges({ name, entries }: Agent, drafts: Drafts, remove: boolean): Change[] {
  return entries.map(({ what, path, ...entry }) => {
    const was = drafts.read(path, entry.find);
    if (was && what === "MCP server" && !/wakeful|\bmcp\b/i.test(launchOf(was).words.join(" "))) {
      if (remove) return { agent: name, what, path, action: "unchanged" };
      throw new Refusal(409, `${path}: its server named wakeful runs something else; rename or remove that entry`);
    }
    const changed = drafts.edit(path, remove ? entry.remove : entry.add);
    return { agent: name, what, path, action: !changed ? "unchanged" : remove ? "removed" : was ? "updated" : "added" };
  });
}

function listRules({ title }: Agent, rules: string[]): string {
  const heading = `${title} has ${plural(rules.length, "deny rule")} that it does not apply to Wakeful's tools:`;
  return [heading, ...rules.map((rule) => `  ${rule}`)].join("\n");
}

async function askToImport(agent: Agent, rules: string[]): Promise<boolean> {
  printNote(listRules(agent, rules));
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await terminal.question("Have Wakeful enforce them? [Y/n] ").finally(() => terminal.close());
  return !/^\s*n/i.test(answer);
}

export function showChange({ what, path, action }: Change, isDryRun: boolean): string {
  if (action === "unchanged") return style("dim", `The ${what} in ${path} needs no change.`);
  const place = { added: "to", removed: "from", updated: "in" }[action];
  return `The ${what} ${isDryRun ? "would be" : "was"} ${style("green", action)} ${place} ${path}.`;
}

/** Takes Wakeful out of that host's settings, or out of all. */
export function unregister(home: string, agent: AgentName | undefined, isDryRun: boolean): Change[] {
  const drafts = new Drafts();
  const names = agent ? [agent] : AGENT_NAMES;
  const changes = names.flatMap((name) => draftChanges(agentOf(name, home), drafts, true));
  if (!isDryRun) drafts.write();
  return changes.filter(({ action }) => action === "removed");
}

function remove(home: string, { agent, dry_run = false }: InitOptions, json: boolean): void {
  const removed = unregister(home, agent, dry_run);
  printEither(
    json,
    { dry_run, changes: removed },
    removed.map((change) => showChange(change, dry_run)).join("\n") || "Wakeful was not registered.",
  );
}

/** Registers the server and the wake hook with a host: the one named, or the first that is in use here. */
export async function init(client: Client, options: InitOptions, json: boolean): Promise<void> {
  const { home } = client;
  if (options.remove) return remove(home, options, json);

  const { dry_run = false } = options;
  const found = options.agent ? [options.agent] : AGENT_NAMES.filter((name) => existsSync(agentOf(name, home).folder));
  const [name = "claude", ...others] = found;
  const offer = wantedAgent(name, home, new Drafts(), options.toolsets);
  const { rules, unfit } = missingDenyRules(offer, home, new Drafts());
  const mayAsk = !json && !dry_run && process.stdin.isTTY && process.stderr.isTTY;
  const imports = rules.length > 0 && (options.import_deny_rules ?? (mayAsk && (await askToImport(offer, rules))));

  // Read only now: a running host may have rewritten its files while the question stood.
  const drafts = new Drafts();
  const changes = draftChanges(offer, drafts, false);
  if (imports) drafts.edit(configPath(home), (text) => extendToml(text, ["permissions"], "deny", rules));
  if (!dry_run) {
    makePrivateFolder(home);
    drafts.write();
    if (imports) await ifRunning(client.call("reload_config", {}));
  }

  if (json)
    return printJson({
      dry_run,
      changes,
      deny_rules: rules,
      deny_rules_unfit: unfit.map(({ rule }) => rule),
      deny_rules_imported: Boolean(imports),
    });
  for (const change of changes) printLine(showChange(change, dry_run));
  if (imports)
    printLine(`${plural(rules.length, "deny rule")} ${dry_run ? "would go" : "went"} to ${home}/config.toml.`);
  else if (rules.length > 0 && !mayAsk) {
    printLine(`${listRules(offer, rules)}\nTo enforce them: wakeful admin init --agent ${name} --import-deny-rules`);
  }
  for (const { rule, fault } of unfit) printLine(`${rule} cannot be imported: ${fault}.`);
  if (!dry_run) printLine(`${offer.nextStep} Then wakeful admin doctor checks the result.`);
  for (const other of others) printLine(`Also found: wakeful admin init --agent ${other}`);
}
