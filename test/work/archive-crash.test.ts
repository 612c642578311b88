import { readdirSync } from "node:fs";
import { dirname } from "node:path";
import { expect, test } from "vitest";
import { preload } from "../events/support.ts";
import { git } from "../support/git.js";
import { scratch } from "../support/wakeful.ts";
import { connectProject, exec, fileOn, settle, shell } from "../support/work.js";

test("archiving goes through although the daemon dies just as git has forgotten the worktree", async () => {
  const wakeful = scratch();
  const armed = `${wakeful.root}/armed`;
  preload(
    wakeful,
    `const fs = require("fs"), { rm } = fs.promises;
     fs.promises.rm = async (path, options) => {
       await rm(path, options);
       if (!path.includes(".git/worktrees/") || !fs.existsSync("${armed}")) return;
       fs.rmSync("${armed}");
       process.kill(process.pid, "SIGKILL");
     };`,
  );
  connectProject(wakeful);
  const work_item_id = await fileOn(wakeful, [exec("n", shell("s", "echo made > file"))]);
  const { branch, worktree_path } = await settle(wakeful, work_item_id);

  wakeful.write(armed, "");
  await wakeful.call("archive_work_item", { work_item_id, yes: true });
  expect([wakeful.read(armed), readdirSync(dirname(worktree_path))]).toEqual([undefined, []]);
  expect(git(wakeful.project, "show", `${branch}:file`)).toBe("made");
});
