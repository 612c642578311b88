import * as z from "zod";
import { type Operations, returns } from "#src/runtime/operations/define.ts";

/** A provider and where its key would come from. It never holds the key. */
export interface ProviderKey {
  provider: string;
  base_url: string;
  /** The address that a stored key belongs to. */
  stored_for: string | null;
  /** The variable of the caller's that holds a key, which comes before a stored one. */
  variable: string | null;
}

/** Whether sessions could start. It never holds the key. */
export interface ModelCheck {
  /** The session that a schedule, watch or hook would create. Null for one that the caller starts. */
  session: string | null;
  /** Null if none is configured and there is no key to choose one by. */
  model: string | null;
  /** A variable's name, `stored`, or null for a provider that takes none. */
  key?: string | null;
  fault?: string;
}

const provider = z.string().describe("A built-in provider, such as anthropic, or one from config.toml");

const row = { handler: "daemon", effect: "write", afterCrash: "repeat", callers: ["person"], agent: false } as const;

export const modelOperations = {
  list_keys: {
    ...row,
    description: "List the providers and where the key of each comes from.",
    effect: "read",
    input: z.strictObject({}),
    output: returns<ProviderKey[]>(),
  },
  check_models: {
    ...row,
    description: "Say which model and key new sessions would get. No provider is asked.",
    effect: "read",
    callers: "anyone",
    input: z.strictObject({}),
    output: returns<ModelCheck[]>(),
  },
  store_key: {
    ...row,
    description: "Store a provider's key, for sessions that start with nobody's environment.",
    input: z.strictObject({ provider, key: z.string().max(8192) }),
    output: returns<ProviderKey>(),
  },
  remove_key: {
    ...row,
    description: "Remove a provider's stored key.",
    effect: "destructive",
    input: z.strictObject({ provider }),
    output: returns<{ provider: string; removed: boolean }>(),
  },
} satisfies Operations;
