import { execFileSync } from "node:child_process";
import { afterAll, onTestFinished, test } from "vitest";
import { HAS_PROC } from "./processes.js";
import { Scratch } from "./scratch.js";

export { HAS_PROC } from "./processes.js";
export { CLI, isAlive, PACKAGE, ROOT, until } from "./scratch.js";

/** For what only Linux can do or show. */
export const linuxTest = test.runIf(HAS_PROC);

/** A scratch home and project for one test. */
export function scratch(options?) {
  const wakeful = new Scratch(options);
  onTestFinished(() => wakeful.dispose());
  return wakeful;
}

/** One for a whole file or suite, which spares each test the start of a daemon. */
export function sharedScratch(options?) {
  const wakeful = new Scratch(options);
  afterAll(() => wakeful.dispose());
  return wakeful;
}

/** Fails a process's writes as a full disk does, and needs no privileges. */
export function limitFileSize(pid, bytes) {
  execFileSync("prlimit", ["--pid", String(pid), `--fsize=${bytes}:unlimited`]);
}
