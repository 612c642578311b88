// Holds the import rules of docs/architecture.md.
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";

/** These list or wire up the subjects. No other file of `src/runtime` knows one. */
const REGISTRIES = [
  "src/runtime/config/schema.ts",
  "src/runtime/daemon/core.ts",
  "src/runtime/daemon/daemon.ts",
  "src/runtime/daemon/handlers.ts",
  "src/runtime/operations/index.ts",
  "src/runtime/protocol/event-types.ts",
  "src/runtime/protocol/jobs.ts",
  "src/runtime/protocol/store.ts",
  "src/runtime/store/domains.ts",
];

/** All that the keeper loads besides its own files, so that it stays small. */
const KEEPER_MAY_LOAD =
  /^(shell-host\/(keeper|wire)\/|src\/(lib|domain\/secrets\/search)\/|src\/runtime\/protocol\/callers\.ts$)/;

/** Only the daemon's main thread opens the database and listens. */
const MAIN_THREAD_ONLY =
  /^src\/(runtime\/(store|daemon|supervisor)|domain\/[^/]+\/(store|daemon)|doors\/(http|socket))\//;

const actorOf = (file) => /^(shell-host|actors\/[^/]+)\//.exec(file)?.[1];
const layerOf = (file) => (actorOf(file) ? "actor" : file.split("/")[1]);

const MAY_IMPORT = {
  lib: ["lib"],
  runtime: ["lib", "runtime"],
  domain: ["lib", "runtime", "domain"],
  doors: ["lib", "runtime", "domain", "doors"],
  actor: ["lib", "runtime", "domain"],
};

function mayImport(file, target) {
  if (actorOf(target)) return actorOf(target) === actorOf(file);
  if (REGISTRIES.includes(file)) return true;
  // The driver of an outside agent is a process of its own, and a client like any other.
  if (file.startsWith("actors/work/harnesses/driver/") && target.startsWith("src/doors/client/")) return true;
  return MAY_IMPORT[layerOf(file)]?.includes(layerOf(target));
}

function importsOf(file) {
  const found = readFileSync(file, "utf8").matchAll(
    /^(?:import|export) (type )?[^;]*?from "([.#].*)"|import\("([.#].*?)"/gm,
  );
  return [...found].map(([, isType, early, late]) => {
    const name = early ?? late;
    return {
      target: name.startsWith("#") ? name.slice(1) : join(dirname(file), name),
      isValue: !isType,
      isLate: Boolean(late),
    };
  });
}

process.chdir(join(import.meta.dirname, ".."));
const imports = new Map(
  ["src", "actors", "shell-host"]
    .flatMap((folder) => readdirSync(folder, { recursive: true }).map((name) => join(folder, name)))
    .filter((path) => /\.tsx?$/.test(path))
    .map((file) => [file, importsOf(file)]),
);

const faults = [];
for (const [file, targets] of imports) {
  for (const { target, isValue } of targets) {
    if (!mayImport(file, target)) faults.push(`${file} may not import ${target}`);
    if (!isValue) continue;
    if (MAIN_THREAD_ONLY.test(target) && !MAIN_THREAD_ONLY.test(file)) {
      faults.push(`${file} may not load ${target}, which is for the main thread`);
    }
    if (/^shell-host\/(keeper|wire)\//.test(file) && !KEEPER_MAY_LOAD.test(target)) {
      faults.push(`${file} may not load ${target} into the keeper`);
    }
  }
}

const visited = new Set();
function findCircles(file, path) {
  if (path.includes(file)) faults.push(`circle of imports: ${[...path.slice(path.indexOf(file)), file].join(" > ")}`);
  if (visited.has(file)) return;
  visited.add(file);
  for (const { target, isValue } of imports.get(file) ?? []) if (isValue) findCircles(target, [...path, file]);
}
for (const file of imports.keys()) findCircles(file, []);

// These start with every daemon, and zod would add to its start and its memory.
for (const actor of ["shell-host/main.ts", "actors/turn-loop/main.ts", "actors/event-sources/main.ts"]) {
  const loaded = new Set([actor]);
  for (const file of loaded) {
    if (/^import (?!type).* from "zod"/m.test(readFileSync(file, "utf8")))
      faults.push(`${actor} loads zod, by ${file}`);
    for (const { target, isValue, isLate } of imports.get(file) ?? [])
      if (isValue && !isLate && imports.has(target)) loaded.add(target);
  }
}

for (const fault of faults) console.error(fault);
process.exitCode = faults.length > 0 ? 1 : 0;
