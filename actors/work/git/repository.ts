// Questions about a whole repository: where it is, and which branches it has.
import { realpathSync } from "node:fs";
import { basename, dirname } from "node:path";
import { KeyedLock } from "#src/lib/keyed-lock.ts";
import { plural } from "#src/lib/wording.ts";
import type { Environment } from "#src/runtime/protocol/callers.ts";
import { Git, GitError, QUIET_FETCH } from "./run.ts";

const FETCH_TIMEOUT_MS = 120_000;
const ASK_TIMEOUT_MS = 5000;
const USUAL_DEFAULTS = ["main", "master", "trunk"];

/** By repository. A fetch fails on another's lock, and both it and `git worktree` trip over a half-made worktree. */
export const repoTurns = new KeyedLock();

/** The top of the work tree around a directory. */
export function topOf(directory: string): Promise<string | undefined> {
  return new Git(directory).ask(["rev-parse", "--show-toplevel"]);
}

/** The checkout that owns the work tree around a directory. The worktrees of a bare repository stand for themselves. */
export async function mainCheckoutOf(directory: string): Promise<string | undefined> {
  const git = new Git(directory);
  const answer = await git.ask(["rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir"]);
  const [top, common] = answer?.split("\n") ?? [];
  if (!top || !common) return undefined;
  if (common === `${top}/.git`) return top;
  // A submodule keeps its git directory elsewhere, and names its checkout in the config there.
  const owner = await topOf(basename(common) === ".git" ? dirname(common) : common);
  return realpathSync(owner ?? top);
}

export function originUrl(git: Git): Promise<string | undefined> {
  return git.ask(["config", "--get", "remote.origin.url"]);
}

/** The host and path in a remote's URL, or in its scp-like form. A local path has neither. */
export function addressOf(url: string): { host: string; path: string } | undefined {
  const [, host, path] =
    /^\w+:\/\/(?:[^/]*@)?([^:/]+)(?::\d+)?\/(.+)/.exec(url) ?? /^(?:[^/]*@)?([^:/]+):(?!\/\/)(.+)/.exec(url) ?? [];
  return host && path ? { host, path: path.replace(/^\/|(\.git)?\/?$/g, "") } : undefined;
}

export async function defaultBranch(repo: string, env?: Environment): Promise<string> {
  const git = new Git(repo, env);
  // `origin/HEAD` is missing in a repository that was not cloned, and stale once the default has changed.
  const asked = await git.attempt(["ls-remote", "--symref", "origin", "HEAD"], { timeoutMs: ASK_TIMEOUT_MS });
  const [, named] = /^ref: refs\/heads\/(\S+)\tHEAD$/m.exec(asked.bytes.toString()) ?? [];
  if (named) return named;
  const origin = "refs/remotes/origin/";
  const usual = [origin, "refs/heads/"].flatMap((prefix) => USUAL_DEFAULTS.map((name) => prefix + name));
  const listed = await git.text(["for-each-ref", "--format=%(refname) %(symref)", `${origin}HEAD`, ...usual]);
  const refs = new Map(listed.split("\n").map((line) => line.split(" ") as [string, string]));
  const ref =
    refs.get(`${origin}HEAD`) || usual.find((name) => refs.has(name)) || (await git.ask(["symbolic-ref", "HEAD"]));
  if (!ref) throw new GitError(`${repo} has no default branch; name a base branch`);
  return ref.replace(/^refs\/(heads|remotes\/origin)\//, "");
}

/** Brings `<remote>/<branch>` up to date. Resolves to git's complaint if that failed. */
export function fetchBranch(git: Git, branch: string, remote = "origin"): Promise<string | undefined> {
  return repoTurns.take(git.directory, async () => {
    const refspec = `+refs/heads/${branch}:refs/remotes/${remote}/${branch}`;
    const fetched = await git.attempt([...QUIET_FETCH, remote, refspec], { timeoutMs: FETCH_TIMEOUT_MS });
    return fetched.ok ? undefined : fetched.complaint;
  });
}

/** Whether the branch exists on origin, or locally where there is no origin. */
export async function hasBranch(repo: string, branch: string, env?: Environment): Promise<boolean> {
  const git = new Git(repo, env);
  const exists = async (ref: string): Promise<boolean> => (await git.ask(["show-ref", "--verify", ref])) !== undefined;
  if (!(await originUrl(git))) return exists(`refs/heads/${branch}`);
  if (await exists(`refs/remotes/origin/${branch}`)) return true;
  const wellFormed = (await git.ask(["check-ref-format", `refs/heads/${branch}`])) !== undefined;
  return wellFormed && !(await fetchBranch(git, branch));
}

/** Where a base branch is published: on the remote that it tracks under the same name, or else on origin. */
export async function trackedBy(git: Git, branch: string): Promise<{ remote: string; ref: string } | undefined> {
  const format = "--format=%(upstream:remotename) %(upstream:remoteref)";
  const [name, theirs] = (await git.text(["for-each-ref", format, `refs/heads/${branch}`])).split(" ");
  const remote = name !== "." && theirs === `refs/heads/${branch}` ? name : (await originUrl(git)) && "origin";
  return remote ? { remote, ref: `refs/remotes/${remote}/${branch}` } : undefined;
}

export interface Tip {
  sha: string;
  /** Such as `origin/main`, where it is not the local branch. */
  from?: string;
  warning?: string;
}

/** The newest commit of a base branch. When its remote cannot give it, the last one known serves, with a warning. */
export async function tipOf(git: Git, branch: string): Promise<Tip> {
  const tracked = await trackedBy(git, branch);
  const complaint = tracked && (await fetchBranch(git, branch, tracked.remote));
  const [published, local] = await Promise.all([
    tracked && git.commitOf(tracked.ref),
    git.commitOf(`refs/heads/${branch}`),
  ]);
  const sha = published ?? local;
  if (!sha) throw new GitError(complaint || `${git.directory} has no branch ${branch}`);
  const from = published && `${tracked?.remote}/${branch}`;
  const ahead = local && local !== sha ? Number(await git.text(["rev-list", "--count", `${sha}..${local}`])) : 0;
  const warnings = [
    complaint && `used the last known commit of ${branch}, because ${complaint}`,
    ahead > 0 && `it builds on ${from}, without ${plural(ahead, "commit")} that only your ${branch} has`,
  ];
  return { sha, from, warning: warnings.filter(Boolean).join("; ") || undefined };
}

/** Git cannot have both a branch `wakeful` and branches below `wakeful/`. */
export async function branchFolderOf(repo: string): Promise<string> {
  const names = ["refs/heads/wakeful", "refs/remotes/origin/wakeful"];
  const found = await Promise.all(names.map((name) => new Git(repo).ask(["show-ref", "--verify", name])));
  return found.some(Boolean) ? "wakeful-items" : "wakeful";
}
