// The limits of docs/limits.md on commands and on the daemon's doors.
import { join } from "node:path";
import { expect, test } from "vitest";
import { agent, GATE } from "../shell/support.ts";
import { scratch, sharedScratch, until } from "../support/wakeful.ts";

const wakeful = sharedScratch();

test("input that is not read is refused", async () => {
  const { call } = agent(wakeful);
  const { id } = await call("shell_spawn", { command: GATE });
  const write = () => call("command_input", { id, data: btoa("x".repeat(5 * 2 ** 20)) });
  await write();
  await write();
  await expect(write()).rejects.toThrow("429");
});

test("a pattern that never ends is refused", async () => {
  const { bash, wait } = agent(wakeful);
  const { id } = await bash(`echo ${"a".repeat(60)}b; ${GATE}`, { background: true });
  await expect(wait(id, { until: "(a+)+c" })).rejects.toThrow("408");
});

test("the overview lists 25 running things of a kind and 12 finished ones, and counts the rest", async () => {
  const own = scratch();
  const start = (command) => own.call("command_start", { command, notify_on_exit: true });
  await Promise.all(Array.from({ length: 40 }, (_, n) => start(n < 26 ? ["sleep", "600"] : ["true"])));
  const sizes = ({ running, finished }) => [running.rows.length, running.total, finished.length];
  await expect.poll(async () => sizes(await own.call("overview"))).toEqual([25, 26, 12]);
});

test("a host takes 100 notices at a time, or as many as fit", async () => {
  const host = wakeful.connect({ hostId: "busy", door: "mcp" });
  const starts = Array.from({ length: 102 }, () => host.call("bash", { command: "true", background: true }));
  const ids = new Set((await Promise.all(starts)).map(({ id }) => id));
  const isOurs = ({ payload }) => ids.has(payload.command_id);
  await until(async () => (await wakeful.events("shell.exited")).filter(isOurs).length === ids.size);
  const sizeOf = async (max_chars) => {
    const { notices, more } = await host.call("host_claim", { max_chars });
    return `${notices.length} ${more}`;
  };
  expect([await sizeOf(1), await sizeOf(1e6)]).toEqual(["1 true", "100 true"]);
});

test("a client has 10,000 calls open at most", async () => {
  const client = wakeful.connect();
  const input = { after: (await wakeful.events()).at(-1).seq, types: ["webhook:never"], wait: true };
  const waits = Array.from({ length: 10_001 }, () => client.call("follow_events", input));
  await expect(Promise.all(waits)).rejects.toThrow("429: one client may have");
  client.close();
});

test("a request over HTTP holds 32 MiB", async () => {
  const { url } = await wakeful.call("daemon_status");
  const headers = { authorization: `Bearer ${wakeful.read(join(wakeful.home, "http-token")).trim()}` };
  const response = await fetch(`${url}/api/ask`, { method: "POST", headers, body: Buffer.alloc(32 * 2 ** 20 + 1) });
  expect(response.status).toBe(413);
});
