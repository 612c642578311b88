// Git and gh run filters and helpers, which may be scripts that an agent can edit. So they get no provider key.
import type { Host } from "../../../src/actor/host.ts";
import { withoutSecrets } from "../../../src/lib/credentials.ts";

let source: Host | undefined;

/** Until this is called, only the built-in providers' variables are known. */
export function withholdKeys(host: Host): void {
  source = host;
}

export async function withoutKeys(env: NodeJS.ProcessEnv, directory: string): Promise<NodeJS.ProcessEnv> {
  return withoutSecrets(env, (await source?.settings(directory))?.config ?? { providers: {} });
}
