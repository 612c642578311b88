// npm runs this after `npm ci`, before `npm pack`, and to install from a folder or a git URL.
import { execFileSync } from "node:child_process";
import { existsSync, lstatSync, mkdirSync, realpathSync, unlinkSync } from "node:fs";
import { join } from "node:path";

/**
 * To prepare a git URL for `npm install -g`, npm runs a second install in a temporary clone. That one inherits `-g`: it
 * installs no dependencies, and replaces the global folder with a link to the clone. Returns that link.
 *
 * The first install would be unpacking dependencies into that folder meanwhile. `bundleDependencies` names one small
 * package only to prevent this: npm unpacks a package that has a bundle before all the rest.
 */
function strayLink() {
  const path = join(process.env.npm_config_global_prefix ?? "", "lib/node_modules/wakeful");
  const isLink = process.env._PACOTE_NO_PREPARE_ && lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink();
  return isLink && existsSync(path) && realpathSync(path) === process.cwd() ? path : undefined;
}

const globalFolder = strayLink();
if (globalFolder) {
  unlinkSync(globalFolder);
  mkdirSync(globalFolder);
}
if (!existsSync("node_modules/esbuild")) {
  const here = ["--global=false", "--location=project", "--prefix", process.cwd(), "--no-dry-run"];
  const { npm_config_include: _include, ...env } = process.env;
  execFileSync("npm", ["ci", ...here, "--ignore-scripts", "--include=dev"], { env, stdio: ["ignore", 2, 2] });
}
await import("./bundle.js");
