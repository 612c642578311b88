// Faults that need a death or a cancellation at one exact moment.
import { join } from "node:path";
import Database from "better-sqlite3";
import { expect, test } from "vitest";
import { preload } from "../events/support.ts";
import { isAlive, scratch, until } from "../support/wakeful.ts";
import { agent, GATE, pidsIn } from "./support.ts";

test("an exit is told once when its call was cut off as the command ended, and is then repeated", async () => {
  const wakeful = scratch();
  const { bash, call, read, open, notices, isWatching } = agent(wakeful);
  const command = `echo x >> count; ${GATE}; exit 5`;
  const leaving = new AbortController();
  const first = bash(command, {}, { requestId: "once", signal: leaving.signal }).catch(() => "cut off");
  await until(() => read("count"));

  // The end cannot be committed, which holds the command between ending and ended.
  const database = new Database(join(wakeful.home, "wakeful.db"));
  database.exec(
    "CREATE TRIGGER hold BEFORE UPDATE ON commands WHEN NOT new.live BEGIN SELECT raise(ABORT, 'held'); END",
  );
  open();
  await until(() => wakeful.read(join(wakeful.home, "logs/daemon.log")).includes("held"));
  leaving.abort();
  await call("shell_list");
  database.exec("DROP TRIGGER hold").close();
  expect(await first).toBe("cut off");
  await until(isWatching, "the notice that stands in for the result");

  expect((await bash(command, {}, { requestId: "once" })).exit_code).toBe(5);
  expect([await notices(), read("count")]).toEqual([[], "x\n"]);
});

test("a lost command's processes are not left frozen by a keeper that dies while it stops them", async () => {
  const wakeful = scratch();
  const armed = wakeful.write("armed", "");
  preload(
    wakeful,
    `const fs = require("fs"), { kill } = process;
     process.kill = (pid, signal) => {
       const sent = kill(pid, signal);
       if (signal === "SIGSTOP" && fs.existsSync("${armed}")) {
         fs.rmSync("${armed}");
         kill(process.pid, "SIGKILL");
       }
       return sent;
     };`,
  );
  const { bash, wait } = agent(wakeful);
  const { id, pid } = await bash("sleep 600 & echo $!; wait", { background: true });
  const [child] = pidsIn((await wait(id, { until: "\\d" })).output);
  await wakeful.kill("keeper");

  const { terminated } = await wait(id);
  expect([wakeful.read(armed), [pid, child].filter(isAlive)]).toEqual([undefined, []]);
  expect(terminated).toContain("stopped 2 surviving processes");
});
