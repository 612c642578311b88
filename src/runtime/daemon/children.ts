import { join } from "node:path";
import { entriesOf } from "#src/lib/paths.ts";
import type { ChildSpec } from "#src/runtime/supervisor/child.ts";
import type { Core } from "./core.ts";

interface Spec extends ChildSpec {
  /** Otherwise it starts with its first call or signal. */
  startsAtOnce(core: Core): boolean;
}

/** Whether any item has its secrets on disk. With no item at work, a crash or 0.1.0 has left them there. */
function holdsEnvironments(home: string): boolean {
  return entriesOf(join(home, "work", "environments")).some(({ name }) => !name.includes("."));
}

/** In start order; they stop in reverse. */
export const CHILDREN: readonly Spec[] = [
  { name: "shell-host", heapMb: 1024, startsAtOnce: () => true },
  {
    name: "turn-loop",
    heapMb: 2048,
    startsAtOnce: ({ store, home }) =>
      entriesOf(join(home, "sessions")).length > 0 || store.query("session.unfinished").length > 0,
  },
  { name: "event-sources", heapMb: 512, startsAtOnce: () => true },
  {
    name: "hooks",
    heapMb: 512,
    startsAtOnce: ({ configuration }) => configuration.hasHooks,
  },
  {
    name: "work",
    heapMb: 1024,
    startsAtOnce: ({ store, home }) => store.query("work.in_use") || holdsEnvironments(home),
  },
];
