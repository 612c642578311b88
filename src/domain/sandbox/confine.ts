// Confines a command with bubblewrap. docs/permissions.md says what that does and does not stop.
import { execFile, spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { messageOf, Refusal } from "#src/lib/errors.ts";
import { entriesOf, isWithin, physicalPath, statOf } from "#src/lib/paths.ts";
import { findProgram, pathFolders } from "#src/lib/programs.ts";
import { oneLine } from "#src/lib/wording.ts";
import { HIDDEN_HOME } from "#src/runtime/install/home.ts";
import type { Environment, Sandbox } from "#src/runtime/protocol/callers.ts";
import { isPlainEntry, layoutOf, linkedWorktreeOf, SEALED_NAMES } from "./layout.ts";

export const PROBE_TIMEOUT_MS = 20_000;
export const ISOLATION = "--unshare-pid --unshare-ipc --cap-drop ALL --ro-bind / / --dev /dev --proc /proc".split(" ");

/** A read-only mount does not stop a connection to a socket, and these hold those of docker, systemd and the desktop. */
const SOCKET_FOLDERS = ["/run", "/var/run", "/var/tmp"];
/** The loader obeys these while it starts bubblewrap itself, which is still outside. */
const LOADER_VARIABLE = /^(?:LD_|GCONV_PATH$|GLIBC_TUNABLES$|LOCPATH$|NLSPATH$|MALLOC_)/;

/** Sent to a whole group, as by Ctrl-C, these would end bubblewrap even where its command handles them. */
const RELAYED_SIGNALS = "INT,QUIT,TERM,USR1,USR2";
const ENV = "/usr/bin/env";

export interface Place {
  /** Wakeful's home. */
  home: string;
  cwd: string;
  env: Environment;
}

export interface Mount {
  path: string;
  args: string[];
}

/** What mode `contained` adds. */
export interface Additions {
  isolation: string[];
  hidden: string[];
  /** An empty file to show in place of a hidden one, since many programs fail on one that they cannot open. */
  empty: string;
  mounts: Mount[];
  variables: Environment;
}

const bind = (path: string): Mount => ({ path, args: ["--bind", path, path] });
export const show = (path: string): Mount => ({ path, args: ["--ro-bind", path, path] });

function hide(path: string, empty = "/dev/null"): Mount[] {
  const stats = statOf(path);
  if (!stats) return [];
  return [{ path, args: stats.isDirectory() ? ["--tmpfs", path] : ["--ro-bind", empty, path] }];
}

/** The system's own comes first, since a project's folders are often on PATH. */
export function bubblewrap(): string {
  if (process.platform !== "linux") {
    throw new Refusal(501, "sandbox: it needs Linux and bubblewrap; start without a sandbox, or use a container");
  }
  const program = findProgram("bwrap", ["/usr/bin", "/usr/local/bin", ...pathFolders()]);
  if (program) return program;
  throw new Refusal(501, "sandbox: bwrap was not found; install the package bubblewrap, or start without a sandbox");
}

/**
 * Git locks `packed-refs` to end a revert or a cherry-pick, so the repository's folder takes new files, which are
 * dropped. Nothing that is in it can be replaced. Nor can refs be packed, which would delete their only copies.
 */
function lockable(common: string, writable: string[], empty: string): Mount[] {
  const entries = entriesOf(common).map(({ name }) => join(common, name));
  const packed = join(common, "packed-refs");
  return [
    { path: common, args: ["--tmpfs", common] },
    ...(entries.includes(packed) ? [] : [{ path: packed, args: ["--ro-bind", empty, packed] }]),
    ...entries
      .filter((path) => !writable.includes(path) && !path.endsWith(".lock"))
      .map((path) => ({ path, args: ["--ro-bind-try", path, path] })),
  ];
}

/** Lets git commit in a linked worktree, and keeps it from whatever names a repository's config and hooks. */
function gitMounts(root: string, writable: string[], more: Additions | undefined): Mount[] {
  const worktree = linkedWorktreeOf(root);
  if (!worktree) return [];
  const { own, common } = worktree;
  // Whoever lists the worktree's own git folder has chosen the others too.
  const shared =
    writable.includes(own) || more ? [] : [own, ...["objects", "refs", "logs"].map((name) => join(common, name))];
  // Only what exists can be sealed.
  if (!statOf(join(own, "config.worktree"))) writeFileSync(join(own, "config.worktree"), "", { flag: "wx" });
  const sealed = ["commondir", "gitdir", "config.worktree", "modules"].map((name) => join(own, name));
  const around = more && writable.includes(own) ? lockable(common, writable, more.empty) : [show(common)];
  return [...around, ...shared.filter(isPlainEntry).map(bind), ...sealed.filter(isPlainEntry).map(show)];
}

let relay: { outside: string[]; inside: string[] } | undefined;

/** What to put before bubblewrap and before its command. An `env` older than coreutils 8.31 cannot do it. */
function signalRelay(): NonNullable<typeof relay> {
  const env = (action: string): string[] => [`--${action}-signal=${RELAYED_SIGNALS}`, "--"];
  relay ??=
    spawnSync(ENV, [...env("ignore"), "/bin/true"]).status === 0
      ? { outside: [ENV, ...env("ignore")], inside: [ENV, ...env("default")] }
      : { outside: [], inside: [] };
  return relay;
}

/** Spawn the result's argument list with the result's environment. */
export function confine(
  argv: readonly string[],
  sandbox: Sandbox,
  place: Place,
  more?: Additions,
): { argv: string[]; env: Environment } {
  const home = physicalPath(place.home);
  const { writable, temp, personal } = layoutOf(sandbox, home);
  const secrets = [home, ...(more?.hidden ?? personal)];
  const hidden = [...new Set([...SOCKET_FOLDERS.map(physicalPath), ...secrets])].filter(
    (path) => !writable.includes(path),
  );
  // What lies in a hidden folder, or in the /tmp that the sandbox's own replaces, is gone already.
  const isGone = (path: string): boolean =>
    [...hidden, "/tmp"].some(
      (folder) =>
        folder !== path &&
        isWithin(folder, path) &&
        !shown.some((kept) => isWithin(folder, kept) && isWithin(kept, path)),
    );
  const shown = [...writable, ...(more?.mounts.map(({ path }) => path) ?? [])];
  const covers = hidden
    .filter((path) => statOf(path) && (path === home || !isGone(path)))
    .flatMap((path) => hide(path, more?.empty));
  const sealed = covers.filter(
    ({ path, args }) => args[0] === "--tmpfs" && (path === home || (more && secrets.includes(path))),
  );
  // The daemon's PATH, since the command's may have been set from inside the sandbox.
  const needed = [...pathFolders(), dirname(process.execPath), "/etc/resolv.conf"]
    .flatMap((path) => [path, physicalPath(path)])
    .filter((path) => /^\/(?:run|tmp)\/./.test(path) && statOf(path))
    .filter(
      (path) =>
        ![...writable, ...secrets].some((folder) => isWithin(folder, path) || isWithin(folder, physicalPath(path))),
    );

  const mounts: Mount[] = [
    { path: "/tmp", args: ["--bind", temp, "/tmp"] },
    ...[...new Set(needed)].map(show),
    ...covers,
    ...(more?.mounts ?? []),
    ...writable.map(bind),
    ...writable.flatMap((root) =>
      SEALED_NAMES.map((name) => join(root, name))
        .filter(isPlainEntry)
        .map(show),
    ),
    ...writable.flatMap((root) => gitMounts(root, writable, more)),
  ].filter(({ path, args }) => args[0] !== "--ro-bind" || args[1] !== path || !hidden.includes(path));
  // A mount covers whatever was mounted below it before, so the outer ones go first.
  mounts.sort((a, b) => a.path.split("/").length - b.path.split("/").length);

  const { outside, inside } = signalRelay();
  const variables = Object.entries({ ...place.env, ...more?.variables });
  const forLoader = variables.filter(([name]) => LOADER_VARIABLE.test(name));
  return {
    argv: [
      ...outside,
      bubblewrap(),
      ...ISOLATION,
      ...(more?.isolation ?? []),
      ...mounts.flatMap(({ args }) => args),
      ...sealed.flatMap(({ path }) => ["--remount-ro", path]),
      ...[...forLoader, ["TMPDIR", "/tmp"], [HIDDEN_HOME, home]].flatMap((variable) => ["--setenv", ...variable]),
      ...["--chdir", place.cwd, "--"],
      ...inside,
      ...argv,
    ],
    env: Object.fromEntries(variables.filter(([name]) => !LOADER_VARIABLE.test(name))),
  };
}

export const cannotStart = (complaint: string): string =>
  `bubblewrap cannot start (${oneLine(complaint, 200)}); allow unprivileged user namespaces, which on Ubuntu takes an AppArmor profile for bwrap and in a container its own settings`;

let proven = false;

/** Refuses, saying what to do, where no sandbox can be set up. */
export async function assertSandboxAvailable(): Promise<void> {
  if (proven) return;
  const program = bubblewrap();
  try {
    await promisify(execFile)(program, [...ISOLATION, "--", "/bin/sh", "-c", ":"], { timeout: PROBE_TIMEOUT_MS });
  } catch (error) {
    const complaint = (error as { stderr?: string }).stderr || messageOf(error);
    throw new Refusal(501, `sandbox: ${cannotStart(complaint)}, or start without a sandbox`);
  }
  proven = true;
}
