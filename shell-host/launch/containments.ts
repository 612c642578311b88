import { closeSync, constants, cpSync, mkdirSync, openSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import type { CommandRecord } from "#src/domain/commands/stored.ts";
import { assertOpened } from "#src/domain/files/text-files.ts";
import { inWorkplace } from "#src/domain/permissions/places.ts";
import { confine } from "#src/domain/sandbox/confine.ts";
import { containmentFor, loopbackPrograms, NO_NETWORK } from "#src/domain/sandbox/contained.ts";
import { sandboxNote } from "#src/domain/sandbox/explain.ts";
import {
  type Breach,
  breachesBetween,
  type Guards,
  guardsOf,
  hadOwnGit,
  isAsTracked,
} from "#src/domain/sandbox/guarded.ts";
import { survey } from "#src/domain/sandbox/survey.ts";
import { BoundedMap } from "#src/lib/bounded-map.ts";
import { messageOf } from "#src/lib/errors.ts";
import { descriptorPath } from "#src/lib/os/linux.ts";
import { physicalPath, statOf } from "#src/lib/paths.ts";
import { keptFolder } from "#src/runtime/install/home.ts";
import type { Sandbox } from "#src/runtime/protocol/callers.ts";
import { joinedNotes } from "../commands/notices.ts";
import type { Launch } from "../wire/messages.ts";

const MAX_REMEMBERED = 5000;
const MAX_TOLD = 10;
/** What appears in a project during a longer command is as likely to be the person's. */
const ATTRIBUTED_MS = 60_000;

type Invocation = Pick<Launch, "argv" | "cwd" | "env">;

interface Begun {
  guards: Guards;
  credentials: string[];
  hidden: string[];
}

function move(from: string, to: string): void {
  mkdirSync(dirname(to), { recursive: true });
  try {
    renameSync(from, to);
  } catch {
    cpSync(from, to, { recursive: true, verbatimSymlinks: true });
    rmSync(from, { recursive: true });
  }
}

/** Puts commands in their sandboxes, and looks at what a contained one has done. */
export class Containments {
  readonly #home: string;
  readonly #begun = new BoundedMap<string, Begun>(MAX_REMEMBERED);
  /** Credential files that contained commands made, such as a test's key, which the next command needs. */
  readonly #own = new BoundedMap<string, true>(MAX_REMEMBERED);

  constructor(home: string) {
    this.#home = home;
  }

  async launchOf(
    id: string,
    { argv, cwd, env }: Invocation,
    sandbox: Sandbox,
    userHome: string | undefined,
  ): Promise<Partial<Launch>> {
    const place = { home: this.#home, cwd, env };
    if (!sandbox.contained) return confine(argv, sandbox, place);
    const containment = await containmentFor(sandbox, physicalPath(this.#home), userHome, env, this.#own);
    const { found, hidden } = containment;
    const guards = guardsOf(physicalPath(sandbox.writable[0] as string), found);
    this.#begun.set(id, { guards, credentials: found.credentials, hidden });
    const launch = confine(argv, sandbox, place, containment);
    const name = sandbox.contained.loopback;
    if (name === undefined) return launch;
    return { ...launch, loopback: { name, in_place_of: launch.argv.indexOf(NO_NETWORK), ...loopbackPrograms() } };
  }

  /** What the result of a command that has ended is to say of its sandbox. `output` gives the end of what it printed. */
  ended({ command, identity: { sandbox } }: CommandRecord, output: () => string): string | undefined {
    if (!sandbox?.contained) return undefined;
    const { guards, credentials = [], hidden = [] } = this.#begun.get(command.id) ?? {};
    this.#begun.delete(command.id);
    const project = physicalPath(sandbox.writable[0] as string);
    const isBrief = Date.now() - Date.parse(command.started_at) < ATTRIBUTED_MS;
    const notes = [
      command.status === "exited" &&
        sandboxNote({
          line: command.command,
          output: output(),
          code: command.exit_code,
          project,
          hasNetwork: sandbox.contained.loopback === undefined,
          hidden: hidden.filter(statOf),
        }),
    ];
    if (guards) {
      const found = survey(project);
      if (isBrief) for (const path of found.credentials) if (!credentials.includes(path)) this.#own.set(path, true);
      const isItsOwn = isBrief || inWorkplace(project, physicalPath(this.#home));
      // Where the sandbox cannot write the repository, what matches its index is the person's doing.
      const isGitSealed = sandbox.writable.length === 1 && hadOwnGit(project, guards);
      const breaches = breachesBetween(project, guards, guardsOf(project, found)).filter(
        ({ path }) => !isGitSealed || !isAsTracked(project, path),
      );
      const said = breaches.map((breach) =>
        isItsOwn ? this.#mend(project, breach, command.id) : `${breach.path}, a guarded place, changed while it ran`,
      );
      notes.push(...said.slice(0, MAX_TOLD), said.length > MAX_TOLD && `likewise ${said.length - MAX_TOLD} more`);
    }
    return joinedNotes(...notes);
  }

  #mend(project: string, { path, isMade, link }: Breach, id: string): string {
    const name = relative(project, path);
    const rule = `${name} is a guarded place, which a command in the sandbox may not make or change`;
    let folder: number | undefined;
    try {
      // Held open, so that a process which is still running cannot swap it for a link.
      folder = openSync(dirname(path), constants.O_RDONLY | constants.O_DIRECTORY);
      assertOpened(folder, dirname(path));
      const entry = `${descriptorPath(folder)}/${basename(path)}`;
      const kept = isMade && join(keptFolder(this.#home, id), name);
      if (kept) move(entry, kept);
      if (link !== undefined) symlinkSync(link, entry);
      const done = [kept && `it was moved to ${kept}`, link !== undefined && "the link was put back"];
      return `${rule}, so ${done.filter(Boolean).join(" and ")}. If it is needed, ask with unconfined: true`;
    } catch (error) {
      return `${rule}, and that could not be undone: ${messageOf(error)}`;
    } finally {
      if (folder !== undefined) closeSync(folder);
    }
  }
}
