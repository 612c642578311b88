// Work that only a worktree's reflogs hold: commits that were reset, amended or rebased away, and staged versions.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { adminDirectory, branchRef, type Checkout, commonDirectory, repoGit } from "./checkout.ts";
import { OUR_IDENTITY } from "./identity.ts";
import type { Git, GitOptions } from "./run.ts";

/** Leaves the index in a reflog, and not on the branch, whose history should hold nothing that nobody was shown. */
export async function keepStaged(git: Git, options: GitOptions = {}): Promise<void> {
  const env = OUR_IDENTITY;
  const tree = await git.text(["write-tree"], options);
  const commit = await git.text(["commit-tree", "-p", "HEAD", "-m", "Staged, and never committed", tree], { env });
  await git.run(["update-ref", "--create-reflog", "refs/worktree/staged", commit], { ...options, env });
}

/** Read as files, since git walks no log whose ref is gone. */
function loggedCommits(checkout: Checkout): string[] {
  const own = join(adminDirectory(checkout), "logs");
  const entries = existsSync(own) ? readdirSync(own, { recursive: true, withFileTypes: true }) : [];
  const logs = [
    ...entries.filter((entry) => entry.isFile()).map(({ parentPath, name }) => join(parentPath, name)),
    ...[join(commonDirectory(checkout), "logs", branchRef(checkout))].filter((log) => existsSync(log)),
  ];
  const ids = logs
    .flatMap((log) => readFileSync(log, "latin1").match(/^\w+ \w+/gm) ?? [])
    .flatMap((ids) => ids.split(" "));
  return [...new Set(ids)].filter((id) => /^[0-9a-f]+$/.test(id) && !/^0+$/.test(id));
}

/** The newest commit of each line of work that no branch or tag holds. */
export async function droppedCommits(checkout: Checkout): Promise<string[]> {
  const logged = loggedCommits(checkout);
  if (logged.length === 0) return [];
  const args = [
    "rev-list",
    "--ignore-missing",
    "--parents",
    "--stdin",
    "--not",
    "--branches",
    "--remotes",
    "--tags",
    "--",
  ];
  const listed = await repoGit(checkout).text(args, { input: `${logged.join("\n")}\n` });
  const rows = listed.split("\n").map((row) => row.split(" "));
  const parents = new Set(rows.flatMap((row) => row.slice(1)));
  return rows.flatMap(([commit]) => (commit && !parents.has(commit) ? commit : []));
}

/** The bundle builds on no item's branch, since that may be about to go. */
export async function bundle(checkout: Checkout, commits: string[], file: string): Promise<void> {
  const git = repoGit(checkout);
  const refs = commits.map((commit) => `refs/dropped/${checkout.branch}-${commit.slice(0, 8)}`);
  const update = (line: (ref: string, index: number) => string) =>
    git.run(["update-ref", "--stdin"], { input: refs.map(line).join("") });
  await update((ref, index) => `update ${ref} ${commits[index]}\n`);
  const lasting = ["--exclude=wakeful*/*", "--branches", "--exclude=*/wakeful*/*", "--remotes"];
  await git
    .run(["bundle", "create", "--quiet", file, ...refs, "--not", ...lasting])
    .finally(() => update((ref) => `delete ${ref}\n`));
}
