import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { confine } from "#src/domain/sandbox/confine.ts";
import { gitFoldersOf } from "#src/lib/git-folders.ts";
import { clip, firstOf } from "#src/lib/wording.ts";
import type { Caller } from "#src/runtime/protocol/callers.ts";
import type { Workplace } from "./text.ts";

/** A huge or stuck repository must not hold up the first request. */
const TIMEOUT_MS = 3000;
const MAX_STATUS_LINES = 20;
const MAX_LINE_CHARS = 120;
/** Take no lock that the person's own git could meet, and start no file monitor. */
const OPTIONS = [
  "--no-optional-locks",
  "-c",
  "core.fsmonitor=false",
  "-c",
  "color.status=false",
  "-c",
  "core.quotePath=false",
];
const VARIABLES = ["PATH", "HOME", "XDG_CONFIG_HOME"];
const STATUS = ["status", "--short", "--branch", "--ignore-submodules=dirty"];
const LOG = ["log", "-5", "--no-show-signature", "--no-color", "--format=%h %s"];

/** The branch, changed files and latest commits. Undefined outside a repository, or if git cannot say. */
export async function gitState(
  { cwd, project, wakefulHome: home }: Workplace,
  caller: Caller,
): Promise<string | undefined> {
  if (!gitFoldersOf(project)) return undefined;
  const env = Object.fromEntries(Object.entries(caller.env).filter(([name]) => VARIABLES.includes(name)));
  async function linesOf(args: string[]): Promise<string[]> {
    try {
      const plain = { argv: ["git", ...OPTIONS, ...args], env };
      // A sandboxed agent may have made this repository, and `status` runs the filters that its config names.
      const launch = caller.sandbox ? confine(plain.argv, caller.sandbox, { home, cwd, env }) : plain;
      const [program = "git", ...rest] = launch.argv;
      const options = { cwd, env: launch.env, timeout: TIMEOUT_MS, killSignal: "SIGKILL" as const, maxBuffer: 2 ** 24 };
      return (await promisify(execFile)(program, rest, options)).stdout.split("\n").filter(Boolean);
    } catch {
      return [];
    }
  }
  const [[branch, ...changes], commits] = await Promise.all([linesOf(STATUS), linesOf(LOG)]);
  const lines = [
    ...(branch ? [`Branch: ${branch.replace("## ", "")}`, changes.length > 0 ? "Changes:" : "No changes."] : []),
    ...firstOf(changes, MAX_STATUS_LINES),
    ...(commits.length > 0 ? ["Latest commits:", ...commits] : []),
  ];
  return lines.map((line) => clip(line, MAX_LINE_CHARS)).join("\n") || undefined;
}
