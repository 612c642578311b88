import { cpSync, mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { PACKAGE } from "./scratch.js";

/** Makes in `folder` an installation that lacks the packages which match, and returns its command line. */
export function copyWithout(pattern, folder) {
  const filter = (path) => !/dist\/(types|web)$/.test(path) && !pattern.test(path.split("/node_modules/")[1] ?? "");
  cpSync(join(PACKAGE, "dist"), join(folder, "dist"), { recursive: true, filter });
  cpSync(join(PACKAGE, "package.json"), join(folder, "package.json"));
  mkdirSync(join(folder, "node_modules"));
  for (const name of readdirSync(join(PACKAGE, "node_modules")).filter((each) => !pattern.test(each)))
    symlinkSync(join(PACKAGE, "node_modules", name), join(folder, "node_modules", name));
  return join(folder, "dist/cli.cjs");
}
