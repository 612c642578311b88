import type { Comparison } from "./types.ts";

/** A mask must not hide from whoever approves that a secret goes onto the branch. */
export function secretWarning({ files }: Pick<Comparison, "files">): string | undefined {
  const paths = files.filter(({ adds_secret }) => adds_secret).map(({ path }) => JSON.stringify(path));
  if (paths.length === 0) return undefined;
  return `This change commits a secret, in ${paths.join(", ")}. It is masked here, but not in git.`;
}
