// A job script, given as a command's text or named by it.
import { Refusal } from "#src/lib/errors.ts";
import { oneLine } from "#src/lib/wording.ts";

const BASH_LINE = /^#! *(?:\S*\/env +(?:-S +)?|\S*\/)(?:ba)?sh((?: +(?:-[eflux]*o +pipefail|-[eflux]+|--login))*) *$/;
const FIRST_WORD = /^(\s*(?:exec -- )?((?:ba)?sh +)?)('[^']+'|"[^"$`\\]+"|[^\s'"$`\\;&|<>()=]+)(?=\s|$)/;

/** bash takes a `#!` line for a comment, so its options are set in its place. */
export function withItsOptions(command: string): string {
  const first = /^#!.*/.exec(command)?.[0];
  if (!first) return command;
  const options = BASH_LINE.exec(first)?.[1];
  if (options === undefined) {
    throw new Refusal(422, `command: runs in bash, not as ${oneLine(first, 80)} asks; run the file, as in ./job.sh`);
  }
  // It has the login's environment anyway.
  const wanted = options.replace(/ +(--login|-l+\b)/g, "").replace(/(?<= -\w*)l/g, "");
  return wanted ? `builtin set${wanted}${command.slice(first.length)}` : command;
}

/** The program of a line that runs only one, and where its name begins. `isFile`: it is not looked for on PATH. */
export function programOf(line: string): { name: string; at: number; isFile: boolean } | undefined {
  const [, before = "", shell, word] = FIRST_WORD.exec(line) ?? [];
  if (!word || word.startsWith("-") || /[;\n]|&&|\|\|/.test(line.trim())) return undefined;
  return {
    name: word.replace(/^(["'])(.*)\1$/, "$2"),
    at: before.length,
    isFile: Boolean(shell) || word.includes("/"),
  };
}
