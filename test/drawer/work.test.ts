import { rmSync } from "node:fs";
import { expect, test } from "vitest";
import { sharedAgentScratch } from "../support/sessions.ts";
import {
  agent,
  connectProject,
  exec,
  fileOn,
  gate,
  inTurn,
  reach,
  report,
  settle,
  shell,
  titleOf,
  writeDocument,
} from "../support/work.js";
import { atDocumentGate, HOSTILE, inBrowser, press, shows } from "./support.ts";

const onShared = sharedAgentScratch();

inBrowser("work items on the page", (open) => {
  test("a comment on a range of the diff holds the gate until it is resolved, and then it is approved", async () => {
    const { wakeful } = await onShared();
    connectProject(wakeful, { "a.txt": "one\ntwo\n", "new.txt": `one\n${HOSTILE}\nthree\n` });
    const build = exec("build", shell("edit", "cp new.txt a.txt"));
    const id = await fileOn(wakeful, [build, gate("review")], { title: "Count to three" });
    await settle(wakeful, id);
    const page = await open(wakeful, "items", { viewport: { width: 390, height: 800 }, hasTouch: true });
    await page.getByRole("region", { name: "Needs you" }).getByText("Count to three").click();
    await shows(page.locator(".code.added"), HOSTILE);

    await press(page, "Comment on new line 2");
    await page.getByLabel("Comment on new line 3").click({ modifiers: ["Shift"] });
    await page.getByRole("textbox", { name: "Comment" }).fill("Two went missing");
    await press(page, "must fix");
    await press(page, "Add draft");
    await shows(page.getByRole("article", { name: "Thread" }), "a.txt:2-3");
    expect(await wakeful.call("list_threads", { work_item_id: id })).toMatchObject([
      { file_path: "a.txt", start_line: 2, end_line: 3, label: "must_fix", comments: [{ body: "Two went missing" }] },
    ]);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(390);

    await press(page, "Approve");
    await shows(page.getByRole("alert"), "must fix");
    await press(page, "Request changes");
    await reach(wakeful, id, ({ counts }) => counts.rejections.review > 0);
    await settle(wakeful, id);
    await press(page, "Changes");
    await press(page, "Resolve");
    await shows(page, "Reopen");
    await press(page, "Approve");
    await shows(page.locator(".headline"), "completed");
  });

  test("a gate's document is rendered, rejected with a note, and approved only as it was shown", async () => {
    const script = (request) => {
      const write = writeDocument(
        request,
        `# Plan\n\n- **${request.messages.some(({ text }) => text.includes("be brief")) ? "short" : "long"}**\n`,
      );
      const read = { calls: [{ name: "read", input: { path: write.calls[0].input.path } }] };
      return [read, write, report()][request.round % 3];
    };
    const { wakeful } = await onShared(script);
    connectProject(wakeful);
    const id = await fileOn(wakeful, [
      exec("spec", agent("write", { produces: "spec" })),
      gate("sign", { artifact: "spec" }),
    ]);
    const page = await open(wakeful, `items/${id}`);
    await shows(page.locator(".document li strong"), "long");
    await press(page, "Reject");
    await page.getByLabel("What should change").fill("be brief");
    await press(page, "Reject");
    await shows(page.locator(".document li strong"), "short");

    const { worktree_path, gate_artifact } = await settle(wakeful, id);
    wakeful.write(`${worktree_path}/${gate_artifact}`, "# Something else\n");
    await press(page, "Approve");
    await shows(page.getByRole("alert"), /has changed since you read it$/);
    await shows(page.locator(".document h1"), "Something else");
    await press(page, "Approve");
    await reach(wakeful, id, "completed");
  });

  test("an approval from the overview first shows the document, and holds only for that", async () => {
    const { wakeful, id, file } = await atDocumentGate(onShared, "# First\n");
    const page = await open(wakeful);
    await press(page, "Approve");
    await shows(page.locator(".need .document h1"), "First");
    wakeful.write(file, "# Second\n");
    await press(page, "Approve");
    await shows(page.getByRole("alert"), /has changed since you read it$/);
    await press(page, "Approve");
    await shows(page.locator(".need .document h1"), "Second");
    expect((await settle(wakeful, id)).pending_gate).toBe("sign");
    await page.getByRole("button", { name: "Approve", disabled: false }).press("y");
    await reach(wakeful, id, "completed");
  });

  test("a gate whose optional document is missing is still approved from the overview", async () => {
    const { wakeful, id, file } = await atDocumentGate(onShared, "# Gone\n");
    rmSync(file);
    const page = await open(wakeful);
    await press(page, "Approve");
    await shows(page, "Cancel");
    await press(page, "Approve");
    await reach(wakeful, id, "completed");
  });

  test("a question is answered, a budget raised and a failed node skipped, each on its card", async () => {
    const dear = { calls: [{ name: "glob", input: { pattern: "*" } }], usage: { input: 100_000, output: 0 } };
    const replies = {
      Asker: [report({ status: "needs_context", question: "Which port?" }), report()],
      Spender: [dear, report()],
    };
    const { wakeful, model } = await onShared((request) => inTurn(request, replies[titleOf(request)]), {
      contextWindow: 1e8,
    });
    connectProject(wakeful);
    const thinking = [exec("n", agent("t"))];
    const asker = await fileOn(wakeful, thinking, { title: "Asker" });
    const spender = await fileOn(wakeful, thinking, { title: "Spender", budget_usd: 0.01 });
    const failer = await fileOn(wakeful, [exec("n", shell("t", "false"))], { title: "Failer" });
    for (const id of [asker, spender, failer]) await settle(wakeful, id);
    const page = await open(wakeful);
    const answer = async (name, label, typed?) => {
      const card = page.getByRole("article", { name });
      await press(card, label);
      await (typed ? card.getByRole("textbox").fill(typed) : shows(card, "This cannot be undone."));
      await press(card, label);
      await card.waitFor({ state: "detached" });
    };

    await shows(page, "Which port?");
    await answer("Asker", "Answer", "Port 8080");
    await reach(wakeful, asker, "completed");
    expect(model.requests.some(({ text }) => text.includes("Port 8080"))).toBe(true);
    await answer("Spender", "Raise budget", "7.5");
    expect((await reach(wakeful, spender, "completed")).budget_usd).toBe(7.5);
    await answer("Failer", "Skip");
    expect((await reach(wakeful, failer, "completed")).finished).toEqual({ n: "skipped" });
  });
});
