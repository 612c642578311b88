// In a container the first process is often no init, and would leave every orphan a zombie. The keeper then stands in.
import { inspect, isAlive } from "#src/lib/os/processes.ts";
import { system } from "#src/lib/os/system.ts";
import { becomeSubreaper, reap } from "./libc.ts";
import { isAwaited } from "./spawning.ts";

const NO_INIT = /^(node|wakeful|npm|MainThread|sleep$|tail$|cat$)/;
/** A zombie that Node waits for is long gone by then, so one that remains is an orphan. */
const PATIENCE_MS = 250;

export function reapOrphans(): void {
  if (!system.libc.PR_SET_CHILD_SUBREAPER || !system.ownChildren || !NO_INIT.test(inspect(1)?.name ?? "")) return;
  becomeSubreaper(system.libc.PR_SET_CHILD_SUBREAPER);
  let zombies: number[] = [];
  let timer: NodeJS.Timeout | undefined;
  const look = (): void => {
    for (const pid of zombies) if (!isAwaited(pid)) reap(pid);
    zombies = (system.ownChildren?.() ?? []).filter((pid) => !isAwaited(pid) && !isAlive(pid));
    timer = zombies.length > 0 ? setTimeout(look, PATIENCE_MS) : undefined;
  };
  process.on("SIGCHLD", () => {
    if (!timer) timer = setTimeout(look, PATIENCE_MS);
  });
}
