import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { commit, makeRepo, writeFiles } from "../support/git.js";
import { sharedScratch } from "../support/wakeful.ts";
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
  writeDocument,
} from "../support/work.js";
import { withAgent } from "../work/support.ts";

const wakeful = sharedScratch();
connectProject(wakeful, {
  ".engineering/specs/login.md":
    "\uFEFF---\r\nsecret: frontmatter\r\n---\r\n# Token refresh\r\n\r\nThe café refreshes its tokens.\r\n",
  ".engineering/notes.md": `# Notes\n${"Filler words. ".repeat(10_000)}A token, once. Use c++ for the auth-flow.`,
  ".engineering/data.txt": "token",
  "README.md": "token",
});
writeFiles(wakeful.project, { ".engineering/untracked.md": "token" });

const search = async (q, more = {}, on = wakeful) => (await on.call("search", { q, ...more })).results;
const pathsFor = async (q, more?) => (await search(q, more)).map(({ path }) => path);

test("tracked documents are ranked, with matches bracketed", async () => {
  expect(await wakeful.json(["view", "search", "token"])).toEqual({
    query: "token",
    mode: "fts",
    results: [
      {
        id: expect.any(Number),
        repo: wakeful.project,
        kind: "spec",
        source_kind: "artifact",
        title: "Token refresh",
        path: ".engineering/specs/login.md",
        snippet: "# [Token] refresh The café refreshes its [tokens].",
        score: expect.any(Number),
        links: {},
      },
      expect.objectContaining({ kind: "document", snippet: expect.stringMatching(/^….* A \[token\], once/) }),
    ],
  });
  expect([await pathsFor("CAFE"), await pathsFor("frontmatter")]).toEqual([[".engineering/specs/login.md"], []]);
  expect(
    [await pathsFor("token", { limit: 0 }), await pathsFor("token", { limit: 1000 })].map(({ length }) => length),
  ).toEqual([1, 2]);
});

test("a query that does not parse is searched word by word, and none fails", async () => {
  for (const q of ["c++ auth-flow", '"once', "token NOT refresh"])
    expect(await pathsFor(q)).toEqual([".engineering/notes.md"]);
  await expect(search(" ")).rejects.toThrow("422: q: ");
  const piece = fc.constantFrom(
    "token",
    " ",
    '"',
    "(",
    ")",
    "*",
    ":",
    "-",
    "^",
    "AND",
    "NEAR",
    "\0",
    "\ud800",
    "{",
    "'",
    "title",
  );
  const query = fc
    .array(piece, { minLength: 1 })
    .map((pieces) => pieces.join(""))
    .filter((q) => q.trim() !== "");
  await fc.assert(fc.asyncProperty(query, async (q) => Array.isArray(await search(q))));
});

test("reindexing follows the repo, and disconnecting removes its entries", async () => {
  const path = makeRepo(join(wakeful.root, "other"), { ".engineering/a.md": "walrus", ".engineering/b.md": "walrus" });
  await wakeful.call("ensure_repo", { path });
  expect(await search("walrus")).toHaveLength(2);
  commit(path, { ".engineering/a.md": null, ".engineering/b.md": "penguin" });
  expect(await wakeful.json(["admin", "reindex"])).toEqual({ documents: 3, problems: [] });
  expect([await pathsFor("walrus"), await pathsFor("penguin")]).toEqual([[], [".engineering/b.md"]]);
  await wakeful.call("disconnect_repo", { repo: path });
  expect(await search("penguin")).toEqual([]);
});

test("an item's summaries, approved documents and finished files are found, once each, after a rebuild too", async () => {
  const { wakeful: own } = await withAgent((request) =>
    inTurn(request, [writeDocument(request, "# Otters\nThey float."), report({ summary: "Settled on kelp." })]),
  );
  const id = await fileOn(own, [
    exec("spec", agent("write", { produces: "spec" })),
    gate("agree", { artifact: "spec" }),
    exec("build", shell("x", "echo Urchins > .engineering/decision.md")),
  ]);
  await settle(own, id);
  expect(await search("otters", {}, own)).toEqual([]);
  await own.call("approve_gate", { work_item_id: id });
  await reach(own, id, "completed");
  await own.call("reindex");

  expect(await search("otters", {}, own)).toMatchObject([
    { kind: "spec", links: { work_item_id: id, node_id: "agree" } },
  ]);
  expect(await search("urchins", {}, own)).toMatchObject([{ title: "decision", links: { work_item_id: id } }]);
  expect(await search("kelp", {}, own)).toMatchObject([
    { source_kind: "session_summary", links: { work_item_id: id, node_id: "spec", session_id: expect.any(String) } },
  ]);
});
