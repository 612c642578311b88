import { homedir } from "node:os";
import { dirname, resolve } from "node:path";
import * as z from "zod";
import { modelFault } from "#src/domain/models/target.ts";
import type { PluginFiles } from "#src/domain/projects/plugin-files.ts";
import { digestOf } from "#src/lib/digests.ts";
import { expandTilde, isDirectory } from "#src/lib/paths.ts";
import { check } from "#src/lib/validation.ts";
import { oneLine } from "#src/lib/wording.ts";
import type { Config } from "#src/runtime/config/schema.ts";
import { TRIGGER_NAME, TRIGGER_NAME_RULE } from "../triggers.ts";
import type { Automation, HookAction, HookSpec, Origin, Problem, ScheduledCommand, Target } from "../types.ts";
import { cronEntry, hookEntry, type TargetFields, watchEntry, webhookEntry } from "./entries.ts";
import { pluginSpec } from "./plugins.ts";
import { scriptsOf } from "./scripts.ts";

const DEFAULT_HOOK_TIMEOUT_S = 30;

export type Webhooks = Map<string, z.infer<typeof webhookEntry>>;

/** Turns the entries of one config file into what runs, and notes those that cannot. */
class EntryReader {
  readonly problems: Problem[] = [];
  readonly #origin: Origin;
  readonly #config: Config;
  /** Where relative paths begin. */
  readonly #base: string;

  constructor(origin: Origin, config: Config) {
    this.#origin = origin;
    this.#config = config;
    this.#base = origin.project ?? dirname(origin.file);
  }

  hooks(entries: unknown[]): HookSpec[] {
    const keys = new Set<string>();
    return entries.flatMap((entry, index) => {
      const hook = this.#hook(entry, `hooks.${index}`);
      if (!hook) return [];
      // Not by position, so that a hook keeps its place in the log when others come and go.
      let key = `hook ${digestOf([this.#origin.project, hook.name, hook.on, hook.match]).slice(0, 16)}`;
      while (keys.has(key)) key += "+";
      keys.add(key);
      return { ...this.#origin, ...hook, key };
    });
  }

  crons(entries: unknown[]): Automation["crons"] {
    const names = new Set<string>();
    return entries.flatMap((entry, index) => {
      const place = `eventsource_timer.crons.${index}`;
      const cron = this.#check(place, cronEntry, entry);
      if (!cron) return [];
      const { name, schedule, timezone, text } = cron;
      if (names.has(name)) return this.#report(`${place}.name: another schedule is called ${name}`);
      names.add(name);
      return { ...this.#origin, name, schedule, timezone, text, target: this.#target(cron), run: this.#command(cron) };
    });
  }

  watches(entries: unknown[]): Automation["watches"] {
    return entries.flatMap((entry, index) => {
      const watch = this.#check(`eventsource_fs.watch.${index}`, watchEntry, entry);
      if (!watch) return [];
      const path = this.#path(watch.path);
      const target = this.#target(watch, isDirectory(path) ? path : dirname(path));
      return { ...this.#origin, path, wake: watch.wake, target };
    });
  }

  webhooks(entries: Record<string, unknown>): Webhooks {
    const webhooks: Webhooks = new Map();
    for (const [name, entry] of Object.entries(entries)) {
      const webhook = this.#check(`webhooks.${name}`, webhookEntry, entry);
      if (!TRIGGER_NAME.test(name)) this.#report(`webhooks.${name}: its name ${TRIGGER_NAME_RULE}`);
      else if (webhook) webhooks.set(name, webhook);
    }
    return webhooks;
  }

  #hook(entry: unknown, place: string): Pick<HookSpec, "name" | "on" | "match" | "action"> | undefined {
    const hook = this.#check(place, hookEntry, entry);
    if (!hook) {
      const globs = [(entry as { on?: unknown } | null)?.on].flat().map(String);
      const guarded = globs.filter((glob) => glob.endsWith(".pre"));
      const reason = `${this.#origin.file}: ${this.problems.at(-1)?.reason}. Fix it and run wakeful admin reload`;
      return guarded.length > 0
        ? { name: place, on: guarded, match: {}, action: { type: "broken", reason } }
        : undefined;
    }
    const { name, on, match, command, session, prompt = "", timeout_s = DEFAULT_HOOK_TIMEOUT_S } = hook;
    const { project } = this.#origin;
    const cwd = this.#path(hook.cwd ?? ".");
    const action: HookAction = command
      ? { type: "command", command, cwd, timeout_s, scripts: project ? scriptsOf(command, cwd, project) : {} }
      : { type: "forward", target: this.#target(hook) as Target, prompt };
    return { name: name ?? oneLine(command ?? `session ${session}`, 80), on, match, action };
  }

  #command({ command, cwd, timeout_s, on, sbatch }: z.infer<typeof cronEntry>): ScheduledCommand | undefined {
    if (!command) return undefined;
    const { project } = this.#origin;
    const origin = cwd && !on ? this.#path(cwd) : (project ?? homedir());
    // On another machine too, since sync copies them there.
    const scripts = project ? scriptsOf(command, resolve(origin, on ? (cwd ?? ".") : "."), project) : {};
    return { command, origin, timeout_s, scripts, ...(on && { on, sbatch, cwd }) };
  }

  #target({ session, cwd, mode, model }: TargetFields, usual?: string): Target | undefined {
    if (!session) return undefined;
    return { name: session, cwd: cwd ? this.#path(cwd) : (this.#origin.project ?? usual), mode, model };
  }

  #path(path: string): string {
    return resolve(this.#base, expandTilde(path));
  }

  #check<Schema extends z.ZodType>(place: string, schema: Schema, entry: unknown): z.output<Schema> | undefined {
    // Wrapped, so that a fault is named with its place in the file.
    const checked = check(z.object({ [place]: schema }), { [place]: entry });
    if ("value" in checked) {
      this.#noteDoubts(place, entry as TargetFields);
      return (checked.value as Record<string, z.output<Schema>>)[place];
    }
    const { name } = (entry ?? {}) as { name?: unknown };
    this.#report(typeof name === "string" ? `${checked.fault.text} (in ${name})` : checked.fault.text);
    return undefined;
  }

  /** The entry stays in force: by the time that it is needed, the folder or the session may be there. */
  #noteDoubts(place: string, entry: TargetFields & { on?: unknown; schedule?: string }): void {
    const { session, cwd, model = this.#config.model } = entry;
    // A hook's `on` is its event.
    const machine = entry.schedule && (entry.on as string | undefined);
    if (machine && !Object.hasOwn(this.#config.machines, machine))
      this.#report(`${place}.on: no machine is called ${machine}`);
    if (cwd && !machine && !isDirectory(this.#path(cwd)))
      this.#report(`${place}.cwd: ${this.#path(cwd)} is not a directory`);
    const fault = session && model && modelFault(model, this.#config);
    if (fault) this.#report(`${place}.${fault}`);
  }

  #report(reason: string): [] {
    this.problems.push({ file: this.#origin.file, reason });
    return [];
  }
}

export interface Declared extends Automation {
  webhooks: Webhooks;
  problems: Problem[];
}

/** What one config file and the plugins beside it declare. */
export function declaredBy(origin: Origin, config: Config, plugins: PluginFiles[]): Declared {
  const reader = new EntryReader(origin, config);
  return {
    hooks: reader.hooks(config.hooks),
    plugins: plugins.map((files) => pluginSpec(files, origin.project)),
    crons: reader.crons(config.eventsource_timer.crons),
    watches: reader.watches(config.eventsource_fs.watch),
    webhooks: reader.webhooks(config.webhooks),
    problems: reader.problems,
  };
}
