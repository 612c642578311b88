import { readFileSync } from "node:fs";
import { Script } from "node:vm";

/** A CommonJS bundle as a script whose value is its module function. */
export function scriptOf(path: string, cachedData?: Buffer): Script {
  const source = `(function (module, require, __dirname, importModule) {${readFileSync(path, "utf8")}\n})`;
  return new Script(source, { filename: path, cachedData });
}
