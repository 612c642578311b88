// The secrets that are kept in files, so that they can be masked where a program prints them.
import { readdirSync, readFileSync, type Stats } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { BoundedMap } from "#src/lib/bounded-map.ts";
import { gitFoldersOf, projectOf } from "#src/lib/git-folders.ts";
import { isWithin, physicalPath, statOf } from "#src/lib/paths.ts";
import { isCredentialFile, isCredentialName } from "./credential-files.ts";
import { evidentSecrets, maskEvident, redact, secretsInSettings, secretsInVariables } from "./masking.ts";

const MAX_FILE_BYTES = 256 * 1024;
const MAX_CACHED = 2000;
const ENV_FILE = /^\.env(?:rc|~|[._-].*)?$|\.env$|^\.dev\.vars$/;
/** The credential files in the user's home that are lines of names and values. */
const LOGINS = [".config/gh/hosts.yml", ".aws/credentials", ".npmrc", ".pypirc", ".git-credentials"];
/** A file that a line loads: `source FILE`, `. FILE`, `NAME=$(cat FILE)` or `NAME=$(< FILE)`. */
const LOADED = /(?:(?<![\w./-])(?:source|\.) +|\b(\w+)="?\$\((?:cat +|< *))(?:"([^"\n]+)"|'([^'\n]+)'|([^\s;&|)]+))/g;
const FILE_NAME = /(?<![^\s"'<=])(?!-)[\w~@+-]*[./][\w./@+-]+/g;
const NO_PART = /^(?:\.|(?:node_modules|vendor|venv|dist|build|target|src|lib|docs?|tests?|examples?)$)/;
const MAX_PARTS = 100;
const PARTS_FRESH_MS = 1000;
const MAX_SCANNED_CHARS = 10_000;
const MAX_FILES_OF_A_LINE = 20;
const MAX_SECRETS_OF_A_FILE = 200;

const cache = new BoundedMap<string, { version: string; found: string[] }>(MAX_CACHED);

/** Asked for each command, so a path is read again only when it has changed. */
function cached(path: string, read: (stats: Stats) => string[], key = path): string[] {
  const stats = statOf(path);
  if (!stats) return [];
  const version = `${stats.ino} ${stats.ctimeMs} ${stats.size}`;
  const known = cache.get(key);
  if (known?.version === version) return known.found;
  try {
    const found = read(stats);
    cache.set(key, { version, found });
    return found;
  } catch {
    // What we may not read, no command can print.
    return [];
  }
}

function secretsIn(path: string): string[] {
  return cached(path, (stats) => secretsInSettings(textOf(path, stats)));
}

const textOf = (path: string, stats: Stats): string =>
  stats.isFile() && stats.size <= MAX_FILE_BYTES ? readFileSync(path, "utf8") : "";

/** The tokens and private keys in an ordinary file. */
function evidentSecretsIn(path: string): string[] {
  const read = (stats: Stats): string[] => {
    const found = evidentSecrets(textOf(path, stats)).slice(0, MAX_SECRETS_OF_A_FILE);
    return found.length > 0 && isCredentialFile(physicalPath(path)) ? [] : found;
  };
  return cached(path, read, `\0${path}`);
}

/** How a file tool masks this file's text. To read a credential file takes leave, and then shows its own secrets. */
export function maskForFile(
  path: string,
  known: readonly string[],
  ofCredentialFiles: readonly string[],
): (text: string) => string {
  const all = [...known, ...ofCredentialFiles, ...evidentSecretsIn(path)];
  let hasLeave: boolean | undefined;
  return (text) => {
    // A large file has not been searched for tokens.
    const masked = maskEvident(redact(text, all));
    if (masked === text) return text;
    hasLeave ??= isCredentialFile(path);
    return hasLeave ? redact(text, known) : masked;
  };
}

/** Those that a command line loads from files into variables, and the evident ones in the files that it names. */
export function secretsNamedBy(line: string, cwd: string, userHome = homedir()): string[] {
  const pathOf = (word: string): string =>
    resolve(
      cwd,
      word.replace(/^(?:~|\$HOME|\$\{HOME\})(?=\/)/, () => userHome),
    );
  const start = line.slice(0, MAX_SCANNED_CHARS);
  const loaded = [...start.matchAll(LOADED)].slice(0, MAX_FILES_OF_A_LINE).flatMap(([, name, ...quoted]) => {
    const path = pathOf(quoted.join(""));
    if (!name) return secretsIn(path);
    return cached(path, (stats) => secretsInVariables({ [name]: textOf(path, stats).trim() }), `${name}\0${path}`);
  });
  const named = [...new Set(start.match(FILE_NAME))].slice(0, MAX_FILES_OF_A_LINE);
  return [...loaded, ...named.map(pathOf).flatMap(evidentSecretsIn)];
}

/** Those of files that agents read unasked, such as the token in a remote's URL that `git remote -v` prints. */
export function secretsInOpenFiles(cwd: string, userHome = homedir()): string[] {
  const project = projectOf(cwd);
  const git = gitFoldersOf(project)?.common;
  const ofProject = project === userHome ? [] : [join(project, ".npmrc"), join(project, ".yarnrc.yml")];
  const ofUser = [join(userHome, ".gitconfig"), join(userHome, ".config/git/config")];
  return [...(git ? [join(git, "config")] : []), ...ofProject, ...ofUser].flatMap(secretsIn);
}

/** A folder's `.env` files, and with a slash the folders in it that may be parts of the project. */
function entriesIn(folder: string): string[] {
  return cached(
    folder,
    () =>
      readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
        if (entry.isDirectory()) return NO_PART.test(entry.name) ? [] : `${entry.name}/`;
        return ENV_FILE.test(entry.name) ? entry.name : [];
      }),
    `${folder}\0`,
  );
}

const envFilesIn = (folder: string): string[] => entriesIn(folder).filter((name) => !name.endsWith("/"));
const foldersIn = (folder: string): string[] =>
  entriesIn(folder).flatMap((name) => (name.endsWith("/") ? join(folder, name.slice(0, -1)) : []));

const parts = new BoundedMap<string, { folders: string[]; until: number }>(MAX_CACHED);

/** Those such as `api` or `apps/web` that have a `.env` of their own. A command at the top may start any of them. */
function partsWithEnv(project: string): string[] {
  const known = parts.get(project);
  if (known && performance.now() < known.until) return known.folders;
  const near = foldersIn(project).slice(0, MAX_PARTS);
  const folders = [...near, ...near.flatMap(foldersIn)]
    .slice(0, MAX_PARTS)
    .filter((each) => envFilesIn(each).length > 0);
  parts.set(project, { folders, until: performance.now() + PARTS_FRESH_MS });
  return folders;
}

/** Those of the `.env` files in this directory and near its project's top, and of the user's logins. */
export function secretsInCredentialFiles(cwd: string, userHome = homedir()): string[] {
  const project = projectOf(cwd);
  const below = isWithin(project, userHome) ? [] : partsWithEnv(project);
  const inFolders = [...new Set([cwd, project, ...below])].flatMap((folder) => {
    const names = envFilesIn(folder);
    const valuesOf = (some: string[]): string[] => some.flatMap((name) => secretsIn(join(folder, name)));
    // A value that the example has too is public.
    const examples = valuesOf(names.filter((name) => !isCredentialName(name)));
    return valuesOf(names.filter(isCredentialName)).filter((value) => !examples.includes(value));
  });
  return [...inFolders, ...LOGINS.flatMap((name) => secretsIn(join(userHome, name)))];
}
