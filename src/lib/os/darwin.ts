// The constants are those of xnu's `bsd/sys/spawn.h`, `termios.h`, `ttycom.h` and `signal.h`.
import { childProcess, exists, inspect, processReader, readProcesses } from "./ps.ts";
import type { Limits, System } from "./types.ts";

const POSIX_SPAWN_SETSID = 0x400;
/** Closes in each command whatever this process inherited, or a library left open. */
const POSIX_SPAWN_CLOEXEC_DEFAULT = 0x4000;

/** Only a process's own limits can be asked for, through a shell that inherits them. */
function ownFileLimits(): Limits | undefined {
  const { stdout } = childProcess().spawnSync("/bin/sh", ["-c", "ulimit -Sn; ulimit -Hn"], { encoding: "utf8" });
  const [soft, hard] = String(stdout).split("\n").map(Number);
  return soft ? { soft, hard: hard || Number.MAX_SAFE_INTEGER } : undefined;
}

export const darwin: System = {
  inspect,
  exists,
  processReader,
  readProcesses,
  isFromEarlierBoot({ start }) {
    try {
      return Date.parse(`${start} UTC`) < Date.parse(`${inspect(1)?.start} UTC`);
    } catch {
      return false;
    }
  },
  limitsOf: (pid, on) => (pid === process.pid && on === "open files" ? ownFileLimits() : undefined),
  newestPid: () => undefined,
  inputWaitOf: () => "unknown",
  inheritableDescriptors: () => [],
  keepAwakeCommands: () => [["caffeinate", "-i", "-w", String(process.pid)]],
  outlivingLogin: (argv) => argv,
  childLister: "pgrep",
  watchesWholeTrees: true,
  libc: {
    spawnFlags: POSIX_SPAWN_SETSID | POSIX_SPAWN_CLOEXEC_DEFAULT,
    lflagOffset: 24,
    ICANON: 0x100,
    TIOCSWINSZ: 0x80087467,
    NSIG: 32,
  },
};
