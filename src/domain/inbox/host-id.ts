// An MCP host is a process. Its server and its wake hooks are all its children, so each can work out the same id.
import { ProcessTable } from "#src/lib/os/process-table.ts";
import { isAlive } from "#src/lib/os/processes.ts";
import { system } from "#src/lib/os/system.ts";

/** What may stand between a host and a program that it starts. */
const GO_BETWEENS = /^-?(sh|bash|dash|ash|zsh|ksh|fish|env|npm|npx|pnpm|yarn|bunx|volta|volta-shim|mise)( |$)/;
/** Cursor is many processes, and may start servers from one and hooks from another. */
const EDITOR = /^cursor/i;

/** A start time as it stands in an id, where it tells a process from any later one with the same pid. */
const birthOf = (start = ""): string => start.replace(/\W/g, "");

/** The id of the host that started this process. */
export function ownHostId(): string {
  const table = new ProcessTable();
  const lineage = table.lineageOf(process.ppid);
  const names = lineage.map((pid) => table.info(pid)?.name ?? "");
  const isHelper = (depth: number): boolean => [depth, depth + 1].every((at) => EDITOR.test(names[at] ?? ""));
  const pid = lineage[names.findIndex((name, depth) => !GO_BETWEENS.test(name) && !isHelper(depth))] ?? process.ppid;
  return `${pid}@${birthOf(table.info(pid)?.start)}`;
}

/** Where one process holds many conversations and says which is calling, each is a host of its own. */
export function conversationId(hostId: string, conversation: unknown): string {
  return typeof conversation === "string" ? `${hostId}/${conversation}` : hostId;
}

export function commandLineOf(hostId: string): string {
  return system.processReader().commandLine(Number.parseInt(hostId, 10));
}

/** An id that names no process is never taken to be gone. */
export function isHostGone(hostId: string): boolean {
  const [, pid, birth] = /^(\d+)@(\w+)/.exec(hostId) ?? [];
  return pid !== undefined && !isAlive(Number(pid), (start) => birthOf(start) === birth);
}
