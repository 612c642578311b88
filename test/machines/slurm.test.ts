import { expect, test } from "vitest";
import { cancellation } from "../../shell-host/machines/slurm/queries.ts";
import { until } from "../support/wakeful.ts";
import { awaitThere, CLUSTER, describeSite } from "./setup.ts";

describeSite(
  "jobs on Slurm",
  { config: `${CLUSTER}sbatch = ["--comment", "from the config"]\n`, slurm: true },
  (world) => {
    const { wakeful, ended, show } = world;
    const submit = (command, more = {}) => wakeful.call("bash", { command, on: "cluster", background: true, ...more });
    const printed = (id, text) => wakeful.call("shell_wait", { id, until: text });
    const slurm = async (line) => (await world.site.run(line)).trim();

    test.concurrent("a job takes options from the config, its own lines and the call, and ends with its code", async () => {
      const command =
        "#!/bin/bash\r\n#SBATCH --job-name=mine -c 2 # two\n#SBATCH --time=5 -o own.log\necho $SLURM_JOB_NAME $SLURM_CPUS_PER_TASK; exit 3";
      const { id, scheduler, status } = await submit(command, { sbatch: ["-t", "7", "--nodelist=n2"] });
      expect([status, scheduler.state]).toEqual(["queued", "PENDING"]);
      expect(await slurm(`squeue -ht all -j ${scheduler.job_id} -O comment:16,timelimit:5,requeue:1`)).toBe(
        "from the config 7:00 0",
      );
      expect(await ended(id)).toMatchObject({
        status: "exited",
        exit_code: 3,
        output: "mine 2\n",
        scheduler: { job_id: scheduler.job_id, state: "FAILED", node: "n2" },
      });
      expect(world.site.read("wakeful/project/own.log")).toBe("mine 2\n");
    });

    test.concurrent("a pending job shows its reason, and can be withdrawn", async () => {
      const { id } = await submit("touch ~/ran", { sbatch: ["--hold"], notify_idle_s: 0.5 });
      await expect.poll(() => show(id)).toMatchObject({ status: "queued", scheduler: { reason: "JobHeldUser" } });
      await wakeful.call("shell_kill", { id });
      expect(await ended(id)).toMatchObject({
        status: "stopped",
        terminated: "the person asked for it",
        scheduler: { state: "CANCELLED" },
      });
      expect([world.site.read("ran"), await wakeful.events("watch.fired")]).toEqual([undefined, []]);
    });

    test.concurrent("what sbatch refuses, and what would get round the runner, is refused", async () => {
      await expect(submit("true", { sbatch: ["--partition=none"] })).rejects.toThrow(
        /422.*sbatch refused it.*[Ii]nvalid partition/,
      );
      await expect(submit("true", { sbatch: ["--wrap=id"] })).rejects.toThrow(/--wrap=id cannot be used/);
      await expect(submit("true", { sbatch: ["other.sh"] })).rejects.toThrow(/other.sh is not an option/);
      await expect(submit("true", { sbatch: ["--time=1h"] })).rejects.toThrow(/sbatch refused it: Invalid --time/);
      await expect(submit("true", { sbatch: ["-J name -c 2"] })).rejects.toThrow(/holds several options/);
      await expect(submit("sbatch job.sh")).rejects.toThrow(/leave sbatch out/);
    });

    test.concurrent("a script that the command runs has its own lines count, with its directory and its log's folder", async () => {
      const lines = "#SBATCH -J filed -a 5 --chdir=work -o logs/%x.out\necho $SLURM_JOB_NAME $(basename $PWD) $1";
      world.site.write("wakeful/project/my job.sh", `#!/bin/bash\n${lines}\n`);
      await slurm("cd wakeful/project; mkdir work; chmod +x 'my job.sh'");
      const run = async (...args) => (await wakeful.cli(["run", "--on", "cluster", ...args])).stdout;
      expect(await run("--", "./my job.sh", "one")).toBe("[5] filed work one\n");
      expect(world.site.read("wakeful/project/work/logs/filed.out")).toBe("filed work one\n");
      expect(await run("--sbatch=-Jgiven", "bash 'my job.sh' two")).toBe("[5] given work two\n");
      expect(await ended((await submit("echo ran", { sbatch: ["-Dnowhere"] })).id)).toMatchObject({
        exit_code: 1,
        output: expect.stringMatching(/nowhere: No such file or directory\n$/),
      });
    });

    test.concurrent("a job that somebody cancels is told as that, with its last words", async () => {
      // Slurm may signal the sleep before its shell.
      const line = "trap 'echo saved; exit 0' TERM; echo up; while :; do sleep 7010 & wait; done 2>/dev/null";
      const { id, scheduler } = await submit(line);
      await printed(id, "up");
      await expect.poll(async () => (await show(id)).status).toBe("running");
      await slurm(`scancel ${scheduler.job_id}`);
      expect(await ended(id)).toMatchObject({
        status: "stopped",
        terminated: "it was cancelled in Slurm",
        output: "up\nsaved\n",
      });
    });

    test.concurrent("input and our own time limit work there too", async () => {
      const { id } = await wakeful.call("shell_spawn", {
        command: "read -r a; echo got $a; sleep 7011",
        on: "cluster",
        timeout_s: 3,
      });
      await wakeful.call("command_input", { id, data: btoa("it\n") });
      expect(await ended(id)).toMatchObject({ status: "timed_out", output: "got it\n" });
    });

    test.concurrent("an array is one command, whose notice names the tasks that failed", async () => {
      const { id } = await submit("printf 'a\\nb'; exit $((SLURM_ARRAY_TASK_ID == 4 ? 9 : 0))", {
        sbatch: ["--array=0-6:2%2"],
      });
      expect(await ended(id)).toMatchObject({
        exit_code: 9,
        terminated: "3 of 4 tasks succeeded, and 1 failed: 4 (code 9)",
      });
      expect((await wakeful.call("command_output", { id })).total_bytes).toBe(4 * "[0] a\n[0] b\n".length - 1);
      expect((await wakeful.call("shell_read", { id, grep: "^\\[4\\]" })).output).toMatch(/\[4\] a\n.*\[4\] b/);
    });

    test("a pipeline goes on while we are away, and what follows a failure is skipped for it", async () => {
      const first = await submit(`${awaitThere("stage")}; echo 1 >>~/stages`, { name: "first" });
      const second = await submit("echo 2 >>~/stages; exit 4", { name: "second", after: ["first"] });
      const third = await submit("echo 3 >>~/stages", { after: ["second"] });
      const fourth = await submit("echo 4 >>~/stages", { after: [third.id] });
      await expect.poll(async () => (await show(fourth.id)).scheduler?.state).toBe("PENDING");
      world.site.cut(true);
      world.site.write("stage", "");
      await until(() => world.site.read("stages") === "1\n2\n");
      world.site.mend();
      const skipped = { status: "skipped", terminated: `second (${second.id}) exited with 4` };
      const ends = await Promise.all([first, second, third, fourth].map(({ id }) => ended(id)));
      expect(ends).toMatchObject([{ exit_code: 0 }, { exit_code: 4 }, skipped, skipped]);
    });

    test("Wakeful may run on the login node itself, with no ssh", async () => {
      const local = world.another({ config: "" });
      const env = { ...local.env, SLURM_CONF: `${world.site.root}/slurm.conf`, LOCAL_ONLY: "1" };
      const cli = `env ${Object.entries(env)
        .map((pair) => pair.join("="))
        .join(" ")} wakeful`;
      local.write("file", "synced\n");
      const line = `cd ${local.project}; ${cli} machine add here --slurm --sync >/dev/null
        : | ${cli} run --on here --sbatch=--array=7 'cat file; echo "<$LOCAL_ONLY>"'; ${cli} daemon stop >/dev/null`;
      expect(await world.site.run(line)).toBe("[7] synced\n[7] <>\n");
    });

    test("a job is submitted once though the link and the daemon die during sbatch", async () => {
      await world.site.run("kill -STOP $(cat /run/slurmctld.pid)");
      const starting = submit("echo x >>~/once");
      await until(() => world.site.signal("^sbatch", "0"));
      world.site.cut();
      await wakeful.kill("daemon");
      await world.site.run("kill -CONT $(cat /run/slurmctld.pid)");
      expect((await ended((await starting).id)).exit_code).toBe(0);
      expect(world.site.read("once")).toBe("x\n");
    });

    test("a node's failure is indeterminate, and Slurm does not run the job again", async () => {
      const { id } = await submit(`echo x >>~/tries; echo up; ${awaitThere("never")}`, { sbatch: ["--nodelist=n1"] });
      await printed(id, "up");
      await slurm("scontrol update NodeName=n1 State=DOWN Reason=test");
      expect(await ended(id)).toMatchObject({
        status: "indeterminate",
        terminated: "its node n1 failed",
        scheduler: { state: "NODE_FAIL" },
      });
      expect(world.site.read("tries")).toBe("x\n");
    });
  },
);

const FORGETFUL = `PreemptType=preempt/partition_prio\nPreemptMode=CANCEL\nPartitionName=urgent Nodes=n1 PriorityTier=9`;

describeSite("jobs that Slurm has forgotten, with accounting off", { config: CLUSTER, slurm: FORGETFUL }, (world) => {
  const { wakeful, ended } = world;

  test("each is still told as what it was", async () => {
    const submit = async (command, ...sbatch) => {
      const job = await wakeful.call("bash", {
        command: `echo up; ${command}`,
        on: "cluster",
        background: true,
        sbatch,
      });
      await wakeful.call("shell_wait", { id: job.id, until: "up" });
      return job;
    };
    const jobs = await Promise.all([
      submit(`${awaitThere("go")}; exit 3`, "-wn2"),
      submit("sleep 7012", "-wn2"),
      submit("sleep 7012", "-wn1"),
    ]);
    // This one begins, and loses its runner, while we are away.
    const unseen = await wakeful.call("bash", {
      command: "echo up; sleep 7013",
      on: "cluster",
      background: true,
      sbatch: ["--hold", "-wn2"],
    });
    jobs.push(unseen);
    world.site.cut(true);
    world.site.write("go", "");
    await world.site.run(`scontrol release ${unseen.scheduler.job_id}
      until [ -s .wakeful-jobs/*/${unseen.id}/task.only/out.0 ]; do sleep 0.05; done`);
    await world.site.signal(`runner-.*/${unseen.id}`);
    await world.site.run(`scancel ${jobs[1].scheduler.job_id}; sbatch -p urgent --exclusive -o /dev/null --wrap true
      until [ -z "$(squeue -h)" ]; do sleep 0.2; done
      pid=$(cat /run/slurmctld.pid); kill $pid; while [ -e /proc/$pid ]; do sleep 0.1; done; slurmctld -c`);
    await until(async () => (await world.site.run("squeue -ht all")) === "");
    world.site.mend();
    expect(await Promise.all(jobs.map(({ id }) => ended(id)))).toMatchObject([
      { status: "exited", exit_code: 3 },
      { status: "stopped", scheduler: { state: "CANCELLED" } },
      { status: "stopped", terminated: "Slurm preempted it", scheduler: { state: "PREEMPTED" } },
      { status: "indeterminate", terminated: "Slurm's job is over, and its runner left no exit record" },
    ]);
  });

  test("a job that has ended is told of, though Slurm goes on listing it as running", async () => {
    const { id, scheduler } = await wakeful.call("bash", {
      command: `echo up; ${awaitThere("end")}; exit 6`,
      on: "cluster",
      background: true,
    });
    await wakeful.call("shell_wait", { id, until: "up" });
    world.site.cut(true);
    await world.site.signal(`^slurmstepd: .${scheduler.job_id}.batch`, "STOP");
    // The record is made older, in place of a wait.
    await world.site.run(`touch end; cd .wakeful-jobs/*/${id}/task.only
      until [ -s exit ]; do sleep 0.05; done; read -r code cause bytes time rest <exit; echo $code $cause $bytes $((time - 60)) $rest >exit`);
    world.site.mend();
    expect(await ended(id)).toMatchObject({ status: "exited", exit_code: 6 });
    expect(await world.site.run("squeue -ho %T")).toBe("RUNNING\n");
    await world.site.signal("^slurmstepd", "CONT");
  });

  test("a job that gets the id of a lost one is not cancelled, waited for or told of in its place", async () => {
    const patient = world.another({ config: CLUSTER.replace("= 2", "= 600") });
    const submit = (more) => patient.call("bash", { command: "true", on: "cluster", background: true, ...more });
    const { id, scheduler } = await submit({ sbatch: ["--hold"] });
    await world.site.run(`pid=$(cat /run/slurmctld.pid); kill -9 $pid; while [ -e /proc/$pid ]; do sleep 0.02; done
      rm ../slurm/job_state*; echo FirstJobId=${scheduler.job_id} >>$SLURM_CONF; slurmctld -i; sbatch --hold --wrap true`);
    const next = await submit({ after: [id] });
    expect(await ended(next.id, patient)).toMatchObject({ terminated: expect.stringContaining("no longer known") });
    const cancel = `. .wakeful-jobs/*/${id}/../runner-*; ${cancellation(id, scheduler.job_id)}`;
    expect(await world.site.run(`${cancel}; squeue -ho '%i %T'`)).toBe(`${scheduler.job_id} PENDING\n`);
    await world.site.run(`scancel ${scheduler.job_id}`);
    expect(await world.show(id, patient)).toMatchObject({ status: "queued", scheduler: { state: "PENDING" } });
  });
});
