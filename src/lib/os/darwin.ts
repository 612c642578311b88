// The constants are those of xnu's `bsd/sys/spawn.h`, `termios.h`, `ttycom.h` and `signal.h`.
import { exists, inspect, processReader, readProcesses } from "./ps.ts";
import type { System } from "./types.ts";

const POSIX_SPAWN_SETSID = 0x400;
/** Closes in each command whatever this process inherited, or a library left open. */
const POSIX_SPAWN_CLOEXEC_DEFAULT = 0x4000;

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
  limitsOf: () => undefined,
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
