// The commit on which an item's own work sits: its base branch, with its unmerged dependencies merged in.
import type { WorkItem } from "#src/domain/work/item.ts";
import { OUR_IDENTITY } from "./identity.ts";
import { type Tip, tipOf, trackedBy } from "./repository.ts";
import type { Git } from "./run.ts";

export interface Dependency {
  name: string;
  commit: string;
}

export interface Start {
  base_branch: string;
  dependencies?: Dependency[];
}

export interface Conflict {
  /** A sentence for the person. */
  conflict: string;
  files: string[];
}

/** Merges without a work tree. The same commits give the same result, so a repeat does not move the base. */
async function merge(git: Git, base: string, { name, commit }: Dependency): Promise<string | string[]> {
  if (await git.isAncestor(commit, base)) return base;
  if (await git.isAncestor(base, commit)) return commit;

  const { tree, conflicts } = await git.mergeTree(base, commit);
  if (conflicts) return conflicts;
  // The dependency was squashed or rebased into the base.
  if (tree === (await git.treeOf(base))) return base;

  const date = `@${await git.text(["rev-list", "-1", "--no-commit-header", "--format=%ct", base, commit, "--"])} +0000`;
  const env = { ...OUR_IDENTITY, GIT_AUTHOR_DATE: date, GIT_COMMITTER_DATE: date };
  return git.text(["commit-tree", "-p", base, "-p", commit, "-m", `Merge ${name}`, tree], { env });
}

export async function startingPoint(git: Git, start: Start): Promise<Tip | Conflict> {
  const point = await tipOf(git, start.base_branch);
  for (const dependency of start.dependencies ?? []) {
    const merged = await merge(git, point.sha, dependency);
    if (typeof merged !== "string") {
      const conflict =
        `${dependency.name} conflicts with ${start.base_branch} or another dependency in ${merged.join(", ")}; ` +
        `merge the dependencies into ${start.base_branch}, then retry`;
      return { conflict, files: merged };
    }
    point.sha = merged;
  }
  return point;
}

async function branchTips(git: Git, branch: string): Promise<string[]> {
  const refs = [`refs/heads/${branch}`, (await trackedBy(git, branch))?.ref];
  return (await Promise.all(refs.map((ref) => ref && git.commitOf(ref)))).filter((tip) => tip !== undefined);
}

/** Whether the branch, here or on its remote, has a dependency's changes, also by a squash. */
export async function isMergedInto(git: Git, branch: string, dependency: Dependency): Promise<boolean> {
  for (const tip of await branchTips(git, branch)) if ((await merge(git, tip, dependency)) === tip) return true;
  return false;
}

/** The commit against which `head` shows only the item's own changes, also after a merge or a rebase by hand. */
export async function ownBase(git: Git, item: WorkItem, head: string): Promise<string> {
  const { base_branch, base_sha, own_base } = item;
  const elsewhere = ["--not", `refs/heads/${base_branch}`, `--remotes=*/${base_branch}`];
  // Where the item's commits meet the base branch. Once they are all merged, git lists nothing.
  const listed = await git.text(["rev-list", "--boundary", "--ignore-missing", head, ...elsewhere, "--"]);
  const known = new Set(
    [base_sha, own_base, ...(listed.match(/(?<=^-)\w+/gm) ?? [])].flatMap((commit) => commit ?? []),
  );
  let base: string | undefined;
  for (const commit of known.size > 1 ? known : []) {
    if ((await git.ask(["rev-list", "-1", "--no-merges", commit, "--not", head, "--"])) !== "") continue;
    const merged = base ? await merge(git, base, { name: base_branch, commit }) : commit;
    if (typeof merged === "string") base = merged;
  }
  return base ?? (base_sha as string);
}
