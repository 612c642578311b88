// Dev containers' commands are listed and never chosen, because they assume the container.

import { parse } from "jsonc-parser";
import type { Candidate } from "#src/domain/repos/types.ts";
import { isTable, valueAt } from "#src/lib/objects.ts";
import { type Folder, stringsIn } from "./folder.ts";

const FILES = "{.devcontainer.json,.devcontainer/devcontainer.json,.devcontainer/*/devcontainer.json}";
const KEYS = ["onCreateCommand", "updateContentCommand", "postCreateCommand"];

/** A command is a line, a list of words, or a map of either. */
function linesOf(value: unknown): string[] {
  return (isTable(value) ? Object.values(value) : [value])
    .map((command) => stringsIn(command).join(" "))
    .filter(Boolean);
}

export function containerCandidates(top: Folder): Candidate[] {
  return top.find(FILES).flatMap((source) => {
    const config: unknown = parse(top.text(source));
    return KEYS.flatMap((key) => linesOf(valueAt(config, [key]))).map((command) => ({
      kind: "setup",
      command,
      source,
      dir: ".",
    }));
  });
}
