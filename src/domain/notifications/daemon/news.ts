// News that no table stands for is stored by the commit that makes it, and handed on from there.
import { withoutSecrets } from "#src/domain/secrets/credentials.ts";
import { messageOf } from "#src/lib/errors.ts";
import type { Core } from "#src/runtime/daemon/core.ts";
import type { Write } from "#src/runtime/protocol/store.ts";
import type { News } from "../types.ts";
import { raiseNotification } from "./desktop.ts";

export async function tellDesktop({ configuration }: Core, { title, body }: News): Promise<boolean> {
  const config = configuration.current;
  return config.notify.desktop && raiseNotification(title, body, withoutSecrets(process.env, config));
}

async function handOn(core: Core): Promise<void> {
  const waiting = core.store.query("news.waiting");
  if (waiting.length === 0) return;
  const unseen = waiting.filter(({ news }) => !core.viewers.isFollowed(news.session_id));
  const writes: Write[] = [
    ...unseen.flatMap(({ id, news }) => core.outboxes?.queueing(`news ${id}`, news) ?? []),
    ["news.remove", waiting.map(({ id }) => id)],
  ];
  await core.store.commit({ writes, runs: [] });
  for (const { news } of unseen) void tellDesktop(core, news);
}

/** For once the outboxes are open. It begins with what a crash left. */
export function relayNews(core: Core): void {
  let last = Promise.resolve();
  const relay = (): void => {
    last = last.then(() => handOn(core)).catch((error) => core.log.warn(`cannot pass on news: ${messageOf(error)}`));
  };
  core.store.onCommitted(({ signals }) => signals.some(({ topic }) => topic === "news") && relay());
  relay();
}
