import { onTestFinished } from "vitest";
import { scriptedModel } from "./model/vitest.ts";
import { scratch, sharedScratch, until } from "./wakeful.ts";

export const bash = (command, more = {}) => ({ name: "bash", input: { command, ...more } });
export const background = (command) => bash(command, { background: true });
/** A reply that makes that one call. */
export const runs = (command, more?) => ({ calls: [bash(command, more)] });

/** A shell line that waits until the test creates this file, so that no test races a sleep. */
export const awaitFile = (name) => `until [ -e ${name} ]; do sleep 0.02; done`;

export const count = (text, part) => text.split(part).length - 1;

/** All that a request's history says on the user's side. */
export const userText = (request) =>
  request.messages
    .filter(({ role }) => role === "user")
    .map(({ text }) => text)
    .join("\n");

/** A promise that the test resolves, for holding a reply. */
export function latch() {
  let open = () => {};
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  return { opened, open };
}

/**
 * A scratch whose sessions talk to this script, in mode `auto` unless `permissions` says otherwise. `config` may be a
 * function of the scratch.
 */
export async function agentScratch(script, options = {}) {
  const { api, config = "", permissions = 'mode = "auto"', provider, env, home, shared, ...modelOptions } = options;
  const model = await scriptedModel(script, modelOptions);
  const wakeful = shared ?? scratch({ env, home });
  const modelConfig = model.config(api, { provider });
  const configure = (more) => wakeful.configure(`${modelConfig}\n[permissions]\n${permissions}\n${more}`);
  configure(typeof config === "function" ? config(wakeful) : config);
  const show = (session) => wakeful.call("session_show", { session });
  return {
    model,
    wakeful,
    configure,
    show,
    /** Resolves to the new session's id. */
    start: async (prompt = "go", more = {}) => (await wakeful.call("ask", { prompt, ...more })).id,
    settled: (session) => wakeful.call("session_wait", { session, timeout_s: 50 }),
    reaches: (session, status) => until(async () => (await show(session)).status === status, `status ${status}`),
  };
}

/** As `agentScratch`, on one daemon for a file's tests. Each gets its own project and model, and leaves nothing running. */
export function sharedAgentScratch() {
  const shared = sharedScratch();
  return async (script = [], options = {}) => {
    shared.nextProject();
    const agent = await agentScratch(script, { ...options, shared });
    await shared.call("reload_config");
    onTestFinished(async () => {
      const open = (await shared.call("session_list")).filter((it) => it.status !== "closed" && !it.work_item_id);
      await Promise.all(open.map(({ id }) => shared.call("session_close", { session: id })));
      for (const { id, status } of await shared.call("shell_list"))
        if (status === "running") await shared.call("shell_kill", { id });
    });
    return agent;
  };
}
