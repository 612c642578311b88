import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { redact, secretsInVariables } from "#src/domain/secrets/masking.ts";
import { BoundedMap } from "#src/lib/bounded-map.ts";
import type { Environment } from "#src/runtime/protocol/callers.ts";
import { withoutKeys } from "./keys.ts";
import { runProgram } from "./program.ts";

const TIMEOUT_MS = 10 * 60_000;
const MAX_REMEMBERED = 1000;
const MAX_OUTPUT_BYTES = 64 * 1024 * 1024;

/** Settings that would run a program, prompt, linger or change what git prints. */
const SETTINGS = {
  "core.hooksPath": "/dev/null",
  "core.fsmonitor": "false",
  "core.quotePath": "false",
  "core.safecrlf": "false",
  "color.ui": "false",
  "diff.suppressBlankEmpty": "false",
  "commit.gpgSign": "false",
  "push.gpgSign": "false",
  "submodule.recurse": "false",
  "gc.auto": "0",
  "maintenance.auto": "false",
};

const UNATTENDED: Environment = {
  LC_ALL: "C",
  GIT_EDITOR: "true",
  GIT_SEQUENCE_EDITOR: "true",
  GIT_TERMINAL_PROMPT: "0",
  GIT_ASKPASS: "",
  SSH_ASKPASS_REQUIRE: "never",
  GCM_INTERACTIVE: "never",
  GIT_OPTIONAL_LOCKS: "0",
  GIT_LITERAL_PATHSPECS: "1",
};

/** A caller inside a git hook has these set, and they would point us at its repository, index or dates. */
const REDIRECTING =
  /^GIT_(DIR|WORK_TREE|COMMON_DIR|INDEX_FILE|OBJECT_DIRECTORY|NAMESPACE|PREFIX|DIFF_OPTS|\w+_PATHSPECS|\w+_DATE)$/;

/** Fetches what is named, and nothing else. */
export const QUIET_FETCH = ["fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules"];

const OBJECT_ID = /^[0-9a-f]{40,64}$/;
/** What is true of objects, by their ids, never changes. */
const knownAncestors = new BoundedMap<string, true>(MAX_REMEMBERED);
const knownTrees = new BoundedMap<string, string>(MAX_REMEMBERED);

export class GitError extends Error {
  override readonly name = "GitError";
}

export interface GitOptions {
  input?: string | Buffer;
  env?: Environment;
  settings?: Record<string, string>;
  timeoutMs?: number;
  /** Output past this is dropped and `cut` is set. Without it, too much output is an error. */
  keepBytes?: number;
  onSpawn?(pid: number): void;
}

export interface GitResult {
  ok: boolean;
  code: number | undefined;
  bytes: Buffer;
  cut: boolean;
  /** Why it failed, in git's words where it said any. */
  complaint: string;
}

/** Runs git in one directory, with nobody there to answer it. */
export class Git {
  readonly directory: string;
  readonly #env: NodeJS.ProcessEnv;

  constructor(directory: string, env: NodeJS.ProcessEnv = process.env, pinned: Environment = {}) {
    this.directory = directory;
    const inherited = Object.entries(env).filter(([name]) => !REDIRECTING.test(name));
    this.#env = { ...Object.fromEntries(inherited), ...UNATTENDED, ...pinned };
  }

  /** The same, in another directory. */
  in(directory: string): Git {
    return new Git(directory, this.#env);
  }

  async attempt(args: string[], options: GitOptions = {}): Promise<GitResult> {
    const settings = Object.entries({ ...SETTINGS, ...options.settings });
    const flags = ["-C", this.directory, ...settings.flatMap(([key, value]) => ["-c", `${key}=${value}`])];
    const { code, stdout, stderr, fault } = await runProgram("git", [...flags, ...args], {
      cwd: "/",
      env: { ...(await withoutKeys(this.#env, this.directory)), ...options.env },
      input: options.input,
      timeoutMs: options.timeoutMs ?? TIMEOUT_MS,
      maxBytes: options.keepBytes ?? MAX_OUTPUT_BYTES,
      onSpawn: options.onSpawn,
    });
    const cut = fault === "printed too much" && options.keepBytes !== undefined;
    const said = fault ? `it ${fault}` : stderr && redact(stderr, secretsInVariables(this.#env));
    const complaint = `git ${args[0]} failed in ${this.directory}: ${said || (code ? `exit code ${code}` : "it was killed")}`;
    return { ok: code === 0 || cut, code, bytes: stdout, cut, complaint };
  }

  async run(args: string[], options?: GitOptions): Promise<GitResult> {
    const result = await this.attempt(args, options);
    if (!result.ok) throw new GitError(result.complaint);
    return result;
  }

  /** The output without its last line break. */
  async text(args: string[], options?: GitOptions): Promise<string> {
    return textOf(await this.run(args, options));
  }

  /** The output, or undefined where git answers by failing. A git that cannot be run at all is still an error. */
  async ask(args: string[], options?: GitOptions): Promise<string | undefined> {
    const result = await this.attempt(args, options);
    if (result.code === undefined) throw new GitError(result.complaint);
    return result.ok ? textOf(result) : undefined;
  }

  /** The fields of a command run with `-z`. */
  async fields(args: string[], options?: GitOptions): Promise<string[]> {
    return fieldsOf(await this.run(args, options));
  }

  commitOf(revision: string): Promise<string | undefined> {
    return this.ask(["rev-parse", "--quiet", "--verify", "--end-of-options", `${revision}^{commit}`]);
  }

  async isAncestor(older: string, newer: string): Promise<boolean> {
    const key = `${this.directory} ${older} ${newer}`;
    if (older === newer || knownAncestors.get(key)) return true;
    if ((await this.ask(["merge-base", "--is-ancestor", older, newer])) === undefined) return false;
    if (OBJECT_ID.test(older) && OBJECT_ID.test(newer)) knownAncestors.set(key, true);
    return true;
  }

  async treeOf(id: string): Promise<string> {
    const tree = knownTrees.get(id) ?? (await this.text(["rev-parse", `${id}^{tree}`]));
    if (OBJECT_ID.test(id)) knownTrees.set(id, tree);
    return tree;
  }

  /** Merges two commits without a work tree. Where they conflict, the tree is of no use. */
  async mergeTree(ours: string, theirs: string): Promise<{ tree: string; conflicts?: string[] }> {
    const merged = await this.attempt([
      "merge-tree",
      "--write-tree",
      "--name-only",
      "--no-messages",
      "-z",
      ours,
      theirs,
    ]);
    const [tree, ...conflicts] = fieldsOf(merged);
    if (!tree) throw new GitError(merged.complaint);
    return merged.ok ? { tree } : { tree, conflicts };
  }
}

/** Runs `work` with the variable that points git at an index of its own. */
export async function withScratchIndex<Result>(
  work: (env: { GIT_INDEX_FILE: string }) => Promise<Result>,
): Promise<Result> {
  const folder = await mkdtemp(join(tmpdir(), "wakeful-index-"));
  try {
    return await work({ GIT_INDEX_FILE: join(folder, "index") });
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

function textOf({ bytes }: GitResult): string {
  return bytes.toString().replace(/\n$/, "");
}

function fieldsOf({ bytes }: GitResult): string[] {
  return bytes.toString().split("\0").slice(0, -1);
}
