import { cpSync, existsSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { preload } from "../events/support.ts";
import { isAlive, linuxTest, ROOT, scratch, until } from "../support/wakeful.ts";

const LONG_HOME = `${"long-".repeat(20)}/home`;
const socketOf = ({ home }) => JSON.parse(readFileSync(join(home, "run/daemon.json"), "utf8")).socket;

linuxTest("the first client's NODE_OPTIONS reach its commands, and neither the daemon nor the keeper", async () => {
  const wakeful = scratch();
  const loader = wakeful.write("loader.cjs", "");
  const env = { NODE_OPTIONS: `--require ${loader} --dns-result-order=ipv4first` };
  expect((await wakeful.cli(["run", "echo $NODE_OPTIONS"], { env })).stdout).toBe(`${env.NODE_OPTIONS}\n`);
  rmSync(loader);
  await wakeful.call("restart_actor", { name: "shell-host" });
  await wakeful.kill("keeper");
  expect((await wakeful.call("bash", { command: "echo fine" })).output).toContain("fine");
  const { keeper_pid } = await wakeful.call("daemon_status");
  expect(readFileSync(`/proc/${keeper_pid}/environ`, "utf8")).toContain("NODE_OPTIONS=--dns-result-order=ipv4first\0");
});

test("a daemon whose installation was deleted gives way to a client of another, and commands carry on", async () => {
  const wakeful = scratch();
  const installed = join(wakeful.root, "installed");
  for (const name of ["dist", "package.json"]) cpSync(join(ROOT, name), join(installed, name), { recursive: true });
  symlinkSync(join(ROOT, "node_modules"), join(installed, "node_modules"));
  const { connect } = await import(pathToFileURL(join(installed, "dist/client.js")).href);
  const first = connect({ home: wakeful.home, env: wakeful.env, cwd: wakeful.project });
  const { id } = await first.call("bash", {
    command: "until [ -e go ]; do sleep 0.05; done; exit 6",
    background: true,
  });
  const old = await first.call("daemon_status", {});
  expect((await wakeful.json(["daemon", "status"])).pid).toBe(old.pid);

  rmSync(installed, { recursive: true });
  expect(await wakeful.json(["view", "list"])).toEqual([]);
  expect(isAlive(old.pid)).toBe(false);
  wakeful.write("go", "");
  expect((await wakeful.call("shell_wait", { id })).exit_code).toBe(6);
});

test("a client finds the daemon however often its socket is lost, also where nothing can be watched", async () => {
  const wakeful = scratch({ home: LONG_HOME });
  preload(
    wakeful,
    `require("fs").watch = () => { throw new Error("no watches left"); }; require("module").syncBuiltinESMExports();`,
  );
  const { pid } = await wakeful.json(["daemon", "start"]);
  for (const isReplaced of [false, false, true]) {
    rmSync(socketOf(wakeful));
    if (isReplaced) writeFileSync(socketOf(wakeful), "");
    expect((await wakeful.json(["daemon", "status"])).pid).toBe(pid);
  }
  rmSync(socketOf(wakeful));
  expect(await wakeful.json(["daemon", "stop", "--kill-commands"])).toMatchObject({ pid });
  await until(() => !isAlive(pid) && !existsSync(socketOf(wakeful)));
});

test("two spellings of one home reach one daemon", async () => {
  const wakeful = scratch({ home: LONG_HOME });
  const { pid } = await wakeful.json(["daemon", "start"]);
  const env = { WAKEFUL_HOME: join(wakeful.root, "short") };
  symlinkSync(wakeful.home, env.WAKEFUL_HOME);
  expect((await wakeful.json(["daemon", "stop", "--kill-commands"], { env })).pid).toBe(pid);
});
