// Where and how a command runs on another machine. Nothing of the caller's environment goes there.

import { homedir } from "node:os";
import { join, relative, resolve } from "node:path";
import type { MachineSettings } from "#src/domain/machines/config.ts";
import type { RemotePlace } from "#src/domain/machines/types.ts";
import { Refusal } from "#src/lib/errors.ts";
import { mainCheckoutOf, projectOf } from "#src/lib/git-folders.ts";
import { idFromRequest } from "#src/lib/ids.ts";
import { isWithin } from "#src/lib/paths.ts";
import { shellWord } from "#src/lib/shell-words.ts";
import type { Call } from "#src/runtime/actor/handlers.ts";
import type { Caller, Environment } from "#src/runtime/protocol/callers.ts";
import { joinedNotes } from "../commands/notices.ts";
import { programOf, withItsOptions } from "../machines/job-script.ts";
import type { Link } from "../machines/link/link.ts";
import { sshVariablesOf } from "../machines/link/ssh.ts";
import { addressOf, settingsOf } from "../machines/machines.ts";
import { folderNameOf } from "../machines/project-folders.ts";
import { directiveFor } from "../machines/slurm/batch.ts";
import { arrayIn, chdirIn, directivesOf, givenOptions, optionsIn, tasksOf } from "../machines/slurm/options.ts";
import type { Shell } from "../shell.ts";
import type { Launch } from "../wire/messages.ts";
import { unattendedVariables } from "./environment.ts";
import { keysKnownTo, secretsOfFiles } from "./guards.ts";
import { asciiWord, remoteScript } from "./launcher.ts";
import type { Order, Setting } from "./plan.ts";

const SCRIPT_START_BYTES = 32_768;

/** A caller's project as it lies on a machine. */
export interface Site {
  link: Link;
  place: RemotePlace;
  settings: MachineSettings;
  project: string;
  /** The project's folder there. */
  top: string;
  /** Where in it the caller is. */
  start: string;
  /** Resolves a path there, which may begin with `~`. */
  pathOf(from: string, given: string): string;
  /** With sync, a path in the project here means its copy there. */
  copyOf(given: string): string;
}

/** Refuses if the machine is not configured, or cannot be reached now. */
export async function siteOf(
  name: string,
  caller: Caller,
  { runtime, machines }: Shell,
  mustSync = false,
): Promise<Site> {
  const configured = settingsOf(name, (await runtime.settings(caller.cwd)).config);
  const settings = { ...configured, sync: configured.sync || mustSync };
  if (caller.sandbox) throw new Refusal(403, `a sandboxed command cannot use ${name}, where there is no sandbox`);
  const place = { address: addressOf(name, settings), ssh_env: sshVariablesOf(caller.env) };
  const { link } = machines.at(place);
  Object.assign(link.env, place.ssh_env);
  const home = (await link.ready()).env.HOME ?? "/";
  const pathOf = (from: string, given: string): string =>
    resolve(
      from,
      given.replace(/^~(?=\/|$)/, () => home),
    );
  const project = projectOf(caller.cwd);
  const top = pathOf(home, settings.cwd ?? join("wakeful", folderNameOf(runtime.home, mainCheckoutOf(project))));
  const start = settings.sync ? join(top, relative(project, caller.cwd)) : top;
  const copyOf = (given: string): string =>
    settings.sync && given.startsWith("/") && isWithin(project, given) ? join(top, relative(project, given)) : given;
  return { link, place, settings, project, top, start, pathOf, copyOf };
}

const bashOf = ({ command }: Order): string =>
  typeof command === "string" ? withItsOptions(command) : `exec -- ${command.map(shellWord).join(" ")}`;

/** `script` is the start of the file that the command runs. */
function jobOf(
  order: Order,
  settings: MachineSettings,
  script = "",
): Pick<Setting, "directives"> & Pick<RemotePlace, "job"> {
  const program = programOf(bashOf(order));
  if (!settings.scheduler && order.sbatch?.length) throw new Refusal(422, `sbatch: ${order.on} has no scheduler`);
  // A watch's check is a glance, and runs on the login node.
  if (!settings.scheduler || order.is_check) return {};
  // Its exit would say only that another job was submitted.
  if (program?.name === "sbatch") {
    throw new Refusal(422, `command: is itself submitted on ${order.on}; leave sbatch out, as in: bash job.sh`);
  }
  const own = [script, typeof order.command === "string" ? order.command : ""].flatMap(directivesOf);
  const [defaults, options] = [givenOptions(settings.sbatch), givenOptions(order.sbatch ?? [])];
  const array = arrayIn([...defaults, ...own.flatMap(optionsIn), ...options]);
  if (array !== undefined && tasksOf(array) && order.watch_input) {
    throw new Refusal(422, "sbatch: an array takes no input; use bash, or run with no input");
  }
  return {
    directives: [...defaults.map(directiveFor), ...own],
    job: { options, array, file_delay_s: settings.file_delay_s },
  };
}

/** The start of the file that a command runs, from the first of the directories that has it. */
async function scriptOf(order: Order, { link, pathOf }: Site, directories: string[]): Promise<string | undefined> {
  const program = programOf(bashOf(order));
  if (!program?.isFile) return undefined;
  const paths = directories.map((directory) => asciiWord(pathOf(directory, program.name))).join(" ");
  const reading = `for file in ${paths}; do [[ -f $file ]] && exec head -c ${SCRIPT_START_BYTES} "$file"; done`;
  return (await link.ask(reading)).output.toString();
}

/** Connects, and copies the project if the machine is set to. */
export async function remoteSetting(
  name: string,
  order: Order,
  { caller, requestId }: Call,
  shell: Shell,
): Promise<Setting> {
  const { runtime, states, machines } = shell;
  const { config } = await runtime.settings(caller.cwd);
  if (order.input === "pty") throw new Refusal(422, `pty: a command on ${name} cannot have a terminal; leave pty out`);
  const ordered = jobOf(order, settingsOf(name, config));
  const site = await siteOf(name, caller, shell, order.exact_copy);
  const { link, place, settings, project, top, start, pathOf, copyOf } = site;
  const carried = order.mode === "apart" ? undefined : states.onMachine(caller, name);
  const directory = pathOf(carried?.directory ?? start, copyOf(order.cwd ?? "."));

  const syncs = settings.sync && !order.is_check;
  if (syncs && isWithin(project, homedir())) {
    throw new Refusal(422, `sync: ${project} holds your whole home; run this from a project's folder`);
  }
  const { tree, note } = syncs
    ? await machines.sync(idFromRequest(requestId), place, project, top, order.exact_copy)
    : ({} as never);
  const overlay = { ...unattendedVariables(), ...carried?.variables };
  const inSide = tree?.side && isWithin(top, directory) ? join(tree.side, relative(top, directory)) : undefined;
  // A side tree has yet to get the folders that jobs made.
  const isMade =
    directory === start
      ? syncs || !settings.cwd
      : inSide && (await link.ask(`test -d ${asciiWord(directory)}`)).code === 0;
  const script = ordered.job && (await scriptOf(order, site, inSide ? [inSide, directory] : [directory]));
  const { job, directives } = script ? jobOf(order, settings, script) : ordered;
  const inFiles = await secretsOfFiles([order.command].flat().join(" "), caller.cwd, caller);
  return {
    cwd: inSide ?? directory,
    env: Object.fromEntries(Object.entries(overlay).filter(([, value]) => value !== null)) as Environment,
    unset: Object.keys(overlay).filter((variable) => overlay[variable] === null),
    secrets: [...keysKnownTo(caller, config, runtime), ...(carried?.secrets ?? []), ...inFiles],
    note: joinedNotes(note, carried?.note),
    remote: { ...place, tree, job, makes_cwd: isMade || undefined },
    directives,
  };
}

/** As for sbatch, `--chdir` moves the job, and its script is still named from where it was submitted. */
function inDirectory(chdir: string, line: string): string {
  const program = programOf(line);
  const isRelative = program?.isFile && !/^[/~]/.test(program.name);
  const named = isRelative ? `${line.slice(0, program.at)}"$OLDPWD"/${line.slice(program.at)}` : line;
  return `builtin cd -- ${shellWord(chdir)} || builtin exit; ${named}`;
}

export function remoteInvocation(
  order: Order,
  { cwd, env, unset = [], directives, remote }: Setting,
): Pick<Launch, "argv" | "cwd" | "env" | "handover" | "directives"> {
  const chdir = chdirIn([...(directives ?? []).flatMap(optionsIn), ...(remote?.job?.options ?? [])]);
  const line = chdir ? inDirectory(chdir, bashOf(order)) : bashOf(order);
  const first = [
    ...(order.mode === "foreground" && !chdir ? [] : ["exec 3>/dev/null"]),
    `builtin unset -v ${unset.join(" ")}`,
    `builtin export ${Object.entries(env)
      .map(([name, value]) => `${name}=${asciiWord(value)}`)
      .join(" ")}`,
  ];
  return { argv: [], cwd, env: {}, handover: remoteScript(first, line, cwd), directives };
}
