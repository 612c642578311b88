// Reads the options of sbatch, from the config, a command's #SBATCH lines and a call.
import { dirname, resolve } from "node:path";
import { Refusal } from "#src/lib/errors.ts";

/** With these sbatch would run something else, or not hand back a job of this cluster. It takes any unique prefix. */
const UNSUPPORTED = /^(--(wr|wrap?|wait|test-?o?n?l?y?|clusters|help|usage|version)(=|$)|-[WMhV])/;
const MAX_TASKS = 100_000;

/** Joins each value to its option, since a word on its own would be taken for the script. */
export function joinedOptions(words: string[]): string[] {
  const options: string[] = [];
  for (const word of words) {
    const last = options.at(-1) ?? "";
    if (word.startsWith("-") && !/^--?$/.test(word))
      options.push(word.replace(/^(--[\w-]+) +/, "$1=").replace(/^(-\w) +/, "$1"));
    else if (/^-\w$|^--[\w-]+$/.test(last)) options[options.length - 1] += last.length > 2 ? `=${word}` : word;
    else throw new Refusal(422, `sbatch: ${word} is not an option; write each as --name=value`);
  }
  const refused = options.find((option) => UNSUPPORTED.test(option));
  if (refused)
    throw new Refusal(422, `sbatch: ${refused} cannot be used, as Wakeful submits and follows the job itself`);
  return options;
}

/** Those of the config or a call. sbatch would take a second option in one word for part of the first one's value. */
export function givenOptions(words: string[]): string[] {
  const several = words.find((word) => /^-.*\s--?[a-z]/i.test(word));
  if (several) throw new Refusal(422, `sbatch: "${several}" holds several options; give each on its own`);
  return joinedOptions(words);
}

/** As for sbatch, they count up to the first line that is not a comment. */
export function directivesOf(command: string): string[] {
  const lines = command.split(/\r?\n/).map((line) => line.trim());
  const end = lines.findIndex((line) => line !== "" && !line.startsWith("#"));
  return lines.slice(0, end < 0 ? undefined : end).filter((line) => /^#SBATCH\s/.test(line));
}

export function optionsIn(directive: string): string[] {
  const words = directive.match(/(?:"[^"]*"|'[^']*'|[^\s"'])+/g)?.slice(1) ?? [];
  const end = words.findIndex((word) => word.startsWith("#"));
  return joinedOptions(words.slice(0, end < 0 ? undefined : end).map((word) => word.replace(/["']/g, "")));
}

const lastValue = (options: string[], pattern: RegExp): string | undefined =>
  options.map((option) => pattern.exec(option)?.[1]).findLast(Boolean);

export const arrayIn = (options: string[]): string | undefined => lastValue(options, /^(?:--arr?a?y?=|-a)(.+)/);

export const chdirIn = (options: string[]): string | undefined => lastValue(options, /^(?:--chd?i?r?=|-D)(.+)/);

/** The folders of `--output` and `--error`, but for one whose name Slurm has yet to fill in. */
export function logFoldersIn(options: string[], cwd: string): string[] {
  const files = [/^(?:--out?p?u?t?=|-o)(.+)/, /^(?:--err?o?r?=|-e)(.+)/].flatMap((it) => lastValue(options, it) ?? []);
  return files
    .filter((file) => /^[^%]*\/[^/]*$/.test(file))
    .map((file) => resolve(cwd, chdirIn(options) ?? ".", dirname(file)));
}

/** The indices that a value such as `1-9:2,20%4` stands for. */
export function tasksOf(array: string): string[] {
  const tasks = new Set<string>();
  for (const range of array.replace(/%\d*$/, "").split(",")) {
    const [, first, last = first, step = 1] = /^(\d+)(?:-(\d+)(?::([1-9]\d*))?)?$/.exec(range) ?? [];
    if (first === undefined || Number(last) < Number(first)) {
      throw new Refusal(422, `sbatch: --array=${array} is not a list of indices such as 0-9 or 1,3,5-7%2`);
    }
    for (let index = Number(first); index <= Number(last); index += Number(step)) {
      if (tasks.add(String(index)).size > MAX_TASKS)
        throw new Refusal(422, `sbatch: an array may have ${MAX_TASKS} tasks`);
    }
  }
  return [...tasks];
}
