import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { seeded } from "../simulation/random.ts";
import { Site, whyNoSlurm } from "../support/site.js";
import { scratch, until } from "../support/wakeful.ts";

const FAULTS = Number(process.env.FAULTS ?? 500);
const LANES = ["gpu", "gpu", "gpu", "gpu", "cluster", "cluster", "cluster"];
const CONFIG = '[machines.gpu]\nssh = "box"\n[machines.cluster]\nssh = "box"\nscheduler = "slurm"\nfile_delay_s = 5\n';
const LINES = 5;

function killByTitle(wakeful, title) {
  for (const pid of wakeful.processes()) {
    try {
      if (readFileSync(`/proc/${pid}/cmdline`, "latin1").includes(title)) process.kill(pid, "SIGKILL");
    } catch {}
  }
}

/** Each does its harm, and mends what would not mend by itself. `doomed` gathers the commands that may be lost. */
function faultsOf(site, wakeful, random, doomed) {
  const pause = (mostMs) => sleep(random.below(mostMs));
  const end = (file) => `pid=$(cat /run/${file}.pid); kill -9 $pid; while [ -e /proc/$pid ]; do sleep 0.02; done`;
  const doom = (printed) => {
    for (const [id] of printed.matchAll(/\b[\da-f]{12}$/gm)) doomed.add(id);
  };
  return {
    cut: () => site.cut(),
    async outage() {
      site.cut(true);
      await pause(2500);
      site.mend();
    },
    async hang() {
      site.hang();
      await pause(random.chance(0.25) ? 12_000 : 1000);
      site.reroute();
      await pause(1000);
      site.mend();
    },
    async sshd() {
      await site.signal("^(sshd: |/usr/sbin/sshd)");
      await pause(500);
      await site.run("rm -f /run/sshd.pid");
      await site.startSshd();
    },
    helper: () => site.signal("wakeful-helpe[r]"),
    ssh: () => killByTitle(wakeful, "BatchMode"),
    daemon: () => killByTitle(wakeful, "dist/daemon.js"),
    keeper: () => killByTitle(wakeful, "wakeful-keeper"),
    "shell-host": () => wakeful.call("restart_actor", { name: "shell-host" }).catch(() => {}),
    slurmctld: () =>
      site.run(`${end("slurmctld")}; sleep 0.${random.below(9)}; slurmctld; until scontrol ping; do sleep 0.1; done`),
    async node() {
      const name = random.pick(["n1", "n2"]);
      const jobs = `$(grep -lsz ^SLURMD_NODENAME=${name} /proc/[0-9]*/environ | cut -d/ -f3)`;
      const printed = await site.run(`${end(`slurmd.${name}`)}
        scontrol update NodeName=${name} State=DOWN Reason=chaos
        for pid in ${jobs}; do grep -sz ^SLURM_JOB_NAME= /proc/$pid/environ | tr '\\0' '\\n'; kill -9 $pid; done 2>/dev/null
        squeue -h -t NODE_FAIL,COMPLETING -o %j
        slurmd -N ${name}; sleep 0.5; scontrol update NodeName=${name} State=RESUME 2>/dev/null; :`);
      doom(printed);
    },
    async runner() {
      const printed = await site.run(`for file in .wakeful-jobs/*/*/runner; do
        folder=\${file%/*}; [ -e $folder/job ] || [ -e $folder/exit ] && continue
        read -r pid _ <$file && kill -9 $pid && echo $folder && break
      done 2>/dev/null; :`);
      doom(printed);
    },
  };
}

test.skipIf(whyNoSlurm())(
  `${FAULTS} faults of the link, sshd, Wakeful and Slurm lose no exit, repeat no start and invent nothing`,
  { timeout: 400_000 + FAULTS * 6000 },
  async () => {
    const random = seeded(Number(process.env.SEED ?? 1));
    const site = await Site.start({ slurm: "MinJobAge=120" });
    onTestFinished(() => site.dispose());
    const wakeful = site.admit(scratch({ config: CONFIG }));
    const [jobs, doomed, counts] = [[], new Set(), {}];
    const count = (what) => Object.assign(counts, { [what]: (counts[what] ?? 0) + 1 });
    let isOver = false;

    async function persistently(operation, input, options) {
      for (;;) {
        try {
          return await wakeful.call(operation, input, options);
        } catch (error) {
          if (![502, 503].includes(error.code)) throw error;
          await sleep(300);
        }
      }
    }

    async function lane(on) {
      while (!isOver) {
        const job = { n: jobs.length, on, code: random.pick([0, 0, 3, 77]) };
        const printing = `for i in $(seq ${LINES}); do echo ${job.n}.$i; sleep 0.${random.below(6)}; done`;
        const command = `echo ${job.n} >>~/starts; ${printing}; echo ${job.n} >>~/ends; exit ${job.code}`;
        jobs.push(job);
        try {
          job.id = (await persistently("command_start", { command, on }, { requestId: `job-${job.n}` })).id;
        } catch (error) {
          job.refusal = error.reason;
          continue;
        }
        while (!job.end?.ended_at) job.end = await persistently("shell_wait", { id: job.id, timeout_s: 60 });
      }
    }

    const lanes = Promise.all(LANES.map(lane));
    const faults = Object.entries(faultsOf(site, wakeful, random, doomed));
    for (let done = 0; done < FAULTS; done++) {
      await sleep(random.below(1500));
      const [name, harm] = random.pick(faults);
      await harm();
      count(name);
    }
    isOver = true;
    await site.run("for name in n1 n2; do scontrol update NodeName=$name State=RESUME; done 2>/dev/null; :");
    await lanes;

    const [starts, ends] = ["starts", "ends"].map((name) => site.read(name).trim().split("\n"));
    const slurmLog = ["slurmctld", "n1", "n2"].map((name) => site.read(`../slurm/${name}.log`)).join("");
    const cancelled = (pattern) => [...slurmLog.matchAll(pattern)].map(([, job_id]) => job_id);
    // A killed controller forgets its last steps. A node then refuses an id that it has had, or kills a job
    // that the controller does not know to be running.
    const dropped = cancelled(/(?:Could not launch job |(?:Orphan|Registered PENDING) (?:JobId|StepId)=)(\d+)/g);
    expect(dropped, "only Slurm cancels").toEqual(expect.arrayContaining(cancelled(/REQUEST_KILL_JOB JobId=(\d+)/g)));
    const told = (await wakeful.events("shell.watch_exit")).map(({ payload }) => payload.command_id);
    expect(starts.length, "starts").toBe(new Set(starts).size);
    for (const { n, on, id, code, end, refusal } of jobs) {
      const logged = end?.scheduler && slurmLog.match(new RegExp(`.*(Id=|job |\\[)${end.scheduler.job_id}\\b.*`, "g"));
      const about = JSON.stringify({ n, on, end, refusal, logged });
      const whole = Array.from({ length: LINES }, (_, at) => `${n}.${at + 1}\n`).join("");
      count(`${on} ${end?.status ?? "refused"}`);
      if (refusal) expect([refusal, starts.includes(`${n}`)], about).toEqual([expect.stringMatching(/sbatch/), false]);
      if (refusal) continue;
      expect(told.filter((each) => each === id).length, about).toBe(1);
      expect(whole.startsWith(end.output), about).toBe(true);
      const wasDropped = dropped.includes(end.scheduler?.job_id);
      // A start that the link swallowed is lost if the daemon dies too, once its call has returned.
      const mayStayUnstarted = on === "cluster" || end.terminated === "it never started";
      if (end.status === "stopped")
        expect
          .soft((wasDropped && !ends.includes(`${n}`)) || (mayStayUnstarted && !starts.includes(`${n}`)), about)
          .toBe(true);
      else if (end.status === "indeterminate")
        expect.soft(doomed.has(id) || wasDropped || /sbatch/.test(end.terminated), about).toBe(true);
      else expect.soft([end.status, end.exit_code, end.output], about).toEqual(["exited", code, whole]);
    }
    console.log(counts);
    const crashes = await wakeful.events("actor.crashed");
    expect(crashes.filter(({ payload }) => !payload.reason.includes("on request"))).toEqual([]);
    await wakeful.cli(["daemon", "stop"]);
    await until(async () => (await site.signal("wakeful-(helper|jobs)", "0")) === 0, "nothing left there", 90_000);
  },
);

// Slurm's shortest limit is a minute, and it looks twice a minute.
test.skipIf(whyNoSlurm())(
  "Slurm's time limit is told as that, also once it has forgotten the job",
  { timeout: 400_000 },
  async () => {
    const site = await Site.start({ slurm: "MinJobAge=2" });
    onTestFinished(() => site.dispose());
    const wakeful = site.admit(scratch({ config: CONFIG }));
    const { id } = await wakeful.call("command_start", {
      command: "echo up; sleep 600",
      on: "cluster",
      sbatch: ["-t1"],
    });
    await wakeful.call("shell_wait", { id, until: "up" });
    site.cut(true);
    await site.run('until [ -z "$(squeue -ht all)" ]; do sleep 1; done');
    site.mend();
    expect(await wakeful.call("shell_wait", { id, timeout_s: 90 })).toMatchObject({
      status: "timed_out",
      scheduler: { state: "TIMEOUT" },
    });
  },
);
