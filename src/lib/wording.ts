// Small phrases that the terminal, the page and notices share.

export function plural(count: number, noun: string, nouns = `${noun}s`): string {
  return `${count} ${count === 1 ? noun : nouns}`;
}

/** The first `maxChars` characters, never ending in half of a surrogate pair, and marked if there were more. */
export function clip(text: string, maxChars: number): string {
  return text.length <= maxChars ? text : `${text.slice(0, maxChars - 1).replace(/[\uD800-\uDBFF]$/, "")}…`;
}

export function oneLine(text: string, maxChars: number): string {
  return clip(text.replace(/\s+/g, " ").trim(), maxChars);
}

export function duration(ms: number): string {
  const seconds = Math.max(0, Math.round(ms / 1000));
  if (seconds < 60) return `${seconds}s`;
  const minutes = Math.floor(seconds / 60);
  if (minutes < 60) return `${minutes}m`;
  const hours = Math.floor(minutes / 60);
  return hours < 48 ? `${hours}h ${minutes % 60}m` : `${Math.floor(hours / 24)}d`;
}

/** How long something has run, or ran. */
export function elapsed({ started_at, ended_at }: { started_at: string; ended_at?: string | null }): string {
  return duration((ended_at ? Date.parse(ended_at) : Date.now()) - Date.parse(started_at));
}

export function ago(time: string, nowMs: number = Date.now()): string {
  return `${duration(nowMs - Date.parse(time))} ago`;
}

/** A price that is not known is never shown as zero. */
export function dollars(amount: number | null): string {
  if (amount === null) return "unpriced";
  return `$${amount.toFixed(amount > 0 && amount < 0.01 ? 4 : 2)}`;
}

/** By the local clock, as `14:05:09`. */
export function timeOfDay(time: string | number): string {
  return new Date(time).toTimeString().slice(0, 8);
}

/** A name from the protocol, such as `needs_human`, as words. */
export function spaced(name: string): string {
  return name.replaceAll("_", " ");
}

export function asText(value: unknown): string {
  return typeof value === "string" ? value : JSON.stringify(value);
}

/** Safe inside an element or a quoted attribute, in HTML and XML alike. */
export function escapeMarkup(text: string): string {
  return text.replace(/[&"<>\n\r]/g, (character) => `&#${character.charCodeAt(0)};`);
}

/** Replaces the characters that could hide or reorder the text around them, or steer a terminal. */
export function defused(text: string): string {
  return text.replaceAll("\r\n", "\n").replace(/[^\P{Cc}\n\t]|[\u202A-\u202E\u2066-\u2069]/gu, "\uFFFD");
}

/** Such as "12,345". */
export function figure(count: number | bigint): string {
  return count.toLocaleString("en-US");
}

/** The first lines, and then one such as "and 3 more". `total` counts those that the caller does not have, too. */
export function firstOf(lines: string[], most: number, total = lines.length): string[] {
  const shown = lines.slice(0, most);
  return total > shown.length ? [...shown, `and ${total - shown.length} more`] : shown;
}

/** Such as "a, b and 3 more". */
export function someOf(names: string[], most = 10, total = names.length): string {
  const shown = names.slice(0, most);
  return [shown.join(", "), ...firstOf([], 0, total - shown.length)].join(" ");
}

/** A Markdown code block that the text cannot close, so that it stays text. */
export function fenced(text: string, language = ""): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = "`".repeat(longest + 1);
  return `${fence}${language}\n${text.replace(/\n$/, "")}\n${fence}`;
}
