// Starting a command at most once, however often its request is repeated.

import { isRefusal, Refusal } from "#src/lib/errors.ts";
import { idFromRequest } from "#src/lib/ids.ts";
import { retry } from "#src/lib/retry.ts";
import type { Call } from "#src/runtime/actor/handlers.ts";
import type { Write } from "#src/runtime/protocol/store.ts";
import { type Order, plan } from "../launch/plan.ts";
import { UNREACHABLE } from "../machines/link/link.ts";
import { addToQueue, needsQueue } from "../queue/adding.ts";
import type { Shell } from "../shell.ts";
import { watchesOfOrder } from "../watches/arming.ts";
import type { LiveCommand } from "./commands.ts";
import { begin } from "./state.ts";

export interface Started {
  command: LiveCommand;
  isRepeat: boolean;
}

async function startNew(shell: Shell, id: string, order: Order, call: Call): Promise<LiveCommand> {
  const { runtime, commands } = shell;
  const waits = needsQueue(order);
  const planned = await plan(id, order, call, shell);
  const watches = watchesOfOrder(planned.record, order);
  const arming = watches.map((watch): Write => ["watch.arm", watch]);
  const place = waits ? {} : await shell.machineOf(planned.record).reserve();
  const { max_running } = (await runtime.settings()).config.shell;
  const isFull = commands.slotsTaken >= max_running;
  if (isFull && (order.mode === "foreground" || order.is_check)) {
    throw new Refusal(
      429,
      `${max_running} commands are running already; run it in the background to wait for a slot, or raise shell.max_running`,
    );
  }

  let command: LiveCommand;
  if (waits || isFull) command = await addToQueue(shell, planned, order, call, arming);
  else {
    const { record, writes, events } = begin({ ...planned.record, ...place });
    command = { record, launch: planned.launch };
    await commands.admitting(async () => {
      await runtime.commit([...writes, ...arming], events);
      commands.running.set(id, command);
    });
  }
  for (const watch of watches) shell.watches.start(watch);
  if (!command.record.job) await commands.feed(command, { type: "placed", place: {} });
  return command;
}

/** Only its machine can say whether the first attempt got there. One that cannot be planned again is given up in time. */
async function resend(shell: Shell, command: LiveCommand, order: Order, call: Call): Promise<void> {
  const { job, phase, command: shown } = command.record;
  if (job || (phase !== "sent" && phase !== "recorded")) return;
  command.launch ??= (await plan(shown.id, order, call, shell)).launch;
  if (command.record.phase === "recorded") await shell.commands.dispatch(command, command.launch);
}

/** Commits the intent and sends it to its machine, or finds what an earlier attempt of this request began. */
export async function start(shell: Shell, order: Order, call: Call): Promise<Started> {
  const { commands } = shell;
  const id = idFromRequest(call.requestId);
  let command = commands.running.get(id);
  try {
    if (!command) return { command: await startNew(shell, id, order, call), isRepeat: false };
  } catch (error) {
    // The first attempt may be the cause: it took the id, or removed its own directory.
    command = await commands.lookUp(id);
    if (!command) throw error;
  } finally {
    shell.machines.release(id);
  }
  const found = command;
  await resend(shell, found, order, call).catch((error) => {
    if (!isRefusal(error, UNREACHABLE)) return;
    const later = async (): Promise<void> => {
      await shell.machineOf(found.record).reserve();
      await resend(shell, found, order, call);
    };
    retry(later, { codes: [UNREACHABLE] }).catch(() => {});
  });
  return { command, isRepeat: true };
}
