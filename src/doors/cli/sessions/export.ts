import { messageText } from "#src/domain/inbox/channels.ts";
import { textOf } from "#src/domain/sessions/transcript-text.ts";
import type { Session } from "#src/domain/sessions/types.ts";
import type { Entry } from "#src/domain/sessions/views.ts";
import type { Client } from "#src/doors/client/client.ts";
import { Refusal } from "#src/lib/errors.ts";
import { dollars, fenced } from "#src/lib/wording.ts";
import { drained, printJson, printJsonLines, printLine } from "../terminal/output.ts";
import { labelOf } from "./show.ts";

function heading(session: Session): string {
  const { cwd, model, usage, created_at } = session;
  return `# Session ${labelOf(session)}\n\n- Started: ${created_at}\n- Directory: ${cwd}\n- Model: ${model}\n- Spend: ${dollars(usage.cost_usd)}`;
}

function sections(entry: Entry): string[] {
  switch (entry.type) {
    case "context":
      return entry.summary === undefined ? [] : [`## Compacted (${entry.time})`, fenced(entry.summary, "text")];
    case "input":
      return entry.notices.flatMap((notice) =>
        notice.channel === "user"
          ? [`## User (${entry.time})`, messageText(notice)]
          : [`## Notice: ${notice.channel} (${entry.time})`, fenced(notice.text, "text")],
      );
    case "reply": {
      const calls = entry.blocks.filter((block) => block.type === "tool_call");
      const shown = calls.flatMap(({ id, name, input }) => [
        `**${name}** (${id})`,
        fenced(JSON.stringify(input, null, 2), "json"),
      ]);
      return [`## Agent (${entry.time})`, textOf(entry.blocks), ...shown].filter(Boolean);
    }
    case "result":
      return [
        `**${entry.result.is_error ? "Error" : "Result"}** (${entry.result.call_id})`,
        fenced(entry.result.text, "text"),
      ];
    case "turn_end":
      return entry.outcome === "done" ? [] : [`*The turn was ${entry.outcome}.*`];
  }
}

/** The whole history, through every compaction. JSON Lines begin with the session's record. */
export async function exportSession(client: Client, reference: string, format: string): Promise<void> {
  const asLines = format === "jsonl";
  if (!asLines && format !== "markdown" && format !== "md")
    throw new Refusal(422, "format: must be one of markdown, jsonl");
  const session = await client.call("session_show", { session: reference });
  if (asLines) printJson(session);
  else printLine(`${heading(session)}\n`);
  for (let after = 0; after < session.entries; await drained()) {
    const page = await client.call("session_history", { session: session.id, after });
    if (page.length === 0) throw new Refusal(500, `the stored history ends at entry ${after} of ${session.entries}`);
    // A session that is at work has gone past its record.
    const entries = page.slice(0, session.entries - after);
    if (asLines) printJsonLines(entries.map((entry) => JSON.stringify(entry)));
    else printLine(`${entries.flatMap(sections).join("\n\n")}\n`);
    after += entries.length;
  }
}
