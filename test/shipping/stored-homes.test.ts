import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { compressSync } from "lz4-napi";
import { expect, test } from "vitest";
import { scriptedModel } from "../support/model/vitest.ts";
import { count, userText } from "../support/sessions.ts";
import { ROOT, scratch } from "../support/wakeful.ts";

const HOMES = join(ROOT, "test/fixtures/homes");
/** However old the fixture gets, retention must not be what empties it. */
const KEEP_ALL = "[events]\nretention_days = 1e6\n[shell]\nkeep_output_days = 1e6";

test.each(readdirSync(HOMES))("the home in %s opens whole, and its sessions carry on", async (archive) => {
  const model = await scriptedModel(() => "Carried on.");
  const wakeful = scratch();
  execFileSync("tar", ["-xzf", join(HOMES, archive), "--no-same-owner", "-C", wakeful.home]);
  wakeful.configure(`${model.config()}\n${KEEP_ALL}`);
  // Its sessions still have the address of the model that they were made with.
  for (const name of readdirSync(join(wakeful.home, "sessions"))) {
    const path = join(wakeful.home, "sessions", name);
    writeFileSync(path, readFileSync(path, "utf8").replace(/http:\/\/127\.0\.0\.1:\d+/g, model.url));
  }

  expect(await wakeful.call("session_wait", { session: "sleep" })).toMatchObject({
    status: "idle",
    last_text: "Carried on.",
  });
  expect(count(userText(model.requests[0]), "LOST")).toBe(1);
  expect(await wakeful.call("session_show", { session: "finish" })).toMatchObject({
    last_text: "The answer to finish.",
  });
  const [approval] = await wakeful.call("permissions_list");
  expect(approval.input.command).toBe("touch x");
  await wakeful.call("permissions_deny", { id: approval.id });
  expect((await wakeful.call("session_wait", { session: "request" })).last_text).toBe("Carried on.");

  const { id } = (await wakeful.call("shell_list", { all: true })).find(({ command }) => command.startsWith("seq"));
  expect(await wakeful.call("shell_read", { id, grep: "^15000$" })).toMatchObject({
    exit_code: 3,
    output: expect.stringContaining("15000"),
  });
  await wakeful.call("fire_triggers", { name: "stored", blocks: [compressSync("new")] });
  const stored = await wakeful.events("webhook:stored");
  expect(stored.map(({ payload }) => payload.data.text)).toEqual(["één", "二", "new"]);
  const [item] = await wakeful.call("list_work_items");
  expect(item).toMatchObject({ title: "Stored item", status: "needs_human", pending_gate: "look" });
  expect(await wakeful.call("list_threads", { work_item_id: item.id })).toMatchObject([
    { comments: [{ body: "Stored comment" }] },
  ]);
});
