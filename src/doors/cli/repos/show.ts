import type { Candidate, Connection, Repo, Verification } from "#src/domain/repos/types.ts";
import { someOf } from "#src/lib/wording.ts";
import { style } from "../terminal/style.ts";
import { fields, table } from "../terminal/table.ts";

const MAX_CANDIDATES_SHOWN = 20;

function commandText(command: string | null): string {
  return command === null ? "(not set)" : command || "(none)";
}

function testsOf({ test_command, test_scopes }: Repo): string[] {
  const scoped = test_scopes.map(
    ({ paths, command, on }) => `${command}  (for ${paths.join(", ")}${on ? `, on ${on}` : ""})`,
  );
  return test_command || scoped.length === 0 ? [commandText(test_command), ...scoped] : scoped;
}

export function showRepo(repo: Repo): string {
  const { name, path, forge, default_chain: chain, enabled } = repo;
  const state = enabled ? undefined : style("yellow", "disabled");
  const tests = testsOf(repo).join(`\n${" ".repeat("tests  ".length)}`);
  const allow = repo.allow?.join(", ") || undefined;
  return fields({ name, path, state, forge, chain, setup: commandText(repo.setup_command), tests, allow });
}

function showCandidates(candidates: Candidate[]): string {
  const rows = candidates
    .slice(0, MAX_CANDIDATES_SHOWN)
    .map(({ kind, dir, source, command }) => [kind, dir, source, command]);
  const more = candidates.length - rows.length;
  return table(["FOUND", "IN", "FROM", "COMMAND"], rows) + (more > 0 ? `\n…and ${more} more; see --json` : "");
}

export function showConnection(connection: Connection): string {
  const { already_connected, candidates = [], proposed_allow = [], warning } = connection;
  return [
    `${already_connected ? "Already connected." : "Connected."}\n${showRepo(connection)}`,
    ...(candidates.length > 0 ? [showCandidates(candidates)] : []),
    ...(proposed_allow.length > 0
      ? [
          `Outside the sandbox, workers ask before they run these. To allow them: wakeful repo set --allow-proposed\n  ${proposed_allow.join("\n  ")}`,
        ]
      : []),
    ...(warning ? [style("yellow", warning)] : []),
  ].join("\n\n");
}

export function showRepos(repos: Repo[]): string {
  if (repos.length === 0) return "No repository is connected. Run wakeful repo connect in one.";
  const rows = repos.map((repo) => [
    repo.name,
    repo.enabled ? "enabled" : style("yellow", "disabled"),
    repo.path,
    testsOf(repo).join("; "),
  ]);
  return table(["NAME", "STATE", "PATH", "TESTS"], rows);
}

export function showVerification({ runs, leftovers, needs_no_setup }: Verification): string {
  const lines = runs.map(({ kind, command, command_id, exit_code, output }) =>
    exit_code === 0
      ? `${style("green", "passed")} ${kind}: ${command}`
      : `${style("red", "failed")} ${kind}: ${command}\n${output.trimEnd()}\nAll of it: wakeful shell read ${command_id}`,
  );
  if (needs_no_setup) lines.push("The tests need no setup, so items will run none.");
  if (leftovers.length > 0) {
    lines.push(`They leave files that git does not ignore, which items keep off their branches: ${someOf(leftovers)}`);
  }
  return lines.join("\n");
}
