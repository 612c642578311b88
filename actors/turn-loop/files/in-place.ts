// Changes a file where it is, for one that a new file cannot stand in for. A journal in the home lets the next start
// mend what a crash left half written.
import { randomUUID } from "node:crypto";
import { constants } from "node:fs";
import { open, readFile, rm, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { entriesOf, statOf } from "#src/lib/paths.ts";
import { keptFolder, makePrivateFolder } from "#src/runtime/install/home.ts";
import { syncToDisk } from "../changes/versions.ts";

const { O_NOFOLLOW, O_NONBLOCK, O_WRONLY } = constants;

/** A journal is this as one line of JSON, then the old content, then the new. */
interface Header {
  path: string;
  ino: number;
  old_bytes: number;
  new_bytes: number;
}

const journalsOf = (home: string): string => join(home, "overwrites");

async function writeInPlace(path: string, bytes: Buffer): Promise<void> {
  const file = await open(path, O_WRONLY | O_NOFOLLOW | O_NONBLOCK);
  try {
    await file.writeFile(bytes);
    await file.truncate(bytes.length);
    await file.sync();
  } finally {
    await file.close();
  }
}

/** `assertUnchanged` is called just before the first byte is written. */
export async function overwrite(home: string, path: string, bytes: Buffer, assertUnchanged: () => void): Promise<void> {
  const before = await readFile(path);
  const header: Header = { path, ino: statOf(path)?.ino ?? 0, old_bytes: before.length, new_bytes: bytes.length };
  const journal = join(makePrivateFolder(journalsOf(home)), randomUUID());
  let isWhole = true;
  try {
    const content = Buffer.concat([Buffer.from(`${JSON.stringify(header)}\n`), before, bytes]);
    await writeFile(journal, content, { mode: 0o600, flush: true });
    await Promise.all([journalsOf(home), home].map(syncToDisk));
    assertUnchanged();
    isWhole = false;
    await writeInPlace(path, bytes).catch(async (error) => {
      await writeInPlace(path, before);
      isWhole = true;
      throw error;
    });
    isWhole = true;
  } finally {
    if (isWhole) await rm(journal, { force: true });
  }
}

/** Whether it holds only what an unfinished write leaves. After a power cut, a file may have grown by zeros. */
function isTorn(now: Buffer, before: Buffer, after: Buffer): boolean {
  const sizes = [before.length, after.length];
  if (now.length < Math.min(...sizes) || now.length > Math.max(...sizes)) return false;
  return now.every((byte, at) => byte === (before[at] ?? 0) || byte === after[at]);
}

/** Resolves to what the person should be told, if the file could not be put right. */
async function mend(home: string, journal: string): Promise<string | undefined> {
  const content = await readFile(journal);
  const start = content.indexOf("\n") + 1;
  const { path, ino, old_bytes, new_bytes }: Header = JSON.parse(content.toString("utf8", 0, start).trim() || "{}");
  // The file is not touched until its journal is whole.
  if (content.length !== start + old_bytes + new_bytes) return undefined;
  const [before, after] = [content.subarray(start, start + old_bytes), content.subarray(start + old_bytes)];
  const stats = statOf(path);
  const now = stats?.isFile() && stats.size <= content.length ? await readFile(path).catch(() => {}) : undefined;
  if (now?.equals(before) || now?.equals(after)) return undefined;
  try {
    if (now && stats?.ino === ino && isTorn(now, before, after)) return void (await writeInPlace(path, before));
  } catch {
    // It is treated as one that has changed.
  }
  const kept = join(keptFolder(home, basename(journal)), basename(path));
  await writeFile(kept, before, { mode: 0o600, flush: true });
  return `A crash cut short a write to ${path}, which has changed since and may be damaged. What it held before is in ${kept}`;
}

/** Puts the old content back into each file that a crash left half written. Resolves to word of those that it could not. */
export async function mendOverwrites(home: string): Promise<string[]> {
  const complaints: string[] = [];
  for (const { name } of entriesOf(journalsOf(home))) {
    const journal = join(journalsOf(home), name);
    try {
      const complaint = await mend(home, journal);
      if (complaint) complaints.push(complaint);
      await rm(journal);
    } catch (error) {
      complaints.push(`A crash cut short the write that ${journal} records, which cannot be mended yet: ${error}`);
    }
  }
  return complaints;
}
