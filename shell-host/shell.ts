import type { CommandRecord } from "#src/domain/commands/stored.ts";
import { retry } from "#src/lib/retry.ts";
import type { Runtime } from "#src/runtime/actor/runtime.ts";
import { makePrivateFolder } from "#src/runtime/install/home.ts";
import type { NewEvent } from "#src/runtime/protocol/event-log.ts";
import type { Write } from "#src/runtime/protocol/store.ts";
import { Commands } from "./commands/commands.ts";
import { Outputs } from "./commands/outputs.ts";
import { Pacing } from "./commands/pacing.ts";
import { Retention } from "./commands/retention.ts";
import { Hosts } from "./inbox/hosts.ts";
import { Inbox } from "./inbox/inbox.ts";
import { Containments } from "./launch/containments.ts";
import { ShellStates } from "./launch/shell-states.ts";
import { LocalMachine } from "./machines/local.ts";
import type { Machine } from "./machines/machine.ts";
import { Machines } from "./machines/machines.ts";
import { Queue } from "./queue/queue.ts";
import { Watches } from "./watches/watches.ts";
import { shellFolders } from "./wire/folders.ts";

/** The parts of the shell host. */
export class Shell {
  readonly runtime: Runtime;
  readonly folders: ReturnType<typeof shellFolders>;
  readonly local: LocalMachine;
  readonly outputs: Outputs;
  readonly states: ShellStates;
  readonly containments: Containments;
  readonly inbox: Inbox;
  readonly watches: Watches;
  readonly queue: Queue;
  readonly commands = new Commands(this);
  readonly hosts = new Hosts(this);
  readonly machines = new Machines(this);
  readonly pacing = new Pacing(this);
  readonly retention = new Retention(this);

  constructor(runtime: Runtime) {
    this.runtime = runtime;
    this.folders = shellFolders(runtime.home);
    this.local = new LocalMachine(
      runtime,
      this.commands.listener(({ remote }) => !remote),
    );
    this.outputs = new Outputs(this.folders.output);
    this.states = new ShellStates(this.folders.state);
    this.containments = new Containments(runtime.home);
    this.inbox = new Inbox(runtime);
    this.watches = new Watches(this);
    this.queue = new Queue(this);
    for (const folder of Object.values(this.folders)) makePrivateFolder(folder);
  }

  machineOf({ remote }: CommandRecord): Machine {
    return remote ? this.machines.at(remote) : this.local;
  }

  /** Commits a fact, which a full disk delays but does not undo. */
  record(writes: Write[], events: NewEvent[] = []): Promise<unknown[]> {
    return retry(() => this.runtime.commit(writes, events), {
      onRefusal: ({ reason }, tries) => {
        if (tries === 1) this.runtime.log("error", `cannot record a command, and will keep trying: ${reason}`);
      },
    });
  }

  notePhase(record: CommandRecord): void {
    this.queue.noteChange(record);
    if (record.phase !== "ended") return;
    this.machines.noteEnded(record);
    // A ring sends an MCP server to look at the inbox, and this end is the open call's to tell.
    if (record.delivery.by !== "call") this.inbox.ring(record.identity.owner);
    this.retention.noteEnded(Math.min(record.command.total_bytes, record.log_capacity));
  }
}
