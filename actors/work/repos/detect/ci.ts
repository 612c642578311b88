// Rank 3: what CI runs.

import { posix } from "node:path";
import type { Candidate } from "#src/domain/repos/types.ts";
import { valueAt } from "#src/lib/objects.ts";
import { type Folder, stringsIn } from "./folder.ts";

const MAX_LINE_CHARS = 300;
const MAX_DEPTH = 12;

/** The files of each system, and the keys under which they hold shell lines. */
const SYSTEMS: [files: string, keys: string[]][] = [
  [".github/workflows/*.{yml,yaml}", ["run"]],
  [".gitlab-ci.yml", ["script", "before_script"]],
  [".circleci/config.yml", ["run", "command"]],
  ["{,.}azure-pipelines.{yml,yaml}", ["script", "bash"]],
  ["bitbucket-pipelines.yml", ["script"]],
  [".buildkite/*.{yml,yaml}", ["command", "commands"]],
  ["{.drone,.woodpecker,.woodpecker/*}.{yml,yaml}", ["commands"]],
  [".travis.yml", ["script", "install"]],
];

const DIRECTORY_KEYS = [["working-directory"], ["workingDirectory"], ["defaults", "run", "working-directory"]];

/** Variables, pipes and redirects: such a line leans on the CI around it. */
const LEANS_ON_CI = /[$`|<>]|\{\{|%\w+%|^\w+=/;
const SETUP_LINE =
  /^(\S+ ){0,3}(npm (ci|i|install)|(pnpm|yarn|bun|bundle|composer|poetry|pdm|pip3?) install|(uv|pipenv) sync|go mod download|mix deps\.get|dotnet restore|(make|just|task) (setup|bootstrap|deps))( |$)/;
/** What may stand before the program. Any other word is a wrapper that only the CI machine has. */
const LAUNCHER =
  /^((python3?|coverage run) -m|python3?|(ba)?sh|npx|(uv|poetry|pdm|pipenv|hatch) run|(bundle|pnpm) exec|xvfb-run) /;
const TEST_LINES = [
  /^(\S*\/)?(pytest|unittest|tox|nox|rspec|phpunit|ctest|jest|vitest|mocha|bats|prove|cargo nextest run)( |$)/,
  /^(\S*\/(run[-_]?)?tests?|(\S*\/)?(run[-_]?)?tests?\.(sh|py))( |$)/,
  /^(\S*\/)?(npm|pnpm|yarn|bun|deno|cargo|go|mise|sbt|rake|rails|dotnet|composer|mix|swift|dart|flutter|zig|meson|bazel|stack|cabal|dune|lein|hatch|manage\.py)( \S+){0,3} tests?(:[\w:-]+)?( |$)/,
  /^(\S*\/)?(make|just|task|gradlew?|mvnw?)( \S+){0,3} (tests?|check|verify)( |$)/,
];
const NO_TEST = /\b(install|add|fmt|lint)\b|--version|--no-run/;
const SHELL_LINE = /^(ba|z)?sh -\w*c /;

function runsTests(command: string): boolean {
  const launched = command.replace(LAUNCHER, "").replace(LAUNCHER, "");
  return TEST_LINES.some((pattern) => pattern.test(launched)) && !NO_TEST.test(command);
}

function* scriptsIn(node: unknown, keys: string[], dir: string, depth = 0): Generator<[script: string, dir: string]> {
  if (typeof node !== "object" || node === null || depth > MAX_DEPTH) return;
  const here = stringsIn(DIRECTORY_KEYS.map((path) => valueAt(node, path)))[0] ?? dir;
  for (const [key, value] of Object.entries(node)) {
    if (keys.includes(key)) yield [stringsIn(value).join("\n"), here];
    yield* scriptsIn(value, keys, here, depth + 1);
  }
}

function* candidatesIn(script: string, start: string, source: string): Generator<Candidate> {
  let dir = posix.join(start, ".").replace(/\/$/, "");
  for (const line of script.replace(/\\\n/g, " ").split(/\n|&&/)) {
    const command = line.replace(/\s+/g, " ").trim();
    if (command.startsWith("cd ")) dir = posix.join(dir, command.slice("cd ".length), ".").replace(/\/$/, "");
    if (command.length > MAX_LINE_CHARS || LEANS_ON_CI.test(command) || LEANS_ON_CI.test(dir)) continue;
    const inner = command.replace(SHELL_LINE, "").replace(/["']/g, "");
    if (SETUP_LINE.test(inner)) yield { kind: "setup", command, source, dir };
    else if (runsTests(inner)) yield { kind: "test", command, source, dir };
  }
}

export function ciCandidates(top: Folder): Candidate[] {
  return SYSTEMS.flatMap(([files, keys]) =>
    top
      .find(files)
      .flatMap((file) =>
        [...scriptsIn(top.data(file), keys, ".")].flatMap(([script, dir]) => [...candidatesIn(script, dir, file)]),
      ),
  );
}

/** CI's setup lines prepare its own machines, and what `sh -c` wraps cannot be judged, so both are only listed. */
export function mayBeChosen({ kind, command }: Candidate): boolean {
  return kind === "test" && !SHELL_LINE.test(command);
}
