// Diffs between commits or trees. Plumbing commands only, which ignore the user's diff settings and drivers.
import type { ChangedFile } from "#src/domain/review/types.ts";
import type { Git } from "./run.ts";

export interface Span {
  from: string;
  to: string;
  ignoreWhitespace?: boolean;
}

export type FileChange = Omit<ChangedFile, "touched_by">;

const STATUSES: Record<string, FileChange["status"]> = { A: "added", D: "deleted", R: "renamed" };

function diffTree({ from, to, ignoreWhitespace }: Span, ...format: string[]): string[] {
  return [
    "diff-tree",
    "-r",
    "--find-renames",
    ...(ignoreWhitespace ? ["--ignore-all-space"] : []),
    ...format,
    from,
    to,
    "--",
  ];
}

export function namesOf({ path, old_path }: FileChange): string[] {
  return old_path ? [old_path, path] : [path];
}

/** Git lists every file in raw form and then with its counts. A rename takes a field more in both. */
export async function changesIn(git: Git, span: Span): Promise<FileChange[]> {
  const fields = (await git.fields(diffTree(span, "-z", "--raw", "--numstat"))).reverse();
  const next = (): string => fields.pop() ?? "";
  const files = new Map<string, FileChange>();
  const contentOnly = new Set<FileChange>();
  while (fields.at(-1)?.startsWith(":")) {
    const [oldMode, newMode, , , letter = ""] = next().slice(1).split(" ");
    const status = STATUSES[letter.charAt(0)] ?? "modified";
    const renamed = status === "renamed" ? { old_path: next() } : {};
    const file = { path: next(), ...renamed, status, binary: false, additions: 0, deletions: 0 };
    files.set(file.path, file);
    if (status === "modified" && oldMode === newMode) contentOnly.add(file);
  }
  while (fields.length > 0) {
    const [, added, deleted, name] = /^(\S+)\t(\S+)\t(.*)$/s.exec(next()) ?? [];
    const file = files.get(name || ([next(), next()][1] as string));
    if (file)
      Object.assign(file, added === "-" ? { binary: true } : { additions: Number(added), deletions: Number(deleted) });
  }
  // These are left where whitespace is ignored and nothing else changed.
  return [...files.values()].filter(
    (file) => !contentOnly.has(file) || file.binary || file.additions + file.deletions > 0,
  );
}

export async function patchOf(
  git: Git,
  span: Span,
  { paths = [], context = 3, maxBytes }: { paths?: string[]; context?: number; maxBytes: number },
): Promise<{ text: string; cut: boolean }> {
  const { bytes, cut } = await git.run([...diffTree(span, `--unified=${context}`), ...paths], { keepBytes: maxBytes });
  return { text: bytes.toString(), cut };
}

/**
 * A commit from before a rebase, as it would be on the present base, so that comparing it shows nothing of the base's
 * own changes. Where the two conflict, the commit serves as it is.
 */
export async function onBase(git: Git, base: string, commit: string): Promise<string> {
  if (await git.isAncestor(base, commit)) return commit;
  // Git refuses commits that share no history.
  const merged = await git.mergeTree(base, commit).catch(() => undefined);
  return merged && !merged.conflicts ? merged.tree : commit;
}
