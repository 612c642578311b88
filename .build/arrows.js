// Holds the import rules of docs/architecture.md.
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";

const base = ["src/protocol", "src/lib"];
const actor = [...base, "src/operations", "src/config", "src/actor"];
const door = [...base, "src/operations", "src/config", "src/client"];
/** The keeper stays small: it borrows only these files, which may import nothing of ours but each other. */
const borrowed = [
  "src/lib/lines.ts",
  "src/lib/processes.ts",
  "src/lib/programs.ts",
  "src/lib/stderr-log.ts",
  "src/protocol/callers.ts",
];

/** Each part, and what it may import besides itself. The longest matching path names a file's part. */
const arrows = {
  "src/protocol": [],
  "src/lib": ["src/protocol"],
  "src/operations": ["src/protocol"],
  "src/config": base,
  "src/store": base,
  "src/supervisor": base,
  "src/actor": [...base, "src/operations", "src/config"],
  "src/daemon": [...base, "src/operations", "src/config", "src/store", "src/supervisor", "src/actor"],
  "src/client": door,
  "src/cli": [...door, "src/mcp"],
  "src/mcp": door,
  "src/web": door,
  "actors/turn-loop": actor,
  "actors/event-sources": actor,
  "actors/hooks": actor,
  "actors/work": [...actor, "actors/work/harnesses/driver"],
  "actors/work/harnesses/driver": [...base, "src/client"],
  "actors/pool": base,
  "shell-host": [...actor, "shell-host/wire"],
  "shell-host/wire": borrowed,
  "shell-host/keeper": [...borrowed, "shell-host/wire"],
};

const partOf = (path) =>
  Object.keys(arrows)
    .filter((part) => path.startsWith(`${part}/`))
    .sort((a, b) => b.length - a.length)[0];

process.chdir(join(import.meta.dirname, ".."));
const files = ["src", "actors", "shell-host"]
  .flatMap((folder) => readdirSync(folder, { recursive: true }).map((name) => join(folder, name)))
  .filter((path) => /\.tsx?$/.test(path));

const faults = files.flatMap((file) => {
  const part = partOf(file);
  if (!part) return [`${file} belongs to no part of the architecture`];
  const allowed = borrowed.includes(file) ? borrowed : [part, ...arrows[part]];
  return [...readFileSync(file, "utf8").matchAll(/(?:from|import)\s*\(?"(\.[^"]+)"/g)]
    .map(([, target]) => join(dirname(file), target))
    .filter((target) => !allowed.includes(target) && !allowed.includes(partOf(target)))
    .map((target) => `${file} may not import ${target}`);
});

for (const fault of faults) console.error(fault);
process.exitCode = faults.length > 0 ? 1 : 0;
