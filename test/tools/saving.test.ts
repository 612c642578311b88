import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { linkSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { makeRepo } from "../support/git.js";
import { until } from "../support/wakeful.ts";
import { sharedAgent } from "./agent.ts";

const { wakeful, run, script, project } = sharedAgent();
const OLD = "a long first line\nsecond\n";
const shorten = (path) => ["edit", { path, old_string: "a long first line", new_string: "first" }];

test("edits and their undo keep extended attributes and ACLs, and add none", async () => {
  const cwd = makeRepo(project(), { marked: OLD, plain: OLD });
  const sh = (line) => execFileSync("sh", ["-c", line], { cwd, encoding: "utf8" });
  sh("setfattr -n user.origin -v 0x00ff marked; setfattr -n user.empty marked; setfacl -m u:4242:r marked");
  sh("setfacl -d -m u:4343:rw .");
  const attributes = () => sh("getfattr -d -m - -e hex marked plain; stat -c %a marked plain");
  const before = attributes();
  expect(before).toMatch(/posix_acl_access.*user.empty.*user.origin=0x00ff/s);

  const { session } = await run(cwd, [[shorten("marked"), shorten("plain")]]);
  expect([sh("cat marked plain"), attributes()]).toEqual(["first\nsecond\n".repeat(2), before]);
  await wakeful.call("session_undo", { session: session.id });
  expect([sh("cat marked plain"), attributes()]).toEqual([OLD.repeat(2), before]);
});

/** Has a file with two names edited, and the daemon killed between its write and its truncation. */
async function crashMidway(meanwhile) {
  const cwd = project({ file: OLD });
  const file = join(cwd, "file");
  linkSync(file, join(cwd, "twin"));
  const { pid } = await wakeful.call("daemon_status");
  const pause = ["-e", "trace=ftruncate", "-e", "inject=ftruncate:delay_enter=60s"];
  const tracer = spawn("strace", ["-f", "-p", String(pid), "-P", file, ...pause]);
  onTestFinished(() => tracer.kill("SIGKILL"));
  await once(tracer.stderr, "data");
  const { prompt, results } = script([shorten("file")]);
  const { id } = await wakeful.call("ask", { prompt, cwd, mode: "auto" });
  await until(() => wakeful.read(file) !== OLD);
  expect(wakeful.read(file)).toBe("first\nsecond\nline\nsecond\n");
  meanwhile(file);
  process.kill(pid, "SIGKILL");
  tracer.kill("SIGKILL");
  await wakeful.call("session_wait", { session: id });
  expect(results[0].text).toMatch(/^Outcome unknown/);
  expect(readdirSync(cwd).sort()).toEqual([".keep", "file", "twin"]);
  expect(readdirSync(join(wakeful.home, "overwrites"))).toEqual([]);
  return wakeful.read(join(cwd, "twin"));
}

test("a file with several names that a crash left half written gets its old content back", async () => {
  expect(await crashMidway(() => {})).toBe(OLD);
});

test("one that was changed since is left so, and its old content is kept and named", async () => {
  expect(await crashMidway((file) => wakeful.write(file, "the person's own\n"))).toBe("the person's own\n");
  const { stdout } = await wakeful.cli(["daemon", "logs"]);
  expect(wakeful.read(/What it held before is in (\S+?\/file)/.exec(stdout)[1])).toBe(OLD);
});
