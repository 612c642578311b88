import { existsSync, mkdirSync, readdirSync, rmSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { Refusal } from "#src/lib/errors.ts";
import { isWithin } from "#src/lib/paths.ts";
import type { Caller } from "#src/runtime/protocol/callers.ts";
import { asciiWord } from "../../launch/launcher.ts";
import { siteOf } from "../../launch/remote.ts";
import type { Shell } from "../../shell.ts";
import type { Link } from "../link/link.ts";
import { tildeHint } from "../machines.ts";
import { type Manifest, wasSent } from "./changes.ts";
import { readable } from "./listing.ts";
import { rsync, THERE } from "./rsync.ts";
import { keptFor, STAMPS, stampsIn } from "./trees.ts";

const KEEP_REPLACED_MS = 30 * 86_400_000;
const OPTIONS = ["--checksum", "--safe-links", "--omit-dir-times", "--8-bit-output", "--out-format=%n", "--backup"];

/** A file there. Its path is Latin-1, from `folder`. */
interface Source {
  folder: string;
  path: string;
  /** When it was written, as text that sorts. Empty for what a sync put there. */
  written: string;
}

/** A new folder for the files that a pull replaces, which may be the only copy of something. */
function backupFolder(home: string): string {
  const all = join(home, "shell", "replaced");
  mkdirSync(all, { recursive: true, mode: 0o700 });
  for (const name of readdirSync(all)) {
    if (Number(name) < Date.now() - KEEP_REPLACED_MS) rmSync(join(all, name), { recursive: true });
  }
  return join(all, String(Date.now()));
}

/** The files at or below `named`, in a folder and its side trees. Undefined if there is no such path. */
async function sourcesOf(link: Link, folder: string, named: string): Promise<Source[] | undefined> {
  const start = asciiWord(named === "." ? "." : `./${named}`);
  // Three NULs end each part. All that a side tree was filled with is older than its list, which is renamed when the
  // tree is cleared.
  const { output } = await link.ask(`exec 2>/dev/null; ${keptFor(folder)}
files() {
  cd "$1" && [[ -e ${start} ]] || return
  printf '%s\\0' "$1"
  find -H ${start} -name .git -prune -o "\${@:2}" -print0 | TZ=UTC0 ${STAMPS}
  printf '\\0\\0'
}
cat "$kept.json"; printf '\\0\\0\\0'
files ${asciiWord(folder)} \\( -type f -o -type l \\)
for list in ${asciiWord(folder)}.wakeful/*.{files,ended}; do
  side=\${list%.*}
  { exec 3<"$side.files" || exec 3<"$side.ended"; } && files "$side" -type f -cnewer /dev/fd/3
done`);
  const [listed, ...trees] = output.toString("latin1").split("\0\0\0").slice(0, -1);
  if (trees.length === 0) return undefined;
  const manifest: Manifest = new Map(JSON.parse(listed || "[]"));
  return trees.flatMap((tree) => {
    const [top = ""] = tree.split("\0", 1);
    const its = readable(top);
    return [...stampsIn(`${tree.slice(top.length + 1)}\0`)].map(([found, stamp]) => {
      const path = found.slice("./".length);
      const isSent = its === folder && wasSent(manifest.get(path), stamp);
      return { folder: its, path, written: isSent ? "" : stamp.slice(stamp.indexOf(" ")) };
    });
  });
}

/** What a path with `*`, `?` or `[` stands for there, unless a file has that very name. */
async function matchesOf(link: Link, path: string): Promise<string[]> {
  if (!/[*?[]/.test(path)) return [path];
  const { output } = await link.ask(
    `IFS= pattern=${asciiWord(path)}; [[ -e $pattern ]] || for each in $pattern; do printf '%s\\0' "$each"; done`,
  );
  return output.length > 0 ? output.toString().split("\0").slice(0, -1) : [path];
}

/** A path in the project's folder there goes to the same place here, and any other into the caller's directory. */
export async function pull(
  shell: Shell,
  name: string,
  paths: string[],
  caller: Caller,
): Promise<{ files: string[]; backups: string[] }> {
  const { link, settings, project, top, start, pathOf, copyOf } = await siteOf(name, caller, shell);
  // Each file here is written once, so that its backup is what the user had.
  const newest = new Map<string, Source & { to: string; links: string }>();
  const asked = paths.map((given) => pathOf(start, copyOf(given)));
  const matches = await Promise.all(asked.map((path) => matchesOf(link, path)));
  for (const path of matches.flat()) {
    const isInside = isWithin(top, path);
    const to = isInside && settings.sync ? project : caller.cwd;
    const named = isInside ? relative(top, path) || "." : basename(path);
    if (named === "") throw new Refusal(422, `that is all of ${name}; name a file or a folder`);
    const sources = await sourcesOf(link, isInside ? top : dirname(path), named);
    if (!sources) throw new Refusal(404, `there is no ${path} on ${name}${tildeHint(path, caller, link)}`);
    for (const source of sources) {
      const isNamed = readable(source.path) === named;
      const key = `${to}/${source.path}`;
      // What a sync put there would undo the edits that were made here since.
      if (!source.written && !(isNamed && asked.includes(path))) continue;
      const known = newest.get(key) ?? source;
      // The main tree comes first and wins a tie, since a side tree's copy may be cleared at any moment.
      if (source.written < known.written || (source.written === known.written && source.folder !== known.folder))
        continue;
      newest.set(key, { ...source, to, links: isNamed ? "--copy-links" : "--links" });
    }
  }

  const batches = new Map<string, string[]>();
  for (const { folder, to, links, path } of newest.values()) {
    const key = [folder, to, links].join("\0");
    if (!batches.get(key)?.push(path)) batches.set(key, [path]);
  }
  const backup = backupFolder(shell.runtime.home);
  const files: string[] = [];
  for (const [key, batch] of batches) {
    const [folder = "", to = "", links = ""] = key.split("\0");
    const printed = await rsync(link, folder, to, batch, [...OPTIONS, links, `--backup-dir=${backup}`, THERE, "."]);
    const listed = new Set(batch.map(readable));
    for (const line of printed.split("\n")) {
      const file = line.replace(/\\#([0-7]{3})/g, (_, octal) => String.fromCharCode(Number.parseInt(octal, 8)));
      if (listed.has(file)) files.push(join(to, file));
    }
  }
  return { files, backups: existsSync(backup) ? [backup] : [] };
}
