import { execFileSync, spawn } from "node:child_process";
import { existsSync, renameSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { connectMcp } from "../support/mcp.js";
import { until } from "../support/wakeful.ts";
import { describeSite } from "./setup.ts";

describeSite("adding a machine", { config: "# mine\n[shell]\nmax_running = 50\n" }, (world) => {
  const { wakeful } = world;
  const add = (...args) => wakeful.cli(["machine", "add", ...args]);
  const config = () => wakeful.read(join(wakeful.home, "config.toml"));
  const offered = async () => {
    const mcp = await connectMcp(wakeful);
    const { tools } = await mcp.client.listTools().finally(mcp.close);
    return tools.find(({ name }) => name === "bash").inputSchema.properties.on;
  };

  test("it is checked, written to the config, offered to models, and removed again", async () => {
    const before = config();
    expect(await offered()).toBeUndefined();
    expect((await add("gpu", "box", "--sync")).stdout).toMatch(/^gpu is ready\n {2}root on box, bash \d/);
    expect(config()).toBe(`${before}\n[machines.gpu]\nssh = "box"\nsync = true\n`);
    expect(await wakeful.json(["machine", "list"])).toMatchObject([
      { name: "gpu", destination: "box", status: "connected" },
    ]);
    expect((await offered()).description).toBe("Machine: gpu");
    expect((await add("gpu", "other")).stderr).toMatch(/409: there is a machine called gpu already/);
    expect((await wakeful.cli(["machine", "check", "gpu"])).code).toBe(0);
    world.site.cut(true);
    expect(await wakeful.cli(["machine", "check", "gpu"])).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/cannot be used/),
    });
    world.site.mend();
    await wakeful.json(["machine", "remove", "gpu"]);
    expect(config()).toBe(before);
  });

  test("what is wrong is said in plain words, and nothing is added", async () => {
    const { site } = world;
    const before = config();
    const fault = (name, more = {}) => wakeful.call("machine_add", { name, ...more }).catch(({ reason }) => reason);
    execFileSync("sh", ["-c", "cp user.key locked.key && ssh-keygen -q -p -N passphrase -f locked.key"], {
      cwd: site.root,
    });
    expect(await fault("stranger")).toMatch(/host key is not known. Run `ssh stranger` once/);
    expect(site.read("../known_hosts")).not.toContain("stranger");
    expect(await fault("locked")).toMatch(/needs its passphrase, add it with `ssh-add`/);
    expect(await fault("box", { destination: "-oProxyCommand=true" })).toMatch(/destination/);
    expect(await fault("box", { cwd: "~/typo" })).toMatch(/has no directory typo/);
    expect(await fault("box", { cwd: join(wakeful.env.HOME, "app") })).toMatch(/write '~\/app', with the quotes/);
    await site.run("mkdir -p shared/mine; mount --bind -o ro shared shared; mount -t tmpfs tmpfs shared/mine");
    expect(await fault("box", { cwd: "shared/new", sync: true })).toMatch(/cannot write to \S+shared;/);
    expect(await fault("box", { cwd: "shared/mine", sync: true })).toMatch(/sync needs \S+mine.wakeful, and cannot/);
    site.write(".bashrc", "PATH=/nowhere\n");
    expect(await fault("bare")).toMatch(/no bash on its PATH/);
    site.write(".bashrc", "");
    await site.run("mount -t tmpfs -o size=64k tmpfs .wakeful-jobs; cat /dev/zero >.wakeful-jobs/filler || :");
    expect(await fault("full")).toMatch(/disk is full/);
    await site.run("umount -l .wakeful-jobs");
    expect(config()).toBe(before);
    await expect(world.agent().call("machine_add", { name: "box" })).rejects.toThrow(/403/);
  });

  test("the watches on a machine end with it, and their owner is told why", async () => {
    const agent = world.agent();
    await wakeful.call("machine_add", { name: "watched" });
    const conditions = [{ path: "never" }, { port: 1 }, { check: "sleep 600" }];
    const watches = await Promise.all(conditions.map((each) => agent.call("watch", { ...each, on: "watched" })));
    world.site.cut(true);
    await wakeful.call("machine_remove", { name: "watched" });
    world.site.mend();
    const { notices } = await agent.call("host_claim", { max_chars: 9000, wait: "aside" });
    expect(notices.map(({ subject }) => subject).sort()).toEqual(watches.map(({ id }) => id).sort());
    for (const { text } of notices) expect(text).toContain("The machine watched was removed.");
    expect([await wakeful.call("watch_list"), (await wakeful.call("overview")).needs_you.rows]).toEqual([[], []]);
  });

  test("a shared connection is used where a new login would be refused", async () => {
    const { root } = world.site;
    const master = spawn(join(wakeful.bin, "ssh"), ["-MN", "twofactor"], { env: wakeful.env, stdio: "ignore" });
    onTestFinished(() => master.kill());
    await until(() => existsSync(join(root, "shared-twofactor")));
    renameSync(join(root, "user.key.pub"), join(root, "revoked"));
    await wakeful.call("machine_add", { name: "twofactor", sync: true });
    wakeful.write("file", "synced\n");
    expect((await wakeful.call("bash", { command: "cat file", on: "twofactor" })).output).toBe("synced\n");
  });
});
