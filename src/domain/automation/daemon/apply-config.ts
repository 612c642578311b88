import type { Core } from "#src/runtime/daemon/core.ts";
import { type NewEvent, toRuns } from "#src/runtime/protocol/event-log.ts";
import { SOURCE_CURSORS } from "../triggers.ts";

/**
 * Gives each hook and plugin of the config just read its place in the log, and records the config's problems. A new
 * one so hears of all that follows, however long its actor takes to start.
 */
export async function applyConfig({ store, configuration, log }: Core, events: NewEvent[] = []): Promise<void> {
  const { automation, problems } = configuration;
  const readers = [...automation.hooks, ...automation.plugins].map(({ key }) => key);
  for (const { file, reason } of problems) log.warn(`${file}: ${reason}`);
  const runs = toRuns([
    ...events,
    ...problems.map(({ file, reason }): NewEvent => ({ type: "config.problem", payload: { file, reason } })),
  ]);
  try {
    await store.commit({ writes: [["cursor.keep", [...Object.values(SOURCE_CURSORS), ...readers]]], runs });
  } catch (error) {
    log.error(error, "cannot record the config, so hooks that are new hear nothing until the next reload");
  }
}
