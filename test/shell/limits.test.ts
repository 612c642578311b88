import { describe, expect, test, vi } from "vitest";
import { commands } from "#src/domain/commands/store/index.ts";
import { findStale } from "#src/domain/commands/store/prune.ts";
import { inbox } from "#src/domain/inbox/store/index.ts";
import { InputWatch } from "../../shell-host/keeper/input-watch.ts";
import { Database } from "../support/sqlite.js";
import { linuxTest, sharedScratch, until } from "../support/wakeful.ts";
import { agent, eventsAbout } from "./support.ts";

const MI = 1024 * 1024;
const wakeful = sharedScratch();

describe.concurrent("past its limit", () => {
  test("a command line or a time limit is refused, and a record is cut", async () => {
    const { bash, call } = agent(wakeful);
    await expect(bash("#".repeat(4 * MI + 1))).rejects.toThrow("422: command: may hold 4194304");
    await expect(call("shell_spawn", { command: "#".repeat(128 * 1024), pty: true })).rejects.toThrow(
      /422: command: .*pty/,
    );
    await expect(bash("true", { timeout_s: 24 * 86_400 })).rejects.toThrow("422: timeout_s");
    const { command, exit_code } = await bash("#".repeat(100_000), { timeout_s: 23 * 86_400 });
    expect([command.length, exit_code]).toEqual([2000, 0]);
  });

  test.for([false, true])("unread input is refused, with pty %s", async (pty) => {
    const { call } = agent(wakeful);
    const { id } = await call("shell_spawn", { command: "exec sleep 100", pty });
    const send = () => call("command_input", { id, data: btoa("1234567\n".repeat((5 * MI) / 8)) });
    await send().then(send);
    await expect(send()).rejects.toThrow("429");
    expect((await call("shell_kill", { id })).status).toBe("stopped");
  });

  test("a notice gives the end of the output", async () => {
    const { bash, nextNotices } = agent(wakeful);
    for (const [command, end] of [
      ["seq 1000", /:\n(\d+\n){38,39}1000$/],
      ["seq -f %0200g 30", /:\n(\d{200}\n){8}0+30$/],
    ]) {
      await bash(command, { background: true });
      expect((await nextNotices())[0].text).toMatch(end);
    }
  });

  test("a variable is not carried, and the next command works", async () => {
    const { bash } = agent(wakeful);
    const exported = (names, bytes) => bash(`printf -v v %${bytes}s; for n in ${names}; do export $n="$v"; done`);
    expect((await exported("ONE", 120_001)).note).toBe("ONE is too large to carry over");
    expect((await exported("A B C D E", 110_000)).note).toBe("E is too large to carry over");
    expect((await bash('printf %s "$ONE$D$E" | wc -c')).output).toBe("110000\n");
  });

  linuxTest("a prompt raises no further notice until there is input", async () => {
    const { call } = agent(wakeful);
    const command = "trap : USR1; for n in 1 2 3 4 5; do printf '\\nAsk %s: ' $n; head -c 1; done";
    const { id } = await call("shell_spawn", { command });
    for (const n of [1, 2, 3, 4, 5]) {
      await until(async () => (await call("shell_read", { id })).prompt === `Ask ${n}:`);
      await call("shell_kill", { id, signal: "USR1" });
    }
    expect(await eventsAbout(wakeful, "shell.notice", id)).toHaveLength(3);
  });
});

test("the oldest records are forgotten, but none whose command still runs", () => {
  const database = new Database(":memory:").exec([...inbox.migrations, ...commands.migrations].join(";"));
  const insert = database.prepare(
    "INSERT INTO commands (id, owner, project, record, live, ended_ms) VALUES (?, '', '', '{}', ?, 1)",
  );
  for (const id of "abcde") insert.run(id, Number(id === "b"));
  const limits = { before_ms: 0, max_bytes: 1, max_records: 2 };
  expect(findStale((text) => database.prepare(text), limits).forget).toEqual(["a", "c"]);
});

test.for([1000, 60_000, 3_600_000])(
  "a silent wait for input is noticed within 2 s, after %i ms of quiet",
  (quietMs) => {
    vi.useFakeTimers();
    let wait = null;
    const watch = new InputWatch(
      () => wait ?? undefined,
      () => {},
    );
    vi.advanceTimersByTime(quietMs);
    wait = { kind: "reading", total_bytes: 0 };
    vi.advanceTimersByTime(1500);
    watch.close();
    vi.useRealTimers();
    expect(watch.wait).toEqual(wait);
  },
);

test("a wait is not told before the prompt that was printed ahead of it has been read", async () => {
  const [told, prompt] = [[], Buffer.from("Sure? ")];
  let total_bytes = 0;
  const watch = new InputWatch(
    () => {
      if (total_bytes === 0) {
        process.nextTick(() => {
          total_bytes = prompt.length;
          watch.sawOutput(prompt);
        });
      }
      return { kind: "reading", total_bytes };
    },
    (wait) => told.push(wait),
  );
  await until(() => told.length > 0).finally(() => watch.close());
  expect(told).toEqual([{ kind: "reading", total_bytes: prompt.length }]);
});
