// A mixed load whose commands write down what they did, and the checks of Wakeful's account against theirs.

import { mkdirSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished } from "vitest";
import { events, sessionUpdates } from "../../dist/client.js";
import { git } from "../support/git.js";
import { scriptedModel } from "../support/model/vitest.ts";
import { Site, whyNoSsh } from "../support/site.js";
import { scratch } from "../support/wakeful.ts";
import { connectProject, exec, fileOn, settle, shell } from "../support/work.js";
import { Desk } from "./desk.ts";
import { Night } from "./night.ts";

const SESSIONS = 4;
const HOSTS = 2;
/** How many steps each lane takes in one shift. */
const SHIFT = { turns: 8, hostCommands: 15, fires: 30, items: 1, nights: 1, desks: 1 };
const LIMITS = "[limits]\nidle_wakes_per_minute = 100000\n[permissions]\nmode = 'auto'\n";
const MACHINE = '[machines.gpu]\nssh = "box"\nsync = true\n';

export class Load {
  stopping = false;
  /** What was acknowledged. */
  acknowledged = { fires: [], messages: [], results: [], items: [] };
  #made = 0;
  #merges = 0;

  /** It runs flat out until `finish`. With `soaking` it works only in shifts, and closes each session after a while. */
  static async start(random, { config = "", prepare = (_wakeful) => {}, soaking = false } = {}) {
    const load = new Load();
    load.random = random;
    load.soaking = soaking;
    load.model = await scriptedModel((request) => load.#reply(request), {
      keep: false,
      contextWindow: 30_000,
      price: { input: 0, output: 0 },
    });
    load.wakeful = scratch({ config: `${load.model.config("anthropic")}\n${LIMITS}\n${MACHINE}\n${config}` });
    // The home is gone once the test has failed, and with it the stack of a fault.
    onTestFinished(({ task }) => {
      const logged = load.wakeful.read(join(load.wakeful.home, "logs/daemon.log")) ?? "";
      if (task.result?.state === "fail") console.error(logged.match(/.*"stack".*/g)?.slice(-20));
    });
    prepare(load.wakeful);
    load.truth = join(load.wakeful.root, "truth");
    mkdirSync(load.truth);
    connectProject(load.wakeful);
    if (whyNoSsh()) console.warn(`The load has no other machine: ${whyNoSsh()}.`);
    const site = whyNoSsh() ? undefined : await Site.start();
    onTestFinished(() => site?.dispose());
    site?.admit(load.wakeful);
    load.night = new Night(load.wakeful, random);
    load.desk = await Desk.open(load.wakeful, new URL(load.model.url).port, !soaking);
    load.lanes = [
      ...Array.from({ length: SESSIONS }, (_, lane) => [() => load.#converse(`s${lane}`), SHIFT.turns]),
      ...Array.from({ length: HOSTS }, (_, lane) => {
        const client = load.wakeful.connect({ door: "mcp", hostId: `host${lane}` });
        return [() => load.#runAsHost(client), SHIFT.hostCommands];
      }),
      [() => load.night.runQueue(), SHIFT.nights],
      [() => load.night.runWatches(), SHIFT.nights],
      ...(site ? [[() => load.night.runRemote(site), SHIFT.nights]] : []),
      ...load.desk.steps.map((step) => [step, SHIFT.desks]),
      [() => load.#fire(), SHIFT.fires],
      [() => load.#walkItem(), SHIFT.items],
    ];
    if (soaking) return load;
    load.running = Promise.all(load.lanes.map(([step]) => load.#repeat(step)));
    load.running.catch(() => {
      load.stopping = true;
    });
    return load;
  }

  /** The same work each time, spread evenly over `ms`. A slow machine takes longer over it, and does no less. */
  async shift(ms) {
    const walk = async ([step, steps]) => {
      for (let taken = 0; taken < steps; taken++) await Promise.all([step(), sleep(ms / steps)]);
    };
    await Promise.all(this.lanes.map(walk));
  }

  /** Its file gets a line when it starts, and its exit code just before it ends. */
  #command(code = this.random.below(4)) {
    const token = `t${this.#made++}`;
    const file = join(this.truth, token);
    return `echo ran >> ${file}; sleep 0.${this.random.below(4)}; echo said-${token}; echo ${code} >> ${file}; exit ${code}`;
  }

  #reply({ text, tools }) {
    if (tools.length === 0 || text.includes("replaced by a summary, which")) return "A summary.";
    if (!text.includes("[job")) return this.desk.replyTo(text) ?? "Noted.";
    const calls = [false, true].map((background) => ({
      name: "bash",
      input: { command: this.#command(), background },
    }));
    return { reasoning: "Two commands.", calls };
  }

  async #repeat(step) {
    while (!this.stopping) {
      await step();
      await sleep(20);
    }
  }

  async #converse(session) {
    const prompt = `[job ${this.#made++}]`;
    await this.wakeful.call("ask", { session, prompt });
    this.acknowledged.messages.push(prompt);
    const { status, stop_reason } = await this.wakeful.call("session_wait", { session, timeout_s: 300 });
    if (status !== "idle") throw new Error(`session ${session} is ${status}: ${stop_reason}`);
    if (this.soaking && this.random.chance(0.1)) await this.wakeful.call("session_close", { session });
  }

  async #runAsHost(client) {
    const started = await client.call("bash", { command: this.#command(), background: this.random.chance(0.5) });
    const ended =
      started.status === "running" ? await client.call("shell_wait", { id: started.id, timeout_s: 300 }) : started;
    this.acknowledged.results.push({ id: ended.id, status: ended.status, exit_code: ended.exit_code });
    // As the MCP server does. A notice is kept until its host says that it was told.
    await client.call("host_settle", { seen: true, commands: [ended.id] });
  }

  async #fire() {
    const text = `f${this.#made++}`;
    await this.wakeful.call("fire_trigger", { name: "chaos", text });
    this.acknowledged.fires.push(text);
  }

  async #walkItem() {
    const change = `change-${this.#made++}`;
    const nodes = ["a", "b"].map((id) => exec(id, shell("run", `echo ${change} >${id}; ${this.#command(0)}`)));
    const id = await fileOn(this.wakeful, nodes);
    const { title: chain, status, stop_kind, stop_reason } = await settle(this.wakeful, id);
    this.acknowledged.items.push({ status, stop_kind, stop_reason });
    if (status === "completed") await this.#merge(id, change);
    else await this.wakeful.call("cancel_work_item", { work_item_id: id, reason: "lost" });
    await this.wakeful.call("archive_work_item", { work_item_id: id, yes: true });
    rmSync(join(this.wakeful.home, "chains", `${chain}.yaml`));
  }

  async #merge(work_item_id, change) {
    const { wakeful } = this;
    const inProject = (...args) => git(wakeful.project, ...args);
    const before = inProject("rev-parse", "main");
    const { commit } = await wakeful.call("merge_work_item", { work_item_id, squash: this.random.chance(0.5) });
    expect(inProject("rev-list", "--first-parent", `${before}..main`), "merged once").toBe(commit);
    expect([inProject("show", "main:a"), wakeful.read("b")]).toEqual([change, `${change}\n`]);
    expect(inProject("status", "--porcelain", "--untracked-files=no"), "the checkout follows").toBe("");
    expect(inProject("for-each-ref"), "tidied up").not.toContain(work_item_id.slice(0, 6));
    this.#merges++;
  }

  async finish() {
    this.stopping = true;
    await this.running;
    expect(await this.desk.editor.quit()).toBe(0);
  }

  async #noticesOf(session) {
    const notices = [];
    for await (const { entries, more } of sessionUpdates(this.wakeful.connect(), { session })) {
      for (const entry of entries) notices.push(...(entry.notices ?? []));
      if (!more) return notices;
    }
  }

  /** `keeperKills` are the times at which a command could rightly be lost. Resolves to counts for the report. */
  async check(keeperKills) {
    const { wakeful, acknowledged } = this;
    const log = { "webhook:chaos": [], "shell.started": [], "shell.watch_exit": [] };
    for await (const event of events(wakeful.connect(), { types: Object.keys(log) }))
      log[event.payload.kind ?? event.type].push(event);
    expect(log["webhook:chaos"].map(({ payload }) => payload.data.text)).toEqual(acknowledged.fires);

    const commands = new Map();
    const tokens = new Set();
    for (const { payload } of log["shell.started"].filter((event) => event.payload.command.includes("said-"))) {
      const command = await wakeful.call("shell_read", { id: payload.command_id });
      const token = /said-(t\d+)/.exec(command.command)[1];
      const [ran, code, ...more] = (wakeful.read(join(this.truth, token)) ?? "").split("\n").filter(Boolean);
      const about = JSON.stringify(command);
      expect([more, code === "ran", tokens.has(token)], `ran twice: ${about}`).toEqual([[], false, false]);
      if (command.status === "exited") {
        expect([command.exit_code, command.output], `invented: ${about}`).toEqual([
          Number(code),
          expect.stringContaining(`said-${token}`),
        ]);
      } else if (command.terminated === "it never started") {
        expect(ran, `it did start: ${about}`).toBeUndefined();
      } else {
        expect(command.status, about).toBe("indeterminate");
        const [from, to] = [command.started_at, command.ended_at].map(Date.parse);
        // A keeper's death is noticed a moment after it, and an intent may name it until then.
        expect(
          keeperKills.some((at) => at >= from - 2000 && at <= to),
          `lost without cause: ${about}`,
        ).toBe(true);
      }
      commands.set(command.id, command);
      tokens.add(token);
    }
    expect(
      readdirSync(this.truth).filter((token) => !tokens.has(token)),
      "ran unrecorded",
    ).toEqual([]);
    for (const result of acknowledged.results) expect(commands.get(result.id)).toMatchObject(result);
    for (const item of acknowledged.items)
      if (item.status !== "completed") expect(item, item.stop_reason).toMatchObject({ stop_kind: "infra" });

    const watchExits = log["shell.watch_exit"].map(({ payload }) => payload.command_id);
    expect(new Set(watchExits).size, "a watch fired twice").toBe(watchExits.length);
    const notices = (
      await Promise.all(Array.from({ length: SESSIONS }, (_, lane) => this.#noticesOf(`s${lane}`)))
    ).flat();
    const told = (channel) => notices.filter((notice) => notice.channel === channel);
    expect(
      told("user")
        .map(({ text }) => text)
        .sort(),
    ).toEqual(acknowledged.messages.toSorted());
    const exits = told("shell-exit").map(({ subject }) => subject);
    expect(exits.toSorted(), "each background command is told once, and no other").toEqual(
      (await this.#backgroundIds()).sort(),
    );
    for (const { subject, attributes } of told("shell-exit"))
      expect(attributes.status).toBe(commands.get(subject).status);
    expect((await wakeful.call("daemon_status")).keep_awake).toMatchObject({ turns: 0, watches: 0 });

    const lost = [...commands.values()].filter(({ status }) => status === "indeterminate").length;
    const { fires, messages, items } = acknowledged;
    return {
      commands: commands.size,
      lost,
      notices: exits.length,
      messages: messages.length,
      fires: fires.length,
      items: items.length,
      ...this.counts,
    };
  }

  /** Of the rounds that are checked as they end. */
  get counts() {
    return { merges: this.#merges, ...this.night.counts, ...this.desk.counts };
  }

  /** The commands that a session was told were running. */
  async #backgroundIds() {
    const results = await this.wakeful.events("core.tool.post");
    return results.flatMap(({ payload }) => /^\[(\w+) running/.exec(payload.data.output)?.[1] ?? []);
  }
}
