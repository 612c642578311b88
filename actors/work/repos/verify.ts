import type { Repo, Verification } from "#src/domain/repos/types.ts";
import { Refusal } from "#src/lib/errors.ts";
import { idFromRequest } from "#src/lib/ids.ts";
import type { Call } from "#src/runtime/actor/handlers.ts";
import type { Runtime } from "#src/runtime/actor/runtime.ts";
import { awaitCommand } from "../await-command.ts";
import { entriesFor } from "../git/by-products.ts";
import { worktreeGit } from "../git/checkout.ts";
import { branchFolderOf, type Checkout, defaultBranch, discardWorktree, prepareWorktree } from "../git/index.ts";
import { rawFields, readable, statusOf } from "../git/status.ts";
import { worktreeOf } from "../items/folders.ts";
import { type TestCommand, testCommandsFor } from "./scopes.ts";

type Run = Verification["runs"][number];

async function runToEnd(
  runtime: Runtime,
  { command, ...where }: TestCommand,
  cwd: string,
  call: Call,
): Promise<Omit<Run, "kind">> {
  const { caller, requestId } = call;
  const input = { command, cwd, notify_on_exit: false, ...where, exact_copy: true };
  const { id } = await runtime.call("command_start", input, {
    caller: where.on ? { ...caller, cwd } : caller,
    requestId,
  });
  try {
    const { exit_code, output } = await awaitCommand(runtime, id, call);
    return { command, command_id: id, exit_code, output };
  } catch (error) {
    await runtime.call("shell_kill", { id }, { caller });
    throw error;
  }
}

/** Tries the commands where an item would run them: in a fresh worktree of the default branch. */
export async function verify(runtime: Runtime, repo: Repo, call: Call): Promise<Verification> {
  const commands = [
    ...(repo.setup_command ? [["setup", { command: repo.setup_command }] as const] : []),
    ...(testCommandsFor(repo, []) ?? []).map((command) => ["test", command] as const),
  ];
  if (commands.length === 0) throw new Refusal(409, `${repo.name} has no command to verify; see wakeful repo set`);

  const name = `verify-${idFromRequest(call.requestId)}`;
  const path = worktreeOf(runtime.home, name);
  const checkout: Checkout = {
    repo: repo.path,
    path,
    branch: `${await branchFolderOf(repo.path)}/${name}`,
    env: call.caller.env,
  };
  const caller = { ...call.caller, env: { ...call.caller.env, WAKEFUL_REPO_PATH: repo.path } };
  try {
    await prepareWorktree(checkout, { base_branch: await defaultBranch(repo.path, call.caller.env) });
    const runs: Run[] = [];
    for (const [index, [kind, command]] of commands.entries()) {
      const run = await runToEnd(runtime, command, path, { ...call, caller, requestId: `${call.requestId}/${index}` });
      runs.push({ kind, ...run });
      if (kind === "setup" && run.exit_code !== 0) break;
    }
    const git = worktreeGit(checkout);
    const [{ untracked }, tracked] = await Promise.all([statusOf(git), rawFields(git, ["ls-files", "-z"])]);
    return {
      passed: runs.every(({ exit_code }) => exit_code === 0),
      runs,
      leftovers: entriesFor(untracked, tracked).map(readable),
    };
  } finally {
    await discardWorktree(checkout);
  }
}
