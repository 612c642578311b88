// Which credential files a git command would show.
import { basename } from "node:path";
import { gitNames, trackedFiles } from "#src/domain/files/listings.ts";
import { CREDENTIAL_NAMES, isCredentialName } from "#src/domain/secrets/credential-files.ts";
import { beneath, statOf } from "#src/lib/paths.ts";
import type { CommandAction } from "./shell/actions.ts";
import { FILE_AT, gitCallOf } from "./shell/git.ts";

const MAX_COMMITS = 2000;
const MAX_REVISIONS = 20;
const PATCH = /^-(?:[puUc]|-(?:patch|unified|cc|dd|word-diff|color-words|binary|remerge-diff|diff-merges)(?:$|=|-))/;
const SUMMARY = /^(?:--(?:(?:num|short)?stat|name-only|name-status|quiet|no-patch|no-index)|-s$)/;
/** These would put more than names in a listing, or run a program for it. */
const PRESENTATION =
  /^--(?:format|pretty|oneline|graph|show-signature|textconv|relative|(?:num|short)?stat|name-status)/;
const NEEDS_PATCH = ["log", "reflog", "stash", "diff-tree"];
const SHOWS_FILES = [...NEEDS_PATCH, "show", "diff", "grep"];
const ANY_CREDENTIALS = CREDENTIAL_NAMES.map((name) => `:(top,glob,icase)**/${name}`);
/** Stands for a commit in a listing, which is how they are counted. No file has that name. */
const COMMIT = "/";
const LISTING = ["-z", "--name-only", `--format=tformat:${COMMIT}`, "--no-textconv", "--no-show-signature"];
const ALL_HISTORY = ["--all", "--reflog", "--diff-merges=first-parent", "--no-renames"];

export const WITHOUT_ANY_CREDENTIALS = ANY_CREDENTIALS.map((pattern) => pattern.replace("top", "top,exclude"));

export interface Look {
  cwd: string;
  signal: AbortSignal;
  /** The command runs in mode `contained`: nothing has judged it, so it must not be tried out here. */
  isContained: boolean;
  /** The same line adds files to the index. */
  adds: boolean;
}

export interface Shown {
  /** From the repository's top. To exclude their paths leaves them out. */
  files: string[];
  /** One that it asks for outright, and which nothing can leave out. */
  named?: string;
  /** It may go further back than was searched. */
  isOpenEnded?: boolean;
}

const isKnown = ({ args }: CommandAction): boolean => !args.some((arg) => arg.unknown);
const isFileAt = (word: string): boolean => FILE_AT.test(word);
const isCredential = (path: string): boolean => isCredentialName(basename(path));

function partsOf({ args }: CommandAction): { subcommand: string; words: string[] } {
  const { subcommand } = gitCallOf(args.slice(1));
  const all = args.map(({ text }) => text);
  return { subcommand, words: all.slice(all.indexOf(subcommand) + 1) };
}

/** The words that may be revisions or objects. */
function operandsOf(words: string[], cwd: string): string[] {
  const beforePaths = words.includes("--") ? words.slice(0, words.indexOf("--")) : words;
  return beforePaths.filter((word) => /^[^-]/.test(word) && !statOf(beneath(cwd, word))).slice(0, MAX_REVISIONS);
}

/** Each version of a credential file that the repository holds, by its object's id. */
async function storedCredentials({ cwd, signal }: Look): Promise<[id: string, path: string][]> {
  const raw = ["-z", "--raw", "--no-abbrev", "--format=", "--no-show-signature", "--full-history"];
  const [committed, staged] = await Promise.all([
    gitNames(["log", ...raw, ...ALL_HISTORY, "--", ...ANY_CREDENTIALS], cwd, signal),
    trackedFiles(["--stage", "--full-name", ...ANY_CREDENTIALS], cwd, signal),
  ]);
  const entries = [
    ...committed.flatMap((field, index) => (/^\n?:\d{6} /.test(field) ? `${field}\t${committed[index + 1]}` : [])),
    ...staged,
  ];
  return entries.flatMap((entry) => {
    const [, ids = "", path = ""] = /^([^\t]*)\t(.*)/s.exec(entry) ?? [];
    return isCredential(path) ? (ids.match(/[\da-f]{40,}/g) ?? []).map((id): [string, string] => [id, path]) : [];
  });
}

/** The path of `git log -L1,9:PATH`, and in mode `contained` that of `git blame`. Nothing else has judged those. */
function tracedPaths(action: CommandAction, { isContained }: Look): string[] {
  const { subcommand, words } = partsOf(action);
  if (subcommand === "blame" || subcommand === "annotate") return isContained ? words : [];
  const ranges = words.filter(
    (word, index) => subcommand === "log" && (word.startsWith("-L") || words[index - 1] === "-L"),
  );
  return ranges.map((range) => range.replace(/^.*:/s, ""));
}

/** The credential file that the command asks for by an object's id, or by a path that nothing has judged. */
async function namedBy(action: CommandAction, look: Look): Promise<string | undefined> {
  const { subcommand, words } = partsOf(action);
  const { cwd, signal, isContained } = look;
  const traced = tracedPaths(action, look).find(isCredential);
  const isCatFile = subcommand === "cat-file";
  const printsObjects = isCatFile ? !words.some((word) => /^-[tse]$/.test(word)) : SHOWS_FILES.includes(subcommand);
  if (traced || !printsObjects) return traced;
  const isBatch = words.some((word) => /^--batch(?:-command)?(?:$|=)/.test(word));
  if (isCatFile && (isBatch || !isKnown(action))) return (await storedCredentials(look))[0]?.[1];
  for (const word of operandsOf(words, cwd)) {
    const path = FILE_AT.exec(word)?.[1];
    const isSuspect = path === undefined ? /^[\da-f]{4,}$/i.test(word) : isContained && isCredential(path);
    if (!isSuspect || (await gitNames(["cat-file", "-t", word], cwd, signal, "\n"))[0] !== "blob") continue;
    const found = path ?? (await storedCredentials(look)).find(([id]) => id.startsWith(word.toLowerCase()))?.[1];
    if (found) return found;
  }
  return undefined;
}

/** The files of the revisions among these words. */
async function filesAt(words: string[], { cwd, signal }: Look): Promise<string[]> {
  const resolving = operandsOf(words, cwd).map((word) =>
    gitNames(["rev-parse", "--revs-only", word], cwd, signal, "\n"),
  );
  const trees = new Set((await Promise.all(resolving)).flat().map((id) => id.replace("^", "")));
  const listing = ["ls-tree", "-r", "-z", "--name-only", "--full-tree"];
  return (await Promise.all([...trees].map((tree) => gitNames([...listing, tree], cwd, signal)))).flat();
}

async function namesShown(action: CommandAction, look: Look): Promise<string[]> {
  const { subcommand, words } = partsOf(action);
  const { cwd, signal } = look;
  const bound = `--max-count=${MAX_COMMITS}`;
  const recent = (): Promise<string[]> => gitNames(["log", ...LISTING, ...ALL_HISTORY, bound], cwd, signal);
  const tracked = (): Promise<string[]> => trackedFiles(["--full-name", ...ANY_CREDENTIALS], cwd, signal);
  if (subcommand === "grep" || subcommand === "diff") {
    const staged = words.some((word) => /^--(?:cached|staged)$/.test(word)) ? ["HEAD"] : [];
    return (
      await Promise.all([tracked(), filesAt([...staged, ...words], look), isKnown(action) ? [] : recent()])
    ).flat();
  }
  // The command itself is tried, so it must be one that only reads.
  if (!isKnown(action) || look.isContained || action.standing !== "harmless" || subcommand === "reflog")
    return (await Promise.all([recent(), filesAt(words, look)])).flat();
  if (subcommand === "stash") {
    const chosen = words.filter(
      (word) => !word.startsWith("-") || /^-(?:u|-include-untracked|-only-untracked)$/.test(word),
    );
    return gitNames(["stash", ...chosen, "-z", "--name-only", "--format="], cwd, signal);
  }
  // `git show REVISION:PATH` would print that file into the listing.
  const asked = words.filter((word) => !PRESENTATION.test(word) && !(subcommand === "show" && isFileAt(word)));
  const first = { log: [bound], "diff-tree": ["-r"] }[subcommand] ?? [];
  return gitNames([subcommand, ...LISTING, ...first, ...asked], cwd, signal);
}

function showsPatches(action: CommandAction, cwd: string): boolean {
  const { subcommand, words } = partsOf(action);
  if (!SHOWS_FILES.includes(subcommand) || subcommand === "grep") return subcommand === "grep";
  if (subcommand === "stash" && !/^(?:show|list)$/.test(words[0] ?? "")) return false;
  // These follow one file, and take no further path.
  if (subcommand === "log" && words.some((word) => /^(?:-L|--follow$)/.test(word))) return false;
  const operands = operandsOf(words, cwd);
  if (subcommand === "show" && operands.length > 0 && operands.every(isFileAt)) return false;
  const isSummary = NEEDS_PATCH.includes(subcommand) || words.some((word) => SUMMARY.test(word));
  return !isSummary || words.some((word) => PATCH.test(word));
}

export async function credentialsShownByGit(action: CommandAction, look: Look): Promise<Shown> {
  const { cwd, signal, isContained } = look;
  const hasPatches = showsPatches(action, cwd);
  const toAdd = ["--cached", "--others", "--exclude-standard", "--full-name", ...ANY_CREDENTIALS];
  const [named, names, added] = await Promise.all([
    namedBy(action, look),
    hasPatches ? namesShown(action, look) : [],
    hasPatches && look.adds ? trackedFiles(toAdd, cwd, signal) : [],
  ]);
  const files = [...new Set([...names.map((name) => name.replace(/^\n/, "")), ...added].filter(isCredential))];
  const isLog = /log$/.test(partsOf(action).subcommand);
  const isOpenEnded = isLog && names.filter((name) => name === COMMIT).length >= MAX_COMMITS;
  // A contained command can read the files that are tracked now anyway.
  const isWorthAsking = isContained && (named || files.length > 0);
  const open = isWorthAsking ? await trackedFiles(["--full-name", ...ANY_CREDENTIALS], cwd, signal) : [];
  const isClosed = (path: string): boolean => !open.includes(path);
  return { files: files.filter(isClosed), named: named && isClosed(named) ? named : undefined, isOpenEnded };
}

/** Where in the line paths to leave out can be added. `git stash` takes none. */
export function placeForPaths(action: CommandAction): number | undefined {
  return partsOf(action).subcommand === "stash" ? undefined : action.position?.end;
}

/** To exclude a path makes git skip the commits that touch no other. These options undo that. */
export function keepingCommits(action: CommandAction): string[] {
  const { subcommand, words } = partsOf(action);
  const hasPaths =
    words.includes("--") || action.accesses.some(({ use, path }) => use === "read" && path && statOf(path));
  return /^(?:show|log|reflog)$/.test(subcommand) && !hasPaths ? ["--sparse", "--full-history"] : [];
}
