// Edits to JSON with comments that leave the rest of the text as it was.

import {
  applyEdits,
  createScanner,
  findNodeAtLocation,
  type JSONPath,
  modify,
  type ParseError,
  parse,
  parseTree,
  printParseErrorCode,
} from "jsonc-parser";
import { isTable } from "#src/lib/objects.ts";

export function parseJson(text: string): Record<string, unknown> {
  const errors: ParseError[] = [];
  const value = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true }) ?? {};
  const [error] = errors;
  if (error) {
    const line = text.slice(0, error.offset).split("\n").length;
    throw new Error(`not valid JSON at line ${line} (${printParseErrorCode(error.error)})`);
  }
  if (!isTable(value)) throw new Error("not a JSON object");
  return value;
}

/** Sets a value. An index of -1 appends to an array. */
export function setJson(text: string, path: JSONPath, value: unknown): string {
  const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";
  const formattingOptions = { insertSpaces: !indent.startsWith("\t"), tabSize: indent.length };
  // New members go first: after the last one, they would come between it and a comment that ends its line.
  const edits = modify(text || "{}\n", path, value, { formattingOptions, getInsertionIndex: () => 0 });
  return applyEdits(text || "{}\n", edits);
}

/** The place of the comma that follows this offset, past white space and comments. */
function commaAfter(text: string, offset: number): number | undefined {
  const scanner = createScanner(text, true);
  scanner.setPosition(offset);
  scanner.scan();
  return text[scanner.getTokenOffset()] === "," ? scanner.getTokenOffset() : undefined;
}

const cut = (text: string, from: number, to: number): string => text.slice(0, from) + text.slice(to);

/**
 * Removes a value, and then each container that this leaves bare, but for the outer `keep` of them. The library's own
 * removal would take neighbouring comments along.
 */
export function removeJson(text: string, path: JSONPath, keep = 0): string {
  const root = parseTree(text, [], { allowTrailingComma: true });
  const found = root && findNodeAtLocation(root, path);
  const member = found?.parent?.type === "property" ? found.parent : found;
  const container = member?.parent;
  if (!member || !container?.children) return text;

  const end = member.offset + member.length;
  const previous = container.children[container.children.indexOf(member) - 1];
  const comma = commaAfter(text, end) ?? (previous && commaAfter(text, previous.offset + previous.length));
  const before = text.slice(0, member.offset);
  // The line break before it stays if it is all that ends a comment.
  const endsLine = /^,?[ \t]*\r?\n/.test(text.slice(end, end + 100));
  const start = endsLine ? before.trimEnd().length : member.offset;
  let edited = text;
  if (comma !== undefined && comma >= end) edited = cut(edited, comma, comma + 1);
  edited = cut(edited, start, end);
  if (comma !== undefined && comma < end) edited = cut(edited, comma, comma + 1);

  const inside = edited.slice(
    container.offset + 1,
    container.offset + container.length - 1 - (text.length - edited.length),
  );
  if (inside.trim() !== "") return edited;
  if (path.length > keep + 1) return removeJson(edited, path.slice(0, -1), keep);
  return cut(edited, container.offset + 1, container.offset + 1 + inside.length);
}
