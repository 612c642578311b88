// Watches on things that tell nobody when they change, and on the clock.

import { stat } from "node:fs/promises";
import { connect } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import type { RemotePlace } from "#src/domain/machines/types.ts";
import { sleepUntil } from "#src/lib/clock.ts";
import { hasEnded } from "#src/lib/os/processes.ts";
import { duration } from "#src/lib/wording.ts";
import { lookAt, remoteLooks } from "../../machines/looks.ts";
import type { Shell } from "../../shell.ts";
import { type Look, once, type Probe } from "./kind.ts";

/** What is waited for often comes soon, so the first looks are close together. */
const FIRST_PAUSE_MS = 25;
const LONGEST_PAUSE_MS = 500;
const LONGEST_REMOTE_PAUSE_MS = 2500;
const CONNECT_MS = 1000;
const LATE_MS = 60_000;
export const ABSENT = "absent";

/** Looks again and again, and has `describe` say what each change from `seen` means, if anything. */
async function* changes(
  seen: string | undefined,
  look: () => Promise<string> | string,
  describe: (now: string, before: string | undefined) => string | undefined,
  signal: AbortSignal,
): AsyncGenerator<Look> {
  for (let pauseMs = FIRST_PAUSE_MS, before = seen; ; pauseMs = Math.min(LONGEST_PAUSE_MS, pauseMs * 1.1)) {
    const now = await look();
    const words = now === before ? undefined : describe(now, before);
    if (now !== before)
      yield { progress: { seen: now }, isWorthSaving: before !== undefined, found: words ? once(words) : undefined };
    before = now;
    await sleep(pauseMs, undefined, { signal });
  }
}

function accepts(host: string, port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const end = (isOpen: boolean): void => {
      resolve(isOpen);
      socket.destroy();
    };
    // With nobody listening, a connection that happens to start from the same port meets itself.
    const socket = connect({ host, port, timeout: CONNECT_MS }, () => end(socket.localPort !== port));
    socket.on("error", () => end(false)).on("timeout", () => end(false));
  });
}

/** Each look at another machine costs it a process or two, so they are further apart. */
function lookingAt(shell: Shell, remote: RemotePlace, script: string, signal: AbortSignal): () => Promise<string> {
  let pauseMs = 0;
  return async () => {
    await sleep(pauseMs, undefined, { signal });
    pauseMs = Math.min(LONGEST_REMOTE_PAUSE_MS, pauseMs + FIRST_PAUSE_MS);
    return (await lookAt(shell, remote, script, signal)) || ABSENT;
  };
}

export const port: Probe<"port"> = ({ condition: { port }, progress, origin, remote }, shell, signal) => {
  const loopback = origin?.identity.sandbox?.contained?.loopback;
  const isOpen = async (): Promise<boolean> =>
    loopback ? shell.local.isListening(loopback, port) : (await accepts("127.0.0.1", port)) || accepts("::1", port);
  return changes(
    progress?.seen,
    remote
      ? lookingAt(shell, remote, remoteLooks.port(port), signal)
      : async () => ((await isOpen()) ? "open" : ABSENT),
    (now) => (now === ABSENT ? undefined : `Port ${port} accepts connections.`),
    signal,
  );
};

export const pid: Probe<"pid"> = ({ condition, remote }, shell, signal) =>
  changes(
    undefined,
    remote
      ? lookingAt(shell, remote, remoteLooks.pid(condition.pid), signal)
      : () => (hasEnded(condition) ? ABSENT : condition.start),
    (now) => (now !== condition.start ? `Process ${condition.pid} has ended. Its exit code is not known.` : undefined),
    signal,
  );

/** Differs whenever the file has been written or replaced. */
export function stampOf(path: string): Promise<string> {
  return stat(path, { bigint: true }).then(
    ({ ino, size, mtimeNs }) => `${size} ${ino} ${mtimeNs}`,
    () => ABSENT,
  );
}

export const path: Probe<"path"> = ({ condition: { path }, progress, remote }, shell, signal) =>
  changes(
    progress?.seen,
    remote ? lookingAt(shell, remote, remoteLooks.path(path), signal) : () => stampOf(path),
    (now, before) =>
      now === ABSENT
        ? `${path} was removed.`
        : `${path} ${before === ABSENT ? "appeared" : "changed"}, and holds ${Number.parseInt(now, 10)} bytes.`,
    signal,
  );

export const after: Probe<"after"> = async function* ({ condition, progress }, _shell, signal) {
  for (let dueMs = progress?.position ?? condition.due_ms; ; ) {
    await sleepUntil(dueMs, signal);
    const lateMs = Date.now() - dueMs;
    dueMs = Date.now() + (condition.every_ms ?? 0);
    yield {
      progress: { position: dueMs },
      found: once(`Your timer is due${lateMs > LATE_MS ? ` (${duration(lateMs)} late)` : ""}.`),
    };
  }
};
