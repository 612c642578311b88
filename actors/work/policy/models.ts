// A model that no provider could serve is refused when it is named, and not hours later at the node that uses it.
import { modelFault } from "#src/domain/models/target.ts";
import type { WorkItem } from "#src/domain/work/item.ts";
import { Refusal } from "#src/lib/errors.ts";
import type { Runtime } from "#src/runtime/actor/runtime.ts";
import { tasksOf } from "../chains/paths.ts";
import { findRepo } from "../repos/registry.ts";
import { harnessOf } from "./rules.ts";

/** With where each is named. An outside agent has names of its own. */
function builtInModels(item: WorkItem, repoModel?: string): Map<string, string> {
  const models = new Map<string, string>();
  const wide = item.agent_overrides;
  for (const node of item.chain.nodes) {
    for (const task of tasksOf(node)) {
      if (task.kind !== "agent" || harnessOf(item, { path: task.path, role: "task" }, task) !== "wakeful") continue;
      const named = item.node_overrides[node.id]?.model ?? wide?.model ?? task.model;
      if (named) models.set(named, task.path);
      else if (repoModel) models.set(repoModel, "repos.yaml");
      if (wide?.escalate_model) models.set(wide.escalate_model, "escalate_model");
    }
  }
  return models;
}

/** Only those that are new since `before`. */
export async function checkModels(runtime: Runtime, item: WorkItem, before?: WorkItem): Promise<void> {
  const repoModel = findRepo(runtime.home, item.repo)?.models?.wakeful;
  const known = before && builtInModels(before, repoModel);
  for (const [model, place] of builtInModels(item, repoModel)) {
    const fault = !known?.has(model) && modelFault(model, (await runtime.settings(item.repo)).config);
    if (fault) throw new Refusal(422, `${fault} (${place})`);
  }
}
