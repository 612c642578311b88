import { readFileSync, statSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import ignore, { type Ignore } from "ignore";
import { gitFoldersOf, gitRootOf } from "./git-folders.ts";

const MAX_IGNORE_FILE_BYTES = 1024 * 1024;
/** The library remembers every path that it was asked about, which in a watcher would never end. */
const MAX_REMEMBERED_PATHS = 20_000;

/** The patterns of one ignore file. */
class Patterns {
  readonly text: string;
  #matcher: Ignore | undefined;
  #asked = 0;

  constructor(text: string) {
    this.text = text;
  }

  /** Undefined when no pattern speaks of the path. */
  ignores(path: string): boolean | undefined {
    if (!this.#matcher || ++this.#asked % MAX_REMEMBERED_PATHS === 0) {
      this.#matcher = ignore({ ignoreCase: false, allowRelativePaths: true }).add(this.text);
    }
    const { ignored, unignored } = this.#matcher.test(path);
    return ignored || (unignored ? false : undefined);
  }
}

/** `prefix` leads from the ignore file's folder to the folder at hand. */
interface Layer {
  patterns: Patterns;
  prefix: string;
}

function layersOf(file: string): Layer[] {
  try {
    const stats = statSync(file, { throwIfNoEntry: false });
    if (!stats?.isFile() || stats.size > MAX_IGNORE_FILE_BYTES) return [];
    return [{ patterns: new Patterns(new TextDecoder().decode(readFileSync(file))), prefix: "" }];
  } catch {
    return [];
  }
}

function excludesOf(root: string): Layer[] {
  const folders = gitFoldersOf(root);
  return folders ? layersOf(join(folders.common, "info/exclude")) : [];
}

/** What git would ignore in one folder. Files are read once: after a `.gitignore` changes, make the rules anew. */
export class IgnoreRules {
  readonly directory: string;
  /** Nearest first, since the nearest file that speaks of a path decides. */
  readonly #layers: Layer[];

  private constructor(directory: string, layers: Layer[]) {
    this.directory = directory;
    this.#layers = layers;
  }

  /** The rules inside `directory`, with those of the folders above it in its repository. It need not be in one. */
  static of(path: string): IgnoreRules {
    const directory = resolve(path);
    if ((gitRootOf(directory) ?? directory) !== directory) {
      return IgnoreRules.of(dirname(directory)).enter(relative(dirname(directory), directory));
    }
    return new IgnoreRules(directory, [...layersOf(join(directory, ".gitignore")), ...excludesOf(directory)]);
  }

  /** Whether an entry of this folder is ignored. `.git` always is. */
  ignores(name: string, isDirectory: boolean): boolean {
    if (name === ".git") return true;
    for (const { patterns, prefix } of this.#layers) {
      const ignored = patterns.ignores(isDirectory ? `${prefix}${name}/` : prefix + name);
      if (ignored !== undefined) return ignored;
    }
    return false;
  }

  /**
   * The rules inside a subfolder. A nested repository starts afresh, as does an ignored folder: whoever enters
   * `node_modules` on purpose wants its `dist` folders too.
   * A caller that has listed the subfolder passes the names in it, and spares the look for files that are not there.
   */
  enter(name: string, names?: readonly string[]): IgnoreRules {
    const directory = join(this.directory, name);
    if (names ? names.includes(".git") : gitFoldersOf(directory)) return IgnoreRules.of(directory);
    const inherited = (this.ignores(name, true) ? [] : this.#layers).map(({ patterns, prefix }) => {
      const inside = `${prefix}${name}/`;
      if (!patterns.ignores(inside)) return { patterns, prefix: inside };
      // The library ignores all that lies in an ignored folder, so a nearer file's exception is repeated here.
      return { patterns: new Patterns(`${patterns.text}\n!/${inside.replace(/[\\*?[\]]/g, "\\$&")}`), prefix: inside };
    });
    const own = names?.includes(".gitignore") === false ? [] : layersOf(join(directory, ".gitignore"));
    return new IgnoreRules(directory, [...own, ...inherited]);
  }
}
