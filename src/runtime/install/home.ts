import { lstatSync, mkdirSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { Refusal } from "#src/lib/errors.ts";
import { expandTilde, physicalPath } from "#src/lib/paths.ts";

/** A socket's path holds 104 bytes on macOS and 108 on Linux. */
const MAX_SOCKET_PATH_BYTES = 100;

export function findHome(env: NodeJS.ProcessEnv = process.env): string {
  return resolve(expandTilde(env.WAKEFUL_HOME || "~/.wakeful"));
}

/** In a sandbox, this variable names the home that is hidden from it. Any other home works there, as in a project's tests. */
export const HIDDEN_HOME = "WAKEFUL_HIDDEN_HOME";

export function assertNotHidden(home: string): void {
  const hidden = process.env[HIDDEN_HOME];
  if (!hidden || hidden !== physicalPath(home)) return;
  throw new Refusal(
    403,
    "this command runs in a sandbox, from which the daemon is out of reach; use your own tools, such as watch and " +
      "shell_spawn, in place of the wakeful command",
  );
}

export function makePrivateFolder(path: string): string {
  mkdirSync(path, { recursive: true, mode: 0o700 });
  return path;
}

/** Makes a folder for what was taken out of a project, and is the person's to look at. */
export function keptFolder(home: string, id: string): string {
  return makePrivateFolder(join(home, "kept", id));
}

export function logFolder(home: string): string {
  return join(home, "logs");
}

/** Holds sockets and locks. */
export function runFolder(home: string): string {
  return join(home, "run");
}

/** Where a socket of this home lives: inside it, or in a private temp folder when the home's path is too long. */
export function socketPath(home: string, name: string): string {
  const inside = join(runFolder(home), name);
  if (Buffer.byteLength(inside) <= MAX_SOCKET_PATH_BYTES) return inside;

  const digest = process.getBuiltinModule("node:crypto").hash("sha256", home).slice(0, 24);
  // Not TMPDIR, on which two clients may disagree.
  const path = `/tmp/wakeful-${process.getuid?.()}/${digest}-${name}`;
  const folder = lstatSync(makePrivateFolder(dirname(path)));
  if (!folder.isDirectory() || folder.uid !== process.getuid?.() || folder.mode & 0o077) {
    throw new Refusal(
      500,
      `${dirname(path)} is not a private folder of yours; remove it, or use a shorter WAKEFUL_HOME`,
    );
  }
  return path;
}

export function daemonSocket(home: string): string {
  return socketPath(home, "daemon.sock");
}

export function keeperSocket(home: string): string {
  return socketPath(home, "keeper.sock");
}
