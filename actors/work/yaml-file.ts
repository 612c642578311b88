// The person's YAML files, with faults that name file, line and cause.
import { statSync } from "node:fs";
import { type Document, isAlias, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument } from "yaml";
import type * as z from "zod";
import type { ChainFault } from "#src/domain/work/views.ts";
import { messageOf, Refusal } from "#src/lib/errors.ts";
import { check } from "#src/lib/validation.ts";
import { readWritten, type UnreadableText } from "#src/lib/written-files.ts";

export class FileFault extends Refusal {
  readonly fault: ChainFault;

  constructor(fault: ChainFault) {
    super(503, `${fault.file}:${fault.line}: ${fault.cause}`);
    this.fault = fault;
  }
}

export class YamlFile {
  readonly file: string;
  readonly data: unknown;
  readonly #lines = new LineCounter();
  readonly #document: Document;

  constructor(file: string, text: string) {
    this.file = file;
    this.#document = parseDocument(text, { lineCounter: this.#lines, prettyErrors: false, merge: true });
    const [error] = this.#document.errors;
    if (error) throw new FileFault({ file, line: this.#lines.linePos(error.pos[0]).line, cause: error.message });
    try {
      // JSON refuses an alias that contains itself.
      this.data = JSON.parse(JSON.stringify(this.#document.toJS() ?? {}));
    } catch (error) {
      throw this.faultAt([], messageOf(error).split("\n")[0] as string);
    }
  }

  /** The line of the deepest part of `path` that is written in this file, and how many keys deep that is. */
  find(path: PropertyKey[]): { line: number; depth: number } {
    let node: unknown = this.#document.contents;
    let offset = (isNode(node) && node.range?.[0]) || 0;
    let depth = 0;
    for (const key of path) {
      if (isAlias(node)) node = node.resolve(this.#document);
      const pair = isMap(node)
        ? node.items.find((item) => isScalar(item.key) && `${item.key.value}` === key)
        : undefined;
      const found = isSeq(node) ? node.items[key as number] : pair?.key;
      if (!isNode(found)) break;
      offset = found.range?.[0] ?? offset;
      node = pair ? pair.value : found;
      depth++;
    }
    return { line: Math.max(1, this.#lines.linePos(offset).line), depth };
  }

  faultAt(path: PropertyKey[], cause: string): FileFault {
    return new FileFault({ file: this.file, line: this.find(path).line, cause });
  }

  parse<Schema extends z.ZodType>(schema: Schema): z.output<Schema> {
    const checked = check(schema, this.data);
    if ("fault" in checked) throw this.faultAt(checked.fault.path, checked.fault.text);
    return checked.value;
  }
}

function textOf(file: string): string {
  try {
    return readWritten(file) ?? "";
  } catch (error) {
    throw new FileFault({ file, line: (error as UnreadableText).line ?? 1, cause: messageOf(error) });
  }
}

const loaded = new Map<string, { version: string; yaml: YamlFile }>();

/** Undefined if there is no such file. The same object comes back until the file changes. */
export function readYaml(file: string): YamlFile | undefined {
  const stats = statSync(file, { bigint: true, throwIfNoEntry: false });
  if (!stats) return undefined;
  const version = [stats.ino, stats.size, stats.ctimeNs].join();
  if (loaded.get(file)?.version !== version) loaded.set(file, { version, yaml: new YamlFile(file, textOf(file)) });
  return loaded.get(file)?.yaml;
}
