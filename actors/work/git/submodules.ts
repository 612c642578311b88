// The submodules in a worktree, and a store for their commits that outlives it.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { gitFoldersOf } from "#src/lib/git-folders.ts";
import { entriesOf, isWithin, physicalPath } from "#src/lib/paths.ts";
import { SUBMODULE_MODE } from "./blobs.ts";
import { entryFinder } from "./by-products.ts";
import { adminDirectory, baseRef, type Checkout, commonDirectory, worktreeGit } from "./checkout.ts";
import { repoTurns } from "./repository.ts";
import { Git, GitError, QUIET_FETCH } from "./run.ts";
import { type RawName, rawFields, readable, type Status, statusOf } from "./status.ts";

const LOCAL_ONLY = { GIT_ALLOW_PROTOCOL: "file" };

/** A worktree or one of its submodules, as it is now. */
export interface WorkTree {
  git: Git;
  gitDirectory: string;
  status: Status;
  /** The entries of the checkout's `byProducts` that cover a file in it. */
  byProducts: string[];
  /** Where it stood at the item's base, if it was there. */
  base: string | undefined;
  /** Those that are checked out, by their path in this one. */
  submodules: Map<RawName, WorkTree>;
  /** Whether it or a submodule has uncommitted changes. */
  dirty: boolean;
}

/** A worker can write a submodule's git folder, so that must lead nowhere else, and its filters are turned off. */
async function enter(checkout: Checkout, path: string): Promise<Pick<WorkTree, "git" | "gitDirectory">> {
  const folders = gitFoldersOf(path);
  const isOurs = (folder: string): boolean =>
    [checkout.path, adminDirectory(checkout)].some((own) => isWithin(physicalPath(own), physicalPath(folder)));
  if (!folders || ![path, folders.own, folders.common].every(isOurs)) {
    throw new GitError(
      `the submodule ${path} keeps its git data outside the worktree; check it out afresh, then retry`,
    );
  }
  const link = readdirSync(folders.common, { recursive: true, withFileTypes: true }).find(
    (entry) => entry.isSymbolicLink() && !entry.parentPath.endsWith("/hooks"),
  );
  if (link) throw new GitError(`${join(link.parentPath, link.name)} is a symbolic link; remove it, then retry`);

  const pinned = { GIT_DIR: folders.own, GIT_WORK_TREE: path, GIT_ALLOW_PROTOCOL: "none" };
  const listing = ["config", "-z", "--show-scope", "--name-only", "--get-regexp", "^filter\\."];
  const listed = (await new Git(path, checkout.env, pinned).ask(listing)) ?? "";
  const keys = [...listed.matchAll(/(?:local|worktree)\0([^\0]+)\0/g)].map(([, key]) => key as string);
  const emptied = keys.flatMap((key, index) => [
    [`GIT_CONFIG_KEY_${index}`, key],
    [`GIT_CONFIG_VALUE_${index}`, ""],
  ]);
  const settings = keys.length > 0 && { GIT_CONFIG_COUNT: `${keys.length}`, ...Object.fromEntries(emptied) };
  return { git: new Git(path, checkout.env, { ...pinned, ...settings }), gitDirectory: folders.own };
}

/** An index has each entry's mode as four bytes. Looking for a submodule's spares most repositories a run of git. */
function mayHaveSubmodules(gitDirectory: string): boolean {
  const names = entriesOf(gitDirectory).map(({ name }) => name);
  if (!names.includes("index") || names.some((name) => name.startsWith("sharedindex."))) return true;
  return readFileSync(join(gitDirectory, "index")).includes("0000e000", 0, "hex");
}

async function read(checkout: Checkout, tree: Pick<WorkTree, "git" | "gitDirectory" | "base">): Promise<WorkTree> {
  const { git, base } = tree;
  const [find, folder] = [entryFinder(checkout.byProducts), relative(checkout.path, git.directory)];
  const entryOf = (name: RawName): string | undefined => find(join(folder, readable(name)));
  const [status, entries] = await Promise.all([
    statusOf(git, {}, entryOf),
    mayHaveSubmodules(tree.gitDirectory) ? rawFields(git, ["ls-files", "-z", "--stage"]) : [],
  ]);
  const submodules = new Map<RawName, WorkTree>();
  for (const entry of entries.filter((each) => each.startsWith(SUBMODULE_MODE))) {
    const name = entry.slice(entry.indexOf("\t") + 1);
    const path = join(git.directory, readable(name));
    if (existsSync(join(path, ".git"))) {
      const was = base && (await git.ask(["rev-parse", "--quiet", "--verify", `${base}:${readable(name)}`]));
      const submodule = await read(checkout, { ...(await enter(checkout, path)), base: was });
      const recorded = entry.split(" ")[1] as string;
      // The branch was rebased or merged, and the submodule stayed behind. Committing it would undo the base's update.
      if (submodule.status.head !== recorded && !(await submodule.git.commitOf(recorded))) {
        throw new GitError(`the submodule ${path} lacks its commit ${recorded}; run git submodule update, then retry`);
      }
      submodules.set(name, submodule);
    } else if (!status.modified.includes(name) && entriesOf(path).length > 0) {
      const advice = "check it out with git submodule update --init, or make it a plain folder with git rm --cached";
      throw new GitError(`git cannot see the files in ${path}, a submodule that is not checked out; ${advice}`);
    }
  }
  const dirty = status.dirty || [...submodules.values()].some((submodule) => submodule.dirty);
  const byProducts = [...new Set([...status.leftOut].map(entryOf))] as string[];
  return { ...tree, status, byProducts, submodules, dirty };
}

export function readWorkTree(checkout: Checkout): Promise<WorkTree> {
  // Something made the folder again after it was deleted. Committing that would delete every other file.
  if (!existsSync(join(checkout.path, ".git"))) {
    throw new GitError(`${checkout.path} is no longer a git worktree; move away what is left of it, then retry`);
  }
  const gitDirectory = adminDirectory(checkout);
  return read(checkout, { git: worktreeGit(checkout), gitDirectory, base: baseRef(checkout) });
}

export function submodulesBelow({ submodules }: WorkTree): WorkTree[] {
  return [...submodules.values()].flatMap((submodule) => [submodule, ...submodulesBelow(submodule)]);
}

async function isUnpushed({ git, base }: WorkTree, commit: string): Promise<boolean> {
  return commit !== base && Boolean(await git.text(["rev-list", "-1", commit, "--not", "--remotes", "--"]));
}

/** The paths of the submodules that the item moved to a commit which no remote has. */
export async function unpushedSubmodules(checkout: Checkout): Promise<string[]> {
  const paths: string[] = [];
  for (const submodule of submodulesBelow(await readWorkTree(checkout))) {
    if (await isUnpushed(submodule, submodule.status.head)) paths.push(submodule.git.directory);
  }
  return paths;
}

/** A bare repository beside the repo's own data. Nothing is ever removed from it. */
export function storeOf(checkout: Checkout): string {
  return join(commonDirectory(checkout), "wakeful/submodules.git");
}

export const keptRef = (commit: string): string => `refs/kept/${commit}`;

/** Copies a commit of a submodule to the store, unless a remote has it. Resolves to whether it is there. */
export async function keepCommit(checkout: Checkout, submodule: WorkTree, commit: string): Promise<boolean> {
  const { git, gitDirectory, base } = submodule;
  if (!(await isUnpushed(submodule, commit))) return false;
  const store = storeOf(checkout);
  const fetch = [...QUIET_FETCH, "--update-shallow", gitDirectory, `${commit}:${keptRef(commit)}`];
  // The diff needs the other side too.
  if (base && (await git.commitOf(base))) fetch.push(`${base}:refs/bases/${base}`);
  await repoTurns.take(store, async () => {
    const format = `--object-format=${commit.length > 40 ? "sha256" : "sha1"}`;
    if (!existsSync(join(store, "objects"))) await new Git("/").run(["init", "--quiet", "--bare", format, store]);
    await new Git(store, checkout.env, { ...LOCAL_ONLY, GIT_DIR: store }).run(fetch);
  });
  return true;
}

/** Lets `git submodule update` find a kept commit in the person's checkout, once the branch is merged there. */
export async function offerCommit(checkout: Checkout, submodule: WorkTree, commit: string): Promise<void> {
  const theirs = join(checkout.repo, relative(checkout.path, submodule.git.directory));
  if (!gitFoldersOf(theirs)) return;
  const refspec = `+${keptRef(commit)}:refs/${checkout.branch}`;
  await new Git(theirs, checkout.env, LOCAL_ONLY).attempt([...QUIET_FETCH, storeOf(checkout), refspec]);
}

/**
 * Checks out the submodules that moved since `before`. Left behind, they would be committed as moving back. It fetches
 * nothing, because a worker can write the config that says where from.
 */
export async function followSubmodules(checkout: Checkout, before: string): Promise<void> {
  const git = worktreeGit(checkout);
  const fields = await git.fields(["diff-tree", "-r", "-z", "--no-renames", before, "HEAD", "--"]);
  for (let index = 0; index < fields.length; index += 2) {
    const [, mode, , commit = ""] = (fields[index] as string).split(" ");
    const path = join(checkout.path, fields[index + 1] as string);
    if (mode !== SUBMODULE_MODE || !existsSync(join(path, ".git"))) continue;
    await (await enter(checkout, path)).git.attempt([
      "checkout",
      "--quiet",
      "--detach",
      "--no-overwrite-ignore",
      commit,
    ]);
  }
}
