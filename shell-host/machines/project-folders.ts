// The name of each project's folder on other machines. Two projects called `code` must not share files and results.
import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { readText, writePrivately } from "#src/lib/files.ts";

/** A project that is no longer where it was gives up its name, so one that has moved finds its results again. */
export function folderNameOf(home: string, project: string): string {
  const path = join(home, "shell", "project-folders.json");
  const owners = new Map<string, string>(JSON.parse(readText(path) ?? "[]"));
  for (const [name, owner] of owners) if (owner === project) return name;
  for (let count = 1; ; count++) {
    const name = basename(project) + (count > 1 ? `-${count}` : "");
    if (existsSync(owners.get(name) ?? "")) continue;
    writePrivately(path, JSON.stringify([...owners.set(name, project)]));
    return name;
  }
}
