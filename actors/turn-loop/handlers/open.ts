// The operations that bring a session into being.

import type { Notice } from "#src/domain/inbox/types.ts";
import { resolveTarget } from "#src/domain/models/target.ts";
import { assertSandboxAvailable } from "#src/domain/sandbox/confine.ts";
import { assertModeAvailable } from "#src/domain/sandbox/contained.ts";
import { secretsOf } from "#src/domain/secrets/credentials.ts";
import { secretsInCredentialFiles, secretsInOpenFiles } from "#src/domain/secrets/in-files.ts";
import { redact } from "#src/domain/secrets/masking.ts";
import type { SessionSetup, SessionState } from "#src/domain/sessions/state.ts";
import { titleOf } from "#src/domain/sessions/transcript-text.ts";
import type { Session } from "#src/domain/sessions/types.ts";
import { Refusal } from "#src/lib/errors.ts";
import { projectOf } from "#src/lib/git-folders.ts";
import { idFromRequest } from "#src/lib/ids.ts";
import { KeyedLock } from "#src/lib/keyed-lock.ts";
import { resolveDirectory } from "#src/lib/paths.ts";
import type { Call, Handlers } from "#src/runtime/actor/handlers.ts";
import type { Parsed } from "#src/runtime/operations/index.ts";
import { isTrusted, sessionOwner } from "#src/runtime/protocol/callers.ts";
import type { Write } from "#src/runtime/protocol/store.ts";
import type { Loop } from "../loop.ts";
import { boundTo, newFork, newSession } from "../machine/create.ts";
import { type Private, privateOf } from "../sessions/vault.ts";
import { messageWrite, recordReceipt, senderOf } from "./messages.ts";
import {
  assertMayBudget,
  assertMayLoosen,
  assertMaySteer,
  assertOpen,
  assertWithinProject,
  creatorOf,
  isLooser,
} from "./rights.ts";
import { steer } from "./steer.ts";

type Opening = Partial<Omit<Parsed<"ask">, "session"> & Parsed<"session_open">>;
type Names = "ask" | "session_start" | "session_create" | "session_open" | "session_fork";

const FORK_NOTICE: Notice = {
  channel: "shell-notice",
  text: "This session is a fork. Commands and timers started before now belong to the original, and will not wake you.",
  wakes: false,
};

export function openHandlers(loop: Loop): Pick<Handlers<"turn-loop">, Names> {
  const { runtime, sessions, vault } = loop;
  /** Two requests for one new name must not both create it. */
  const names = new KeyedLock();

  async function store(
    state: SessionState,
    kept: Private,
    forked_from: string | undefined,
    writes: Write[],
    call: Call,
  ): Promise<Session> {
    vault.write(state.id, kept);
    try {
      const change = { writes: [...writes, recordReceipt(state.id, call)] };
      return (await sessions.create(state, { type: "created", forked_from }, change)) as Session;
    } catch (error) {
      vault.remove(state.id);
      throw error;
    }
  }

  async function create(opening: Opening, call: Call): Promise<Session> {
    const { caller } = call;
    const cwd = resolveDirectory(caller.cwd, opening.cwd);
    const { config } = await runtime.settings(cwd);
    const creator = await creatorOf(loop, caller);
    assertWithinProject(creator, cwd);
    const ceiling = isTrusted(caller) ? "auto" : (creator?.mode ?? config.permissions.mode);
    const mode = opening.mode ?? (isLooser(config.permissions.mode, ceiling) ? ceiling : config.permissions.mode);
    assertMayLoosen(caller, mode, ceiling);
    assertModeAvailable(mode);
    assertMayBudget(caller, opening.budget_usd, config, creator);
    const sandbox = caller.sandbox ?? (opening.sandbox ? { writable: [projectOf(cwd)] } : undefined);
    if (sandbox) await assertSandboxAvailable();
    const target = resolveTarget(opening.model, config, caller.env, runtime.home);

    const { work, ...brief } = opening.brief ?? {};
    const setup: SessionSetup = {
      cwd,
      model: target.name,
      mode,
      allow: [],
      budget_usd: opening.budget_usd,
      sandbox,
      work,
    };
    if (opening.brief) setup.brief = brief as SessionSetup["brief"];
    const fresh = newSession(idFromRequest(call.requestId), opening.name ?? null, setup, Date.now());
    const state = creator ? boundTo(creator, fresh) : fresh;
    const secrets = [
      ...secretsOf(caller.env, config, runtime.home),
      ...[secretsInOpenFiles, secretsInCredentialFiles].flatMap((find) => find(state.cwd, caller.env.HOME)),
    ];
    const writes = opening.prompt ? [messageWrite(state.id, opening.prompt, senderOf(caller, state), secrets)] : [];
    if (opening.prompt) state.title = titleOf(redact(opening.prompt, secrets));
    return store(state, privateOf(caller, target), undefined, writes, call);
  }

  async function findOrCreate(
    opening: Opening,
    call: Call,
    useExisting: (id: string) => Promise<Session>,
  ): Promise<Session> {
    const { name } = opening;
    if (name === undefined) return create(opening, call);
    return names.take(name, async () => {
      const id = await runtime.query("session.find_open", name);
      return id === undefined ? create(opening, call) : useExisting(id);
    });
  }

  return {
    session_start: create,
    session_create: create,

    session_open: (opening, call) => findOrCreate(opening, call, (id) => loop.view(id)),

    ask: ({ session: name, ...opening }, call) =>
      findOrCreate({ ...opening, name }, call, async (id) => {
        const session = await sessions.get(id);
        const { state } = session;
        if (opening.cwd !== undefined && resolveDirectory(call.caller.cwd, opening.cwd) !== state.cwd) {
          throw new Refusal(409, `cwd: session ${name} works in ${state.cwd}; start another for a different directory`);
        }
        if (opening.sandbox && !state.sandbox)
          throw new Refusal(409, `sandbox: session ${name} was started without one`);
        return steer(loop, session, { ...opening, text: opening.prompt }, call);
      }),

    async session_fork({ session, name }, call) {
      const { state: origin } = await sessions.find(session);
      await assertMaySteer(loop, call.caller, origin);
      if (origin.parent) throw new Refusal(409, `session ${origin.id} is a subagent; fork ${origin.root_id} instead`);
      const { config } = await runtime.settings(origin.cwd);
      const { env } = call.caller;
      // A closed session's key and environment are gone, so its fork takes the caller's.
      const kept =
        vault.read(origin.id) ?? privateOf(call.caller, resolveTarget(origin.model, config, env, runtime.home));
      if (call.caller.kind === "agent") assertOpen(origin);
      const creator = await creatorOf(loop, call.caller);
      const fork = newFork(idFromRequest(call.requestId), name ?? null, origin, Date.now());
      const state = creator ? boundTo(creator, fork) : fork;
      const writes: Write[] = [["session.inherit", { from: origin.id, to: state.id, entries: origin.entries }]];
      if (origin.context) writes.push(["inbox.put", { owner: sessionOwner(state.id), notice: FORK_NOTICE }]);
      return store(state, kept, origin.id, writes, call);
    },
  };
}
