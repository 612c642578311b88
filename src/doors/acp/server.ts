// Wakeful as an Agent Client Protocol agent. It holds nothing: each method is an operation of the daemon's.
import { isAbsolute } from "node:path";
import { Readable, Writable } from "node:stream";
import * as acp from "@agentclientprotocol/sdk";
import type { Mode, Session } from "#src/domain/sessions/types.ts";
import type { Client } from "#src/doors/client/client.ts";
import { errorLine, isRefusal } from "#src/lib/errors.ts";
import { physicalPath } from "#src/lib/paths.ts";
import { productVersion } from "#src/runtime/install/installation.ts";
import { promptOf, serversOf } from "./prompts.ts";
import { Thread } from "./thread.ts";

const LISTED_SESSIONS = 10_000;
const SESSIONS_PER_PAGE = 100;
const ERROR_CODES: Record<number, number> = { 404: -32002, 422: -32602 };
const INTERNAL_ERROR = -32603;

const CAPABILITIES: acp.AgentCapabilities = {
  loadSession: true,
  promptCapabilities: { image: true, embeddedContext: true },
  mcpCapabilities: { http: true },
  // Not `close`, which would have to stop the session's work whenever an editor shuts a tab.
  sessionCapabilities: { list: {}, resume: {} },
};

/** Resolves once the editor has gone. Its sessions go on. */
export async function serve(daemon: Client): Promise<void> {
  const threads = new Map<string, Thread>();

  /** Gives a handler's refusal to the editor in Wakeful's own words. */
  function answering<Context, Result>(
    handle: (context: Context) => Promise<Result>,
  ): (context: Context) => Promise<Result> {
    return async (context) => {
      try {
        daemon.allowStart();
        return await handle(context);
      } catch (error) {
        if (error instanceof acp.RequestError) throw error;
        throw new acp.RequestError((isRefusal(error) && ERROR_CODES[error.code]) || INTERNAL_ERROR, errorLine(error));
      }
    };
  }

  function threadOf(sessionId: string): Thread {
    const thread = threads.get(sessionId);
    if (!thread) throw acp.RequestError.sessionNotFound(sessionId);
    return thread;
  }

  async function open(sessionId: string, session: Session, mcpServers: acp.McpServer[] | undefined, replays = false) {
    const options = await daemon.call("session_options", { session: session.id });
    const thread = new Thread(daemon, connection.client, session, options, serversOf(mcpServers));
    threads.get(sessionId)?.close();
    threads.set(sessionId, thread);
    if (replays) await thread.replay();
    // After the response, since an editor drops what comes for a session that it does not know yet.
    setImmediate(() => thread.open());
    return thread.settings();
  }

  const reopen = async ({ sessionId, mcpServers }: acp.ResumeSessionRequest, replays: boolean) =>
    open(sessionId, await daemon.call("session_show", { session: sessionId }), mcpServers, replays);

  const setMode = (session: string, mode: unknown): Promise<Session> =>
    daemon.call("permissions_mode", { session, mode: mode as Mode });

  const connection = acp
    .agent({ name: "wakeful" })
    .onRequest("initialize", () => ({
      protocolVersion: acp.PROTOCOL_VERSION,
      agentInfo: { name: "wakeful", title: "Wakeful", version: productVersion() },
      agentCapabilities: CAPABILITIES,
      authMethods: [],
    }))
    .onRequest(
      "session/new",
      answering(async ({ params: { cwd, mcpServers } }) => {
        if (!isAbsolute(cwd)) throw acp.RequestError.invalidParams(undefined, "cwd must be an absolute path");
        const session = await daemon.call("session_create", { cwd });
        return { sessionId: session.id, ...(await open(session.id, session, mcpServers)) };
      }),
    )
    .onRequest(
      "session/load",
      answering(({ params }) => reopen(params, true)),
    )
    .onRequest(
      "session/resume",
      answering(({ params }) => reopen(params, false)),
    )
    .onRequest(
      "session/list",
      answering(async ({ params: { cwd, cursor } }) => {
        const start = Number(cursor ?? 0);
        if (!Number.isInteger(start) || start < 0) throw acp.RequestError.invalidParams(undefined, "unknown cursor");
        const places = cwd ? [cwd, physicalPath(cwd)] : undefined;
        const all = (await daemon.call("session_list", { limit: LISTED_SESSIONS })).filter(
          (session) => !session.work_item_id && (places?.includes(session.cwd) ?? true),
        );
        const end = start + SESSIONS_PER_PAGE;
        const sessions = all.slice(start, end).map(({ id, cwd, name, title, updated_at }) => ({
          sessionId: id,
          cwd,
          title: name ?? title,
          updatedAt: updated_at,
        }));
        return { sessions, nextCursor: end < all.length ? String(end) : undefined };
      }),
    )
    .onRequest(
      "session/prompt",
      answering(async ({ params: { sessionId, prompt }, signal }) => ({
        stopReason: await threadOf(sessionId).prompt(promptOf(prompt), signal),
      })),
    )
    .onNotification("session/cancel", ({ params }) => threads.get(params.sessionId)?.cancel())
    .onRequest(
      "session/set_mode",
      answering(async ({ params }) => {
        await setMode(params.sessionId, params.modeId);
        return {};
      }),
    )
    .onRequest(
      "session/set_config_option",
      answering(async ({ params: { sessionId, configId, value } }) => {
        const thread = threadOf(sessionId);
        if (configId !== "mode" && configId !== "model")
          throw acp.RequestError.invalidParams(undefined, "the options are mode and model");
        const session = await (configId === "mode"
          ? setMode(sessionId, value)
          : daemon.call("session_model", { session: sessionId, model: String(value) }));
        return { configOptions: thread.settings(session).configOptions };
      }),
    )
    .connect(
      acp.ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin) as ReadableStream<Uint8Array>),
    );

  await connection.closed;
  for (const thread of threads.values()) thread.close();
  daemon.close();
}
