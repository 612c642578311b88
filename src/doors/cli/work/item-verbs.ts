import { ATTACHMENT_KINDS, type AttachmentKind, shortId } from "#src/domain/work/item.ts";
import { Refusal } from "#src/lib/errors.ts";
import { oneLine, plural, someOf } from "#src/lib/wording.ts";
import { type Verb, verb } from "../verb.ts";
import { dollarsFlag, nodeOverrideFlag, policyFlag, skipNodesFlag, steerTaskFlag } from "./flags.ts";
import { showBriefly, showFiled } from "./show.ts";

const onItem = { arguments: "[work_item_id]" };
const showsItem = { ...onItem, show: showBriefly };

const showSetting = ({ id, ...stored }: { id: string }): string =>
  Object.entries(stored)
    .map(([field, value]) => `${shortId(id)} ${field}: ${JSON.stringify(value)}`)
    .join("\n");
const showsSetting = { ...onItem, show: showSetting };

const create = verb<"create_work_item", Partial<Record<AttachmentKind, string>>>({
  path: "item create",
  operation: "create_work_item",
  arguments: "<title>",
  flags: {
    "--description <text>": "description",
    "--repo <repo>": "repo",
    "--chain <chain>": "chain",
    "--spec <path>": { field: "spec", help: "A finished spec, in place of the node that writes one and its gate" },
    "--plan <path>": { field: "plan", help: "A finished plan, likewise" },
    "--no-auto-gate": { field: "auto_gate", help: "Run no automatic reviews at gates" },
    "--after <id>": { field: "depends_on", help: "An item that must complete first; may be repeated" },
    "--policy <setting>": policyFlag,
    "--base-branch <branch>": "base_branch",
    "--skip-nodes <nodes>": skipNodesFlag,
    "--budget <usd>": dollarsFlag("budget_usd", "The item's dollar cap, or none", "none"),
    "--node-override <setting>": nodeOverrideFlag,
    "--harness <name>": "harness",
    "--autostart": "autostart",
  },
  example: 'item create "Add a --dry-run flag" --autostart',
  async run({ client, input: { spec, plan, ...filing }, print }) {
    const paths = { spec, plan };
    const attachments = ATTACHMENT_KINDS.flatMap((kind) =>
      paths[kind] === undefined ? [] : { kind, path: paths[kind] },
    );
    print(await client.call("create_work_item", { ...filing, attachments }));
  },
  show: showFiled,
});

const acting: Verb[] = [
  verb({
    ...showsItem,
    path: "item resume",
    operation: "resume_work_item",
    flags: { "--steer <text>": "steer", "--steer-task <setting>": steerTaskFlag },
    example: 'item resume 3f2a --steer "Use the v2 API"',
  }),
  verb({
    ...showsItem,
    path: "item approve",
    operation: "approve_gate",
    flags: { "--gate <gate>": "gate", "--digest <digest>": "digest" },
    example: "item approve 3f2a",
  }),
  verb({
    ...showsItem,
    path: "item reject",
    operation: "reject_gate",
    flags: { "--note <text>": "note", "--gate <gate>": "gate", "--node <node>": "node" },
    example: 'item reject 3f2a --note "Cover the empty file too"',
  }),
  verb({
    ...onItem,
    path: "item pause",
    operation: "pause_work_item",
    flags: { "--now": "now" },
    example: "item pause 3f2a",
    show: ({ id, paused_sessions, finishing, stopped }) =>
      [
        `Paused ${shortId(id)}, and ${plural(paused_sessions.length, "worker")} with it.`,
        ...finishing.map((path) => `${path} runs to its end, and the item waits there. --now stops it instead.`),
        ...stopped.map((path) => `${path} was stopped, and will run again from its start when you resume.`),
      ].join("\n"),
  }),
  verb({
    ...showsItem,
    path: "item retry",
    operation: "retry_work_item",
    flags: { "--steer <text>": "steer", "--path <path>": "path", "--restart": "restart" },
    example: "item retry 3f2a --path verification.tests",
  }),
  verb({
    ...showsItem,
    path: "item skip",
    operation: "skip_work_item",
    flags: { "--note <text>": "note", "--path <path>": "path" },
    example: "item skip 3f2a --path verification.review",
  }),
  verb({
    ...showsItem,
    path: "item raise-budget",
    operation: "raise_budget",
    flags: { "--usd <usd>": dollarsFlag("usd", "The new cap, or none", "none") },
    example: "item raise-budget 3f2a --usd 25",
    async run({ client, input, print }) {
      // Commander would turn a null into an empty string.
      const { usd, work_item_id } = input as { usd?: number | "none"; work_item_id?: string };
      print(await client.call("raise_budget", { work_item_id, budget_usd: usd === "none" ? null : (usd as number) }));
    },
  }),
  verb({
    ...onItem,
    path: "item unblock",
    operation: "unblock_work_item",
    flags: { "--dependency <id>": "dependency" },
    example: "item unblock 3f2a",
    show: ({ dropped, waiting_on }) =>
      `Dropped ${plural(dropped.length, "dependency", "dependencies")}; ${waiting_on.length} still unmet.`,
  }),
  verb({
    ...onItem,
    path: "item escalate",
    operation: "escalate_work_item",
    flags: { "--message <text>": "message", "--new-thread": "new_thread" },
    example: 'item escalate 3f2a --message "Why does only CI fail?"',
    show: ({ id }) => `An agent is looking into it. Follow it with: wakeful view logs ${shortId(id)} -f`,
  }),
  verb({
    ...showsItem,
    path: "item complete",
    operation: "complete_work_item",
    flags: { "--reason <text>": "reason" },
    example: 'item complete 3f2a --reason "Finished by hand"',
  }),
  verb({
    ...showsItem,
    path: "item cancel",
    operation: "cancel_work_item",
    flags: { "--reason <text>": "reason" },
    example: 'item cancel 3f2a --reason "No longer needed"',
  }),
  verb({
    path: "item progress",
    operation: "report_progress",
    arguments: "<task> [work_item_id]",
    example: "item progress 2",
    show: ({ progress: { task, total, title } }) => `Task ${task} of ${total}: ${title}`,
  }),
];

const setting: Verb[] = [
  verb({
    ...showsSetting,
    path: "item set-chain",
    operation: "set_chain",
    flags: { "--chain <chain>": "chain" },
    example: "item set-chain 3f2a --chain quick-task",
  }),
  verb({
    ...showsSetting,
    path: "item set-attachments",
    operation: "set_attachments",
    flags: { "--spec <path>": "spec", "--plan <path>": "plan", "--drop <kind>": "drop" },
    example: "item set-attachments 3f2a --spec docs/spec.md",
  }),
  verb({
    ...showsSetting,
    path: "item set-overrides",
    operation: "set_agent_overrides",
    flags: {
      "--model <model>": "model",
      "--escalate-model <model>": "escalate_model",
      "--effort <effort>": "effort",
      "--clear": "clear",
    },
    example: "item set-overrides 3f2a --effort high",
  }),
  verb({
    ...showsSetting,
    path: "item set-node-override",
    operation: "set_node_overrides",
    flags: {
      "--node <node>": "node_id",
      "--auto-escalate": "auto_escalate",
      "--no-auto-escalate": { field: "auto_escalate", help: "Run no automatic review at the gate" },
      "--auto-escalate-stuck": "auto_escalate_stuck",
      "--no-auto-escalate-stuck": { field: "auto_escalate_stuck", help: "Leave a stuck node to you" },
      "--auto-escalate-delay-s <seconds>": "auto_escalate_delay_s",
      "--model <model>": "model",
      "--effort <effort>": "effort",
      "--extra-prompt <text>": "extra_prompt",
      "--clear": "clear",
    },
    example: "item set-node-override 3f2a --node implementation --effort max",
  }),
  verb({
    ...showsSetting,
    path: "item set-policy",
    operation: "set_work_item_policy",
    flags: { "--policy <setting>": policyFlag, "--clear": "clear" },
    example: "item set-policy 3f2a --policy verification.max_attempts=4",
  }),
];

const tidying: Verb[] = [
  verb({
    ...onItem,
    path: "item merge",
    operation: "merge_work_item",
    flags: { "--squash": "squash" },
    example: "item merge 3f2a --squash",
    show: ({ id, base_branch, commit, branch_kept, kept_in, by_products = [] }) =>
      `Merged ${shortId(id)} into ${base_branch} as ${shortId(commit)}.${branch_kept ? " Its branch was kept." : ""}` +
      (by_products.length > 0 ? `\nLeft out, as made by the setup, tests or a build: ${someOf(by_products)}` : "") +
      (kept_in ? `\nWhat ${base_branch} does not hold is kept in ${kept_in}` : ""),
  }),
  verb<"abandon_work_item", { yes?: boolean }>({
    ...onItem,
    path: "item abandon",
    operation: "abandon_work_item",
    flags: { "--yes": { field: "yes", help: "Confirm; it cannot be undone" } },
    example: "item abandon 3f2a --yes",
    async run({ client, input: { yes, ...input }, print }) {
      if (!yes) {
        const { files = [] } = await client.call("compare_changes", input).catch(() => ({ files: undefined }));
        const names = oneLine(files.map(({ path }) => path).join(", "), 500);
        const lost = files.length > 0 ? `, with its changes to ${plural(files.length, "file")} (${names})` : "";
        throw new Refusal(
          422,
          `yes: pass --yes to delete the item's worktree and branch${lost}; item cancel keeps them`,
        );
      }
      print(await client.call("abandon_work_item", input));
    },
    show: ({ id, branch, branch_kept }) =>
      `Abandoned ${shortId(id)}.${branch_kept ? ` ${branch} is checked out elsewhere, so it was kept.` : ""}`,
  }),
  verb({
    ...onItem,
    path: "item archive",
    operation: "archive_work_item",
    flags: { "--yes": "yes" },
    example: "item archive 3f2a --yes",
    show: ({ id, archived, worktree_path, branch_kept, kept_in }) =>
      archived
        ? `Archived ${shortId(id)}.${branch_kept ? " Its branch holds commits that are nowhere else, and was kept." : ""}` +
          (kept_in ? `\nWhat no branch holds is kept in ${kept_in}` : "")
        : `Would archive ${shortId(id)}${worktree_path ? ` and remove ${worktree_path}` : ""}. Its branch stays if it ` +
          "holds commits that are nowhere else. Add --yes to do it.",
  }),
  verb({ ...showsItem, path: "item restore", operation: "restore_work_item", example: "item restore 3f2a" }),
];

export const itemVerbs: Verb[] = [create, ...acting, ...setting, ...tidying];
