// Runs another maker's agent as a worker. Each round is one driver process, which the shell host keeps like any command.

import { join } from "node:path";
import { secretsOf } from "#src/domain/secrets/credentials.ts";
import { redactedJson } from "#src/domain/secrets/masking.ts";
import { isRefusal } from "#src/lib/errors.ts";
import { writePrivately } from "#src/lib/files.ts";
import { bundlePath } from "#src/runtime/install/installation.ts";
import type { Environment } from "#src/runtime/protocol/callers.ts";
import { awaitCommand } from "../../await-command.ts";
import { workerFolder } from "../../items/folders.ts";
import { type Account, LENT_KEY_PREFIX, ORDER_VARIABLE, type Order, readAccount } from "../driver/contract.ts";
import type { AgentEnd, Harness, Launch, WorkerContext } from "../harness.ts";

/** How long an agent has to save its conversation and say what it spent. */
const HALT_GRACE_S = 5;

export interface OutsideAgent extends Pick<Order, "name" | "protocol" | "command"> {
  /** The variables with provider keys that it gets, which are otherwise kept from every agent. */
  keys: string[];
}

function lentKeys({ keys }: OutsideAgent, env: Environment): Environment {
  const lent = Object.entries(env).filter(([name]) => keys.includes(name));
  return Object.fromEntries(lent.map(([name, key]) => [LENT_KEY_PREFIX + name, key]));
}

async function orderFor({ name, protocol, command }: OutsideAgent, launch: Launch): Promise<Order> {
  const { runtime, worker, caller, folder, instructions, model, effort, permissions } = launch;
  const { config } = await runtime.settings(caller.cwd);
  // An agent's file tools expand no variables, and the path is new in each round.
  const where = launch.owesResult() ? `\n\n$WAKEFUL_RESULT_PATH is now ${caller.env.WAKEFUL_RESULT_PATH}` : "";
  return {
    ...{ round: worker.round, name, protocol, command, folder, instructions, model, effort },
    prompt: launch.prompt + where,
    follow_up: launch.followUp + where,
    allowed_tools: permissions.allowed_tools,
    deny_tools: permissions.deny_tools,
    deny_commands: config.permissions.deny.flatMap((rule) => /^bash\((.+)\)$/.exec(rule)?.[1] ?? []),
  };
}

async function recordAccount({ runtime, caller, worker, record }: WorkerContext): Promise<Account | undefined> {
  const account = readAccount(workerFolder(runtime.home, caller.work?.work_item_id as string, worker.id));
  if (account) await record({ usage: account.usage });
  return account;
}

async function run(agent: OutsideAgent, launch: Launch): Promise<AgentEnd> {
  const { runtime, worker, caller, signal } = launch;
  if (caller.sandbox) {
    const reason = `harness ${agent.name} cannot run in a sandbox, which would hide its login; use harness wakeful`;
    return { kind: "stopped", stop: "config", reason };
  }
  const orderFile = join(launch.folder, "order.json");
  writePrivately(orderFile, JSON.stringify(await orderFor(agent, launch)));
  const env = { ...caller.env, ...lentKeys(agent, caller.env), [ORDER_VARIABLE]: orderFile };
  signal.throwIfAborted();
  const { id } = await runtime.call(
    "command_start",
    {
      command: [process.execPath, bundlePath("agent-driver.js")],
      cwd: caller.cwd,
      stdin: "open",
      notify_on_exit: false,
    },
    { caller: { ...caller, env }, requestId: launch.requestId("driver") },
  );
  if (!worker.command_ids.includes(id)) await launch.record({ command_id: id });

  const driver = await awaitCommand(runtime, id, launch);
  signal.throwIfAborted();

  const ended = (await recordAccount(launch))?.ended;
  if (ended?.round === worker.round) {
    const secrets = secretsOf(caller.env, (await runtime.settings(caller.cwd)).config, runtime.home);
    return JSON.parse(redactedJson(ended.end, secrets));
  }
  if (driver.status === "indeterminate") {
    return {
      kind: "stopped",
      stop: "infra",
      reason: `nobody can tell how ${agent.name} (command ${id}) ended: ${driver.terminated}`,
    };
  }
  return {
    kind: "finished",
    last_text: `${agent.name} (command ${id}) was cut off: ${driver.terminated ?? driver.signal ?? driver.output}`,
  };
}

async function stop(context: WorkerContext): Promise<void> {
  const { runtime, caller } = context;
  for (const { id } of await runtime.call("shell_running", {}, { caller })) {
    await runtime.call("command_input", { id, data: "", eof: true }, { caller }).catch((error) => {
      // It has just ended, or was asked before a restart.
      if (!isRefusal(error, 409)) throw error;
    });
    await runtime.call("shell_wait", { id, timeout_s: HALT_GRACE_S }, { caller });
  }
  await runtime.call("shell_release", {}, { caller });
  await recordAccount(context);
}

export function outsideHarness(agent: OutsideAgent): Harness {
  return { reports: "file", run: (launch) => run(agent, launch), halt: stop, end: stop };
}
