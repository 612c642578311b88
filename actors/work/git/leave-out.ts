// Takes an item's documents and by-products out of the commits that are about to be pushed or merged.

import { existsSync, writeFileSync } from "node:fs";
import { join, posix } from "node:path";
import { entryFinder } from "./by-products.ts";
import { baseRef, branchRef, type Checkout, changing, pushedRef, repoGit } from "./checkout.ts";
import { refuseLinks } from "./commit.ts";
import { type Git, withScratchIndex } from "./run.ts";
import { rawFields, updateIndex } from "./status.ts";

const SIGNATURE = /^gpgsig.*(\n .*)*\n/gm;

/** A path may be a folder. */
export function treeWithout(git: Git, tree: string, paths: string[]): Promise<string> {
  return withScratchIndex(async (env) => {
    await git.run(["read-tree", tree], { env });
    const files = await rawFields(git, ["ls-files", "-z", "--", ...paths], { env });
    await updateIndex(git, ["--force-remove", "--stdin"], files, { env });
    return git.text(["write-tree"], { env });
  });
}

/** The same commit with another tree and parents. Latin-1 carries its author and message through byte for byte. */
async function copyOf(git: Git, commit: string, tree: string, parents: string[]): Promise<string> {
  const raw = (await git.run(["cat-file", "commit", commit])).bytes.toString("latin1");
  const [start, end] = [raw.indexOf("\nauthor ") + 1, raw.indexOf("\n\n") + 1];
  const links = [`tree ${tree}`, ...parents.map((parent) => `parent ${parent}`), ""].join("\n");
  const input = Buffer.from(links + raw.slice(start, end).replace(SIGNATURE, "") + raw.slice(end), "latin1");
  return git.text(["hash-object", "-t", "commit", "-w", "--stdin"], { input });
}

/** An agent may have committed these with everything else. One that `head` has was taken in on purpose. */
async function byProductsNotIn(git: Git, head: string, entries: string[] = []): Promise<string[]> {
  if (entries.length === 0) return [];
  const files = await git.fields(["ls-tree", "-r", "-z", "--name-only", head, "--", ...entries]);
  const takenIn = new Set(files.map(entryFinder(entries)));
  return entries.filter((entry) => !takenIn.has(entry));
}

/**
 * Resolves to `head` as it would be had its own commits, those not in `others`, never held the documents or any
 * by-product. A commit that held nothing else is dropped. The same commits always give the same result.
 */
export async function historyWithout(
  checkout: Checkout,
  head: string,
  others: string[],
  documents: string[],
): Promise<string> {
  const git = repoGit(checkout);
  const paths = [...documents, ...(await byProductsNotIn(git, head, checkout.byProducts))];
  const own = ["--ignore-missing", head, "--not", ...others, "--"];
  if (paths.length === 0 || !(await git.text(["rev-list", "-1", "--full-history", ...own, ...paths]))) return head;
  const format = ["--reverse", "--topo-order", "--no-commit-header", "--format=%H %T %P"];
  const copies = new Map<string, string>();
  let last = head;
  for (const line of (await git.text(["rev-list", ...format, ...own])).split("\n")) {
    const [commit = "", oldTree = "", ...oldParents] = line.trim().split(" ");
    const parents = oldParents.map((parent) => copies.get(parent) ?? parent);
    const tree = await treeWithout(git, oldTree, paths);
    if (tree === oldTree && parents.join() === oldParents.join()) last = commit;
    else if (parents.length === 1 && tree === (await git.treeOf(parents[0] as string))) {
      last = parents[0] as string;
    } else last = await copyOf(git, commit, tree, parents);
    copies.set(commit, last);
  }
  return last;
}

/** Where the repository has a .gitignore of its own in that folder, the file is committed again, and left out again. */
async function ignore({ path: root }: Checkout, path: string): Promise<void> {
  await refuseLinks(root, path);
  const file = join(root, posix.dirname(path), ".gitignore");
  if (existsSync(join(root, path)) && !existsSync(file)) {
    writeFileSync(file, `/.gitignore\n/${posix.basename(path)}\n`, { flag: "wx" });
  }
}

/** They stay in the worktree, ignored. Commits that origin already has are never rewritten. */
export async function leaveOutOfBranch(checkout: Checkout, paths: string[]): Promise<void> {
  if (paths.length === 0 && !checkout.byProducts) return;
  await changing(checkout, async ({ git, tracked }) => {
    const published = [baseRef(checkout), pushedRef(checkout), "--remotes"];
    const oldHead = await git.text(["rev-parse", "--verify", branchRef(checkout)]);
    const head = await historyWithout(checkout, oldHead, published, paths);
    if (head === oldHead) return;
    for (const path of paths) await ignore(checkout, path);
    await git.run(["update-index", "--force-remove", "--", ...paths], tracked);
    await git.run(["update-ref", "-m", "Leave the item's documents out", branchRef(checkout), head, oldHead], tracked);
  });
}
