// Where a new thread points, and the lines that it quotes.
import { posix } from "node:path";
import { linesBetween, parseDiff } from "#src/domain/review/diff.ts";
import type { Anchor } from "#src/domain/review/types.ts";
import { maskDiff, maskFile } from "#src/domain/secrets/diffs.ts";
import { Refusal } from "#src/lib/errors.ts";
import type { Parsed } from "#src/runtime/operations/index.ts";
import { changesIn, namesOf, patchOf, type Span } from "../git/diff.ts";
import type { Git } from "../git/run.ts";

type Request = Parsed<"add_review_comment">;

const MAX_QUOTED_FILE_BYTES = 16 * 1024 * 1024;
const WHOLE_FILE_CONTEXT = 10_000_000;

function pathIn(given: string): string {
  const path = posix.normalize(given);
  if (posix.isAbsolute(path) || given.split("/").includes("..") || path === "." || path.includes("\0")) {
    throw new Refusal(422, "file_path: must be a path from the top of the repo, without ..");
  }
  return path;
}

export function anchorOf(request: Request): Anchor {
  const { start_line, end_line = start_line, side = "new", start_side = side } = request;
  const file_path = request.file_path === undefined ? null : pathIn(request.file_path);
  if (start_line === undefined || end_line === undefined) {
    const stray = (["end_line", "start_side"] as const).find((field) => request[field] !== undefined);
    if (stray) throw new Refusal(422, `start_line: required with ${stray}`);
    return { file_path, side: (file_path && request.side) || null, start_side: null, start_line: null, end_line: null };
  }
  if (file_path === null) throw new Refusal(422, "file_path: required for a range of lines");
  if (start_side === side && start_line > end_line) throw new Refusal(422, "start_line: must not be after end_line");
  return { file_path, side, start_side: start_side === side ? null : start_side, start_line, end_line };
}

export function checkSuggestion({ side, start_side, start_line }: Anchor, suggestion: string | undefined): void {
  if (suggestion === undefined || (start_line !== null && side === "new" && start_side === null)) return;
  throw new Refusal(422, "suggestion: needs a range of lines that lies wholly on the new side");
}

/** The range as the diff shows it, marks included. Null where there is no such text. */
export async function quoteOf(git: Git, span: Span, anchor: Anchor, secrets: string[]): Promise<string | null> {
  const { file_path, side, start_side, start_line, end_line } = anchor;
  if (file_path === null || side === null || start_line === null || end_line === null) return null;
  const changes = await changesIn(git, span);
  const change =
    changes.find(({ path }) => path === file_path) ?? changes.find(({ old_path }) => old_path === file_path);
  if (change?.binary) return null;

  let lines: string[];
  if (change && change.additions + change.deletions > 0) {
    const options = { paths: namesOf(change), context: WHOLE_FILE_CONTEXT, maxBytes: MAX_QUOTED_FILE_BYTES };
    const files = parseDiff(maskDiff((await patchOf(git, span, options)).text, secrets).diff);
    const range = linesBetween(files, { side: start_side ?? side, line: start_line }, { side, line: end_line });
    lines = range.map(({ mark, text }) => mark + text);
  } else {
    const blob = `${span.to}:${change?.path ?? file_path}`;
    const text = (await git.ask(["cat-file", "blob", blob], { keepBytes: MAX_QUOTED_FILE_BYTES })) ?? "";
    const range =
      text && !text.includes("\0")
        ? maskFile(file_path, text, secrets)
            .split("\n", end_line)
            .slice(start_line - 1)
        : [];
    lines = range.map((line) => ` ${line}`);
  }
  return lines.map((line) => line.replace(/^(.)\uFEFF|\r$/g, "$1")).join("\n") || null;
}
