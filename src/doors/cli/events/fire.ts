import { MAX_TRIGGER_CHARS } from "#src/domain/automation/triggers.ts";
import type { Client } from "#src/doors/client/client.ts";
import { Publisher } from "#src/doors/client/publisher.ts";
import { messageOf, Refusal, toRefusalData } from "#src/lib/errors.ts";
import { plural } from "#src/lib/wording.ts";
import type { Input, Output } from "#src/runtime/operations/index.ts";
import { verb } from "../verb.ts";

function parseData(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new Refusal(422, `data: must be JSON (${messageOf(error)})`);
  }
}

/** The lines of stdin, as they come. */
async function* linesOfStdin(): AsyncGenerator<string[]> {
  let partial = "";
  let count = 0;
  const decoder = new TextDecoder();
  for await (const bytes of process.stdin) {
    const lines = (partial + decoder.decode(bytes, { stream: true })).split("\n");
    partial = lines.pop() as string;
    // Only a line that began in an earlier chunk can be this long.
    const first = lines[0] ?? partial;
    if (first.length - Number(first.endsWith("\r")) > MAX_TRIGGER_CHARS) {
      throw new Refusal(413, `a line may hold ${MAX_TRIGGER_CHARS} characters, and line ${count + 1} has more`);
    }
    count += lines.length;
    yield lines;
  }
  yield [partial + decoder.decode()];
}

async function fireLines(client: Client, { name, data }: Input<"fire_trigger">): Promise<Output<"fire_triggers">> {
  // Firing none has the name and the data checked before any input is consumed.
  const { kind } = await client.call("fire_triggers", { name, data, texts: [] });
  const publisher = new Publisher(client, name, data);
  // A refusal ends the verb at once, also while stdin is quiet.
  publisher.refused.then((error) => process.stdin.destroy(error));
  try {
    for await (const lines of linesOfStdin()) {
      const filled = lines.filter((line) => line.trim() !== "");
      await publisher.add(filled.map((line) => (line.endsWith("\r") ? line.slice(0, -1) : line)));
    }
    await publisher.flush();
    return { kind, count: publisher.count };
  } catch (error) {
    await publisher.flush().catch(() => {});
    const { code, reason } = toRefusalData(error);
    throw new Refusal(code, `${reason} (after ${plural(publisher.count, "line")} had been fired)`);
  }
}

export const triggerFire = verb<"fire_trigger", { lines?: boolean }>({
  path: "trigger fire",
  operation: "fire_trigger",
  arguments: "<name> [text]",
  flags: {
    "--data <json>": { field: "data", parse: parseData },
    "--lines": { field: "lines", help: "Fire once for each line of stdin" },
  },
  example: `trigger fire deploy 'v2 is live' --data '{"env":"prod"}'`,
  async run({ client, input: { lines, ...trigger }, print }) {
    if (lines && trigger.text !== undefined)
      throw new Refusal(422, "text: leave it out, as --lines reads it from stdin");
    print(await (lines ? fireLines(client, trigger) : client.call("fire_trigger", trigger)));
  },
  show: ({ kind, count }) => (count === 1 ? `Fired ${kind}.` : `Fired ${kind} ${plural(count, "time")}.`),
});
