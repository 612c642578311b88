import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { assertSandboxAvailable } from "#src/domain/sandbox/confine.ts";
import { git } from "../support/git.js";
import { agent, call, exec, gate, inTurn, report, shell } from "../support/work.js";
import { refusalOf, workshop } from "./support.ts";

const { wakeful, file } = await workshop({
  repo: { setup_command: "touch $SCRATCH_ROOT/project/set-up-$WAKEFUL_WORK_ITEM_ID; true" },
});
const hasSandbox = (await refusalOf(assertSandboxAvailable())) === "accepted";

test("a worker cannot decide a gate or raise a cap, even with its environment cleared", async () => {
  const waiting = await file([gate("g")]);
  await waiting.settle();
  const bare = `env -i PATH=$PATH WAKEFUL_HOME=$WAKEFUL_HOME wakeful item`;
  const attempts = [
    `wakeful item approve ${waiting.id}`,
    `${bare} approve ${waiting.id}`,
    `${bare} raise-budget --usd 99`,
    `${bare} set-policy --policy budget_usd=99`,
    `${bare} skip`,
  ];
  const item = await file([exec("n", shell("t", `${attempts.join("; ")}; wakeful view show --json >&2`))]);
  const { sessions } = await item.settle();
  const { output } = await wakeful.call("shell_read", { id: sessions[1].command_ids[0] });
  expect(output.match(/^wakeful: \d+/gm)).toEqual(attempts.map(() => "wakeful: 403"));
  expect(output).toContain(`"id":"${item.id}"`);
  expect((await waiting.call("get_work_item")).pending_gate).toBe("g");
});

test.runIf(hasSandbox)("under sandbox, workers commit freely and reach nothing outside the worktree", async () => {
  const outside = join(wakeful.project, "escaped");
  const command = `touch ${outside}; cat ${wakeful.home}/repos.yaml; touch inside; git add inside; git -c user.name=A -c user.email=a@example.com commit -qm Inside`;
  const result = `touch ${outside}; echo '{"status":"done_with_concerns","concerns":"seen"}' > $WAKEFUL_RESULT_PATH`;
  const item = await file([exec("a", agent("t")), exec("b", shell("t", result)), gate("g")], {
    policy: { sandbox: true },
    script: (request) =>
      inTurn(request, [call("bash", { command }), call("write", { path: outside, content: "" }), report()]),
  });
  const { branch, concerns, stop_reason } = await item.settle();
  expect(concerns, stop_reason).toEqual(["seen"]);
  expect(existsSync(outside)).toBe(false);
  expect(wakeful.read(`set-up-${item.id}`)).toBeUndefined();
  expect(item.requests()[1].results[0].text).not.toContain("setup_command");
  expect(git(wakeful.project, "log", "-1", "--format=%s", branch)).toBe("Inside");

  expect(await refusalOf(item.call("set_work_item_policy", { policy: { sandbox: false } }))).toMatch(
    /^422: policy.sandbox/,
  );
  await item.call("set_work_item_policy", { clear: true });
  await item.call("retry_work_item", { path: "b" });
  await item.settle();
  expect(existsSync(outside)).toBe(false);
});
