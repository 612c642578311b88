import { setTimeout as sleep } from "node:timers/promises";
import { FOLLOWER_REST_MS, type SessionUpdate } from "#src/domain/sessions/views.ts";
import type { Input } from "#src/runtime/operations/index.ts";
import type { Client } from "./client.ts";

/** A session's history and then its news, without end. It resumes by cursor, so a restart loses and repeats nothing. */
export async function* sessionUpdates(
  client: Client,
  input: Input<"session_follow">,
  signal?: AbortSignal,
): AsyncGenerator<SessionUpdate> {
  for (let { cursor, session } = input; ; ) {
    const askedAt = performance.now();
    const update = await client.call("session_follow", { ...input, session, cursor }, { signal });
    yield update;
    const restMs = askedAt + FOLLOWER_REST_MS - performance.now();
    if (restMs > 0 && cursor && !update.more) await sleep(restMs);
    cursor = update.cursor;
    session = update.session.id;
  }
}
