import { execFile, spawnSync } from "node:child_process";
import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { PACKAGE, ROOT, scratch } from "../support/wakeful.ts";

const EXAMPLE = /```js\n(.*?)```/s.exec(readFileSync(join(ROOT, "docs/client.md"), "utf8"))[1];

function consumer() {
  const wakeful = scratch();
  mkdirSync(join(wakeful.project, "node_modules"));
  symlinkSync(PACKAGE, join(wakeful.project, "node_modules/wakeful"));
  return wakeful;
}

test("the client's documented example runs, and lets its process end", async () => {
  const wakeful = consumer();
  const options = { cwd: wakeful.project, env: wakeful.env };
  const { stdout } = await promisify(execFile)(process.execPath, [wakeful.write("example.mjs", EXAMPLE)], options);
  expect(stdout).toBe("0 built\none\ntwo\n404\n");
});

test("the first request to a new home can already carry its token", async () => {
  const wakeful = scratch();
  const { url } = await wakeful.json(["daemon", "start"]);
  const headers = { authorization: `Bearer ${wakeful.read(join(wakeful.home, "http-token"))?.trim()}` };
  const response = await fetch(`${url}/api/bash`, { method: "POST", headers, body: '{"command":"echo hi"}' });
  expect(await response.json()).toMatchObject({ output: "hi\n" });
});

test("the client's types know each operation's input and payload", () => {
  const wakeful = consumer();
  wakeful.write(
    "typed.mts",
    `import { connect } from "wakeful";
     const code: number | null = (await connect().call("bash", { command: "true" })).exit_code;
     const wrong: string = (await connect().call("bash", { command: code })).exit_code;`,
  );
  const flags = [
    "--noEmit",
    "--strict",
    "--module",
    "nodenext",
    "--types",
    "node",
    "--typeRoots",
    join(ROOT, "node_modules/@types"),
  ];
  const tsc = join(ROOT, "node_modules/typescript/bin/tsc");
  const { stdout } = spawnSync(process.execPath, [tsc, ...flags, "typed.mts"], {
    cwd: wakeful.project,
    encoding: "utf8",
  });
  expect(stdout.match(/^\S+?\(\d+/gm)).toEqual(["typed.mts(3", "typed.mts(3"]);
});
