import { CommanderError } from "commander";
import { errorLine } from "#src/lib/errors.ts";
import { runVerb } from "./dispatch.ts";
import { EXIT_BROKEN_PIPE, EXIT_USAGE, printNote } from "./terminal/output.ts";
import { VERBS } from "./verbs.ts";

const EXIT_REFUSED = 1;

async function main(words: string[]): Promise<void> {
  try {
    const isBare = words.every((word) => word === "--json");
    await runVerb(VERBS, isBare ? [...words, "overview"] : words);
  } catch (error) {
    if (error instanceof CommanderError) {
      process.exitCode = error.exitCode === 0 ? 0 : EXIT_USAGE;
      return;
    }
    printNote(errorLine(error));
    process.exitCode = EXIT_REFUSED;
  }
}

// The reader went away, as `head` does, or the terminal closed.
process.stdout.on("error", () => process.exit(EXIT_BROKEN_PIPE));
void main(process.argv.slice(2));
