import { type HookEvent, hears, hookEventsOf, passesMatch } from "#src/domain/automation/hook-event.ts";
import { secretsInCredentialFiles } from "#src/domain/secrets/in-files.ts";
import { maskedJson } from "#src/domain/secrets/masking.ts";
import type { WatchRecord } from "#src/domain/watches/types.ts";
import { projectOf } from "#src/lib/git-folders.ts";
import { retry } from "#src/lib/retry.ts";
import { clip } from "#src/lib/wording.ts";
import { isTrusted } from "#src/runtime/protocol/callers.ts";
import { keysKnownTo } from "../../launch/guards.ts";
import type { Shell } from "../../shell.ts";
import type { Probe } from "./kind.ts";

const PAGE_EVENTS = 1000;
const MAX_DATA_CHARS = 4000;

/** Where an event happened, if anywhere. */
async function directoryOf(
  { runtime }: Shell,
  { data, session_id, work_item_id }: HookEvent,
): Promise<string | undefined> {
  if (typeof data.command_id === "string") return (await runtime.query("command.get", data.command_id))?.record.origin;
  if (session_id) return (await runtime.query("session.state", session_id))?.cwd;
  if (work_item_id) return (await runtime.query("work.item", work_item_id))?.repo;
  return typeof data.root === "string" ? data.root : undefined;
}

/** An agent sees webhooks, schedules and its own project's events. */
async function maySee(shell: Shell, { origin }: WatchRecord<"event">, event: HookEvent): Promise<boolean> {
  if (!origin || isTrusted(origin.identity) || /^(webhook:|core\.timer\.tick$)/.test(event.kind)) return true;
  const directory = await directoryOf(shell, event);
  return directory !== undefined && projectOf(directory) === projectOf(origin.cwd);
}

/** A webhook's body is logged as it came. */
async function secretsFor({ runtime }: Shell, { origin }: WatchRecord<"event">): Promise<string[]> {
  if (!origin || isTrusted(origin.identity)) return [];
  const { identity, cwd } = origin;
  const { config } = await runtime.settings(cwd);
  return [
    ...keysKnownTo({ ...identity, door: "actor", cwd, env: {} }, config, runtime),
    ...secretsInCredentialFiles(cwd),
  ];
}

export const event: Probe<"event"> = async function* (watch, shell, signal) {
  const { on, match } = watch.condition;
  for (let after = watch.progress?.position ?? 0, saved = after; ; ) {
    const query = { types: on, after, limit: PAGE_EVENTS };
    const page = await retry(() => shell.runtime.call("follow_events", query, { signal }), { signal });
    let secrets: string[] | undefined;
    for (const each of page.runs.flatMap(hookEventsOf)) {
      const isWanted = on.some((glob) => hears(glob, each, false)) && passesMatch(match, each.data);
      if (!isWanted || each.data.watch_id === watch.id || !(await maySee(shell, watch, each))) continue;
      secrets ??= await secretsFor(shell, watch);
      const line = `${each.kind} at ${each.time}: ${clip(maskedJson(each.data, secrets), MAX_DATA_CHARS)}`;
      yield { progress: { position: each.seq }, found: { count: 1, lines: [line] } };
    }
    after = page.next;
    const isWorthSaving = after - saved >= PAGE_EVENTS;
    if (isWorthSaving) saved = after;
    yield { progress: { position: after }, isWorthSaving };
  }
};
