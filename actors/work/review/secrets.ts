import { secretsOf } from "#src/domain/secrets/credentials.ts";
import { secretsInCredentialFiles, secretsInOpenFiles } from "#src/domain/secrets/in-files.ts";
import type { Runtime } from "#src/runtime/actor/runtime.ts";
import type { Caller } from "#src/runtime/protocol/callers.ts";
import type { Checkout } from "../git/checkout.ts";

/** A worker can write the worktree's `.env`, and must not hide code from its reviewer by calling that a secret. */
const INERT = /^[\w+/=.@%-]+$/;

/** The secrets to keep out of what is shown of an item's files. */
export async function secretsAround(
  runtime: Runtime,
  { repo, path, env }: Checkout,
  reader: Caller,
): Promise<string[]> {
  const { config } = await runtime.settings(repo);
  const home = env?.HOME ?? reader.env.HOME;
  const secrets = [
    ...[env ?? {}, reader.env, runtime.system.env].flatMap((each) => secretsOf(each, config, runtime.home)),
    ...secretsInOpenFiles(repo, home),
    ...secretsInCredentialFiles(repo, home),
    ...secretsInCredentialFiles(path, home).filter((secret) => INERT.test(secret)),
  ];
  return [...new Set(secrets)];
}
