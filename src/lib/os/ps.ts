// Where there is no /proc, `ps` is asked.
import { basename } from "node:path";
import type { ProcessInfo, ProcessReader } from "./types.ts";

const OPTIONS = { env: { LC_ALL: "C", TZ: "UTC" }, maxBuffer: 2 ** 28, timeout: 30_000, encoding: "utf8" } as const;
const COLUMNS = "pid=,ppid=,pgid=,state=,lstart=,comm=";
/** The state is blank where `ps` may not look at threads. */
const ROW = /^ *(\d+) +(\d+) +(\d+) +(\S*) +(\w{3} \w{3} +\d+ [\d:]{8} \d{4}) +(.*)/gm;
const LISTINGS = {
  infos: ["-axww", "-o", COLUMNS],
  commandLines: ["-axww", "-o", "pid=,command="],
  environments: ["-axEww", "-o", "pid=,command="],
};

type Listing = keyof typeof LISTINGS;

/** Loaded late, since every CLI call would pay for it. */
export const childProcess = (): typeof import("node:child_process") => process.getBuiltinModule("node:child_process");

/** Apple's `ps` can fail with code 0 and no output, which must not pass for the death of every process. */
function ps(args: string[]): string {
  const { error, signal, stdout, stderr } = childProcess().spawnSync("/bin/ps", args, OPTIONS);
  if (error || signal || stderr) throw new Error(`ps failed: ${error?.message ?? signal ?? stderr.trim()}`);
  return stdout;
}

function psInBackground(args: string[]): Promise<string> {
  return new Promise((resolve, reject) =>
    childProcess().execFile("/bin/ps", args, OPTIONS, (error, stdout, stderr) =>
      error || stderr ? reject(new Error(`ps failed: ${stderr.trim() || error?.message}`)) : resolve(stdout),
    ),
  );
}

function parseInfos(listing: string): ProcessInfo[] {
  const living = [...listing.matchAll(ROW)].filter(([, , , , state]) => !state?.startsWith("Z"));
  return living.map(([, pid, parent, group, , start = "", path = ""]) => ({
    pid: Number(pid),
    name: basename(path),
    parent: Number(parent),
    group: Number(group),
    session: Number(group),
    start,
  }));
}

function parseLines(listing: string): Map<number, string> {
  return new Map([...listing.matchAll(/^ *(\d+) (.*)/gm)].map(([, pid, line = ""]) => [Number(pid), line]));
}

function once<Value>(make: () => Value): () => Value {
  let value: Value | undefined;
  return () => {
    value ??= make();
    return value;
  };
}

/** True for a zombie too, and for another user's process. */
export function exists(pid: number): boolean {
  try {
    return pid > 0 && process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EPERM";
  }
}

export function inspect(pid: number): ProcessInfo | undefined {
  return exists(pid) ? parseInfos(ps(["-ww", "-p", String(pid), "-o", COLUMNS]))[0] : undefined;
}

/** Each kind of fact costs one `ps`, however many processes are asked about. */
export function processReader(list = (listing: Listing): string => ps(LISTINGS[listing])): ProcessReader {
  const infos = once(() => new Map(parseInfos(list("infos")).map((info) => [info.pid, info])));
  const commandLines = once(() => parseLines(list("commandLines")));
  const environments = once(() => parseLines(list("environments")));
  return {
    pids: () => [...infos().keys()],
    inspect: (pid) => infos().get(pid),
    commandLine: (pid) => commandLines().get(pid) ?? "",
    // It follows the arguments, which may look just like it.
    environment: (pid) =>
      environments()
        .get(pid)
        ?.slice(commandLines().get(pid)?.length)
        .split(/ (?=\w+=)/) ?? [],
  };
}

export async function readProcesses(): Promise<ProcessReader> {
  const listings = Object.entries(LISTINGS).map(async ([name, args]) => [name, await psInBackground(args)]);
  const texts: Record<Listing, string> = Object.fromEntries(await Promise.all(listings));
  return processReader((listing) => texts[listing]);
}
