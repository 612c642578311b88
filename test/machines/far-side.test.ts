import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { CACHE } from "../support/scratch.js";
import { linuxTest, ROOT } from "../support/wakeful.ts";
import { describeSite } from "./setup.ts";

const BASH_4 = join(CACHE, "bash-4/bin");

linuxTest("no line between the far side's processes is lost or joined to the next when a wait for it runs out", () => {
  const script = `. "$0"
    for wait_s in 0.00002 0.0001 0.001; do
      while next_line $wait_s && echo "$LINE" || (($? == 2)); do :; done < <(for n in {1..3000}; do tell "exit $n" 9>&1; done)
    done`;
  const runner = join(ROOT, "shell-host/machines/far-side/runner.sh");
  const lines = Array.from({ length: 3000 }, (_, n) => `exit ${n + 1}\n`).join("");
  expect(execFileSync("bash", ["--norc", "-c", script, runner], { encoding: "utf8" })).toBe(lines.repeat(3));
});

describeSite("a machine with bash 4", { config: "" }, (world) => {
  const { wakeful } = world;

  test.runIf(existsSync(BASH_4))(
    "is added, gets the project, runs a command on its input and gives back the result",
    async () => {
      world.site.write(".bashrc", `PATH=${BASH_4}:$PATH`);
      expect((await wakeful.cli(["machine", "add", "old", "box", "--sync"])).stdout).toMatch(/is ready.*bash 4\./s);
      wakeful.write("code", "synced\n");
      const ran = await wakeful.cli(["run", "--on", "old", "cat code - | tee result; exit 3"], { input: "typed\n" });
      expect(ran).toMatchObject({ code: 3, stdout: "synced\ntyped\n" });
      await wakeful.call("machine_pull", { name: "old", paths: ["result"] });
      expect(wakeful.read("result")).toBe(ran.stdout);
    },
  );
});
