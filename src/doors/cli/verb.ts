import type { Client } from "#src/doors/client/client.ts";
import type { Input, OperationName, Output } from "#src/runtime/operations/index.ts";

/** A flag that the operation's schema does not describe, or that needs its own reading. */
export interface Flag {
  field: string;
  help?: string;
  /** Gets the value so far as well, for a flag that may be repeated. */
  parse?(text: string, previous: never): unknown;
}

export interface Invocation<Name extends OperationName, Extra> {
  client: Client;
  /** The arguments and flags that were given, by field name. The daemon checks them. */
  input: ([Name] extends [never] ? unknown : Input<Name>) & Extra;
  json: boolean;
  /** Every verb, for those that list or run others. */
  verbs: readonly Verb[];
  /** Prints a payload: as JSON under `--json`, otherwise as the verb's `show` has it. */
  print(payload: Output<Name>): void;
}

/** A command-line verb. Help, flag types and completions come from its operation's row in the table. */
export interface Verb<Name extends OperationName = OperationName, Extra = object> {
  /** Such as `shell read`. */
  path: string;
  operation?: Name;
  /** By default the first sentence of the operation's description. */
  summary?: string;
  /** Such as `<id> [text]`. Each is named for the field that it fills. */
  arguments?: string;
  /** From commander's form, such as `--timeout <seconds>`, to the field that it fills. */
  flags?: Record<string, string | Flag>;
  /** Without the leading `wakeful`. */
  example: string;
  /** Left out of help and completions. */
  hidden?: boolean;
  /** It prints for as long as there is news, as any verb does under `--follow`. */
  follows?: boolean;
  /** False for a verb that must not start the daemon. */
  startsDaemon?: boolean;
  /** By default it calls the operation with the input and prints the payload. May return an exit code. */
  run?(invocation: Invocation<Name, Extra>): Promise<number | undefined> | Promise<void>;
  /** The payload for people. Control sequences in it are defused, except for the colours of `style.ts`. */
  show?(payload: Output<Name>): string;
}

/** Checks a verb against its operation's types, and lets it join a list of others. `never` is for one that has none. */
export function verb<Name extends OperationName, Extra = object>(definition: Verb<Name, Extra>): Verb {
  return definition as unknown as Verb;
}
