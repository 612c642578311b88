import * as z from "zod";
import { returns } from "#src/runtime/operations/define.ts";
import {
  ALL_BUT_WORKERS,
  EVERYONE,
  OPEN_STATUSES,
  OWN_AGENTS,
  READ_ACCESS,
  REVIEWERS,
  type WorkOperations,
} from "./access.ts";
import { effort, modelId, nodeOverrideFields, reportFields, text, words } from "./fields.ts";
import {
  type AgentOverrides,
  ATTACHMENT_KINDS,
  type AttachmentKind,
  ITEM_STATUSES,
  type NodeOverride,
  type Progress,
} from "./item.ts";
import type { PolicyOverride } from "./policy.ts";
import type { ChainFault, Dependency, Filed, Item, ItemDetail, ItemSummary, Merged, WorkDocument } from "./views.ts";

const MAX_TITLE_CHARS = 500;
const MAX_DEPENDENCIES = 1000;
const ASK_FIRST = "Ask the person first.";

const work_item_id = z.string().optional().describe("Default: the item you work in");
const onItem = z.strictObject({ work_item_id });
const gate = z.string().optional().describe("Default: the pending gate");
const steer = text.optional().describe("Guidance for the next agent");
const clear = z.boolean().default(false).describe("Remove the override");
const kind = z.enum(ATTACHMENT_KINDS);
const dollars = z.number().positive();
const policy = z
  .record(z.string(), z.unknown())
  .optional()
  .describe(
    "Item-wide fields (time_cap_minutes, total_time_cap_minutes, token_budget, budget_usd, max_attempts, " +
      "timeout_minutes, allowed_harnesses, allowed_tools, deny_tools, grants, sandbox, escalation_harness), " +
      "and paths: {NODE[.STEP[.TASK]]: fields}",
  );

const filing = {
  title: z
    .string()
    .trim()
    .refine(
      (title) => /^[^\p{Cc}\u2028\u2029]+$/u.test(title) && [...title].length <= MAX_TITLE_CHARS,
      `must be one line of 1 to ${MAX_TITLE_CHARS} characters, without control characters`,
    ),
  description: text.optional().describe("The brief that the spec is written from"),
  repo: z.string().optional().describe("A connected repo's path or name. Default: the one you are in"),
  chain: z.string().optional().describe("default, quick-task, pull-request or one of the person's"),
  attachments: z
    .array(z.strictObject({ kind, path: z.string() }))
    .optional()
    .describe("A finished spec or plan in the repo; it replaces the node that writes it, and its gate"),
  auto_gate: z.boolean().default(true).describe("Whether gates run their auto_review task"),
  depends_on: z.array(z.string()).max(MAX_DEPENDENCIES).optional().describe("Items that must complete first"),
  policy,
  base_branch: z.string().optional().describe("Default: the repo's default branch"),
  skip_nodes: z.array(z.string()).optional().describe("Nodes to leave out"),
  budget_usd: z
    .union([dollars, z.literal("none")], "must be a number above 0, or none")
    .optional()
    .describe("The item's dollar cap. Default: the policy's"),
  node_overrides: z
    .record(z.string(), z.unknown())
    .optional()
    .describe("{NODE: fields}, with the fields of set_node_overrides, attempts and wall_clock_s"),
  harness: z.string().optional().describe("What runs its agents: wakeful, claude, or one from harnesses.yaml"),
  autostart: z.boolean().default(false).describe("Start it at once. Only the person may"),
};

const reads = { handler: "work", effect: "read", callers: "anyone", agent: false } as const;
const changes = { handler: "work", effect: "write", callers: "anyone", agent: false, afterCrash: "repeat" } as const;
const readTool = { ...reads, toolset: "work" } as const;
const tool = { ...changes, toolset: "work" } as const;
const itemTool = { ...tool, output: returns<Item>() } as const;

const readingTools = {
  list_work_items: {
    ...readTool,
    description: "List the work items of all repos, oldest first. Abandoned ones appear only when asked for by status.",
    item: false,
    input: z.strictObject({
      status: z.enum(ITEM_STATUSES).optional().describe("Only items with this status"),
      all: z.boolean().default(true).describe("Of every repo, not only the one you are in"),
      repo: z.string().optional().describe("Only of this repo"),
      include_abandoned: z.boolean().default(false).describe("Abandoned ones too"),
      archived: z.boolean().default(false).describe("Archived ones instead"),
    }),
    output: returns<ItemSummary[]>(),
  },
  get_work_item: {
    ...readTool,
    description: "Show a work item: where it is, why it stopped, and the command that moves it on.",
    agent: ["escalation"],
    item: READ_ACCESS,
    input: onItem,
    output: returns<Item>(),
  },
  get_gate_artifact: {
    ...readTool,
    description: "Read the document that waits at the pending gate. Pass its digest to approve_gate.",
    item: READ_ACCESS,
    input: onItem,
    output: returns<WorkDocument & { digest: string }>(),
  },
  get_attachment: {
    ...readTool,
    description: "Read the spec or plan that an item was filed with.",
    item: READ_ACCESS,
    input: z.strictObject({ kind, work_item_id }),
    output: returns<WorkDocument & { kind: AttachmentKind }>(),
  },
} satisfies WorkOperations;

const actingTools = {
  create_work_item: {
    ...tool,
    description:
      "File a task that agents carry to a finished branch in a worktree of its own, stopping at gates for the " +
      "person. It is filed paused; resume_work_item starts it. Connect the repo first, with ensure_repo.",
    item: false,
    input: z.strictObject(filing),
    output: returns<Filed>(),
  },
  approve_gate: {
    ...itemTool,
    description: `Approve the pending gate, so that the item goes on. ${ASK_FIRST}`,
    item: { who: REVIEWERS, statuses: ["needs_human"] },
    input: z.strictObject({
      gate,
      work_item_id,
      digest: z.string().optional().describe("That of the diff or document that was read; refused if it changed since"),
    }),
  },
  reject_gate: {
    ...itemTool,
    description: `Reject the pending gate, and send the work back with a note. ${ASK_FIRST}`,
    item: { who: REVIEWERS, statuses: ["needs_human"] },
    input: z.strictObject({
      note: words.describe("What must change"),
      gate,
      work_item_id,
      node: z.string().optional().describe("Where to go back to. Default: the gate's own target"),
    }),
  },
  pause_work_item: {
    ...tool,
    description: "Pause a running item, or withdraw a start that is queued or blocked. A running command may finish.",
    item: { who: ALL_BUT_WORKERS, statuses: ["active", "waiting", "rate_limited", "queued", "blocked"] },
    input: z.strictObject({
      work_item_id,
      now: z.boolean().default(false).describe("Stop running commands too; they run again at the resume"),
    }),
    output: returns<{ id: string; paused_sessions: string[]; finishing: string[]; stopped: string[] }>(),
  },
  unblock_work_item: {
    ...tool,
    description: `Drop an item's unmet dependencies, or the one named. ${ASK_FIRST}`,
    item: { who: ALL_BUT_WORKERS, statuses: ["blocked", "paused"] },
    input: z.strictObject({ work_item_id, dependency: z.string().min(1).optional().describe("Only this one") }),
    output: returns<{ id: string; dropped: string[]; waiting_on: Dependency[] }>(),
  },
  resume_work_item: {
    ...itemTool,
    description: "Start or continue a paused item, or answer its question with steer.",
    item: { who: ALL_BUT_WORKERS, statuses: ["paused", "needs_human"] },
    input: z.strictObject({
      steer,
      work_item_id,
      steers: z.record(z.string(), words).optional().describe("{task path: guidance} for single paused agents"),
    }),
  },
  retry_work_item: {
    ...itemTool,
    description: "Run a stopped item's node again, or all from an earlier path.",
    agent: ["escalation"],
    item: { who: ALL_BUT_WORKERS, statuses: ["needs_human"] },
    input: z.strictObject({
      steer,
      work_item_id,
      path: z.string().optional().describe("NODE[.STEP[.TASK]] to run again, with all after it"),
      restart: z.boolean().default(false).describe("Run the whole chain again"),
    }),
  },
  raise_budget: {
    ...itemTool,
    description: `Raise the dollar cap that stopped an item, and carry on. ${ASK_FIRST}`,
    item: { who: REVIEWERS, statuses: ["needs_human"] },
    input: z.strictObject({ budget_usd: z.number().nullable().describe("The new cap; null for none"), work_item_id }),
  },
  skip_work_item: {
    ...itemTool,
    description: `Skip the current node, or a step or task of it. ${ASK_FIRST}`,
    item: { who: ALL_BUT_WORKERS, statuses: ["active", "waiting", "paused", "needs_human"] },
    input: z.strictObject({
      note: text.optional().describe("Why"),
      work_item_id,
      path: z.string().optional().describe("NODE.STEP[.TASK]. Default: the whole node"),
    }),
  },
  complete_work_item: {
    ...itemTool,
    description: `Mark an item completed where it stands, ending its workers. ${ASK_FIRST}`,
    effect: "destructive",
    item: { who: ALL_BUT_WORKERS, statuses: OPEN_STATUSES },
    input: z.strictObject({ reason: words.describe("Why"), work_item_id }),
  },
  cancel_work_item: {
    ...itemTool,
    description: `End an item for good, keeping its worktree and branch. ${ASK_FIRST}`,
    effect: "destructive",
    item: { who: ALL_BUT_WORKERS, statuses: OPEN_STATUSES },
    input: z.strictObject({ reason: words.describe("Why"), work_item_id }),
  },
  escalate_work_item: {
    ...tool,
    description: "Have an agent look into a stopped or paused item. It answers before the agent runs.",
    item: { who: ALL_BUT_WORKERS, statuses: ["needs_human", "paused"] },
    input: z.strictObject({
      message: text.describe("What the agent should look into"),
      work_item_id,
      new_thread: z.boolean().default(false).describe("Begin a new conversation"),
    }),
    output: returns<{ id: string; status: "escalating" }>(),
  },
} satisfies WorkOperations;

const setupTools = {
  set_chain: {
    ...tool,
    description: "Give an unstarted item another chain.",
    item: { who: ALL_BUT_WORKERS, statuses: OPEN_STATUSES },
    input: z.strictObject({ chain: z.string().describe("The chain's id"), work_item_id }),
    output: returns<{ id: string; chain: string }>(),
  },
  set_attachments: {
    ...tool,
    description: "Attach, copy afresh or drop an unstarted item's spec or plan.",
    item: { who: ALL_BUT_WORKERS, statuses: OPEN_STATUSES },
    input: z.strictObject({
      spec: z.string().optional().describe("The spec's path"),
      plan: z.string().optional().describe("The plan's path"),
      drop: z.array(kind).optional().describe("Kinds to remove, which restores their node and gate"),
      work_item_id,
    }),
    output: returns<{ id: string; attachments: Item["attachments"] }>(),
  },
  set_agent_overrides: {
    ...tool,
    description: "Replace the model and effort for all of an item's agents, from the next launch on.",
    agent: ["escalation"],
    item: { who: ALL_BUT_WORKERS, statuses: OPEN_STATUSES },
    input: z.strictObject({
      model: modelId.optional().describe("The model"),
      escalate_model: modelId.optional().describe("A stronger model, from a fix loop's second repair on"),
      effort: effort.optional().describe("Reasoning effort"),
      clear,
      work_item_id,
    }),
    output: returns<{ id: string; agent_overrides: AgentOverrides | null }>(),
  },
  set_node_overrides: {
    ...tool,
    description: "Merge settings into the override of a node that has not started.",
    agent: ["escalation"],
    item: { who: ALL_BUT_WORKERS, statuses: OPEN_STATUSES },
    input: z.strictObject({ node_id: z.string().describe("The node"), ...nodeOverrideFields, clear, work_item_id }),
    output: returns<{ id: string; node_overrides: Record<string, NodeOverride> }>(),
  },
  set_work_item_policy: {
    ...tool,
    description: "Replace an item's whole policy override. It binds from the next node or wait check.",
    item: { who: REVIEWERS, statuses: OPEN_STATUSES },
    input: z.strictObject({ policy, clear, work_item_id }),
    output: returns<{ id: string; policy_override: PolicyOverride | null }>(),
  },
  report_progress: {
    ...tool,
    description: "Say which task of the plan the implementing agent is starting.",
    agent: ["worker"],
    item: { who: EVERYONE, statuses: ["active"] },
    input: z.strictObject({ task: z.int().describe("N of the plan's `## Task N`"), work_item_id }),
    output: returns<{ id: string; progress: Progress }>(),
  },
} satisfies WorkOperations;

/** For the command line and the page. */
const beyondTools = {
  show_work_item: {
    ...reads,
    description: "Show a work item with its chain, policy and workers.",
    item: READ_ACCESS,
    input: onItem,
    output: returns<ItemDetail>(),
  },
  merge_work_item: {
    ...changes,
    description: "Merge a completed item into its base branch, and remove its worktree and branch.",
    effect: "destructive",
    item: { who: REVIEWERS, statuses: ["completed"] },
    input: z.strictObject({ work_item_id, squash: z.boolean().default(false).describe("As one commit") }),
    output: returns<Merged>(),
  },
  abandon_work_item: {
    ...changes,
    description: "End an item, and delete its worktree, its branch and its attachment copies.",
    effect: "destructive",
    item: { who: REVIEWERS, statuses: ITEM_STATUSES.filter((status) => status !== "active") },
    input: onItem,
    output: returns<{ id: string; status: "abandoned"; branch: string; branch_kept: boolean }>(),
  },
  archive_work_item: {
    ...changes,
    description: "Put an ended item away and remove its worktree. A branch with unpushed commits is kept.",
    effect: "destructive",
    item: { who: ALL_BUT_WORKERS, statuses: ["completed", "abandoned"] },
    input: z.strictObject({ work_item_id, yes: z.boolean().default(false).describe("Do it, instead of previewing") }),
    output: returns<{
      id: string;
      archived: boolean;
      worktree_path: string | null;
      branch_kept?: boolean;
      kept_in?: string;
    }>(),
  },
  restore_work_item: {
    ...changes,
    description: "Bring an archived item back into the lists.",
    item: { who: ALL_BUT_WORKERS, statuses: ITEM_STATUSES },
    input: onItem,
    output: returns<Item>(),
  },
  lint_chains: {
    ...reads,
    description: "Check the chains, library.yaml, policy.yaml and harnesses.yaml.",
    item: false,
    input: z.strictObject({ chain: z.string().optional().describe("Only this chain, by id or path") }),
    output: returns<{ chains: string[]; faults: ChainFault[] }>(),
  },
  show_chain: {
    ...reads,
    description: "Print a chain as YAML, with all that it extends filled in.",
    item: false,
    input: z.strictObject({ chain: z.string().default("default") }),
    output: returns<{ id: string; file: string | null; yaml: string }>(),
  },
} satisfies WorkOperations;

/** For built-in workers and their sessions. */
const forWorkers = {
  report_result: {
    ...changes,
    description: "Report how your task went. Call it once, as the last thing you do: it ends your turn.",
    endsTurn: true,
    callers: ["agent"],
    agent: ["worker"],
    item: { who: OWN_AGENTS, statuses: ITEM_STATUSES },
    input: z.strictObject(reportFields),
    output: returns<{ recorded: true; warning?: string }>(),
  },
  work_meter: {
    ...changes,
    description: "Record what a worker has spent, and refuse its next model request if it may not make one.",
    callers: "actors",
    item: false,
    input: z.strictObject({
      session_id: z.string(),
      usage: z.object({ input_tokens: z.number(), output_tokens: z.number(), cost_usd: z.number().nullable() }),
    }),
    output: returns<Record<never, never>>(),
  },
} satisfies WorkOperations;

export const workOperations = { ...readingTools, ...actingTools, ...setupTools, ...beyondTools, ...forWorkers };
