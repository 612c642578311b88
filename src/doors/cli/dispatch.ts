import { CommanderError } from "commander";
import { buildProgram } from "./program.ts";
import { printNote } from "./terminal/output.ts";
import type { Verb } from "./verb.ts";

/** Words that another group has, and that mean a verb of this one. */
const LIKELY = new Map([
  ["shell logs", "shell read"],
  ["shell stop", "shell kill"],
  ["permissions approve", "permissions allow"],
  ["permissions reject", "permissions deny"],
]);

/** Refuses a verb that was typed without its group, or under another, and names the right one. */
function refuseMisplaced(verbs: readonly Verb[], words: string[]): void {
  const paths = verbs.filter(({ hidden }) => !hidden).map(({ path }) => path);
  const isGroup = (count: number): boolean =>
    paths.some((path) => path.startsWith(`${words.slice(0, count).join(" ")} `));
  const word = words.find((_word, index) => !isGroup(index + 1));
  const found = paths.filter((path) => path.endsWith(` ${word}`));
  if (found.length === 0) return;
  // Work items are shown by a group of their own, so `item list` can mean only one of the many lists.
  const isView = words[0] === "item" && found.includes(`view ${word}`);
  const likely = isView ? `view ${word}` : LIKELY.get(`${words[0]} ${word}`);
  const meant = (likely ? [likely] : found).map((path) => `wakeful ${path}`);
  printNote(`wakeful: unknown command '${word}'\n(Did you mean ${meant.join(", or ")}?)`);
  throw new CommanderError(1, "commander.unknownCommand", "");
}

/** Runs the verb that the words name. Building only that one keeps the start quick. */
export async function runVerb(verbs: readonly Verb[], words: string[]): Promise<void> {
  const named = words[0] === "--json" ? words.slice(1) : words;
  const asked = verbs.filter(({ path }) => path.split(" ").every((word, index) => word === named[index]));
  if (asked.length === 0) refuseMisplaced(verbs, named);
  try {
    await buildProgram(asked.length > 0 ? asked : verbs, verbs).parseAsync(words, { from: "user" });
  } catch (error) {
    const isUnknownOption = error instanceof CommanderError && error.code === "commander.unknownOption";
    if (isUnknownOption && named[0] === "run") printNote("(If it is your command's, write: wakeful run -- COMMAND…)");
    const isMiscounted = error instanceof CommanderError && /\.(?:excessArguments|missingArgument)$/.test(error.code);
    const example = asked.at(-1)?.example;
    if (isMiscounted && example) printNote(`(For example: wakeful ${example})`);
    throw error;
  }
}
