import type { Command } from "#src/domain/commands/types.ts";
import { type Group, progressOf } from "#src/domain/queues/types.ts";
import { titleOf } from "#src/domain/queues/verdicts.ts";
import { plural, someOf } from "#src/lib/wording.ts";
import { printJson, printLine, printNote } from "../terminal/output.ts";
import { style } from "../terminal/style.ts";
import { table } from "../terminal/table.ts";
import { type Invocation, type Verb, verb } from "../verb.ts";

const MAX_NAMED = 5;

function showGroups(groups: Group[]): string {
  if (groups.length === 0) return "No queues yet. Start one with: wakeful run -d --group NAME -- COMMAND";
  const rows = groups.map((group) => [
    group.name,
    `${group.parallel}${group.paused ? style("yellow", " paused") : ""}`,
    String(group.running),
    String(group.queued),
    group.failed > 0 ? style("red", progressOf(group)) : progressOf(group),
  ]);
  return table(["GROUP", "PARALLEL", "RUNNING", "QUEUED", "PROGRESS"], rows);
}

const named = (commands: Command[]): string => someOf(commands.map(titleOf), MAX_NAMED);

async function rerun({ client, input, json }: Invocation<"shell_rerun", object>): Promise<void> {
  const { skipped, ...command } = await client.call("shell_rerun", input);
  if (json) return printJson({ ...command, skipped });
  printLine(command.id);
  if (input.skipped && skipped.length > 0) printNote(`Queued after it: ${named(skipped)}`);
  else if (skipped.length > 0) {
    printNote(
      `Skipped for its sake: ${named(skipped)}\nQueue them after it with: wakeful shell rerun ${command.id} --skipped`,
    );
  }
}

const pausing = (word: string, paused: boolean, summary: string): Verb =>
  verb({
    path: `queue ${word}`,
    operation: "queue_set",
    summary,
    arguments: "<group>",
    example: `queue ${word} sweep`,
    run: async ({ client, input, print }) => print(await client.call("queue_set", { ...input, paused })),
    show: (group) => showGroups([group]),
  });

export const queueVerbs: Verb[] = [
  verb({
    path: "shell rerun",
    operation: "shell_rerun",
    arguments: "<id>",
    flags: { "--skipped": "skipped" },
    example: "shell rerun build --skipped",
    run: rerun,
  }),
  verb({ path: "queue list", operation: "queue_list", example: "queue list", show: showGroups }),
  verb({
    path: "queue set",
    operation: "queue_set",
    summary: "Say how many of a queue's commands run at once",
    arguments: "<group>",
    flags: { "--parallel <count>": "parallel" },
    example: "queue set sweep --parallel 2",
    show: (group) => showGroups([group]),
  }),
  pausing("pause", true, "Start no more of a queue's commands"),
  pausing("resume", false, "Let a paused queue go on"),
  verb({
    path: "queue cancel",
    operation: "queue_cancel",
    arguments: "<group>",
    example: "queue cancel sweep",
    show: ({ withdrawn, stopped }) =>
      `Withdrew ${plural(withdrawn, "queued command")}, and stopped ${stopped} that ran.`,
  }),
];
