// Undo and redo. All is worked out first, what it replaces is kept, and only then is a file written.
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import type { UndoResult } from "#src/domain/sessions/changes.ts";
import { messageOf, Refusal } from "#src/lib/errors.ts";
import { isWithin, physicalPath } from "#src/lib/paths.ts";
import { plural } from "#src/lib/wording.ts";
import { draftOf, inherit } from "../files/save.ts";
import type { ChangeRecord, Rewrite } from "./record.ts";
import { isCovered, runsByFile, uncoveredIn, without } from "./revert.ts";
import type { FileChange } from "./scan.ts";
import {
  type Content,
  gitModeOf,
  isSame,
  LINK_MODE,
  nameOf,
  type Path,
  pacer,
  stampOf,
  type Versions,
} from "./versions.ts";

const MAX_NAMED_FILES = 20;

export function listOf(names: string[]): string {
  const more = names.length - MAX_NAMED_FILES;
  return names.slice(0, MAX_NAMED_FILES).join(", ") + (more > 0 ? ` and ${plural(more, "more file")}` : "");
}

const currentOf = (versions: Versions, path: Path) => versions.capture(path, versions.stat(path));

/** Whether something that stays stands where this file or one of its folders would be. */
function isObstructed(versions: Versions, path: Path, deleted: Set<Path>): boolean {
  const blocker = versions.blockerOf(path);
  if (blocker !== undefined) return !deleted.has(blocker);
  const stats = versions.entry(path);
  if (!stats?.isDirectory()) return stats !== undefined && !versions.stat(path);
  const inside = fs.readdirSync(versions.onDisk(path), "latin1").map((name) => `${path}/${name}`);
  return inside.some((each) => !deleted.has(each) && (versions.stat(each) || isObstructed(versions, each, deleted)));
}

/** From what each file holds now to what it would hold without these changes. Refuses if any clashes. */
async function planWithout(
  versions: Versions,
  files: Map<Path, FileChange[]>,
  wouldYesHelp?: (clashes: Path[]) => Promise<boolean>,
): Promise<FileChange[]> {
  const plan: FileChange[] = [];
  const clashes: Path[] = [];
  const pace = pacer();
  for (const [path, runs] of files) {
    await pace();
    const before = currentOf(versions, path);
    let after: FileChange["after"] | undefined = before;
    for (const run of runs.toReversed()) if (after !== undefined) after = await without(versions, after, run);
    if (after === undefined) clashes.push(path);
    else if (after && "id" in after && !versions.bytesOf(after))
      throw new Refusal(500, `the recorded copy of ${nameOf(path)} is damaged, so nothing was changed`);
    else if (!isSame(before, after)) plan.push({ path, before, after });
  }
  const deleted = new Set(plan.filter(({ after }) => !after).map(({ path }) => path));
  for (const { path, after } of plan) if (after && isObstructed(versions, path, deleted)) clashes.push(path);
  if (clashes.length === 0) return plan;
  const verb = clashes.length === 1 ? "has" : "have";
  const advice = (await wouldYesHelp?.(clashes))
    ? "--yes also puts back what commands or you changed during the session"
    : "take that change out by hand, then try again";
  throw new Refusal(
    409,
    `${listOf(clashes.map(nameOf))} ${verb} changed since, in a way that clashes, so nothing was changed; ${advice}`,
  );
}

async function writeVersion(versions: Versions, path: Path, content: Content, umask: number): Promise<void> {
  const bytes = versions.bytesOf(content) as Buffer;
  const old = versions.stat(path);
  const draft = versions.onDisk(draftOf(path));
  fs.mkdirSync(versions.onDisk(dirname(path)), { recursive: true, mode: 0o777 & ~umask });
  try {
    fs.rmSync(draft, { force: true });
    if (content.mode === LINK_MODE) fs.symlinkSync(bytes, draft);
    else {
      const keepsMode = old?.isFile() && gitModeOf({ ...content, mode: old.mode }) === gitModeOf(content);
      const mode = old && keepsMode ? old.mode : content.mode & ~umask;
      const file = await fs.promises.open(draft, "wx", 0o600);
      try {
        await file.writeFile(bytes);
        await (old?.isFile() ? inherit(file, versions.onDisk(path), old, mode) : file.chmod(mode));
        await file.sync();
      } finally {
        await file.close();
      }
    }
    const now = versions.stat(path);
    if ((now && stampOf(now)) !== (old && stampOf(old)))
      throw new Error(`${nameOf(path)} was changed by something else just now`);
    if (versions.entry(path)?.isDirectory()) fs.rmdirSync(versions.onDisk(path));
    fs.renameSync(draft, versions.onDisk(path));
  } finally {
    fs.rmSync(draft, { force: true });
  }
}

/** With the folders that it leaves empty, short of the one that the session works in. */
function deleteFile(versions: Versions, path: Path, cwd: string): void {
  fs.unlinkSync(versions.onDisk(path));
  for (let folder = dirname(path); !isWithin(join(versions.project, nameOf(folder)), cwd); folder = dirname(folder)) {
    if (folder === "." || fs.readdirSync(versions.onDisk(folder)).length > 0) return;
    fs.rmdirSync(versions.onDisk(folder));
  }
}

/** Changes each file that still holds its `before`, and returns those that hold neither that nor their `after`. */
async function apply(record: ChangeRecord, files: FileChange[], { cwd, umask }: Rewrite["place"]): Promise<Path[]> {
  const { versions } = record;
  const skipped: Path[] = [];
  const pace = pacer();
  for (const { path, before, after } of files.toSorted((a, b) => Number(Boolean(a.after)) - Number(Boolean(b.after)))) {
    await pace();
    const now = currentOf(versions, path);
    if (isSame(now, before) && versions.blockerOf(path) === undefined) {
      if (after) await writeVersion(versions, path, after as Content, umask);
      else deleteFile(versions, path, physicalPath(cwd));
    } else if (!isSame(now, after)) {
      skipped.push(path);
      continue;
    }
    // So that the next look does not take this for a change of the session's.
    record.span?.tree?.set(path, { version: after });
  }
  return skipped;
}

/** Carries out the stored undo or redo, if there is one to finish. If a file cannot be written, all go back. */
export async function finishRewrite(record: ChangeRecord): Promise<void> {
  const { log } = record;
  const { rewrite } = log;
  if (!rewrite || rewrite.is_done) return;
  try {
    const [skipped] = await apply(record, rewrite.files, rewrite.place);
    if (skipped !== undefined) throw new Error(`${nameOf(skipped)} was changed by something else just now`);
    log.undos = rewrite.undos;
    log.rewrite = { ...rewrite, files: [], undos: [], is_done: true };
  } catch (error) {
    log.rewrite = undefined;
    await apply(
      record,
      rewrite.files.map(({ path, before, after }) => ({ path, before: after, after: before })),
      rewrite.place,
    );
    throw new Refusal(409, `${messageOf(error)}, so nothing was changed`);
  } finally {
    await record.save();
  }
}

type Plan = Pick<Rewrite, "files" | "undos" | "result">;

const restoredBy = (files: FileChange[]): UndoResult["restored"] =>
  files.map(({ path, before, after }) => ({
    path: nameOf(path),
    action: !after ? "deleted" : before ? "changed" : "created",
  }));

export async function planUndo(record: ChangeRecord, fromTurn: number, withOthers: boolean): Promise<Plan> {
  const standing = record.standing().filter(({ turn }) => turn >= fromTurn);
  const covered = standing.filter(isCovered);
  const chosen = covered.filter(({ by }) => withOthers || by === "tools");
  const others = [...runsByFile(withOthers ? [] : covered.filter(({ by }) => by === "other"))]
    .filter(([, runs]) => runs.some(({ before, after }) => !isSame(before, after)))
    .map(([path]) => path);
  const wouldYesHelp = async (clashes: Path[]): Promise<boolean> =>
    clashes.some((path) => others.includes(path)) &&
    planWithout(record.versions, runsByFile(covered)).then(
      () => true,
      () => false,
    );
  const files = await planWithout(record.versions, runsByFile(chosen), wouldYesHelp);
  const { undos } = record.log;
  return {
    files,
    undos: files.length > 0 ? [...undos, { changes: chosen.map(({ position }) => position), files }] : undos,
    result: {
      restored: restoredBy(files),
      unconfirmed: others.map(nameOf).sort(),
      uncovered: uncoveredIn(standing),
    },
  };
}

export async function planRedo({ versions, log: { undos } }: ChangeRecord): Promise<Plan> {
  const last = undos.at(-1);
  if (!last) throw new Refusal(409, "there is no undo to take back");
  const files = await planWithout(versions, runsByFile(last.files));
  return { files, undos: undos.slice(0, -1), result: { restored: restoredBy(files), unconfirmed: [], uncovered: [] } };
}

export async function rewrite(record: ChangeRecord, planned: Rewrite): Promise<void> {
  await record.versions.keep(
    planned.files.flatMap(({ before, after }) => [before, after]),
    true,
  );
  record.log.rewrite = planned;
  await record.save();
  await finishRewrite(record);
}
