// An agent that copies a file from a result must not write the mask over the secret that it stands for.
import { MASK, maskEvident, redact } from "#src/domain/secrets/masking.ts";
import { readText } from "#src/lib/files.ts";
import { statOf } from "#src/lib/paths.ts";
import { type ToolUse, traceCall } from "./calls.ts";
import { accessesIn } from "./denials.ts";

const MAX_FILE_BYTES = 1024 * 1024;
/** Only a command's output has masks of these forms. */
const PADDED_MASK = /\[redacted\]\*|\[redact\]/;

/** The file that this command would replace with text that holds a mask, where the file has none. */
export function fileMaskedBy(call: ToolUse, cwd: string, known: readonly string[]): string | undefined {
  const { command } = call.input;
  if (call.tool !== "bash" || typeof command !== "string") return undefined;
  return accessesIn(traceCall(call, cwd, [])).find(({ empties, path = "" }) => {
    const stats = empties ? statOf(path) : undefined;
    const text = stats?.isFile() && stats.size < MAX_FILE_BYTES && readText(path);
    if (!text) return false;
    if (PADDED_MASK.test(command)) return !PADDED_MASK.test(text);
    // The plain form is also a word that programs use, so it counts only over a secret.
    return command.includes(MASK) && !text.includes(MASK) && maskEvident(redact(text, known)) !== text;
  })?.path;
}
