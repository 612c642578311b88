import { expect, test } from "vitest";
import { until } from "../support/wakeful.ts";
import { awaitThere, describeSite } from "./setup.ts";

describeSite("a machine that goes away", {}, (world) => {
  const { wakeful, ended, show } = world;
  const start = async (command, more = {}) => (await wakeful.call("command_start", { command, on: "gpu", ...more })).id;
  const printed = (id, text) => wakeful.call("shell_wait", { id, until: text });
  const unreachable = (id) => until(async () => (await show(id)).unreachable_since);

  test("a command goes on through a cut and the deaths of the daemon and the keeper, and is told once", async () => {
    const id = await start(`echo before; ${awaitThere("go")}; echo after; echo x >>~/runs; exit 7`);
    await printed(id, "before");
    world.site.cut(true);
    await unreachable(id);
    expect((await show(id)).status).toBe("running");
    await expect(start("true")).rejects.toThrow(/502: cannot reach gpu/);
    await wakeful.kill("keeper");
    await wakeful.kill("daemon");
    world.site.write("go", "");
    await until(() => world.site.read("runs"));
    world.site.mend();
    const end = await ended(id);
    expect(end).toMatchObject({ status: "exited", exit_code: 7, output: "before\nafter\n" });
    expect(end).not.toHaveProperty("unreachable_since");
    expect((await wakeful.events("shell.watch_exit")).filter(({ payload }) => payload.command_id === id)).toHaveLength(
      1,
    );
    expect(world.site.read("runs")).toBe("x\n");
  });

  test("a stop that is asked for meanwhile is carried out afterwards, also by the next daemon", async () => {
    const id = await start("sleep 7004");
    world.site.cut(true);
    expect((await wakeful.call("shell_kill", { id })).note).toMatch(/gpu is out of reach; it will be stopped/);
    await wakeful.kill("daemon");
    world.site.mend();
    expect(await ended(id)).toMatchObject({ status: "stopped", terminated: "the person asked for it" });
  });

  test("a start that is lost with the link and the daemon is sent again once the machine is back", async () => {
    world.site.hang();
    const starting = start("echo again");
    await until(async () => JSON.stringify(await wakeful.call("shell_list")).includes("echo again"));
    await wakeful.kill("daemon");
    world.site.cut(true);
    const id = await starting;
    world.site.mend();
    expect(await ended(id)).toMatchObject({ exit_code: 0, output: "again\n" });
  });

  test("a hang is noticed, is no silence, and cannot deliver a start a second time", async () => {
    const talker = await start(`while sleep 0.3; do echo .; done`);
    const idle = await wakeful.call("watch", { id: talker, idle_s: 4 });
    world.site.hang();
    const starting = start("echo x >>~/once");
    await unreachable(talker);
    world.site.reroute();
    expect((await ended(await starting)).exit_code).toBe(0);
    await expect.poll(() => world.site.run(`ls .wakeful-jobs/* | grep -c '^.\\{12\\}$'`)).toBe("1\n");
    world.site.mend();
    await expect.poll(() => world.site.signal("^sshd: root.*notty", "0")).toBe(1);
    expect(world.site.read("once")).toBe("x\n");
    expect((await wakeful.call("shell_wait", { id: idle.id, timeout_s: 0 })).status).toBe("armed");
    await wakeful.call("shell_kill", { id: talker });
  });

  test("a queued command waits for its machine, which is not kept awake for once it runs", async () => {
    wakeful.program("systemd-inhibit", "exec cat");
    const isHeld = async () => (await wakeful.call("daemon_status")).keep_awake.held;
    const local = await wakeful.call("command_start", { command: "until [ -e go ]; do sleep 0.1; done" });
    const id = await start(awaitThere("finish"), { after: [local.id] });
    world.site.cut(true);
    wakeful.write("go", "");
    await unreachable(id);
    expect([(await show(id)).status, await isHeld()]).toEqual(["queued", true]);
    world.site.mend();
    await expect.poll(isHeld).toBe(false);
    await world.agent().call("watch", { id, output: "never" });
    await expect.poll(isHeld).toBe(true);
    world.site.write("finish", "");
    expect((await ended(id)).exit_code).toBe(0);
  });

  test("a killed runner gives indeterminate, and what survived it is stopped", async () => {
    const id = await start("echo up; sleep 7005");
    await printed(id, "up");
    await world.site.run(`read -r pid _ <.wakeful-jobs/*/${id}/runner; kill -9 $pid`);
    expect(await ended(id)).toMatchObject({
      status: "indeterminate",
      output: "up\n",
      terminated: expect.stringMatching(/runner on gpu died/),
    });
    expect(await world.site.signal("^sleep.7005", "0")).toBe(0);
  });

  test("so does a restart of the machine", async () => {
    const id = await start("echo up; sleep 7006");
    await printed(id, "up");
    world.site.cut(true);
    await world.site.reboot();
    world.site.mend();
    expect(await ended(id)).toMatchObject({ status: "indeterminate", terminated: "gpu restarted while it ran" });
  });

  test("a machine that is gone for good can be given up on", async () => {
    const id = await start("sleep 7007");
    for (const group of ["due", "later"]) await wakeful.call("queue_set", { group, parallel: 1, paused: true });
    const [due, later] = [await start("true", { group: "due" }), await start("true", { group: "later" })];
    world.site.cut(true);
    await unreachable(id);
    await wakeful.call("queue_set", { group: "due", paused: false });
    await unreachable(due);
    expect((await wakeful.cli(["machine", "remove", "gpu"])).stderr).toMatch(/409: gpu still has 3 commands/);
    const { abandoned } = await wakeful.json(["machine", "remove", "gpu", "--force"]);
    expect(abandoned.sort()).toEqual([id, due, later].sort());
    const ends = await Promise.all([id, due, later].map((each) => ended(each)));
    expect(ends.map(({ status }) => status)).toEqual(["indeterminate", "stopped", "stopped"]);
  });
});
