import { MAX_TRIGGER_CHARS } from "#src/domain/automation/triggers.ts";
import { newRequestId } from "#src/lib/ids.ts";
import type { Input } from "#src/runtime/operations/index.ts";
import { groupTexts } from "#src/runtime/protocol/event-log.ts";
import { hasLz4, toBlock } from "#src/runtime/protocol/text-block.ts";
import type { Client } from "./client.ts";

/** Each batch costs a sync. Past this, larger ones gain little and hold the daemon's thread for longer. */
const BATCH_CHARS = 1024 * 1024;
/** A smaller batch costs about the same either way, so a slow stream never loads LZ4 and is stored as plain text. */
const MIN_COMPRESSED_CHARS = 16 * 1024;
/** What an event takes beside its text. */
const ENVELOPE_CHARS = 50;
const MAX_IN_FLIGHT = 3;

interface Batch {
  texts: string[];
  chars: number;
}

function compressed({ texts, chars }: Batch): Pick<Input<"fire_triggers">, "texts" | "blocks"> {
  const isWorthIt = chars >= MIN_COMPRESSED_CHARS && typeof texts[0] === "string" && hasLz4();
  const blocks = isWorthIt ? groupTexts(texts, ENVELOPE_CHARS).map(toBlock) : undefined;
  return blocks?.every(Boolean) ? { blocks } : { texts };
}

/**
 * Fires one trigger for a stream of texts, in order and once each through any crash. What is added while the daemon
 * is busy is sent as one batch. After a refusal nothing further is committed, and `flush` rejects.
 */
export class Publisher {
  /** How many are committed. */
  count = 0;
  /** Resolves to the refusal, if there is one. */
  readonly refused: Promise<Error>;
  #refuse: (error: Error) => void = () => {};
  readonly #client: Client;
  readonly #trigger: { name: string; data?: unknown };
  readonly #charsBeside: number;
  /** Only the last may have room. */
  readonly #waiting: Batch[] = [];
  /** Oldest first. Each settles after the one before it, and one that was refused stays. */
  readonly #inFlight: { id: string; answered: Promise<void> }[] = [];

  constructor(client: Client, name: string, data?: unknown) {
    this.refused = new Promise((resolve) => {
      this.#refuse = resolve;
    });
    this.#client = client;
    this.#trigger = { name, data };
    this.#charsBeside = ENVELOPE_CHARS + (JSON.stringify(data)?.length ?? 0);
  }

  /** Resolves when there is room for more. */
  async add(texts: Iterable<string>): Promise<void> {
    for (const text of typeof texts === "string" ? [texts] : texts) {
      // One that will be refused goes alone, so that all before it are committed.
      const isBad = typeof text !== "string" || text.length > MAX_TRIGGER_CHARS;
      let batch = this.#waiting.at(-1);
      if (!batch || isBad || batch.chars >= BATCH_CHARS) {
        batch = { texts: [], chars: 0 };
        this.#waiting.push(batch);
      }
      batch.texts.push(text);
      batch.chars += isBad ? BATCH_CHARS : text.length + this.#charsBeside;
    }
    this.#send();
    while (this.#waiting.length > 1) await this.#inFlight[0]?.answered;
  }

  /** Resolves when all that was added is committed. */
  async flush(): Promise<void> {
    while (this.#inFlight[0]) await this.#inFlight[0].answered;
  }

  #send(): void {
    // A batch with room in it waits for more, unless the daemon would otherwise be idle.
    while (this.#inFlight.length < MAX_IN_FLIGHT && this.#waiting.length > (this.#inFlight.length > 0 ? 1 : 0)) {
      const batch = this.#waiting.shift() as Batch;
      const before = this.#inFlight.at(-1);
      const id = newRequestId();
      const call = this.#fire(batch, id, before?.id);
      const answered = Promise.resolve(before?.answered)
        .then(() => call)
        .then(({ count }) => {
          this.count += count;
          this.#inFlight.shift();
          this.#send();
        });
      call.catch(() => {});
      answered.catch(this.#refuse);
      this.#inFlight.push({ id, answered });
    }
  }

  async #fire(batch: Batch, requestId: string, follows: string | undefined): Promise<{ count: number }> {
    return this.#client.call("fire_triggers", { ...this.#trigger, ...compressed(batch), follows }, { requestId });
  }
}
