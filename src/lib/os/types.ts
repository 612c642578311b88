/** Names one process for good: a pid alone may pass to another. */
export interface ProcessId {
  pid: number;
  /** Its start time, on Linux as `<boot id>/<ticks since boot>`. */
  start: string;
}

export interface ProcessInfo extends ProcessId {
  name: string;
  parent: number;
  group: number;
  /** Where the system does not tell the session, the group stands in for it. */
  session: number;
}

/** Reads many processes at about one moment. What is gone, or is not ours to read, is undefined or empty. */
export interface ProcessReader {
  pids(): number[];
  inspect(pid: number): ProcessInfo | undefined;
  /** Its arguments, joined by spaces. */
  commandLine(pid: number): string;
  /** The `NAME=value` entries that it was started with. */
  environment(pid: number): string[];
}

/** No limit counts as the largest safe integer. */
export interface Limits {
  soft: number;
  hard: number;
}

/** `reading` is blocked on its input alone, `listening` on that among other things, `unknown` cannot be inspected. */
export type InputWaitKind = "reading" | "listening" | "unknown";

/** All that differs between operating systems. */
export interface System {
  /** Undefined for what is gone, a thread of another process, or a zombie. Throws where it cannot find out. */
  inspect(pid: number): ProcessInfo | undefined;
  /** A cheap test that holds for a zombie or a thread too. */
  exists(pid: number): boolean;
  processReader(): ProcessReader;
  /** As `processReader`, for a thread that must not wait for a program. */
  readProcesses(): Promise<ProcessReader>;
  isFromEarlierBoot(process: ProcessId): boolean;
  limitsOf(pid: number, on: "file locks" | "open files"): Limits | undefined;
  /** The pid that the kernel gave out last, where it says. */
  newestPid(): number | undefined;
  /** Whether this process or one below it waits to read from one of these files. */
  inputWaitOf(pid: number, paths: string[]): InputWaitKind | undefined;
  /** The children of this process, zombies among them. Only where it can adopt orphans. */
  ownChildren?(): number[];
  /** A real pipe, made without the C library. Only where Node's own, a socket, cannot be opened as `/dev/stderr`. */
  openPipe?(): [reader: number, writer: number];
  /** Descriptors above 2 that a program started from this process would get. */
  inheritableDescriptors(): number[];
  /** Commands that hold the machine awake until this process ends or their stdin closes, best first. */
  keepAwakeCommands(who: string, why: string): string[][];
  /** Wraps a command so that it outlives the login or terminal that starts it, where a new session is not enough. */
  outlivingLogin(argv: string[], env: Record<string, string | undefined>): string[];
  /** The program with which tree-kill lists children. */
  childLister: string;
  /** One recursive watch is cheap, and one for each folder fails near 4,096. Elsewhere it is the other way round. */
  watchesWholeTrees: boolean;
  /** Values from the C library's headers. */
  libc: {
    spawnFlags: number;
    lflagOffset: number;
    ICANON: number;
    TIOCSWINSZ: number;
    NSIG: number;
    PR_SET_CHILD_SUBREAPER?: number;
    F_SETPIPE_SZ?: number;
  };
}
