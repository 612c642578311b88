import { existsSync } from "node:fs";
import type { Repo } from "#src/domain/repos/types.ts";
import { secretsOf } from "#src/domain/secrets/credentials.ts";
import { secretsInCredentialFiles, secretsInOpenFiles } from "#src/domain/secrets/in-files.ts";
import type { AgentTask } from "#src/domain/work/chain.ts";
import { clip } from "#src/lib/wording.ts";
import { count } from "../engine/draft.ts";
import type { RoundEnd } from "../engine/inputs.ts";
import { writableFolders } from "../git/index.ts";
import { withoutPushing } from "../git/no-push.ts";
import type { Launch } from "../harnesses/harness.ts";
import { harnessNamed } from "../harnesses/registry.ts";
import { allowedHarnesses, permissionsOf } from "../policy/rules.ts";
import { instructionsFor } from "../prompts/instructions.ts";
import { promptsFor } from "../prompts/prompt.ts";
import { threadsForPrompt } from "../review/pending.ts";
import { repoOf } from "./commands.ts";
import { outcomeOf, reportOf, stopped } from "./result.ts";
import type { Round } from "./worker-context.ts";

const MAX_SUMMARY_CHARS = 4000;
const COMMIT_ID = /\b[0-9a-f]{40,64}\b/g;

function modelFor({ item, worker }: Round, task: AgentTask | undefined, repo: Repo): Pick<Launch, "model" | "effort"> {
  const node = item.node_overrides[worker.node_id];
  const wide = item.agent_overrides;
  const repairsAgain =
    worker.role === "task" && item.visit?.pass.role === "repair" && count(item, "repairs", worker.node_id) > 0;
  const stronger = repairsAgain ? wide?.escalate_model : undefined;
  return {
    model: stronger ?? node?.model ?? wide?.model ?? task?.model ?? repo.models?.[worker.harness as string],
    effort: node?.effort ?? wide?.effort ?? task?.effort,
  };
}

export async function runAgent(round: Round, task: AgentTask | undefined): Promise<RoundEnd> {
  const { runtime, work, item, worker, caller } = round;
  const name = worker.harness as string;
  if (allowedHarnesses(item, worker.path)?.includes(name) === false) {
    return stopped(round, "config", `the policy's allowed_harnesses leaves out ${name}`);
  }
  const repo = repoOf(round);
  const listed = [repo.setup_command, repo.test_command, ...repo.test_scopes.map(({ command }) => command)];
  const repoCommands = listed.filter((command): command is string => Boolean(command));
  const [harness, threads, { config }] = await Promise.all([
    harnessNamed(runtime.home, name),
    threadsForPrompt(runtime, item),
    runtime.settings(caller.cwd),
  ]);
  const checkout = work.checkoutOf(item);
  const inFiles = [secretsInOpenFiles, secretsInCredentialFiles].flatMap((find) => find(caller.cwd, caller.env.HOME));
  const secrets = [...secretsOf(caller.env, config, runtime.home), ...inFiles];
  const hasReported = (): boolean =>
    Boolean(work.items.live.get(item.id)?.workers.find(({ id }) => id === worker.id)?.report) ||
    existsSync(caller.env.WAKEFUL_RESULT_PATH as string);
  const needsReport = task !== undefined;

  const permissions = permissionsOf(item, worker);
  const mayPush = permissions.grants.includes("git-push");
  const end = await harness.run({
    ...round,
    caller: mayPush ? caller : { ...caller, env: await withoutPushing(checkout, caller.env) },
    ...(await promptsFor(item, { worker, task, threads, repoCommands, checkout, secrets })),
    ...modelFor(round, task, repo),
    instructions: instructionsFor(worker, harness.reports),
    permissions,
    branch: item.branch,
    bases: [
      item.base_branch,
      `origin/${item.base_branch}`,
      ...((item.visit?.trouble ?? item.stop)?.reason.match(COMMIT_ID) ?? []),
    ],
    repoCommands,
    repoRules: repo.allow ?? [],
    writable: [...writableFolders(checkout), round.folder],
    hasReported,
    owesResult: () => needsReport && !hasReported(),
  });
  if (end.kind === "rate_limited") return { status: "rate_limited", reason: end.reason, until_ms: end.until_ms };
  if (end.kind === "gone") return { status: "gone" };
  if (end.kind === "stopped") return stopped(round, end.stop, end.reason);

  // An agent that has reported is finished, even if its cap left it no last word.
  const report = await reportOf(round);
  const said = end.kind === "finished" ? clip(end.last_text, MAX_SUMMARY_CHARS) : undefined;
  if (report) {
    const outcome = outcomeOf(round, { ...report, summary: report.summary ?? (said || undefined) });
    return outcome.status === "done" && end.kind === "finished" ? { ...outcome, files_read: end.files_read } : outcome;
  }
  if (end.kind === "metered") return { status: "metered" };
  if (!needsReport) return { status: "done", summary: said };
  return { status: "failed", summary: `the agent ended without reporting a result${said ? `, saying: ${said}` : ""}` };
}
