import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { servicePlan } from "#src/doors/cli/hosts/setup/service-files.ts";
import { HAS_PROC, isAlive, PACKAGE, scratch, until } from "../support/wakeful.ts";

/** No service manager runs where tests do. This one logs what it is asked, and starts a unit as its file says. */
const SYSTEMCTL = `
echo "$*" >> "$SCRATCH_ROOT/systemctl.log"
[ "$2" = start ] || exit 0
unit="$HOME/.config/systemd/user/$3"
exec >/dev/null 2>&1
eval "exec env $(sed -n 's/^Environment=//p' "$unit" | tr '\\n' ' ') $(sed -n 's/^ExecStart=//p' "$unit")" &`;

const runsAsService = (pid) => readFileSync(`/proc/${pid}/environ`, "latin1").split("\0").includes("WAKEFUL_SERVICE=1");

test("launchd neither throttles the daemon, nor starts it again when one runs already", async () => {
  const wakeful = scratch();
  const { content } = servicePlan(wakeful.home, "darwin");
  expect(content).toContain("<key>ProcessType</key><string>Interactive</string>");
  expect(content).toContain("<key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>");
  const variables = content.matchAll(/<key>([A-Z_]+)<\/key><string>(.*?)<\/string>/g);
  const env = Object.fromEntries([...variables].map(([, name, value]) => [name, value]));
  await wakeful.call("daemon_status");
  const second = spawnSync(process.execPath, [join(PACKAGE, "dist/daemon.js")], { env, encoding: "utf8" });
  expect([second.status, second.stderr]).toEqual([0, expect.stringContaining("already runs")]);
});

describe.runIf(HAS_PROC)("daemon install", () => {
  test("moves the daemon under the service, where it stays through restarts and stops, and commands carry on", async () => {
    const wakeful = scratch({ home: "my home" });
    wakeful.program("systemctl", SYSTEMCTL);
    const job = await wakeful.call("bash", {
      command: "until [ -e go ]; do sleep 0.05; done; exit 4",
      background: true,
    });
    const before = await wakeful.call("daemon_status");

    const { path } = await wakeful.json(["daemon", "install"]);
    expect(wakeful.read(path)).toMatch(/^KillMode=process$/m);
    expect(wakeful.read("../systemctl.log")).toMatch(/^--user daemon-reload\n--user enable wakeful-\w+\.service\n/);
    expect(isAlive(before.pid)).toBe(false);
    expect(runsAsService((await wakeful.json(["daemon", "status"])).pid)).toBe(true);

    expect(runsAsService((await wakeful.json(["daemon", "restart"])).pid)).toBe(true);
    await wakeful.json(["daemon", "stop"]);
    const started = await wakeful.json(["daemon", "start"]);
    expect(runsAsService(started.pid)).toBe(true);
    expect(started.keeper_pid).toBe(before.keeper_pid);

    await wakeful.json(["daemon", "install", "--remove"]);
    expect(existsSync(path)).toBe(false);
    expect(runsAsService((await wakeful.json(["daemon", "status"])).pid)).toBe(false);
    wakeful.write("go", "");
    expect(await wakeful.call("shell_wait", { id: job.id })).toMatchObject({ exit_code: 4 });
  });

  test("admin uninstall undoes it and the hosts' settings, and keeps the data and the commands", async () => {
    const wakeful = scratch();
    wakeful.program("systemctl", SYSTEMCTL);
    const { path } = await wakeful.json(["daemon", "install"]);
    await wakeful.json(["admin", "init", "--agent", "codex"]);
    const job = await wakeful.call("bash", { command: "sleep 60", background: true });
    const { pid } = await wakeful.call("daemon_status");
    const settings = () => wakeful.read("../user/.codex/config.toml");

    expect((await wakeful.json(["admin", "uninstall", "--dry-run"])).changes).toHaveLength(2);
    expect([existsSync(path), isAlive(pid), settings()]).toEqual([true, true, expect.stringContaining("wakeful")]);
    expect(await wakeful.json(["admin", "uninstall"])).toMatchObject({
      service: path,
      commands_running: 1,
      home: wakeful.home,
    });
    await until(() => !isAlive(pid));
    expect([existsSync(path), settings()]).toEqual([false, undefined]);
    expect(await wakeful.call("shell_read", { id: job.id })).toMatchObject({ status: "running" });
  });

  test("a client starts the daemon itself when the service manager cannot", async () => {
    const wakeful = scratch();
    wakeful.program("systemctl", SYSTEMCTL);
    await wakeful.json(["daemon", "install"]);
    const { pid } = await wakeful.json(["daemon", "stop"]);
    await until(() => !isAlive(pid));
    wakeful.program("systemctl", "exit 1");
    expect(runsAsService((await wakeful.json(["daemon", "start"])).pid)).toBe(false);
  });

  test("without a service manager it says so and leaves nothing behind", async () => {
    const wakeful = scratch();
    wakeful.program("systemctl", "echo 'Failed to connect to bus' >&2; exit 1");
    const { path } = await wakeful.json(["daemon", "install", "--dry-run"]);
    const { code, stderr } = await wakeful.cli(["daemon", "install"]);
    expect(code).toBe(1);
    expect(stderr).toMatch(/^wakeful: 503: systemctl --user daemon-reload failed: Failed to connect to bus/);
    expect([path, join(wakeful.home, "service.json")].filter(existsSync)).toEqual([]);
  });
});
