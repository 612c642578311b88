import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { seeded } from "../simulation/random.ts";
import { Database } from "../support/sqlite.js";
import { Load } from "./load.ts";

const KILLS = Number(process.env.KILLS ?? 1000);
const VICTIMS = ["daemon", "daemon", "daemon", "keeper", "turn-loop", "shell-host", "event-sources", "hooks", "work"];

const read = (pid, file) => readFileSync(`/proc/${pid}/${file}`, "latin1");

/** Found without asking the daemon, so that it is also killed while it starts. */
function killByTitle(wakeful, title) {
  const hasTitle = (pid) => read(pid, "cmdline").includes(title);
  return wakeful.processes().some((pid) => {
    try {
      // A child has its parent's title until it becomes git, say.
      const isVictim = hasTitle(pid) && !hasTitle(/^PPid:\s*(\d+)/m.exec(read(pid, "status"))[1]);
      return isVictim && process.kill(pid, "SIGKILL");
    } catch {
      return false;
    }
  });
}

test(`${KILLS} kills at random moments lose nothing, repeat nothing and invent nothing`, {
  timeout: 120_000 + KILLS * 2000,
}, async () => {
  const random = seeded(Number(process.env.SEED ?? 1));
  const load = await Load.start(random);
  const { wakeful } = load;
  const kills = {};
  const keeperKills = [];
  for (let done = 0; done < KILLS && !load.stopping; ) {
    await sleep(random.below(500));
    const victim = random.pick(VICTIMS);
    if (victim === "keeper") keeperKills.push(Date.now());
    const isProcess = victim === "daemon" || victim === "keeper";
    if (isProcess && !killByTitle(wakeful, victim === "daemon" ? "dist/daemon.js" : "wakeful-keeper")) continue;
    if (!isProcess) await wakeful.call("restart_actor", { name: victim });
    kills[victim] = (kills[victim] ?? 0) + 1;
    done++;
  }
  await load.finish();
  console.log("kills", kills, await load.check(keeperKills));
  const crashes = await wakeful.events("actor.crashed");
  expect(crashes.map(({ payload }) => payload).filter(({ reason }) => !reason.includes("on request"))).toEqual([]);
  await wakeful.cli(["daemon", "stop", "--kill-commands"]);
  const left = () =>
    wakeful.processes().map((pid) => `${read(pid, "stat")} ${read(pid, "cmdline").replaceAll("\0", " ")}`);
  await expect.poll(left, { message: "processes left behind" }).toEqual([]);
  expect(new Database(join(wakeful.home, "wakeful.db")).pragma("integrity_check", { simple: true })).toBe("ok");
});
