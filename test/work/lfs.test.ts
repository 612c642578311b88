// Git LFS, with the real program and a remote on disk.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { findProgram } from "#src/lib/programs.ts";
import { commit, git, makeRepo } from "../support/git.js";
import { agentScratch } from "../support/sessions.ts";
import { agent, call, exec, fileOn, inTurn, report, settle, writeHome } from "../support/work.js";

test.skipIf(!findProgram("git-lfs"))(
  "a worktree has the content, and an agent's goes in as pointers and is merged",
  async () => {
    const line = "cat old.bin && echo committed > old.bin && git commit -qam Change && echo left > new.bin";
    const script = (request) => inTurn(request, [call("bash", { command: line }), report()]);
    const { wakeful, model } = await agentScratch(script, { permissions: "" });
    const repo = makeRepo(
      wakeful.project,
      { ".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n" },
      { origin: true },
    );
    git(repo, "remote", "set-url", "origin", `file://${repo}.git`);
    git(repo, "lfs", "install", "--local");
    commit(repo, { "old.bin": "content\n" });
    git(repo, "push", "--quiet");
    // So it has to be fetched.
    rmSync(join(repo, ".git/lfs"), { recursive: true });
    git(repo, "config", "user.name", "A");
    git(repo, "config", "user.email", "a@example.com");
    const entry = { path: repo, setup_command: "", test_command: "", allow: ["bash(echo *)"] };
    writeHome(wakeful, "repos.yaml", { repos: [entry] });

    const { id, status } = await settle(wakeful, await fileOn(wakeful, [exec("n", agent("t"))]));
    expect([status, model.requests[1].results[0].text.trim()]).toEqual([
      "completed",
      expect.stringMatching(/exited 0\]\ncontent$/),
    ]);
    expect((await wakeful.json(["item", "merge", id, "--squash"])).kept_in).toBeUndefined();
    expect(git(repo, "diff", "--name-only", "main^", "main")).toBe("new.bin\nold.bin");
    expect(git(repo, "show", "main:new.bin", "main:old.bin").match(/^oid sha256:/gm)).toHaveLength(2);
    expect([wakeful.read("new.bin"), wakeful.read("old.bin"), git(repo, "status", "--short")]).toEqual([
      "left\n",
      "committed\n",
      "",
    ]);
  },
);
