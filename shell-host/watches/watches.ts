import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { StoredCommand } from "#src/domain/commands/stored.ts";
import { hasInbox } from "#src/domain/inbox/types.ts";
import { redact, secretsInCommand } from "#src/domain/secrets/masking.ts";
import { PrivateFiles } from "#src/domain/secrets/private-files.ts";
import type { WatchRecord } from "#src/domain/watches/types.ts";
import { BoundedMap } from "#src/lib/bounded-map.ts";
import { oneLine } from "#src/lib/wording.ts";
import type { Owner } from "#src/runtime/protocol/callers.ts";
import type { Write } from "#src/runtime/protocol/store.ts";
import type { Setting } from "../launch/plan.ts";
import type { Shell } from "../shell.ts";
import { ArmedWatch } from "./armed-watch.ts";
import { missedWords } from "./notices.ts";

/** An exit waits this long for its watches' last look. A slower one ends by itself afterwards. */
const CLOSING_MS = 1000;
/** The pause between the notices of an owner's repeating watches doubles with each of the last minute. */
const FIRST_PAUSE_MS = 500;
const WINDOW_MS = 60_000;
const MAX_PACED_OWNERS = 10_000;
/** A person who waits on a watch has its result by then. */
const CALL_PERSON_AFTER_MS = 1000;

/** The armed watches, but for those on exits and groups, which their commands end. */
export class Watches {
  /** Where and with what each check runs, for as long as it is armed. */
  readonly settings: PrivateFiles<Setting & { line?: string }>;
  readonly #shell: Shell;
  readonly #armed = new Map<string, ArmedWatch>();
  readonly #byCommand = new Map<string, Set<ArmedWatch>>();
  readonly #toldAt = new BoundedMap<Owner, number[]>(MAX_PACED_OWNERS);
  readonly #due = new Set<Owner>();

  constructor(shell: Shell) {
    this.#shell = shell;
    this.settings = new PrivateFiles(join(shell.runtime.home, "shell", "checks"));
  }

  async load(): Promise<void> {
    const { runtime } = this.#shell;
    const records = (await runtime.query("watch.list", {})).filter(
      ({ condition }) => condition.kind !== "exit" && condition.kind !== "group",
    );
    for (const record of records) this.start(record, true);
    for (const id of this.settings.heldIds()) if (!this.#armed.has(id)) this.settings.forget(id);
  }

  /** A check's record is shown to others, so a line that spells out a secret is kept whole only with its setting. */
  masked(record: WatchRecord): WatchRecord {
    const { id, condition } = record;
    if (condition.kind !== "check") return record;
    const setting = this.settings.read(id) as Setting;
    const line = redact(condition.line, [...setting.secrets, ...secretsInCommand(condition.line)]);
    if (line !== condition.line) this.settings.keep(id, { ...setting, line: condition.line });
    return { ...record, condition: { ...condition, line } };
  }

  /** Sets a watch to work once it is committed. */
  start(record: WatchRecord, isReloaded = false): void {
    const { id, subject } = record;
    const watch = new ArmedWatch(this.#shell, record, isReloaded);
    this.#armed.set(id, watch);
    if (subject) this.#byCommand.set(subject, (this.#byCommand.get(subject) ?? new Set()).add(watch));
  }

  /** Follows watches that the store has handed to another owner. */
  async noteOwner(owner: Owner): Promise<void> {
    for (const { id } of await this.#shell.runtime.query("watch.list", { owner })) {
      const watch = this.#armed.get(id);
      if (watch) watch.record = { ...watch.record, owner };
    }
  }

  ownedBy(owner: Owner): WatchRecord[] {
    return [...this.#armed.values()].map(({ record }) => record).filter((record) => record.owner === owner);
  }

  /** The store says that this watch has ended, or raised a notice. */
  async noteChange(id: string): Promise<void> {
    const { runtime } = this.#shell;
    const { armed, result } = await runtime.query("watch.get", id);
    const watch = this.#armed.get(id);
    if (result?.owner === "person") setTimeout(() => void this.#callPerson(id), CALL_PERSON_AFTER_MS);
    if (result) this.#shell.inbox.changes.notify(id);
    if (!watch || armed) return;
    const { subject = "", condition } = watch.record;
    watch.stop();
    this.#armed.delete(id);
    this.#byCommand.get(subject)?.delete(watch);
    if (this.#byCommand.get(subject)?.size === 0) this.#byCommand.delete(subject);
    if (condition.kind === "check") this.settings.forget(id);
  }

  /** Resolves to what ends the watches on a command in the same commit as its end, and to whom they tell of that. */
  async closeOn(command: StoredCommand): Promise<{ writes: Write[]; told: Owner[]; note?: string }> {
    const watches = [...(this.#byCommand.get(command.record.command.id) ?? [])];
    const closed = { writes: [] as Write[], told: [] as Owner[], note: undefined as string | undefined };
    let isOpen = true;
    const closing = watches.map(async (watch) => {
      const { writes, tellsEnd, missed_bytes } = await watch.close(command, () => isOpen);
      if (!isOpen) return void (await this.#shell.record(writes));
      closed.writes.push(...writes);
      closed.note ??= missedWords(missed_bytes);
      if (tellsEnd) closed.told.push(watch.record.owner);
    });
    if (closing.length > 0) await Promise.race([Promise.all(closing), sleep(CLOSING_MS)]);
    isOpen = false;
    return closed;
  }

  /** One of this owner's repeating watches has news. However much comes, it is woken a few times a minute at most. */
  tellSoon(owner: Owner, atLeastMs = 0): void {
    if (this.#due.has(owner)) return;
    this.#due.add(owner);
    const recent = (this.#toldAt.get(owner) ?? []).filter((at) => at > performance.now() - WINDOW_MS);
    const pauseMs = hasInbox(owner) ? Math.min(WINDOW_MS, FIRST_PAUSE_MS * 2 ** (recent.length - 1)) : FIRST_PAUSE_MS;
    const waitMs = recent.length === 0 ? 0 : (recent.at(-1) as number) + pauseMs - performance.now();
    const withNews = (): ArmedWatch[] =>
      [...this.#armed.values()].filter((watch) => watch.record.owner === owner && watch.hasNews);
    setTimeout(
      async () => {
        const told = await Promise.all(withNews().map((watch) => watch.tellNews()));
        if (told.includes(true)) this.#toldAt.set(owner, [...recent, performance.now()]);
        this.#due.delete(owner);
        if (withNews().length > 0) this.tellSoon(owner, FIRST_PAUSE_MS);
      },
      Math.max(atLeastMs, waitMs),
    );
  }

  async #callPerson(id: string): Promise<void> {
    const { runtime } = this.#shell;
    const { result } = await runtime.query("watch.get", id);
    if (!result?.is_unseen) return;
    const { status, note, output } = result.report;
    const body = `${oneLine(output.slice(-2000), 300)}\nwakeful shell wait ${id}`;
    await runtime
      .call("notify_desktop", { title: `Watch ${status}: ${oneLine(note ?? id, 60)}`, body })
      .catch(() => {});
  }
}
