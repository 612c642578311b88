import { afterAll, expect } from "vitest";
import { startModel } from "../support/model/index.js";
import { agentScratch } from "../support/sessions.ts";
import { sharedScratch } from "../support/wakeful.ts";
import { connectProject, fileOn, inTurn, reach, report, settle, titleOf, writeHome } from "../support/work.js";

export const never = () => new Promise(() => {});

/** One daemon, repo and model for a test file. Each item's agents play the script that it was filed with. */
export async function workshop({ policy = {}, files = undefined, repo = {}, model: options = {}, config = "" } = {}) {
  const scripts = new Map();
  const model = await startModel((request) => scripts.get(titleOf(request))(request), options);
  const wakeful = sharedScratch({ config: model.config() + config });
  afterAll(async () => {
    await model.close();
    expect(model.violations).toEqual([]);
  });
  connectProject(wakeful, files, repo);
  const setPolicy = (changes = {}) => writeHome(wakeful, "policy.yaml", { max_concurrent: 100, ...policy, ...changes });
  setPolicy();

  async function file(nodes, { script = (request) => inTurn(request, [report()]), ...filing } = {}) {
    const title = `Item ${scripts.size}`;
    scripts.set(title, script);
    const id = await fileOn(wakeful, nodes, { title, ...filing });
    return {
      id,
      title,
      call: (tool, input = {}) => wakeful.call(tool, { work_item_id: id, ...input }),
      reach: (wanted) => reach(wakeful, id, wanted),
      settle: () => settle(wakeful, id),
      events: async (type) => (await wakeful.events(type, { work_item_id: id })).map(({ payload }) => payload),
      /** The paths of the tasks that it has launched, without the setup. */
      ran: async () =>
        (await wakeful.events("task_started", { work_item_id: id })).map(({ payload }) => payload.path).slice(1),
      requests: () => model.requests.filter((request) => titleOf(request) === title),
    };
  }
  return { wakeful, model, file, setPolicy };
}

/** A daemon, repo and model for one test. */
export async function withAgent(script, files?, repo?) {
  const { wakeful, model } = await agentScratch(script, { permissions: "" });
  connectProject(wakeful, files, repo);
  return { wakeful, model };
}

/** The code and reason with which a call is refused. */
export const refusalOf = (pending) =>
  pending.then(
    () => "accepted",
    ({ code, reason }) => `${code}: ${reason}`,
  );
