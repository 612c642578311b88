import { accessSync, constants, statSync } from "node:fs";
import { isAbsolute, resolve } from "node:path";

/** The folders of our own PATH. A relative one would depend on where we stand, and is left out. */
export function pathFolders(): string[] {
  return (process.env.PATH ?? "").split(":").filter(isAbsolute);
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

export function findProgram(name: string, folders = pathFolders()): string | undefined {
  return folders.map((folder) => resolve(folder, name)).find(isProgram);
}
