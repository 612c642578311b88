import { expect, test } from "vitest";
import { connectMcp } from "../support/mcp.js";
import { agentScratch, count, runs, userText } from "../support/sessions.ts";
import { until } from "../support/wakeful.ts";
import { connectProject, exec, fileOn, settle, shell } from "../support/work.js";
import { awaitThere, CLUSTER, describeSite, GPU } from "./setup.ts";

const job = (name) => `echo start; echo 'Error: boom'; ${awaitThere(name)}; exit 5`;

describeSite("agents and other machines", { config: GPU + CLUSTER, slurm: true }, (world) => {
  test.for(["gpu", "cluster"])(
    "the built-in agent is woken once by an error line and once by the exit, on %s",
    async (on) => {
      const start = runs(job(`built-in-${on}`), { on, background: true, notify_on: "Error", then_sleep: true });
      const { wakeful, model, ...agent } = await agentScratch([start, { text: "seen" }, { text: "done" }], {
        config: GPU + CLUSTER,
      });
      world.site.admit(wakeful);
      const session = await agent.start();
      await until(() => model.requests.length === 2);
      world.site.write(`built-in-${on}`, "");
      await agent.reaches(session, "idle");
      const told = userText(model.requests.at(-1));
      expect([model.requests.length, count(told, "<cp:watch "), count(told, "<cp:shell-exit ")]).toEqual([3, 1, 1]);
      expect(told).toMatch(new RegExp(`on ${on} exited with code 5`));
    },
  );

  test.for(["gpu", "cluster"])("so is an agent over MCP, on %s", async (on) => {
    const mcp = await connectMcp(world.wakeful, { ownProcess: true });
    const { id } = await mcp.json("bash", { command: job(`mcp-${on}`), on, background: true, notify_on: "Error" });
    expect((await mcp.call("shell_wait", {})).texts.join()).toContain("Error: boom");
    world.site.write(`mcp-${on}`, "");
    expect((await mcp.call("shell_wait", {})).payload).toMatchObject({ id, exit_code: 5 });
    expect((await mcp.call("shell_wait", { timeout_s: 0 })).error).toMatch(/404/);
    await mcp.close();
  });

  test("a model is offered the machines, for a few words, only where there are some", async () => {
    const toolsWith = async (config) => {
      const { model, start, settled } = await agentScratch(() => "ok", { config });
      await settled(await start());
      return JSON.stringify(model.requests[0].body.tools);
    };
    const [without, offered] = await Promise.all([toolsWith(""), toolsWith(GPU + CLUSTER)]);
    expect(without).not.toMatch(/"(on|sbatch)"/);
    expect(count(offered, "Machine: gpu, cluster")).toBe(3);
    expect(offered.length - without.length).toBeLessThan(400);
  });

  test("below auto, only a rule that names the machine spares an approval, for typed input too", async () => {
    const script = [
      () => runs("echo allowed", { on: "gpu" }),
      () => ({ calls: [{ name: "shell_spawn", input: { command: "cat", on: "gpu" } }] }),
      (request) => {
        const id = /\[(\w{12}) running/.exec(JSON.stringify(request.messages))[1];
        return { calls: [{ name: "shell_write", input: { id, text: "ls\n" } }] };
      },
    ];
    const permissions = 'mode = "edit"\nallow = ["bash", "bash@gpu(echo *)", "bash@gpu(cat)"]';
    const { wakeful, ...agent } = await agentScratch((request) => script.shift()(request), {
      config: GPU,
      permissions,
    });
    world.site.admit(wakeful);
    await agent.start();
    const [asked] = await until(async () => {
      const approvals = await wakeful.json(["permissions", "list"]);
      return approvals.length > 0 && approvals;
    });
    expect(asked).toMatchObject({ tool: "shell_write", reason: "it runs `ls` on gpu" });
  });

  test.for(["ask", "contained"])("in %s even a plain command asks, and runs once it is allowed", async (mode) => {
    const script = [runs("whoami", { on: "gpu" }), runs(`touch ~/${mode}`, { on: "gpu" }), { text: "done" }];
    const permissions = `mode = "${mode}"\nallow = ["bash", "bash@gpu(touch *)"]`;
    const { wakeful, model, ...agent } = await agentScratch(script, { config: GPU, permissions });
    world.site.admit(wakeful);
    const session = await agent.start();
    await agent.settled(session);
    const asked = await until(async () => (await wakeful.call("permissions_list"))[0]);
    expect(asked.reason).toBe("it runs `whoami` on gpu");
    await wakeful.call("permissions_allow", { id: asked.id });
    await agent.reaches(session, "idle");
    expect(JSON.stringify(model.requests[1].messages)).toContain("root");
    expect(world.site.read(mode)).toBe("");
  });

  test("a schedule runs there, and a run that cannot reach its machine is a failure that needs you", async () => {
    const cron = (name, more) =>
      `[[eventsource_timer.crons]]\nname = "${name}"\nschedule = "@yearly"\ncommand = 'echo $PWD $SLURM_JOB_NAME'\n${more}\n`;
    const crons = [
      cron("plain", 'on = "gpu"\ncwd = "~/nightly"'),
      cron("batch", 'on = "cluster"\ncwd = "/tmp"\nsbatch = ["-Jnight"]'),
      cron("bare", 'on = "gpu"'),
      cron("away", 'on = "stranger"'),
    ];
    const wakeful = world.another({
      config: `${GPU}${CLUSTER}[machines.stranger]\nssh = "stranger"\n${crons.join("")}`,
    });
    world.site.write("nightly/file", "");
    await Promise.all(["plain", "batch", "bare", "away"].map((name) => wakeful.json(["schedule", "run", name])));
    const listed = await until(async () => {
      const schedules = await wakeful.call("schedule_list");
      return schedules.every(({ last }) => last?.ended_at) && schedules;
    });
    expect((await wakeful.call("overview")).needs_you.rows).toHaveLength(1);
    const run = (name) => world.show(listed.find((each) => each.name === name).last.id, wakeful);
    expect(await Promise.all(["plain", "batch", "bare", "away"].map(run))).toMatchObject([
      { machine: "gpu", exit_code: 0, output: `${world.site.home}/nightly\n` },
      { machine: "cluster", exit_code: 0, output: "/tmp night\n" },
      { exit_code: 0, output: expect.stringContaining(world.site.home) },
      { machine: "stranger", status: "stopped", terminated: expect.stringContaining("host key is not known") },
    ]);
  });

  test("a task and a test scope run there, on the worktree's own files", async () => {
    const wakeful = world.another();
    const test_scopes = [
      {
        paths: ["code"],
        command: 'test "$SLURM_JOB_NAME $(cat code)" = "tests changed"',
        on: "cluster",
        sbatch: ["-Jtests"],
      },
    ];
    connectProject(wakeful, { code: "base" }, { test_scopes });
    const id = await fileOn(wakeful, [
      exec("edit", shell("edit", "printf changed >code")),
      exec("build", shell("build", "cat code >~/built; echo spoiled >code", { on: "gpu" })),
      exec("verify", { id: "tests", kind: "builtin", ref: "wakeful.verify_changed_test_scopes" }),
    ]);
    expect(await settle(wakeful, id)).toMatchObject({ status: "completed" });
    expect(world.site.read("built")).toBe("changed");
  });
});
