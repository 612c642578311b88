// What earlier agents and the person have learned, so that the next agent need not find it out again.

import { maskDiff } from "#src/domain/secrets/diffs.ts";
import type { WorkItem } from "#src/domain/work/item.ts";
import type { Worker } from "#src/domain/work/workers.ts";
import { fenced, plural } from "#src/lib/wording.ts";
import { concernId } from "../engine/handover.ts";
import { branchRef, type Checkout } from "../git/checkout.ts";
import { changesIn, namesOf, patchOf } from "../git/diff.ts";
import { expandSubmodules } from "../git/expand.ts";
import { bullets, joined, type Part, section } from "./markdown.ts";

const MAX_LISTED_FILES = 60;
const MAX_DIFF_BYTES = 30_000;

/** The branch's own changes, without the item's documents. An agent that judges or describes them gets a small diff whole. */
export async function changeSoFar(item: WorkItem, checkout: Checkout, withDiff: boolean): Promise<Part> {
  const { git, span } = await expandSubmodules(checkout, { from: item.base_sha as string, to: branchRef(checkout) });
  const documents = Object.values(item.documents);
  const files = (await changesIn(git, span)).filter(({ path }) => !documents.includes(path));
  if (files.length === 0) return undefined;
  const more = files.length - MAX_LISTED_FILES;
  if (withDiff && more <= 0) {
    const { text, cut } = await patchOf(git, span, { paths: files.flatMap(namesOf), maxBytes: MAX_DIFF_BYTES });
    if (!cut) return section("The whole diff of the branch", fenced(maskDiff(text, []).diff.trimEnd(), "diff"));
  }
  const listed = files
    .slice(0, MAX_LISTED_FILES)
    .map(({ path, status, additions, deletions }) => `${path}: ${status}, +${additions} -${deletions}`);
  return section("Files that the branch changes", bullets([...listed, more > 0 && `and ${plural(more, "other")}`]));
}

export function workSoFar({ results = {}, files_read = [], documents }: WorkItem): string {
  const done = Object.entries(results).flatMap(([path, { summaries }]) => summaries.map((text) => `${path}: ${text}`));
  return joined([
    section("What is already done", bullets(done)),
    section(
      "Files that earlier agents read",
      bullets(files_read.filter((path) => !Object.values(documents).includes(path))),
    ),
  ]);
}

export function openConcerns({ concerns, results }: WorkItem, { role, path }: Worker): Part {
  const hasOwn = results?.[path]?.concerns.some((concern) => concerns.includes(concern));
  const advice = [
    role === "task" && "The person will see these. List in resolved_concerns the ids of any that no longer hold.",
    hasOwn && "Those from this task's last run are dropped, so report again any of them that still holds.",
  ];
  const listed = bullets(concerns.map((concern) => `${concernId(concern)}: ${concern}`));
  return listed && section("Open concerns", joined([listed, joined(advice, " ")]));
}

/** Less those that this agent has as its guidance. */
export function changesAskedFor({ change_requests = [] }: WorkItem, { steer }: Worker): Part {
  const others = change_requests.filter(({ note }) => !steer?.includes(note));
  return section(
    "What was asked for when the work was sent back",
    bullets(others.map((it) => `At ${it.from}: ${it.note}`)),
  );
}
