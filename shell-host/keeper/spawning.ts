// Starting the keeper's children, and hearing of their exits.
import { closeSync, readFileSync } from "node:fs";
import { messageOf } from "#src/lib/errors.ts";
import { afterShell } from "../wire/bash.ts";
import type { Launch } from "../wire/messages.ts";
import { type ChildListener, environmentOf } from "./child.ts";
import { loadLibc, pipe, reap, spawn } from "./libc.ts";

const DEFAULT_PATH = "/usr/bin:/bin";
/** A shell runs a script that has no `#!` line itself, and has words and an exit code for a path that leads nowhere. */
const LEFT_TO_SHELL = ["ENOEXEC", "ENOTDIR", "ELOOP", "ENAMETOOLONG"];

const TRIAL_MS = 10_000;

/** Starts one shell, which must lead a group of its own, be heard on a pipe, and give its exit code. */
function tryLibc(): void {
  loadLibc();
  const [reader, writer] = pipe();
  const pid = spawn(["/bin/sh", "-c", "kill -s 0 -- -$$ && echo heard; exit 3"], [], [reader, writer, writer]);
  closeSync(writer);
  const pause = new Int32Array(new SharedArrayBuffer(4));
  let ending = reap(pid);
  for (const deadline = performance.now() + TRIAL_MS; !ending && performance.now() < deadline; ending = reap(pid))
    Atomics.wait(pause, 0, 0, 0.2);
  if (!ending) process.kill(pid, "SIGKILL");
  const seen = ending && `${readFileSync(reader, "utf8").trim()} ${ending.code}`;
  closeSync(reader);
  if (seen !== "heard 3") throw new Error(`a trial command gave ${seen ?? "no exit"}`);
}

function findNativeFault(): string | undefined {
  try {
    return void tryLibc();
  } catch (error) {
    const remedy = "install Wakeful again with npm's optional dependencies";
    return `terminals need koffi, which does not work here: ${remedy} (${messageOf(error).split("\n")[0]})`;
  }
}

/** Why the C library is not used. Commands then start plainly, and none can have a terminal. */
export const nativeFault = findNativeFault();

const living = new Map<number, ChildListener["exit"]>();

export const isAwaited = (pid: number): boolean => living.has(pid);

process.on("SIGCHLD", () => {
  for (const [pid, exited] of living) {
    const ending = reap(pid);
    if (!ending) continue;
    living.delete(pid);
    exited(ending.code, ending.signal);
  }
});

function spawnIn(launch: Launch, marker: string, descriptors: number[]): number {
  const { argv, cwd, env } = launch;
  const variables = Object.entries(environmentOf(launch, marker)).map(([name, value]) => `${name}=${value}`);
  const { PATH } = process.env;
  process.chdir(cwd);
  process.env.PATH = env.PATH ?? DEFAULT_PATH;
  try {
    return spawn(argv, variables, descriptors);
  } catch (error) {
    if (!LEFT_TO_SHELL.includes((error as NodeJS.ErrnoException).code ?? "")) throw error;
    return spawn(afterShell([], argv), variables, descriptors);
  } finally {
    process.env.PATH = PATH ?? DEFAULT_PATH;
    process.chdir("/");
  }
}

/** Starts a process with these descriptors as its 0, 1, 2 and so on, and returns its pid. */
export function startChild(
  launch: Launch,
  marker: string,
  descriptors: number[],
  onExit: ChildListener["exit"],
): number {
  const pid = spawnIn(launch, marker, descriptors);
  living.set(pid, onExit);
  return pid;
}
