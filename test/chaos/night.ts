// Queues, watches and another machine for the mixed load. Each round is checked as it ends, against what its commands wrote down.
import { once } from "node:events";
import { rmSync } from "node:fs";
import { createServer } from "node:net";
import { expect } from "vitest";
import { until } from "../support/wakeful.ts";

export const PATIENCE_MS = 300_000;

export class Night {
  counts = { jobs: 0, watches: 0, remote: 0 };
  #rounds = 0;

  constructor(wakeful, random) {
    this.wakeful = wakeful;
    this.random = random;
    for (const hostId of ["queuer", "watcher", "traveller"]) this[hostId] = wakeful.connect({ door: "mcp", hostId });
  }

  /** Takes a host's notices, as its server does, until it is owed nothing more. */
  async #notices(host) {
    const told = [];
    const isOver = async () => {
      const { notices } = await host.call("host_claim", { max_chars: 1e6, wait: "aside" });
      await host.call("host_settle", { seen: true, notices: notices.map(({ id }) => id) });
      told.push(...notices);
      return !(await host.call("host_expects", {})).expects;
    };
    await until(isOver, "the last notice", PATIENCE_MS);
    return told;
  }

  async runQueue() {
    const { queuer, random, wakeful } = this;
    const group = `night-${this.#rounds++}`;
    const jobs = [];
    for (let n = 0; n < 6; n++) {
      const note = (mark) => `echo "${mark} $WAKEFUL_COMMAND_ID" >> ${group}`;
      const command = `${note("+")}; sleep 0.${random.below(2)}; ${note("-")}; exit ${random.pick([0, 0, "$((RANDOM % 2))"])}`;
      const terms = { after: n > 0 && random.chance(0.4) ? [random.pick(jobs).id] : [], retries: random.below(2) };
      jobs.push({ ...terms, id: (await queuer.call("bash", { command, group, parallel: 2, ...terms })).id });
    }
    const notices = await this.#notices(queuer);
    const records = await wakeful.call("shell_list", { group });
    const byId = new Map(records.map((record) => [record.id, record]));
    const last = (id) => (byId.get(id).retried_as ? last(byId.get(id).retried_as) : byId.get(id));
    const log = (wakeful.read(group) ?? "").split("\n").filter(Boolean);
    const about = JSON.stringify({ jobs, records, log, notices });

    expect(new Set(log).size, `started twice: ${about}`).toBe(log.length);
    expect(
      records.filter(({ ended_at }) => !ended_at),
      `lost: ${about}`,
    ).toEqual([]);
    let running = 0;
    for (const line of log.filter((each) => log.includes(`- ${each.slice(2)}`))) {
      running += line[0] === "+" ? 1 : -1;
      expect(running, `over its size: ${about}`).toBeLessThanOrEqual(2);
    }
    for (const { id, after, retries } of jobs) {
      const need = after[0] && last(after[0]);
      expect(last(id).attempt, about).toBeLessThanOrEqual(retries + 1);
      expect(last(id).status === "skipped", `skipped: ${about}`).toBe(Boolean(need && need.exit_code !== 0));
      if (last(id).status === "skipped") expect(log, about).not.toContain(`+ ${id}`);
      else expect(["exited", "indeterminate"], about).toContain(last(id).status);
      if (last(id).status === "exited") expect(log, `invented: ${about}`).toContain(`- ${last(id).id}`);
      if (need && log.includes(`+ ${id}`))
        expect(log.indexOf(`- ${need.id}`), `started early: ${about}`).toBeLessThan(log.indexOf(`+ ${id}`));
    }
    // A queue that drains while it is still being filled may be told in parts.
    expect(
      notices.reduce((sum, { attributes }) => sum + attributes.total, 0),
      `told once: ${about}`,
    ).toBe(jobs.length);
    rmSync(`${wakeful.project}/${group}`, { force: true });
    this.counts.jobs += records.length;
  }

  async runWatches() {
    const { watcher, wakeful } = this;
    const name = `seen-${this.#rounds++}`;
    const server = createServer((socket) => socket.destroy()).listen(0, "127.0.0.1");
    await once(server, "listening");
    const conditions = [
      { path: name },
      { check: `test -e ${name}`, every_s: 1 },
      { event: `webhook:${name}` },
      { after_s: 0.2 },
      { port: server.address().port },
    ];
    const watches = await Promise.all(conditions.map((condition) => watcher.call("watch", condition)));
    const terms = { background: true, notify_on_exit: false, notify_on: "^ready$", notify_idle_s: 0.2 };
    const started = await watcher.call("bash", { command: "sleep 0.1; echo ready; sleep 0.6", ...terms });
    // It may be gone already.
    const onExit = await watcher.call("watch", { pid: started.pid ?? 0 }).catch(() => []);
    watches.push(...[started.watches, onExit].flat());
    wakeful.write(name, "");
    await wakeful.call("fire_trigger", { name });

    const told = (await this.#notices(watcher)).filter(({ channel }) => channel === "watch");
    const { status } = await wakeful.call("shell_wait", { id: started.id, timeout_s: 300 });
    const about = JSON.stringify({ watches, told, status });
    server.close();
    // A call that a crash held up until its command had ended tells of its watches itself.
    const owed = watches.filter((watch) => !started.watches.includes(watch) || watch.status === "armed");
    expect(told.map(({ subject }) => subject).sort(), `told once: ${about}`).toEqual(owed.map(({ id }) => id).sort());
    for (const { attributes } of told) {
      const mayEndFirst = attributes.kind === "idle" || (attributes.kind === "output" && status !== "exited");
      if (!mayEndFirst) expect(attributes.status, about).toBe("met");
    }
    rmSync(`${wakeful.project}/${name}`);
    this.counts.watches += watches.length;
  }

  /** Two overlapping commands, each on its own version of the project. No death on this side may touch them. */
  async runRemote(site) {
    const { traveller, wakeful } = this;
    const [jobs, owed] = [[], []];
    for (const pause of [0.5, 0]) {
      const [version, code] = [`v${this.#rounds++}`, this.random.below(4)];
      wakeful.write("version", version);
      const command = `echo ${version} >>~/starts; sleep ${pause}; cat version; exit ${code}`;
      const { id, ended_at } = await traveller.call("bash", { command, on: "gpu", background: true });
      if (!ended_at) owed.push(id);
      jobs.push({ id, status: "exited", exit_code: code, output: version });
    }
    const told = await this.#notices(traveller);
    expect(await Promise.all(jobs.map(({ id }) => wakeful.call("shell_read", { id })))).toMatchObject(jobs);
    expect(told.map(({ subject }) => subject).sort(), "told once").toEqual(owed.sort());
    expect(site.read("starts").match(/v\d+/g).sort(), "started once").toEqual(jobs.map(({ output }) => output).sort());
    site.write("starts", "");
    this.counts.remote += jobs.length;
  }
}
