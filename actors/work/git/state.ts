// Reads of a worktree. None of them takes a lock that a worker's own git could trip over.
import { copyFile, stat, utimes } from "node:fs/promises";
import { join } from "node:path";
import { SUBMODULE_MODE } from "./blobs.ts";
import { branchRef, type Checkout } from "./checkout.ts";
import { expandSubmodules } from "./expand.ts";
import { OUR_IDENTITY } from "./identity.ts";
import { withScratchIndex } from "./run.ts";
import { NO_COMMIT, readable, stage, updateIndex } from "./status.ts";
import { keepCommit, readWorkTree, type WorkTree } from "./submodules.ts";

/** With this, the same files always give the same commit. */
const TIMELESS = { ...OUR_IDENTITY, GIT_AUTHOR_DATE: "@0 +0000", GIT_COMMITTER_DATE: "@0 +0000" };

export interface State {
  head: string;
  dirty: boolean;
  /** On its branch, with nothing to commit and no submodule to look after. */
  settled: boolean;
  /** The files as they are now, untracked ones included. It is the head itself where nothing is uncommitted. */
  tree: string;
  untracked: string[];
  /** Changes with any commit, and with any change to a file that is not ignored. */
  fingerprint: string;
}

/** Leaves every index and branch alone. */
async function snapshot(
  checkout: Checkout,
  { git, gitDirectory, status, submodules, dirty }: WorkTree,
): Promise<string> {
  const links: string[] = [];
  for (const [name, submodule] of submodules) {
    const files = await snapshot(checkout, submodule);
    const args = ["commit-tree", "-p", submodule.status.head, "-m", "Uncommitted changes", files];
    const commit = submodule.dirty ? await submodule.git.text(args, { env: TIMELESS }) : files;
    await keepCommit(checkout, submodule, commit);
    links.push(`${SUBMODULE_MODE} ${commit}\t${name}`);
  }
  if (!dirty) return status.head;
  return withScratchIndex(async (env) => {
    const index = join(gitDirectory, "index");
    // Git goes by the index's own time to tell which files may have changed unseen.
    const { atime, mtime } = await stat(index);
    await copyFile(index, env.GIT_INDEX_FILE);
    await utimes(env.GIT_INDEX_FILE, atime, mtime);
    await stage(git, status, { env });
    await updateIndex(git, ["--index-info"], links, { env });
    return git.text(["write-tree"], { env });
  });
}

export async function stateOf(checkout: Checkout): Promise<State> {
  const workTree = await readWorkTree(checkout);
  const { status, dirty } = workTree;
  const { head } = status;
  const tree = await snapshot(checkout, workTree);
  return {
    head,
    dirty,
    settled: !dirty && head !== NO_COMMIT && status.branch === checkout.branch && workTree.submodules.size === 0,
    tree,
    untracked: status.untracked.map(readable),
    fingerprint: dirty ? `${head}+${tree}` : head,
  };
}

/** The paths that differ between two commits or trees. A renamed file counts under both names. */
export async function changedFiles(checkout: Checkout, from: string, to = branchRef(checkout)): Promise<string[]> {
  const { git, span } = await expandSubmodules(checkout, { from, to });
  return git.fields(["diff-tree", "-r", "-z", "--name-only", "--no-renames", span.from, span.to, "--"]);
}
