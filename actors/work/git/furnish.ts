// What a new worktree needs besides its committed files: the key to decrypt them, its submodules, and ignored files.
import { existsSync } from "node:fs";
import { cp, rm } from "node:fs/promises";
import { join } from "node:path";
import { SUBMODULE_MODE } from "./blobs.ts";
import { adminDirectory, type Checkout, commonDirectory, repoGit, worktreeGit } from "./checkout.ts";
import { refuseLinks } from "./commit.ts";
import { Git, type GitOptions, QUIET_FETCH } from "./run.ts";
import { keptRef, storeOf } from "./submodules.ts";

const INCLUDE_FILE = ".worktreeinclude";

/** Resolves to a warning for each submodule that stays empty. */
async function checkOutSubmodules(checkout: Checkout, tracked: GitOptions): Promise<string[]> {
  if (!existsSync(join(checkout.path, ".gitmodules"))) return [];
  const git = new Git(checkout.path, checkout.env);
  const warnings: string[] = [];
  for (const entry of await git.fields(["ls-files", "-z", "--stage"])) {
    const [, mode, commit = "", name = ""] = /^(\d+) (\w+) \d\t(.*)$/s.exec(entry) ?? [];
    if (mode !== SUBMODULE_MODE) continue;
    const update = ["submodule", "--quiet", "update", "--init", "--recursive", "--", name];
    const path = join(checkout.path, name);
    let updated = await git.attempt(update, tracked);
    if (!updated.ok && existsSync(join(path, ".git"))) {
      // The commit may be one of the item's own, from before its worktree was deleted.
      const env = { GIT_ALLOW_PROTOCOL: "file" };
      await new Git(path, checkout.env).attempt([...QUIET_FETCH, storeOf(checkout), keptRef(commit)], { env });
      updated = await git.attempt([...update.slice(0, -2), "--force", "--", name], tracked);
    }
    if (updated.ok) continue;
    // Half of a clone would be committed as a change.
    await rm(path, { recursive: true, force: true });
    await git.run(["checkout-index", "--", name], tracked);
    warnings.push(`the submodule ${name} is not checked out, because ${updated.complaint}`);
  }
  return warnings;
}

/** Only files that the worktree ignores too, or they would be committed. */
async function copyIncluded(checkout: Checkout): Promise<void> {
  const { repo, path } = checkout;
  const list = [repo, path].map((root) => join(root, INCLUDE_FILE)).find((file) => existsSync(file));
  if (!list) return;
  const listing = ["ls-files", "-z", "--others", "--ignored", `--exclude-from=${list}`];
  const input = (await repoGit(checkout).run(listing)).bytes;
  const env = { GIT_LITERAL_PATHSPECS: "0" };
  const ignored = (await worktreeGit(checkout).ask(["check-ignore", "-z", "--stdin"], { input, env })) ?? "";
  // A name with a slash at its end is a whole repository.
  for (const name of ignored.split("\0").filter((each) => each && !each.endsWith("/"))) {
    await refuseLinks(path, name);
    await cp(join(repo, name), join(path, name), { force: false });
  }
}

/** Fills a worktree that git made empty. Resolves to warnings. */
export async function furnish(checkout: Checkout, tracked: GitOptions): Promise<string[]> {
  // git-crypt looks for its key in the worktree's own git folder.
  const keys = join(commonDirectory(checkout), "git-crypt");
  if (existsSync(keys)) await cp(keys, join(adminDirectory(checkout), "git-crypt"), { recursive: true });
  await worktreeGit(checkout).run(["reset", "--quiet", "--hard"], tracked);
  await copyIncluded(checkout);
  return checkOutSubmodules(checkout, tracked);
}
