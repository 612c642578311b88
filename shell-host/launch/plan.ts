import { existsSync } from "node:fs";
import type { CommandRecord } from "#src/domain/commands/stored.ts";
import type { Command } from "#src/domain/commands/types.ts";
import type { RemotePlace } from "#src/domain/machines/types.ts";
import { TRAILER_BYTES } from "#src/domain/output/kept.ts";
import { SCREEN } from "#src/domain/output/screen.ts";
import { computesSecret, redact, secretsInCommand, secretsSetBy } from "#src/domain/secrets/masking.ts";
import { Refusal } from "#src/lib/errors.ts";
import { projectOf } from "#src/lib/git-folders.ts";
import { resolveDirectory } from "#src/lib/paths.ts";
import { shellWord } from "#src/lib/shell-words.ts";
import { clip } from "#src/lib/wording.ts";
import type { Call } from "#src/runtime/actor/handlers.ts";
import { type Environment, identityOf, isTrusted } from "#src/runtime/protocol/callers.ts";
import type { Shell } from "../shell.ts";
import { afterShell, BASH } from "../wire/bash.ts";
import type { Launch } from "../wire/messages.ts";
import { branding } from "./brand.ts";
import { GIVEN, LOAD_DEFINITIONS } from "./definitions.ts";
import { environmentOf, identityVariables } from "./environment.ts";
import { enforceRules, keysKnownTo, secretsOfFiles } from "./guards.ts";
import { handoverOf, LAUNCHER } from "./launcher.ts";
import { remoteInvocation, remoteSetting } from "./remote.ts";

/** A record is repeated in every reply, so a long script is cut. */
export const MAX_RECORDED_CHARS = 2000;
/** One argument holds 128 KiB on Linux. A longer command is handed over instead. */
const MAX_ARGUMENT_BYTES = 100_000;

const OLD_KEEPER =
  "until the commands from before an upgrade have ended, each in the sandbox has a localhost of its own, so start a server and call it in one line";

export interface Order extends Pick<Command, "name" | "group" | "attempt" | "previous"> {
  command: string | string[];
  cwd?: string;
  timeout_s?: number;
  /** `foreground` reads and changes the owner's shell state, `background` only reads it, `apart` does neither. */
  mode: "foreground" | "background" | "apart";
  input: "empty" | "pipe" | "pty";
  size?: { columns: number; rows: number };
  notify: boolean;
  watch_input?: boolean;
  paced?: boolean;
  parallel?: number;
  after?: string[];
  retries?: number;
  fail_fast?: boolean;
  notify_on?: string;
  notify_idle_s?: number;
  is_check?: true;
  on?: string;
  sbatch?: string[];
  /** Sync, whatever the machine's settings say, and leave no file there as something else wrote it. */
  exact_copy?: boolean;
  /** In place of the caller's, as it was when this was ordered. */
  setting?: Setting;
}

/** Where and with what a caller's command would run now. It holds secrets, and is stored only in a private file. */
export interface Setting {
  cwd: string;
  env: Environment;
  secrets: string[];
  /** The caller's own HOME, which no command has changed. */
  home?: string;
  /** For the command's result. */
  note?: string;
  /** On another machine `env` and `unset` are changes to the login's environment. */
  remote?: RemotePlace;
  unset?: string[];
  directives?: string[];
}

export interface Plan {
  record: CommandRecord;
  launch: Launch;
  setting: Setting;
}

const shell = (script: string): string[] => [BASH, "--norc", "-c", script, "bash"];

export const lineOf = ({ command }: Order): string =>
  typeof command === "string" ? command : command.map(shellWord).join(" ");

function invocationOf(
  order: Order,
  cwd: string,
  all: Environment,
  own: Environment,
  first: string[],
): Pick<Launch, "argv" | "cwd" | "env" | "handover"> {
  const { command, mode, input } = order;
  const isLong = typeof command === "string" && Buffer.byteLength(command) > MAX_ARGUMENT_BYTES;
  if (isLong && input === "pty") {
    throw new Refusal(422, `command: may hold ${MAX_ARGUMENT_BYTES} bytes on a pty; put it in a file`);
  }
  // Only the launcher reports what was exported.
  const needsLauncher = mode === "foreground" || isLong || (input !== "pty" && computesSecret(lineOf(order)));
  if (typeof command !== "string" || !needsLauncher) {
    const start = GIVEN in all ? `${LOAD_DEFINITIONS}; builtin unset __wakeful ${GIVEN}; ` : "";
    const argv = typeof command === "string" ? shell(start + command) : command;
    return { argv: first.length > 0 ? afterShell(first, argv) : argv, cwd, env: { ...all, ...own, PWD: cwd } };
  }
  // What differs from one command to the next is handed over, so that one shell started ahead suits many.
  const { OLDPWD, ...env } = all;
  return {
    argv: shell(LAUNCHER),
    cwd: "/",
    env,
    handover: handoverOf(command, cwd, OLDPWD ? { ...own, OLDPWD } : own, first),
  };
}

/** Refuses what the caller may not run. */
export async function settingFor(order: Order, call: Call, parts: Shell): Promise<Setting> {
  const { caller, requestId } = call;
  const { runtime, states } = parts;
  const { config } = await runtime.settings(caller.cwd);
  const { mode, input, setting, on = setting?.remote?.address.name } = order;
  const use = { tool: input === "empty" ? "bash" : "shell_spawn", input: { command: lineOf(order), on } };
  if (on !== undefined) {
    await enforceRules(use, caller.cwd, caller, runtime);
    return setting ?? remoteSetting(on, order, call, parts);
  }
  if (order.sbatch?.length) throw new Refusal(422, "sbatch: goes with on, which names a Slurm machine");
  const cwd =
    setting || mode === "apart"
      ? resolveDirectory(caller.cwd, setting?.cwd ?? order.cwd)
      : await states.directoryFor(caller, order.cwd, requestId);
  if (!existsSync(`${cwd}/.`)) throw new Refusal(422, `cwd: you may not enter ${cwd}; name another`);
  await enforceRules(use, cwd, caller, runtime);
  if (setting) return setting;

  const base = environmentOf(caller, input === "pty", config, runtime.home);
  const { env, note } =
    mode === "apart" ? { env: base } : await states.environmentFor(caller, base, config, runtime.home);
  const known = [...keysKnownTo(caller, config, runtime), ...states.secretsOf(caller.owner)];
  return {
    cwd,
    env,
    note,
    home: caller.env.HOME,
    secrets: [...known, ...(await secretsOfFiles(use.input.command, cwd, caller))],
  };
}

/** Works out how a command is to run, and what is recorded of it. */
export async function plan(id: string, order: Order, call: Call, parts: Shell): Promise<Plan> {
  const { runtime } = parts;
  const { caller } = call;
  const setting = await settingFor(order, call, parts);
  const { cwd, env, note, secrets, remote } = setting;
  const { config } = await runtime.settings(caller.cwd);
  const { umask, cwd: origin } = caller;
  const { mode, input, notify, timeout_s, is_check, name, group, attempt = 1, previous } = order;
  const identity = identityOf(caller);
  const line = lineOf(order);
  const scanned = line.slice(0, MAX_ARGUMENT_BYTES);
  const withSpelled = [...secrets, ...secretsInCommand(scanned)];
  if (isTrusted(caller)) parts.outputs.noteSecrets(withSpelled);
  const invocation = remote
    ? remoteInvocation(order, setting)
    : invocationOf(order, cwd, env, identityVariables(id, identity), isTrusted(caller) ? [] : branding(id));
  const { sandbox } = caller;
  const isApart = sandbox?.contained?.loopback !== undefined && !parts.local.sharesLoopbacks;
  const notes = [note, isApart && OLD_KEEPER].filter(Boolean).join("; ");
  const log_capacity = Math.floor(config.shell.max_output_mb * 1e6) - TRAILER_BYTES;
  const foreground = mode === "foreground";
  const background = notify ? "watch" : "wait";

  const masked = redact(line, withSpelled);
  const keepsLine =
    !foreground && masked === line && line.length > MAX_RECORDED_CHARS && line.length <= MAX_ARGUMENT_BYTES;

  return {
    setting,
    launch: {
      ...invocation,
      ...(sandbox && (await parts.containments.launchOf(id, invocation, sandbox, setting.home))),
      umask,
      input: input === "pty" ? { ...(order.size ?? SCREEN), is_unattended: !order.size } : input,
      // A sandbox that was set up ahead would miss what has changed since.
      ahead: foreground && !sandbox,
      timeout_ms: timeout_s && timeout_s * 1000,
      log_capacity,
      ...(isTrusted(caller)
        ? { secrets: [], secrets_in_copy: withSpelled }
        : { secrets: [...secrets, ...secretsSetBy(scanned)] }),
      watch_input: input !== "empty" && Boolean(order.watch_input),
      paced: order.paced,
    },
    record: {
      command: {
        id,
        command: clip(masked, MAX_RECORDED_CHARS).toWellFormed(),
        cwd,
        pid: null,
        status: "running",
        exit_code: null,
        signal: null,
        terminated: null,
        started_at: new Date().toISOString(),
        ended_at: null,
        total_bytes: 0,
        ...{ name, group, attempt, previous },
        ...(identity.session_id && { session_id: identity.session_id }),
        ...(input === "pty" && { pty: true }),
        ...(remote && { machine: remote.address.name }),
        ...(notes && { note: notes }),
      },
      remote: remote && {
        ...remote,
        limit_ms: timeout_s && timeout_s * 1000,
        watches_input: (input !== "empty" && order.watch_input) || undefined,
      },
      identity,
      origin,
      project: projectOf(origin),
      log_capacity,
      takes_input: input !== "empty",
      is_check,
      limit_s: timeout_s,
      line: keepsLine ? line : undefined,
      phase: "recorded",
      delivery: foreground ? { by: "call", otherwise: background } : { by: background },
    },
  };
}
