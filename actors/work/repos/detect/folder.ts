// A committed tree as detection sees it. Nothing here runs or follows anything.

import { posix } from "node:path";
import picomatch from "picomatch";
import { parse as parseToml } from "smol-toml";
import { parse as parseYaml } from "yaml";
import { valueAt } from "#src/lib/objects.ts";
import { type Entry, EXECUTABLE_MODE } from "../../git/blobs.ts";

export type TextOf = (entry: Entry) => string;

const matchers = new Map<string, RegExp>();

function matcherOf(glob: string): RegExp {
  if (!matchers.has(glob)) matchers.set(glob, picomatch.makeRe(glob, { dot: true }));
  return matchers.get(glob) as RegExp;
}

function parse(path: string, text: string): unknown {
  try {
    if (path.endsWith(".json")) return JSON.parse(text);
    return path.endsWith(".toml") ? parseToml(text) : parseYaml(text, { logLevel: "silent", uniqueKeys: false });
  } catch {
    return undefined;
  }
}

export function stringsIn(value: unknown): string[] {
  return [value].flat(Number.POSITIVE_INFINITY).filter((item) => typeof item === "string");
}

/** A directory with all the files below it, by their paths from there. */
export class Folder {
  readonly dir: string;
  readonly #files: Map<string, Entry>;
  readonly #names: string[];
  readonly #textOf: TextOf;

  constructor(dir: string, files: Map<string, Entry>, textOf: TextOf) {
    this.dir = dir;
    this.#files = files;
    this.#names = [...files.keys()].filter((path) => !path.includes("/"));
    this.#textOf = textOf;
  }

  find(glob: string): string[] {
    const matcher = matcherOf(glob);
    return (glob.includes("/") ? [...this.#files.keys()] : this.#names).filter((path) => matcher.test(path));
  }

  isExecutable(path: string): boolean {
    return this.#files.get(path)?.mode === EXECUTABLE_MODE;
  }

  text(path: string): string {
    const entry = this.#files.get(path);
    return entry ? this.#textOf(entry).replaceAll("\r\n", "\n") : "";
  }

  /** A JSON, TOML or YAML file's value at a path of keys. A file that does not parse has none. */
  data(path: string, ...keys: string[]): unknown {
    return valueAt(parse(path, this.text(path)), keys);
  }

  fromTop(path: string): string {
    return posix.join(this.dir, path);
  }

  children(): Folder[] {
    const byName = new Map<string, Map<string, Entry>>();
    for (const [path, entry] of this.#files) {
      const slash = path.indexOf("/");
      if (slash < 0) continue;
      const name = path.slice(0, slash);
      byName.set(name, (byName.get(name) ?? new Map()).set(path.slice(slash + 1), entry));
    }
    return [...byName].map(([name, files]) => new Folder(this.fromTop(name), files, this.#textOf));
  }
}
