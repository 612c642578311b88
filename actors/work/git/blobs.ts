// Reading committed files without a work tree.
import type { Git } from "./run.ts";

/** A partial clone fetches what it lacks, one file at a time. */
const READ_TIMEOUT_MS = 120_000;
const BATCH_BYTES = 16 * 1024 * 1024;

export interface Entry {
  path: string;
  mode: string;
  id: string;
  /** Zero for a submodule. */
  bytes: number;
}

export const SUBMODULE_MODE = "160000";
export const EXECUTABLE_MODE = "100755";

export function isRegularEntry({ mode }: Entry): boolean {
  return mode.startsWith("100");
}

/** Every file of a commit, or those below some of its paths. */
export async function entriesOf(git: Git, commit: string, paths: string[] = []): Promise<Entry[]> {
  const lines = await git.fields(["ls-tree", "-r", "-z", "--long", "--full-tree", commit, "--", ...paths], {
    timeoutMs: READ_TIMEOUT_MS,
  });
  return lines.map((line) => {
    const tab = line.indexOf("\t");
    const [mode = "", , id = "", size] = line.slice(0, tab).split(/ +/);
    return { path: line.slice(tab + 1), mode, id, bytes: Number(size) || 0 };
  });
}

function* batchesOf(entries: Entry[]): Generator<Entry[]> {
  for (let start = 0, end = 0; start < entries.length; start = end) {
    for (let bytes = 0; end < entries.length && bytes < BATCH_BYTES; end++) bytes += entries[end]?.bytes ?? 0;
    yield entries.slice(start, end);
  }
}

/** The text of each entry, read many to a process. */
export async function* textsOf(git: Git, entries: Entry[]): AsyncGenerator<[Entry, string]> {
  const decoder = new TextDecoder();
  for (const batch of batchesOf(entries)) {
    const { bytes } = await git.run(["cat-file", "--batch"], {
      input: batch.map(({ id }) => `${id}\n`).join(""),
      timeoutMs: READ_TIMEOUT_MS,
    });
    let offset = 0;
    for (const entry of batch) {
      const start = bytes.indexOf("\n", offset) + 1;
      yield [entry, decoder.decode(bytes.subarray(start, start + entry.bytes))];
      offset = start + entry.bytes + 1;
    }
  }
}
