import { setMaxListeners } from "node:events";
import { join } from "node:path";
import { applyConfig } from "#src/domain/automation/daemon/apply-config.ts";
import { HookChains } from "#src/domain/automation/daemon/hook-chains.ts";
import { KeepAwake } from "#src/domain/desktop/daemon/keep-awake.ts";
import { Bus } from "#src/domain/events/daemon/bus.ts";
import { startHousekeeping } from "#src/domain/events/daemon/housekeeping.ts";
import { updateOutboxes } from "#src/domain/notifications/daemon/handlers.ts";
import { relayNews } from "#src/domain/notifications/daemon/news.ts";
import { Viewers } from "#src/domain/notifications/daemon/viewers.ts";
import { Configuration } from "#src/domain/projects/daemon/configuration.ts";
import { callOverHttp } from "#src/doors/http/call.ts";
import { listenOnLoopback } from "#src/doors/http/listener.ts";
import { watchHome } from "#src/doors/socket/home-watch.ts";
import { SocketDoor } from "#src/doors/socket/server.ts";
import { productVersion } from "#src/runtime/install/installation.ts";
import type { StopRequest } from "#src/runtime/protocol/actors.ts";
import { Store } from "#src/runtime/store/store.ts";
import { Supervisor } from "#src/runtime/supervisor/supervisor.ts";
import { CHILDREN } from "./children.ts";
import type { Core } from "./core.ts";
import { daemonHandlers } from "./handlers.ts";
import { openLog } from "./log.ts";
import { Pool } from "./pool.ts";
import { Router } from "./router.ts";
import { serveActor } from "./serve-actor.ts";
import { handOver, watchInstallation } from "./upgrade.ts";

/** Wires the main thread together and opens its doors. The caller holds the home's lock. */
export async function startDaemon(home: string): Promise<void> {
  setMaxListeners(0);
  const configuration = new Configuration(home);
  const store = new Store(join(home, "wakeful.db"));
  const { log, close: closeLog } = openLog(home);
  const bus = new Bus(store, log);
  const supervisor = new Supervisor(CHILDREN, {
    home,
    serve: (boot, ended) => serveActor(core, boot, ended),
    onCrash(actor, reason, failed) {
      log.error({ actor, reason, failed }, "an actor died");
      void bus.announce({ type: "actor.crashed", payload: { actor, reason: reason.split("\n")[0] ?? "", failed } });
    },
  });

  const hookChains = new HookChains(store, configuration);
  const viewers = new Viewers();
  let isReplaced = false;
  let stopping: Promise<void> | undefined;
  const core: Core = {
    home,
    startedAt: new Date().toISOString(),
    url: "",
    log,
    configuration,
    store,
    bus,
    pool: new Pool(),
    supervisor,
    router: new Router(
      store,
      supervisor,
      (request, { effect }, signal, run) =>
        effect === "read" ? viewers.track(request, signal, run) : hookChains.follow(request, run),
      log,
      () => daemonHandlers(core),
    ),
    viewers,
    keepAwake: new KeepAwake(store, configuration, log),
    callAsPerson: (operation, input, id) =>
      callOverHttp(core, { operation, input, id, isIdChosen: false }, new AbortController().signal),
    stop: (request) => {
      stopping ??= stop(request);
      return stopping;
    },
  };
  const socket = new SocketDoor(core);

  async function stop(request: StopRequest): Promise<void> {
    log.info(request, "stopping");
    socket.sayGoodbye(request.restart ? "restart" : "stop");
    await bus.announce({ type: "daemon.stopping", payload: { restart: request.restart } });
    await supervisor.stop(request);
    // Deferred, so that whoever asked for the stop is answered first.
    setImmediate(async () => {
      await Promise.all([socket.close(), closeLog()]);
      store.close();
      process.exit(isReplaced ? handOver() : 0);
    });
  }

  store.onCommitted(({ signals }) => supervisor.deliver(signals));
  await applyConfig(core);
  core.url = await listenOnLoopback(core);
  for (const { name, startsAtOnce } of CHILDREN) if (startsAtOnce(core)) supervisor.child(name).start();
  supervisor.beatEvery(configuration.current.daemon.heartbeat_s * 1000);
  void bus.announce({ type: "daemon.started", payload: { pid: process.pid, version: productVersion() } });
  await socket.listen();

  for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"]) {
    process.on(signal, () => void core.stop({ restart: false, kill_commands: false }));
  }
  watchHome(core, socket);
  watchInstallation(
    () => {
      if (stopping) return;
      log.info("a new build was installed");
      isReplaced = true;
      void core.stop({ restart: true, kill_commands: false });
    },
    () => {
      log.info("the installation was removed");
      void core.stop({ restart: false, kill_commands: false });
    },
  );
  startHousekeeping(core);
  core.keepAwake.update();
  await updateOutboxes(core);
  relayNews(core);
  log.info({ version: productVersion(), url: core.url }, "started");
}
