// Before a worktree is removed, sets aside all in it that no commit holds and nothing can make again.

import { createHash } from "node:crypto";
import { createReadStream, existsSync } from "node:fs";
import { copyFile, link, lstat, mkdir, mkdtemp, readdir, readlink, symlink } from "node:fs/promises";
import { basename, dirname, join, relative } from "node:path";
import { pointerIn } from "#src/lib/git-folders.ts";
import { entriesOf } from "#src/lib/paths.ts";
import { SUBMODULE_MODE } from "./blobs.ts";
import { CACHE_NAME, isMarkedAsCache } from "./by-products.ts";
import { adminDirectory, type Checkout, repoGit } from "./checkout.ts";
import { bundle, droppedCommits, keepStaged } from "./dropped.ts";
import { Git } from "./run.ts";
import { pathIn, type RawName, raw, rawFields } from "./status.ts";
import { readWorkTree, submodulesBelow } from "./submodules.ts";

/** The files whose content git is known to have, and the pointers to git's own folders. */
async function filesInGit(checkout: Checkout): Promise<Set<RawName>> {
  const top = await readWorkTree(checkout);
  const known = new Set<RawName>();
  for (const { git, gitDirectory } of [top, ...submodulesBelow(top)]) {
    const folder = raw(relative(checkout.path, git.directory));
    if (gitDirectory !== join(git.directory, ".git")) known.add(join(folder, ".git"));
    // Any other tag than H means that git was told not to look at the file.
    for (const entry of await rawFields(git, ["ls-files", "-z", "-v", "--stage"])) {
      const isFile = entry.startsWith("H ") && !entry.startsWith(`H ${SUBMODULE_MODE}`);
      if (isFile) known.add(join(folder, entry.slice(entry.indexOf("\t") + 1)));
    }
  }
  return known;
}

async function digestOf(file: Buffer): Promise<string> {
  const hash = createHash("sha256");
  for await (const chunk of createReadStream(file)) hash.update(chunk);
  return hash.digest("hex");
}

async function areSame(ours: Buffer, theirs: Buffer): Promise<boolean> {
  const [a, b] = await Promise.all([lstat(ours), lstat(theirs).catch(() => undefined)]);
  return Boolean(a.isFile() && b?.isFile() && a.size === b.size && (await digestOf(ours)) === (await digestOf(theirs)));
}

/** A nested repository's git folder counts as one entry. */
async function* uniqueFiles(checkout: Checkout, known: Set<RawName>, folder: RawName = ""): AsyncGenerator<RawName> {
  const names = await readdir(pathIn(checkout.path, folder), "latin1");
  if (folder && isMarkedAsCache((name) => names.includes(name) && !known.has(join(folder, name)))) return;
  for (const name of names) {
    const path = join(folder, name);
    if (known.has(path) || CACHE_NAME.test(name)) continue;
    const file = pathIn(checkout.path, path);
    if (name !== ".git" && (await lstat(file)).isDirectory()) yield* uniqueFiles(checkout, known, path);
    else if (!(await areSame(file, pathIn(checkout.repo, path)))) yield path;
  }
}

/** Hard links cost no space or time, and leave the original in place should the daemon die midway. */
async function duplicate(from: string, to: string, name: RawName): Promise<void> {
  const [source, target] = [pathIn(from, name), pathIn(to, name)];
  const stats = await lstat(source);
  await mkdir(pathIn(to, stats.isDirectory() ? name : dirname(name)), { recursive: true });
  if (stats.isFile()) await link(source, target).catch(() => copyFile(source, target));
  else if (stats.isSymbolicLink()) await symlink(await readlink(source, "buffer"), target);
  else if (stats.isDirectory()) {
    for (const entry of await readdir(source, "latin1")) await duplicate(from, to, join(name, entry));
  }
}

/** Whether a submodule's git folder at or below this one has a commit or a stash that no remote has. */
async function holdsUnpushed(folder: string): Promise<boolean> {
  if (existsSync(join(folder, "HEAD"))) {
    const git = new Git(folder, undefined, { GIT_DIR: folder, GIT_WORK_TREE: folder, GIT_ALLOW_PROTOCOL: "none" });
    const own = await git.ask(["rev-list", "-1", "--all", "--reflog", "--not", "--remotes"]);
    return own !== "" || holdsUnpushed(join(folder, "modules"));
  }
  for (const entry of entriesOf(folder)) {
    if (entry.isDirectory() && (await holdsUnpushed(join(folder, entry.name)))) return true;
  }
  return false;
}

/** Commits made on no branch are held only by the worktree's HEAD, also after its folder was deleted. */
async function nameDetachedHead(checkout: Checkout): Promise<void> {
  const head = pointerIn(join(adminDirectory(checkout), "HEAD")) ?? "";
  const git = repoGit(checkout);
  if (/^[0-9a-f]+$/.test(head) && (await git.ask(["rev-list", "-1", head, "--not", "--branches", "--remotes", "--"]))) {
    await git.run(["branch", `${checkout.branch}-detached-${head.slice(0, 8)}`, head]);
  }
}

/** The index of a worktree whose folder was deleted is still there. */
async function keepOrphanedIndex({ env }: Checkout, admin: string): Promise<void> {
  if (!existsSync(join(admin, "index"))) return;
  const git = new Git(admin, env, { GIT_DIR: admin, GIT_WORK_TREE: admin });
  // In a conflict, both sides are in commits.
  const staged = await git.ask(["diff-index", "--cached", "--name-status", "--diff-filter=AMTU", "HEAD", "--"]);
  if (staged && !/^U/m.test(staged)) await keepStaged(git);
}

/** Resolves to the folder in which it kept something, if it did. The worktree must have nothing left to commit. */
export async function salvage(checkout: Checkout, alsoKeep: string[] = []): Promise<string | undefined> {
  await nameDetachedHead(checkout);
  const admin = adminDirectory(checkout);
  const files: RawName[] = [];
  if (entriesOf(checkout.path).length > 0) {
    const known = await filesInGit(checkout);
    for (const path of alsoKeep) known.delete(raw(path));
    for await (const name of uniqueFiles(checkout, known)) files.push(name);
  } else await keepOrphanedIndex(checkout, admin);
  const dropped = await droppedCommits(checkout);
  const keepsModules = await holdsUnpushed(join(admin, "modules"));
  if (files.length + dropped.length === 0 && !keepsModules) return undefined;

  const all = join(checkout.path, "../../kept");
  await mkdir(all, { recursive: true, mode: 0o700 });
  const kept = await mkdtemp(join(all, `${basename(checkout.branch)}-`));
  for (const name of files) await duplicate(checkout.path, kept, name);
  if (dropped.length > 0) await bundle(checkout, dropped, join(kept, "dropped-commits.bundle"));
  if (keepsModules) await duplicate(join(admin, "modules"), join(kept, ".git-modules"), "");
  return kept;
}
