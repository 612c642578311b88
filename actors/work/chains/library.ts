// `extends`: components inherit from library entries of their own kind. Maps merge deeply, and lists replace.
import { isTable } from "#src/lib/objects.ts";
import type { FileFault, YamlFile } from "../yaml-file.ts";
import { librarySchema } from "./schema.ts";

type Section = "nodes" | "steps" | "tasks";
type Fields = Record<string, unknown>;

/** The keys that hold a component, or a list of them, and of which kind. */
const SECTIONS = new Map<PropertyKey, Section>([
  ["nodes", "nodes"],
  ["steps", "steps"],
  ["tasks", "tasks"],
  ["judge", "tasks"],
  ["escalation", "tasks"],
  ["auto_review", "tasks"],
]);

const MAX_DEPTH = 32;
const MAX_COMPONENTS = 10_000;

function merge(base: Fields, own: Fields): Fields {
  const merged = Object.entries(own).map(([key, value]) => {
    const inherited = base[key];
    return [key, isTable(inherited) && isTable(value) ? merge(inherited, value) : value];
  });
  return { ...base, ...Object.fromEntries(merged) };
}

export class Library {
  /** The person's file first, and then the shipped one. */
  readonly #files: YamlFile[];

  constructor(files: YamlFile[]) {
    for (const file of files) file.parse(librarySchema);
    this.#files = files;
  }

  #entry(section: Section, name: unknown): { file: YamlFile; fields: Fields } | undefined {
    for (const file of this.#files) {
      const entries = (file.data as Record<Section, Record<string, Fields> | undefined>)[section] ?? {};
      if (typeof name === "string" && Object.hasOwn(entries, name)) return { file, fields: entries[name] as Fields };
    }
    return undefined;
  }

  /** A chain's data with every `extends` filled in. */
  resolve(chain: YamlFile): unknown {
    let components = 0;
    const visit = (
      value: unknown,
      section: Section | undefined,
      file: YamlFile,
      path: PropertyKey[],
      depth: number,
    ): unknown => {
      if (Array.isArray(value)) return value.map((each, index) => visit(each, section, file, [...path, index], depth));
      if (!isTable(value)) return value;
      if (depth > MAX_DEPTH) throw file.faultAt(path, `extends: goes round in a circle, or over ${MAX_DEPTH} deep`);
      if (section && ++components > MAX_COMPONENTS) throw chain.faultAt([], `holds over ${MAX_COMPONENTS} components`);

      const inherits = section !== undefined && "extends" in value;
      const own = Object.entries(value)
        .filter(([key]) => !(inherits && key === "extends"))
        .map(([key, inner]) => [key, visit(inner, SECTIONS.get(key), file, [...path, key], depth + 1)]);
      if (!inherits) return Object.fromEntries(own);
      const entry = this.#entry(section, value.extends);
      if (!entry)
        throw file.faultAt([...path, "extends"], `extends: the library's ${section} have no ${value.extends}`);
      const base = visit(entry.fields, section, entry.file, [section, String(value.extends)], depth + 1) as Fields;
      return merge({ ...base, id: entry.fields.id ?? value.extends }, Object.fromEntries(own));
    };
    return visit(chain.data, undefined, chain, [], 0);
  }

  /** A fault at a place in the resolved chain, in whichever file that place was written. */
  faultAt(file: YamlFile, path: PropertyKey[], cause: string): FileFault {
    const { file: where, path: place } = this.#origin(file, path);
    return where.faultAt(place, cause);
  }

  #origin(file: YamlFile, path: PropertyKey[]): { file: YamlFile; path: PropertyKey[]; missing: number } {
    const { depth } = file.find(path);
    let best = { file, path, missing: path.length - depth };
    let value = file.data;
    let section: Section | undefined;
    for (const [index, key] of path.slice(0, depth).entries()) {
      value = (value as Record<PropertyKey, unknown> | undefined)?.[key];
      section = SECTIONS.get(key) ?? section;
      const entry = section && isTable(value) && this.#entry(section, value.extends);
      if (!entry) continue;
      const inherited = this.#origin(entry.file, [
        section as Section,
        (value as Fields).extends as string,
        ...path.slice(index + 1),
      ]);
      if (inherited.missing < best.missing) best = inherited;
    }
    return best;
  }
}
