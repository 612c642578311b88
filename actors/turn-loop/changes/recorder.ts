// Records what each session changes in its project. The tree is looked at while the turn's first request is out, and
// again once the turn has ended, so that neither look holds up a round.
import type { Stats } from "node:fs";
import { join, relative } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { changesFolder } from "#src/domain/sessions/changes-folder.ts";
import type { SessionState } from "#src/domain/sessions/state.ts";
import { messageOf } from "#src/lib/errors.ts";
import { gitRootOf } from "#src/lib/git-folders.ts";
import { KeyedLock } from "#src/lib/keyed-lock.ts";
import { isWithin, physicalPath } from "#src/lib/paths.ts";
import type { Loop } from "../loop.ts";
import { gitEnvironment } from "./index-copy.ts";
import { Indexes } from "./indexes.ts";
import { ChangeRecord } from "./record.ts";
import type { Change } from "./scan.ts";
import { finishRewrite } from "./undo.ts";
import { pathOf, type Version, Versions } from "./versions.ts";

/** A record leaves memory, and its scratch files the disk, this long after it was last used. */
const REST_MS = 5 * 60_000;

/** A file tool's write, as it is about to be made. */
export interface Saving {
  /** A real path. */
  path: string;
  old: { bytes: Buffer; stats: Stats } | undefined;
  bytes: Buffer;
}

interface Tracked {
  record: ChangeRecord;
  turn?: number;
  /** Resolves once the tree has been recorded for that turn. */
  ready?: Promise<unknown>;
  /** Something may have changed files since the last look. */
  isUsed: boolean;
  rest: NodeJS.Timeout;
}

export class Recorder {
  readonly #loop: Loop;
  readonly #tracked = new Map<string, Tracked>();
  readonly #lock = new KeyedLock();

  constructor(loop: Loop) {
    this.#loop = loop;
  }

  /** Undefined outside git, and for a work item's session, whose branch is its record. */
  #track({ id, cwd, work }: SessionState): Tracked | undefined {
    const known = this.#tracked.get(id);
    known?.rest.refresh();
    const project = known || work ? undefined : gitRootOf(cwd);
    if (project === undefined) return known;
    const { home } = this.#loop.runtime;
    const folder = join(changesFolder(home), id);
    const record = new ChangeRecord(folder, new Versions(physicalPath(project), folder, home));
    const rest = setTimeout(() => this.#quietly(id, () => this.#lock.take(id, async () => this.#forget(id))), REST_MS);
    this.#tracked.set(id, { record, isUsed: record.span !== undefined, rest: rest.unref() });
    return this.#tracked.get(id);
  }

  #forget(id: string): void {
    const tracked = this.#tracked.get(id);
    if (this.#loop.sessions.peek(id)) tracked?.rest.refresh();
    else if (this.#tracked.delete(id)) tracked?.record.dropScratch();
  }

  /** A record that cannot be kept never stops a session. */
  async #quietly(id: string, work: () => unknown): Promise<void> {
    try {
      await work();
    } catch (error) {
      this.#loop.runtime.log("warn", `cannot record the changes of session ${id}: ${messageOf(error)}`);
    }
  }

  #take<Result>(id: string, { record }: Tracked, work: (index: Indexes) => Promise<Result>): Promise<Result> {
    return this.#lock.take(id, async () => {
      record.log.env ??= gitEnvironment((await (await this.#loop.sessions.get(id)).surroundings()).caller.env);
      await this.#quietly(id, () => finishRewrite(record));
      return work(new Indexes(record.versions, record.log.env));
    });
  }

  #begin(root: SessionState): Tracked | undefined {
    const tracked = this.#track(root);
    const { id, turns: turn = 0 } = root;
    if (!tracked || tracked.turn === turn) return tracked;
    const { record } = tracked;
    tracked.turn = turn;
    tracked.ready = this.#quietly(id, () =>
      this.#take(id, tracked, async (index) => {
        if (record.span?.turn === turn) return;
        // Starting git blocks this thread for a moment, so the request goes first.
        await sleep(1);
        if (record.span) await record.catchUp(index);
        if (!record.span?.tree) return record.open(turn, index);
        record.span.turn = turn;
        await record.save();
      }),
    );
    return tracked;
  }

  /** While the session has commands running, what changes still counts toward its last turn. */
  async #settle(id: string, tracked: Tracked, index: Indexes): Promise<void> {
    const { record } = tracked;
    const isAtRest = (await this.#loop.runtime.query("session.at_rest", [id])).length > 0;
    if (tracked.isUsed || !record.span) await record.catchUp(index);
    if (!isAtRest) return;
    await record.close();
    if (!this.#loop.sessions.peek(id)?.state.turn) tracked.isUsed = false;
  }

  /** Told of each committed step of a session. */
  follow(previous: SessionState, state: SessionState): void {
    if (state.parent) return;
    if (state.turn?.rounds === 0 && state.phase.is === "requesting" && state.mode !== "read-only")
      void this.#quietly(state.id, () => this.#begin(state));
    if (state.turn || !(previous.turn || (state.phase.is === "closed" && previous.phase.is !== "closed"))) return;
    void this.#quietly(state.id, () => {
      const tracked = this.#track(state);
      return (
        tracked &&
        this.#take(state.id, tracked, async (index) => tracked.record.span && this.#settle(state.id, tracked, index))
      );
    });
  }

  /** Before a call that may change files. It waits for the turn's first look, unless it is known to leave them alone. */
  beforeCall({ root_id }: SessionState, onlyReads: () => boolean): Promise<void> {
    return this.#quietly(root_id, async () => {
      const tracked = this.#begin((await this.#loop.sessions.get(root_id)).state);
      if (!tracked) return;
      tracked.isUsed = true;
      if (!tracked.ready || onlyReads()) return;
      const { ready } = tracked;
      await ready;
      if (tracked.ready === ready) tracked.ready = undefined;
    });
  }

  /** Runs `save`, and records the change as the file tools'. */
  async saving(sessionId: string, { path: file, old, bytes }: Saving, save: () => Promise<void>): Promise<void> {
    const { sessions } = this.#loop;
    const { state: root } = await sessions.get((await sessions.get(sessionId)).state.root_id);
    let saved: Promise<void> | undefined;
    void this.#quietly(root.id, () => {
      const tracked = this.#begin(root);
      if (!tracked || !isWithin(tracked.record.versions.project, file)) return;
      const { versions } = tracked.record;
      const path = pathOf(relative(versions.project, file));
      if (versions.isForeign(path)) return;
      const versionOf = (content: Buffer): Version => {
        const unrecorded = versions.whyUnrecorded(path, content.length);
        return unrecorded ? { unrecorded } : versions.put(content, (old?.stats.mode ?? 0o666) & 0o777);
      };
      const change = (): Change => ({
        ...{ path, turn: root.turns ?? 0, by: "tools" },
        ...{ before: old ? versionOf(old.bytes) : null, after: versionOf(bytes) },
      });
      tracked.isUsed = true;
      saved = save();
      // The copies are made once the result is on its way. If a crash comes first, the next look finds the change.
      return tracked.record.addEdit(
        saved.then(
          () => sleep(1).then(change),
          () => undefined,
        ),
      );
    });
    return saved ?? save();
  }

  /** Gives `work` the record as of now. Undefined for a session that has none. */
  use<Result>(root: SessionState, work: (record: ChangeRecord) => Promise<Result>): Promise<Result> | undefined {
    const tracked = this.#track(root);
    return (
      tracked &&
      this.#take(root.id, tracked, async (index) => {
        await this.#settle(root.id, tracked, index);
        return work(tracked.record);
      })
    );
  }
}
