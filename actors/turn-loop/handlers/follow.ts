// The operations that only look at sessions.

import type { SessionState } from "#src/domain/sessions/state.ts";
import type { Session } from "#src/domain/sessions/types.ts";
import {
  type Entry,
  FOLLOWER_REST_MS,
  type FollowCursor,
  type RunningCall,
  type SessionUpdate,
} from "#src/domain/sessions/views.ts";
import { BoundedMap } from "#src/lib/bounded-map.ts";
import { idFromRequest } from "#src/lib/ids.ts";
import type { Handlers } from "#src/runtime/actor/handlers.ts";
import type { Loop } from "../loop.ts";

const PAGE_CHARS = 1_000_000;
/** A session's record alone is cheap to read. */
const RECORD_REST_MS = 3;
const MAX_REMEMBERED_FOLLOWERS = 10_000;

type Names = "session_stalls" | "session_show" | "session_wait" | "session_follow";

/** Leaves out what is large and of no use to a reader: the frozen prompt, signed reasoning and images. */
function forReaders(entry: Entry): Entry {
  if (entry.type === "context") return { ...entry, system: "", tools: "" };
  if (entry.type === "input")
    return { ...entry, notices: entry.notices.map(({ images: _images, ...notice }) => notice) };
  if (entry.type === "reply") return { ...entry, blocks: entry.blocks.filter(({ type }) => type !== "opaque") };
  return entry.type === "result" ? { ...entry, result: { ...entry.result, images: undefined } } : entry;
}

function runningCalls(state: SessionState | undefined): RunningCall[] {
  const calls = state?.phase.is === "calling" ? state.phase.calls : [];
  return calls
    .filter(({ stage }) => stage === "running")
    .map(({ call: { id, name }, request_id }) => ({
      call_id: id,
      command_id: name === "bash" ? idFromRequest(request_id) : undefined,
    }));
}

/** A full disk is no reason to stop waiting: the session carries on by itself. */
function isSettled({ status, stop_kind }: Session): boolean {
  return status !== "running" && status !== "waiting" && stop_kind !== "storage";
}

export function followHandlers(loop: Loop): Pick<Handlers<"turn-loop">, Names> {
  const { runtime, sessions, changes } = loop;
  /** By session, the editor's place as it was last stored. */
  const places = new BoundedMap<string, number>(MAX_REMEMBERED_FOLLOWERS);

  function notePlace(id: string, index: number): void {
    if (places.get(id) === index) return;
    places.set(id, index);
    runtime.commit([["session.put_editor_place", { id, index }]]).catch(() => places.delete(id));
  }

  /** The entry at `index`, and as far back as the reply that it is a result of. */
  async function roundUpTo(id: string, index: number): Promise<Entry[]> {
    const entries = index > 0 ? await runtime.query("session.entries", { id, after: index - 1, max_chars: 1 }) : [];
    return entries[0]?.type === "result" ? [...(await roundUpTo(id, index - 1)), ...entries] : entries;
  }

  async function updateSince(
    id: string,
    cursor: FollowCursor,
    recordOnly: boolean,
    live: boolean,
  ): Promise<SessionUpdate> {
    // Read first: if the reply is committed meanwhile, its entry is in this update and replaces the streamed text.
    const streaming = recordOnly ? undefined : sessions.peek(id)?.draft;
    const after = recordOnly ? Number.MAX_SAFE_INTEGER : cursor.index;
    const news = await runtime.query("session.news", { id, after, max_chars: PAGE_CHARS });
    const session = loop.asSeen(news.session);
    const index = recordOnly ? session.entries : (news.entries.at(-1)?.index ?? cursor.index);
    const more = index < session.entries;
    const running = live ? runningCalls(sessions.peek(id)?.state) : undefined;
    const seen = idFromRequest(JSON.stringify([{ ...session, updated_at: "" }, news.approvals, running]));
    const update = {
      session,
      entries: news.entries,
      more,
      approvals: news.approvals,
      running,
      cursor: { index, seen },
    };
    if (!streaming || more || streaming.after !== index || !(live || streaming.text)) return update;

    const shown = streaming.id === cursor.draft_id ? cursor : undefined;
    const text = streaming.text.slice(shown?.draft_chars);
    const reasoning = live ? streaming.reasoning.slice(shown?.reasoning_chars) : undefined;
    const draft = text || reasoning ? { id: streaming.id, text, reasoning } : undefined;
    const reached = {
      draft_chars: streaming.text.length,
      reasoning_chars: live ? streaming.reasoning.length : undefined,
    };
    return { ...update, draft, cursor: { index, seen, draft_id: streaming.id, ...reached } };
  }

  return {
    session_stalls: () => Object.fromEntries(sessions.stalledIds().map((id) => [id, loop.stallOf(id)])),

    async session_show({ session }) {
      const id = await sessions.resolve(session);
      const [record, spend] = await Promise.all([loop.view(id), runtime.query("session.spend_by", id)]);
      return { ...record, spend };
    },

    async session_wait({ session, timeout_s }, { signal }) {
      const id = await sessions.resolve(session);
      return changes.until(id, () => loop.view(id), isSettled, {
        signal,
        timeoutMs: timeout_s * 1000,
        restMs: RECORD_REST_MS,
      });
    },

    async session_follow({ session, cursor: given, tail, record_only, complete, live, attended }, { signal }) {
      const id = await sessions.resolve(session);
      const start = given || tail === undefined ? 0 : (await loop.view(id)).entries - tail;
      const leftOff =
        live && !given ? (places.get(id) ?? (await runtime.query("session.editor_place", id))) : undefined;
      const cursor = given ?? { index: leftOff ?? Math.max(0, start) };
      // A terminal that looks on must not move an editor's place.
      if (live && !attended) notePlace(id, cursor.index);
      const hasNews = ({ entries, draft, cursor: next }: SessionUpdate): boolean =>
        entries.length > 0 || draft !== undefined || next.seen !== cursor.seen;
      const update = await (record_only ? changes : loop.news).until(
        id,
        () => updateSince(id, cursor, record_only, live),
        hasNews,
        {
          signal,
          restMs: record_only ? RECORD_REST_MS : FOLLOWER_REST_MS,
        },
      );
      if (!complete) return { ...update, entries: update.entries.map(forReaders) };
      return leftOff === undefined ? update : { ...update, earlier: await roundUpTo(id, leftOff) };
    },
  };
}
