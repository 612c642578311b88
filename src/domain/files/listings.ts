// Runs ripgrep and git for the names and lines that they print.
import { spawn } from "node:child_process";
import { Refusal } from "#src/lib/errors.ts";

export interface Listing {
  /** What the program printed, in batches of records. Leaving the loop stops it. */
  batches: AsyncIterable<string[]>;
  /** Its complaints, once `batches` has ended. */
  errors(): string;
}

function list(
  program: string,
  args: string[],
  cwd: string,
  separator: string,
  signal: AbortSignal,
  variables = {},
): Listing {
  let errors = "";
  async function* batches(): AsyncGenerator<string[]> {
    const child = spawn(program, args, {
      cwd,
      signal,
      env: { ...process.env, ...variables },
      stdio: ["ignore", "pipe", "pipe"],
    });
    const closed = new Promise<Error | undefined>((resolve) => {
      child.on("error", resolve).on("close", () => resolve(undefined));
    });
    child.stderr?.setEncoding("utf8").on("data", (text) => (errors += text));
    try {
      let partial = "";
      for await (const text of child.stdout?.setEncoding("utf8") ?? []) {
        const records = (text as string).split(separator);
        records[0] = partial + records[0];
        partial = records.pop() as string;
        yield records;
      }
      const error = await closed;
      if (error && !signal.aborted) throw new Refusal(503, `cannot search ${cwd}: ${error.message}`);
    } finally {
      child.kill();
    }
  }
  return { batches: batches(), errors: () => errors };
}

export async function ripgrep(args: string[], cwd: string, separator: string, signal: AbortSignal): Promise<Listing> {
  // Loaded late, so that a platform without the binary loses only its searches.
  const { rgPath } = await import("@vscode/ripgrep").catch(() => {
    const platform = `${process.platform}-${process.arch}`;
    throw new Refusal(
      500,
      `ripgrep for ${platform} is missing: install Wakeful again with npm's optional dependencies`,
    );
  });
  return list(rgPath, ["--no-config", "--null", ...args], cwd, separator, signal);
}

export async function recordsOf({ batches }: Listing): Promise<string[]> {
  const all: string[][] = [];
  for await (const batch of batches) all.push(batch);
  return all.flat();
}

/** The names that a git command prints. There are none outside a repository, or without git. */
export function gitNames(args: string[], cwd: string, signal: AbortSignal, separator = "\0"): Promise<string[]> {
  // A repository's config could name a program as its monitor, or to fetch missing objects with.
  const listing = list("git", ["-c", "core.fsmonitor=", ...args], cwd, separator, signal, {
    GIT_ALLOW_PROTOCOL: "none",
  });
  return recordsOf(listing).catch(() => []);
}

export function trackedFiles(args: string[], cwd: string, signal: AbortSignal): Promise<string[]> {
  return gitNames(["ls-files", "-z", ...args], cwd, signal);
}
