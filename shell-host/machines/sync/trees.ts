// A project's copies on another machine. The main tree is brought up to date in place, but never under a job: while
// one uses it, a changed project gets a side tree, which shares the main one's results.

import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import type { RemotePlace } from "#src/domain/machines/types.ts";
import { Refusal } from "#src/lib/errors.ts";
import { idFromRequest } from "#src/lib/ids.ts";
import { oneLine, plural } from "#src/lib/wording.ts";
import { joinedNotes } from "../../commands/notices.ts";
import { asciiWord } from "../../launch/launcher.ts";
import type { Link } from "../link/link.ts";
import { blockedBy, changesFor, type Entry, foldersOf, type Manifest } from "./changes.ts";
import { bytesOf, listProject, readable } from "./listing.ts";
import { rsync, THERE } from "./rsync.ts";

export type Tree = NonNullable<RemotePlace["tree"]>;

const MAX_NAMED = 5;
const COPY = "xargs -0r cp -a --reflink=auto --parents";
export const STAMPS = "xargs -0r stat --printf '%n\\0%s %y\\0' -- 2>/dev/null";

/** Bash that prints this Latin-1 text. */
const printing = (text: string): string =>
  `printf %s ${Buffer.from(text, "latin1").toString("base64") || "''"} | base64 -d`;
const listing = (paths: string[]): string => printing(paths.map((path) => `${path}\0`).join(""));

/** Bash that sets `$kept`, which begins the names of the files that describe a main tree. */
export const keptFor = (main: string): string => `kept=\${STORE%/*}/tree-${idFromRequest(main)}`;

export const stampsIn = (printed: string): Map<string, string> =>
  new Map([...printed.matchAll(/([^\0]+)\0([^\0]+)\0/g)].map(([, path = "", stamp = ""]) => [path, stamp]));

export const some = (paths: string[]): string =>
  paths.slice(0, MAX_NAMED).map(readable).join(", ") + (paths.length > MAX_NAMED ? ", …" : "");

/** sha256sum begins a line with a backslash if it has escaped the name. */
function unescapeSum(line: string): string {
  if (!line.startsWith("\\")) return line;
  return line.slice(1).replace(/\\(.)/g, (_, letter) => (letter === "n" ? "\n" : letter === "r" ? "\r" : letter));
}

/** One sync of one project. */
export class Sync {
  readonly #link: Link;
  readonly #project: string;
  readonly #main: string;
  /** The credential files that were left out. */
  withheld: string[] = [];

  constructor(link: Link, project: string, main: string) {
    this.#link = link;
    this.#project = project;
    this.#main = main;
  }

  /** `inUse` are the trees of commands that have not ended, and `label` names a new side tree. With `isExact`, a
   * file that something else wrote calls for a side tree too. */
  async run(inUse: Tree[], label: string, isExact: boolean): Promise<{ tree: Tree; note?: string }> {
    const main = this.#main;
    const { files: local, withheld } = await listProject(this.#project);
    this.withheld = withheld;
    const digest = idFromRequest(JSON.stringify([...local]));
    const isBusy = inUse.some(({ side }) => !side);
    const twin = isBusy && !isExact && inUse.find(({ side }) => side?.endsWith(`.${digest}`));
    if (twin) return { tree: twin, note: await this.#noteOnFixedPaths() };

    const isIntact = isBusy ? ":" : `[[ $(${STAMPS} <"$kept.paths" | cksum) == "$sum" ]]`;
    const found = await this.#there(
      `if { read -r digest sum <"$kept.sum"; } 2>/dev/null && [[ $digest == ${digest} ]] && ${isIntact}; then echo null; else cat "$kept.json" 2>/dev/null || :; fi`,
    );
    if (found === "null\n") return { tree: { main } };
    const manifest: Manifest = new Map(JSON.parse(found || "[]"));
    const folders = foldersOf(local.keys()).flatMap((folder) => [folder, folder.slice(0, -1)]);
    const remote = await this.#stamps([...new Set([...local.keys(), ...manifest.keys(), ...folders])]);
    const { send, remove, same, foreign } = changesFor(local, remote, manifest);
    const blocked = blockedBy(remove, foreign);
    const written = foreign.filter((path) => !blocked.has(path));
    const equal = await this.#withEqualContent(written, local, remote);
    const unchanged = [...same, ...equal];
    const left = written.filter((path) => !equal.has(path));
    const note = left.length > 0 ? this.#noteOn(left) : undefined;

    const [copied, replaced] = isExact ? [[], left] : [left, []];
    const hasChanged = send.length + remove.length > 0;
    if (replaced.length > 0 || (hasChanged && (isBusy || (await this.#isUsedByOthers())))) {
      const side = `${main}.wakeful/${label}.${digest}`;
      await this.#fillSide(
        side,
        [...unchanged, ...copied],
        [...send, ...replaced, ...blocked],
        [...local.keys(), ...manifest.keys()],
      );
      return { tree: { main, side }, note: joinedNotes(!isExact && note, await this.#noteOnFixedPaths()) };
    }
    const entry = (path: string, stamps?: Map<string, string>): [string, Entry] => {
      const [here = "", there] = [local.get(path), stamps?.get(path)];
      return [path, there ? [here, there] : [here]];
    };
    const settled = unchanged.map((path): [string, Entry] => {
      const [here = "", there] = [local.get(path), remote.get(path)];
      const [sent, , wasFound] = manifest.get(path) ?? [];
      return [path, wasFound || sent !== here ? [here, there, true] : [here, there]];
    });
    if (hasChanged) {
      await this.#setAside(send.filter((path) => remote.has(path) && manifest.get(path)?.[2]));
      // Saved first, so that what a cut leaves half done is still known to be ours.
      await this.#save(
        new Map([...settled, ...send.map((path) => entry(path)), ...remove.map((path) => entry(path, remote))]),
      );
      const emptied = listing(foldersOf(remove).sort().reverse());
      await this.#there(`${listing(remove)} | xargs -0r rm -f --; ${emptied} | xargs -0r rmdir -- 2>/dev/null; :`);
      await this.#send(main, send, manifest.size === 0);
    }
    const arrived = await this.#stamps(send);
    const sent = send.filter((path) => arrived.has(path)).map((path) => entry(path, arrived));
    // With files left as they are, the next sync must look again, and say so again.
    await this.#save(new Map([...settled, ...sent]), note || blocked.size > 0 ? undefined : digest);
    return blocked.size > 0 ? this.run(inUse, label, isExact) : { tree: { main }, note };
  }

  /** Keeps files that we did not send, before newer versions of their copies here replace them. */
  async #setAside(paths: string[]): Promise<void> {
    if (paths.length === 0) return;
    const folder = asciiWord(`${this.#main}.wakeful/replaced`);
    await this.#there(`mkdir -p ${folder} && ${listing(paths)} | ${COPY} --backup=numbered -t ${folder} --`);
  }

  /** Whether a job of another home of Wakeful's, such as a second laptop's, has the main tree. */
  async #isUsedByOthers(): Promise<boolean> {
    const script = `for job in "\${STORE%/*}"/*/*/; do
  [[ $job == "$STORE"/* || -s $job/task.only/exit || (-s $job/exit && ! -e $job/job) ]] && continue
  (. "$job/settings" && [[ $main_tree -ef . && ! $side_tree ]]) 2>/dev/null && echo used && break
done; :`;
    return (await this.#there(script)) !== "";
  }

  /** No copy can help where a build or an installation has written the main tree's path down. */
  async #noteOnFixedPaths(): Promise<string | undefined> {
    const records = "{*,*/*}/CMakeCache.txt {*,.[!.]*}/lib/python*/site-packages/{*.pth,*.egg-link,__editable__*.py}";
    const found = await this.#there(`grep -lsF -- "$PWD" ${records} </dev/null; :`);
    if (!found) return undefined;
    return `another job has ${this.#main}, so this one runs in a copy; but ${some(found.trim().split("\n"))} names that folder, and what goes by it reads the other job's code`;
  }

  #noteOn(paths: string[]): string {
    const { name } = this.#link.address;
    return `sync did not send ${plural(paths.length, "file")} that something else wrote on ${name} (${some(paths)}): fetch with wakeful machine pull, or delete there to have yours sent`;
  }

  /** Runs bash in the main tree. Resolves to Latin-1. */
  async #there(script: string): Promise<string> {
    const main = asciiWord(this.#main);
    const kept = keptFor(this.#main);
    const { code, output } = await this.#link.ask(`${kept}; mkdir -p ${main} && cd ${main} || exit\n${script}`);
    if (code !== 0) throw new Refusal(422, `cannot sync to ${this.#link.address.name}: ${oneLine(`${output}`, 300)}`);
    return output.toString("latin1");
  }

  async #stamps(paths: string[]): Promise<Map<string, string>> {
    const printed = paths.length > 0 ? await this.#there(`${listing(paths)} | TZ=UTC0 ${STAMPS}; :`) : "";
    return stampsIn(printed);
  }

  async #save(manifest: Manifest, digest?: string): Promise<void> {
    const steps = [
      'rm -f "$kept.sum"',
      `${printing(JSON.stringify([...manifest]))} >"$kept.tmp"`,
      'mv "$kept.tmp" "$kept.json"',
      ...(digest ? [`${listing([...manifest.keys()])} >"$kept.paths"`] : []),
      ...(digest ? [`echo ${digest} "$(${STAMPS} <"$kept.paths" | cksum)" >"$kept.sum"`] : []),
    ];
    await this.#there(steps.join(" && "));
  }

  /** As after a pull, or in a clone that was there before. */
  async #withEqualContent(
    paths: string[],
    local: Map<string, string>,
    remote: Map<string, string>,
  ): Promise<Set<string>> {
    const sizeIn = (stamps: Map<string, string>, path: string): number => Number.parseInt(stamps.get(path) ?? "", 10);
    const candidates = paths.filter((path) => sizeIn(local, path) === sizeIn(remote, path));
    const equal = new Set<string>();
    if (candidates.length === 0) return equal;
    const printed = await this.#there(`${listing(candidates)} | xargs -0r sha256sum -- 2>/dev/null; :`);
    const sums = new Set(printed.split("\n").map(unescapeSum));
    for (const path of candidates) {
      const hash = createHash("sha256");
      await pipeline(createReadStream(bytesOf(this.#project, path)), hash).catch(() => {});
      if (sums.has(`${hash.read()?.toString("hex")}  ${path}`)) equal.add(path);
    }
    return equal;
  }

  /** An edit gets the time of its arrival, or make would take a build that ended after it for up to date. */
  async #send(folder: string, paths: string[], keepsTimes = false): Promise<void> {
    const options = ["--links", "--ignore-times", ...(keepsTimes ? [] : ["--no-times"])];
    if (paths.length > 0) await rsync(this.#link, folder, this.#project, paths, [...options, ".", THERE]);
  }

  /** `synced` are not results, in either tree. */
  async #fillSide(side: string, copied: string[], sent: string[], synced: string[]): Promise<void> {
    const folder = asciiWord(side);
    await this.#there(`mkdir -p ${folder} && ${listing(copied)} | ${COPY} -t ${folder} --`);
    await this.#send(side, sent);
    await this.#there(`${listing([...synced, ...foldersOf(synced)])} >${folder}.files`);
  }
}

/** Bash that clears this client's side trees, but for those in use. What a job changed in one stays, for a pull. */
export function clearingSides(main: string, client: string, inUse: Tree[]): string {
  const used = inUse.flatMap(({ side }) => (side ? `[[ $side_tree == ${asciiWord(side)} ]] && continue` : []));
  return `main_tree=${asciiWord(main)}
for list in "$main_tree".wakeful/${client}.*.files; do
  side_tree=\${list%.files}
  ${used.join("\n")}
  share_results clear_side_tree || [[ -d $side_tree ]] || rm -f "$list" "$side_tree.shared"
done
rmdir "$main_tree.wakeful"`;
}
