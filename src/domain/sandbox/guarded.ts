// Finds what a contained command did to guarded places. A mount protects only what exists, and never a link itself.
import { spawnSync } from "node:child_process";
import { lstatSync, readFileSync, readlinkSync } from "node:fs";
import { basename, dirname, join, normalize, relative, resolve } from "node:path";
import { gitFoldersOf, pointerIn } from "#src/lib/git-folders.ts";
import { entriesOf, isWithin, physicalPath, statOf } from "#src/lib/paths.ts";
import type { Survey } from "./survey.ts";

const GIT_TIMEOUT_MS = 5000;
const MAX_CONFIG_BYTES = 64 * 1024;
/** A file's times may lag the clock by this much. */
const CLOCK_STEP_MS = 50;
/** What `git init`, `clone` and `commit` leave in a repository and its config. None of it names a program. */
const PLAIN_ENTRY =
  /^(?:(?:\w+_)?HEAD|COMMIT_EDITMSG|branches|config|description|hooks|index|info|logs|objects|packed-refs|refs|shallow)$/;
const PLAIN_SECTION = /^\[(?:core|user|remote|branch|init|commit|extensions)(?: "[\w./-]*")?\]$/;
const PLAIN_SETTING =
  /^(?:repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|autocrlf|name|email|url|fetch|remote|merge|defaultbranch|gpgsign|objectformat) *=[^\\\r]*$/i;

interface Guarded {
  path: string;
  link?: { text: string; leadsTo: string };
}

/** A project's guarded places at one moment, by `placeOf`. */
export interface Guards {
  places: Map<string, Guarded>;
  /** When the survey was cut short, if it was. */
  partial_ms?: number;
}

export interface Breach {
  path: string;
  /** Whether something stands there now. */
  isMade: boolean;
  /** The text of the link that stood there and is gone. */
  link?: string;
}

/** A mount moves with its folder, so a place is known by that folder and not by its path. */
const placeOf = (path: string): string => `${statOf(dirname(path))?.ino} ${basename(path)}`;

function linkAt(project: string, path: string): Guarded["link"] {
  try {
    if (!lstatSync(path).isSymbolicLink()) return undefined;
    const target = physicalPath(path);
    const leadsTo = !statOf(target) ? "" : isWithin(project, target) ? placeOf(target) : target;
    return { text: readlinkSync(path), leadsTo };
  } catch {
    return undefined;
  }
}

export function guardsOf(project: string, { guarded, isWhole }: Survey): Guards {
  const places = new Map(guarded.map((path) => [placeOf(path), { path, link: linkAt(project, path) }]));
  return { places, partial_ms: isWhole ? undefined : Date.now() };
}

function isPlainRepository(folder: string): boolean {
  const [entries, config] = [entriesOf(folder), join(folder, "config")];
  if (entries.length === 0 || entries.some((entry) => entry.isSymbolicLink() || !PLAIN_ENTRY.test(entry.name)))
    return false;
  if (entriesOf(join(folder, "hooks")).some(({ name }) => !name.endsWith(".sample"))) return false;
  const stats = statOf(config);
  if (!stats) return true;
  try {
    if (!stats.isFile() || stats.size > MAX_CONFIG_BYTES) return false;
    const lines = readFileSync(config, "utf8").split("\n");
    return lines.every((line) => [/^$/, PLAIN_SECTION, PLAIN_SETTING].some((form) => form.test(line.trim())));
  } catch {
    return false;
  }
}

/** Tests and tools make repositories all the time. One that runs nothing may stay, since it is read-only from then on. */
function isHarmless(project: string, { path, link }: Guarded): boolean {
  const [folder, name] = [dirname(path), basename(path)];
  if (link || folder === project) return false;
  if (["HEAD", "config", "hooks"].includes(name))
    return isPlainRepository(folder) || !["objects", "commondir"].some((part) => statOf(join(folder, part)));
  if (name !== ".git") return false;
  if (statOf(path)?.isDirectory()) return isPlainRepository(path);
  // A submodule or a worktree of the project's own, named through no link that could be changed later.
  const pointer = /^gitdir: (.+)$/.exec(pointerIn(path) ?? "")?.[1] ?? ".";
  const [own, common] = [resolve(folder, pointer), gitFoldersOf(project)?.common];
  if (!common || !statOf(own) || physicalPath(own) !== own || normalize(pointer) !== pointer) return false;
  return isWithin(join(common, "modules"), own) || dirname(own) === join(common, "worktrees");
}

export function breachesBetween(project: string, then: Guards, now: Guards): Breach[] {
  const breaches: Breach[] = [];
  for (const [place, guarded] of now.places) {
    const { path, link } = guarded;
    const old = then.places.get(place);
    if (!old) {
      const changedMs = lstatSync(path, { throwIfNoEntry: false })?.ctimeMs ?? 0;
      const wasUnseen = then.partial_ms !== undefined && changedMs < then.partial_ms - CLOCK_STEP_MS;
      if (!wasUnseen && !isHarmless(project, guarded)) breaches.push({ path, isMade: true });
    } else if (old.link && old.link.text !== link?.text) breaches.push({ path, isMade: true, link: old.link.text });
    else if (old.link && link?.leadsTo && old.link.leadsTo !== link.leadsTo) breaches.push({ path, isMade: true });
  }
  for (const [place, { path, link }] of then.places) {
    const isGone = link && placeOf(path) === place && !now.places.has(place) && !linkAt(project, path);
    if (isGone && !statOf(path)) breaches.push({ path, isMade: false, link: link.text });
  }
  return breaches;
}

/** Otherwise a command may have made the repository, and git must not be run on its config. */
export function hadOwnGit(project: string, { places }: Guards): boolean {
  const git = places.get(placeOf(join(project, ".git")));
  return git !== undefined && !git.link;
}

function isInIndex(project: string, path: string): boolean {
  const list = ["ls-files", "-z", "-t", "--cached", "--modified", "--others", "--", relative(project, path)];
  const { status, stdout } = spawnSync("git", ["-c", "core.fsmonitor=", "--literal-pathspecs", ...list], {
    ...{ cwd: project, encoding: "utf8", timeout: GIT_TIMEOUT_MS },
    env: { ...process.env, GIT_ALLOW_PROTOCOL: "none" },
  });
  return status === 0 && /^(?:H [^\0]*\0)+$/.test(stdout);
}

/** Whether all at this path, and all that it leads to, is as git's index has it, as after a checkout. */
export function isAsTracked(project: string, path: string): boolean {
  return [...new Set([path, physicalPath(path)])].every((each) => isInIndex(project, each));
}
