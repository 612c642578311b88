import { lastSeqOf, readLog } from "#src/domain/automation/log-reader.ts";
import { fired, SOURCE_CURSORS } from "#src/domain/automation/triggers.ts";
import { KeyedLock } from "#src/lib/keyed-lock.ts";
import { crashOnFailure } from "#src/runtime/actor/crash.ts";
import { runActor } from "#src/runtime/actor/run.ts";
import { APP_ORIGINS, appEventOf } from "./app-events.ts";
import { FileSource } from "./files/file-source.ts";
import { firesOf } from "./fires.ts";
import { Problems } from "./problems.ts";
import { ROUTED_KINDS, Routing } from "./routing.ts";
import { Timers } from "./timers.ts";

runActor<"event-sources">(async (runtime) => {
  const problems = new Problems(runtime);
  const timers = new Timers(runtime, problems);
  const files = new FileSource(runtime, problems, await runtime.query("events.head"));
  const routing = new Routing(runtime);
  const configuring = new KeyedLock();

  function configure(): void {
    const configured = configuring.take("config", async () => {
      const { crons, watches } = await runtime.call("automation", {});
      problems.clear();
      await Promise.all([timers.configure(crons), files.configure(watches)]);
    });
    crashOnFailure(configured);
  }

  configure();
  void readLog(runtime, {
    cursor: SOURCE_CURSORS.app,
    name: "core.app.*",
    types: APP_ORIGINS,
    async handle(runs, advance) {
      const fires = firesOf(runs);
      await files.note(fires, lastSeqOf(runs));
      const events = fires.flatMap((fire) => {
        const derived = appEventOf(fire);
        return derived ? { ...fired(derived, fire.session_id), work_item_id: fire.work_item_id } : [];
      });
      await advance(lastSeqOf(runs), [], events);
    },
  });
  void readLog(runtime, {
    cursor: SOURCE_CURSORS.routing,
    name: "timers and file watches",
    types: ROUTED_KINDS,
    async handle(runs, advance) {
      await routing.route(firesOf(runs));
      await advance(lastSeqOf(runs));
    },
  });
  // Apart from the routing, which must not wait for the shell host or a machine.
  void readLog(runtime, {
    cursor: SOURCE_CURSORS.commands,
    name: "scheduled commands",
    types: ["core.timer.tick"],
    async handle(runs, advance) {
      await timers.startCommands(runs);
      await advance(lastSeqOf(runs));
    },
  });

  return {
    handlers: {
      schedule_list: () => timers.list(),
      schedule_run: ({ name }, call) => timers.runNow(name, call),
      source_problems: () => configuring.take("config", async () => problems.all),
    },
    signal: ({ topic }) => topic === "config" && configure(),
  };
});
