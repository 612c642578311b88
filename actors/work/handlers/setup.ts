// Tools that change how an item is set up.

import { ATTACHMENT_KINDS, type WorkItem } from "#src/domain/work/item.ts";
import { Refusal } from "#src/lib/errors.ts";
import type { Call } from "#src/runtime/actor/handlers.ts";
import { indexOfNode } from "../chains/paths.ts";
import { trimChain } from "../chains/trim.ts";
import { requireStatus } from "../engine/statuses.ts";
import { harnessNames } from "../harnesses/registry.ts";
import { findAttachment, storeAttachments } from "../items/attachments.ts";
import { folderOf } from "../items/folders.ts";
import { requireReviewer } from "../items/rights.ts";
import { checkNodeOverride, checkPolicy, parseField } from "../policy/check.ts";
import { checkModels } from "../policy/models.ts";
import { overrideSchema } from "../policy/schema.ts";
import type { Work } from "../work.ts";
import { chainNamed } from "./filing.ts";
import type { WorkHandlers } from "./types.ts";

type Setters = "set_chain" | "set_attachments" | "set_agent_overrides" | "set_node_overrides" | "set_work_item_policy";

const NAME_MODELS = ["chain", "agent_overrides", "node_overrides"];

function requireUnstarted({ current_node_id }: WorkItem, what: string): void {
  if (current_node_id !== null) {
    throw new Refusal(409, `the item has started, so its ${what} can no longer change; file another item`);
  }
}

/** The fields that were given, or null for `clear`. */
function givenOrCleared<Fields extends object>(fields: Fields, clear: boolean, names: string): Fields | null {
  const given = Object.entries(fields).filter(([, value]) => value !== undefined);
  if (clear && given.length > 0) throw new Refusal(422, "clear: give either clear or new values, not both");
  if (!clear && given.length === 0) throw new Refusal(422, `${names}: nothing to change; give a value, or clear`);
  return clear ? null : (Object.fromEntries(given) as Fields);
}

export function setupHandlers(work: Work): WorkHandlers<Setters> {
  const { home } = work.runtime;

  async function edit<Answer>(
    { tool, id, call, field }: { tool: Setters; id: string | undefined; call: Call; field: keyof WorkItem },
    changesTo: (item: WorkItem) => Partial<WorkItem> | Promise<Partial<WorkItem>>,
    answer: (item: WorkItem) => Answer,
  ): Promise<Answer & { id: string }> {
    const opened = await work.open(tool, id, call);
    return work.items.change(
      opened.id,
      async (item) => {
        requireStatus(item, tool);
        const changes = await changesTo(item);
        if (NAME_MODELS.includes(field)) await checkModels(work.runtime, { ...item, ...changes }, item);
        return { type: "edit", field, changes };
      },
      { call, answer: (item) => ({ id: item.id, ...answer(item) }) },
    );
  }

  function checked(item: WorkItem, changes: Partial<WorkItem>): Partial<WorkItem> {
    checkPolicy({ ...item, ...changes }, harnessNames(home));
    return changes;
  }

  return {
    set_chain: ({ chain, work_item_id: id }, call) =>
      edit(
        { tool: "set_chain", id, call, field: "chain" },
        (item) => {
          requireUnstarted(item, "chain");
          const template = chainNamed(home, chain, 404);
          // What was said of nodes that the new chain lacks no longer applies.
          const remains = (node: string): boolean => indexOfNode(template, node) >= 0;
          const skip_nodes = item.skip_nodes.filter(remains);
          const node_overrides = Object.fromEntries(
            Object.entries(item.node_overrides).filter(([node]) => remains(node)),
          );
          const kinds = item.attachments.map(({ kind }) => kind);
          return checked(item, { template, chain: trimChain(template, kinds, skip_nodes), skip_nodes, node_overrides });
        },
        (item) => ({ chain: item.chain.id }),
      ),

    set_attachments: ({ work_item_id: id, drop = [], ...paths }, call) =>
      edit(
        { tool: "set_attachments", id, call, field: "attachments" },
        async (item) => {
          requireUnstarted(item, "attachments");
          const named = ATTACHMENT_KINDS.filter((kind) => paths[kind] !== undefined);
          if (named.length + drop.length === 0)
            throw new Refusal(422, "spec: nothing to change; give spec, plan or drop");
          const both = named.find((kind) => drop.includes(kind));
          if (both) throw new Refusal(422, `drop: ${both} cannot be both attached and dropped`);
          const where = { repo: item.repo, cwd: call.caller.cwd };
          const sources = await Promise.all(
            named.map((kind) => findAttachment({ kind, path: paths[kind] as string }, { ...where, field: kind })),
          );
          const kept = item.attachments.filter(({ kind }) => !drop.includes(kind) && !named.includes(kind));
          const attachments = [...kept, ...sources.map(({ attachment }) => attachment)];
          const kinds = attachments.map(({ kind }) => kind);
          const changes = checked(item, { attachments, chain: trimChain(item.template, kinds, item.skip_nodes) });
          storeAttachments(folderOf(home, item.id), sources);
          return changes;
        },
        (item) => ({ attachments: item.attachments.map(({ kind, path }) => ({ kind, path })) }),
      ),

    set_agent_overrides: ({ work_item_id: id, clear, ...fields }, call) =>
      edit(
        { tool: "set_agent_overrides", id, call, field: "agent_overrides" },
        () => ({ agent_overrides: givenOrCleared(fields, clear, "model") }),
        ({ agent_overrides }) => ({ agent_overrides }),
      ),

    set_node_overrides: ({ work_item_id: id, node_id, clear, ...fields }, call) =>
      edit(
        { tool: "set_node_overrides", id, call, field: "node_overrides" },
        (item) => {
          if (fields.extra_prompt !== undefined) requireReviewer("extra_prompt", call.caller, item.id);
          checkNodeOverride({ ...item, template: item.chain }, node_id, fields, "node_id");
          if (indexOfNode(item.chain, node_id) <= indexOfNode(item.chain, item.current_node_id)) {
            throw new Refusal(409, `${node_id} has started; wakeful item set-overrides reaches its next launch`);
          }
          const given = givenOrCleared(fields, clear, "model");
          const { [node_id]: earlier, ...others } = item.node_overrides;
          return { node_overrides: given ? { ...others, [node_id]: { ...earlier, ...given } } : others };
        },
        ({ node_overrides }) => ({ node_overrides }),
      ),

    set_work_item_policy: ({ work_item_id: id, policy = {}, clear }, call) =>
      edit(
        { tool: "set_work_item_policy", id, call, field: "policy_override" },
        (item) => {
          const policy_override = givenOrCleared(parseField("policy", overrideSchema, policy), clear, "policy");
          if (item.policy_override?.sandbox && policy_override?.sandbox === false) {
            throw new Refusal(422, "policy.sandbox: cannot be turned off once it is set");
          }
          return checked(item, { policy_override, confined: item.confined || item.policy_override?.sandbox === true });
        },
        ({ policy_override }) => ({ policy_override }),
      ),
  };
}
