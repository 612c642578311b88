// Runs git or gh to its end. Not through execa, which takes twice the CPU for each call, and 100 ms to load.
import { spawn } from "node:child_process";

const KILL_AFTER_MS = 5000;

export interface ProgramOptions {
  cwd: string;
  env: NodeJS.ProcessEnv;
  input?: string | Buffer;
  timeoutMs: number;
  /** A program that prints more is ended. */
  maxBytes: number;
  onSpawn?(pid: number): void;
}

export interface ProgramResult {
  /** Undefined if it did not exit by itself. */
  code: number | undefined;
  stdout: Buffer;
  stderr: string;
  fault?: "was not found" | "took too long" | "printed too much" | `could not start: ${string}`;
}

export function runProgram(program: string, args: string[], options: ProgramOptions): Promise<ProgramResult> {
  const { cwd, env, input, timeoutMs, maxBytes } = options;
  // A session of its own has no terminal on which ssh could ask for a passphrase.
  const child = spawn(program, args, { cwd, env, detached: true, stdio: [input ? "pipe" : "ignore", "pipe", "pipe"] });
  let fault: ProgramResult["fault"];

  /** The whole group, and the pipes too, which a hung ssh of its own would hold open for ever. */
  function end(why: typeof fault): void {
    fault ??= why;
    for (const pipe of [child.stdout, child.stderr]) pipe?.destroy();
    try {
      if (child.pid) process.kill(-child.pid, "SIGTERM");
    } catch {
      // Whatever holds the pipes has left the group.
    }
    setTimeout(() => child.kill("SIGKILL"), KILL_AFTER_MS).unref();
  }

  const [stdout, stderr] = [child.stdout, child.stderr].map((pipe) => {
    const chunks: Buffer[] = [];
    let bytes = 0;
    pipe?.on("data", (chunk: Buffer) => {
      if (bytes <= maxBytes) chunks.push(chunk);
      bytes += chunk.length;
      if (bytes > maxBytes && pipe === child.stdout) end("printed too much");
    });
    return chunks;
  }) as [Buffer[], Buffer[]];
  child.on("error", (error: NodeJS.ErrnoException) => {
    fault ??= error.code === "ENOENT" ? "was not found" : `could not start: ${error.message}`;
  });
  child.stdin?.on("error", () => {}).end(input);
  const timer = setTimeout(() => end("took too long"), timeoutMs);
  return new Promise((resolve) => {
    child.once("close", (code) => {
      clearTimeout(timer);
      resolve({
        code: fault ? undefined : (code ?? undefined),
        stdout: Buffer.concat(stdout).subarray(0, maxBytes),
        stderr: Buffer.concat(stderr).toString().trim(),
        fault,
      });
    });
    if (child.pid) options.onSpawn?.(child.pid);
  });
}
