import { execFileSync } from "node:child_process";
import { cpSync, readdirSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { awaitThere, describeSite, GPU } from "./setup.ts";

describeSite("copying the project", { config: `${GPU}sync = true\ncwd = "~/my app"\n` }, (world) => {
  const { wakeful, ended } = world;
  const bash = (command, more = {}) => wakeful.call("bash", { command, on: "gpu", ...more });
  const output = async (command) => (await bash(command)).output;

  test("it leaves out what git ignores, with or without a repository, and whatever a login prints", async () => {
    world.site.write(".bashrc", "echo Welcome\n");
    wakeful.write(".gitignore", "*.log\n");
    wakeful.write("a.log", "");
    wakeful.write("src/it's é.sh", "echo one\n", 0o755);
    symlinkSync("src", join(wakeful.project, "link"));
    const listing = "./.gitignore\n./link\n./src/it's é.sh\n";
    expect(await output("find . ! -type d | sort")).toBe(listing);
    execFileSync("git", ["init", "-q"], { cwd: wakeful.project });
    expect(await output("find . ! -type d | sort; link/*.sh")).toBe(`${listing}one\n`);
    const inside = await wakeful.cli(["run", "--on", "gpu", "pwd"], { cwd: join(wakeful.project, "src") });
    expect(inside.stdout).toBe(`${world.site.home}/my app/src\n`);
  });

  test("changes and deletions arrive, and an unchanged project needs no further connection", async () => {
    wakeful.write("old/gone", "");
    wakeful.write("code", "v1");
    expect(await output("cat code; ls old")).toBe("v1gone\n");
    wakeful.write("code", "v2");
    rmSync(join(wakeful.project, "old"), { recursive: true });
    expect(await output("cat code; [ -e old ] || echo .; rm code")).toBe("v2.\n");
    expect(await output("cat code")).toBe("v2");
    const { connections } = world.site;
    await bash("true");
    expect(world.site.connections).toBe(connections);
  });

  test("what a job wrote is never overwritten or deleted, and can be pulled", async () => {
    wakeful.write("lock", "mine");
    wakeful.write("dropped", "mine");
    await bash("echo job >lock; echo job >dropped; mkdir out; echo result >out/r");
    wakeful.write("lock", "mine again");
    wakeful.write("out/r", "stale");
    rmSync(join(wakeful.project, "dropped"));
    expect(await bash("cat lock dropped out/r")).toMatchObject({
      output: "job\njob\nresult\n",
      note: expect.stringMatching(/did not send 2 files .*lock, out\/r/),
    });
    const { files, backups } = await wakeful.json(["machine", "pull", "gpu", "out/", "lock"]);
    expect([files.length, wakeful.read("out/r"), wakeful.read(`${backups[0]}/lock`)]).toEqual([
      2,
      "result\n",
      "mine again",
    ]);
    expect((await bash("true")).note).toBeUndefined();
    wakeful.write("lock", "newer");
    expect(await output("cat lock")).toBe("newer");
    expect((await wakeful.cli(["machine", "pull", "gpu", "nothing"])).stderr).toMatch(/404: there is no .*nothing/);
  });

  test("a queued command runs the tree as it was queued, also when it is tried again", async () => {
    await wakeful.call("queue_set", { group: "later", parallel: 1, paused: true });
    wakeful.write("code", "queued");
    const { id } = await bash("cat code; [ -e ~/failed ] || ! touch ~/failed", { group: "later", retries: 1 });
    wakeful.write("code", "edited");
    expect(await output("cat code")).toBe("edited");
    await wakeful.call("queue_set", { group: "later", paused: false });
    const last = await ended(id);
    expect(last).toMatchObject({ exit_code: 0, attempt: 2, machine: "gpu", output: "queued" });
    const again = await wakeful.call("shell_rerun", { id: last.id });
    expect(await ended(again.id)).toMatchObject({ machine: "gpu", output: "edited" });
  });

  test("a job keeps the tree that it was given, and later ones share its results", async () => {
    wakeful.write("code", "first");
    wakeful.write("removed", "");
    const first = await bash(`echo early >early.log; ${awaitThere("go1")}; cat code; ls removed`, { background: true });
    await expect.poll(() => world.site.read("my app/early.log")).toBe("early\n");
    wakeful.write("code", "second");
    rmSync(join(wakeful.project, "removed"));
    const command = `mkdir new; echo 2 >new/r; ${awaitThere("go2")}; cat code early.log; [ ! -e removed ]`;
    const second = await bash(command, { background: true });
    wakeful.write("code", "third");
    expect(await output("cat code")).toBe("third");
    await wakeful.call("machine_pull", { name: "gpu", paths: ["new"] });
    expect(wakeful.read("new/r")).toBe("2\n");

    world.site.write("go1", "");
    world.site.write("go2", "");
    expect((await ended(first.id)).output).toBe("firstremoved\n");
    expect(await ended(second.id)).toMatchObject({ exit_code: 0, output: "secondearly\n" });
    expect(world.site.read("my app/new/r")).toBe("2\n");
    await expect.poll(() => readdirSync(join(world.site.home, "my app.wakeful"))).toEqual(["replaced"]);
    expect(await output("cat code")).toBe("third");
  });

  const pull = (...paths) => wakeful.call("machine_pull", { name: "gpu", paths });
  const drop = (path) => rmSync(join(wakeful.project, path), { recursive: true });

  test("a result that was pulled outlives whatever becomes of its copy here", async () => {
    await bash("mkdir won; for name in ignored deleted spoiled $'two\\nlines'; do echo result >\"won/$name\"; done");
    expect((await pull("won")).files).toHaveLength(4);
    await bash("true");
    wakeful.write(".gitignore", "*.log\nignored\n");
    drop("won/deleted");
    wakeful.write("won/spoiled", "trial\n");
    wakeful.write("won/two\nlines", "edited\n");
    expect(await output("cat won/*")).toBe("result\nresult\ntrial\nedited\n");
    expect(world.site.read("my app.wakeful/replaced/won/spoiled")).toBe("result\n");
  });

  test("a credential file stays here unless git tracks it, which is said once", async () => {
    wakeful.write(".env", "DB_PASSWORD=k7Qx93mZp41vLr\n");
    wakeful.write("keys/id_rsa", "");
    wakeful.write("keys/.npmrc", "//registry.example/:_authToken=Zp41vLrk7Qx93mZp41vLr\n");
    wakeful.write("keys/.env.example", "");
    expect(await bash("[ ! -e .env ] && ls -A keys")).toMatchObject({
      output: ".env.example\n",
      note: expect.stringContaining("(.env, keys/.npmrc, keys/id_rsa)"),
    });
    execFileSync("git", ["add", ".env"], { cwd: wakeful.project });
    const tracked = await bash("ls .env");
    expect([tracked.output, tracked.note]).toEqual([".env\n", undefined]);
  });

  test("the values of a .env are masked there as they are here, also by the next daemon", async () => {
    const { output } = await world.agent().call("bash", { command: "grep -rh DB_PASS .", on: "gpu" });
    expect(output).toMatch(/^DB_PASSWORD=\[redacted\]/);
    const agent = world.agent("restarted");
    const command = `${awaitThere("back")}; grep -rh DB_PASS .`;
    const { id } = await agent.call("bash", { command, on: "gpu", background: true });
    await wakeful.kill("daemon");
    world.site.write("back", "");
    await ended(id);
    expect((await agent.call("shell_read", { id })).output).toMatch(/^DB_PASSWORD=\[redacted\]/);
  });

  test("a command that is refused after its sync holds no tree", async () => {
    await expect(bash("true", { after: ["nothing"] })).rejects.toThrow(/404/);
    wakeful.write("code", "fourth");
    expect(await output("pwd")).toBe(`${world.site.home}/my app\n`);
  });

  test("a result that is deleted while a side tree links to it stays deleted", async () => {
    await bash("touch rotated.log");
    const first = await bash(`${awaitThere("go4")}; rm rotated.log`, { background: true });
    wakeful.write("code", "fifth");
    await bash("[ -L rotated.log ] && touch ~/go4 && while [ -e rotated.log ]; do sleep 0.1; done");
    await ended(first.id);
    expect(readdirSync(join(world.site.home, "my app"))).not.toContain("rotated.log");
  });

  test("from inside a folder of results, `..` is the job's own tree, and what it writes there is returned", async () => {
    wakeful.write("code", "old ");
    wakeful.write("steps.sh", "(cd 'by script' && cat ../code)\n");
    await bash(`mkdir -p build/deep 'by script' named deps logs; echo 'all:;@cat ../../code' >build/deep/Makefile
      ln -s ../code deps/own; echo outside >~/outside; ln -s ../../outside deps/far; touch build/{replaced,gone}`);
    const first = await bash(`${awaitThere("go5")}; rm build/gone; echo first >build/both`, { background: true });
    wakeful.write("code", "new ");
    const second = await bash(`make -sC b*/deep; sh steps.sh; cat deps/{own,far}
      (cd named && cat ../code); touch logs/live; rm build/replaced; echo second | tee build/{replaced,both} >/dev/null
      ls ~/my\\ app/logs; touch ~/go5; until [ -s ~/my\\ app/build/both ]; do sleep 0.1; done`);
    expect(second.output).toBe("new new new outside\nnew live\n");
    await ended(first.id);
    await expect.poll(() => readdirSync(join(world.site.home, "my app.wakeful"))).toEqual(["replaced"]);
    expect(await output("grep -r '' build --exclude=Makefile | sort; ls build/gone 2>&-; readlink deps/*")).toBe(
      "build/both.~1~:first\nbuild/both:second\nbuild/replaced:second\n../../outside\n../code\n",
    );
  });

  test("an edit is newer than a build that ended after it was made", async () => {
    wakeful.write("code", "edited during the build");
    await world.site.run("touch 'my app/built'; sleep 0.02");
    expect((await bash("[ code -nt built ]")).exit_code).toBe(0);
  });

  test("another home's job keeps its tree too, and a build that names that tree is pointed out", async () => {
    const other = world.another({ config: `${GPU}sync = true\ncwd = "~/my app"\n` });
    cpSync(wakeful.project, other.project, { recursive: true, verbatimSymlinks: true });
    await bash("pwd >build/CMakeCache.txt");
    const { id } = await bash(`${awaitThere("go6")}; cat code; rm build/CMakeCache.txt`, { background: true });
    other.write("code", "the other's");
    expect(await other.call("bash", { command: "cat code; touch ~/go6", on: "gpu" })).toMatchObject({
      output: "the other's",
      note: expect.stringContaining("build/CMakeCache.txt names that folder"),
    });
    expect((await ended(id)).output).toBe("edited during the build");
  });

  test("a file that is deleted while the project is sent holds nothing up", async () => {
    for (const name of ["fleeting", "lasting"]) wakeful.write(name, name);
    const rsync = wakeful.program("rsync", 'rm fleeting; exec /usr/bin/rsync "$@"');
    onTestFinished(() => rmSync(rsync));
    expect(await output("[ -e fleeting ] || cat lasting")).toBe("lasting");
  });

  test("a name that looks like a comment or an option is sent", async () => {
    for (const name of ["#a", ";b", "-c"]) wakeful.write(name, name);
    expect(await output("cat -- '#a' ';b' -c")).toBe("#a;b-c");
  });

  test("a folder may become a file, and a link a folder", async () => {
    wakeful.write("shape/inner", "");
    await bash("true");
    for (const path of ["shape", "link"]) drop(path);
    wakeful.write("shape", "file ");
    wakeful.write("link/it's é.sh", "own");
    const result = await bash("cat shape link/*");
    expect([result.output, result.note]).toEqual(["file own", undefined]);
  });

  test("a job's file stays where the project has a folder of that name", async () => {
    await bash("echo result >clash");
    wakeful.write("clash/inner", "");
    expect(await bash("cat clash; rm clash")).toMatchObject({
      output: "result\n",
      note: expect.stringMatching(/clash/),
    });
  });

  test("a pull undoes no edit, and follows a link that it is given", async () => {
    await bash("mkdir ~/disk; echo 1 >~/disk/a; echo 2 >~/b; ln -s ~/disk runs; ln -s ~/b best; echo 3 >plain");
    wakeful.write("code", "edited since");
    drop("shape");
    await pull(".", "runs/", "best");
    const read = ["code", "shape", "runs/a", "best", "plain"].map((path) => wakeful.read(path));
    expect(read).toEqual(["edited since", undefined, "1\n", "2\n", "3\n"]);
    await pull("../disk");
    expect(wakeful.read("disk/a")).toBe("1\n");
  });

  test("two projects of one name keep their files and results apart, and one that moves keeps its own", async () => {
    const both = world.another({ config: `${GPU}sync = true\n` });
    const at = (paper) => join(both.root, paper, "code");
    const run = async (paper, line) => (await both.cli(["run", "--on", "gpu", line], { cwd: at(paper) })).stdout;
    for (const paper of ["first", "second"]) {
      both.write(join(at(paper), "input"), paper);
      await run(paper, "cp input result");
    }
    await both.kill("daemon");
    renameSync(join(both.root, "first"), join(both.root, "moved"));
    expect([await run("second", "cat result"), await run("moved", "cat result")]).toEqual(["second", "first"]);
  });

  test("a pull takes a pattern, or a path in the project here", async () => {
    wakeful.write("out/sent.csv", "sent");
    await bash("cd out; echo 1 >'结果 1.csv'; echo 2 >'[x].log'; echo 3 >x.log; cd ..");
    wakeful.write("out/sent.csv", "edited since");
    const here = (name) => join(wakeful.project, "out", name);
    expect((await pull("out/*.csv", "out/[x].log")).files.sort()).toEqual([here("[x].log"), here("结果 1.csv")]);
    expect((await pull(here(""))).files).toEqual([here("x.log")]);
    expect(wakeful.read("out/sent.csv")).toBe("edited since");
    await expect(pull("out/*.pt")).rejects.toThrow(/there is no .*out\/\*.pt on gpu$/);
  });

  test("a pull brings a synced file that a job changed in a side tree, from a folder that an earlier job made", async () => {
    wakeful.write("table", "empty");
    await bash("mkdir new-build");
    const first = await bash(awaitThere("go3"), { background: true });
    wakeful.write("code", "later");
    await bash("printf filled >../table", { cwd: "new-build" });
    world.site.write("go3", "");
    await ended(first.id);
    const { backups } = await pull("table");
    expect([wakeful.read("table"), wakeful.read(`${backups[0]}/table`)]).toEqual(["filled", "empty"]);
  });

  test("a pull misses nothing in a side tree that is cleared while it looks", async () => {
    const { site } = world;
    const clearing = "[[ $* != *-cnewer* ]] || mv ~/cleared.wakeful/side.{files,ended}";
    site.write(".bash_profile", `find() { ${clearing}; command find "$@"; }; export -f find`);
    onTestFinished(() => site.write(".bash_profile", ""));
    await site.run(
      "mkdir -p cleared cleared.wakeful/side; cd cleared.wakeful; touch -d -1min side.files; echo x >side/late",
    );
    const other = world.another({ config: `${GPU}sync = true\ncwd = "cleared"\n` });
    await other.call("machine_pull", { name: "gpu", paths: ["late"] });
    expect([other.read("late"), site.read("cleared.wakeful/side.ended")]).toEqual(["x\n", ""]);
  });
});
