// What ties a calling process to a command, as read from the system.
import { ID_LENGTH } from "#src/lib/ids.ts";
import { ProcessTable } from "#src/lib/os/process-table.ts";
import { limitsOf } from "#src/lib/os/processes.ts";
import { isSharedServer, windowsOf } from "#src/lib/os/shared-servers.ts";
import { system } from "#src/lib/os/system.ts";
import { COMMAND_MARKER } from "#src/runtime/protocol/callers.ts";

export interface Traces {
  /** The leaders of its own and its ancestors' sessions, nearest first. One that is gone has no start time. */
  sessions: { pid: number; start?: string }[];
  /** The command id that its limit on file locks would stand for. */
  brand?: string;
  /** Its hard limit shows that it comes from some agent's command. */
  isBranded?: boolean;
  /** The command ids in its own and its ancestors' environments, nearest first. */
  markers: string[];
  /** It descends from the daemon, as a hook does. */
  isUnderDaemon: boolean;
}

const ours = limitsOf(process.pid, "file locks");

/** Leaves out what a process only inherited from a shared server, such as tmux, that some command happened to start. */
export async function tracesOf(pid: number, marker: string | undefined): Promise<Traces> {
  const table = new ProcessTable(await system.readProcesses());
  const lineage = table.lineageOf(pid);
  // A hook has nothing to do with a command that happened to start the daemon.
  const depth = lineage.indexOf(process.pid);
  const ancestors = depth < 0 ? lineage : lineage.slice(0, depth);
  const sessions = [...new Set(ancestors.map((each) => table.info(each)?.session ?? each))].map((leader) => ({
    pid: leader,
    start: table.info(leader)?.start,
  }));

  const windows = windowsOf(table, pid);
  const servers = [...new Set([...ancestors.slice(1), ...windows.map(({ server }) => server)])].filter(
    (each) => isSharedServer(table, each) && !windows.some(({ server, isFirst }) => server === each && isFirst),
  );
  const markerOf = (each: number): string | undefined => table.variable(each, COMMAND_MARKER);
  const inherited = servers.map(markerOf);
  const markers = [marker, ...ancestors.slice(1).map(markerOf)].flatMap((id) =>
    id && !inherited.includes(id) ? id : [],
  );
  const traces = { sessions, markers, isUnderDaemon: depth >= 0 && !servers.some((each) => ancestors.includes(each)) };

  const limits = ancestors.length > 0 ? table.lockLimits(pid) : undefined;
  if (!limits || !ours || servers.some((server) => table.lockLimits(server)?.soft === limits.soft)) return traces;
  const brand = limits.soft === ours.soft ? undefined : limits.soft.toString(16).padStart(ID_LENGTH, "0");
  return { ...traces, brand, isBranded: limits.hard < ours.hard };
}
