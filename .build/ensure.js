// Installs and builds whatever is missing or stale, so that every npm script works on a fresh clone.
import { execFileSync } from "node:child_process";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";

process.chdir(join(import.meta.dirname, ".."));

const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
// Progress goes to stderr: stdout belongs to the command that follows.
const run = (file, ...args) => execFileSync(file, args, { stdio: ["ignore", 2, 2] });

// An install on Node 20 leaves out the SQLite of later versions.
const isForOlderNode = !process.versions.node.startsWith("20.") && !changedAt("node_modules/better-sqlite3-13");
if (isForOlderNode || changedAt("node_modules/.package-lock.json") < changedAt("package-lock.json")) {
  console.error("Installing dependencies.");
  run("npm", "ci", "--include=dev", "--include=optional", "--ignore-scripts");
}
await import("./sqlite.js");

const sources = ["src", "actors", "shell-host", ".build"].flatMap((folder) =>
  readdirSync(folder, { recursive: true }).map((name) => join(folder, name)),
);
if (Math.max(...[...sources, "package.json"].map(changedAt)) > changedAt("dist/build-id")) {
  run(process.execPath, ".build/bundle.js");
}
