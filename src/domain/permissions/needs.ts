// What a call needs a person's leave for, outside mode auto.
import { basename, resolve } from "node:path";
import { credentialPlaces, credentialPrinterIn, isCredentialName } from "#src/domain/secrets/credential-files.ts";
import type { Mode } from "#src/domain/sessions/types.ts";
import { isWithin, physicalPath, statOf } from "#src/lib/paths.ts";
import { oneLine } from "#src/lib/wording.ts";
import { allowsCommand } from "./command-patterns.ts";
import { pathPatterns } from "./path-patterns.ts";
import { guardedIn, holdsUserHome, inWorkplace, isSecret } from "./places.ts";
import { parseRules } from "./rules.ts";
import { type Access, type Action, show } from "./shell/actions.ts";
import { commandRule, pathRule } from "./suggestions.ts";

export interface Need {
  reason: string;
  /** A rule that would meet it, where one is safe to give. */
  rule?: string | undefined;
  /** It is only a look outside the project, which mode read-only may ask for as well. */
  onlyReads?: boolean;
  /** It touches credentials or what runs later, or cannot be seen not to. */
  guarded?: boolean;
}

export interface Setting {
  mode: Mode;
  allow: readonly string[];
  /** An allow rule names the whole tool. */
  toolAllowed: boolean;
  /** The file tools report a missing file. A command's word that names none is no path at all. */
  fileTool: boolean;
  project: string;
  /** The session's own directory. */
  start: string;
  home: string;
}

export function needsOf(actions: Action[], setting: Setting): Need[] {
  const { mode, allow, fileTool } = setting;
  // A repository of dotfiles in the user's home does not make every folder there one project.
  const project = physicalPath(holdsUserHome(setting.project) ? setting.start : setting.project);
  const isFree = !holdsUserHome(project);
  const home = physicalPath(setting.home);
  const mayChange = mode !== "read-only";
  const toolAllowed = setting.toolAllowed && (mayChange || fileTool);
  const commands = mayChange ? parseRules(allow).flatMap((rule) => (rule.kind === "command" ? [rule.words] : [])) : [];
  const readable = pathPatterns(allow, "allow", "read", physicalPath(setting.project));
  const writable = pathPatterns(allow, "allow", "write", physicalPath(setting.project));
  let isGuarded: ((path: string) => boolean) | undefined;

  let places: string[] | undefined;

  /** A rule covers a credential file only by naming it. `isStored` when git may have a file that is not there. */
  function credentialNeed({ use, path: named }: Access, isStored: boolean): Need | undefined {
    if (use !== "read" || named === undefined) return undefined;
    const path = physicalPath(named);
    // All in a work item's worktree was put there for its workers, whose contained commands can read it too.
    if (mode === "contained" && isWithin(project, path) && inWorkplace(project, home)) return undefined;
    places ??= credentialPlaces();
    const stats = statOf(path);
    const isNamed =
      (stats ? stats.isFile() : isStored) && [named, path].some((each) => isCredentialName(basename(each)));
    if (!isNamed && !(stats && places.some((place) => isWithin(place, path)))) return undefined;
    if (readable.some((rule) => rule.covers(path) && rule.namesCredentials(places))) return undefined;
    return {
      reason: `it reads ${path}, which may hold credentials`,
      rule: pathRule("read", path),
      onlyReads: true,
      guarded: true,
    };
  }

  /** The agent cannot have seen what a credential file holds, and git has no copy of it. */
  function emptyingNeed({ empties, path: named }: Access): Need | undefined {
    if (!empties || named === undefined) return undefined;
    const path = physicalPath(named);
    const stats = statOf(path);
    if (!stats?.isFile() || stats.size === 0 || !isCredentialName(basename(path))) return undefined;
    places ??= credentialPlaces();
    if (mayChange && writable.some((rule) => rule.covers(path) && rule.namesCredentials(places))) return undefined;
    return {
      reason: `it replaces ${path}, which may hold the only copy of credentials`,
      rule: pathRule("write", path),
      guarded: true,
    };
  }

  /** `granted` when a rule allows the command that makes the access. */
  function accessNeed({ use, path: named, inside }: Access, granted: boolean): Need | undefined {
    const changes = use === "write" || use === "mention";
    if (named === undefined) {
      if (use !== "write" && granted) return undefined;
      return {
        reason: `it ${changes ? "writes to" : "reads"} a path that is only known at run time`,
        onlyReads: !changes,
        guarded: true,
      };
    }
    const path = physicalPath(named);
    if (changes) {
      isGuarded ??= guardedIn(project, home);
      // A bare word such as HEAD is rarely a path, unless there is such a file.
      const isPath = use === "write" || !named.endsWith("/HEAD") || statOf(path);
      if (isPath && (isGuarded(path) || (isWithin(project, resolve(named)) && isGuarded(resolve(named))))) {
        return { reason: `it may change ${path}, which holds settings or something that runs later`, guarded: true };
      }
    } else if (use === "read" && (isSecret(path, home) || (inside && isWithin(path, home)))) {
      return { reason: `it reads ${path}, where Wakeful keeps credentials`, onlyReads: true, guarded: true };
    }
    const inProject = isWithin(project, path) && (isFree || use === "list");
    const outside = isWithin(project, path) ? "and the home directory is no project" : "outside the project";
    if (use === "mention" || (granted && (mayChange || !changes))) return undefined;
    if (changes) {
      if (
        mayChange &&
        ((inProject && (mode === "edit" || mode === "contained")) || writable.some((rule) => rule.covers(path)))
      )
        return undefined;
      const reason = `it writes to ${path}${inProject ? "" : `, ${outside}`}`;
      return { reason, rule: inProject ? "write(./**)" : pathRule("write", path) };
    }
    if (
      inProject ||
      readable.some((rule) => rule.covers(path)) ||
      (!fileTool && !statOf(path) && !/^\/proc\//.test(named))
    ) {
      return undefined;
    }
    return { reason: `it reads ${path}, ${outside}`, rule: pathRule("read", path), onlyReads: true };
  }

  function needOf(access: Access, granted: boolean, isStored: boolean): Need | undefined {
    return credentialNeed(access, isStored) ?? emptyingNeed(access) ?? accessNeed(access, granted);
  }

  return actions.flatMap((action): Need[] => {
    if (action.kind === "unclear")
      return toolAllowed && !fileTool ? [] : [{ reason: `it cannot be judged: ${action.why}`, guarded: true }];
    if (action.kind === "access") return [needOf(action.access, toolAllowed, false) ?? []].flat();
    const printer = credentialPrinterIn(action.args.map(({ text }) => text));
    // As with a credential file, only a rule that names it will do.
    const namesIt = (words: readonly string[]): boolean => printer?.every((word) => words.includes(word)) ?? false;
    if (printer && !commands.some((words) => namesIt(words) && allowsCommand(words, action.args))) {
      const name = printer.join(" ");
      return [{ reason: `\`${name}\` prints credentials`, rule: `bash(${name} *)`, guarded: true }];
    }
    const granted =
      toolAllowed || action.standing === "implied" || commands.some((words) => allowsCommand(words, action.args));
    // Leave to run a command covers its ordinary operands, so only the others are named beside it.
    const needsLeave = !granted && action.standing === "other";
    const isGit = basename(action.args[0]?.text ?? "") === "git";
    const needs = action.accesses.flatMap((access) => {
      const strays =
        action.isReader &&
        !toolAllowed &&
        access.use === "write" &&
        !isWithin(project, physicalPath(access.path ?? "/"));
      return needOf(access, (granted || needsLeave) && !strays, isGit) ?? [];
    });
    if (!needsLeave) return needs;
    return [{ reason: `it runs \`${oneLine(show(action.args), 120)}\``, rule: commandRule(action.args) }, ...needs];
  });
}
