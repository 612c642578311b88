import type { shellOperations } from "#src/domain/commands/operations.ts";
import type { Command } from "#src/domain/commands/types.ts";
import { Refusal } from "#src/lib/errors.ts";
import { projectOf } from "#src/lib/git-folders.ts";
import { resolveDirectory } from "#src/lib/paths.ts";
import type { Call, Handlers } from "#src/runtime/actor/handlers.ts";
import { isTrusted, type Owner } from "#src/runtime/protocol/callers.ts";
import type { Order } from "../launch/plan.ts";
import type { Shell } from "../shell.ts";
import { may } from "./access.ts";
import { holdForReader, read, readBytes, search } from "./read.ts";
import { bash, startInBackground } from "./run.ts";
import { kill, release } from "./stop.ts";
import { waitForOne } from "./wait.ts";
import { waitForNext } from "./wait-next.ts";
import { resize, write, writeBytes } from "./write.ts";

const RECENT = 20;
const RECENT_OF_ALL = 1000;
const STATUS_PATIENCE_MS = 1800;

/** The running commands that this owner started or watches. */
async function running(
  { runtime, commands, outputs }: Shell,
  owner: Owner,
): Promise<(Command & { watched: boolean })[]> {
  const watched = new Set((await runtime.query("watch.list", { owner })).map(({ id }) => id));
  return [...commands.running]
    .filter(([id, { record }]) => !record.is_check && (record.identity.owner === owner || watched.has(id)))
    .map(([id, live]) => ({ ...outputs.line(live), watched: watched.has(id) }));
}

/** The page has no folder of its own, and with `on` a `cwd` is one on the other machine. */
function standingIn(project: string, { caller, ...call }: Call): Call {
  if (!isTrusted(caller)) throw new Refusal(403, "project: only the person may name one");
  return { ...call, caller: { ...caller, cwd: resolveDirectory(caller.cwd, project) } };
}

export function shellHandlers(shell: Shell): Pick<Handlers<"shell-host">, keyof typeof shellOperations> {
  const { runtime, local, outputs, states, retention } = shell;
  return {
    bash: (input, call) => bash(shell, input, call),
    shell_read: (input, call) => read(shell, input, call),
    shell_write: (input, call) => write(shell, input, call),
    shell_kill: (input, call) => kill(shell, input, call),
    shell_release: (_input, call) => release(shell, call),
    command_output: (input, call) => readBytes(shell, input, call),
    command_search: (input, call) => search(shell, input, call),
    command_hold: (input, call) => holdForReader(shell, input, call),
    command_input: (input, call) => writeBytes(shell, input, call),
    command_resize: (input, call) => resize(shell, input, call),

    shell_wait(input, call) {
      const deadline = performance.now() + input.timeout_s * 1000;
      if (input.id !== undefined) return waitForOne(shell, input.id, input, call, deadline);
      if (input.until !== undefined || input.unwatch || input.offset) {
        throw new Refusal(422, "id: required with until, offset or unwatch");
      }
      return waitForNext(shell, call, deadline, input.max_bytes);
    },

    shell_spawn({ pty, notify_on_exit: notify, ...rest }, call) {
      const order: Order = { ...rest, notify, mode: "background", input: pty ? "pty" : "pipe", watch_input: true };
      return startInBackground(shell, order, call);
    },

    command_start({ pty, stdin, notify_on_exit: notify, notice_prompts, project, ...rest }, asked) {
      const call = project === undefined ? asked : standingIn(project, asked);
      const input = pty ? "pty" : stdin === "open" ? "pipe" : "empty";
      return startInBackground(shell, { ...rest, notify, mode: "apart", input, watch_input: notice_prompts }, call);
    },

    async shell_list({ all, group, failed, mine }, { caller }) {
      if (group !== undefined && !(await shell.commands.isGroup(group))) {
        throw new Refusal(404, `no queue is named ${group}; see wakeful queue list`);
      }
      await retention.forgetDeadLeftovers();
      const filter = {
        ...{ group, failed, owner: mine ? caller.owner : undefined },
        project: all || group !== undefined ? undefined : projectOf(caller.cwd),
        recent: all || (group !== undefined && caller.kind === "person") ? RECENT_OF_ALL : RECENT,
      };
      const records = await runtime.query("command.list", filter);
      return records
        .filter((record) => !record.is_check && may(caller, "read", record))
        .map((record) => outputs.line({ record }));
    },

    shell_running: (_input, { caller }) => running(shell, caller.owner),
    async shell_directory(input, { caller }) {
      const record = input.id ? (await shell.commands.lookUp(input.id))?.record : undefined;
      const on = input.id ? record?.command.machine : input.on;
      const line = record && may(caller, "read", record) ? record.command.command : undefined;
      return { ...states.describe(caller, on), on, line };
    },
    shell_status: async () => ({
      keeper_pid: (await local.reserve(STATUS_PATIENCE_MS).catch(() => undefined))?.keeper?.pid ?? null,
    }),
  };
}
