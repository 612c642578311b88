// After a task, finds what the repo's setup, its tests or a build left in the worktree, before anything commits it.
import { lstat } from "node:fs/promises";
import { join, relative } from "node:path";
import type { WorkItem } from "#src/domain/work/item.ts";
import type { Worker } from "#src/domain/work/workers.ts";
import { nodeOf, partsOf, taskAt } from "../chains/paths.ts";
import {
  entriesFor,
  entryFinder,
  isCompiled,
  isLitter,
  isLockFile,
  keepsakeFinder,
  toolFolderFinder,
} from "../git/by-products.ts";
import { type Checkout, changing, worktreeGit } from "../git/checkout.ts";
import { ownBase } from "../git/start.ts";
import { pathIn, type RawName, raw, rawFields, readable, statusOf, updateIndex } from "../git/status.ts";
import { readWorkTree, submodulesBelow, type WorkTree } from "../git/submodules.ts";
import { findRepo } from "../repos/registry.ts";
import type { Work } from "../work.ts";
import { footprintOf } from "./footprint.ts";
import { contextOf } from "./worker-context.ts";

/** From the worktree's top, and through its submodules. */
async function filesOf(top: WorkTree, pick: (tree: WorkTree) => RawName[] | Promise<RawName[]>): Promise<RawName[]> {
  const lists = [top, ...submodulesBelow(top)].map(async (tree) => {
    const folder = raw(relative(top.git.directory, tree.git.directory));
    return (await pick(tree)).map((name) => join(folder, name));
  });
  return (await Promise.all(lists)).flat();
}

/** A file's time does not tell who made it while an agent works beside the task. */
function hasAgentBeside({ chain }: WorkItem, { node_id, path }: Worker): boolean {
  const node = nodeOf(chain, node_id);
  const steps = node ? partsOf(node).flatMap((part) => ("tasks" in part ? [part.tasks] : [])) : [];
  const tasks = steps.find((step) => step.some((task) => task.path === path)) ?? [];
  return tasks.some((task) => task.path !== path && task.kind === "agent");
}

/** New files that an agent staged or committed in this round. */
async function addedByAgent(item: WorkItem, checkout: Checkout): Promise<RawName[]> {
  const git = worktreeGit(checkout);
  const since = (commit: string): Promise<RawName[]> =>
    rawFields(git, ["diff-index", "--cached", "-z", "--name-only", "--diff-filter=A", commit, "--"]);
  const added = await since(item.head_sha as string);
  if (added.length === 0) return added;
  // It may have rebased.
  const own = new Set(await since(await ownBase(git, item, "HEAD")));
  return added.filter((name) => own.has(name));
}

export async function modifiedFiles(checkout: Checkout): Promise<string[]> {
  return (await statusOf(worktreeGit(checkout))).modified.map(readable);
}

/** A package manager of another version rewrites a lock file that it only installs from. Resolves to the other files. */
export async function restoreLockFiles(checkout: Checkout, modifiedBefore: string[]): Promise<string[]> {
  return changing(checkout, async ({ git, tracked }) => {
    const modified = (await modifiedFiles(checkout)).filter((path) => !modifiedBefore.includes(path));
    const locks = modified.filter(isLockFile);
    if (locks.length > 0) await git.run(["checkout-index", "--force", "--", ...locks], tracked);
    return modified.filter((path) => !locks.includes(path));
  });
}

/** Brings the item's `by_products` up to date with what a worker has just done. */
export async function noteByProducts(work: Work, { id }: WorkItem, started: Worker): Promise<void> {
  const item = await work.items.get(id);
  const worker = item.workers.find((each) => each.id === started.id) ?? started;
  const task = taskAt(item.chain, worker.path);
  const isSetup = worker.role === "setup";
  const isAgent = worker.kind === "agent";
  const runsTests = task?.kind === "builtin" && task.ref === "wakeful.verify_changed_test_scopes";
  const repo = findRepo(work.runtime.home, item.repo);
  if (!repo || !item.head_sha || !(isSetup || isAgent || runsTests)) return;

  const checkout = work.checkoutOf(item);
  const top = await readWorkTree(checkout);
  const listed = item.by_products ?? [];
  if (!top.dirty && top.status.head === item.head_sha && listed.length === 0) return;
  const footprint = await footprintOf(contextOf(work, item, worker), repo);
  const staged = new Set(isAgent && footprint.ranGitAdd ? await addedByAgent(item, checkout) : []);
  const candidates = [...(await filesOf(top, ({ status }) => status.untracked)), ...staged];
  const indexed = candidates.length > 0 ? await filesOf(top, ({ git }) => rawFields(git, ["ls-files", "-z"])) : [];
  const tracked = indexed.filter((name) => !staged.has(name));
  const isKeepsake = keepsakeFinder(tracked);
  const inToolFolder = toolFolderFinder(candidates, tracked);
  const trustsTimes = !hasAgentBeside(item, worker);
  const entryOf = entryFinder(listed);

  const made = new Set<RawName>();
  for (const name of candidates) {
    const [path, file] = [readable(name), pathIn(checkout.path, name)];
    const stats = await lstat(file).catch(() => undefined);
    if (!stats || footprint.chose(path)) continue;
    const isMade = isSetup
      ? footprint.madeByRepo(path, stats)
      : entryOf(path) ||
        inToolFolder(name) ||
        (!isKeepsake(name) &&
          (isLitter(name) ||
            (trustsTimes && footprint.madeByRepo(path, stats)) ||
            (stats.isFile() && (await isCompiled(file)))));
    if (isMade) made.add(name);
  }

  const others = made.size > 0 ? [...tracked, ...candidates.filter((name) => !made.has(name))] : [];
  const found = entriesFor([...made], others).map(readable);
  const by_products = [...new Set([...listed.filter((path) => !footprint.chose(path)), ...found])];
  if (by_products.join() !== listed.join()) await work.items.change(id, { type: "found", found: { by_products } });
  const swept = [...staged].filter((name) => made.has(name));
  if (swept.length === 0) return;
  await changing(checkout, ({ git, tracked }) => updateIndex(git, ["--force-remove", "--stdin"], swept, tracked));
}
