// Two passes: ripgrep finds the matching files on all cores, and then the lines of the first few, in order.
import { closeSync, readSync } from "node:fs";
import { basename, join, relative } from "node:path";
import type { GrepQuery, SearchScope } from "#src/domain/files/jobs.ts";
import { recordsOf, ripgrep, trackedFiles } from "#src/domain/files/listings.ts";
import { encodingOf, openRegular } from "#src/domain/files/text-files.ts";
import { withheldNote } from "#src/domain/permissions/searches.ts";
import {
  CREDENTIAL_NAMES,
  credentialPlaces,
  isCredentialFile,
  isCredentialName,
} from "#src/domain/secrets/credential-files.ts";
import { maskForFile } from "#src/domain/secrets/in-files.ts";
import { Refusal } from "#src/lib/errors.ts";
import { isDirectory, isWithin, physicalPath, statOf } from "#src/lib/paths.ts";
import { oneLine, plural } from "#src/lib/wording.ts";
import { type Area, areaOf, type Found } from "./find.ts";
import { MAX_LINES, Results } from "./results.ts";

const MAX_SHOWN_CHARS = 300;
/** How many files one run of ripgrep is given by name. */
const BATCH_FILES = 250;
const SNIFFED_BYTES = 8000;

/** Of a long line, the part around the match. It is masked first, since half a secret would not be recognised. */
function excerpt(whole: string, matchByte: number, mask: (text: string) => string): string {
  const line = mask(whole);
  if (whole.length <= MAX_SHOWN_CHARS) return line;
  const matchAt = mask(Buffer.from(whole).toString("utf8", 0, matchByte)).length;
  const start = Math.max(0, matchAt - MAX_SHOWN_CHARS / 3);
  const end = start + MAX_SHOWN_CHARS;
  return `${start > 0 ? "…" : ""}${line.slice(start, end).toWellFormed()}${end < line.length ? "…" : ""}`;
}

/** Ripgrep prints a file's name and a NUL, then a line. A name may itself hold a line end. */
function pairing(): (record: string) => [name: string, rest: string] | undefined {
  let begun = "";
  return (record) => {
    const at = record.indexOf("\0");
    const name = begun + record.slice(0, at);
    begun = at < 0 && record !== "--" ? `${begun}${record}\n` : "";
    return at < 0 ? undefined : [name, record.slice(at + 1)];
  };
}

/** The files that match. If some are withheld, those too, so that naming them tells nothing of their content. */
async function survey(
  area: Area,
  matching: string[],
  withholds: boolean,
  { signal }: Results,
): Promise<{ found: Found[]; unreadable: number; isPartial: boolean }> {
  const names: string[][] = [];
  let unreadable = 0;
  let wanted = 0;
  async function collect(args: string[]): Promise<void> {
    const listing = await ripgrep(args, area.folder, "\0", signal);
    for await (const batch of listing.batches) {
      names.push(batch);
      wanted += area.select(batch).length;
      // No reply could show more, so a common word need not be looked for in the whole tree.
      if (wanted > MAX_LINES) break;
    }
    const complaints = listing.errors().trim().split("\n");
    const fault = complaints.some((line) => /^rg: (?!\.\/)/.test(line) && /regex|pattern/i.test(line));
    if (fault) {
      const cause = oneLine(complaints.findLast((line) => /error/.test(line)) ?? complaints.join(" "), 200);
      throw new Refusal(422, `pattern: ${cause}; put a backslash before characters that are meant literally`);
    }
    unreadable += complaints.filter((line) => line.includes("os error")).length;
  }
  const search = (args: string[]): Promise<void> => collect([...matching, "--files-with-matches", ...args]);
  const credentials = [...CREDENTIAL_NAMES.map((name) => `--type-add=secret:${name}`), "--type=secret"];
  const [, listed, tracked] = await Promise.all([
    search(area.args),
    withholds ? ripgrep(["--files", ...credentials, ...area.args], area.folder, "\0", signal).then(recordsOf) : [],
    area.inRepository ? trackedFiles(["--cached", "--ignored", "--exclude-standard"], area.folder, signal) : [],
  ]);
  // Ripgrep would follow a symlink that it is given by name.
  const isRegular = (path: string): boolean => physicalPath(path) === path && Boolean(statOf(path)?.isFile());
  const missed = tracked.filter((name) => isRegular(join(area.folder, name))).map((name) => `./${name}`);
  while (missed.length > 0 && wanted <= MAX_LINES) await search(missed.splice(0, BATCH_FILES));
  const unsearched = withholds ? [...listed, ...tracked].filter((name) => isCredentialName(basename(name))) : [];
  return { found: area.select(names.flat().concat(unsearched)), unreadable, isPartial: wanted > MAX_LINES };
}

/** Opens the text files among these. A sandbox could swap a link in, so there ripgrep reads what was opened. */
function openTexts(files: Found[], sandboxed: boolean): Map<string, Found & { fd: number }> {
  const opened = new Map<string, Found & { fd: number }>();
  const head = Buffer.allocUnsafe(SNIFFED_BYTES);
  for (const { path, label } of files) {
    let fd: number | undefined;
    try {
      ({ fd } = openRegular(path, sandboxed));
      if (!encodingOf(head.subarray(0, readSync(fd, head, 0, SNIFFED_BYTES, 0)))) closeSync(fd);
      else opened.set(sandboxed ? `/proc/${process.pid}/fd/${fd}` : path, { fd, path, label });
    } catch {
      // It has gone since it matched.
      if (fd !== undefined) closeSync(fd);
    }
  }
  return opened;
}

async function showLines(
  files: Map<string, Found>,
  args: string[],
  { secrets, credentials }: SearchScope,
  results: Results,
): Promise<void> {
  const format = ["--threads=1", "--text", "--line-number", "--column", "--no-heading"];
  const { batches } = await ripgrep([...args, ...format, "--", ...files.keys()], "/", "\n", results.signal);
  const pair = pairing();
  let last = { name: "", record: "" };
  let mask = (text: string): string => text;
  for await (const batch of batches) {
    for (const record of batch) {
      const [name = last.name, rest] = pair(record.replace(/\r$/, "")) ?? [];
      const [head, number, column] = /^(\d+)(?::(\d+):|-)/.exec(rest ?? "") ?? [];
      if (head && rest) {
        if (name !== last.name) {
          const file = files.get(name);
          results.add(`${results.isEmpty ? "" : "\n"}${file?.label}`);
          mask = maskForFile(file?.path ?? name, secrets, credentials);
        } else if (last.record.startsWith("--")) results.add("--");
        results.add(`${number}${column ? ":" : "-"}${excerpt(rest.slice(head.length), Number(column ?? 1) - 1, mask)}`);
      }
      if (results.isFull) return;
      last = { name, record };
    }
  }
}

export async function grep(scope: SearchScope, query: GrepQuery): Promise<string> {
  const { pattern, ignore_case, context, files_only } = query;
  const matching = ["--engine=auto", "--crlf", "--with-filename", ignore_case ? "-i" : "-s", `--regexp=${pattern}`];
  const results = new Results();
  // A search of a credential file itself has been approved.
  const places = credentialPlaces();
  const withholds =
    scope.withholdsCredentials && isDirectory(scope.root) && !places.some((place) => isWithin(place, scope.root));
  const below = places.filter((place) => isWithin(scope.root, place));
  const isWithheld = (path: string): boolean => withholds && isCredentialFile(path, below);
  const { found, unreadable, isPartial } = await survey(areaOf(scope, query.glob), matching, withholds, results);
  const withheld = [
    ...(withholds ? below.filter(statOf).map((place) => join(scope.label, relative(scope.root, place))) : []),
    ...found
      .filter(({ path }) => isWithheld(path) && !below.some((place) => isWithin(place, path)))
      .map(({ label }) => label),
  ];
  const files = found.filter(({ path }) => !isWithheld(path));

  results.allowTimeToShow();
  while (files.length > 0 && !results.isFull) {
    const opened = openTexts(files.splice(0, BATCH_FILES), scope.sandboxed);
    try {
      if (files_only) for (const { label } of opened.values()) results.add(label);
      else if (opened.size > 0) await showLines(opened, [...matching, `--context=${context}`], scope, results);
    } finally {
      for (const { fd } of opened.values()) closeSync(fd);
    }
  }
  results.isFull ||= isPartial;
  return [
    results.text("No matches. Binary and gitignored files were skipped."),
    ...(withheld.length > 0 ? [withheldNote(withheld.sort())] : []),
    ...(unreadable > 0 ? [`[${plural(unreadable, "file")} could not be read.]`] : []),
  ].join("\n");
}
