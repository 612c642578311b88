// Keeps credential files out of a command line's recursive searches, by adding options that exclude them.
import { basename, dirname, join } from "node:path";
import { recordsOf, ripgrep } from "#src/domain/files/listings.ts";
import { escapeChannelText } from "#src/domain/inbox/channels.ts";
import {
  CREDENTIAL_NAMES,
  credentialPlaces,
  isCredentialFile,
  isCredentialName,
} from "#src/domain/secrets/credential-files.ts";
import { projectOf } from "#src/lib/git-folders.ts";
import { isDirectory, isWithin, physicalPath, statOf } from "#src/lib/paths.ts";
import { shellWord } from "#src/lib/shell-words.ts";
import { type ToolUse, traceCall } from "./calls.ts";
import { accessesIn } from "./denials.ts";
import { keepingCommits, namesShownByGit, placeForPaths } from "./git-output.ts";
import { pathPatterns } from "./path-patterns.ts";
import type { CommandAction } from "./shell/actions.ts";

const MAX_LISTING_MS = 20_000;
const MAX_NAMED_FILES = 5;
const MAY_SEARCH = /grep|rg|diff|git/;

const asGlob = (path: string): string => basename(path).replace(/[\\*?[\]{}]/g, "\\$&");
const forGrep = (path: string): string => `--exclude${isDirectory(path) ? "-dir" : ""}=${asGlob(path)}`;
const EXCLUSIONS = new Map<string, (path: string) => string>([
  ["grep", forGrep],
  ["egrep", forGrep],
  ["fgrep", forGrep],
  ["rg", (path) => `--iglob=!${asGlob(path)}`],
  ["diff", (path) => `--exclude=${asGlob(path)}`],
  ["git", (path) => `:(top,exclude,literal)${path}`],
]);

/** `command` runs in place of the line. With `reason`, some search could not be narrowed, and needs approval. */
export interface Withholding {
  command?: string;
  note?: string;
  reason?: string;
}

export function withheldNote(files: string[]): string {
  const named = escapeChannelText(files.slice(0, MAX_NAMED_FILES).join(", "));
  const more = files.length > MAX_NAMED_FILES ? ` and ${files.length - MAX_NAMED_FILES} more` : "";
  return `[Left out as credential files: ${named}${more}. To read one needs approval.]`;
}

/** With `allow`, only a file that one of those rules names counts. */
export function readsCredentialFile(command: string, cwd: string, allow?: string[]): boolean {
  const rules = allow && pathPatterns(allow, "allow", "read", physicalPath(projectOf(cwd)));
  const counts = (path: string): boolean =>
    isCredentialFile(path) &&
    (rules?.some((rule) => rule.covers(path) && rule.namesCredentials(credentialPlaces())) ?? true);
  return accessesIn(traceCall({ tool: "bash", input: { command } }, cwd, [])).some(
    ({ use, path }) => use === "read" && path && statOf(path)?.isFile() && counts(physicalPath(path)),
  );
}

async function credentialsIn(folder: string, withIgnored: boolean, signal: AbortSignal): Promise<string[]> {
  const all = ["--no-ignore", ...CREDENTIAL_NAMES.map((name) => `--iglob=${name}`)];
  const args = ["--files", "--hidden", ...(withIgnored ? all : []), "--iglob=!.git"];
  const names = await recordsOf(await ripgrep(args, folder, "\0", signal));
  return [
    ...names.filter((name) => isCredentialName(basename(name))).map((name) => join(folder, name)),
    ...credentialPlaces().filter((place) => isWithin(folder, place) && statOf(place)),
  ];
}

async function credentialsReached(action: CommandAction, signal: AbortSignal): Promise<string[]> {
  const { args, accesses } = action;
  const program = basename(args[0]?.text ?? "");
  const paths = accesses.flatMap((access) => (access.path ? { ...access, path: physicalPath(access.path) } : []));
  // One that it names has been judged as such.
  if (paths.some(({ use, path }) => use === "read" && statOf(path)?.isFile() && isCredentialFile(path))) return [];
  if (program === "git") {
    const names = paths[0] ? await namesShownByGit(action, paths[0].path, signal) : [];
    return [...new Set(names.filter((name) => isCredentialName(basename(name))))];
  }
  if (!EXCLUSIONS.has(program) || args.some(({ text }) => program === "rg" && text === "--files")) return [];
  const folders = paths.filter(({ inside, path }) => inside && isDirectory(path) && !isCredentialFile(join(path, "_")));
  const found = await Promise.all(folders.map(({ path, inside }) => credentialsIn(path, inside === "all", signal)));
  return found.flat();
}

export async function withholdCredentials(call: ToolUse, cwd: string): Promise<Withholding> {
  const line = call.input.command ?? call.input.text;
  if (typeof line !== "string" || !MAY_SEARCH.test(line)) return {};
  const signal = AbortSignal.timeout(MAX_LISTING_MS);
  const additions = new Map<number, Set<string>>();
  const withheld = new Set<string>();
  let reason: string | undefined;
  for (const action of traceCall(call, cwd, []).actions) {
    if (action.kind !== "command") continue;
    const files = (await credentialsReached(action, signal)).sort();
    if (signal.aborted) return { reason: "its search covers too much to be checked for credential files" };
    const program = basename(action.args[0]?.text ?? "");
    const at = program === "git" ? placeForPaths(action) : action.position?.optionsEnd;
    for (const file of files) {
      if (at === undefined || call.tool === "shell_write") {
        reason ??= `its search would read ${file}, which may hold credentials`;
        continue;
      }
      additions.set(
        at,
        (additions.get(at) ?? new Set(program === "git" ? keepingCommits(action) : [])).add(
          EXCLUSIONS.get(program)?.(file) as string,
        ),
      );
      withheld.add(isWithin(cwd, dirname(file)) ? file.slice(cwd.length + 1) : file);
    }
  }
  if (withheld.size === 0) return { reason };
  const command = [...additions]
    .sort(([a], [b]) => b - a)
    .reduce(
      (text, [at, words]) => `${text.slice(0, at)} ${[...words].map(shellWord).join(" ")}${text.slice(at)}`,
      line,
    );
  return { command, note: withheldNote([...withheld]), reason };
}
