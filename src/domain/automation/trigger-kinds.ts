import * as z from "zod";

const text = z.string();
const call = { call_id: text, tool: text, input: z.unknown() };
const turnEnd = z.object({
  outcome: z.enum(["done", "interrupted", "capped", "unanswered", "paused", "error"]),
  text,
  reason: text.optional(),
});
const session = z.object({ name: text.nullable(), cwd: text });
const round = z.object({ round: z.number() });
const subagentStart = z.object({ name: text, prompt: text });
const subagentEnd = z.object({ name: text, answer: text });

/** Every trigger kind, with the schema of its data. A name in angle brackets is the user's own. */
export const triggerKinds = {
  "core.turn.start": z.object({ cwd: text }).describe("A turn began."),
  "core.turn.end": turnEnd.describe("A turn ended. If its outcome is `done`, a hook can ask for another round."),
  "core.round.start": round.describe("A round began: one model request and the tool calls in its reply."),
  "core.round.end": round.describe("A round ended."),
  "core.tool.pre": z.object(call).describe("A tool is about to run. A hook can refuse."),
  "core.tool.post": z.object({ ...call, output: text }).describe("A tool call returned."),
  "core.tool.error": z.object({ ...call, error: text }).describe("A tool call failed or was refused."),
  "core.provider.request": z.object({ model: text }).describe("A request goes to the model."),
  "core.provider.response": z
    .object({ model: text, text, stop: text, usage: z.record(z.string(), z.unknown()) })
    .describe("The model replied."),
  "core.provider.error": z.object({ model: text, error: text, retrying: z.boolean() }).describe("A request failed."),
  "core.compaction.gate": z
    .object({ cause: text, tokens: z.number(), deferred: z.boolean().optional() })
    .describe("The context is due to be summarised. A hook can put that off."),
  "core.session.start": session.describe("A session was created."),
  "core.session.stop": session.describe("A session was closed."),
  "core.session.fork": session.extend({ from: text }).describe("A session was created as a copy of another."),
  "core.subagent.pre": subagentStart.describe("A subagent is about to start. A hook can refuse."),
  "core.subagent.post": subagentEnd.describe("A subagent gave its answer."),
  "core.app.turn-started": z.object({ cwd: text }).describe("A turn began."),
  "core.app.turn-finished": turnEnd.describe("A turn ended other than in an error."),
  "core.app.turn-error": turnEnd.describe("A turn ended in an error."),
  "core.app.assistant-output": z.object({ text }).describe("The model wrote text."),
  "core.app.tool-started": z.object(call).describe("A tool call began."),
  "core.app.tool-finished": z
    .object({ ...call, ok: z.boolean(), output: text.optional(), error: text.optional() })
    .describe("A tool call ended, well or badly. Each `tool-started` has one."),
  "core.app.subagent-started": subagentStart.describe("A subagent began."),
  "core.app.subagent-finished": subagentEnd.describe("The subagent of that name gave its answer."),
  "core.fs.change": z
    .object({ root: text, paths: z.array(text), count: z.number(), maybe_own: z.boolean() })
    .describe(
      "Files changed in a watched tree. It informs or wakes its session. `maybe_own`: all changed while that session's tools ran.",
    ),
  "core.timer.tick": z
    .object({
      name: text,
      schedule: text,
      missed: z.number(),
      text: text.optional(),
      project: text.optional(),
      owner: text.optional(),
    })
    .describe(
      "A schedule came due: one of the config's (`wake`, with `text` and, if it is a project's, `project`) or a plugin's (with `owner`).",
    ),
  "webhook:<name>": z
    .object({ name: text, event: text.optional(), text, json: z.unknown().optional() })
    .describe(
      "`trigger fire` was called, or an authenticated POST arrived. `event` is its `X-GitHub-Event` header, or the like.",
    ),
  "plugin.<id>.<kind>": z.object({}).describe("A plugin called `wakeful.emit`, with data of its own."),
};
