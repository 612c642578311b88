import { system } from "./system.ts";
import type { ProcessId } from "./types.ts";

export { exists } from "./ps.ts";
export type { ProcessId, ProcessInfo } from "./types.ts";

export const { inspect, isFromEarlierBoot, limitsOf } = system;

/** Where the system does not answer, a process counts as alive: a failed look is no proof of an end. */
export function isAlive(pid: number, isTheOne: (start: string) => boolean = () => true): boolean {
  try {
    const info = inspect(pid);
    return info !== undefined && isTheOne(info.start);
  } catch {
    return true;
  }
}

export function hasEnded({ pid, start }: ProcessId): boolean {
  return !isAlive(pid, (found) => found === start);
}

export function identify(pid: number): ProcessId {
  return { pid, start: inspect(pid)?.start ?? "" };
}

/** For one who is about to signal it. Throws where the system does not answer. */
export function isRunning({ pid, start }: ProcessId): boolean {
  return inspect(pid)?.start === start;
}

export function isSame(a: ProcessId, b: ProcessId | undefined): boolean {
  return a.pid === b?.pid && a.start === b.start;
}
