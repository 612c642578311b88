import { execFileSync } from "node:child_process";
import { cpSync, readdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { PACKAGE, scratch } from "../support/wakeful.ts";

test("a package that was built on another platform runs from its source", () => {
  const wakeful = scratch();
  const dist = join(wakeful.root, "built elsewhere");
  cpSync(join(PACKAGE, "dist"), dist, { recursive: true });
  for (const name of readdirSync(dist).filter((name) => name.endsWith(".bytecode")))
    renameSync(join(dist, name), join(dist, name.replace(process.platform, "another")));
  // V8 tells sources apart by their length alone, so bytecode that was used would hide this change.
  const verbs = join(dist, "verbs.cjs");
  wakeful.write(verbs, wakeful.read(verbs).replace("walk away", "stroll on"));

  const help = execFileSync(process.execPath, [join(dist, "cli.cjs"), "--help"], { env: wakeful.env });
  expect(String(help)).toContain("stroll on");
});
