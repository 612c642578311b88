import type { Problem } from "#src/domain/automation/types.ts";
import { titleOf } from "#src/domain/overview/daemon/prompts.ts";
import { messageOf } from "#src/lib/errors.ts";
import { configPath } from "#src/runtime/config/load.ts";
import type { Core } from "#src/runtime/daemon/core.ts";
import type { Write } from "#src/runtime/protocol/store.ts";
import { chatChannel } from "../chat.ts";
import { ntfyChannel, topicOf } from "../ntfy.ts";
import type { Channel, News } from "../types.ts";
import { maskedMessage } from "../wording.ts";
import { maskFor, projectName } from "./current.ts";
import { Outbox } from "./outbox.ts";

const GUESSABLE_TOPIC_CHARS = 16;

/** An outbox for each channel of the config. A daemon with none never loads this. */
export class Outboxes {
  readonly #core: Core;
  /** By all that their channels were made from. */
  readonly #open = new Map<string, Outbox>();
  #faults: string[] = [];

  constructor(core: Core) {
    this.#core = core;
    core.store.onCommitted(() => {
      for (const outbox of this.#open.values()) outbox.noteChange();
    });
  }

  get problems(): Problem[] {
    const failing = [...this.#open.values()].flatMap(({ channel, faults }) =>
      [...faults.values()].map((fault) => `${channel.name}: ${fault}`),
    );
    return [...this.#faults, ...failing].map((reason) => ({ file: configPath(this.#core.home), reason }));
  }

  /** Takes up the config in force. */
  update(): void {
    const { ntfy, webhook } = this.#core.configuration.current.notify;
    const wanted = new Map<string, Channel>();
    this.#faults = [];
    if (webhook) wanted.set(JSON.stringify(webhook), chatChannel(webhook));
    try {
      const topic = ntfy && topicOf(ntfy, this.#core.home);
      if (ntfy && !topic) throw new Error(`there is no topic for ${ntfy.url}; run wakeful admin phone`);
      if (ntfy && topic) wanted.set(JSON.stringify([ntfy.url, ntfy.token_env, topic]), ntfyChannel(ntfy, topic));
      if (topic && topic.length < GUESSABLE_TOPIC_CHARS) {
        this.#faults.push("notify.ntfy: strangers could guess so short a topic; run wakeful admin phone --new-topic");
      }
    } catch (error) {
      this.#faults.push(`notify.ntfy: ${messageOf(error)}`);
    }

    for (const [key, outbox] of this.#open) {
      if (wanted.has(key)) continue;
      outbox.close();
      this.#open.delete(key);
    }
    for (const [key, channel] of wanted) {
      if (!this.#open.has(key)) this.#open.set(key, new Outbox(this.#core, channel));
    }
  }

  /** The writes that keep news for each channel. */
  queueing(key: string, { title, body, ...about }: News): Write[] {
    const { store, configuration } = this.#core;
    const named = title.replace(/^Wakeful: /, "");
    const session = named === about.session_id ? store.query("session.state", named) : undefined;
    const message = {
      ...maskedMessage(projectName(store, about), session ? titleOf(store, session) : named, body, maskFor(this.#core)),
      link: configuration.current.http.public_url,
    };
    return [...this.#open.values()].map(({ channel }): Write => ["push.queue", { channel: channel.id, key, message }]);
  }
}
