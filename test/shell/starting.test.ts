import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync } from "node:fs";
import { text } from "node:stream/consumers";
import { describe, expect, test } from "vitest";
import { handoverOf, LAUNCHER } from "../../shell-host/launch/launcher.ts";
import { sharedScratch } from "../support/wakeful.ts";
import { agent } from "./support.ts";

const wakeful = sharedScratch();

describe.concurrent("a program", () => {
  async function run(command, env = {}) {
    const { call, wait, cwd } = agent(wakeful, env);
    return { cwd, ...(await wait((await call("command_start", { command })).id)) };
  }

  test("starts with no signal ignored or blocked, and no descriptor but its own three", async () => {
    const signals = await run(["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"]);
    expect(signals.output).toMatch(/^SigBlk:\s+0+\nSigIgn:\s+0+\n$/);
    // The fourth is the listing's.
    expect((await run(["ls", "/proc/self/fd"])).output).toBe("0\n1\n2\n3\n");
  });

  test("is found on its caller's PATH and runs in its caller's folder, even as a script with no #! line", async () => {
    chmodSync(wakeful.write("bin/where", "pwd -P\n"), 0o755);
    const { output, cwd } = await run(["where"], { PATH: `${wakeful.project}/bin` });
    expect(output).toBe(`${cwd}\n`);
    expect(await run(["where"])).toMatchObject({ exit_code: 127 });
  });
});

describe.concurrent.for(["5.2", "3.2"])("a shell started ahead, reading as bash %s does", (version) => {
  const handover = handoverOf("echo é; echo two", "/", {}, []);

  async function handed(bytes) {
    const script = `BASH_VERSION=${version}; ${LAUNCHER}`;
    const shell = spawn("bash", ["--norc", "-c", script], { stdio: ["ignore", "pipe", "inherit", "pipe"] });
    shell.stdio[3].resume().end(bytes);
    const [output] = await Promise.all([text(shell.stdout), once(shell, "exit")]);
    return output;
  }

  test("runs the command that it is handed", async () => {
    expect(await handed(handover)).toBe("é\ntwo\n");
  });

  test("runs nothing of one that was cut short", async () => {
    for (const length of [0, 1, handover.indexOf("\n") + 1, handover.lastIndexOf(";"), handover.length - 1])
      expect(await handed(handover.slice(0, length))).toBe("");
  });
});
