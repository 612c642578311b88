import fc from "fast-check";
import { expect, test } from "vitest";
import { Bursts, intoMessages } from "#src/domain/notifications/bursts.ts";
import { chatPayload, formatAt } from "#src/domain/notifications/chat.ts";
import { maskedMessage, maskOf, wordApproval, wordPrompt } from "#src/domain/notifications/wording.ts";
import { approvalNeed, promptNeed } from "#src/domain/overview/needs.ts";
import { judgedProject } from "../tools/project.ts";

const SECRET = "s3cr3t-Value-9f8e7d";
const mask = maskOf([SECRET]);

function worded(tool, input, more = {}, mayAllow = true) {
  const approval = { id: "a1", tool, input, reason: "it runs it", rules: ["bash(x)"], guarded: false, ...more };
  return wordApproval(approvalNeed(approval, "fixer"), approval, "shop", mask, mayAllow);
}
const labelsOf = ({ actions }) => actions.map(({ label }) => label);

test("Allow is for this call alone, and only by choice", () => {
  expect(labelsOf(worded("bash", { command: "npm test\necho 完成" }))).toEqual(["Allow", "Deny"]);
  expect(labelsOf(worded("bash", { command: "npm test" }, {}, false))).toEqual(["Deny"]);
});

test.each([
  ["a long command", "bash", { command: `echo ${"x".repeat(500)}` }],
  ["many lines", "bash", { command: `ls${"\n".repeat(20)}rm x` }],
  ["reordered text", "bash", { command: "echo \u202E x" }],
  ["hidden text", "bash", { command: "echo \u200B\r x" }],
  ["a known secret", "bash", { command: `login ${SECRET}` }],
  ["a spelled secret", "bash", { command: "API_TOKEN=hunter2-Zq81 make" }],
  ["leaving the sandbox", "bash", { command: "ls", unconfined: true }],
  ["a diff", "write", { path: "a.txt", content: "hunter2" }],
  ["typed text", "shell_write", { id: "c1", text: "hunter2\n" }, { reason: "it runs `hunter2`" }],
  ["a guarded place", "bash", { command: "ls" }, { guarded: true }],
  ["a call that 0.1.0 asked about", "bash", { command: "ls" }, { guarded: undefined }],
])("%s gets no Allow, and is told why", (_, tool, input, more = {}) => {
  const message = worded(tool, input, more);
  expect(labelsOf(message)).toEqual(["Deny"]);
  expect(message.body).toMatch(/No Allow button, since .*wakeful permissions allow a1$/);
  expect(message.body).not.toMatch(/s3cr3t|hunter2/);
});

const { verdict } = judgedProject();

test.each([
  [{ command: "npm test" }, true],
  [{ command: "gh auth token" }, false],
  [{ command: "echo > .env" }, false],
  [{ command: "python train.py data/a.csv > log.txt", on: "gpu" }, true],
  [{ command: "echo key >> ~/.ssh/authorized_keys", on: "gpu" }, false],
  [{ command: "cat .env", on: "gpu" }, false],
  [{ command: "gh auth token", on: "gpu" }, false],
  [{ command: 'eval "$(cat next)"', on: "gpu" }, false],
  [{ command: "make", sbatch: ["--output=.bashrc"], on: "gpu" }, false],
])("%j, as it is judged, gets Allow: %s", (input, isOffered) => {
  const { reason, guarded = false } = verdict("bash", input);
  expect(labelsOf(worded("bash", input, { reason, guarded })).includes("Allow")).toBe(isOffered);
});

test("a title that comes cut in a password keeps none of it", () => {
  const { title } = maskedMessage("shop", "Migrate postgres://app:hunter2Zq8… wants to use bash", "", mask);
  expect(title).toBe("shop: Migrate … wants to use bash");
});

test("no part of a secret is left where text is cut, or in a prompt", () => {
  fc.assert(
    fc.property(fc.integer({ min: 0, max: 900 }), (length) => {
      const text = "x".repeat(length) + SECRET;
      expect(JSON.stringify(maskedMessage("shop", text, text, mask))).not.toContain("s3c");
    }),
  );
  const command = { id: "c1", command: "deploy", prompt: "Use key ghp_a1b2c3d4e5f6g7h8i9j0? [y/N]" };
  expect(wordPrompt(promptNeed({ command }, ""), command, "shop", mask).body).toContain("Use key [redacted]? [y/N]");
});

test("in each chat, text can mention nobody, link nothing and leave no code block", () => {
  const parts = ["<!channel>", "<@U1>", "<http://a|b>", "<", ">", "@all", "@everyone", "`", "```", "\n", "&", "[a](b)"];
  fc.assert(
    fc.property(fc.array(fc.constantFrom(...parts)), (pieces) => {
      const message = { title: pieces.join(""), body: pieces.join("") };
      const [slack, discord, mattermost] = ["slack", "discord", "mattermost"].map((to) => chatPayload(to, message));
      expect(slack.text).not.toMatch(/[<>]|&(?!amp;|lt;|gt;)/);
      expect(discord.allowed_mentions).toEqual({ parse: [] });
      for (const text of [discord.content, mattermost.text])
        expect(text.split("```")).toEqual(["", expect.any(String), ""]);
      expect(mattermost.text).not.toMatch(/<.*>|@all|@everyone/s);
    }),
  );
  const addresses = ["hooks.slack.com/services/T", "discord.com/api/webhooks/1/t", "chat.example/hooks/x"];
  expect(addresses.map((at) => formatAt(new URL(`https://${at}`)))).toEqual(["slack", "discord", "mattermost"]);
});

test("however things arrive, each leaves once, and an urgent one within 8 s", () => {
  const arrivals = fc.array(fc.array(fc.boolean(), { maxLength: 6 }), { maxLength: 200, size: "max" });
  fc.assert(
    fc.property(arrivals, (seconds) => {
      const bursts = new Bursts();
      const sent = [];
      let due = [];
      for (let second = 0; second < 900; second++) {
        const news = seconds[second] ?? [];
        due.push(...news.map((is_urgent, n) => ({ key: `${second}.${n}`, second, is_urgent, actions: [{}] })));
        if (!bursts.isReady(due, second * 1000)) continue;
        const messages = intoMessages(due);
        expect(messages.length).toBeLessThanOrEqual(4);
        expect(due.filter((one) => one.is_urgent && second - one.second > 8)).toEqual([]);
        sent.push(...messages.flat().map(({ key }) => key));
        bursts.noteSent(second * 1000);
        due = [];
      }
      expect([sent.length, new Set(sent).size]).toEqual([seconds.flat().length, seconds.flat().length]);
    }),
    { numRuns: 30 },
  );
});
