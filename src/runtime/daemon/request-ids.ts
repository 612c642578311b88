import { hash } from "node:crypto";
import { type Outcome, Refusal } from "#src/lib/errors.ts";
import { isTable } from "#src/lib/objects.ts";
import type { OperationRequest } from "#src/runtime/protocol/actors.ts";
import type { Write } from "#src/runtime/protocol/store.ts";
import type { Store } from "#src/runtime/store/store.ts";

/** A request that is refused with one of these did nothing, so its id may be used for a corrected one. */
const NOTHING_DONE = [400, 403, 404, 409, 413, 422, 429];

function withSortedKeys(_key: string, value: unknown): unknown {
  // JSON would make a number of each byte.
  if (Array.isArray(value)) return value.map((item) => (Buffer.isBuffer(item) ? hash("sha256", item) : item));
  if (!isTable(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}

/**
 * Refuses a caller's own request id when it comes again with another request. The first request's fingerprint joins
 * the store's next transaction, so it is on disk no later than any effect, and costs no commit.
 */
export class RequestIds {
  readonly #store: Store;
  /** Null gives an id up. */
  readonly #unsaved = new Map<string, string | null>();

  constructor(store: Store) {
    this.#store = store;
    store.addToEachTransaction(() =>
      [...this.#unsaved].map(([id, fingerprint]): Write => ["request.fingerprint", { id, fingerprint }]),
    );
    store.onCommitted(() => this.#unsaved.clear());
  }

  async guard(request: OperationRequest, isRead: boolean, run: () => Promise<Outcome>): Promise<Outcome> {
    const { id, operation, input } = request;
    const fingerprint = hash("sha256", JSON.stringify([operation, input ?? {}], withSortedKeys), "base64url");
    const first = this.#unsaved.has(id) ? this.#unsaved.get(id) : this.#store.query("request.first", id);
    if (first && first !== fingerprint) {
      throw new Refusal(409, "this request id was used for another operation or other input; give each its own");
    }
    if (first || isRead) return run();
    this.#unsaved.set(id, fingerprint);
    const outcome = await run();
    if ("refusal" in outcome && NOTHING_DONE.includes(outcome.refusal.code)) this.#unsaved.set(id, null);
    return outcome;
  }
}
