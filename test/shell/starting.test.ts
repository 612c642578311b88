import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { describe, expect, test } from "vitest";
import { handoverOf, LAUNCHER } from "../../shell-host/launch/launcher.ts";
import { linuxTest, sharedScratch } from "../support/wakeful.ts";
import { agent } from "./support.ts";

const wakeful = sharedScratch();

// An agent's program is started by a shell, which brands it, and a person's directly.
describe.concurrent.for(["an agent", "a person"])("a program of %s", (who) => {
  async function run(command, env = {}) {
    const client = who === "an agent" ? agent(wakeful, env) : wakeful.connect({ env: { ...wakeful.env, ...env } });
    return client.call("shell_wait", { id: (await client.call("command_start", { command })).id });
  }

  linuxTest("starts with no signal ignored or blocked, and no descriptor but its own three", async () => {
    const signals = await run(["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"]);
    expect(signals.output).toMatch(/^SigBlk:\s+0+\nSigIgn:\s+0+\n$/);
    // The fourth is the listing's.
    expect((await run(["ls", "/proc/self/fd"])).output).toBe("0\n1\n2\n3\n");
  });

  test("is found on its caller's PATH and runs in its caller's folder, even as a script with no #! line", async () => {
    wakeful.write(`${who}/where`, "pwd -P\n", 0o755);
    const { output, cwd } = await run(["where"], { PATH: `${wakeful.project}/${who}` });
    expect(output).toBe(`${cwd}\n`);
    expect(await run(["where"])).toMatchObject({ exit_code: 127 });
  });

  test("ends as in a shell when its path leads through a file", async () => {
    expect(await run(["/dev/null/x"])).toMatchObject({
      exit_code: 126,
      output: expect.stringContaining("/dev/null/x"),
    });
  });
});

const READINGS = execFileSync("bash", ["--version"]).includes("version 3.") ? ["3.2"] : ["5.2", "3.2"];

describe.concurrent.for(READINGS)("a shell started ahead, reading as bash %s does", (version) => {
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

  test("gets every character as it was written", async () => {
    const awkward = `it's "100%s" \\x41 \\c \\\\ $x \x01\x7f\r\t 漢😀\n`;
    expect(await handed(handoverOf(`cat <<'END'\n${awkward}END`, "/", {}, []))).toBe(awkward);
  });

  test("runs nothing of one that was cut short", async () => {
    for (const length of [0, 1, handover.indexOf("\n") + 1, handover.lastIndexOf(";"), handover.length - 1])
      expect(await handed(handover.slice(0, length))).toBe("");
  });
});
