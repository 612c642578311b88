import type { Repo } from "#src/domain/repos/types.ts";
import type { Chain } from "#src/domain/work/chain.ts";
import type { WorkItem } from "#src/domain/work/item.ts";
import { shortId } from "#src/domain/work/item.ts";
import type { Filed } from "#src/domain/work/views.ts";
import { isRefusal, Refusal } from "#src/lib/errors.ts";
import { idFromRequest } from "#src/lib/ids.ts";
import { isWithin } from "#src/lib/paths.ts";
import type { Call } from "#src/runtime/actor/handlers.ts";
import type { Parsed } from "#src/runtime/operations/index.ts";
import type { Caller } from "#src/runtime/protocol/callers.ts";
import { chainIds, loadChain } from "../chains/load.ts";
import { tasksOf } from "../chains/paths.ts";
import { trimChain } from "../chains/trim.ts";
import { unstarted } from "../engine/draft.ts";
import { branchFolderOf, branchName, defaultBranch, hasBranch } from "../git/index.ts";
import { originUrl } from "../git/repository.ts";
import { Git } from "../git/run.ts";
import { harnessNames, loadHarnesses } from "../harnesses/registry.ts";
import { findAttachment, type Source, storeAttachments } from "../items/attachments.ts";
import { folderOf, worktreeOf } from "../items/folders.ts";
import { authorOf, requireReviewer } from "../items/rights.ts";
import { checkPolicy, parseField, raisedCap } from "../policy/check.ts";
import { loadPolicy } from "../policy/file.ts";
import { checkModels } from "../policy/models.ts";
import { layerSchema, nodeOverridesSchema, overrideSchema } from "../policy/schema.ts";
import { repoAround } from "../repos/registry.ts";
import { repoWarning } from "../repos/scopes.ts";
import type { Work } from "../work.ts";
import { requireSandbox } from "./acting.ts";
import { namedRepo } from "./reading.ts";
import type { WorkHandlers } from "./types.ts";

type Filing = Parsed<"create_work_item">;

export function chainNamed(home: string, id: string, codeIfUnknown: number): Chain {
  try {
    const loaded = loadChain(home, id);
    if (loaded) return loaded.chain;
  } catch (error) {
    throw isRefusal(error) ? new Refusal(422, `chain: ${error.reason}`) : error;
  }
  throw new Refusal(codeIfUnknown, `chain: ${id} is not one of ${chainIds(home).join(", ")}`);
}

async function repoFor(work: Work, named: string | undefined, caller: Caller): Promise<Repo> {
  const { home } = work.runtime;
  const current = named === undefined ? work.currentId(caller) : undefined;
  const name = current ? (await work.items.get(current)).repo : named;
  const repo = name === undefined ? await repoAround(home, caller.cwd) : await namedRepo(home, name, caller);
  if (!repo) {
    const advice = "run wakeful repo connect, or call ensure_repo";
    throw new Refusal(422, `repo: ${caller.cwd} is in no connected repo; ${advice}`);
  }
  if (!repo.enabled && caller.kind !== "person") {
    throw new Refusal(403, `${repo.name} is disabled; the person can enable it with wakeful repo set --enable`);
  }
  return repo;
}

/** Worktrees lie in the home folder, and must not show up among the person's own files. */
async function requireHomeApart(home: string, { path, name }: Repo): Promise<void> {
  const worktrees = worktreeOf(home, "x");
  if (!isWithin(path, worktrees)) return;
  const env = { GIT_LITERAL_PATHSPECS: "0" };
  if ((await new Git(path).ask(["check-ignore", "--quiet", worktrees], { env })) === undefined) {
    throw new Refusal(422, `repo: Wakeful's home ${home} lies inside ${name}; move it, or have git ignore it there`);
  }
}

async function dependenciesFor(work: Work, ids: string[] = []): Promise<string[]> {
  const found = await Promise.all(
    ids.map(async (id) => {
      const item = await work.items.get(id).catch(() => undefined);
      if (!item) throw new Refusal(422, `depends_on: ${id} is not the id of a work item`);
      if (item.status === "abandoned") throw new Refusal(422, `depends_on: ${id} was abandoned`);
      return item.id;
    }),
  );
  return [...new Set(found)];
}

async function baseBranchFor(repo: Repo, named: string | undefined, { env }: Caller): Promise<string> {
  if (named === undefined) return defaultBranch(repo.path, env);
  if (await hasBranch(repo.path, named, env)) return named;
  throw new Refusal(422, `base_branch: ${repo.name} has no branch ${named} (on origin, where there is one)`);
}

async function sourcesFor({ attachments = [] }: Filing, repo: Repo, { cwd }: Caller): Promise<Source[]> {
  if (new Set(attachments.map(({ kind }) => kind)).size < attachments.length) {
    throw new Refusal(422, "attachments: at most one spec and one plan");
  }
  return Promise.all(attachments.map((each) => findAttachment(each, { repo: repo.path, cwd, field: "attachments" })));
}

async function draftItem(work: Work, filing: Filing, repo: Repo, sources: Source[], call: Call): Promise<WorkItem> {
  const { home } = work.runtime;
  const { caller } = call;
  const id = idFromRequest(call.requestId, 32);
  const policy = loadPolicy(home);
  const template = chainNamed(home, filing.chain ?? repo.default_chain, 422);
  const attachments = sources.map(({ attachment }) => attachment);
  const kinds = attachments.map(({ kind }) => kind);
  const override = parseField("policy", overrideSchema, filing.policy ?? {});
  const { config } = await work.runtime.settings();
  return {
    ...unstarted(Date.now()),
    id,
    title: filing.title,
    description: filing.description ?? "",
    repo: repo.path,
    created_by: authorOf(caller),
    template,
    chain: trimChain(template, kinds, filing.skip_nodes ?? []),
    skip_nodes: filing.skip_nodes ?? [],
    attachments,
    depends_on: await dependenciesFor(work, filing.depends_on),
    auto_gate: filing.auto_gate,
    harness: filing.harness ?? loadHarnesses(home).default,
    budget_usd: filing.budget_usd === "none" ? null : (filing.budget_usd ?? policy.budget.work_item_usd ?? null),
    policy: {
      ...policy,
      repo: parseField("repo: repos.yaml: policy", layerSchema, repo.policy ?? {}),
      tokens_per_usd: config.limits.unpriced_tokens_per_usd,
    },
    policy_override: Object.keys(override).length > 0 ? override : null,
    node_overrides: parseField("node_overrides", nodeOverridesSchema, filing.node_overrides ?? {}),
    confined: caller.sandbox !== undefined,
    base_branch: await baseBranchFor(repo, filing.base_branch, caller),
    branch: branchName(id, filing.title, await branchFolderOf(repo.path)),
  };
}

function requireFilingRights(item: WorkItem, { autostart }: Filing, caller: Caller): void {
  if (caller.kind === "person") return;
  if (autostart) throw new Refusal(403, "only the person can file an item that starts at once");
  const cap = raisedCap(item);
  if (cap) throw new Refusal(403, `${cap}: only the person can set a cap above the configured one`);
  const addsPrompt = Object.values(item.node_overrides).some(({ extra_prompt }) => extra_prompt);
  if (addsPrompt) requireReviewer("extra_prompt", caller, item.id);
}

/** What about the repo will stop the item, better said now than after the agents' work. */
async function warningFor(repo: Repo, { nodes }: Chain): Promise<string | undefined> {
  const usesForge = nodes.flatMap(tasksOf).some(({ kind }) => kind === "forge");
  const lacksOrigin = usesForge && !(await originUrl(new Git(repo.path)));
  const noForge = lacksOrigin && `${repo.name} has no origin, so the item stops before its pull request`;
  return [repoWarning(repo), noForge].filter(Boolean).join(". ") || undefined;
}

async function file(work: Work, filing: Filing, call: Call): Promise<Filed> {
  const { runtime } = work;
  const repo = await repoFor(work, filing.repo, call.caller);
  await requireHomeApart(runtime.home, repo);
  const sources = await sourcesFor(filing, repo, call.caller);
  const item = await draftItem(work, filing, repo, sources, call);
  checkPolicy(item, harnessNames(runtime.home));
  await checkModels(runtime, item);
  requireFilingRights(item, filing, call.caller);
  const repo_warning = await warningFor(repo, item.chain);
  const twin = await runtime.query("work.open_with_title", { repo: item.repo, title: item.title });

  if (filing.autostart) await requireSandbox(item, call.caller);
  // Also for an item that waits, which may be started from the page.
  if (call.caller.kind === "person") work.environments.keep(item.id, call.caller.env);
  storeAttachments(folderOf(runtime.home, item.id), sources);
  const payload = { title: item.title, repo: item.repo, chain: item.chain.id, by: item.created_by };
  return work.items.file(item, filing.autostart ? { type: "start", request: { verb: "resume" } } : undefined, {
    call,
    events: [{ type: "work_item_filed", work_item_id: item.id, payload }],
    answer: ({ id, status, title, chain }) => ({
      id,
      status,
      title,
      first_stop: chain.nodes.find(({ kind }) => kind === "gate")?.id ?? null,
      repo_warning,
      duplicate_warning: twin && `the open item ${shortId(twin)} has the same title`,
    }),
  });
}

export function filingHandlers(work: Work): WorkHandlers<"create_work_item"> {
  return {
    create_work_item: (filing, call) => file(work, filing, call),
  };
}
