import { messageOf } from "#src/lib/errors.ts";
import { runActor } from "#src/runtime/actor/run.ts";
import { type Owner, sessionOf } from "#src/runtime/protocol/callers.ts";
import { mendOverwrites } from "./files/in-place.ts";
import { fileHandlers } from "./files/index.ts";
import { approvalHandlers } from "./handlers/approvals.ts";
import { changeHandlers } from "./handlers/changes.ts";
import { followHandlers } from "./handlers/follow.ts";
import { notifyHandlers } from "./handlers/notify.ts";
import { openHandlers } from "./handlers/open.ts";
import { optionHandlers } from "./handlers/options.ts";
import { steerHandlers } from "./handlers/steer.ts";
import { subagentHandlers } from "./handlers/subagent.ts";
import { Loop } from "./loop.ts";
import type { LiveSession } from "./sessions/live-session.ts";

runActor<"turn-loop">(async (runtime) => {
  const loop = new Loop(runtime);

  function withSession(id: string, act: (session: LiveSession) => unknown): void {
    loop.sessions
      .get(id)
      .then(act)
      .catch((error) => runtime.log("error", `cannot continue session ${id}: ${messageOf(error)}`));
  }

  for (const body of await mendOverwrites(runtime.home)) {
    runtime.log("warn", body);
    runtime.commit([["news.put", { title: "Wakeful: a file may be damaged", body }]]).catch(() => {});
  }
  // A crash between storing a key and committing its session would otherwise leave the key for ever.
  for (const id of await runtime.query("session.unknown", loop.vault.ids())) loop.vault.remove(id);
  void loop.vault.releaseIdle();
  for (const id of await runtime.query("session.unfinished")) withSession(id, (session) => session.feed([]));

  return {
    handlers: {
      ...openHandlers(loop),
      ...optionHandlers(loop),
      ...steerHandlers(loop),
      ...followHandlers(loop),
      ...changeHandlers(loop),
      ...approvalHandlers(loop),
      ...notifyHandlers(loop),
      ...subagentHandlers(loop),
      ...fileHandlers(loop),
    },
    signal({ topic, key }) {
      const id = topic === "inbox" ? sessionOf(key as Owner) : undefined;
      if (id) withSession(id, (session) => session.checkInbox());
    },
    stop: () => loop.servers.close(),
  };
});
