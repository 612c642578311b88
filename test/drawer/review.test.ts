import { expect, test } from "vitest";
import { makeRepo } from "../support/git.js";
import { awaitFile } from "../support/sessions.ts";
import {
  agent,
  exec,
  fileOn,
  gate,
  inTurn,
  reach,
  report,
  settle,
  shell,
  titleOf,
  writeHome,
} from "../support/work.js";
import { atBothSizes, button, expectAccessible, hit, numbered, press, shows } from "./support.ts";

const QUESTION = `${"Consider this. ".repeat(90)}So which port?`;
const script = (request) =>
  inTurn(request, [
    titleOf(request).startsWith("Asker") ? report({ status: "needs_context", question: QUESTION }) : report(),
  ]);

atBothSizes("review", { script }, ({ wakeful, visit, size, onPhone, onDesk }) => {
  const threadsOf = (work_item_id) => wakeful.call("list_threads", { work_item_id });
  const comment = async (page, line, text) => {
    await press(page, `Comment on new line ${line}`);
    await page.getByRole("textbox", { name: "Comment" }).fill(text);
    await press(page, "Add draft");
    await shows(page.getByRole("article", { name: "Thread" }), text);
  };

  test("a comment is on the line that was seen, follows it, and is marked outdated when it goes", async () => {
    const go = `${wakeful.root}/go-${size}`;
    const id = await fileOn(wakeful, [exec("build", shell("edit", `cp a.ts b.ts; ${awaitFile(go)}`)), gate("review")]);
    const { worktree_path } = await reach(
      wakeful,
      id,
      (item) => item.worktree_path && wakeful.read(`${item.worktree_path}/b.ts`),
    );
    const page = await visit(`items/${id}`);
    await press(page, "Changes");
    await shows(page.locator(".code .hljs-keyword"), "const");
    wakeful.write(`${worktree_path}/b.ts`, `// one\n// two\n${numbered(40).replace("line9 ", "nine ")}`);
    await comment(page, 5, "About five");
    await comment(page, 9, "About nine");
    expect((await threadsOf(id)).map(({ quote }) => quote)).toEqual(["+const line5 = 1;", "+const line9 = 1;"]);

    await press(page, "Show the newest");
    const thread = (text) => page.getByRole("article", { name: "Thread" }).filter({ hasText: text });
    await shows(thread("About five"), "b.ts:7");
    await expect
      .poll(() => thread("About five").evaluate((it) => it.previousElementSibling.textContent))
      .toContain("line5 ");
    await shows(thread("About nine"), "outdated");
    await expectAccessible(page);

    await press(page, "Send comments");
    await button(thread("About five"), "Resolve").dblclick({ delay: 80 });
    await button(thread("About five"), "Reopen").and(page.locator('[aria-disabled="false"]')).waitFor();
    expect((await threadsOf(id))[0].state).toBe("resolved");
    await wakeful.call("cancel_work_item", { work_item_id: id, reason: "done" });
  });

  onPhone("typed text outlasts a longer range, a tab and a reload, and a decision sends the drafts", async () => {
    const id = await fileOn(wakeful, [exec("build", shell("edit", "head -5 a.ts >> b.ts")), gate("review")]);
    await settle(wakeful, id);
    const page = await visit(`items/${id}`);
    await press(page, "Comment on new line 2");
    await page.getByRole("textbox", { name: "Comment" }).fill("Half a thought");
    await press(page, "More lines");
    await press(page, "Comment on new line 4");
    await press(page, "Tasks");
    await page.reload();
    await page.getByRole("textbox", { name: "Comment" }).waitFor();
    await press(page, "Approve");
    await shows(page.getByRole("alert"), "not added yet");
    await press(page, "Add draft");
    await shows(page, "Your decision sends 1 draft comment.");
    await press(page, "Reject");
    await press(page, "Reject");
    await reach(wakeful, id, ({ gate_attempts }) => gate_attempts.review.length === 2);
    expect(await threadsOf(id)).toMatchObject([
      { start_line: 2, end_line: 4, draft: false, comments: [{ body: "Half a thought" }] },
    ]);

    await shows(page.locator(".change-summary"), "+10");
    await page.getByLabel("Compare with").selectOption("Since last review");
    await shows(page.locator(".change-summary"), "+5");
    await comment(page, 7, "Fine now");
    await shows(page, "Your decision sends 1 draft comment.");
    await press(page, "Approve");
    await shows(page.locator(".headline"), "completed");
    await shows(page.locator(".change-summary"), "+10");
    expect([await page.getByRole("alert").count(), (await threadsOf(id))[1].draft]).toEqual([0, false]);
  });

  onDesk("large files hide no others, and what changes after it was shown is not approved", async () => {
    const id = await fileOn(wakeful, [
      exec("build", shell("edit", "seq 3100 > big.txt; seq 200000 > lock.json; echo small > z.txt")),
      gate("review"),
    ]);
    const { worktree_path } = await settle(wakeful, id);
    await wakeful.call("add_review_comment", {
      work_item_id: id,
      file_path: "big.txt",
      start_line: 3050,
      body: "Far down",
    });
    const page = await visit(`items/${id}`);
    await shows(page.locator(".code"), "small");
    await shows(page.getByRole("article", { name: "Thread" }), "Far down");
    wakeful.write(`${worktree_path}/z.txt`, "sneaked\n");
    await press(page, "Approve");
    expect(await page.getByRole("alert").innerText()).toMatch(/since it was shown: z\.txt$/);
    await shows(page.locator(".code"), "sneaked");
    await hit(page.getByRole("button", { name: "lock.json" }));
    await shows(page, "197000 lines left");
    await wakeful.call("cancel_work_item", { work_item_id: id, reason: "done" });
  });

  onPhone("a card shows a whole question, and offers the ways out that it names and no others", async () => {
    const fixed = exec("n", shell("t", "false"), { skippable: false });
    const [asker, failer, limited] = await Promise.all([
      fileOn(wakeful, [exec("n", agent("t"))], { title: `Asker ${size}` }),
      fileOn(wakeful, [fixed], { title: `Failer ${size}` }),
      fileOn(wakeful, [exec("n", shell("t", "date +%N > b")), gate("sign")], {
        title: `Limited ${size}`,
      }),
    ]);
    await Promise.all([asker, failer].map((id) => settle(wakeful, id)));
    while ((await settle(wakeful, limited)).stop_kind === "gate")
      await wakeful.call("reject_gate", { work_item_id: limited, note: "no" });
    const page = await visit("overview");
    const card = (name) => page.getByRole("article", { name: `${name} ${size}` });
    await shows(card("Asker"), "So which port?");
    expect(await card("Failer").getByRole("button").allInnerTexts()).toEqual(["Retry", "Cancel item"]);
    expect(await card("Limited").innerText()).not.toMatch(/--|wakeful/);
    await press(card("Limited"), "Approve");
    await card("Limited").locator(".patch").waitFor();
    await press(card("Limited"), "Approve");
    await reach(wakeful, limited, "completed");
    await press(card("Failer"), "Cancel item");
    await press(card("Failer"), "Cancel item");
    await reach(wakeful, failer, "abandoned");
  });

  test("a secret in the change is masked, and the page says that it is being committed", async () => {
    const nodes = [exec("build", shell("edit", "echo API_TOKEN=$(echo 1a-detnalp | rev) > prod.env")), gate("review")];
    const { id } = await settle(wakeful, await fileOn(wakeful, nodes));
    const page = await visit(`items/${id}`);
    await shows(page.locator(".file"), "API_TOKEN=[redacted]");
    await shows(page.getByRole("alert"), 'commits a secret, in "prod.env"');
    expect(await page.content()).not.toContain("planted-a1");
    await wakeful.call("cancel_work_item", { work_item_id: id, reason: "Seen" });
  });

  onDesk("by keyboard alone, an item is filed in a new repository, commented on, approved and merged", async () => {
    const repo = `${wakeful.root}/repo-${size}`;
    makeRepo(repo);
    writeHome(wakeful, "chains/keys.yaml", {
      id: "keys",
      nodes: [exec("n", shell("t", "seq 3 > made")), gate("sign")],
    });
    const page = await visit("items");
    const { keyboard } = page;
    const tabTo = async (target) => {
      await target.waitFor();
      for (let presses = 0; !(await target.evaluate((it) => it === document.activeElement)); presses++) {
        expect(presses).toBeLessThan(60);
        await keyboard.press("Tab");
      }
    };
    const enterOn = async (name) => {
      await tabTo(button(page, name).and(page.locator(':not([aria-disabled="true"])')));
      await keyboard.press("Enter");
    };
    await page.getByRole("link", { name: "New work item" }).waitFor();
    await keyboard.press("c");
    await page.locator("option", { hasText: "keys" }).waitFor({ state: "attached" });
    await keyboard.type("Count");
    await tabTo(page.getByLabel("Repository", { exact: true }));
    await keyboard.insertText(repo);
    await tabTo(page.getByLabel("Chain"));
    await keyboard.type("keys");
    await keyboard.press("Control+Enter");
    await shows(page.getByRole("alert"), "Give its test command");
    await keyboard.press("Shift+Tab");
    await keyboard.type("true\n");

    await tabTo(button(page, "Comment on new line 1"));
    for (const key of ["ArrowDown", "Enter"]) await keyboard.press(key);
    await tabTo(page.getByRole("textbox", { name: "Comment" }));
    await keyboard.type("Good");
    await keyboard.press("Control+Enter");
    await shows(page.getByRole("article", { name: "Thread" }), "made:2");
    await shows(page, "Your decision sends");
    for (const name of ["Approve", "Merge into main", "Really merge into main?"]) await enterOn(name);
    await shows(page.locator(".facts"), "into main, as");
    expect([wakeful.read(`${repo}/made`), await page.getByRole("alert").count()]).toEqual(["1\n2\n3\n", 0]);
  });
});
