import assert from "node:assert";
import fc from "fast-check";
import { judge } from "#src/domain/permissions/index.ts";
import { check, longRuns } from "../support/stress.ts";

const words = "echo git rm sudo env eval sed find -exec xargs -c -rf A=1 sh cd if then do for in case".split(" ");
const marks = String.raw`a .. / * ? [ ] { } , ; && | ( ) $( $(( )) $x ' " \ < > << <( [[ # ~ =`.split(" ");
const tokens = [...words.map((word) => `${word} `), ...marks, "${", "`", " ", "\n"];
const place = { project: "/nonexistent/project", cwd: "/nonexistent/project", home: "/nonexistent/home" };
const rules = {
  allow: ["bash(git * a*b*c *)"],
  deny: ["bash(rm -rf)", "bash(git push *)", "read(.env)", "write(a/**/b)"],
};

const call = fc.constantFrom(["bash", "command"], ["shell_write", "text"], ["write", "path"]);
const text = fc.oneof(longRuns(tokens, 3000), longRuns(tokens, 30_000));
const property = fc.property(call, fc.constantFrom("", "echo ", "sed "), text, ([tool, field], start, rest) => {
  const { decision } = judge({ tool, input: { [field]: start + rest } }, { mode: "ask", ...rules, ...place });
  assert(["allow", "ask", "deny"].includes(decision));
});
check(property, 30);
judge({ tool: "shell_write", input: { text: `${"\n".repeat(100_000)}x` } }, { mode: "ask", ...rules, ...place });
