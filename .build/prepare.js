// npm runs this after `npm ci`, before `npm pack`, and to install from a folder or a git URL.
import { execFileSync } from "node:child_process";
import { copyFileSync, existsSync, lstatSync, mkdirSync, realpathSync, unlinkSync } from "node:fs";
import { join } from "node:path";

function install(folder, kinds) {
  const args = [
    "ci",
    "--global=false",
    "--location=project",
    "--prefix",
    folder,
    "--no-dry-run",
    "--ignore-scripts",
    kinds,
  ];
  const { npm_config_include: _include, ...env } = process.env;
  execFileSync("npm", args, { cwd: folder, env, stdio: ["ignore", 2, 2] });
}

/**
 * To prepare a git URL for `npm install -g`, npm runs a second install in a temporary clone. That one inherits `-g`: it
 * installs no dependencies, and replaces the half-made global folder with a link to the clone. Returns that link.
 */
function strayLink() {
  const path = join(process.env.npm_config_global_prefix ?? "", "lib/node_modules/wakeful");
  const isLink = process.env._PACOTE_NO_PREPARE_ && lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink();
  return isLink && existsSync(path) && realpathSync(path) === process.cwd() ? path : undefined;
}

const globalFolder = strayLink();
if (globalFolder) {
  unlinkSync(globalFolder);
  mkdirSync(globalFolder, { recursive: true });
  install(process.cwd(), "--include=dev");
  for (const file of ["package.json", "package-lock.json"]) copyFileSync(file, join(globalFolder, file));
  install(globalFolder, "--omit=dev");
} else if (!existsSync("node_modules/esbuild")) {
  install(process.cwd(), "--include=dev");
}
await import("./bundle.js");
