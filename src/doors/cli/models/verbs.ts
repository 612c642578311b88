import type { ProviderKey } from "#src/domain/models/operations.ts";
import { Refusal } from "#src/lib/errors.ts";
import { printEither } from "../terminal/output.ts";
import { table } from "../terminal/table.ts";
import { type Verb, verb } from "../verb.ts";
import { readSecret } from "./secret.ts";

function sourceOf({ base_url, stored_for, variable }: ProviderKey): string {
  if (variable) return stored_for ? `$${variable}, before the stored one` : `$${variable}`;
  if (!stored_for) return "none";
  return stored_for === base_url ? "stored" : `stored, but for ${stored_for}`;
}

export const modelVerbs: Verb[] = [
  verb<"list_keys", { provider?: string; remove?: boolean }>({
    path: "admin auth",
    summary: "Store a provider's key, typed unseen or piped in; with no provider, list the keys",
    arguments: "[provider]",
    flags: { "--remove": { field: "remove", help: "Remove the stored key instead" } },
    example: "admin auth anthropic",
    show: (keys) =>
      table(
        ["PROVIDER", "KEY", "ADDRESS"],
        keys.map((key) => [key.provider, sourceOf(key), key.base_url]),
      ),

    async run({ client, input: { provider, remove }, json, print }) {
      if (remove) {
        if (!provider) throw new Refusal(422, "provider: name the one whose key to remove");
        const result = await client.call("remove_key", { provider });
        return printEither(
          json,
          result,
          result.removed ? `Removed the key of ${provider}.` : `No key of ${provider} is stored.`,
        );
      }
      const keys = await client.call("list_keys", {});
      if (!provider) return print(keys);

      // Nobody is asked to type a key that will be refused for its provider's name.
      const address = keys.find((key) => key.provider === provider)?.base_url;
      const key = address ? await readSecret(`Key for ${provider} at ${address} (not shown): `) : "";
      const stored = await client.call("store_key", { provider, key });
      const caveat = stored.variable ? ` Where ${stored.variable} is set, as it is here, that comes first.` : "";
      printEither(json, stored, `Stored the key of ${provider}, to be sent only to ${stored.base_url}.${caveat}`);
    },
  }),
];
