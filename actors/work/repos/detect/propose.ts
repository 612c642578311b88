// Chooses among the candidates of each project in a tree.
import { posix } from "node:path";
import picomatch from "picomatch";
import type { Candidate, Repo } from "#src/domain/repos/types.ts";
import { shellWord } from "#src/lib/shell-words.ts";
import { proposeAllow } from "./allow.ts";
import { ciCandidates, mayBeChosen } from "./ci.ts";
import { containerCandidates } from "./containers.ts";
import type { Folder } from "./folder.ts";
import { runnerCandidates } from "./runners.ts";
import { type Environment, FAMILIES, type Family, type Rule } from "./toolchains.ts";

export type Proposal = Pick<Repo, "setup_command" | "test_command" | "test_scopes"> & {
  candidates: Candidate[];
  allow: string[];
};

const MAX_PROJECT_DEPTH = 2;
const NO_PROJECT =
  /^[._]|^(examples?|samples?|demos?|docs?|documentation|website|vendor(ed)?|third[-_]?party|3rdparty|external|extern|deps|node_modules|(test[-_]?)?(fixtures?|data)|tests?|e2e|templates?|bench(es|marks?)?|fuzz|playgrounds?|dist|build)$/i;

const BARE_PYTHON_TESTS = /^[ \t@-]*(python3? -m )?(pytest|unittest|coverage run)\b/m;

interface Finding {
  family: Family;
  environment?: Environment;
  setup?: Candidate;
  test?: Candidate;
}

interface Project {
  dir: string;
  candidates: Candidate[];
  setup: string[];
  test?: string;
}

/** Says that a folder is built by a project further up. */
type Claim = (family: Family, dir: string) => boolean;

function findingsIn(folder: Folder): Finding[] {
  return FAMILIES.flatMap((family) => {
    const toolchain = family.toolchains.find(({ marker }) => marker(folder));
    if (!toolchain) return [];
    const source = folder.fromTop(toolchain.marker(folder) ?? "");
    const candidate = (kind: Candidate["kind"], rules: Rule[]): Candidate | undefined => {
      const [command, when] = rules.find(([, when]) => !when || when(folder)) ?? [];
      if (command === undefined) return undefined;
      return { kind, command: command.replace("{}", () => shellWord(when?.(folder) ?? "")), source, dir: folder.dir };
    };
    const { environment } = toolchain;
    return [
      { family, environment, setup: candidate("setup", toolchain.setup), test: candidate("test", toolchain.test) },
    ];
  });
}

function claimOf(folder: Folder, { family }: Finding): Claim {
  const globs = (family.members?.(folder) ?? []).map((glob) => glob.replace(/^(!?)\.\/|\/$/g, "$1")).filter(Boolean);
  const ignore = globs.filter((glob) => glob.startsWith("!")).map((glob) => glob.slice(1));
  const isMember = picomatch(
    globs.filter((glob) => !glob.startsWith("!")),
    { ignore },
  );
  return (other, dir) => other === family && isMember(posix.relative(folder.dir, dir));
}

/** The first that CI also runs, or else the first. */
function best(candidates: Candidate[], ci: Candidate[]): Candidate | undefined {
  const plain = (command: string): string =>
    `${command.replace(/ run | -\S+|^\.\//g, " ")} `.replace(/ +/g, " ").trimStart();
  const agreed = candidates.find(({ command }) => ci.some((line) => plain(line.command).startsWith(plain(command))));
  return agreed ?? candidates[0];
}

/** Whether a runner's task, or a line of CI, works in the environment that a toolchain's setup makes. */
function uses(folder: Folder, { command, source }: Candidate, { name }: Environment, runners: Candidate[]): boolean {
  const isTask = runners.some((runner) => runner.source === source);
  const text = isTask ? folder.text(posix.relative(folder.dir, source)).replace(/^\s*#.*/gm, "") : command;
  return name.test(text) && !BARE_PYTHON_TESTS.test(text);
}

function projectIn(folder: Folder, findings: Finding[], allCi: Candidate[]): Project {
  const runners = runnerCandidates(folder);
  const ci = allCi.filter(({ dir }) => dir === folder.dir);
  const fromRunners = (kind: Candidate["kind"]): Candidate[] => runners.filter((runner) => runner.kind === kind);
  const tested = findings.filter(({ test }) => test);
  const fromToolchains = tested.flatMap(({ test }) => test ?? []);
  const test = best(fromRunners("test"), ci) ?? best(fromToolchains, ci) ?? ci.find(mayBeChosen);

  // A runner's tests may use any toolchain that has tests of its own.
  const own = findings.find((finding) => test && finding.test === test);
  const needed = own ? [own] : tested.length > 0 ? tested : findings.slice(0, 1);
  const runnerSetup = best(fromRunners("setup"), ci);
  const fromToolchain = needed.flatMap(({ setup }) => setup?.command ?? []);
  const project = {
    dir: folder.dir,
    candidates: [...runners, ...findings.flatMap(({ setup, test }) => [setup ?? [], test ?? []].flat())],
    setup: runnerSetup ? [runnerSetup.command] : fromToolchain,
    test: test?.command,
  };

  // The tests must run in the environment that the setup makes. A runner's own two tasks are taken to agree.
  const { environment, test: itsTest } = needed.find((finding) => finding.environment) ?? {};
  const other = own ? runnerSetup : runnerSetup ? undefined : test;
  if (!environment || !other || uses(folder, other, environment, runners)) return project;
  if (own) return { ...project, setup: fromToolchain };
  if (!environment.prefix && ci.some(({ command }) => command === other.command)) return project;
  const inside = `${environment.prefix} ${other.command}`.trimStart();
  return { ...project, test: (needed.length === 1 && itsTest?.command) || inside };
}

function* projectsIn(
  folder: Folder,
  ci: Candidate[],
  depth: number,
  claims: Claim[],
  covered: boolean,
): Generator<Project> {
  const found = findingsIn(folder);
  const findings = found.filter(({ family }) => !claims.some((isClaimed) => isClaimed(family, folder.dir)));
  // Below a tested project, a lone Makefile is one of its parts.
  const stands = findings.length > 0 || (found.length === 0 && !covered);
  const project = stands ? projectIn(folder, findings, ci) : undefined;
  if (project) yield project;
  if (depth === MAX_PROJECT_DEPTH) return;
  const below = [...claims, ...findings.map((finding) => claimOf(folder, finding))];
  for (const child of folder.children()) {
    if (NO_PROJECT.test(posix.basename(child.dir))) continue;
    yield* projectsIn(child, ci, depth + 1, below, covered || project?.test !== undefined);
  }
}

export function propose(top: Folder): Proposal {
  const ci = ciCandidates(top);
  const projects = [...projectsIn(top, ci, 0, [], false)];
  const [root, ...nested] = projects;
  const scopes = nested.filter(({ test }) => test);
  const within = (dir: string, command = ""): string => `cd ${shellWord(dir.replace(/^-/, "./-"))} && ${command}`;
  const setup = [
    ...(root?.setup ?? []),
    ...scopes.filter(({ setup }) => setup.length > 0).map(({ dir, setup }) => `(${within(dir, setup.join(" && "))})`),
  ];
  const listed = [...projects.flatMap(({ candidates }) => candidates), ...ci, ...containerCandidates(top)];
  return {
    setup_command: setup.join(" && ") || null,
    test_command: root?.test ?? null,
    test_scopes: scopes.map(({ dir, test }) => ({
      paths: [`${dir.replace(/[\\*?()[\]{}!+@|]/g, "\\$&")}/**`],
      command: within(dir, test),
    })),
    allow: proposeAllow(top),
    candidates: [...new Map(listed.map((candidate) => [JSON.stringify(candidate), candidate])).values()],
  };
}
