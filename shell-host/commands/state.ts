// A command's life as a pure state machine: queued, recorded, sent, running, ended. It alone decides who is told.

import type { ShellNoticeEvent } from "#src/domain/commands/events.ts";
import {
  type CommandRecord,
  isForeground,
  type Place,
  type StoredCommand,
  scopeOf,
} from "#src/domain/commands/stored.ts";
import { type Command, type CommandWithOutput, succeeded } from "#src/domain/commands/types.ts";
import { hasInbox, type Notice } from "#src/domain/inbox/types.ts";
import type { SchedulerState } from "#src/domain/machines/types.ts";
import { clip } from "#src/lib/wording.ts";
import type { Owner } from "#src/runtime/protocol/callers.ts";
import type { NewEvent } from "#src/runtime/protocol/event-log.ts";
import type { Write, WriteArgs } from "#src/runtime/protocol/store.ts";
import { isWholeReport } from "../launch/launcher.ts";
import { followersAfter, jobStateOf, retryOf } from "../queue/endings.ts";
import { exitNotice, lostNotice, promptNotice, unreachableNotice, withNote } from "./notices.ts";

const MAX_EVENT_COMMAND_CHARS = 200;
/** A program that prints on while it reads must not wake its owner each time. */
const MAX_NOTICES_PER_INPUT = 3;

export interface End
  extends Partial<Pick<Command, "exit_code" | "signal" | "terminated" | "pid" | "total_bytes" | "note" | "scheduler">> {
  status: Exclude<Command["status"], "queued" | "running">;
  ended_ms?: number;
  place?: Place;
  /** All of its output, if that has no file. */
  output?: Uint8Array;
  /** The directory and variables that its shell was left with. */
  shell_report?: string;
  last_write?: CommandRecord["last_write"];
  unstarted?: true;
}

/** What only another machine has to say. */
export type RemoteNews =
  /** With `news`, its owner is to be told now. */
  | { type: "unreachable"; since: string; is_told: boolean; news?: { machine: string; fault: string } }
  | { type: "reachable" }
  | { type: "stop_asked"; signal: string; reason: string }
  /** Slurm has it, and it has not ended. */
  | { type: "scheduled"; scheduler: SchedulerState };

export type Input =
  | RemoteNews
  /** The shell host has started anew, and has lost whatever calls were open. */
  | { type: "reloaded" }
  /** Its machine can take it there. */
  | { type: "placed"; place: Place }
  | { type: "missing" }
  | { type: "started"; place: Place; pid: number | null }
  | ({ type: "prompt"; words: string; at_bytes?: number } & Pick<Command, "prompt" | "hidden_input">)
  | { type: "given_input" }
  /** `told` are the owners whom the end of another watch on it tells of this. */
  | { type: "ended"; end: End; told?: Owner[] }
  /** Ends it if it is certain not to have started. */
  | { type: "withdrawn"; end: End; told?: Owner[] }
  | { type: "call_opened" }
  | { type: "call_left"; is_cancelled: boolean }
  | { type: "stopping"; stopper: NonNullable<CommandRecord["stopper"]> }
  | { type: "unwatched" }
  | { type: "released" };

export interface Facts {
  now: number;
  /** How many more of its owner's commands in its group are running. */
  othersRunning(record: CommandRecord): number;
  /** The command with the end of its output. */
  withTail(stored: StoredCommand): CommandWithOutput;
}

/** To be done once the transition is committed. */
export type Effect = "start" | "find_launch" | "call_person";

export interface Transition extends StoredCommand {
  writes: Write[];
  events: NewEvent[];
  effect?: Effect;
  /** The next attempt, which the same commit queues. */
  retry?: CommandRecord;
}

export function hasEnded({ record }: StoredCommand): boolean {
  return record.phase === "ended";
}

function arming({ command: { id }, identity: { owner } }: CommandRecord): Write {
  return ["watch.arm", { id, owner, subject: id, condition: { kind: "exit" } }];
}

function startEvents(record: CommandRecord): NewEvent[] {
  const { id: command_id, command, cwd } = record.command;
  const payload = { command_id, command: clip(command, MAX_EVENT_COMMAND_CHARS), cwd, owner: record.identity.owner };
  return record.is_check ? [] : [{ type: "shell.started", ...scopeOf(record), payload }];
}

function noticeEvent(record: CommandRecord, reason: ShellNoticeEvent["reason"], { text }: Notice): NewEvent {
  return { type: "shell.notice", ...scopeOf(record), payload: { reason, command_id: record.command.id, text } };
}

const inserting = (record: CommandRecord): Write[] => [
  ["command.insert", record],
  ...(record.delivery.by === "watch" ? [arming(record)] : []),
];

/** The commit that records the intent to run it now. */
export function begin(record: CommandRecord): Transition {
  return { record, writes: inserting(record), events: startEvents(record) };
}

/** The commit that has it wait for its turn. */
export function enqueue(record: CommandRecord, terms: Omit<WriteArgs<"queue.add">, "record">): Transition {
  return { record, writes: [...inserting(record), ["queue.add", { record, ...terms }]], events: [] };
}

/** A change that a restart may lose without harm. */
function remember(stored: StoredCommand, changes: Partial<CommandRecord>, effect?: Effect): Transition {
  return { ...stored, record: { ...stored.record, ...changes }, writes: [], events: [], effect };
}

function save(stored: StoredCommand, changes: Partial<CommandRecord>, effect?: Effect): Transition {
  const next = remember(stored, changes, effect);
  return { ...next, writes: [["command.save", { record: next.record }]] };
}

/** The watch on its exit is armed exactly while the delivery is by watch. */
function deliverBy(stored: StoredCommand, delivery: CommandRecord["delivery"]): Transition {
  const next = save(stored, { delivery });
  if (delivery.by === "watch") next.writes.push(arming(next.record));
  else next.writes.push(["watch.end", { id: stored.record.command.id, status: "cancelled" }]);
  return next;
}

function notePrompt(stored: StoredCommand, input: Input & { type: "prompt" }, now: number): Transition {
  const { record } = stored;
  const { command, told_prompts = [] } = record;
  const { prompt, hidden_input, words, at_bytes } = input;
  const isKnown = prompt && command.prompt && record.prompt_at === at_bytes && command.hidden_input === hidden_input;
  if (isKnown || (!prompt && !command.prompt)) return remember(stored, {});

  const isNews = prompt && !told_prompts.includes(prompt) && told_prompts.length < MAX_NOTICES_PER_INPUT;
  const next = save(stored, {
    command: { ...command, prompt, hidden_input },
    prompt_at: at_bytes,
    asked: prompt ? { words, at: new Date(now).toISOString() } : undefined,
    told_prompts: isNews ? [...told_prompts, prompt] : told_prompts,
  });
  if (!isNews) return next;

  const notice = promptNotice(next.record.command);
  next.writes.push(["inbox.replace", { owner: record.identity.owner, subject: command.id, notice }]);
  next.events.push(noticeEvent(record, "prompt", notice));
  // An agent is told itself, and needs the person only for what it cannot know.
  return { ...next, effect: record.identity.kind === "person" || hidden_input ? "call_person" : undefined };
}

function noteUnreachable(stored: StoredCommand, { since, is_told, news }: Input & { type: "unreachable" }): Transition {
  const { command, identity, told_unreachable = false } = stored.record;
  if (command.unreachable_since && told_unreachable === is_told) return remember(stored, {});
  const next = save(stored, {
    command: { ...command, unreachable_since: since },
    told_unreachable: is_told || undefined,
  });
  if (!news) return next;
  const notice = unreachableNotice(next.record.command, news.fault);
  next.writes.push(["inbox.put", { owner: identity.owner, notice }]);
  next.events.push(noticeEvent(stored.record, "unreachable", notice));
  return next;
}

function noteReachable(stored: StoredCommand, now: number): Transition {
  const { command, identity, told_unreachable } = stored.record;
  const { unreachable_since, ...rest } = command;
  if (!unreachable_since) return remember(stored, {});
  const next = save(stored, { command: rest, told_unreachable: undefined, heard_from_ms: now });
  if (told_unreachable)
    next.writes.push(["inbox.drop", { owner: identity.owner, subject: `machine ${command.machine}` }]);
  return next;
}

/** Once it has started, its last attempt needs no stored environment. */
function run(stored: StoredCommand, changes: Partial<CommandRecord>): Transition {
  const { job, command, phase } = stored.record;
  const next = save(stored, { ...changes, phase: "running" });
  if (job?.retries_left === 0 && phase !== "running") {
    next.writes.push(["queue.mark", { id: command.id, state: "running", setting: null }]);
  }
  return next;
}

/** A job shows as queued while it is pending. */
function noteScheduled(stored: StoredCommand, scheduler: SchedulerState, now: number): Transition {
  const { command } = stored.record;
  if (JSON.stringify(command.scheduler) === JSON.stringify(scheduler)) return remember(stored, {});
  const status = scheduler.state === "PENDING" ? "queued" : "running";
  const heard_from_ms = status === command.status ? stored.record.heard_from_ms : now;
  return run(stored, { command: { ...command, status, scheduler }, heard_from_ms });
}

/** The command as it is once it has ended so. */
export function afterEnd({ record }: StoredCommand, end: End, now: number): StoredCommand {
  const { status, exit_code = null, signal = null, terminated = null, place, output, last_write, unstarted } = end;
  const { prompt: _prompt, hidden_input: _hidden, unreachable_since: _since, ...before } = record.command;
  const command: Command = {
    ...{ ...before, status, exit_code, signal, terminated },
    ...(end.scheduler && { scheduler: end.scheduler }),
    pid: end.pid ?? before.pid,
    total_bytes: end.total_bytes ?? before.total_bytes,
    ended_at: new Date(end.ended_ms ?? now).toISOString(),
  };
  const is_carried = (end.shell_report && isWholeReport(end.shell_report)) || undefined;
  return {
    record: {
      ...record,
      ...place,
      command: withNote(command, end.note),
      phase: "ended",
      last_write,
      unstarted,
      is_carried,
    },
    output,
  };
}

function finish(stored: StoredCommand, end: End, told: Owner[], facts: Facts): Transition {
  const ended = afterEnd(stored, end, facts.now);
  const { record } = ended;
  const retry = retryOf(stored.record, record.command, facts.now);
  if (retry) record.command.retried_as = retry.command.id;
  const { command, delivery, stopper, identity } = record;
  const { id, status, exit_code, signal, terminated } = command;
  const { owner } = identity;
  const scope = scopeOf(record);
  const outcome = {
    command_id: id,
    command: clip(command.command, MAX_EVENT_COMMAND_CHARS),
    ...{ name: command.name, group: command.group, status, exit_code, signal, terminated },
  };
  const writes: Write[] = record.takes_input ? [["inbox.replace", { owner, subject: id }]] : [];
  const events: NewEvent[] = [{ type: "shell.exited", ...scope, payload: outcome }];
  // A command that could not start at once is refused to its caller.
  const isRefused = record.unstarted && !record.job;
  const isOwed = delivery.by !== "call" && delivery.by !== "nobody" && !isRefused && !record.is_check && !retry;
  let hasNotice = told.includes(owner);

  if (delivery.by !== "wait" && isOwed) {
    const view = facts.withTail(ended);
    if (delivery.by === "watch") writes.push(["watch.end", { id, status: "met", notice: exitNotice(view) }]);
    events.push({ type: "shell.watch_exit", ...scope, payload: { ...outcome, output_tail: view.output } });
    hasNotice = true;
  } else if (delivery.by === "watch") writes.push(["watch.end", { id, status: "cancelled" }]);
  else if (isOwed && !hasNotice && !succeeded(command)) {
    // Nobody asked to be woken for it, but a failure must not pass unmentioned.
    const view = facts.withTail(ended);
    const notice = status === "indeterminate" ? lostNotice(view) : { ...exitNotice(view), wakes: false };
    writes.push(["inbox.put", { owner, notice }]);
    hasNotice = true;
  }
  if (status === "indeterminate") events.push(noticeEvent(record, "host-crash", lostNotice(facts.withTail(ended))));
  if (stopper?.collects) writes.push(["inbox.drop", { owner: stopper.owner, subject: id }]);

  writes.push(...(retry ? enqueue(retry, { replaces: id }).writes : followersAfter(ended, facts)));
  if (record.job) writes.push(["queue.mark", { id, state: jobStateOf(record), setting: null }]);

  const is_unseen = isOwed && !isForeground(record) && !(hasNotice && hasInbox(owner));
  return {
    ...ended,
    retry,
    writes: [["command.save", { ...ended, is_unseen }], ...writes],
    events: record.is_check ? [] : events,
  };
}

/** Its call was cancelled just as it ended, so the result that it would have returned becomes a notice. */
function tellAfterAll(stored: StoredCommand, facts: Facts): Transition {
  const { delivery, identity, command, unstarted } = stored.record;
  const next = remember(stored, {});
  if (delivery.by !== "call" || delivery.otherwise !== "watch" || unstarted) return next;
  const notice = exitNotice(facts.withTail(stored));
  return { ...next, writes: [["inbox.replace", { owner: identity.owner, subject: command.id, notice }]] };
}

export function decide(stored: StoredCommand, input: Input, facts: Facts): Transition {
  const { record } = stored;
  const { phase, delivery, command } = record;
  const unchanged = remember(stored, {});
  if (phase === "ended")
    return input.type === "call_left" && input.is_cancelled ? tellAfterAll(stored, facts) : unchanged;

  switch (input.type) {
    case "reloaded": {
      const sent = remember(stored, { phase: phase === "recorded" ? "sent" : phase });
      // The call may never be repeated, so the exit must be told some other way.
      return delivery.by === "call" ? deliverBy(sent, { by: delivery.otherwise, cut_off: "restart" }) : sent;
    }
    case "placed": {
      if (phase === "queued") {
        const started = { ...command, status: "running" as const, started_at: new Date(facts.now).toISOString() };
        const next = save(stored, { ...input.place, phase: "sent", command: started }, "start");
        next.writes.push(["queue.mark", { id: command.id, state: "running" }]);
        return { ...next, events: startEvents(next.record) };
      }
      if (phase !== "recorded") return unchanged;
      const isStored = Object.entries(input.place).every(
        ([key, value]) => JSON.stringify(record[key as keyof Place]) === JSON.stringify(value),
      );
      return (isStored ? remember : save)(stored, { ...input.place, phase: "sent" }, "start");
    }
    case "missing":
      return phase === "sent" ? remember(stored, { phase: "recorded" }, "find_launch") : unchanged;
    case "started":
      return phase === "running" ? unchanged : run(stored, { ...input.place, command: { ...command, pid: input.pid } });
    case "scheduled":
      return noteScheduled(stored, input.scheduler, facts.now);
    case "unreachable":
      return noteUnreachable(stored, input);
    case "reachable":
      return noteReachable(stored, facts.now);
    case "stop_asked":
      return save(stored, { stop_asked: { signal: input.signal, reason: record.stop_asked?.reason ?? input.reason } });
    case "prompt":
      return notePrompt(stored, input, facts.now);
    case "given_input": {
      const next = remember(stored, { told_prompts: undefined });
      // An answered prompt is no news any more.
      if (command.prompt) next.writes.push(["inbox.replace", { owner: record.identity.owner, subject: command.id }]);
      return next;
    }
    case "ended":
      return finish(stored, input.end, input.told ?? [], facts);
    case "withdrawn":
      return phase === "queued" || phase === "recorded"
        ? finish(stored, input.end, input.told ?? [], facts)
        : unchanged;
    case "call_opened":
      if (delivery.by !== "watch" && delivery.by !== "wait") return unchanged;
      return deliverBy(stored, { by: "call", otherwise: delivery.by });
    case "call_left":
      if (delivery.by !== "call") return unchanged;
      return deliverBy(stored, { by: delivery.otherwise, cut_off: input.is_cancelled ? "cancel" : undefined });
    case "stopping":
      return remember(stored, { stopper: record.stopper ?? input.stopper });
    case "unwatched":
      return delivery.by === "watch" ? deliverBy(stored, { ...delivery, by: "wait" }) : unchanged;
    case "released":
      return deliverBy(stored, { by: "nobody" });
  }
}
