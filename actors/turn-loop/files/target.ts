// Finds the file that a tool means, and decides whether the caller may reach it at all.
import { type Stats, statSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { getSystemErrorMap } from "node:util";
import { pathMeant } from "#src/domain/files/names.ts";
import { guardedIn, isSecret } from "#src/domain/permissions/places.ts";
import { layoutOf, linkedWorktreeOf, ownTempPath, SEALED_NAMES } from "#src/domain/sandbox/layout.ts";
import { isCredentialFile } from "#src/domain/secrets/credential-files.ts";
import { Refusal } from "#src/lib/errors.ts";
import { entriesOf, isWithin, physicalPath } from "#src/lib/paths.ts";
import type { Caller } from "#src/runtime/protocol/callers.ts";

const MAX_SUGGESTIONS = 3;

export interface Target {
  /** A real path. */
  path: string;
  /** How replies name it. */
  label: string;
  sandboxed: boolean;
  /** Wakeful's. */
  home: string;
  /** It lies in the sandbox's own `/tmp`. */
  inTemp?: boolean;
  /** Places below it that the sandbox hides. */
  hidden?: string[];
}

export function locate(given: string, { cwd, sandbox }: Caller, home: string, use: "read" | "write"): Target {
  const named = pathMeant(cwd, given);
  const path = physicalPath(named);
  const plain = resolve(named);
  const label = isWithin(cwd, plain) ? relative(cwd, plain) || "." : plain;
  const target = { path, label, home, sandboxed: sandbox !== undefined };
  if (isSecret(path, home))
    throw new Refusal(403, `${label} is closed to file tools: it may hold Wakeful's credentials`);
  if (!sandbox) return target;
  if (sandbox.contained && !sandbox.contained.within) {
    const own = ownTempPath(plain, sandbox, home);
    if (own) return { ...target, path: own, inTemp: true };
    // A contained command may have made a link since this call was judged.
    const project = physicalPath(sandbox.writable[0] as string);
    const unlinked = isWithin(cwd, plain) ? join(physicalPath(cwd), relative(cwd, plain)) : plain;
    const needsLeave = (): boolean =>
      !isWithin(project, path) || (use === "write" ? guardedIn(project, home)(path) : isCredentialFile(path));
    if (path !== unlinked && isWithin(project, unlinked) && needsLeave())
      throw new Refusal(403, `${label} leads through a link to ${path}; name that path itself`);
    return target;
  }

  const { writable, temp, personal } = layoutOf(sandbox, home);
  const hiddenIn = (folder: string): string[] => [home, ...personal].filter((place) => isWithin(folder, place));
  const root = writable.find(
    (folder) => isWithin(folder, path) && !hiddenIn(folder).some((place) => isWithin(place, path)),
  );
  if (root) {
    // A worktree's git folder is writable for git's sake alone.
    const isGits = writable.some((folder) => linkedWorktreeOf(folder)?.own === root);
    const isSealed = relative(root, path)
      .split("/")
      .some((name) => SEALED_NAMES.includes(name));
    if (use !== "read" && (isGits || isSealed)) throw new Refusal(403, `${label} is read-only in the sandbox`);
    return { ...target, hidden: hiddenIn(root) };
  }
  const inTemp = physicalPath(join(temp, plain.slice("/tmp".length)));
  const leftFolder = writable.some((folder) => isWithin(folder, plain));
  if (isWithin("/tmp", plain) && isWithin(temp, inTemp) && !leftFolder)
    return { ...target, path: inTemp, inTemp: true };
  throw new Refusal(403, `${label} is outside the sandbox, where file tools reach only ${writable[0]} and /tmp`);
}

/** Looks before opening, since to open a device can have effects of its own. */
export function inspect({ path, label }: Pick<Target, "path" | "label">, wanted: "file" | "file or folder"): Stats {
  const stats = statSync(path);
  if (stats.isFile() || (stats.isDirectory() && wanted !== "file")) return stats;
  if (stats.isDirectory()) throw new Refusal(422, `${label} is a folder; list it with glob`);
  throw new Refusal(422, `${label} is a pipe, socket or device, and not a regular file`);
}

function similarTo(path: string): string {
  const stem = (name: string): string => name.toLowerCase().replace(/(?<=.)\..*/s, "");
  const names = entriesOf(dirname(path)).map(({ name }) => name);
  const similar = names.filter((name) => stem(name) === stem(basename(path))).slice(0, MAX_SUGGESTIONS);
  return similar.length > 0 ? `; did you mean ${similar.join(" or ")}?` : "";
}

/** Words the file system's errors for a model. */
export async function explain<T>({ path, label }: Target, work: () => T | Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    const { code, errno } = error as NodeJS.ErrnoException;
    if (errno === undefined) throw error;
    if (code === "ENOENT") throw new Refusal(404, `${label} does not exist${similarTo(path)}`);
    throw new Refusal(code === "ENOSPC" ? 507 : 422, `${label}: ${getSystemErrorMap().get(errno)?.[1] ?? code}`);
  }
}
