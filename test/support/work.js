// Work items on a real repository, with a scripted model as every agent. Plain JavaScript, so that benchmarks share it.
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { makeRepo } from "./git.js";
import { until } from "./scratch.js";

/** Makes the scratch's project a connected repo. `fields` go into its entry in repos.yaml. */
export function connectProject(wakeful, files = undefined, fields = {}) {
  makeRepo(wakeful.project, files);
  const entry = { path: wakeful.project, setup_command: "", test_command: "", ...fields };
  writeHome(wakeful, "repos.yaml", { repos: [entry] });
}

/** JSON is YAML too. */
export function writeHome(wakeful, name, content) {
  return wakeful.write(join(wakeful.home, name), typeof content === "string" ? content : JSON.stringify(content));
}

let chains = 0;

/** Files an item on a chain of these nodes, starts it unless told not to, and resolves to its id. */
export async function fileOn(wakeful, nodes, filing = {}) {
  const chain = `chain${chains++}`;
  writeHome(wakeful, `chains/${chain}.yaml`, { id: chain, nodes });
  return (await wakeful.call("create_work_item", { title: chain, chain, autostart: true, ...filing })).id;
}

export const exec = (id, tasks, more = {}) => ({ id, kind: "exec", tasks: [tasks].flat(), ...more });
export const gate = (id, more = {}) => ({ id, kind: "gate", ...more });
export const agent = (id, more = {}) => ({ id, kind: "agent", prompt: `Do ${id}.`, ...more });
export const shell = (id, line, more = {}) => ({
  id,
  kind: "subprocess",
  command: `sh -c ${JSON.stringify(line)}`,
  ...more,
});

/** Resolves to the item, with its workers, once it satisfies `wanted`: a status, or a function. */
export async function reach(wakeful, work_item_id, wanted) {
  let item;
  const isReached = typeof wanted === "string" ? ({ status }) => status === wanted : wanted;
  const start = Date.now();
  const probe = async () => {
    // Less often as the wait grows, since each look takes time from the item.
    if (item) await sleep(Math.min((Date.now() - start) / 10, 200));
    item = await wakeful.call("show_work_item", { work_item_id });
    return isReached(item) && item;
  };
  return until(probe, String(wanted), 60_000).catch((error) => {
    throw new Error(`${error.message}; it is ${item?.status} at ${item?.current_node_id}: ${item?.stop_reason}`);
  });
}

/** Resolves once the item waits for the person or has ended, and its workers are cleared away. */
export function settle(wakeful, id) {
  const isQuiet = ({ want, halting }) => want === "hold" && !halting;
  return reach(wakeful, id, (item) => (item.next_command || item.ended_at) && item.workers.every(isQuiet));
}

export const call = (name, input = {}) => ({ calls: [{ name, input }] });
export const report = (fields = {}) => call("report_result", { status: "done", ...fields });

export const taskOf = (request) => /^- Task: (.+)$/m.exec(request.prompt)[1];
export const titleOf = (request) => /^# Work item: (.+)$/m.exec(request.prompt)[1];

/** Writes the document that the prompt asks for. */
export function writeDocument(request, content) {
  return call("write", { path: /to (\.engineering\/\S+)/.exec(request.prompt)[1], content });
}

/** Plays `replies` in turn through one conversation, and ends the turn when they run out. */
export function inTurn(request, replies) {
  return replies[request.round] ?? "Finished.";
}
