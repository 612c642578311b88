import { existsSync, openSync, readdirSync, readFileSync, readSync } from "node:fs";
import { inputWaitOf } from "./linux-input.ts";
import type { ProcessInfo, ProcessReader, System } from "./types.ts";

const O_CLOEXEC = 0o2000000;
const POSIX_SPAWN_SETSID = 0x80;

let bootId: string | undefined;
let loadavg: number | undefined;
let hasChildLists: boolean | undefined;
const loadavgLine = Buffer.alloc(128);

/** Empty for a process that is gone or is another user's. */
function procFile(path: string): string {
  try {
    return readFileSync(`/proc/${path}`, "utf8");
  } catch (error) {
    // Being out of descriptors says nothing about the process.
    if (/^E[MN]FILE$/.test((error as NodeJS.ErrnoException).code ?? "")) throw error;
    return "";
  }
}

function thisBoot(): string {
  bootId ??= procFile("sys/kernel/random/boot_id").slice(0, 8);
  return bootId;
}

const pids = (): number[] => readdirSync("/proc").map(Number).filter(Boolean);

/** The fields of `stat` after the name, which may itself hold spaces and parentheses. */
const fieldsOf = (stat: string): string[] => stat.slice(stat.lastIndexOf(")") + 2).split(" ");

function inspect(pid: number): ProcessInfo | undefined {
  const stat = procFile(`${pid}/stat`);
  const fields = fieldsOf(stat);
  const [state, parent, group, session] = fields;
  const [threads, startTicks, exitSignal] = [fields[17], fields[19], fields[35]];
  if (!state || (state === "Z" && threads === "1") || state === "X" || exitSignal === "-1") return undefined;
  return {
    pid,
    name: stat.slice(stat.indexOf("(") + 1, stat.lastIndexOf(")")),
    parent: Number(parent),
    group: Number(group),
    session: Number(session),
    start: `${thisBoot()}/${startTicks}`,
  };
}

/** The kernel's own list, where it keeps one, spares a look at every process. */
function childrenOf(pid: number, thread: string): number[] {
  hasChildLists ??= existsSync(`/proc/self/task/${process.pid}/children`);
  if (hasChildLists) return procFile(`${pid}/task/${thread}/children`).split(" ").filter(Boolean).map(Number);
  return thread === String(pid) ? pids().filter((child) => fieldsOf(procFile(`${child}/stat`))[1] === thread) : [];
}

/**
 * Whether a scope of its own under the user's systemd outlasts this control group. That systemd stops with the last login
 * unless the user lingers, so then a login's own group, which is killed only by `KillUserProcesses`, is the safer place.
 */
export function gainsByOwnScope(cgroup: string, isLingering: boolean): boolean {
  return /\/user@\d+\.service\//.test(cgroup) || (isLingering && /\/session-\w+\.scope$/m.test(cgroup));
}

/** A path that leads to whatever this descriptor has open, wherever that has moved. */
export const descriptorPath = (fd: number): string => `/proc/self/fd/${fd}`;

const reader: ProcessReader = {
  pids,
  inspect,
  commandLine: (pid) => procFile(`${pid}/cmdline`).replaceAll("\0", " ").trimEnd(),
  environment: (pid) => procFile(`${pid}/environ`).split("\0"),
};

/** A shell makes the pipe, and a sleeper holds it until both of its ends have been opened here. */
function openPipe(): [number, number] {
  const { execFileSync } = process.getBuiltinModule("node:child_process");
  const holding = ": | { exec 3<&0; sleep 60 >&- 2>&- & echo $!; }";
  const pid = Number(execFileSync("/bin/sh", ["-c", holding], { encoding: "utf8" }));
  try {
    return [openSync(`/proc/${pid}/fd/3`, "r"), openSync(`/proc/${pid}/fd/3`, "w")];
  } finally {
    process.kill(pid, "SIGKILL");
  }
}

export const linux: System = {
  inspect,
  exists: (pid) => existsSync(`/proc/${pid}`),
  processReader: () => reader,
  readProcesses: async () => reader,
  isFromEarlierBoot: ({ start }) => !start.startsWith(thisBoot()),
  limitsOf(pid, on) {
    const [, ...limits] = new RegExp(`^Max ${on} +(\\w+) +(\\w+)`, "m").exec(procFile(`${pid}/limits`)) ?? [];
    const [soft, hard] = limits.map((limit) => (limit === "unlimited" ? Number.MAX_SAFE_INTEGER : Number(limit)));
    return soft === undefined || hard === undefined ? undefined : { soft, hard };
  },
  newestPid() {
    loadavg ??= openSync("/proc/loadavg", "r");
    const length = readSync(loadavg, loadavgLine, 0, loadavgLine.length, 0);
    return Number(loadavgLine.toString("latin1", 0, length).split(" ")[4]) || undefined;
  },
  inputWaitOf: (pid, paths) => inputWaitOf(pid, paths, childrenOf),
  ownChildren: () => childrenOf(process.pid, String(process.pid)),
  openPipe,
  inheritableDescriptors: () =>
    readdirSync("/proc/self/fd")
      .map(Number)
      .filter((fd) => {
        const flags = /^flags:\s+(\d+)/m.exec(procFile(`self/fdinfo/${fd}`))?.[1];
        return fd > 2 && flags && !(Number.parseInt(flags, 8) & O_CLOEXEC);
      }),
  // Over SSH, polkit allows only the second.
  keepAwakeCommands: (who, why) =>
    ["idle:sleep", "idle"].map((what) => ["systemd-inhibit", `--what=${what}`, `--who=${who}`, `--why=${why}`, "cat"]),
  outlivingLogin(argv, { USER, XDG_RUNTIME_DIR }) {
    const gains = gainsByOwnScope(procFile("self/cgroup"), existsSync(`/var/lib/systemd/linger/${USER}`));
    // Some versions of systemd-run expand `$`.
    if (!gains || !XDG_RUNTIME_DIR || argv.some((word) => word.includes("$"))) return argv;
    return ["systemd-run", "--user", "--scope", "--quiet", "--collect", "--", ...argv];
  },
  childLister: "ps",
  watchesWholeTrees: false,
  libc: {
    spawnFlags: POSIX_SPAWN_SETSID,
    lflagOffset: 12,
    ICANON: 0x2,
    TIOCSWINSZ: 0x5414,
    NSIG: 65,
    PR_SET_CHILD_SUBREAPER: 36,
    F_SETPIPE_SZ: 1031,
  },
};
