// A scratch home and project, driven through the built product. Plain JavaScript, so that the benchmarks share it.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { isAlive, processesWith } from "./processes.js";

export { isAlive };

export const ROOT = resolve(import.meta.dirname, "../..");
/** Where `.ci/run` installs programs from conda-forge, each in a folder of its own. */
export const CACHE = join(process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"), "wakeful-ci");
/** The package under test: this checkout, or a copy that was installed elsewhere. */
export const PACKAGE = process.env.WAKEFUL_UNDER_TEST ?? ROOT;
export const CLI = join(PACKAGE, "dist/cli.cjs");
const { connect, events } = await import(join(PACKAGE, "dist/client.js"));

/** Resolves to the first truthy result of `probe`. */
export async function until(probe, what = String(probe), timeoutMs = 30_000) {
  for (const deadline = Date.now() + timeoutMs; Date.now() < deadline; await sleep(20)) {
    const found = await probe();
    if (found) return found;
  }
  throw new Error(`timed out waiting for ${what}`);
}

export class Scratch {
  #clients = [];
  #person;

  /** `config` is the text of config.toml, `env` is added to a bare environment, and `home` is relative to the root. */
  constructor({ config, env = {}, home = "home" } = {}) {
    this.root = realpathSync(mkdtempSync(join(tmpdir(), "wf-")));
    this.home = join(this.root, home);
    this.project = join(this.root, "project");
    this.bin = join(this.root, "bin");
    this.env = {
      PATH: `${this.bin}:${dirname(process.execPath)}:/usr/local/bin:/usr/bin:/bin`,
      HOME: join(this.root, "user"),
      LANG: "C.UTF-8",
      WAKEFUL_HOME: this.home,
      // `dispose` finds processes by this or by the home, which alone of the two reaches hooks and HTTP callers.
      SCRATCH_ROOT: this.root,
      ...env,
    };
    for (const folder of [this.home, this.project, this.env.HOME]) mkdirSync(folder, { recursive: true });
    this.program("wakeful", `exec "${process.execPath}" "${CLI}" "$@"`);
    if (config) this.configure(config);
  }

  /** Moves on to an empty project, for the next test on the same daemon. */
  nextProject() {
    this.project = join(mkdtempSync(join(this.root, "test-")), "project");
    mkdirSync(this.project);
    this.#person = undefined;
  }

  configure(text) {
    this.write(join(this.home, "config.toml"), text);
  }

  /** Paths are relative to the project. */
  write(path, content, mode) {
    const file = resolve(this.project, path);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, content, { mode });
    return file;
  }

  read(path) {
    const file = resolve(this.project, path);
    return existsSync(file) ? readFileSync(file, "utf8") : undefined;
  }

  /** Puts a shell script first on PATH. */
  program(name, script) {
    return this.write(join(this.bin, name), `#!/bin/sh\n${script}\n`, 0o755);
  }

  /** Starts the command line. `stdout` and `stderr` grow as it prints, and `done` resolves when it ends. */
  start(args, { cwd = this.project, env, input } = {}) {
    const child = spawn(process.execPath, [CLI, ...args], { cwd, env: { ...this.env, ...env } });
    const run = { child, stdout: "", stderr: "" };
    for (const stream of ["stdout", "stderr"]) {
      child[stream].setEncoding("utf8").on("data", (text) => {
        run[stream] += text;
      });
    }
    child.stdin.on("error", () => {});
    if (input !== null) child.stdin.end(input);
    run.done = once(child, "close").then(([code, signal]) => ({
      code,
      signal,
      stdout: run.stdout,
      stderr: run.stderr,
    }));
    return run;
  }

  /** Runs the command line to its end. Pass `input: null` to `start` to keep stdin open instead. */
  cli(args, options) {
    return this.start(args, options).done;
  }

  /** The payload of a verb that must succeed. */
  async json(args, options) {
    const { code, stdout, stderr } = await this.cli(["--json", ...args], options);
    if (code !== 0) throw new Error(`wakeful ${args.join(" ")} exited with ${code}: ${stderr}`);
    return JSON.parse(stdout);
  }

  /** A client of the built library. `{ door: "mcp", hostId }` makes it an assistant. */
  connect(options) {
    const client = connect({ home: this.home, cwd: this.project, env: this.env, ...options });
    this.#clients.push(client);
    return client;
  }

  /** Calls an operation as the person. It is much cheaper than the command line. */
  call(operation, input = {}, options = undefined) {
    this.#person ??= this.connect();
    this.#person.allowStart();
    return this.#person.call(operation, input, options);
  }

  /** The logged events whose type or trigger kind matches. */
  async events(glob = "*", filter = {}) {
    await this.call("events_head");
    const found = [];
    for await (const event of events(this.#person, { types: [glob], ...filter })) found.push(event);
    return found;
  }

  /** Kills the `daemon` or the `keeper` with SIGKILL, and resolves to its pid once it is gone. */
  async kill(which) {
    const pid = await until(async () => (await this.call("daemon_status"))[which === "keeper" ? "keeper_pid" : "pid"]);
    process.kill(pid, "SIGKILL");
    await until(() => !isAlive(pid));
    return pid;
  }

  /** The live processes that descend from this scratch. */
  processes() {
    return processesWith(`SCRATCH_ROOT=${this.root}`, `WAKEFUL_HOME=${this.home}`);
  }

  async dispose() {
    for (const client of this.#clients) client.close();
    for (let pids = this.processes(); pids.length > 0; pids = this.processes()) {
      // Frozen first, so that the keeper and the daemon cannot start each other again.
      for (const signal of ["SIGSTOP", "SIGKILL"]) {
        for (const pid of pids) {
          try {
            process.kill(pid, signal);
          } catch {}
        }
      }
      await sleep(10);
    }
    rmSync(this.root, { recursive: true, force: true, maxRetries: 5 });
  }
}
