// Node's own fetch takes no proxy, and gives up on a reply after 300 seconds, which a tool may well need.
import { setTimeout as sleep } from "node:timers/promises";
import { type FetchLike, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { Agent, fetch, Pool, ProxyAgent } from "undici";

const GOODBYE_MS = 1000;

export interface Endpoint {
  url: string;
  headers: Record<string, string>;
  proxy: string | undefined;
}

/** Each call has a time limit of its own. */
function untimedPool(origin: string | URL, options: object): Pool {
  return new Pool(origin, { ...options, headersTimeout: 0, bodyTimeout: 0 });
}

export class HttpTransport extends StreamableHTTPClientTransport {
  readonly #dispatcher: Agent | ProxyAgent;

  constructor({ url, headers, proxy }: Endpoint) {
    const dispatcher = proxy
      ? new ProxyAgent({ uri: proxy, proxyTunnel: false, factory: untimedPool })
      : new Agent({ factory: untimedPool });
    const send: typeof fetch = (input, init) => fetch(input, { ...init, dispatcher });
    super(new URL(url), { requestInit: { headers }, fetch: send as unknown as FetchLike });
    this.#dispatcher = dispatcher;
  }

  /** Tells the server that its session is over, if it listens. */
  async sayGoodbye(): Promise<void> {
    await Promise.race([this.terminateSession().catch(() => {}), sleep(GOODBYE_MS)]);
  }

  override async close(): Promise<void> {
    await super.close();
    await this.#dispatcher.destroy();
  }
}
