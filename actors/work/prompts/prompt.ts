// The message that starts an agent's round.

import { redact } from "#src/domain/secrets/masking.ts";
import type { AgentTask } from "#src/domain/work/chain.ts";
import type { WorkItem } from "#src/domain/work/item.ts";
import type { Evidence, Worker } from "#src/domain/work/workers.ts";
import { clip, fenced, someOf } from "#src/lib/wording.ts";
import { currentNode } from "../engine/draft.ts";
import { describeFinding, measure } from "../engine/findings.ts";
import { isRework, writesCode } from "../engine/handover.ts";
import type { Checkout } from "../git/checkout.ts";
import { documentOf, documentPath, planTasks } from "../items/documents.ts";
import { withOwnBase } from "../review/targets.ts";
import { changeSoFar, changesAskedFor, openConcerns, workSoFar } from "./handover.ts";
import { bullets, joined, type Part, section } from "./markdown.ts";
import { verdictsFor } from "./verdicts.ts";

const MAX_INPUT_CHARS = 100_000;

const REWORK = `This task has been done, its work is on the branch, and it was sent back. Make the changes that are \
asked for below, and redo nothing else. Its first brief follows, for its rules:`;

const REVISE = `What you wrote was sent back. Revise it in place as asked below, keep what nobody objected to, and report \
your result again. Read it first if the person may have edited it.`;

const GO_ON = "Go on with your task from where you stopped, and report its result when it is finished.";

const REPLY = `The person left review comments and has not decided the gate yet. Answer each thread below with \
reply_to_thread, after reading the code that it is about. Change nothing: where a change is called for, say which, \
and claim should_fix.`;

const ESCALATE = `Find out why the item stopped, from the evidence and the worktree. If the cause is within your \
reach, remove it, check that it is gone, and call retry_work_item (or run: wakeful item retry), with a steer if the \
next agent should know something. The retry is carried out when your turn ends. A paused item cannot be restarted \
by you. Leave skipping and abandoning to the person.`;

/** What the prompt draws on besides the item. */
export interface Occasion {
  worker: Worker;
  task: AgentTask | undefined;
  /** The review threads that await a reply, as a section. */
  threads: string;
  repoCommands: string[];
  checkout: Checkout;
  /** To be masked in the diff, as they would be in a tool's result. */
  secrets: string[];
}

const evidenceOf = (evidence: Evidence | undefined): Part =>
  evidence && `The output of command ${evidence.command_id} ends:\n${fenced(evidence.output_tail.trimEnd())}`;

function setting(item: WorkItem, { worker, repoCommands }: Occasion): string {
  return joined([
    `# Work item: ${item.title}`,
    item.description,
    section(
      "Where you are",
      bullets([
        `Task: ${worker.path}`,
        `Chain: ${item.chain.nodes.map(({ id }) => id).join(", ")}`,
        `Branch: ${item.branch}, from ${item.base_branch}. Its own changes are: git diff ${item.base_sha}`,
        repoCommands.length > 0 &&
          `The repo's setup and test commands, which need no approval, also with further arguments: ${repoCommands.join(" ; ")}`,
        item.by_products?.[0] &&
          `Made by those or a build, and left off the branch unless you git add them by name: ${someOf(item.by_products)}`,
        ...Object.entries(item.documents).map(([kind, path]) => `The ${kind}: ${path}`),
      ]),
    ),
  ]);
}

async function inputs(item: WorkItem, { worker, task }: Occasion): Promise<string> {
  const node = currentNode(item);
  const underReview = worker.role === "reviewer" && node.kind === "gate" && node.artifact ? [node.artifact] : [];
  // A plan that has been carried out would only invite doing so again.
  const given = (task?.inputs ?? []).filter((kind) => kind !== "plan" || !isRework(item, worker));
  const kinds = [...new Set([...given, ...underReview])];
  const documents = await Promise.all(kinds.map((kind) => documentOf(item, kind)));
  const followsPlan = item.visit?.pass.role === "main" && writesCode(item, worker.path) && !item.rejection;
  const hasTasks = planTasks(documents[kinds.indexOf("plan")]?.content ?? "").size > 0;
  return joined([
    ...documents.map(
      (found, index) =>
        found && section(`The ${kinds[index]}`, fenced(clip(found.content.trimEnd(), MAX_INPUT_CHARS), "markdown")),
    ),
    followsPlan &&
      hasTasks &&
      "Follow the plan task by task. Give each task's number to report_progress, in the same reply as its first call.",
  ]);
}

/** What went wrong in the node, for the agents that deal with it. */
function trouble(item: WorkItem, worker: Worker): string {
  const { visit } = item;
  if (!visit) return "";
  const { failures, findings } = measure(item, currentNode(item));
  const handles = visit.pass.role !== "main" || worker.role === "escalation";
  const rounds = visit.rounds.map(
    ({ findings: given, summary }, index) =>
      `Repair ${index + 1} was given:\n${bullets(given.map(({ id, text }) => `${id}: ${text}`))}\nIt reported: ${summary || "nothing"}`,
  );
  const before = visit.rounds.at(-1)?.evidence;
  const isAsBefore = failures.some(({ evidence }) => evidence?.output_tail === before?.output_tail);
  return joined([
    handles && section("What stopped the node", visit.trouble?.reason),
    handles &&
      section(
        "What failed",
        joined(failures.flatMap((each) => [`${each.path}: ${each.summary}`, evidenceOf(each.evidence)])),
      ),
    handles &&
      section("Open findings", bullets(findings.map((finding) => `${finding.id}: ${describeFinding(finding)}`))),
    section("Earlier rounds", joined(rounds)),
    handles && !isAsBefore && section("What failed before the last repair", evidenceOf(before)),
    !handles && rounds.length > 0 && "If you report one of those findings again, give its id as same_as.",
    handles && section("The judge's reasoning", visit.judge_reasoning),
  ]);
}

function assignment(item: WorkItem, { worker, task }: Occasion): string {
  const verdicts = Object.entries(verdictsFor(item, worker) ?? {}).map(([verdict, when]) => `${verdict}: ${when}`);
  const kind = task?.produces;
  return joined([
    writesCode(item, worker.path) && isRework(item, worker) && REWORK,
    task?.prompt.trim() ?? (worker.role === "reply" ? REPLY : ESCALATE),
    kind && `Write the ${kind} as Markdown, opening with a # title, to ${documentPath(item, kind)}`,
    kind &&
      item.documents[kind] &&
      "An earlier version is there. Read it, revise it, and keep what nobody objected to.",
    verdicts.length > 0 && `Give your reasoning as summary, and one verdict:\n${bullets(verdicts)}`,
    worker.role === "task" && item.node_overrides[worker.node_id]?.extra_prompt,
  ]);
}

function standing({ status, current_node_id, stop }: WorkItem): Part {
  const suggested = stop?.suggested_action;
  const facts = bullets([
    `Status: ${status}`,
    `Node: ${current_node_id}`,
    stop && `Stopped as ${stop.kind}: ${stop.reason}`,
    suggested && `Suggested action: ${suggested.action}, because ${suggested.reason}`,
  ]);
  return section(
    "How the item stands",
    joined([facts, stop?.kind !== "stuck" && stop?.kind !== "failed" && evidenceOf(stop?.evidence)]),
  );
}

/** `prompt` opens a conversation, and `followUp` continues one. */
export async function promptsFor(stored: WorkItem, occasion: Occasion): Promise<{ prompt: string; followUp: string }> {
  const { worker, task, threads, checkout, secrets } = occasion;
  const hasCommits = stored.head_sha !== stored.base_sha;
  const item = hasCommits ? await withOwnBase(stored, checkout).catch(() => stored) : stored;
  const onlyLooks = !writesCode(item, worker.path) || verdictsFor(item, worker) !== undefined;
  // An agent can do without it, and may be there to put right what keeps git from answering.
  const change = hasCommits && (await changeSoFar(item, checkout, onlyLooks).catch(() => undefined));
  const escalates = worker.role === "escalation";
  const steer = section(escalates ? "The message" : "Guidance, which comes before the above", worker.steer);
  const prompt = joined([
    setting(item, occasion),
    await inputs(item, occasion),
    workSoFar(item),
    change && redact(change, secrets),
    section("Your task", assignment(item, occasion)),
    escalates && standing(item),
    trouble(item, worker),
    openConcerns(item, worker),
    changesAskedFor(item, worker),
    threads,
    steer,
  ]);
  const revises = task?.produces && item.rejection && worker.steer?.includes(item.rejection.note);
  const opening = revises ? [REVISE, openConcerns(item, worker)] : [GO_ON];
  return { prompt, followUp: escalates ? prompt : joined([...opening, threads, steer]) };
}
