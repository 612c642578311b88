// Asks git what differs from a copy of the project's index. The copy lies in a git folder of our own, so git writes
// nothing to the person's repository and runs none of the programs that its config names.
import { execFile } from "node:child_process";
import { hash } from "node:crypto";
import { copyFile, mkdir, readdir, readFile, rm, stat, utimes, writeFile } from "node:fs/promises";
import { join, relative, resolve } from "node:path";
import { readText } from "#src/lib/files.ts";
import { gitFoldersOf } from "#src/lib/git-folders.ts";
import { isDirectory, physicalPath, statOf } from "#src/lib/paths.ts";
import type { Environment } from "#src/runtime/protocol/callers.ts";
import { LINK_MODE, nameOf, type Path, pathOf, type Version, type Versions } from "./versions.ts";

const TIMEOUT_MS = 10_000;
const MAX_OUTPUT_BYTES = 256 * 1024 * 1024;
const BATCH_BYTES = 16 * 1024 * 1024;
/** So that a batch of small files does not hold up the thread either. */
const MIN_COUNTED_BYTES = 64 * 1024;
/** With more, it pays to have git rule out those whose times alone have changed, and to list the whole index. */
const FEW_PATHS = 200;
const VARIABLES = ["PATH", "HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL"];
const SETTINGS = "fsmonitor = false\nhooksPath = /dev/null\nsplitIndex = false\nignoreStat = false";
const HARMLESS_SETTINGS = /^\s*(filemode|ignorecase|precomposeunicode|symlinks|excludesfile)\s*=.*/gim;
const LFS_POINTER = /^version \S+\noid sha256:([0-9a-f]{64})\nsize (\d+)\n/;
const MAX_POINTER_BYTES = 1024;

export interface IndexEntry {
  blob: string;
  mode: number;
}

/** `allowed` is an exit code that is an answer too. */
export function runGit(args: string[], cwd: string, env: Environment, input?: string, allowed = 0): Promise<Buffer> {
  const options = {
    cwd,
    env,
    encoding: "buffer",
    timeout: TIMEOUT_MS,
    killSignal: "SIGKILL",
    maxBuffer: MAX_OUTPUT_BYTES,
  } as const;
  return new Promise((resolve, reject) => {
    const child = execFile("git", args, options, (error, stdout, stderr) => {
      if (!error || error.code === allowed) resolve(stdout);
      else if (error.killed) reject(new DOMException(`git took over ${TIMEOUT_MS / 1000} s`, "TimeoutError"));
      else reject(new Error(stderr.toString().trim() || error.message));
    });
    child.stdin?.on("error", () => {}).end(input, "latin1");
  });
}

const fieldsOf = (output: Buffer): string[] => output.toString("latin1").split("\0").slice(0, -1);

/** What git needs of an environment. It decides which files are ignored, so a record keeps the one that it began with. */
export const gitEnvironment = (env: Environment): Environment =>
  Object.fromEntries(
    Object.entries({ PATH: process.env.PATH ?? "", ...env }).filter(([name]) => VARIABLES.includes(name)),
  );

/** The copy for one repository: the project's own, or that at `prefix` in it. Paths are from the project's top. */
export class IndexCopy {
  readonly #versions: Versions;
  readonly #folder: string;
  readonly #env: Environment;
  readonly #prefix: Path;
  readonly #top: string;

  constructor(versions: Versions, env: Environment, prefix: Path) {
    this.#versions = versions;
    this.#folder = join(versions.scratch, prefix ? `git-${hash("sha1", prefix)}` : "git");
    this.#env = env;
    this.#prefix = prefix;
    this.#top = resolve(versions.project, nameOf(prefix));
  }

  /** Where the repository keeps its objects. A submodule's outlast its folder. */
  get #common(): string {
    const known = [gitFoldersOf(this.#top)?.common, readText(join(this.#folder, "copy-of"))];
    return known.find((folder) => folder && isDirectory(folder)) ?? this.#folder;
  }

  #git(args: string[], input?: string, allowed?: number): Promise<Buffer> {
    const isThere = !this.#prefix || (isDirectory(this.#top) && physicalPath(this.#top) === this.#top);
    const top = isThere ? this.#top : join(this.#folder, "empty");
    const objects = join(this.#common, "objects");
    const env = { ...this.#env, GIT_DIR: this.#folder, GIT_WORK_TREE: top, GIT_OBJECT_DIRECTORY: objects };
    return runGit(args, top, env, input, allowed);
  }

  readonly #inside = (path: Path): Path => path.slice(this.#prefix.length);

  /** The prefixes of those that are checked out. */
  submodules(): Path[] {
    const file = join(this.#top, ".gitmodules");
    const text = statOf(file)?.isFile() ? (readText(file) ?? "") : "";
    return Array.from(text.matchAll(/^\s*path\s*=\s*"?(.+?)\/?"?\s*$/gm), ([, name]) => `${this.#top}/${name}`)
      .filter((top) => physicalPath(top) === top && gitFoldersOf(top))
      .map((top) => `${pathOf(relative(this.#versions.project, top))}/`);
  }

  /** Takes the copy afresh. */
  async take(): Promise<void> {
    const folders = gitFoldersOf(this.#top);
    if (!folders) throw new Error("the project is no longer a git repository");
    const here = (name: string): string => join(this.#folder, name);
    const theirs = (name: string): Promise<string> => readFile(join(folders.common, name), "utf8").catch(() => "");
    await rm(this.#folder, { recursive: true, force: true });
    await Promise.all(
      ["refs", "info", "objects", "empty"].map((name) => mkdir(here(name), { recursive: true, mode: 0o700 })),
    );
    const [config, exclude, names] = await Promise.all([
      theirs("config"),
      theirs("info/exclude"),
      readdir(folders.own),
    ]);
    const format = /^\s*objectformat\s*=\s*sha256/im.test(config) ? "sha256" : "sha1";
    const core = ["repositoryformatversion = 1", SETTINGS, ...(config.match(HARMLESS_SETTINGS) ?? [])].join("\n");
    const copy = async (name: string): Promise<void> => {
      // Git distrusts the entries that are as new as the index, so the copy must be no newer.
      const seconds = Math.floor((await stat(join(folders.own, name))).mtimeMs / 1000);
      await copyFile(join(folders.own, name), here(name));
      await utimes(here(name), seconds, seconds);
    };
    await Promise.all([
      writeFile(here("copy-of"), folders.common),
      writeFile(here("HEAD"), "ref: refs/heads/none\n"),
      writeFile(here("config"), `[core]\n${core}\n[extensions]\nobjectformat = ${format}\n`),
      writeFile(here("info/exclude"), exclude),
      writeFile(here("info/attributes"), "* -text -filter -ident -working-tree-encoding\n"),
      ...names.filter((name) => name === "index" || name.startsWith("sharedindex.")).map(copy),
    ]);
  }

  async #touched(): Promise<Map<Path, IndexEntry>> {
    const fields = fieldsOf(await this.#git(["diff-files", "--raw", "-z", "--no-renames", "--ignore-submodules"]));
    const touched = new Map<Path, IndexEntry>();
    for (let at = 0; at < fields.length; at += 2) {
      const [mode = "", , blob = ""] = (fields[at] as string).slice(1).split(" ");
      touched.set(this.#prefix + fields[at + 1], {
        blob,
        mode: mode === "120000" ? LINK_MODE : Number.parseInt(mode, 8) & 0o777,
      });
    }
    return touched;
  }

  /** The tracked files that may differ from the index, and the files and repositories that are neither tracked nor ignored. */
  async differences(): Promise<{ touched: Map<Path, IndexEntry>; untracked: Path[]; nested: Path[] }> {
    const [touched, others] = await Promise.all([
      this.#touched(),
      this.#git(["ls-files", "-z", "--others", "--exclude-standard"]),
    ]);
    const paths = fieldsOf(others).map((path) => this.#prefix + path);
    const [untracked, nested] = [
      paths.filter((path) => !path.endsWith("/")),
      paths.filter((path) => path.endsWith("/")),
    ];
    if (touched.size <= FEW_PATHS) return { touched, untracked, nested };
    await this.#git(["update-index", "-q", "--unmerged", "--ignore-submodules", "--refresh"], undefined, 1);
    return { touched: await this.#touched(), untracked, nested };
  }

  async ignored(paths: Path[]): Promise<Path[]> {
    const input = paths.map((path) => `./${this.#inside(path)}\0`).join("");
    const found = await this.#git(["check-ignore", "--no-index", "-z", "--stdin"], input, 1);
    return fieldsOf(found).map((path) => this.#prefix + path.slice("./".length));
  }

  /** How large these files were on the disk. */
  async #sizes(paths: Path[]): Promise<Map<Path, number>> {
    const named = paths.length <= FEW_PATHS && !paths.some((path) => /[^ -~]/.test(path)) ? paths : [];
    const listing = await this.#git([
      "--literal-pathspecs",
      "ls-files",
      "-z",
      "--debug",
      "--",
      ...named.map(this.#inside),
    ]);
    const entries = listing.toString("latin1").matchAll(/([^\0]+)\0[^\0]*?size: (\d+).*\n/g);
    return new Map(Array.from(entries, ([, path, size]) => [this.#prefix + path, Number(size)]));
  }

  /** Records what these files held while they matched the index, from the repository's own objects. */
  async capture(entries: Map<Path, IndexEntry>): Promise<Map<Path, Version>> {
    const found = new Map<Path, Version>();
    const sizes = await this.#sizes([...entries.keys()]);
    const batches: Path[][] = [];
    let room = 0;
    for (const path of entries.keys()) {
      const size = sizes.get(path) ?? 0;
      const unrecorded = this.#versions.whyUnrecorded(path, size);
      found.set(path, { unrecorded: unrecorded ?? "git has no exact copy of what it held" });
      if (unrecorded) continue;
      if (room <= 0) {
        batches.push([]);
        room = BATCH_BYTES;
      }
      batches.at(-1)?.push(path);
      room -= Math.max(size, MIN_COUNTED_BYTES);
    }
    for (const batch of batches) {
      const output = await this.#git(
        ["cat-file", "--batch"],
        batch.map((path) => `${entries.get(path)?.blob}\n`).join(""),
      );
      let at = 0;
      for (const path of batch) {
        const start = output.indexOf("\n", at) + 1;
        const [, type, length] = output.toString("latin1", at, start).split(" ");
        at = type === "blob" ? start + Number(length) + 1 : start;
        const [blob, size] = [output.subarray(start, at - 1), sizes.get(path)];
        const bytes = type === "blob" && (asOnDisk(blob, size) ?? (await this.#fromLfs(blob, size)));
        if (bytes) found.set(path, this.#versions.put(bytes, (entries.get(path) as IndexEntry).mode));
      }
    }
    return found;
  }

  /** The content that a pointer of Git LFS stands for, if that is what was on the disk. */
  async #fromLfs(pointer: Buffer, size: number | undefined): Promise<Buffer | undefined> {
    const [, id, length] = LFS_POINTER.exec(pointer.toString("latin1", 0, MAX_POINTER_BYTES)) ?? [];
    if (!id || Number(length) !== size) return undefined;
    const file = join(this.#common, "lfs/objects", id.slice(0, 2), id.slice(2, 4), id);
    const bytes = statOf(file)?.size === size ? await readFile(file).catch(() => undefined) : undefined;
    return bytes && hash("sha256", bytes) === id ? bytes : undefined;
  }
}

/** The size tells whether git converted the file. Line ends can be put back; a filter's work cannot. */
function asOnDisk(blob: Buffer, size: number | undefined): Buffer | undefined {
  if (blob.length === size) return blob;
  const withReturns = Buffer.from(blob.toString("latin1").replace(/\r?\n/g, "\r\n"), "latin1");
  return withReturns.length === size ? withReturns : undefined;
}
