import { openSync, statSync } from "node:fs";

const MAX_BYTES = 1024 * 1024;

/** Opens the file that a detached process complains to. One that has grown too large begins anew. */
export function openStderrLog(path: string): number {
  const isOvergrown = (statSync(path, { throwIfNoEntry: false })?.size ?? 0) > MAX_BYTES;
  return openSync(path, isOvergrown ? "w" : "a", 0o600);
}
