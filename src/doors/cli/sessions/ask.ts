// `ask` and `session attach`: which session, and in what kind of conversation.

import type { Session } from "#src/domain/sessions/types.ts";
import type { Client } from "#src/doors/client/client.ts";
import { Refusal } from "#src/lib/errors.ts";
import { projectOf } from "#src/lib/git-folders.ts";
import { resolveDirectory } from "#src/lib/paths.ts";
import type { Input } from "#src/runtime/operations/index.ts";
import { runVerb } from "../dispatch.ts";
import { warnOfConfig } from "../events/config.ts";
import { EXIT_USAGE, printNote } from "../terminal/output.ts";
import { readStdin } from "../terminal/stdin.ts";
import { style } from "../terminal/style.ts";
import type { Invocation, Verb } from "../verb.ts";
import type { ConversationOptions } from "./converse.ts";
import { detachedNote, labelOf } from "./show.ts";

/** How much of the history a conversation shows first. */
const RECENT_ENTRIES = 40;
/** The latest session is nearly always among the first few. */
const LIST_LIMITS = [20, 100_000];

export interface AskFlags {
  latest?: boolean;
  detach?: boolean;
  stdin?: boolean;
}

const hasScreen = (json: boolean): boolean => Boolean(process.stdin.isTTY && process.stdout.isTTY) && !json;

async function follow(
  { client, json, verbs }: { client: Client; json: boolean; verbs: readonly Verb[] },
  given: Omit<ConversationOptions, "json" | "runVerb">,
): Promise<number> {
  const options = { ...given, json, runVerb: (words: string[]) => runVerb(verbs, words) };
  if (hasScreen(json)) return (await import("./screen/index.ts")).converseOnScreen(client, options);
  return (await import("./converse.ts")).converse(client, options);
}

function stayIn(invocation: Parameters<typeof follow>[0], session: Session, isDisposable = false): Promise<number> {
  const after = Math.max(0, session.entries - RECENT_ENTRIES);
  if (hasScreen(invocation.json))
    printNote(style("dim", `Session ${labelOf(session)} · ${session.model} · ${session.cwd} · /help for keys`));
  return follow(invocation, { session, after, verb: "attach", isDisposable });
}

/** Not a work item's, nor one in which nothing has been said. */
async function latestSession(client: Client, directory: string): Promise<Session> {
  const project = projectOf(directory);
  for (const limit of LIST_LIMITS) {
    const sessions = await client.call("session_list", { limit });
    const found = sessions.find(
      ({ cwd, work_item_id, entries, queued }) =>
        !work_item_id && (entries > 0 || queued) && projectOf(cwd) === project,
    );
    if (found) return found;
    if (sessions.length < limit) break;
  }
  throw new Refusal(404, `${project} has no open session to continue; start one with wakeful ask`);
}

/** Only a session that exists can look up the skill that a prompt calls. */
async function send(client: Client, { prompt, ...opening }: Input<"ask">): Promise<Session> {
  if (!prompt || !/^\/[^\s/]+(\s|$)/.test(prompt)) return client.call("ask", { prompt, ...opening });
  const { id } = await client.call("ask", opening);
  return client.call("ask", { prompt, session: id });
}

export async function ask(invocation: Invocation<"ask", AskFlags>): Promise<number> {
  const { client, json, print } = invocation;
  const { latest, detach, stdin, ...input } = invocation.input;
  if (latest && input.session !== undefined) throw new Refusal(422, "give --continue or --session, not both");
  if (stdin) input.prompt = (input.prompt === undefined ? "" : `${input.prompt}\n\n`) + (await readStdin());
  if (input.prompt === undefined && (detach || !hasScreen(json))) {
    printNote("wakeful: missing required argument 'prompt', or --stdin; only a conversation on a terminal needs none");
    return EXIT_USAGE;
  }
  if (latest) {
    input.session = (await latestSession(client, resolveDirectory(process.cwd(), input.cwd))).id;
    input.cwd = undefined;
  }
  const session = await send(client, input);
  await warnOfConfig(client, session.cwd);
  if (input.prompt === undefined) return stayIn(invocation, session, input.session === undefined);
  if (!detach) return follow(invocation, { session, after: session.entries, verb: "ask" });
  print(session);
  printNote(detachedNote(session));
  return 0;
}

export async function attach(invocation: Invocation<"session_show", object>): Promise<number> {
  return stayIn(invocation, await invocation.client.call("session_show", invocation.input));
}
