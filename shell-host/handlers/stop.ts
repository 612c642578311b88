import { constants } from "node:os";
import type { CommandRecord } from "#src/domain/commands/stored.ts";
import type { Command } from "#src/domain/commands/types.ts";
import { isRefusal, Refusal } from "#src/lib/errors.ts";
import { identify } from "#src/lib/os/processes.ts";
import { type Call, receipt } from "#src/runtime/actor/handlers.ts";
import type { Output, Parsed } from "#src/runtime/operations/index.ts";
import type { Caller, Owner } from "#src/runtime/protocol/callers.ts";
import type { Write } from "#src/runtime/protocol/store.ts";
import type { LiveCommand } from "../commands/commands.ts";
import { withNote } from "../commands/notices.ts";
import { hasEnded } from "../commands/state.ts";
import { confirms, speaksForOwner } from "../inbox/inbox.ts";
import { UNREACHABLE } from "../machines/link/link.ts";
import type { Shell } from "../shell.ts";
import type { Swept } from "../wire/messages.ts";
import { findFor } from "./access.ts";
import { collecting } from "./replies.ts";

/** These ask for an end, and SIGKILL follows them. Any other is only delivered. */
const ENDING_SIGNALS = ["SIGTERM", "SIGINT", "SIGHUP", "SIGQUIT", "SIGKILL", "SIGABRT"];
/** The grace period, and time for SIGKILL to work. */
const PATIENCE_MS = 8000;
const WITHDRAWN_TOGETHER = 200;

function signalNamed(given = "SIGTERM"): string {
  const name = `SIG${given.toUpperCase().replace(/^SIG/, "")}`;
  const found = Object.entries(constants.signals).find(([known, number]) => known === name || String(number) === given);
  if (!found) throw new Refusal(422, "signal: must be a signal's name or number, such as SIGINT");
  return found[0];
}

function requester({ kind, owner }: Caller, { identity }: CommandRecord): string {
  if (kind === "person") return "the person";
  return owner === identity.owner ? "the agent that started it" : kind === "system" ? "Wakeful" : "another agent";
}

export async function stopRunning(shell: Shell, live: LiveCommand, signal: string, reason: string): Promise<void> {
  const { commands } = shell;
  const deadline = performance.now() + PATIENCE_MS;
  const machine = shell.machineOf(live.record);
  // Until its machine has been heard from, a command that a crash kept from starting looks like any other.
  if (live.record.phase === "sent" && !live.record.remote) await machine.reserve();
  if (live.record.phase !== "running")
    await commands.withdraw(live, { status: "stopped", terminated: `${reason}, before it started` });
  if (!hasEnded(live)) await machine.stop(live.record.command.id, signal, reason);
  while (
    !hasEnded(live) &&
    !live.record.command.unreachable_since &&
    (await commands.changeOf(live, undefined, deadline))
  );
}

function whyNotStopped({ command: { machine, unreachable_since } }: CommandRecord): string {
  if (!machine) return "it has not yielded to SIGKILL";
  return unreachable_since
    ? `${machine} is out of reach; it will be stopped when that is back`
    : `${machine} is still stopping it`;
}

/** Ends what these finished commands left running, and any process with one of the further markers. */
async function sweep(shell: Shell, records: CommandRecord[], markers: string[] = []): Promise<Swept> {
  const swept = await Promise.all([
    ...records.map((record) =>
      shell
        .machineOf(record)
        .sweep(record)
        .catch((error): Swept => {
          // A machine that is out of reach must not keep the rest from being stopped.
          if (!isRefusal(error, UNREACHABLE)) throw error;
          return { stopped: [], survivors: record.leftovers?.map(({ pid }) => pid) ?? [] };
        }),
    ),
    ...(markers.length > 0 ? [shell.local.sweepMarked(markers)] : []),
  ]);
  const writes = records.map(({ command: { id }, remote, leftovers = [] }, index): Write => {
    const pids = swept[index]?.survivors ?? [];
    const left = remote ? leftovers.filter(({ pid }) => pids.includes(pid)) : pids.map(identify);
    return ["command.set_leftovers", { id, leftovers: left }];
  });
  if (writes.length > 0) await shell.runtime.commit(writes);
  const all = (key: keyof Swept): number[] => [...new Set(swept.flatMap((each) => each[key]))];
  return { stopped: all("stopped"), survivors: all("survivors") };
}

export async function kill(shell: Shell, input: Parsed<"shell_kill">, call: Call): Promise<Command> {
  const { runtime, outputs, commands, inbox } = shell;
  const { caller } = call;
  const signal = signalNamed(input.signal);
  let live = await commands.latest(await findFor(shell, caller, "stop", input.id));
  const { id } = live.record.command;

  if (!ENDING_SIGNALS.includes(signal)) {
    if (hasEnded(live)) throw new Refusal(409, `command ${id} has ended`);
    if (live.record.phase === "queued") throw new Refusal(409, `command ${id} is still queued`);
    await shell.machineOf(live.record).signal(id, signal);
    const reply = withNote(outputs.describe(live), `${signal} was delivered`);
    await runtime.commit([receipt(call, reply)]);
    return reply;
  }
  return inbox.holding(caller, [id], async () => {
    let note: string | undefined;
    if (hasEnded(live)) {
      const { stopped, survivors } = await sweep(shell, [live.record]);
      live = await commands.find(id);
      note = stopped.length > 0 ? `stopped what it left running: ${stopped.join(", ")}` : "it had ended already";
      if (survivors.length > 0) note += `; these could not be stopped: ${survivors.join(", ")}`;
    } else {
      const stopper = { owner: caller.owner, collects: !confirms(caller) };
      if (speaksForOwner(caller)) void commands.feed(live, { type: "stopping", stopper });
      await stopRunning(shell, live, signal, `${requester(caller, live.record)} asked for it`);
      if (!hasEnded(live)) note = whyNotStopped(live.record);
    }
    const seen = { ...live };
    call.signal.throwIfAborted();
    const writes = await collecting(shell, caller, seen);
    if (writes.length > 0) await runtime.commit(writes);
    return withNote(outputs.describe(seen), note);
  });
}

async function withdrawQueued(shell: Shell, owner: Owner): Promise<void> {
  const { runtime, commands } = shell;
  const queued = await runtime.query("queue.owned", { owner, limit: WITHDRAWN_TOGETHER });
  // Condemned first, so that none of the rest starts meanwhile.
  const verdict = { status: "stopped", terminated: "its owner was closed" } as const;
  if (queued.length === 0) return;
  const held = queued.map((record) => commands.hold(record));
  await runtime.commit([["queue.condemn", { owner, verdict }]]);
  await Promise.all(held.map((command) => commands.withdraw(command, verdict)));
  await withdrawQueued(shell, owner);
}

const markersOf = ({ command, leader }: CommandRecord): string[] => [command.id, leader?.marker ?? command.id];

export async function release(shell: Shell, { caller: { owner } }: Call): Promise<Output<"shell_release">> {
  const { runtime, commands, states } = shell;
  const [watches, markers, leftovers] = await Promise.all([
    runtime.query("watch.list", { owner }),
    runtime.query("command.markers", owner),
    runtime.query("command.leftovers"),
  ]);
  if (watches.length > 0) await runtime.commit([["watch.cancel_all", owner]]);
  await withdrawQueued(shell, owner);
  const own = [...commands.running].filter(([, { record }]) => record.identity.owner === owner);
  const stopping = own.map(async ([, live]) => {
    await commands.feed(live, { type: "released" });
    await stopRunning(shell, live, "SIGTERM", "its owner was closed");
  });
  const abandoned = leftovers.filter(({ identity }) => identity.owner === owner);
  const handled = new Set([...own.map(([, { record }]) => record), ...abandoned].flatMap(markersOf));
  const others = markers.filter((marker) => !handled.has(marker));
  const [{ survivors }] = await Promise.all([sweep(shell, abandoned, others), ...stopping]);

  const entries = await runtime.query("inbox.list", { owner, limit: markers.length + watches.length + 1000 });
  const ids = entries.filter(({ channel, subject }) => subject && /^(shell-|watch)/.test(channel)).map(({ id }) => id);
  if (ids.length > 0) await runtime.commit([["inbox.settle", { owner, ids }]]);
  states.forget(owner);

  const stubborn = own.flatMap(([, live]) =>
    hasEnded(live) ? (live.record.leftovers ?? []) : (live.record.leader ?? []),
  );
  return { stopped: own.map(([id]) => id), survivors: [...survivors, ...stubborn.map(({ pid }) => pid)] };
}

/** For `daemon stop --kill-commands`. Watches fire as usual, so that their owners learn of it at the next start. */
export async function killAll(shell: Shell): Promise<void> {
  const reason = "the daemon was stopped with --kill-commands";
  await shell.runtime.commit([["queue.condemn", { verdict: { status: "stopped", terminated: reason } }]]);
  const stopping = [...shell.commands.running.values()].map((live) => stopRunning(shell, live, "SIGTERM", reason));
  await Promise.all([...stopping, shell.runtime.query("command.leftovers").then((records) => sweep(shell, records))]);
}
