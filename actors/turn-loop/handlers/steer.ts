// The operations that change a session which exists.

import { resolveTarget } from "#src/domain/models/target.ts";
import { assertModeAvailable } from "#src/domain/sandbox/contained.ts";
import { type SessionState, stopOf } from "#src/domain/sessions/state.ts";
import type { Mode, Session } from "#src/domain/sessions/types.ts";
import { isRefusal, Refusal } from "#src/lib/errors.ts";
import type { Call, Handlers } from "#src/runtime/actor/handlers.ts";
import { isTrusted, sessionOwner } from "#src/runtime/protocol/callers.ts";
import type { Loop } from "../loop.ts";
import type { Input } from "../machine/inputs.ts";
import type { LiveSession } from "../sessions/live-session.ts";
import { bringsEnvironment, type Private, privateOf } from "../sessions/vault.ts";
import { adoptServers, imagesOf, skillWrites } from "./attachments.ts";
import { messageWrite, recordReceipt, senderOf } from "./messages.ts";
import { assertMayBudget, assertMayLoosen, assertMaySteer, assertOpen } from "./rights.ts";

type Names =
  | "session_send"
  | "session_prompt"
  | "session_model"
  | "session_withdraw"
  | "session_resume"
  | "session_interrupt"
  | "session_compact"
  | "session_close"
  | "permissions_mode";

interface Steering {
  text?: string;
  images?: string[];
  tag?: string;
  mcp_servers?: Private["mcp_servers"];
  model?: string;
  mode?: Mode;
  budget_usd?: number;
  resume?: boolean;
}

/** Gives the inputs to the rest of the session's family: they share one mode, one model and one budget. */
export async function applyToFamily(loop: Loop, session: LiveSession, inputs: Input[]): Promise<void> {
  if (inputs.length === 0) return;
  const others = (await loop.sessions.family(session.state)).filter((member) => member !== session);
  // The deepest first, so that no parent is resumed only to find its subagent still paused.
  for (const member of others.sort((a, b) => b.state.depth - a.state.depth)) await member.change(() => ({ inputs }));
}

/**
 * Takes the caller's key for a model that they name, for one that the provider has just refused,
 * and with their environment where a restart has lost the session's.
 */
async function retarget(
  loop: Loop,
  session: LiveSession,
  model: string | undefined,
  { caller }: Call,
): Promise<string | undefined> {
  const { runtime, vault, sessions } = loop;
  const { state } = session;
  if (model !== undefined && !isTrusted(caller)) throw new Refusal(403, "only a person can change a session's model");
  const isLost = vault.isLost(state.root_id);
  const supplies = isLost && bringsEnvironment(caller) && ["person", "opener"].includes(senderOf(caller, state));
  if (model === undefined && !supplies && (stopOf(state)?.kind !== "provider" || !isTrusted(caller))) return undefined;
  try {
    const { config } = await runtime.settings(state.cwd);
    const kept = vault.read(state.root_id) ?? vault.plainEnvironment(state.root_id, config);
    // The page has no shell to take a key or an address from.
    const target = resolveTarget(
      model ?? state.model,
      config,
      caller.door === "http" ? kept.env : caller.env,
      runtime.home,
    );
    vault.write(state.root_id, supplies ? privateOf(caller, target) : { ...kept, target });
    for (const member of await sessions.family(state)) member.forgetSurroundings();
    return model === undefined && isLost ? undefined : target.name;
  } catch (error) {
    // This caller has no key, so the stored one gets another try.
    if (model === undefined && isRefusal(error)) return undefined;
    throw error;
  }
}

export async function steer(loop: Loop, session: LiveSession, steering: Steering, call: Call): Promise<Session> {
  const { text, mode, budget_usd } = steering;
  const { caller } = call;
  const { config } = await session.surroundings();
  assertOpen(session.state);
  if (mode) assertMayLoosen(caller, mode, session.state.mode);
  assertModeAvailable(mode);
  assertMayBudget(caller, budget_usd, config, session.state);
  await assertMaySteer(loop, caller, session.state);

  const extras = { images: imagesOf(steering.images), tag: steering.tag };
  const sender = senderOf(caller, session.state);
  const resumes = steering.resume || (text !== undefined && (sender === "person" || sender === "opener"));
  const model = resumes || steering.model ? await retarget(loop, session, steering.model, call) : undefined;
  if (steering.mcp_servers) await adoptServers(loop, session, steering.mcp_servers, call);
  const skill = text !== undefined && sender === "person" ? await skillWrites(loop, session, text, call) : [];
  const secrets = (await session.surroundings()).allSecrets();
  const shared: Input[] = [];
  if (model) shared.push({ type: "set_up", changes: { model } });
  if (budget_usd !== undefined) shared.push({ type: "set_up", changes: { budget_usd } });
  if (mode) shared.push({ type: "set_mode", mode, cause: "command" });
  const freesSubagents = resumes && session.state.phase.is === "calling";
  await applyToFamily(loop, session, freesSubagents ? [...shared, { type: "unpause" }] : shared);

  return (await session.change((state) => {
    assertOpen(state);
    // A message starts the turn by itself, and so joins the first request of it.
    const lift: Input[] = steering.resume ? [{ type: "resume" }] : resumes ? [{ type: "unpause" }] : [];
    const message = text === undefined ? [] : [...skill, messageWrite(state.id, text, sender, secrets, extras)];
    return { inputs: [...shared, ...lift], writes: [...message, recordReceipt(state.id, call)] };
  })) as Session;
}

export function steerHandlers(loop: Loop): Pick<Handlers<"turn-loop">, Names> {
  const { sessions, changes } = loop;

  async function applyInput(reference: string, input: Input, call: Call): Promise<LiveSession> {
    const session = await sessions.find(reference);
    await assertMaySteer(loop, call.caller, session.state);
    await session.change((state) => {
      if (input.type !== "close") assertOpen(state);
      return { inputs: [input], writes: [recordReceipt(state.id, call)] };
    });
    return session;
  }

  /** Resolves to the session's record once its commands and subagents have been dealt with. */
  async function cleanedUp(session: LiveSession, { signal }: Call): Promise<Session> {
    await changes.until(
      session.state.id,
      () => session.state.cleanups.length,
      (left) => left === 0,
      { signal },
    );
    return loop.view(session.state.id);
  }

  return {
    session_send: async ({ session, text }, call) => steer(loop, await sessions.find(session), { text }, call),

    session_prompt: async ({ session, ...message }, call) => steer(loop, await sessions.find(session), message, call),

    session_model: async ({ session, model }, call) => steer(loop, await sessions.find(session), { model }, call),

    session_resume: async ({ session, ...changed }, call) =>
      steer(loop, await sessions.find(session), { ...changed, resume: true }, call),

    permissions_mode: async ({ session, mode }, call) => steer(loop, await sessions.find(session), { mode }, call),

    session_interrupt: async ({ session }, call) =>
      cleanedUp(await applyInput(session, { type: "interrupt", by_person: call.caller.kind === "person" }, call), call),

    async session_withdraw({ session: reference, id }, call) {
      const session = await sessions.find(reference);
      const { queued = [] } = await loop.view(session.state.id);
      const message = queued.findLast((each) => id === undefined || each.id === id);
      if (!message) {
        const which = id === undefined ? "no message" : `no message ${id}`;
        throw new Refusal(404, `${which} is queued in session ${reference}; the model may have it already`);
      }
      return (await session.change((state) => ({
        writes: [
          ["inbox.settle", { owner: sessionOwner(state.id), ids: [message.id], all: true }],
          recordReceipt(state.id, call),
        ],
      }))) as Session;
    },

    async session_compact({ session: reference }, call) {
      const { state } = await sessions.find(reference);
      if (!state.context?.replies) throw new Refusal(409, `session ${reference} has nothing to compact yet`);
      if (state.phase.is === "paused") throw new Refusal(409, `session ${reference} is paused; resume it first`);
      const session = await applyInput(reference, { type: "compact" }, call);
      // A running turn compacts at its next round, which may be hours away.
      const isOver = (now: SessionState): boolean => now.turn !== undefined || now.phase.is !== "framing";
      await changes.until(state.id, () => session.state, isOver, call);
      return loop.view(state.id);
    },

    async session_close({ session: reference }, call) {
      const session = await applyInput(reference, { type: "close" }, call);
      const record = await cleanedUp(session, call);
      return session.survivors.length > 0 ? { ...record, survivors: session.survivors } : record;
    },
  };
}
