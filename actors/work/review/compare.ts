import { basename } from "node:path";
import type { ChangedFile, Comparison } from "#src/domain/review/types.ts";
import { isCredentialName } from "#src/domain/secrets/credential-files.ts";
import { maskDiff } from "#src/domain/secrets/diffs.ts";
import type { NodeRun, WorkItem } from "#src/domain/work/item.ts";
import { Refusal } from "#src/lib/errors.ts";
import type { Runtime } from "#src/runtime/actor/runtime.ts";
import type { Parsed } from "#src/runtime/operations/index.ts";
import type { Checkout } from "../git/checkout.ts";
import { changesIn, namesOf, patchOf, type Span } from "../git/diff.ts";
import { expandSubmodules } from "../git/expand.ts";
import type { Git } from "../git/run.ts";
import { authorsOf } from "./authors.ts";
import { baseOf, checkTarget, digestOf, latestOf, versionOf, withOwnBase } from "./targets.ts";

type Request = Parsed<"compare_changes">;

const MAX_DIFF_BYTES = 1_000_000;
/** A command line holds only so many. */
const MAX_NAMED_FILES = 2000;

function nodesNamed({ chain }: WorkItem, list = ""): string[] {
  const known = chain.nodes.map(({ id }) => id);
  const named = list.split(/[\s,]+/).filter(Boolean);
  const unknown = named.find((id) => !known.includes(id));
  if (unknown) throw new Refusal(400, `nodes: the chain has no ${unknown}; it has ${known.join(", ")}`);
  return named;
}

function runsBetween({ node_runs }: WorkItem, from: string, to: string | undefined): NodeRun[] {
  const after = (sha: string): number => node_runs.findLastIndex(({ end_sha }) => end_sha === sha) + 1;
  return node_runs.slice(after(from), (to && after(to)) || undefined);
}

async function diffOf(git: Git, span: Span, only?: ChangedFile[]): Promise<Pick<Comparison, "diff" | "truncated">> {
  if (only?.length === 0) return { diff: "", truncated: false };
  const paths = only?.slice(0, MAX_NAMED_FILES).flatMap(namesOf);
  const { text, cut } = await patchOf(git, span, { paths, maxBytes: MAX_DIFF_BYTES });
  return {
    diff: cut ? text.slice(0, text.lastIndexOf("\ndiff --git ") + 1) : text,
    truncated: cut || (only?.length ?? 0) > MAX_NAMED_FILES,
  };
}

export async function compare(
  runtime: Runtime,
  stored: WorkItem,
  checkout: Checkout,
  request: Request,
  secrets: string[],
): Promise<Comparison> {
  const { from_, to: to_, ignore_whitespace } = request;
  checkTarget("from_", from_);
  checkTarget("to", to_);
  const nodes = nodesNamed(stored, request.nodes);
  baseOf(stored);
  const [item, latest] = await Promise.all([
    withOwnBase(stored, checkout),
    to_ === "latest" ? latestOf(stored, checkout) : undefined,
  ]);
  const base = baseOf(item);
  const [from, to] = await Promise.all([
    versionOf(runtime, item, checkout, from_),
    latest ?? versionOf(runtime, item, checkout, to_),
  ]);
  const { git, span } = await expandSubmodules(checkout, {
    from: from.tree,
    to: to.tree,
    ignoreWhitespace: ignore_whitespace,
  });

  const [changes, authors, inLine, whole, digest] = await Promise.all([
    changesIn(git, span),
    authorsOf(checkout, base, runsBetween(item, from.sha, to_ === "latest" ? undefined : to.sha), to),
    git.isAncestor(from.sha, to.sha).then((forward) => forward || git.isAncestor(to.sha, from.sha)),
    nodes.length === 0 ? diffOf(git, span) : undefined,
    nodes.length === 0 && to_ === "latest" ? digestOf(item, checkout, to) : undefined,
  ]);

  const files: ChangedFile[] = [];
  const groups = new Map<string | null, string[]>();
  for (const change of changes) {
    const touches = namesOf(change).flatMap((name) => authors.get(name) ?? []);
    if (nodes.length > 0 && !touches.some((node) => nodes.includes(node))) continue;
    files.push({ ...change, touched_by: [...new Set(touches)] });
    const last = touches.at(-1) ?? null;
    if (!groups.get(last)?.push(change.path)) groups.set(last, [change.path]);
  }
  const shown = new Set(files.map(({ path }) => path));
  const { diff: unmasked, truncated } = whole ?? (await diffOf(git, span, files));
  const { diff, adding } = maskDiff(unmasked, secrets);
  for (const file of files) {
    const mayBeUnread = file.status !== "deleted" && (file.binary || truncated);
    if (adding.includes(file.path) || (mayBeUnread && isCredentialName(basename(file.path)))) file.adds_secret = true;
  }
  return {
    from: { target: from_, sha: from.sha, tree: from.tree },
    to: { target: to_, sha: to.sha, tree: to.tree },
    rebased: !inLine,
    files,
    groups: [...groups].map(([node_id, files]) => ({ node_id, files })),
    diff,
    truncated,
    untracked: to.untracked.filter((path) => nodes.length === 0 || shown.has(path)),
    ignore_whitespace,
    digest,
  };
}
