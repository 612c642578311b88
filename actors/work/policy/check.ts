// The rules that a layer of policy must keep towards the layers above it.
import type * as z from "zod";
import type { ChainNode, Step, Task } from "#src/domain/work/chain.ts";
import type { NodeOverride, WorkItem } from "#src/domain/work/item.ts";
import {
  CAP_FIELDS,
  type CapField,
  LEVELS,
  type Level,
  type PolicyLayer,
  type PolicyOverride,
  type Rules,
} from "#src/domain/work/policy.ts";
import { Refusal } from "#src/lib/errors.ts";
import { check } from "#src/lib/validation.ts";
import { componentAt, componentsAround, hasAgentTask, nodeOf, partsOf, scopesOf, tasksOf } from "../chains/paths.ts";
import { capOf, configuredCap, type Governed, levelOf } from "./caps.ts";
import { allowedHarnesses, ESCALATION_GRANTS, frozenLayers, harnessOf } from "./rules.ts";

/** Parses one field of a request, and refuses by its name. */
export function parseField<Schema extends z.ZodType>(field: string, schema: Schema, value: unknown): z.output<Schema> {
  const checked = check(schema, value);
  if ("value" in checked) return checked.value;
  const { path, text } = checked.fault;
  throw new Refusal(422, path.length > 0 ? `${field}.${text}` : text.replace("input", field));
}

function refuse(field: string, scope: string, rule: string): never {
  throw new Refusal(422, `policy.${field}: in ${scope} it ${rule}`);
}

function maximumOf({ policy }: Governed, level: Level, field: CapField): number {
  const levels = LEVELS.slice(0, LEVELS.indexOf(level) + 1);
  return Math.min(...levels.map((each) => policy.maxima[each]?.[field] ?? Number.POSITIVE_INFINITY));
}

interface Placing {
  scope: string;
  component?: ChainNode | Step | Task;
  above: Rules[];
  /** What the scopes around it allow. */
  ceiling(field: CapField): number;
}

function checkLayer(item: Governed, layer: PolicyLayer | PolicyOverride, placing: Placing): void {
  const { scope, component, above, ceiling } = placing;
  const { maxima } = item.policy;
  for (const field of CAP_FIELDS) {
    const value = layer[field] === "none" ? Number.POSITIVE_INFINITY : (layer[field] ?? 0);
    const maximum = maximumOf(item, component ? levelOf(component) : "work_item", field);
    if (value > maximum) refuse(field, scope, `must be at most ${maximum}, the maximum in policy.yaml`);
    if (value > ceiling(field)) refuse(field, scope, `must be at most ${ceiling(field)}, the cap around it`);
  }
  for (const field of ["max_attempts", "timeout_minutes"] as const) {
    const value = layer[field];
    if (value === undefined) continue;
    if (component && !("kind" in component && component.kind === "exec")) {
      refuse(field, scope, "has no effect; set it on an exec node or wider");
    }
    if (value > (maxima[field] ?? value)) refuse(field, scope, `must be at most ${maxima[field]}, the maximum`);
  }
  const stranger = layer.allowed_harnesses?.find((name) => maxima.allowed_harnesses?.includes(name) === false);
  if (stranger) refuse("allowed_harnesses", scope, `names ${stranger}, which maxima.allowed_harnesses leaves out`);
  const wider = layer.allowed_tools?.find((tool) => above.some((each) => each.allowed_tools?.includes(tool) === false));
  if (wider) refuse("allowed_tools", scope, `can only narrow, and ${wider} is not allowed around it`);
  if (layer.sandbox === false && above.some(({ sandbox }) => sandbox)) {
    refuse("sandbox", scope, "cannot be turned off once it is set");
  }
}

const unbounded = (): number => Number.POSITIVE_INFINITY;

function checkFrozen(item: Governed): void {
  const { chain, policy } = item;
  checkLayer(item, policy.repo, { scope: "the repo", above: [policy.defaults], ceiling: unbounded });
  checkLayer(item, chain.policy ?? {}, {
    scope: `chain ${chain.id}`,
    above: [policy.defaults, policy.repo],
    ceiling: (field) => policy.repo[field] ?? unbounded(),
  });
  for (const component of chain.nodes.flatMap((node) => [node, ...partsOf(node)])) {
    if (!component.policy) continue;
    const around = componentsAround(chain, component.path).filter((other) => other !== component);
    const layers = [chain.policy, ...around.map((other) => other.policy)];
    checkLayer(item, component.policy, {
      scope: component.path,
      component,
      above: frozenLayers(item, component.path).filter((layer) => layer !== component.policy),
      ceiling: (field) => Math.min(...layers.map((layer) => layer?.[field] ?? unbounded())),
    });
  }
}

function checkOverride(item: Governed, override: PolicyOverride): void {
  const { paths = {}, ...wide } = override;
  const withoutPaths = { ...item, bound_override: wide };
  const checkGrants = ({ grants = [] }: Rules, scope: string, places: string[]): void => {
    const held = places.flatMap((path) => frozenLayers(item, path).flatMap((layer) => layer.grants ?? []));
    const escalation = item.policy.defaults.escalation_grants ?? ESCALATION_GRANTS;
    const extra = grants.find((grant) => !held.includes(grant) && !escalation.includes(grant));
    if (extra) refuse("grants", scope, `can only drop grants, and ${extra} is not granted`);
  };

  checkLayer(item, wide, { scope: "the override", above: frozenLayers(item, ""), ceiling: unbounded });
  checkGrants(wide, "the override", ["", ...item.chain.nodes.flatMap(tasksOf).map(({ path }) => path)]);
  for (const [path, layer] of Object.entries(paths)) {
    const component = componentAt(item.chain, path);
    if (!component) throw new Refusal(422, `policy.paths: the chain has no node, step or task ${path}`);
    checkLayer(item, layer, {
      scope: path,
      component,
      above: [...frozenLayers(item, path), wide],
      ceiling: (field) => Math.min(...scopesOf(item.chain, path).map((scope) => capOf(withoutPaths, scope, field))),
    });
    checkGrants(layer, path, [path]);
  }
}

function checkHarnesses(item: WorkItem, known: string[]): void {
  const agents = item.chain.nodes.flatMap((node) => [
    ...tasksOf(node).flatMap((task) => (task.kind === "agent" ? { path: task.path, role: "task" as const, task } : [])),
    { path: node.path, role: "escalation" as const, task: undefined },
  ]);
  for (const { task, ...worker } of agents) {
    const name = harnessOf(item, worker, task);
    const field = task ? "harness" : "policy.escalation_harness";
    if (!known.includes(name)) throw new Refusal(422, `${field}: ${name} is not one of ${known.join(", ")}`);
    if (task && allowedHarnesses(item, task.path)?.includes(name) === false) {
      refuse("allowed_harnesses", task.path, `leaves out ${name}, on which that task runs`);
    }
  }
}

export function checkNodeOverride(item: WorkItem, nodeId: string, override: NodeOverride, field: string): void {
  const node = nodeOf(item.template, nodeId);
  if (!node) throw new Refusal(422, `${field}: must be one of ${item.chain.nodes.map(({ id }) => id).join(", ")}`);
  if (override.auto_escalate !== undefined && !(node.kind === "gate" && node.auto_review)) {
    throw new Refusal(422, `auto_escalate: ${nodeId} is not a gate with an auto_review task`);
  }
  const loops = node.kind === "exec" && node.fix_loop !== undefined;
  const applies = { attempts: loops || node.kind === "gate", wall_clock_s: loops, extra_prompt: hasAgentTask(node) };
  const idle = (["attempts", "wall_clock_s", "extra_prompt"] as const).find(
    (each) => override[each] !== undefined && !applies[each],
  );
  if (idle) {
    const lacks = idle === "extra_prompt" ? "agent task" : "fix loop";
    throw new Refusal(422, `${field === "node_id" ? "" : `${field}.${nodeId}.`}${idle}: ${nodeId} has no ${lacks}`);
  }
  const { max_attempts = unbounded(), timeout_minutes = unbounded() } = item.policy.maxima;
  if ((override.attempts ?? 0) > max_attempts) refuse("max_attempts", nodeId, `must be at most ${max_attempts}`);
  if ((override.wall_clock_s ?? 0) > timeout_minutes * 60) {
    refuse("timeout_minutes", nodeId, `must be at most ${timeout_minutes}`);
  }
}

/** Holds an item's whole setup against the rules, as it would stand with its override in force. */
export function checkPolicy(stored: WorkItem, harnesses: string[]): void {
  const item = { ...stored, bound_override: stored.policy_override };
  checkFrozen(item);
  if (item.policy_override) checkOverride({ ...item, chain: item.template }, item.policy_override);
  for (const [id, override] of Object.entries(item.node_overrides)) {
    checkNodeOverride(item, id, override, "node_overrides");
  }
  checkHarnesses(item, harnesses);
}

/** A cap that the item sets above the configured one, if it has any. */
export function raisedCap(item: WorkItem): string | undefined {
  const own = item.budget_usd ?? unbounded();
  if (own > (item.policy.budget.work_item_usd ?? unbounded())) return "budget_usd";
  const overridden = { ...item, bound_override: item.policy_override };
  const field = CAP_FIELDS.find((each) => capOf(overridden, "", each) > configuredCap(item, each));
  return field && `policy.${field}`;
}
