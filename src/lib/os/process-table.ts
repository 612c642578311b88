import { system } from "./system.ts";
import type { Limits, ProcessInfo, ProcessReader } from "./types.ts";

function remember<Value>(memory: Map<number, Value>, pid: number, find: (pid: number) => Value): Value {
  if (!memory.has(pid)) memory.set(pid, find(pid));
  return memory.get(pid) as Value;
}

/** The machine's processes, each read at most once. */
export class ProcessTable {
  static #current: ProcessTable | undefined;
  readonly #reader: ProcessReader;
  readonly #infos = new Map<number, ProcessInfo | undefined>();
  readonly #commandLines = new Map<number, string>();
  readonly #environments = new Map<number, string[]>();
  readonly #lockLimits = new Map<number, Limits | undefined>();
  #pids: number[] | undefined;
  #all: ProcessInfo[] | undefined;
  #byParent: Map<number, ProcessInfo[]> | undefined;
  #bySession: Map<number, ProcessInfo[]> | undefined;

  constructor(reader = system.processReader()) {
    this.#reader = reader;
  }

  /** Shared within one turn of the event loop, so that a thousand commands ending together cost one look. */
  static now(): ProcessTable {
    if (!ProcessTable.#current) {
      ProcessTable.#current = new ProcessTable();
      setImmediate(() => {
        ProcessTable.#current = undefined;
      });
    }
    return ProcessTable.#current;
  }

  get pids(): number[] {
    this.#pids ??= this.#reader.pids();
    return this.#pids;
  }

  get all(): ProcessInfo[] {
    this.#all ??= this.pids.flatMap((pid) => this.info(pid) ?? []);
    return this.#all;
  }

  info(pid: number): ProcessInfo | undefined {
    return remember(this.#infos, pid, this.#reader.inspect);
  }

  commandLine(pid: number): string {
    return remember(this.#commandLines, pid, this.#reader.commandLine);
  }

  /** From the environment that it was started with. */
  variable(pid: number, name: string): string | undefined {
    const prefix = `${name}=`;
    const entries = remember(this.#environments, pid, this.#reader.environment);
    return entries.find((entry) => entry.startsWith(prefix))?.slice(prefix.length);
  }

  lockLimits(pid: number): Limits | undefined {
    return remember(this.#lockLimits, pid, () => system.limitsOf(pid, "file locks"));
  }

  childrenOf(pid: number): ProcessInfo[] {
    this.#byParent ??= this.#groupBy("parent");
    return this.#byParent.get(pid) ?? [];
  }

  inSession(leaderPid: number): ProcessInfo[] {
    this.#bySession ??= this.#groupBy("session");
    return this.#bySession.get(leaderPid) ?? [];
  }

  /** A process and its ancestors, nearest first, without init. */
  lineageOf(pid: number): number[] {
    const lineage: number[] = [];
    for (let next = pid; next > 1 && !lineage.includes(next); next = this.info(next)?.parent ?? 0) lineage.push(next);
    return lineage;
  }

  #groupBy(field: "parent" | "session"): Map<number, ProcessInfo[]> {
    const groups = new Map<number, ProcessInfo[]>();
    for (const info of this.all) remember(groups, info[field], () => []).push(info);
    return groups;
  }
}
