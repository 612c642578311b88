// A whole file as text, from which every byte that is left alone comes back the same.
import { isUtf8 } from "node:buffer";
import { closeSync, readSync, type Stats } from "node:fs";
import { encodingOf, openRegular } from "#src/domain/files/text-files.ts";
import { Refusal } from "#src/lib/errors.ts";
import { inspect, type Target } from "./target.ts";

export const MAX_CHANGED_BYTES = 16 * 1024 * 1024;

export interface Content {
  bytes: Buffer;
  stats: Stats;
  text: string;
  /** It is in some older encoding, so `text` has a character for each byte. */
  isLegacy: boolean;
  encode(text: string): Buffer;
}

export function readStart(fd: number, bytes: number): Buffer {
  const buffer = Buffer.allocUnsafe(bytes);
  return buffer.subarray(0, readSync(fd, buffer, 0, bytes, 0));
}

function decode(bytes: Buffer, label: string): Omit<Content, "bytes" | "stats"> {
  const encoding = encodingOf(bytes);
  if (encoding === undefined || (encoding !== "utf-8" && bytes.length % 2 === 1)) {
    throw new Refusal(415, `${label} is a binary file; change or remove it with a command`);
  }
  if (encoding !== "utf-8") {
    const ordered = (units: Buffer): Buffer => (encoding === "utf-16be" ? Buffer.from(units).swap16() : units);
    const encode = (text: string): Buffer => ordered(Buffer.from(text, "utf16le"));
    return { text: ordered(bytes).toString("utf16le"), isLegacy: false, encode };
  }
  const as = isUtf8(bytes) ? "utf8" : "latin1";
  return { text: bytes.toString(as), isLegacy: as === "latin1", encode: (text) => Buffer.from(text, as) };
}

export function loadText(target: Omit<Target, "home">): Content {
  const { label } = target;
  inspect(target, "file");
  const { fd, stats } = openRegular(target.path, target.sandboxed);
  try {
    if (stats.size > MAX_CHANGED_BYTES) throw new Refusal(413, `${label} is over 16 MiB; change it with a command`);
    const bytes = readStart(fd, stats.size);
    if (bytes.length < stats.size) throw new Refusal(409, `${label} changed while it was read; try again`);
    return { bytes, stats, ...decode(bytes, label) };
  } finally {
    closeSync(fd);
  }
}

/** Which of the older encodings a file has cannot be told, and they agree only on ASCII. */
export function assertEncodable({ isLegacy }: Content, text: string, label: string): void {
  if (isLegacy && /\P{ASCII}/u.test(text)) {
    throw new Refusal(415, `${label} is not UTF-8, so only ASCII text in it can be edited; or convert it with iconv`);
  }
}

export function lineCountOf({ text }: Content): number {
  return text.replace(/^\uFEFF/, "").match(/[^\n]*\n|[^\n]+/g)?.length ?? 0;
}
