// Tries on this machine what all else rests on, in a home of its own, so that it disturbs nothing.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ripgrep } from "#src/domain/files/listings.ts";
import { Client } from "#src/doors/client/client.ts";
import { messageOf } from "#src/lib/errors.ts";
import { textsOf, toBlock } from "#src/runtime/protocol/text-block.ts";
import { stopDaemon } from "../../daemon/stop.ts";
import type { Check } from "./doctor.ts";

const DEADLINE_MS = 60_000;

type Call = Client["call"];

/** Each gives what it saw, and what it should have seen. */
const TRIALS: Record<string, (call: Call) => Promise<[seen: unknown, wanted: unknown]>> = {
  async "a command"(call) {
    const { output, exit_code } = await call("bash", { command: "echo ran; exit 3" });
    return [`${output.trim()} ${exit_code}`, "ran 3"];
  },
  async "a terminal"(call) {
    const { id } = await call("shell_spawn", { command: "test -t 0 && test -t 1", pty: true });
    const { exit_code, terminated } = await call("shell_wait", { id });
    if (terminated) throw new Error(terminated);
    return [exit_code, 0];
  },
  async "a search"() {
    const { batches } = await ripgrep(["--version"], "/", "\n", AbortSignal.timeout(DEADLINE_MS));
    for await (const [line] of batches) return [line?.split(" ")[0], "ripgrep"];
    return ["nothing", "ripgrep"];
  },
  async compression() {
    return [textsOf(toBlock(["packed"]) as Buffer)[0], "packed"];
  },
  async "a kill"(call) {
    const { id } = await call("shell_spawn", { command: "sleep 60" });
    return [(await call("shell_kill", { id })).status, "stopped"];
  },
  async "a daemon's crash"(call) {
    const { id } = await call("shell_spawn", { command: 'read -r code; exit "$code"' });
    process.kill((await call("daemon_status", {})).pid, "SIGKILL");
    await call("shell_write", { id, text: "7\n" });
    return [(await call("shell_wait", { id })).exit_code, 7];
  },
};

export const selfTest: Check = {
  name: "self-test",
  async run() {
    const home = mkdtempSync(join(tmpdir(), "wakeful-test-"));
    const client = new Client({ home, cwd: home, env: { PATH: process.env.PATH ?? "", HOME: home }, door: "cli" });
    const signal = AbortSignal.timeout(DEADLINE_MS);
    const call: Call = (operation, input) => client.call(operation, input, { signal });
    try {
      for (const [name, trial] of Object.entries(TRIALS)) {
        const fault = await trial(call).then(
          ([seen, wanted]) => seen !== wanted && `it gave ${seen}; expected ${wanted}`,
          messageOf,
        );
        if (fault) return [{ status: "fail", detail: `${name}: ${fault}` }];
      }
      return [{ status: "ok", detail: `passed ${Object.keys(TRIALS).join(", ")}` }];
    } finally {
      await stopDaemon(client, { kill_commands: true }).catch(() => {});
      client.close();
      rmSync(home, { recursive: true, force: true, maxRetries: 3 });
    }
  },
};
