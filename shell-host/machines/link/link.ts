import type { Address } from "#src/domain/machines/types.ts";
import { Refusal } from "#src/lib/errors.ts";
import { Waiters } from "#src/lib/waiters.ts";
import type { Environment } from "#src/runtime/protocol/callers.ts";
import { asciiWord } from "../../launch/launcher.ts";
import { Connection } from "./connection.ts";
import { type Fault, faultIn } from "./ssh.ts";

/** Attempts are a tenth of the outage apart, within these bounds. */
const RETRY_MS = { least: 250, most: 30_000, refused: 60_000 };
/** A connection that nothing needs is kept this long for the next command. */
const LINGER_MS = 60_000;
/** A link that is back within this time was never unreachable. */
const BLIP_MS = 1500;
export const UNREACHABLE = 502;

/** What the helper says of the login that it runs in. */
export interface Login {
  boot: string;
  env: Environment;
}

export interface Answer {
  code: number;
  output: Buffer;
}

export interface LinkListener {
  isNeeded(): boolean;
  connected(): void;
  heard(words: string[], body: Buffer): void;
  /** It has been out of reach since then. */
  unreachable(sinceMs: number): void;
}

function loginOf(boot: string, listing: Buffer): Login {
  const pairs = listing.toString().split("\0");
  return { boot, env: Object.fromEntries(pairs.map((pair) => pair.split(/=(.*)/s, 2)).filter(([name]) => name)) };
}

/** The one connection to a machine, made again for as long as something needs it. */
export class Link {
  /** While it is connected. */
  login: Login | undefined;
  /** Why the last attempt failed or the last connection ended, until there is a new one. */
  fault: Fault | undefined;
  /** What ssh runs with. */
  env: Environment;
  readonly address: Address;
  readonly #store: string;
  readonly #listener: LinkListener;
  readonly #changes = new Waiters();
  readonly #asked = new Map<number, (answer?: Answer) => void>();
  #connection: Connection | undefined;
  #retry: NodeJS.Timeout | undefined;
  #lostMs: number | undefined;
  #patience = new AbortController();
  #usedMs = 0;
  #serial = 0;

  constructor(address: Address, store: string, env: Environment, listener: LinkListener) {
    this.address = address;
    this.env = env;
    this.#store = store;
    this.#listener = listener;
  }

  /** Tries at once, and refuses if that fails. */
  async ready(): Promise<Login> {
    this.#usedMs = performance.now();
    if (!this.login) {
      this.connect();
      await this.#changes.wait("");
    }
    if (!this.login) throw this.#refusal();
    return this.login;
  }

  /** Waits for as long as it takes: until the signal or, without one, `giveUp`. */
  async reached(signal = this.#patience.signal): Promise<Login> {
    this.#usedMs = performance.now();
    while (!this.login) {
      if (!this.#retry) this.connect();
      await this.#changes.wait("", signal);
      signal.throwIfAborted();
    }
    return this.login;
  }

  giveUp(refusal: Refusal): void {
    this.#patience.abort(refusal);
    this.#patience = new AbortController();
  }

  connect(): void {
    clearTimeout(this.#retry);
    this.#retry = undefined;
    this.#connection ??= new Connection(this.address, this.#store, this.env, {
      heard: (words, body) => this.#heard(words, body),
      closed: (stderr) => this.#closed(stderr),
    });
  }

  /** Does nothing without a connection. */
  send(request: string): void {
    // Before bash 5, a read of no characters never returns.
    if (this.login && request) this.#connection?.send(request);
  }

  /** Runs some bash there, in the folder of our commands. If this refuses, it may or may not have run. */
  ask(script: string): Promise<Answer> {
    return this.#request((serial) => `ask ${serial} ${asciiWord(script)}`);
  }

  /** Resolves once all output and exits that are there by now have been heard. */
  async flush(): Promise<void> {
    await this.#request((serial) => `tell flush ${serial}`);
  }

  /** If it is still needed, a new connection follows. */
  drop(cause: string): void {
    this.#connection?.close(cause);
  }

  #request(request: (serial: number) => string): Promise<Answer> {
    if (!this.login) return Promise.reject(this.#refusal());
    return new Promise((resolve, reject) => {
      this.#asked.set(++this.#serial, (answer) => (answer ? resolve(answer) : reject(this.#refusal())));
      this.send(request(this.#serial));
    });
  }

  #refusal(): Refusal {
    return new Refusal(UNREACHABLE, `cannot reach ${this.address.name}: ${this.fault?.words ?? "not connected"}`);
  }

  #isNeeded(): boolean {
    return this.#asked.size > 0 || this.#changes.isAwaited("") || this.#listener.isNeeded();
  }

  #heard(words: string[], body: Buffer): void {
    const [kind, first = "", code, inline] = words;
    if (kind === "hello") {
      [this.login, this.fault, this.#lostMs] = [loginOf(first, body), undefined, undefined];
      this.#listener.connected();
      this.#changes.notify("");
    } else if (kind === "answer") {
      const output = Buffer.from(inline || body.toString("latin1"), "base64");
      this.#asked.get(Number(first))?.({ code: Number(code), output });
      this.#asked.delete(Number(first));
    } else if (kind !== "beat") this.#listener.heard(words, body);
    else if (this.#isNeeded()) this.#usedMs = performance.now();
    else if (performance.now() - this.#usedMs > LINGER_MS) this.drop("");
  }

  #closed(stderr: string): void {
    const wasConnected = this.login !== undefined;
    [this.login, this.#connection] = [undefined, undefined];
    this.fault = wasConnected && !this.#isNeeded() ? undefined : faultIn(stderr, this.address);
    for (const settle of this.#asked.values()) settle();
    this.#asked.clear();
    this.#changes.notify("");

    const isNewOutage = this.#lostMs === undefined;
    const lostMs = this.#lostMs ?? Date.now();
    this.#lostMs = lostMs;
    if (isNewOutage) setTimeout(() => this.#lostMs === lostMs && this.#listener.unreachable(lostMs), BLIP_MS);
    else if (Date.now() - lostMs > BLIP_MS) this.#listener.unreachable(lostMs);
    const share = Math.min(RETRY_MS.most, Math.max(RETRY_MS.least, (Date.now() - lostMs) / 10));
    this.#retry = setTimeout(
      () => {
        this.#retry = undefined;
        if (this.#isNeeded()) this.connect();
        else this.#lostMs = undefined;
      },
      wasConnected ? 0 : this.fault?.is_lasting ? RETRY_MS.refused : share,
    );
  }
}
