// Node 22 and later use better-sqlite3 13, which ships its binaries. Node 20 needs 12, which downloads or compiles one.
// npm cannot make a dependency depend on Node's version, so 12 is installed from here, and only on Node 20.
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";

const root = join(import.meta.dirname, "..");

function npm(folder, ...args) {
  // The install that runs this passes on its own flags, such as `--global`.
  const flags = ["--global=false", "--location=project", "--prefix", folder, "--no-dry-run"];
  // With Wakeful's git URL in this variable, SQLite would take itself to come from git, and skip its download.
  const env = { JOBS: "max", ...process.env, npm_package_resolved: undefined };
  execFileSync("npm", [...args, ...flags], { stdio: ["ignore", 2, 2], env });
}

if (process.versions.node.startsWith("20.")) {
  // A clone has it among the development dependencies. An installed copy gets it beside the bundles that load it.
  const folder = existsSync(join(root, "src")) ? root : join(root, "dist");
  const sqlite = join(folder, "node_modules/better-sqlite3");
  if (!existsSync(sqlite)) {
    const version = JSON.parse(readFileSync(join(root, "package.json"), "utf8")).devDependencies["better-sqlite3"];
    npm(folder, "install", "--no-save", "--ignore-scripts", "--include=dev", `better-sqlite3@${version}`);
  }
  if (!existsSync(join(sqlite, "build/Release/better_sqlite3.node"))) {
    console.error("Getting SQLite for Node 20. Where it has to be compiled, this takes a few minutes.");
    npm(sqlite, "run", "install");
  }
}
