// Deciding whether a command that waits is asking for input, and whether the answer is a secret.
import type { Command } from "#src/domain/commands/types.ts";
import type { InputWaitKind } from "#src/lib/os/types.ts";

const NO_PROMPT = "(it printed no prompt)";

const SECRET =
  /(passw|passphrase|passcode|kennwort|mot de passe|contraseña|senha|пароль|密码|パスワード|secret|\b(pin|token|code|otp)\b|(api|access|private).key)[^\n]*[:：›] ?(\[[^\n]*\] ?)?$/i;
/** As in a dialogue that is drawn whole. */
const SECRET_FIELD = /\b(pass\w+|pin):? [_*]{8}/i;
const CONFIRMATION = /[[(](y|yes)\/(n|no)\b[^\n]*$|press (enter|return|any key)[^\n]*$/i;
const OPEN_QUESTION = /(\?[^\n]*|[:>#$»›❯)\]] ?|[^\d]% |(^|\n)\.\.\. )$/;
const MENU = /^[ │]*[❯›●◉>] +\S/m;

export interface InputState {
  kind: InputWaitKind;
  /**
   * Whether its terminal shows what is typed. Absent on a pipe, and in raw mode, where a line editor and a password
   * field alike turn the terminal's echo off and draw what they please.
   */
  echo?: boolean;
}

/** What a command is asking, given the end of its output. Its wording decides only what the system cannot tell. */
export function promptIn({ kind, echo }: InputState, text: string): Pick<Command, "prompt" | "hidden_input"> {
  const soundsSecret = SECRET.test(text) || SECRET_FIELD.test(text);
  const isHidden = echo === undefined ? soundsSecret : !echo;
  const isPlain = soundsSecret || CONFIRMATION.test(text) || /\? ?$/.test(text) || (isHidden && /[^\n]$/.test(text));
  const isMenu = MENU.test(text) && /[?◆]/.test(text);
  const asks = kind === "reading" || isPlain || (kind === "listening" && (isMenu || OPEN_QUESTION.test(text)));
  if (!asks) return { prompt: undefined, hidden_input: undefined };
  const lines = text.trimEnd().split("\n");
  const prompt =
    (isMenu || SECRET_FIELD.test(text) ? lines : lines.slice(text.endsWith("\n") ? -3 : -1)).join("\n").trim() ||
    NO_PROMPT;
  return { prompt, hidden_input: isHidden || undefined };
}
