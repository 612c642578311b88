// A secret that a command computes and exports is known only at its end. Its log is then masked afresh.
import {
  closeSync,
  copyFileSync,
  existsSync,
  openSync,
  readSync,
  renameSync,
  rmSync,
  writeFileSync,
  writeSync,
} from "node:fs";
import { join } from "node:path";
import type { CommandRecord } from "#src/domain/commands/stored.ts";
import { secretsInVariables } from "#src/domain/secrets/masking.ts";
import { SecretFinder } from "#src/domain/secrets/search/finder.ts";
import { findThroughColours, paint, painted, reachOf } from "#src/domain/secrets/search/paint.ts";
import { isTrusted } from "#src/runtime/protocol/callers.ts";
import { parseReport } from "../launch/launcher.ts";
import { MASKED_SUFFIX } from "../wire/messages.ts";
import type { End } from "./state.ts";

const BLOCK_BYTES = 1024 * 1024;

/** Whether the file holds a secret. With `writes`, each is masked in place. Blocks overlap, so that none is cut in two. */
function search(path: string, capacity: number, finder: SecretFinder, writes: boolean): boolean {
  const fd = openSync(path, "r+");
  const block = Buffer.allocUnsafe(BLOCK_BYTES + reachOf(finder));
  let isFound = false;
  try {
    for (let at = 0; at < capacity && (writes || !isFound); at += BLOCK_BYTES) {
      const bytes = block.subarray(0, readSync(fd, block, 0, Math.min(block.length, capacity - at), at));
      if (bytes.length === 0) break;
      const hits = findThroughColours(finder, bytes).filter(({ start }) => start < BLOCK_BYTES);
      if (hits.length === 0) continue;
      isFound = true;
      paint(bytes, hits);
      if (writes) writeSync(fd, bytes, 0, bytes.length, at);
    }
    return isFound;
  } finally {
    closeSync(fd);
  }
}

/** The masked copy of the person's log. With no room for one, the log itself is masked. */
function copyOf(path: string): string {
  const copy = path + MASKED_SUFFIX;
  try {
    copyFileSync(path, `${copy}.tmp`);
    renameSync(`${copy}.tmp`, copy);
    return copy;
  } catch {
    rmSync(`${copy}.tmp`, { force: true });
    return path;
  }
}

function maskFile(path: string, { log_capacity, identity }: CommandRecord, finder: SecretFinder): void {
  const source = [path + MASKED_SUFFIX, path].find(existsSync);
  if (!source) return;
  const needsCopy = source === path && isTrusted(identity);
  if (needsCopy && !search(path, log_capacity, finder, false)) return;
  search(needsCopy ? copyOf(path) : source, log_capacity, finder, true);
}

/** To be done before the end is committed, so that a crash only repeats it. */
export function maskExported(record: CommandRecord, end: End, folder: string): End {
  const secrets = secretsInVariables(parseReport(end.shell_report ?? "")?.changes ?? {});
  if (secrets.length === 0) return end;
  const finder = SecretFinder.of(secrets);
  const path = join(folder, record.command.id);
  const held = end.output && Buffer.from(end.output);
  const output = held && painted(finder, held);
  try {
    if (held && (output === held || !isTrusted(record.identity))) return { ...end, output };
    if (held) writeFileSync(path, held, { mode: 0o600 });
    maskFile(path, record, finder);
    return { ...end, output: undefined };
  } catch {
    // A full disk must not keep the exit from being told.
    return { ...end, output };
  }
}
