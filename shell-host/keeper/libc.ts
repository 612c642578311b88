// What Node lacks for starting commands: real pipes, terminals, and a start that does not copy the parent's address space.
import { closeSync, constants as files, openSync } from "node:fs";
import { createRequire } from "node:module";
import { constants } from "node:os";
import type Koffi from "koffi";
import { system } from "#src/lib/os/system.ts";

const F_SETFD = 2;
const FD_CLOEXEC = 1;
const AF_UNIX = 1;
const SOCK_STREAM = 1;
const WNOHANG = 1;
const SPAWN_SETSIGDEF = 0x04;
const SPAWN_SETSIGMASK = 0x08;
const SIG_IGN = 1;
const ECHO = 0x8;
/** Backspace erases a whole character. It is a bit of `c_iflag`, the first field of `struct termios`. */
const IUTF8 = 0x4000;
const TCSANOW = 0;
/** More than any of the opaque structures takes. The largest is glibc's `posix_spawnattr_t`, at 336. */
const OPAQUE_BYTES = 512;

function bind() {
  const koffi: typeof Koffi = createRequire(`${import.meta.dirname}/`)("koffi");
  const libc = koffi.load(null);
  return {
    errno: (): number => koffi.errno(),
    /** Bound late, since only Linux has it. */
    prctl: (option: number, value: number): void =>
      libc.func("int prctl(int option, ...)")(option, "unsigned long", value),
    pipe: libc.func("int pipe(int *ends)"),
    socketpair: libc.func("int socketpair(int domain, int type, int protocol, int *ends)"),
    fcntl: libc.func("int fcntl(int fd, int command, ...)"),
    grantpt: libc.func("int grantpt(int master)"),
    unlockpt: libc.func("int unlockpt(int master)"),
    ptsname: libc.func("const char *ptsname(int master)"),
    ioctl: libc.func("int ioctl(int fd, unsigned long request, ...)"),
    tcsetattr: libc.func("int tcsetattr(int fd, int when, void *termios)"),
    tcgetattr: libc.func("int tcgetattr(int fd, void *termios)"),
    signal: libc.func("uintptr_t signal(int number, uintptr_t handler)"),
    waitpid: libc.func("int waitpid(int pid, int *status, int options)"),
    spawnp: libc.func("int posix_spawnp(int *pid, str file, void *actions, void *attributes, str *argv, str *env)"),
    initActions: libc.func("int posix_spawn_file_actions_init(void *actions)"),
    addDup2: libc.func("int posix_spawn_file_actions_adddup2(void *actions, int fd, int target)"),
    destroyActions: libc.func("int posix_spawn_file_actions_destroy(void *actions)"),
    initAttributes: libc.func("int posix_spawnattr_init(void *attributes)"),
    setFlags: libc.func("int posix_spawnattr_setflags(void *attributes, short flags)"),
    setDefaulted: libc.func("int posix_spawnattr_setsigdefault(void *attributes, void *signals)"),
    setBlocked: libc.func("int posix_spawnattr_setsigmask(void *attributes, void *signals)"),
  };
}

let c: ReturnType<typeof bind>;

/** Where a call leaves its results. */
const out = new Int32Array(2);
const actions = Buffer.alloc(OPAQUE_BYTES);
const attributes = Buffer.alloc(OPAQUE_BYTES);

/** Comes before any other call here. */
export function loadLibc(): void {
  c = bind();
  c.initAttributes(attributes);
  c.setFlags(attributes, system.libc.spawnFlags | SPAWN_SETSIGDEF | SPAWN_SETSIGMASK);
  // Every bit, since glibc's `sigfillset` leaves out two signals that the child would then ignore.
  c.setDefaulted(attributes, Buffer.alloc(OPAQUE_BYTES, 0xff));
  c.setBlocked(attributes, Buffer.alloc(OPAQUE_BYTES));
}

function check(syscall: string, errno: number): void {
  if (errno === 0) return;
  // `getSystemErrorName` knows only what libuv does, which leaves out ENOEXEC.
  const code = Object.entries(constants.errno).find(([, value]) => value === errno)?.[0] ?? `error ${errno}`;
  throw Object.assign(new Error(`${syscall} ${code}`), { code, syscall });
}

function closeOnExec(fd: number): void {
  c.fcntl(fd, F_SETFD, "int", FD_CLOEXEC);
}

export function resizePty(master: number, columns: number, rows: number): void {
  c.ioctl(master, system.libc.TIOCSWINSZ, "void *", Uint16Array.of(rows, columns, 0, 0));
}

/** A new terminal. Its master end does not block. */
export function openPty(columns: number, rows: number): { master: number; slave: number; path: string } {
  const master = openSync("/dev/ptmx", files.O_RDWR | files.O_NOCTTY | files.O_NONBLOCK);
  try {
    check("openpty", (c.grantpt(master) || c.unlockpt(master)) && c.errno());
    const path: string = c.ptsname(master);
    const slave = openSync(path, files.O_RDWR | files.O_NOCTTY);
    const termios = Buffer.alloc(OPAQUE_BYTES);
    c.tcgetattr(slave, termios);
    termios.writeUInt32LE(termios.readUInt32LE(0) | IUTF8);
    c.tcsetattr(slave, TCSANOW, termios);
    resizePty(master, columns, rows);
    return { master, slave, path };
  } catch (error) {
    closeSync(master);
    throw error;
  }
}

/** Whether a terminal shows what is typed. Undefined in raw mode with echo off, where the program may show it itself. */
export function terminalEchoes(fd: number): boolean | undefined {
  const termios = Buffer.alloc(OPAQUE_BYTES);
  if (c.tcgetattr(fd, termios) !== 0) return undefined;
  const flags = termios.readUInt32LE(system.libc.lflagOffset);
  if (flags & ECHO) return true;
  return flags & system.libc.ICANON ? false : undefined;
}

/** Also those that Node cannot listen for. A real fault still ends the process, and `spawn` restores the defaults. */
export function ignoreSignalsExcept(kept: NodeJS.Signals[]): void {
  const numbers = kept.map((name) => constants.signals[name]);
  for (let number = 1; number < system.libc.NSIG; number++) if (!numbers.includes(number)) c.signal(number, SIG_IGN);
}

/** Orphans below this process become its children. */
export function becomeSubreaper(option: number): void {
  c.prctl(option, 1);
}

function ends(syscall: string, result: number): [number, number] {
  check(syscall, result && c.errno());
  out.forEach(closeOnExec);
  return [out[0] as number, out[1] as number];
}

/** Node's own pipes are sockets, on which `> /dev/stderr` fails. */
export const pipe = (): [reader: number, writer: number] => ends("pipe", c.pipe(out));

/** Where the system cannot or will not, the pipe stays as it is. */
export function resizePipe(fd: number, bytes: number): void {
  if (system.libc.F_SETPIPE_SZ) c.fcntl(fd, system.libc.F_SETPIPE_SZ, "int", bytes);
}

export const socketPair = (): [number, number] => ends("socketpair", c.socketpair(AF_UNIX, SOCK_STREAM, 0, out));

/**
 * Starts a program as the leader of a new session, with every signal at its default, and returns its pid. `descriptors`
 * become its 0, 1, 2 and so on. The directory, the umask and the PATH that is searched are this process's.
 */
export function spawn(argv: string[], env: string[], descriptors: number[]): number {
  // C would take it for the end of the string.
  if ([...argv, ...env].some((text) => text.includes("\0"))) throw new Error("it holds a NUL character");
  check("spawn", c.initActions(actions));
  try {
    for (const [target, fd] of descriptors.entries()) check("spawn", c.addDup2(actions, fd, target));
    check("spawn", c.spawnp(out, argv[0], actions, attributes, [...argv, null], [...env, null]));
    return out[0] as number;
  } finally {
    c.destroyActions(actions);
  }
}

/** Reaps a child if it has ended. `signal` is 0 where it exited by itself. */
export function reap(pid: number): { code: number; signal: number } | undefined {
  if (c.waitpid(pid, out, WNOHANG) !== pid) return undefined;
  const status = out[0] as number;
  return { code: (status >> 8) & 0xff, signal: status & 0x7f };
}
