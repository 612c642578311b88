// The built-in harness: a worker is a session like any other.

import { containmentFault } from "#src/domain/sandbox/contained.ts";
import type { Session } from "#src/domain/sessions/types.ts";
import type { FollowCursor } from "#src/domain/sessions/views.ts";
import type { Worker } from "#src/domain/work/workers.ts";
import { isRefusal } from "#src/lib/errors.ts";
import { type Caller, sessionOwner } from "#src/runtime/protocol/callers.ts";
import type { AgentEnd, Harness, Launch, WorkerContext } from "../harness.ts";
import { briefOf } from "./brief.ts";
import { filesSeen } from "./files-seen.ts";

/** A shorter wait is left to the session, which keeps its slot and retries by itself. */
const MIN_PARKED_MS = 60_000;
const REMINDER =
  "You ended your turn without calling report_result. If the task is unfinished, finish it. Then call report_result.";

const ACTIVITIES: Partial<Record<Session["status"], Worker["activity"]>> = {
  waiting: "asleep",
  needs_approval: "asking",
};

/** The session works for the worker, but only the daemon may set it up and steer it. */
const asDaemon = ({ caller }: WorkerContext): Caller => ({ ...caller, kind: "system" });

const asSession = ({ caller }: WorkerContext, id: string): Caller => ({ ...caller, owner: sessionOwner(id) });

const nameOf = ({ id }: Worker): string => `worker-${id}`;

/** In the first round the prompt goes with the opening, which spares a commit. */
async function open(launch: Launch): Promise<string> {
  const { runtime, worker, caller, model, permissions } = launch;
  if (worker.session_id) return worker.session_id;
  const mode = permissions.mode ?? (containmentFault() ? "edit" : "contained");
  const setup = { name: nameOf(worker), cwd: caller.cwd, model, mode, brief: briefOf(launch) };
  const options = { caller: asDaemon(launch), requestId: launch.requestId("open") };
  const prompt = worker.round === 0 ? launch.prompt : undefined;
  const { id } = await runtime.call("session_open", { ...setup, prompt }, options);
  if (prompt) await launch.record({ session_id: id, memo: { prompt: 0 } });
  return id;
}

/** Sends a message once. The memo outlasts the receipt of the request, which is kept only for some days. */
async function say(launch: Launch, session: string, name: string, text: string): Promise<void> {
  const { runtime, worker } = launch;
  if (worker.memo[name] === worker.round) return;
  await runtime.call(
    "session_send",
    { session, text },
    { caller: asDaemon(launch), requestId: launch.requestId(name) },
  );
  await launch.record({ session_id: session, memo: { [name]: worker.round } });
}

function endOf(launch: Launch, session: Session): AgentEnd | undefined {
  const { status, stop_kind, stop_reason = "", last_text, retry } = session;
  // A server that it left running would otherwise be waited for without end.
  if (status === "idle" || (status === "waiting" && launch.hasReported())) return { kind: "finished", last_text };
  if (status === "closed") return { kind: "stopped", stop: "infra", reason: "its session was closed" };
  if (status === "paused") {
    return stop_kind === "meter" ? { kind: "metered" } : { kind: "stopped", stop: "infra", reason: stop_reason };
  }
  const until_ms = retry?.rate_limited ? Date.parse(retry.at) : 0;
  return retry && until_ms - Date.now() > MIN_PARKED_MS
    ? { kind: "rate_limited", until_ms, reason: retry.reason }
    : undefined;
}

async function follow(launch: Launch, session: string): Promise<AgentEnd> {
  const { runtime, caller, signal } = launch;
  let { activity } = launch.worker;
  for (let cursor: FollowCursor | undefined; ; ) {
    const update = await runtime.call("session_follow", { session, cursor, record_only: true }, { caller, signal });
    signal.throwIfAborted();
    cursor = update.cursor;
    const end = endOf(launch, update.session);
    const now = ACTIVITIES[update.session.status] ?? "working";
    launch.finalUpdate.usage = update.session.usage;
    launch.finalUpdate.quiet = update.session.status === "idle";
    if (end) return end;
    if (now !== activity) await launch.record({ activity: now });
    activity = now;
  }
}

async function stop(operation: "session_interrupt" | "session_close", context: WorkerContext): Promise<void> {
  const { runtime, worker } = context;
  const session = worker.session_id ?? nameOf(worker);
  try {
    const { usage } = await runtime.call(operation, { session }, { caller: asDaemon(context) });
    if (usage.input_tokens > worker.usage.input_tokens) await context.record({ usage });
  } catch (error) {
    // It was never opened, or is closed already.
    if (!isRefusal(error) || (error.code !== 404 && error.code !== 409)) throw error;
  }
}

async function isGone({ runtime, caller }: Launch, session: string): Promise<boolean> {
  try {
    return (await runtime.call("session_show", { session }, { caller })).status === "closed";
  } catch (error) {
    if (isRefusal(error) && error.code === 404) return true;
    throw error;
  }
}

export const wakefulHarness: Harness = {
  reports: "tool",
  async run(launch) {
    const session = await open(launch);
    const { round, memo } = launch.worker;
    if (round > 0 && memo.prompt !== round && (await isGone(launch, session))) return { kind: "gone" };
    if (round > 0) await say(launch, session, "prompt", "prompt" in memo ? launch.followUp : launch.prompt);
    let end = await follow(launch, session);
    if (end.kind === "finished" && launch.owesResult()) {
      await say(launch, session, "reminder", REMINDER);
      end = await follow(launch, session);
    }
    if (end.kind !== "finished") return end;
    const [running, { read: files_read }] = await Promise.all([
      launch.runtime.call("shell_running", {}, { caller: asSession(launch, session) }),
      filesSeen(launch, session),
    ]);
    launch.finalUpdate.quiet &&= running.length === 0;
    return { ...end, files_read };
  },
  async halt(context) {
    const { may_revise, session_id } = context.worker;
    if (may_revise && session_id) {
      await context.runtime.call("shell_release", {}, { caller: asSession(context, session_id) });
    }
    await stop("session_interrupt", context);
  },
  end: (context) => stop("session_close", context),
};
