import type { Handlers } from "../../actor/handlers.ts";
import type { Core } from "../core.ts";
import { gatherStats } from "../stats.ts";
import { configHandlers } from "./config.ts";
import { eventHandlers } from "./events.ts";
import { keyHandlers } from "./keys.ts";
import { lifecycleHandlers } from "./lifecycle.ts";
import { overviewHandlers } from "./overview.ts";
import { sessionHandlers } from "./sessions.ts";

/** The operations that the main thread answers itself. */
export function daemonHandlers(core: Core): Handlers<"daemon"> {
  return {
    ...lifecycleHandlers(core),
    ...eventHandlers(core),
    ...configHandlers(core),
    ...keyHandlers(core),
    ...overviewHandlers(core),
    ...sessionHandlers(core),
    stats: () => gatherStats(core),
  };
}
