// Seeing and undoing what a session changed in its project.
import { maskDiff } from "#src/domain/secrets/diffs.ts";
import type { UndoResult } from "#src/domain/sessions/changes.ts";
import type { SessionState } from "#src/domain/sessions/state.ts";
import { Refusal } from "#src/lib/errors.ts";
import { plural } from "#src/lib/wording.ts";
import { type Handlers, receipt } from "#src/runtime/actor/handlers.ts";
import { sessionOwner } from "#src/runtime/protocol/callers.ts";
import type { Write } from "#src/runtime/protocol/store.ts";
import { diffOf } from "../changes/diff.ts";
import type { ChangeRecord } from "../changes/record.ts";
import { listOf, planRedo, planUndo, rewrite } from "../changes/undo.ts";
import type { Loop } from "../loop.ts";

const USUAL_UMASK = 0o022;

function noticeOf({ id, phase }: SessionState, { restored }: UndoResult, redo: boolean): Write[] {
  if (restored.length === 0 || phase.is === "closed") return [];
  const what = redo ? "took back their last undo, which changed" : "undid this session's changes to";
  const text = `The person ${what} these files, named from the project's top: ${listOf(restored.map(({ path }) => path))}. Read them again before you rely on them.`;
  return [["inbox.put", { owner: sessionOwner(id), notice: { channel: "fs-change", text, wakes: false } }]];
}

export function changeHandlers({
  runtime,
  sessions,
  recorder,
}: Loop): Pick<Handlers<"turn-loop">, "session_diff" | "session_undo"> {
  function withRecord<Result>(
    state: SessionState,
    turn: number | undefined,
    work: (record: ChangeRecord) => Promise<Result>,
  ): Promise<Result> {
    const { id, root_id, cwd, turns = 0 } = state;
    if (state.work)
      throw new Refusal(409, `session ${id} works for item ${state.work.work_item_id}, whose branch has its changes`);
    if (state.parent) throw new Refusal(409, `session ${id} is a subagent, whose changes count as those of ${root_id}`);
    if (turn !== undefined && turn > turns)
      throw new Refusal(422, `turn: session ${id} has had ${plural(turns, "turn")}`);
    const result = recorder.use(state, work);
    if (!result) throw new Refusal(409, `changes are recorded only in a git project, and ${cwd} is in none`);
    return result;
  }

  return {
    async session_diff({ session: reference, turn }) {
      const session = await sessions.find(reference);
      const known = (await session.surroundings()).allSecrets();
      return withRecord(session.state, turn, (record) => diffOf(record, turn, (text) => maskDiff(text, known).diff));
    },

    async session_undo({ session: reference, turn, yes, redo }, call) {
      if (redo && turn !== undefined) throw new Refusal(422, "turn: redo takes back the whole of the last undo");
      const session = await sessions.find(reference);
      return withRecord(session.state, turn, async (record) => {
        let done = record.log.rewrite;
        if (done?.request_id !== call.requestId) {
          if (session.state.turn)
            throw new Refusal(
              409,
              `session ${reference} is in a turn; wait, or stop it with wakeful session interrupt ${reference}`,
            );
          const plan = await (redo ? planRedo(record) : planUndo(record, turn ?? 0, yes));
          const place = { cwd: session.state.cwd, umask: call.caller.umask ?? USUAL_UMASK };
          done = { ...plan, place, request_id: call.requestId };
          await rewrite(record, done);
        }
        await runtime.commit([...noticeOf(session.state, done.result, redo), receipt(call, done.result)]);
        return done.result;
      });
    },
  };
}
