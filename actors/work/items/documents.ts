// The specs, plans and summaries that agents write and gates show.
import { createHash } from "node:crypto";
import { createReadStream, existsSync, realpathSync, statSync } from "node:fs";
import { basename, join, sep } from "node:path";
import type { WorkItem } from "#src/domain/work/item.ts";
import type { WorkDocument } from "#src/domain/work/views.ts";
import { withPlainLineEnds } from "#src/lib/written-files.ts";

const MAX_DOCUMENT_BYTES = 1_000_000;
const FRONT_MATTER = /^--- *\n(?:.*\n)*?--- *(?:\n|$)\s*/;

export type Document = Omit<WorkDocument, "work_item_id"> & { digest: string };

/** Where a kind of document belongs, relative to the worktree. */
export function documentPath({ branch }: WorkItem, kind: string): string {
  return `.engineering/${kind.replace(/y$/, "ie")}s/${basename(branch)}.md`;
}

/** Whether any of these paths is not one of the item's documents. */
export function includesCode({ documents }: WorkItem, paths: string[]): boolean {
  return paths.some((path) => !Object.values(documents).includes(path));
}

/** Whether it is a plain file, reached through no symbolic link: an agent could point one at anything. */
export function isPlainFile(root: string, path: string): boolean {
  const file = join(root, path);
  if (!file.startsWith(root + sep) || !existsSync(file)) return false;
  return realpathSync(file) === join(realpathSync(root), path) && statSync(file).isFile();
}

export function titled(text: string, path: string): Pick<Document, "title" | "content"> {
  const content = withPlainLineEnds(text).replace(FRONT_MATTER, "");
  return { title: /^#+ +(.*\S)/m.exec(content)?.[1] ?? basename(path, ".md"), content };
}

export async function readDocument(root: string, path: string, shownAs = path): Promise<Document | undefined> {
  if (!isPlainFile(root, path)) return undefined;
  const hash = createHash("sha256");
  const kept: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of createReadStream(join(root, path)) as AsyncIterable<Buffer>) {
    hash.update(chunk);
    if (bytes < MAX_DOCUMENT_BYTES) kept.push(chunk.subarray(0, MAX_DOCUMENT_BYTES - bytes));
    bytes += chunk.length;
  }
  const truncated = bytes > MAX_DOCUMENT_BYTES;
  // As a stream, the decoder holds back a character that the cut divided.
  const { title, content } = titled(new TextDecoder().decode(Buffer.concat(kept), { stream: truncated }), shownAs);
  return { path: shownAs, title, content, truncated, digest: hash.digest("hex") };
}

export async function documentOf(item: WorkItem, kind: string | undefined): Promise<Document | undefined> {
  const path = kind && (item.documents[kind] ?? documentPath(item, kind));
  return path && item.worktree_path ? readDocument(item.worktree_path, path) : undefined;
}

/** The titles of a plan's `## Task N` headings, by N. */
export function planTasks(plan: string): Map<number, string> {
  const prose = plan.replace(/^(```|~~~)[\s\S]*?^\1/gm, "");
  const headings = [...prose.matchAll(/^## +Task +(\d+)\b[ :.)\-–—]*(.*)/gim)];
  return new Map(headings.map(([, number, title = ""]) => [Number(number), title.trim()]));
}
