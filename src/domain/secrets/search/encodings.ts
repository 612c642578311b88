// The forms in which programs print a secret without meaning to hide it.

/** A shorter one could turn up by chance. */
const MIN_BASE64_CHARS = 12;

/** As in `Authorization: Basic …`. It depends on how many bytes come before, and each end is shared with a neighbour. */
function inBase64(secret: string): string[] {
  return [0, 1, 2].flatMap((before) => {
    const bytes = Buffer.from("\0".repeat(before) + secret);
    const own = bytes.toString("base64").slice(Math.ceil((before * 4) / 3), Math.floor((bytes.length * 4) / 3));
    return own.length >= MIN_BASE64_CHARS ? own : [];
  });
}

/** As `set -x`, `export -p` and `printf %q` quote it. */
function inShell(secret: string): string[] {
  return [
    secret.replaceAll("'", "'\\''"),
    secret.replace(/["$`\\]/g, "\\$&"),
    secret.replace(/[ !"$&'()*,;<>?[\\\]^`{|}]/g, "\\$&"),
  ];
}

/** In a URL, in JSON, in a shell's quotes and in base64. */
export function encodingsOf(secret: string): string[] {
  const escaped = [encodeURIComponent(secret.toWellFormed()), JSON.stringify(secret).slice(1, -1)];
  return [...escaped, ...inShell(secret), ...inBase64(secret)];
}
