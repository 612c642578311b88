import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect } from "vitest";
import { linuxTest, ROOT } from "../support/wakeful.ts";

linuxTest("no line between the far side's processes is lost or joined to the next when a wait for it runs out", () => {
  const script = `. "$0"
    for wait_s in 0.00002 0.0001 0.001; do
      while next_line $wait_s && echo "$LINE" || (($? == 2)); do :; done < <(for n in {1..3000}; do tell "exit $n" 9>&1; done)
    done`;
  const runner = join(ROOT, "shell-host/machines/far-side/runner.sh");
  const lines = Array.from({ length: 3000 }, (_, n) => `exit ${n + 1}\n`).join("");
  expect(execFileSync("bash", ["--norc", "-c", script, runner], { encoding: "utf8" })).toBe(lines.repeat(3));
});
