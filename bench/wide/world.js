// A home with a scripted model and a connected repo, and the things that calls act on.
import { join } from "node:path";
import { startModel } from "../../test/support/model/index.js";
import { Scratch } from "../../test/support/scratch.js";
import * as work from "../../test/support/work.js";

const { agent, call, exec, gate, inTurn, report, shell } = work;

export const COMMANDS_PER_SESSION = 10;
export const WEBHOOK_SECRET = "a secret for the benchmark";
export const PLAN = "docs/plan.md";
export const GROUP = "nightly";

const WORDS = "The importer retries a failed batch with backoff, and says which rows it had to leave out. ";
const DOCUMENT = `# Retry the importer\n\n${WORDS.repeat(30)}\n\n## Task 1: Retry\n`;
const never = new Promise(() => {});

function script(request) {
  if (request.prompt.includes("Do spec.")) {
    return inTurn(request, [work.writeDocument(request, DOCUMENT), report({ summary: WORDS.repeat(3) })]);
  }
  if (request.prompt.includes("# Work item")) return { text: "Working", hold: never };
  if (request.prompt === "Ask me") return inTurn(request, [call("bash", { command: "touch approved" })]);
  if (request.prompt === "Keep busy" && request.text === request.prompt) return { text: "Working", hold: never };
  const isLooking = request.prompt === "Look around" && request.round < COMMANDS_PER_SESSION;
  return isLooking ? { text: WORDS, ...call("bash", { command: `seq 100 200 # ${request.round}` }) } : WORDS.repeat(4);
}

const CHAINS = {
  gated: [exec("spec", agent("spec", { produces: "spec" })), gate("check", { artifact: "spec", reject_to: "spec" })],
  busy: [
    exec("plan", agent("plan", { produces: "plan" })),
    gate("check", { artifact: "plan" }),
    exec("do", agent("do")),
  ],
  changing: [exec("change", shell("change", "date +%N > changed"))],
  failing: [exec("test", shell("test", "exit 1"))],
};

export class World {
  /** What a call under way needs taken down afterwards. */
  #cleanups = [];
  #made = 0;

  static async create() {
    const world = new World();
    world.model = await startModel(script, { keep: false });
    // The copies' spend would otherwise use up the day's budget.
    world.config = `${world.model.config()}[limits]\ndaily_budget_usd = 1e9\n[webhooks.bench]\nsecret = "${WEBHOOK_SECRET}"\n`;
    world.config += '[[eventsource_timer.crons]]\nname = "yearly"\nschedule = "@yearly"\ncommand = "true"\n';
    const scratch = new Scratch({ config: world.config });
    Object.assign(world, { scratch, repo: scratch.project, call: scratch.call.bind(scratch) });
    work.connectProject(scratch, { [PLAN]: DOCUMENT });
    work.writeHome(scratch, "policy.yaml", { auto_escalate_stuck: false });
    for (const [id, nodes] of Object.entries(CHAINS)) work.writeHome(scratch, `chains/${id}.yaml`, { id, nodes });
    return world;
  }

  name(word) {
    return `${word}-${this.#made++}`;
  }

  path(word) {
    return join(this.scratch.root, this.name(word));
  }

  later(operation, input) {
    this.#cleanups.push(() => this.call(operation, input));
  }

  /** What the call itself has already ended is refused here. */
  async cleanUp() {
    for (const cleanup of this.#cleanups.splice(0)) await cleanup().catch(() => {});
  }

  /** A session that has come to rest. */
  async session(prompt = "Answer", more = {}) {
    const { id } = await this.call("ask", { prompt, ...more });
    if (prompt === "Keep busy" || prompt === "Ask me") this.later("session_close", { session: id });
    if (prompt !== "Keep busy") await this.call("session_wait", { session: id });
    return id;
  }

  /** A queued command that has ended. */
  async job(command) {
    const { id } = await this.call("command_start", { command, group: GROUP });
    await this.call("queue_wait", { group: GROUP });
    return id;
  }

  async approval() {
    const session = await this.session("Ask me");
    return (await this.call("permissions_list")).find(({ session_id }) => session_id === session).id;
  }

  /** An item that has not started. `keep` spares it the clean-up. */
  async filed(chain = "busy", { keep, ...filing } = {}) {
    const attachments = chain === "busy" ? [{ kind: "plan", path: PLAN }] : undefined;
    const title = this.name("Make the importer retry its failed batches");
    const { id } = await this.call("create_work_item", { title, description: WORDS, chain, attachments, ...filing });
    if (!keep) this.later("cancel_work_item", { work_item_id: id, reason: "Timed" });
    return id;
  }

  /** An item that waits for the person, at its gate or stopped. */
  async stopped(chain, filing) {
    return (await work.settle(this.scratch, await this.filed(chain, { autostart: true, ...filing }))).id;
  }

  async active() {
    const isAtWork = ({ workers }) => workers.some(({ session_id }) => session_id);
    return (await work.reach(this.scratch, await this.filed("busy", { autostart: true }), isAtWork)).id;
  }

  async ended() {
    const work_item_id = await this.filed();
    await this.call("cancel_work_item", { work_item_id, reason: "Timed" });
    return work_item_id;
  }

  async thread({ sent }) {
    const work_item_id = this.seeds.gated;
    const { id } = await this.call("add_review_comment", { work_item_id, body: WORDS });
    if (sent) await this.call("submit_review", { work_item_id, outcome: "comment" });
    return id;
  }

  /** Makes, through the product, one of each record that the home is to be full of. */
  async sow() {
    const [idle, closed, long] = await Promise.all([1, 2, 3].map(() => this.session("Look around", { mode: "auto" })));
    await this.call("session_close", { session: closed });
    const [gated, completed] = await Promise.all([1, 2].map(() => this.stopped("gated", { keep: true })));
    await this.call("approve_gate", { work_item_id: completed });
    await work.reach(this.scratch, completed, "completed");
    await this.call("search", { q: "importer" });
    await this.call("fire_trigger", { name: "single", text: WORDS });
    await this.call("fire_triggers", { name: "burst", texts: Array.from({ length: 500 }, (_, n) => `line ${n}`) });
    const { from, to, files } = await this.call("compare_changes", { work_item_id: gated });
    const file = { from: from.tree, to: to.tree, paths: [files[0]?.path ?? "README.md"] };
    const [job, failed] = [await this.job("true"), await this.job("false")];
    const { id: watch } = await this.call("watch", { after_s: 0.01 });
    await this.call("shell_wait", { id: watch });
    const paused = await this.filed("gated", { keep: true });
    this.seeds = { file, idle, closed, long, gated, completed, paused, job, failed, watch };
  }

  async dispose() {
    await this.scratch.dispose();
    await this.model.close();
  }
}
