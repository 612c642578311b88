// What tests ask about processes, from /proc or else from `ps`.
import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";

/** False on macOS and under `without-proc.sh`. */
export const HAS_PROC = existsSync("/proc/self/stat");

const ps = (...args) => spawnSync("/bin/ps", args, { encoding: "utf8", env: {}, maxBuffer: 2 ** 28 }).stdout;

export function isAlive(pid) {
  if (!HAS_PROC) return /^\s*[^Z\s]/.test(ps("-p", String(pid), "-o", "state="));
  try {
    return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "latin1")) || readdirSync(`/proc/${pid}/task`).length > 1;
  } catch {
    return false;
  }
}

/** Those that were started with one of these `NAME=value` entries. */
export function processesWith(...entries) {
  if (!HAS_PROC) {
    const rows = ps("-axEww", "-o", "pid=,command=").split("\n");
    return rows
      .filter((row) => entries.some((entry) => `${row} `.includes(` ${entry} `)))
      .map((row) => Number.parseInt(row, 10));
  }
  return readdirSync("/proc")
    .map(Number)
    .filter((pid) => {
      try {
        const environ = pid ? readFileSync(`/proc/${pid}/environ`, "utf8").split("\0") : [];
        return entries.some((entry) => environ.includes(entry));
      } catch {
        return false;
      }
    });
}
