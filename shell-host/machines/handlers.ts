import type { MachineSettings } from "#src/domain/machines/config.ts";
import type { machineOperations } from "#src/domain/machines/operations.ts";
import type { ListedMachine, MachineCheck } from "#src/domain/machines/types.ts";
import type { WatchRecord } from "#src/domain/watches/types.ts";
import { Refusal } from "#src/lib/errors.ts";
import { plural } from "#src/lib/wording.ts";
import { type Call, type Handlers, receipt } from "#src/runtime/actor/handlers.ts";
import type { Parsed } from "#src/runtime/operations/index.ts";
import type { Shell } from "../shell.ts";
import { watchNotice } from "../watches/notices.ts";
import { checkMachine } from "./check.ts";
import { sshVariablesOf } from "./link/ssh.ts";
import { addressOf, settingsOf, tildeHint } from "./machines.ts";
import type { RemoteMachine } from "./remote.ts";
import { pull } from "./sync/pull.ts";

/** Its parsers are large, and most daemons never need them here. */
const configFile = () => import("./config-file.ts");

export function machineHandlers(shell: Shell): Pick<Handlers<"shell-host">, keyof typeof machineOperations> {
  const { runtime, machines, commands } = shell;
  const named = (name: string): RemoteMachine[] => machines.all().filter(({ link }) => link.address.name === name);

  /** The ids of all that has not ended there, or waits to go there. */
  async function openOn(name: string): Promise<string[]> {
    const queued = await runtime.query("queue.bound_for", name);
    const records = [...named(name).flatMap((machine) => machine.commands()), ...queued];
    return [...new Set(records.filter(({ is_check }) => !is_check).map(({ command }) => command.id))];
  }

  async function cancelWatchesOn(name: string): Promise<void> {
    const armed = (await runtime.query("watch.list", {})).filter(({ remote }) => remote?.address.name === name);
    const cancel = async (watch: WatchRecord): Promise<void> => {
      const notice = watchNotice(watch, "cancelled", undefined, `The machine ${name} was removed.`);
      await runtime.commit([["watch.end", { id: watch.id, status: "cancelled", notice }]]);
      await shell.watches.noteChange(watch.id);
    };
    await Promise.all(armed.map(cancel));
  }

  function check(name: string, settings: MachineSettings, { caller }: Call): Promise<MachineCheck> {
    const { link } = machines.at({ address: addressOf(name, settings) });
    Object.assign(link.env, sshVariablesOf(caller.env));
    // A connection that is open says nothing of whether a new one can be made.
    if (named(name).every((machine) => machine.commands().length === 0)) link.drop("");
    return checkMachine(link, settings);
  }

  async function add(
    { name, destination, slurm, sync, cwd }: Parsed<"machine_add">,
    call: Call,
  ): Promise<MachineCheck> {
    const ssh = destination ?? (slurm ? undefined : name);
    const given = Object.entries({ ssh, scheduler: slurm ? "slurm" : undefined, sync, cwd }).filter(
      ([, value]) => value,
    );
    const settings = (await configFile()).checkSettings(given);
    const present = Object.entries((await runtime.settings()).config.machines).find(([other]) => other === name)?.[1];
    if (present && JSON.stringify(present) !== JSON.stringify(settings)) {
      throw new Refusal(409, `there is a machine called ${name} already; remove it first, or edit config.toml`);
    }
    const checked = await check(name, settings, call);
    if (!checked.ok) {
      const { link } = machines.at({ address: addressOf(name, settings) });
      const hint = ssh ? tildeHint(cwd, call.caller, link) : `. With no destination, ${name} is this machine`;
      throw new Refusal(422, `${name} was not added: ${checked.findings.join("; ")}${hint}`);
    }
    await (await configFile()).writeMachine(runtime, call.caller, name, given);
    return checked;
  }

  return {
    machine_add: add,
    machine_pull: ({ name, paths }, { caller }) => pull(shell, name, paths, caller),

    async machine_check({ name }, call) {
      return check(name, settingsOf(name, (await runtime.settings(call.caller.cwd)).config), call);
    },

    async machine_list(_input, { caller }) {
      const listed = Object.entries((await runtime.settings(caller.cwd)).config.machines).map(
        async ([name, settings]): Promise<ListedMachine> => {
          const address = addressOf(name, settings);
          const { login, fault } = machines.at({ address }).link;
          return {
            name,
            destination: address.ssh?.at(-1) ?? null,
            scheduler: settings.scheduler ?? null,
            sync: settings.sync,
            status: login ? "connected" : fault ? "unreachable" : "idle",
            fault: fault?.words,
            commands: (await openOn(name)).length,
          };
        },
      );
      return Promise.all(listed);
    },

    async machine_remove({ name, force }, call) {
      const abandoned = await openOn(name);
      if (abandoned.length === 0) settingsOf(name, (await runtime.settings()).config);
      else if (!force) {
        const count = plural(abandoned.length, "command");
        throw new Refusal(409, `${name} still has ${count}; stop or wait for that, or give up on it with --force`);
      }
      await (await configFile()).removeMachine(runtime, call.caller, name);
      await cancelWatchesOn(name);
      const unsent = { status: "stopped", terminated: `${name} was removed before it started` } as const;
      const queued = await runtime.query("queue.bound_for", name);
      await Promise.all(queued.map((record) => commands.withdraw(commands.hold(record), unsent)));
      for (const { link } of named(name)) link.giveUp(new Refusal(410, unsent.terminated));
      await Promise.all(
        named(name).map((machine) => machine.abandon(`${name} was removed while it may have been running`)),
      );
      await runtime.commit([receipt(call, { name, abandoned })]);
      return { name, abandoned };
    },
  };
}
