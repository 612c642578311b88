import { join } from "node:path";

/** Where the keeper and the shell host keep their files. */
export function shellFolders(home: string): Record<"output" | "exits" | "state", string> {
  const under = (name: string): string => join(home, "shell", name);
  return { output: under("output"), exits: under("exits"), state: under("state") };
}
