import type { RemoteRecord } from "#src/domain/commands/stored.ts";
import { asciiWord } from "../../launch/launcher.ts";
import type { Launch } from "../../wire/messages.ts";
import { logFoldersIn, optionsIn } from "./options.ts";

export interface Batch {
  script: string;
  options: string[];
  /** To be made first, since Slurm fails a job whose log it cannot open. */
  folders: string[];
}

export const directiveFor = (option: string): string => `#SBATCH "${option.replace(/["\\]/g, "\\$&")}"`;

/** The script to submit. Of two directives the later counts, so ours come first and the command's own last. */
export function batchOf(
  { command, remote }: RemoteRecord,
  { directives = [], cwd }: Launch,
  folder: string,
  runner: string,
): Batch {
  const ours = [
    `--job-name=wakeful-${command.id}`,
    `--output=${folder}/slurm.%j`,
    "--open-mode=append",
    "--no-requeue",
  ];
  const lines = [
    "#!/usr/bin/env bash",
    ...ours.map(directiveFor),
    ...directives,
    `exec "$BASH" --norc ${asciiWord(runner)} job ${asciiWord(folder)}`,
  ];
  const { options = [], after = [] } = remote.job ?? {};
  const waiting = [`--dependency=afterok:${after.map(({ job_id }) => job_id).join(":")}`, "--kill-on-invalid-dep=yes"];
  return {
    script: `${lines.join("\n")}\n`,
    options: after.length > 0 ? [...options, ...waiting] : options,
    folders: logFoldersIn([...directives.flatMap(optionsIn), ...options], cwd),
  };
}
