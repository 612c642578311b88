// What mode `contained` adds to the sandbox. docs/permissions.md says the same for users.

import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { homedir, userInfo } from "node:os";
import { basename, dirname, isAbsolute, join } from "node:path";
import { pathPatterns } from "#src/domain/permissions/path-patterns.ts";
import { inWorkplace } from "#src/domain/permissions/places.ts";
import { credentialPlaces } from "#src/domain/secrets/credential-files.ts";
import { isRefusal, messageOf, Refusal } from "#src/lib/errors.ts";
import { readText } from "#src/lib/files.ts";
import { mainCheckoutOf } from "#src/lib/git-folders.ts";
import { Loopback, type LoopbackPrograms } from "#src/lib/os/loopback.ts";
import { isDirectory, isWithin, physicalPath, statOf } from "#src/lib/paths.ts";
import { findProgram, pathFolders } from "#src/lib/programs.ts";
import type { Environment, Sandbox } from "#src/runtime/protocol/callers.ts";
import { type Additions, bubblewrap, cannotStart, ISOLATION, type Mount, PROBE_TIMEOUT_MS, show } from "./confine.ts";
import { linkedWorktreeOf } from "./layout.ts";
import { neighbouringCredentials } from "./neighbours.ts";
import { listingOf, MAX_FINDINGS, type Survey, survey, untracked } from "./survey.ts";

export const NO_NETWORK = "--unshare-net";

/** In the user's home. A command reads what is there, and what it writes there is dropped when it ends. */
const CACHES = [
  ...[".cache", ".npm", ".yarn", ".bun/install", ".local/share/pnpm/store", ".cargo", "go/pkg", ".gradle", ".m2"],
  ...[".ivy2", ".sbt", ".nuget", ".dotnet", ".hex", ".pub-cache"],
];
/** Where the user's cache cannot be laid over, these point at one of the sandbox's own. */
const CACHE_VARIABLES = { ".cache": "XDG_CACHE_HOME", ".npm": "npm_config_cache" };
/** Compilers' caches are worth keeping from one command to the next. */
const BUILD_CACHES = { GOCACHE: "/tmp/.cache/go-build", CCACHE_DIR: "/tmp/.cache/ccache" };
/** Package managers use what they have, and fail at once instead of retrying for minutes. */
const OFFLINE = {
  npm_config_prefer_offline: "true",
  npm_config_fetch_retries: "0",
  npm_config_update_notifier: "false",
  CARGO_NET_OFFLINE: "true",
  PIP_RETRIES: "0",
  UV_OFFLINE: "1",
  no_proxy: "*",
  NO_PROXY: "*",
};
/** The signing keys are hidden, and the repository's packs are read-only. */
const GIT_SETTINGS = "'commit.gpgsign=false' 'tag.gpgsign=false' 'gc.auto=0' 'maintenance.auto=false'";

/** Bubblewrap's complaint, if it cannot start with these arguments. */
function complaintOf(before: string[], args: string[]): string | undefined {
  const [program = "", ...rest] = [...before, bubblewrap(), ...ISOLATION, ...args, "--", "/bin/sh", "-c", ":"];
  const { status, stderr, error } = spawnSync(program, rest, { timeout: PROBE_TIMEOUT_MS, encoding: "utf8" });
  return status === 0 ? undefined : (error?.message ?? stderr);
}

let programs: LoopbackPrograms | undefined;

export function loopbackPrograms(): LoopbackPrograms {
  if (programs) return programs;
  const bwrap = bubblewrap();
  const nsenter = findProgram("nsenter", ["/usr/bin", "/bin", ...pathFolders()]);
  if (!nsenter) throw new Refusal(501, "sandbox: nsenter was not found; install the package util-linux");
  programs = { bwrap, nsenter };
  return programs;
}

let proven = false;

/** Why no command can be contained here, if that is so. */
export function containmentFault(): string | undefined {
  if (proven) return undefined;
  let loopback: Loopback | undefined;
  try {
    loopback = new Loopback(loopbackPrograms());
    const complaint = complaintOf(loopback.enter, []);
    if (complaint !== undefined) throw new Error(complaint);
    proven = true;
    return undefined;
  } catch (error) {
    if (isRefusal(error)) return error.reason.replace(/^sandbox: |[,;] (?:or )?start without.*$/g, "");
    return cannotStart(messageOf(error));
  } finally {
    loopback?.close();
  }
}

export function assertModeAvailable(mode: string | undefined): void {
  const fault = mode === "contained" && containmentFault();
  if (fault) throw new Refusal(501, `mode: contained needs the sandbox, and ${fault}`);
}

const overlay = (path: string): Mount => ({ path, args: ["--overlay-src", path, "--tmp-overlay", path] });
const overlayWorks = new Map<string, boolean>();

/** That depends on the versions of bubblewrap and the kernel, and on the folder's file system. */
function canOverlay(path: string): boolean {
  if (!overlayWorks.has(path)) overlayWorks.set(path, complaintOf([], overlay(path).args) === undefined);
  return overlayWorks.get(path) as boolean;
}

/** A read-only mount does not stop a connection to a socket. Those of contained commands are not in this table. */
function listeningSockets(): string[] {
  const paths = [...(readText("/proc/net/unix") ?? "").matchAll(/^(?:\S+ +){7}(\/.*)$/gm)].map(([, path = ""]) => path);
  return [...new Set(paths)].filter((path) => !/^\/(?:tmp|run)\//.test(path) && statOf(path)?.isSocket());
}

function loginHome(): string[] {
  try {
    return [userInfo().homedir];
  } catch {
    // A container's user may be in no password file.
    return [];
  }
}

/** Those of the project and of the checkout that it is a worktree of. All in a work item's worktree was put there for it. */
async function projectCredentials(project: string, found: Survey, home: string): Promise<string[]> {
  const common = linkedWorktreeOf(project)?.common;
  const checkout = common && basename(common) === ".git" ? dirname(common) : undefined;
  const outside = checkout ? survey(checkout).credentials.filter((path) => !isWithin(project, path)) : [];
  return [...outside, ...(inWorkplace(project, home) ? [] : await untracked(project, found.credentials))];
}

export interface Containment extends Additions {
  /** What the project held when the command began. */
  found: Survey;
}

/**
 * `home` is Wakeful's, as a real path. `givenHome` is the HOME that the session was started with, which unlike
 * that of `env` no command can have changed. `own` are the credential files that contained commands made themselves.
 */
export async function containmentFor(
  { writable, contained }: Sandbox,
  home: string,
  givenHome: string | undefined,
  env: Environment,
  own: { has(path: string): boolean } = new Set(),
): Promise<Containment> {
  const project = physicalPath(writable[0] as string);
  const userHome = givenHome && isAbsolute(givenHome) ? givenHome : homedir();
  // `ssh` goes by the password file.
  const userHomes = [...new Set([userHome, homedir(), ...loginHome()])];
  const places = userHomes.flatMap((folder) => credentialPlaces(folder));
  const beside = [userHome, dirname(mainCheckoutOf(project))].filter((folder) => !isWithin(home, folder));
  const others = await neighbouringCredentials(beside, project);
  const found = survey(project);
  const named = [
    ...userHomes.flatMap((folder) => listingOf(folder).credentials),
    ...others,
    ...(await projectCredentials(project, found, home)).filter((path) => !own.has(path)),
  ].map(physicalPath);
  const allowed = pathPatterns(contained?.allow ?? [], "allow", "read", project);
  const isAllowed = (path: string): boolean =>
    allowed.some((rule) => rule.covers(path) && rule.namesCredentials(places));

  const cacheOf = (name: string): string => physicalPath(join(userHome, name));
  const caches = CACHES.map(cacheOf).filter(
    (path) => isDirectory(path) && ![home, project].some((folder) => isWithin(folder, path)) && canOverlay(path),
  );
  const ownCaches = Object.entries(CACHE_VARIABLES)
    .filter(([name, variable]) => {
      const wanted = physicalPath(env[variable] ?? cacheOf(name));
      return ![...caches, project].some((folder) => isWithin(folder, wanted)) && !env[variable]?.startsWith("/tmp/");
    })
    .map(([name, variable]) => [variable, `/tmp/${name}`]);
  const packs = join(linkedWorktreeOf(project)?.common ?? join(project, ".git"), "objects/pack");
  const empty = join(home, "sandbox-empty");
  if (!statOf(empty)) writeFileSync(empty, "", { mode: 0o600 });

  return {
    found,
    empty,
    isolation: contained?.loopback === undefined ? [] : [NO_NETWORK],
    hidden: [...[...places, ...named].filter((path) => !isAllowed(path)), ...listeningSockets()],
    mounts: [
      ...caches.map(overlay),
      ...[
        ...found.guarded
          .slice(0, MAX_FINDINGS)
          .map(physicalPath)
          .filter((path) => isWithin(project, path)),
        packs,
      ]
        .filter((path) => path !== project && statOf(path))
        .map(show),
    ],
    variables: {
      ...Object.fromEntries(ownCaches),
      ...BUILD_CACHES,
      ...(contained?.loopback !== undefined && OFFLINE),
      GIT_CONFIG_PARAMETERS: [env.GIT_CONFIG_PARAMETERS, GIT_SETTINGS].filter(Boolean).join(" "),
    },
  };
}
