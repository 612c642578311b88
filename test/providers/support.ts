import { parse } from "smol-toml";
import { configSchema } from "#src/runtime/config/schema.ts";
import { openModel } from "../../actors/turn-loop/providers/open.ts";
import { resolveTarget } from "../../src/domain/models/target.ts";

export const NO_HOME = "/nonexistent";
export const PNG = { media_type: "image/png", base64: "iVBORw0KGgo=" };

export const FRAME = {
  system: "Be brief.",
  tools: [
    {
      name: "bash",
      description: "Runs a command.",
      input_schema: { type: "object", properties: { command: { type: "string" } } },
    },
  ],
};

export const configOf = (toml) => configSchema.parse(parse(toml));

export function modelOf(toml, env = {}, name = undefined) {
  const config = configOf(toml);
  return openModel(resolveTarget(name, config, env, NO_HOME), config);
}

export const user = (text, results = []) => ({ role: "user", results, text });

export const callsOf = ({ blocks }) => blocks.filter((block) => block.type === "tool_call");

/** A reply as it enters the history, and the results of its calls. */
export function answered(reply, result = {}) {
  const results = callsOf(reply).map(({ id }) => ({ call_id: id, text: "ok", is_error: false, ...result }));
  return [
    JSON.parse(JSON.stringify({ role: "assistant", blocks: reply.blocks })),
    user(results.length > 0 ? "" : "go on", results),
  ];
}

export function send(model, messages = [user("hello")], more = {}) {
  return model.send({ frame: FRAME, messages, cacheKey: "session", signal: new AbortController().signal, ...more });
}

export function failureOf(sending) {
  return sending.then(
    () => Promise.reject(new Error("the request succeeded")),
    (error) => error,
  );
}
