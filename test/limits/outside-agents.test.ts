// The limits of docs/limits.md on outside agents.
import { expect, test } from "vitest";
import { withAgents } from "../harnesses/support.ts";
import { isAlive, until } from "../support/wakeful.ts";
import { settle } from "../support/work.js";

const FLOOD = `head -c ${65 * 2 ** 20} /dev/zero | tr '\\0' x; exec sleep 600`;
const { wakeful, start, pause, inHome } = withAgents({ harnesses: { flood: { command: ["sh", "-c", FLOOD] } } });

test.each(["claude", "flood"])("a message without end fails the launch of %s", async (harness) => {
  wakeful.program("claude", FLOOD);
  expect(await settle(wakeful, await start(harness, []))).toMatchObject({
    status: "needs_human",
    stop_reason: expect.stringContaining(String(64 * 2 ** 20)),
  });
});

test("an agent that does not stop after a pause is killed", async () => {
  wakeful.program("claude", "trap '' INT; echo $$ > ~/pid; exec sleep 600");
  const id = await start("claude", []);
  const pid = await until(() => Number(wakeful.read(inHome("pid"))));
  expect((await pause(id)).status).toBe("paused");
  await until(() => !isAlive(pid));
});
