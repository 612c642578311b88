import { closeSync, constants, mkdirSync, openSync, renameSync, rmSync, type Stats, statSync } from "node:fs";
import { access, type FileHandle, open, rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { assertOpened } from "#src/domain/files/text-files.ts";
import { Refusal } from "#src/lib/errors.ts";
import { idFromRequest } from "#src/lib/ids.ts";
import { copyAttributes } from "#src/lib/os/attributes.ts";
import { descriptorPath } from "#src/lib/os/linux.ts";
import { statOf } from "#src/lib/paths.ts";
import { overwrite } from "./in-place.ts";
import type { Target } from "./target.ts";

const { O_DIRECTORY, O_NOFOLLOW, O_NONBLOCK, O_RDONLY, W_OK } = constants;

/** Opens a folder, making it if need be, so that no symlink swapped in meanwhile can lead a write elsewhere. */
function holdFolder(folder: string, mode: number): number {
  if (!statSync(folder, { throwIfNoEntry: false })) {
    const parent = holdFolder(dirname(folder), mode);
    try {
      mkdirSync(`${descriptorPath(parent)}/${basename(folder)}`, mode);
    } finally {
      closeSync(parent);
    }
  }
  const fd = openSync(folder, O_RDONLY | O_DIRECTORY);
  try {
    assertOpened(fd, folder);
    return fd;
  } catch (error) {
    closeSync(fd);
    throw error;
  }
}

/** Somebody may have saved the file while its new content went to disk. */
function assertUnchanged(path: string, old: Stats | undefined): void {
  const now = statOf(path);
  if (now?.ino !== old?.ino || now?.mtimeMs !== old?.mtimeMs || now?.size !== old?.size) {
    throw new Refusal(409, `${basename(path)} was changed by something else just now, and is left so; read it again`);
  }
}

/** Gives a draft the owner, attributes and mode of the file that it will replace. False if it cannot have them all. */
export async function inherit(draft: FileHandle, path: string | Buffer, old: Stats, mode = old.mode): Promise<boolean> {
  // Only root can give a file away.
  const hasOwner = await draft.chown(old.uid, old.gid).then(
    () => true,
    () => false,
  );
  const source = openSync(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  const hasAttributes = await copyAttributes(source, draft.fd).finally(() => closeSync(source));
  await draft.chmod(mode);
  return hasOwner && hasAttributes;
}

/** Where a file's new content is written first. The name follows from the file's, so that a crash leaves no stray. */
export const draftOf = (path: string): string =>
  join(dirname(path), `.wakeful-${idFromRequest(basename(path), 8)}.tmp`);

/** A crash or a full disk leaves the old content or the new. With `onlyAlike`, false if more than that would differ. */
async function replace(
  path: string,
  bytes: Buffer,
  old: Stats | undefined,
  umask: number,
  onlyAlike: boolean,
): Promise<boolean> {
  const draft = draftOf(path);
  rmSync(draft, { force: true });
  const file = await open(draft, "wx", old ? 0o600 : 0o666 & ~umask);
  let isPlaced = false;
  try {
    await file.writeFile(bytes);
    if (old && !(await inherit(file, path, old)) && onlyAlike) return false;
    await file.sync();
    assertUnchanged(path, old);
    renameSync(draft, path);
    isPlaced = true;
    return true;
  } finally {
    if (!isPlaced) await rm(draft, { force: true });
    await file.close();
  }
}

export async function save(
  { path, sandboxed, home }: Target,
  bytes: Buffer,
  old: Stats | undefined,
  umask = 0,
): Promise<void> {
  const mode = 0o777 & ~umask;
  const held = sandboxed ? holdFolder(dirname(path), mode) : undefined;
  try {
    if (held === undefined && !old) mkdirSync(dirname(path), { recursive: true, mode });
    const file = held === undefined ? path : `${descriptorPath(held)}/${basename(path)}`;
    if (old) await access(file, W_OK);
    // A file's further names would part from a new one. In a sandbox they should, since they may lie outside.
    const isLinked = old && old.nlink > 1 && !sandboxed;
    if (isLinked || !(await replace(file, bytes, old, umask, !sandboxed)))
      await overwrite(home, file, bytes, () => assertUnchanged(file, old));
  } finally {
    if (held !== undefined) closeSync(held);
  }
}
