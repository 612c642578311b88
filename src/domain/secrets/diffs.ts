// Takes secrets out of a diff. Every line stays where it was, so numbers and comments still fit.
import { basename } from "node:path";
import { parseDiff } from "#src/domain/review/diff.ts";
import { isCredentialName } from "./credential-files.ts";
import { MASK, maskEvident, maskRandom, redact, secretsInSettings } from "./masking.ts";

/** As in `.netrc` and `.pgpass`. */
const LOGIN = /(?<=\bpassword[ \t])\S{8,}|(?<=^(?:[^:\n]*:){4})\S{8,}$/gm;
/** What comes before a line's text. Git ends a hunk's header with a line from further up. */
const MARK = /^(?:@@ [^@]*@@|.?)/;

/** Line by line, since such a file may hold thousands. The longest goes first, as it may hold the others. */
function maskSetting(line: string): string {
  const secrets = secretsInSettings(line).sort((a, b) => b.length - a.length);
  return secrets.reduce((masked, secret) => masked.replaceAll(secret, MASK), line);
}

/** `known` are the secrets to mask in any file. */
export function maskFile(path: string, text: string, known: readonly string[]): string {
  const name = basename(path);
  const isCertificate = /^-----BEGIN (?:CERTIFICATE|PUBLIC KEY)/m.test(text) && !text.includes("PRIVATE KEY");
  if (!isCredentialName(name) || isCertificate) {
    return maskEvident(redact(text, known));
  }
  const masked = maskRandom(redact(text, known).replace(/.+/g, maskSetting));
  return /netrc|pgpass/.test(name) ? masked.replace(LOGIN, MASK) : masked;
}

/** `adding` are the files in which an added line holds a secret. */
export function maskDiff(diff: string, known: readonly string[]): { diff: string; adding: string[] } {
  const adding: string[] = [];
  const files = diff.split(/(?<=\n)(?=diff --git )/).map((whole) => {
    const start = whole.indexOf("\n@@ ") + 1;
    if (start === 0) return whole;
    const header = whole.slice(0, start);
    const { path = "", old_path = "" } = parseDiff(header)[0] ?? {};
    const lines = whole.slice(start).split("\n");
    const marks = lines.map((line) => MARK.exec(line)?.[0] ?? "");
    const text = lines.map((line, index) => line.slice(marks[index]?.length)).join("\n");
    const masked = maskFile(isCredentialName(basename(old_path)) ? old_path : path, text, known);
    if (masked === text) return whole;
    const shown = masked.split("\n").map((line, index) => marks[index] + line);
    if (shown.some((line, index) => line.startsWith("+") && line !== lines[index])) adding.push(path);
    return header + shown.join("\n");
  });
  return { diff: files.join(""), adding };
}
