// Keeps credential files out of a command line's recursive searches, by adding options that exclude them.

import { basename, dirname, isAbsolute, join } from "node:path";
import { recordsOf, ripgrep } from "#src/domain/files/listings.ts";
import { escapeChannelText } from "#src/domain/inbox/channels.ts";
import {
  CREDENTIAL_NAMES,
  credentialPlaces,
  credentialPrinterIn,
  isCredentialFile,
  isCredentialName,
} from "#src/domain/secrets/credential-files.ts";
import { projectOf } from "#src/lib/git-folders.ts";
import { isDirectory, isWithin, physicalPath, statOf } from "#src/lib/paths.ts";
import { shellWord } from "#src/lib/shell-words.ts";
import { someOf } from "#src/lib/wording.ts";
import { type ToolUse, traceCall } from "./calls.ts";
import { accessesIn } from "./denials.ts";
import {
  credentialsShownByGit,
  keepingCommits,
  type Look,
  placeForPaths,
  type Shown,
  WITHOUT_ANY_CREDENTIALS,
} from "./git-output.ts";
import { pathPatterns } from "./path-patterns.ts";
import type { CommandAction } from "./shell/actions.ts";

const MAX_LISTING_MS = 20_000;
const MAX_NAMED_FILES = 5;
const ANY_OLDER = "any file with a name like .env or *.pem";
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
  const named = escapeChannelText(someOf(files, MAX_NAMED_FILES));
  return `[Left out as credential files: ${named}. To read one needs approval.]`;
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

/** Whether it reads a credential file or prints a login, and so has had leave to. */
export function showsCredentials(command: string, cwd: string, allow?: string[]): boolean {
  const printsLogin = traceCall({ tool: "bash", input: { command } }, cwd, []).actions.some(
    (action) => action.kind === "command" && credentialPrinterIn(action.args.map(({ text }) => text)),
  );
  return (printsLogin && !allow) || readsCredentialFile(command, cwd, allow);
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

async function credentialsReached(action: CommandAction, look: Omit<Look, "cwd">): Promise<Shown> {
  const { args, accesses } = action;
  const program = basename(args[0]?.text ?? "");
  const paths = accesses.flatMap((access) => (access.path ? { ...access, path: physicalPath(access.path) } : []));
  const isJudged = paths.some(({ use, path }) => use === "read" && statOf(path)?.isFile() && isCredentialFile(path));
  // The sandbox hides credential files, but not git's copies of them.
  if (look.isContained ? program !== "git" : isJudged) return { files: [] };
  if (program === "git" && paths[0]) return credentialsShownByGit(action, { ...look, cwd: paths[0].path });
  const onlyLists = program === "rg" && args.some(({ text }) => text === "--files");
  if (!EXCLUSIONS.has(program) || onlyLists) return { files: [] };
  const folders = paths.filter(({ inside, path }) => inside && isDirectory(path) && !isCredentialFile(join(path, "_")));
  const found = folders.map(({ path, inside }) => credentialsIn(path, inside === "all", look.signal));
  return { files: (await Promise.all(found)).flat() };
}

export async function withholdCredentials(call: ToolUse, cwd: string, isContained: boolean): Promise<Withholding> {
  const line = call.input.command ?? call.input.text;
  if (typeof line !== "string" || !MAY_SEARCH.test(line)) return {};
  const signal = AbortSignal.timeout(MAX_LISTING_MS);
  const look = { signal, isContained, adds: /\bgit\b.* add /.test(line) };
  const additions = new Map<number, Set<string>>();
  const withheld = new Set<string>();
  let reason: string | undefined;
  for (const action of traceCall(call, cwd, []).actions) {
    if (action.kind !== "command") continue;
    const { files, named, isOpenEnded } = await credentialsReached(action, look);
    if (signal.aborted) return { reason: "its search covers too much to be checked for credential files" };
    if (named) reason ??= `it could print git's copy of ${named}, which may hold credentials`;
    const program = basename(action.args[0]?.text ?? "");
    const at = program === "git" ? placeForPaths(action) : action.position?.optionsEnd;
    const exclusions = files
      .sort()
      .map((file): [string, string[]] => [file, [EXCLUSIONS.get(program)?.(file) as string]]);
    if (isOpenEnded) exclusions.push([ANY_OLDER, WITHOUT_ANY_CREDENTIALS]);
    for (const [file, words] of exclusions) {
      if (at === undefined || call.tool === "shell_write") {
        reason ??= `its search would read ${file}, which may hold credentials`;
        continue;
      }
      additions.set(
        at,
        new Set([...(additions.get(at) ?? (program === "git" ? keepingCommits(action) : [])), ...words]),
      );
      withheld.add(isAbsolute(file) && isWithin(cwd, dirname(file)) ? file.slice(cwd.length + 1) : file);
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
