import { Command, Option } from "commander";
import { Client } from "#src/doors/client/client.ts";
import { isRefusal, Refusal } from "#src/lib/errors.ts";
import { productVersion } from "#src/runtime/install/installation.ts";
import { catalogue } from "#src/runtime/operations/catalogue.ts";
import { coerceValue, jsonOrText, secondsOf, typesOf } from "#src/runtime/operations/coerce.ts";
import type { CatalogueEntry, PropertySchema } from "#src/runtime/protocol/catalogue.ts";
import { GROUPS } from "./groups.ts";
import { exitWhenReaderLeaves, printJson, printLine } from "./terminal/output.ts";
import type { Flag, Verb } from "./verb.ts";

/** Reads text as the type that the schema wants. What does not parse goes on as text, for the daemon to refuse. */
function coerce(field: string, text: string, schema: PropertySchema | undefined, previous?: unknown): unknown {
  if (!schema) return text;
  const types = typesOf(schema);
  if (types.length === 0) return jsonOrText(text);
  if (!types.includes("array") || types.includes("string")) return coerceValue(field, text, schema);
  return [...((previous as unknown[]) ?? []), coerce(field, text, schema.items)];
}

function parseDuration(flag: string | undefined, text: string): number {
  const seconds = secondsOf(text);
  if (seconds === undefined) throw new Refusal(422, `${flag}: must be a duration such as 90, 90s, 10m or 2h`);
  return seconds;
}

export function summaryOf({ summary, operation }: Verb): string {
  return summary ?? (operation && catalogue()[operation]?.description.split(/\.(?: |$)/)[0]) ?? "";
}

function helpOf(schema: PropertySchema | undefined): string {
  const choices = schema?.enum ? ` (${schema.enum.join(", ")})` : "";
  return `${schema?.description ?? ""}${choices}`.trim();
}

async function invoke(
  verb: Verb,
  input: Record<string, unknown>,
  json: boolean,
  verbs: readonly Verb[],
): Promise<void> {
  if (verb.follows || input.follow) exitWhenReaderLeaves();
  const client = new Client({ door: "cli", start: verb.startsDaemon });
  const print = (payload: unknown): void =>
    json || !verb.show ? printJson(payload) : printLine(verb.show(payload as never));
  if (verb.run) process.exitCode = (await verb.run({ client, input: input as never, json, verbs, print })) ?? 0;
  else if (verb.operation) print(await client.call(verb.operation, input as never));
}

/** The daemon speaks of `timeout_s`, where the person typed `--timeout`. */
function withFlagNames(error: unknown, options: readonly Option[], fields: Map<string, string>): unknown {
  if (!isRefusal(error)) return error;
  const flagOf = (field: string): string =>
    options.find((option) => fields.get(option.attributeName()) === field)?.long ?? field;
  return new Refusal(error.code, error.reason.replace(/\b\w+_s(?=: )/g, flagOf));
}

function addVerb(parent: Command, name: string, verb: Verb, verbs: readonly Verb[]): void {
  const entry: CatalogueEntry | undefined = verb.operation && catalogue()[verb.operation];
  const schemas = entry?.input_schema.properties ?? {};
  const command = parent.command(name, { hidden: verb.hidden }).description(summaryOf(verb));
  command.addHelpText("after", `\nExample:\n  wakeful ${verb.example}`);
  if (verb.arguments) command.arguments(verb.arguments);

  const fields = new Map<string, string>();
  for (const [flags, target] of Object.entries(verb.flags ?? {})) {
    const { field, help, parse }: Flag = typeof target === "string" ? { field: target } : target;
    const option = new Option(flags, help ?? helpOf(schemas[field]));
    if (option.required)
      option.argParser<unknown>((text, previous) => {
        if (parse) return parse(text, previous as never);
        return field.endsWith("_s") ? parseDuration(option.long, text) : coerce(field, text, schemas[field], previous);
      });
    fields.set(option.attributeName(), field);
    command.addOption(option);
  }
  command.option("--json", "Print the payload as JSON");

  command.action(() => {
    const input: Record<string, unknown> = {};
    command.registeredArguments.forEach((argument, index) => {
      const value: string | string[] | undefined = command.processedArgs[index];
      input[argument.name()] =
        typeof value === "string" ? coerce(argument.name(), value, schemas[argument.name()]) : value;
    });
    for (const [attribute, field] of fields) {
      if (command.getOptionValueSource(attribute) === "cli") input[field] = command.getOptionValue(attribute);
    }
    return invoke(verb, input, Boolean(command.optsWithGlobals().json), verbs).catch((error) => {
      throw withFlagNames(error, command.options, fields);
    });
  });
}

/** The commander program for these verbs. It throws where commander would exit. */
export function buildProgram(verbs: readonly Verb[], all = verbs): Command {
  const program = new Command("wakeful")
    .description("Start something, walk away, and be told the truth about it exactly once.")
    .version(productVersion())
    .enablePositionalOptions()
    .option("--json", "Print the payload as JSON")
    .configureOutput({ outputError: (text, write) => write(text.replace(/^error:/, "wakeful:")) })
    .exitOverride();

  for (const verb of verbs) {
    const words = verb.path.split(" ");
    let parent = program;
    words.slice(0, -1).forEach((word, depth) => {
      const description = GROUPS[words.slice(0, depth + 1).join(" ")] ?? "";
      parent =
        parent.commands.find((command) => command.name() === word) ?? parent.command(word).description(description);
    });
    addVerb(parent, words.at(-1) as string, verb, all);
  }
  return program;
}
