// Starting a command with Node alone, for where the C library cannot be called.
import { spawn } from "node:child_process";
import { closeSync } from "node:fs";
import { Socket } from "node:net";
import { constants } from "node:os";
import { system } from "#src/lib/os/system.ts";
import { afterShell } from "../wire/bash.ts";
import { environmentOf, pipePath, type Start } from "./child.ts";

export const startPlainly: Start = (launch, marker, listener) => {
  const hasInput = launch.input === "pipe";
  const [output, itsOutput] = system.openPipe?.() ?? [];
  const [itsInput, input] = (hasInput && system.openPipe?.()) || [];
  try {
    const [shell = "", ...args] = afterShell(["exec 2>&1"], launch.argv);
    const channel = launch.handover === undefined ? "ignore" : "pipe";
    const child = spawn(shell, args, {
      cwd: launch.cwd,
      env: environmentOf(launch, marker),
      detached: true,
      stdio: [itsInput ?? (hasInput ? "pipe" : "ignore"), itsOutput ?? "pipe", "ignore", channel],
    });
    child.on("error", console.error);
    if (child.pid === undefined) throw new Error(`${shell} could not be started in ${launch.cwd}`);
    child.on("exit", (code, signal) => listener.exit(code ?? 0, signal ? constants.signals[signal] : 0));
    const reader = output === undefined ? (child.stdout as Socket) : new Socket({ fd: output, writable: false });
    const writer = input === undefined ? (child.stdin as Socket | null) : new Socket({ fd: input, readable: false });
    return {
      pid: child.pid,
      output: reader.on("data", listener.output),
      outputPath: output === undefined ? undefined : pipePath(output),
      input: writer ?? undefined,
      inputPath: input === undefined ? undefined : pipePath(input),
      channel: (child.stdio[3] as Socket | null)?.on("data", listener.report),
    };
  } catch (error) {
    for (const fd of [output, input]) if (fd !== undefined) closeSync(fd);
    throw error;
  } finally {
    for (const fd of [itsOutput, itsInput]) if (fd !== undefined) closeSync(fd);
  }
};
