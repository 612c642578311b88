import { readKeys, TOPIC_KEY, writeKey } from "#src/domain/secrets/credentials.ts";
import type { Handlers } from "#src/runtime/actor/handlers.ts";
import type { Core } from "#src/runtime/daemon/core.ts";
import type { notificationOperations } from "../operations.ts";
import { tellDesktop } from "./news.ts";

/** Starts or stops sending to the phone and the chat, as the config in force has it. */
export async function updateOutboxes(core: Core): Promise<void> {
  const { ntfy, webhook } = core.configuration.current.notify;
  if (ntfy || webhook) {
    const { Outboxes } = await import("./outboxes.ts");
    core.outboxes ??= new Outboxes(core);
  }
  core.outboxes?.update();
}

export function notificationHandlers(core: Core): Pick<Handlers<"daemon">, keyof typeof notificationOperations> {
  const { viewers, home } = core;
  return {
    notify_desktop: async (news) => ({
      raised: !viewers.isFollowed(news.session_id) && (await tellDesktop(core, news)),
    }),

    pair_phone: async (input, { signal }) => (await import("./pairing.ts")).pairPhone(core, input, signal),

    unpair_phone() {
      const removed = Object.hasOwn(readKeys(home), TOPIC_KEY);
      if (removed) writeKey(home, TOPIC_KEY, undefined);
      return { removed };
    },
  };
}
