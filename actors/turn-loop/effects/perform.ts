import { sleepUntil } from "#src/lib/clock.ts";
import type { Loop } from "../loop.ts";
import type { Effect } from "../machine/effects.ts";
import type { Input } from "../machine/inputs.ts";
import type { LiveSession } from "../sessions/live-session.ts";
import { buildContext } from "./build-context.ts";
import { check } from "./check.ts";
import { clean } from "./clean.ts";
import { hookRefusal, type Job, meterStop } from "./job.ts";
import { keepWarm } from "./keep-warm.ts";
import { request } from "./request.ts";
import { runCall } from "./run-call.ts";

/** Carries out one effect, and resolves to the input that reports it, if any. */
export async function perform(
  loop: Loop,
  session: LiveSession,
  effect: Effect,
  signal: AbortSignal,
): Promise<Input | undefined> {
  const job: Job = { loop, session, signal, ...(await session.surroundings()) };
  switch (effect.do) {
    case "build_context":
      return buildContext(job);
    case "meter": {
      const stop = await meterStop(job);
      return stop ? { type: "halt", stop } : { type: "metered" };
    }
    case "request":
      return request(job);
    case "check":
      return {
        type: "checked",
        call_id: effect.open.call.id,
        clearance: await check(job, effect.open, effect.isAlone),
      };
    case "run":
      return runCall(job, effect.open);
    case "judge_end":
      return {
        type: "end_judged",
        objection: await hookRefusal(job, "core.turn.end", { outcome: "done", text: session.state.last_text }),
      };
    case "sleep":
      await sleepUntil(effect.until_ms, signal);
      return { type: "backoff_over" };
    case "expire":
      await sleepUntil(Date.parse(effect.approval.expires_at ?? ""), signal);
      return { type: "answered", approval_id: effect.approval.id, answer: "expired" };
    case "keep_warm":
      await keepWarm(job);
      return undefined;
    case "clean":
      await clean(job, effect.cleanup);
      return { type: "cleaned", cleanup: effect.cleanup };
  }
}
