import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { filesHolding } from "../shell/support.ts";
import { until } from "../support/wakeful.ts";
import { awaitThere, describeSite, GPU } from "./setup.ts";

const LOGINS = ["zsh", "fish", "csh"].map((name) => `[machines.${name}]\nssh = "${name}@box"\n`).join("");

describeSite("commands over ssh", { config: `${GPU}${LOGINS}[shell]\nmax_output_mb = 1\n` }, (world) => {
  const { wakeful, ended, show } = world;
  const bash = (command, more = {}) => wakeful.call("bash", { command, on: "gpu", ...more });
  const sleepers = (seconds) => world.site.signal(`^sleep.${seconds}`, "0");

  test("run gives the output and the exit code, in the login's environment and none of ours", async () => {
    world.site.write(".bash_profile", "echo Welcome; read -r swallowed; export FROM_PROFILE=yes\n");
    world.site.write(".bashrc", "echo noise; printf 'no newline'\n");
    const line = 'echo "$PWD $FROM_PROFILE [$LOCAL_ONLY$WAKEFUL_HOME] é"; echo err >&2; exit 3';
    const { code, stdout } = await wakeful.cli(["run", "--on", "gpu", line], { env: { LOCAL_ONLY: "1" } });
    expect([code, stdout]).toEqual([3, `${world.site.home}/wakeful/project yes [] é\nerr\n`]);
    const bytes = await bash(String.raw`printf 'a\001\177\377é\\ \n\n'; sleep 0.2; printf '\0b'`);
    expect(atob((await wakeful.call("command_output", { id: bytes.id })).data)).toBe("a\x01\x7f\xff\xc3\xa9\\ \n\n\0b");
    const words = await wakeful.cli(["run", "--on", "gpu", "--", "printf", "%s|", "a b", "it's", "$HOME"]);
    expect(words.stdout).toBe("a b|it's|$HOME|");
    expect((await wakeful.cli(["run", "--on", "gpu", "wc -c"], { input: "x".repeat(300_000) })).stdout).toBe(
      "300000\n",
    );
  });

  test.for([
    ["zsh", ".zprofile", "echo hi; export FROM_PROFILE=yes"],
    ["fish", ".config/fish/config.fish", "echo hi; set -x FROM_PROFILE yes"],
    ["csh", ".cshrc", "echo hi; setenv FROM_PROFILE yes"],
  ])("%s as the login shell does no harm", async ([on, file, text], { skip }) => {
    skip((await world.site.run(`command -v ${on} || :`)) === "");
    world.site.write(`../${on}/${file}`, `${text}\n`);
    expect(await bash("echo $FROM_PROFILE $0!", { on })).toMatchObject({
      output: "yes bash!\n",
      machine: on,
    });
  });

  test("the directory, exports and functions carry over for each machine", async () => {
    const agent = world.agent("carrier");
    const run = async (command, on) => (await agent.call("bash", { command, on })).output;
    await run("mkdir -p sub && cd sub && export A=1 && unset FROM_PROFILE && f() { echo f; }", "gpu");
    expect(await run("echo $(basename $PWD) $A [$FROM_PROFILE]; f", "gpu")).toBe("sub 1 []\nf\n");
    expect(await run("echo $(basename $PWD) [$A]", undefined)).toBe("project []\n");
    await world.site.run("rmdir wakeful/project/sub");
    await expect(run("echo ran", "gpu")).rejects.toThrow(/422.*gpu has no directory .*sub/);
    expect(await run("basename $PWD", "gpu")).toBe("project\n");
  });

  test("a script's text runs as its file would, however it was saved", async () => {
    const run = (script) => wakeful.cli(["run", "--on", "gpu", script]);
    const script = "#!/bin/bash -le\n\necho $LINENO >saved\ncat saved\nfalse\necho went on";
    for (const saved of [script, `\uFEFF${script.replace(/$/gm, "\r")}`]) {
      expect(await run(saved)).toMatchObject({ code: 1, stdout: "3\n" });
    }
    expect((await run("#!/usr/bin/env -S bash -l -o pipefail\nfalse | true")).code).toBe(1);
    expect((await run("cat <<END\nkept\r\nEND")).stdout).toBe("kept\r\n");
    expect((await run("#!/usr/bin/env python3\nprint(1)")).stderr).toMatch(/runs in bash, not as .*python3/);
  });

  test("what cannot work is refused in plain words", async () => {
    await expect(bash("true", { on: "nope" })).rejects.toThrow(/no machine is called nope; there is gpu/);
    await expect(bash("true", { sbatch: ["--mem=1G"] })).rejects.toThrow(/gpu has no scheduler/);
    await expect(wakeful.call("shell_spawn", { command: "vi", on: "gpu", pty: true })).rejects.toThrow(
      /cannot have a terminal/,
    );
  });

  test("input reaches it, and its question is noticed", async () => {
    const command = "read -r a; printf 'Go on? [y/N] '; read -r b; echo \"$a$b\"; cat; echo closed";
    const { id } = await wakeful.call("shell_spawn", { command, on: "gpu" });
    await wakeful.call("shell_write", { id, text: "x\n" });
    await expect.poll(async () => (await show(id)).prompt).toBe("Go on? [y/N]");
    await wakeful.call("shell_write", { id, text: "y\nrest\n", eof: true });
    expect(await ended(id)).toMatchObject({ exit_code: 0, output: "Go on? [y/N] xy\nrest\nclosed\n" });
  });

  test("a stop ends the whole tree, and a signal is only delivered", async () => {
    const command =
      "trap 'echo got' USR1; (trap '' USR1; setsid sleep 7001 & env -i sleep 7001 & sleep 7001) & echo up; while :; do wait; done";
    const { id } = await bash(command, { background: true });
    await expect.poll(() => sleepers(7001)).toBe(3);
    await wakeful.call("shell_kill", { id, signal: "USR1" });
    await wakeful.call("shell_wait", { id, until: "got" });
    await wakeful.call("shell_kill", { id });
    expect(await ended(id)).toMatchObject({
      status: "stopped",
      signal: "SIGTERM",
      terminated: "the person asked for it",
    });
    expect(await sleepers(7001)).toBe(0);
  });

  test("SIGINT ends it, as Ctrl-C sends it", async () => {
    const { id } = await bash("grep SigIgn /proc/self/status; sleep 7008", { background: true });
    expect((await wakeful.call("shell_wait", { id, until: "SigIgn" })).output).toMatch(/\t0+\n/);
    expect(await wakeful.call("shell_kill", { id, signal: "INT" })).toMatchObject({
      status: "stopped",
      signal: "SIGINT",
    });
  });

  test("what it leaves running is named, and can be stopped", async () => {
    const { id, output, leftover_pids } = await bash(
      "(while :; do sleep 7002; done) & until grep -q . /proc/$!/task/$!/children; do :; done; echo done",
    );
    expect([output, leftover_pids.length]).toEqual(["done\n", 2]);
    expect((await wakeful.call("shell_kill", { id })).note).toMatch(/^stopped what it left running: \d+, \d+$/);
    expect(await sleepers(7002)).toBe(0);
  });

  test("run passes on all of an output that is larger than the cap", async () => {
    const { code, stdout } = await wakeful.cli(["run", "--on", "gpu", "seq 500000"]);
    expect([code, stdout === execFileSync("seq", ["500000"], { encoding: "utf8", maxBuffer: 2 ** 26 })]).toEqual([
      0,
      true,
    ]);
  });

  test("the time limit and the output cap hold while we are away", async () => {
    const loud = await bash(`${awaitThere("loud")}; seq 900000; touch ~/printed`, { background: true });
    const slow = await bash("sleep 7003", { background: true, timeout_s: 1 });
    world.site.cut(true);
    world.site.write("loud", "");
    await until(async () => world.site.read("printed") !== undefined && (await sleepers(7003)) === 0);
    expect(Number(await world.site.run(`cat .wakeful-jobs/*/${loud.id}/out.* | wc -c`))).toBeLessThanOrEqual(1e6);
    world.site.mend();
    expect(await ended(slow.id)).toMatchObject({ status: "timed_out", terminated: "it reached its time limit of 1 s" });
    const { output, total_bytes } = await ended(loud.id);
    expect([output.slice(0, 4), output.slice(-7), total_bytes]).toEqual(["1\n2\n", "900000\n", 6_188_895]);
    const after = await wakeful.call("command_output", { id: loud.id, offset: 200_000 });
    const whole = execFileSync("seq", ["900000"], { maxBuffer: 2 ** 26 });
    expect(after.omitted_bytes).toBeGreaterThan(5e6);
    expect(
      Buffer.from(after.data, "base64").equals(whole.subarray(200_000 + after.omitted_bytes, after.next_offset)),
    ).toBe(true);
  });

  test("watches look at its ports, processes and files, and run their checks there", async () => {
    const { id } = await bash(`echo $$; ${awaitThere("end")}`, { background: true });
    const pid = Number((await wakeful.call("shell_wait", { id, until: "\\d" })).output);
    const conditions = [{ port: 22 }, { pid }, { path: "~/end" }, { check: "cat ~/end", every_s: 1 }];
    const watches = await Promise.all(conditions.map((each) => wakeful.call("watch", { ...each, on: "gpu" })));
    expect((await ended(watches[0].id)).status).toBe("met");
    world.site.cut();
    await until(async () => (await wakeful.call("machine_list"))[0].status === "connected");
    expect((await wakeful.call("watch_list")).map(({ waits_for }) => waits_for.slice(-6))).toEqual(
      Array(3).fill("on gpu"),
    );
    world.site.write("end", "over");
    const reports = await Promise.all(watches.slice(1).map((watch) => ended(watch.id)));
    expect(reports.map(({ output }) => output).join()).toMatch(/has ended.*end appeared, and holds 4 bytes.*over/s);
  });

  test("a secret of the login's is masked for agents", async () => {
    world.site.write(".bash_profile", "export HF_TOKEN=hf_0123456789abcdefghij\n");
    await wakeful.call("machine_check", { name: "gpu" });
    const { output } = await world.agent().call("bash", { command: "echo $HF_TOKEN", on: "gpu" });
    expect(output).toMatch(/^\[redacted\]/);
  });

  test("a secret that an agent exported there stays masked through a restart, and leaves the disk at the end", async () => {
    const agent = world.agent("exporter");
    await agent.call("bash", { command: "export RUN_TOKEN=exported-$((6 * 7))-there", on: "gpu" });
    const command = `echo ready; ${awaitThere("print")}; echo $RUN_TOKEN`;
    const { id } = await agent.call("bash", { command, on: "gpu", background: true });
    await until(async () => (await show(id)).output);
    await wakeful.kill("daemon");
    await wakeful.call("daemon_status");
    world.site.write("print", "");
    expect((await agent.call("shell_wait", { id })).output).toMatch(/\[redacted\]\*+\n$/);
    expect(filesHolding(wakeful.home, "exported-42-there")).toEqual([]);
  });

  test("nothing stays there once its commands are told", async () => {
    const store = join(world.site.home, ".wakeful-jobs");
    await expect
      .poll(() => readdirSync(store, { recursive: true }).filter((name) => /\/\w{12}$/.test(name)))
      .toEqual([]);
    await wakeful.cli(["daemon", "stop"]);
    await expect.poll(() => world.site.signal("wakeful-(helper|jobs)", "0")).toBe(0);
  });
});
