import { join } from "node:path";
import type { StoredCommand } from "#src/domain/commands/stored.ts";
import type { Command, CommandWithOutput, OutputSource } from "#src/domain/commands/types.ts";
import { ending, hasFailed, lastWords } from "#src/domain/output/excerpts.ts";
import type { Budget } from "#src/domain/output/fit.ts";
import { KeptOutput } from "#src/domain/output/kept.ts";
import { paintEvident, redact } from "#src/domain/secrets/masking.ts";
import { BoundedMap } from "#src/lib/bounded-map.ts";
import { clip } from "#src/lib/wording.ts";
import { type Caller, isTrusted } from "#src/runtime/protocol/callers.ts";
import { MASKED_SUFFIX } from "../wire/messages.ts";
import { withNote } from "./notices.ts";

const MAX_LISTED_COMMAND_CHARS = 200;
const MAX_NOTED_SECRETS = 500;

/** Joins a command's record with its output. */
export class Outputs {
  readonly folder: string;
  readonly #secrets = new BoundedMap<string, true>(MAX_NOTED_SECRETS);

  constructor(folder: string) {
    this.folder = folder;
  }

  /** Secrets are masked for every `reader` but the person at a terminal. */
  sourceOf({ record, output }: StoredCommand, reader?: Caller): OutputSource {
    if (output || record.output_cleared) return { bytes: output ?? new Uint8Array() };
    const log = { path: join(this.folder, record.command.id), capacity: record.log_capacity };
    const isPerson = reader?.kind === "person" && reader.door !== "http";
    return isPerson || !isTrusted(record.identity) ? log : { ...log, masked: log.path + MASKED_SUFFIX };
  }

  /** The command as callers see it, with whatever `read` takes from its output. */
  view<Part extends object>(
    stored: StoredCommand,
    read: (kept: KeptOutput, isFinal: boolean) => Part,
    reader?: Caller,
  ): Command & Part {
    const { command, leftovers, output_cleared } = stored.record;
    return KeptOutput.with(this.sourceOf(stored, reader), (kept) => {
      const payload = {
        ...command,
        // A leftover process may still be writing.
        total_bytes: Math.max(command.total_bytes, kept.total),
        ...(leftovers?.length ? { leftover_pids: leftovers.map(({ pid }) => pid) } : {}),
        ...read(kept, command.ended_at !== null),
      };
      const note = leftovers?.length ? "it left processes running; shell_kill stops them" : undefined;
      const cleared = `its output was cleared to save space${kept.total > 0 ? ", but for its end" : ""}`;
      return withNote(payload, output_cleared ? cleared : note);
    });
  }

  /** The person's secrets, for the logs that a keeper of 0.1.0 writes: those have no masked copy. */
  noteSecrets(secrets: string[]): void {
    for (const secret of secrets) this.#secrets.set(secret, true);
  }

  /** With the end of its output, fit for a notice or an event. */
  quote(stored: StoredCommand, budget: Budget): CommandWithOutput {
    const view = this.view(stored, (kept, isFinal) =>
      isFinal ? ending(kept, budget, hasFailed(stored.record.command)) : lastWords(kept, budget),
    );
    const noted = isTrusted(stored.record.identity) ? [...this.#secrets.keys()] : [];
    return { ...view, output: paintEvident(redact(view.output, noted)) };
  }

  describe(stored: StoredCommand): Command {
    return this.view(stored, () => ({}));
  }

  /** For a list, which should stay short and need not open the logs of what has ended. */
  line({ record }: StoredCommand): Command {
    const isSettled = record.command.ended_at && !record.leftovers?.length;
    const { note: _note, ...command } = isSettled ? record.command : this.describe({ record });
    return { ...command, owner: record.identity.owner, command: clip(command.command, MAX_LISTED_COMMAND_CHARS) };
  }
}
