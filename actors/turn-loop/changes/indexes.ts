// The indexes of a project and of the repositories inside it, as one.
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { readText } from "#src/lib/files.ts";
import type { Environment } from "#src/runtime/protocol/callers.ts";
import { IndexCopy, type IndexEntry } from "./index-copy.ts";
import type { Path, Version, Versions } from "./versions.ts";

/** Each costs a look two runs of git. */
const MAX_INNER = 32;

export interface Differences {
  /** The tracked files that may differ from their index. */
  touched: Map<Path, IndexEntry>;
  /** The files that are neither tracked nor ignored. */
  untracked: Path[];
}

const joined = (parts: Differences[]): Differences => ({
  touched: new Map(parts.flatMap(({ touched }) => [...touched])),
  untracked: parts.flatMap(({ untracked }) => untracked),
});

export class Indexes {
  readonly #versions: Versions;
  readonly #env: Environment;
  readonly #list: string;
  /** Of each inner repository, as `folder/`. Outer ones come first. */
  #prefixes: Path[];

  constructor(versions: Versions, env: Environment) {
    this.#versions = versions;
    this.#env = env;
    this.#list = join(versions.scratch, "inner.json");
    // After a power cut it may be empty.
    this.#prefixes = JSON.parse(readText(this.#list) || "[]");
  }

  #copy(prefix: Path): IndexCopy {
    return new IndexCopy(this.#versions, this.#env, prefix);
  }

  /** Copies the indexes afresh, and says what differs from them. */
  async take(): Promise<Differences> {
    const prefixes = new Set<Path>();
    const takeFrom = async (prefix: Path): Promise<Differences[]> => {
      const copy = this.#copy(prefix);
      await copy.take();
      const own = copy.differences();
      const submodules = copy.submodules().map(takeInner);
      const found = await own.finally(() => Promise.all(submodules));
      return [found, ...(await Promise.all([...submodules, ...found.nested.map(takeInner)])).flat()];
    };
    const takeInner = async (prefix: Path): Promise<Differences[]> => {
      if (prefixes.has(prefix) || prefixes.size >= MAX_INNER || this.#versions.isForeign(prefix)) return [];
      prefixes.add(prefix);
      // A broken one must not cost the project its record.
      return takeFrom(prefix).catch(() => {
        prefixes.delete(prefix);
        return [];
      });
    };
    const parts = await takeFrom("");
    if (String([...prefixes]) !== String(this.#prefixes)) await writeFile(this.#list, JSON.stringify([...prefixes]));
    this.#prefixes = [...prefixes];
    return joined(parts);
  }

  async differences(): Promise<Differences> {
    return joined(await Promise.all(["", ...this.#prefixes].map((prefix) => this.#copy(prefix).differences())));
  }

  /** Asks each repository about those of the paths that are its own. */
  #each<Result>(paths: Iterable<Path>, ask: (copy: IndexCopy, own: Path[]) => Promise<Result>): Promise<Result[]> {
    const groups = new Map<Path, Path[]>();
    for (const path of paths) {
      const owner = this.#prefixes.findLast((prefix) => path.startsWith(prefix)) ?? "";
      if (!groups.get(owner)?.push(path)) groups.set(owner, [path]);
    }
    return Promise.all(Array.from(groups, ([prefix, own]) => ask(this.#copy(prefix), own)));
  }

  async ignored(paths: Path[]): Promise<Path[]> {
    return (await this.#each(paths, (copy, own) => copy.ignored(own))).flat();
  }

  /** Records what these files held while they matched their index. */
  async capture(entries: Map<Path, IndexEntry>): Promise<Map<Path, Version>> {
    const entriesOf = (own: Path[]) => new Map(own.map((path) => [path, entries.get(path) as IndexEntry]));
    const parts = await this.#each(entries.keys(), (copy, own) => copy.capture(entriesOf(own)));
    return new Map(parts.flatMap((part) => [...part]));
  }
}
