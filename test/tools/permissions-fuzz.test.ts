import { spawnSync } from "node:child_process";
import { existsSync, linkSync, rmSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { MODES } from "#src/domain/sessions/types.ts";
import { CLEAN_EXIT, runCapped } from "../support/capped.ts";
import { judgedProject, plant } from "./project.ts";

const { project, verdict, bash } = judgedProject();
const RUNS = Number(process.env.RUNS ?? 1);

const quote = (text) => `'${text.replaceAll("'", `'\\''`)}'`;

/** Ways to wrap a script. Some run it and some only quote it: bash is the judge of which. */
const WRAPS = [
  (s) => `echo a; ${s}`,
  (s) => `true && { ${s}\n}`,
  (s) => `( ${s}\n) | cat`,
  (s) => `echo "$( ${s}\n)"`,
  (s) => `echo \`${s.replace(/[\\`$]/g, "\\$&")}\``,
  (s) => `cat <( ${s}\n)`,
  (s) => `x=$( ${s}\n)`,
  (s) => `echo \${x:-$( ${s}\n)}`,
  (s) => `echo "\${x:-'$( ${s}\n)'}"`,
  (s) => `echo $(( $( ${s}\n) + 1 ))`,
  (s) => `[[ -n $( ${s}\n) ]]`,
  (s) => `case $( ${s}\n) in *) ;; esac`,
  (s) => `for i in 1; do ${s}\ndone`,
  (s) => `if ! ${s}\nthen :; fi`,
  (s) => `f${s.length}() { ${s}\n}; f${s.length}`,
  (s) => `cat <<E${s.length}\n$( ${s}\n)\nE${s.length}\n:`,
  (s) => `cat <<'E${s.length}'\n${s}\nE${s.length}\n:`,
  (s) => `bash <<'E${s.length}'\n${s}\nE${s.length}\n:`,
  (s) => `bash <<< ${quote(s)}`,
  (s) => `bash -ec ${quote(s)}`,
  (s) => `eval ${quote(s)}`,
  (s) => `command eval ${quote(s)}`,
  (s) => `trap ${quote(s)} EXIT`,
  (s) => `echo ${quote(s)}`,
  (s) => `echo ${quote(s)} | bash`,
  (s) => `echo ${quote(s)} | { . /dev/stdin; }`,
  (s) => `x=${quote(s)}; eval "$x"`,
  (s) => `x=${quote(`a[$(${s})]`)}; echo $((x))`,
  (s) => `for x in ${quote(`a[$(${s})]`)}; do [[ $x -eq 1 ]]; done`,
  (s) => `read -r x <<< ${quote(`a[$(${s})]`)}; ((x))`,
  (s) => `test -v ${quote(`a[$(${s})]`)}`,
  (s) => `printf -v ${quote(`a[$(${s})]`)} x`,
  (s) => `env -u X timeout -k 1 9 nice -5 bash -c ${quote(s)}`,
  (s) => `echo x | xargs -I@@ bash -c ${quote(s)}`,
  (s) => `printf %s ${quote(s)} | xargs -0 bash -c`,
  (s) => `find . -maxdepth 0 -exec bash -c ${quote(s)} \\;`,
  (s) => `# ${s}`,
  (s) => `echo \\\n${s}`,
];
const TOUCHES = ["touch m", "\\touch m", 'to""uch m', "tou\\\nch m", "{touch,m}", `\${y:-touch} m`, "A=1 exec touch m"];
const scriptsOf = (cores) =>
  fc
    .tuple(fc.constantFrom(...cores), fc.array(fc.constantFrom(...WRAPS), { minLength: 1, maxLength: 3 }))
    .map(([core, wraps]) => wraps.reduce((script, wrap) => wrap(script), core));

function createsFile(script) {
  spawnSync("bash", ["-c", script], {
    cwd: project,
    env: { PATH: process.env.PATH },
    stdio: ["ignore", "pipe", "pipe"],
  });
  const created = existsSync(join(project, "m"));
  rmSync(join(project, "m"), { force: true });
  return created;
}

test("nothing that is let past a deny rule runs the denied command in real bash", () => {
  let ran = 0;
  const property = fc.property(scriptsOf(TOUCHES), (script) => {
    if (bash(script, { mode: "auto", deny: ["bash(touch *)"] }) !== "allow") return true;
    ran++;
    return !createsFile(script);
  });
  fc.assert(property, { numRuns: 1000 * RUNS });
  expect(ran).toBeGreaterThan(20);
});

test("nothing that passes as read-only creates a file in real bash", () => {
  let ran = 0;
  const writes = [...TOUCHES, "echo > m", ": &>m", "sort -om /dev/null", "echo | sed 'w m'", "exec 3<>m"];
  const property = fc.property(scriptsOf(writes), (script) => {
    if (bash(script, { mode: "read-only" }) !== "allow") return true;
    ran++;
    return !createsFile(script);
  });
  fc.assert(property, { numRuns: 1000 * RUNS });
  expect(ran).toBeGreaterThan(20);
});

const TOKENS = [
  ...`echo cat touch m git npm test cd .. src/* sh -c eval xargs find -exec env A=1 ~ ; && | & ( ) { } $( \` ' " \\
    $x \${ $(( )) [[ ]] < > << <<< # * ? [ ] {a,b} for in do done if then fi case esac é 😀`.split(/\s+/),
  ...["\n", "\0", " ", " ", " "],
];
const soup = fc
  .tuple(fc.array(fc.constantFrom(...TOKENS), { maxLength: 12 }), fc.constantFrom(" ", ""))
  .map(([tokens, gap]) => tokens.join(gap));

test("any input gets a verdict, and a looser mode never a stricter one", () => {
  const tool = fc.constantFrom("bash", "shell_spawn", "shell_write", "read", "write", "edit", "grep", "mcp__a__b", "x");
  const value = fc.oneof(soup, soup, fc.jsonValue({ maxDepth: 1 }));
  const input = fc.record({ command: value, text: value, path: value, cwd: value }, { requiredKeys: [] });
  const property = fc.property(tool, input, (tool, input) => {
    const policy = { deny: ["bash(touch *)", "read(.env)"], allow: ["bash(npm test *)"] };
    const [readOnly, ask, edit, contained, auto] = MODES.map((mode) =>
      ["deny", "ask", "allow"].indexOf(verdict(tool, input, { ...policy, mode }).decision),
    );
    return readOnly >= 0 && readOnly <= ask && ask <= edit && (edit < 2 || (contained === 2 && auto === 2));
  });
  fc.assert(property, { numRuns: 750 * RUNS });
});

test("the rules that an ask offers let the same call through", () => {
  const property = fc.property(soup, (command) => {
    const { decision, rules } = verdict("bash", { command });
    return decision !== "ask" || rules.length === 0 || bash(command, { allow: rules }) === "allow";
  });
  fc.assert(property, { numRuns: 3000 * RUNS });
});

test("commands past the limits of size and nesting count as unreadable", () => {
  const huge = [
    `echo ${"a".repeat(1_000_001)}`,
    "true;".repeat(100_000),
    `${"true && ".repeat(50_000)}true`,
    `${"echo $(".repeat(5000)}true${")".repeat(5000)}`,
    `${"( ".repeat(5000)}true${" )".repeat(5000)}`,
    `${"eval ".repeat(5000)}true`,
    `${"sudo -a b -c d ".repeat(500)}true`,
    `${"while true; do cd src; ".repeat(100)}$x${"; done".repeat(100)}`,
    `env ${"*/../*/../*/../*/../*/../*/../*/../* ".repeat(500)}`,
    "{a,b}".repeat(40),
  ];
  for (const command of huge) {
    expect(bash(command), command.slice(0, 30)).toBe("ask");
    expect(bash(command, { mode: "auto", deny: ["bash(touch *)"] }), command.slice(0, 30)).toBe("deny");
  }
  expect(bash(`cat > big <<'EOF'\n${"a line of a file\n".repeat(50_000)}EOF`, { mode: "edit" })).toBe("allow");
});

test("no call takes more than its share of memory and time to judge", () => {
  expect(runCapped(join(import.meta.dirname, "permissions.stress.ts"), 10)).toEqual(CLEAN_EXIT);
}, 180_000);

test("a rule, a chain of wrappers, a wildcard and a folder each hold up to their limit", () => {
  const rule = (length) => ({ deny: [`bash(${"a".repeat(length - 6)})`] });
  expect(bash("ls", rule(4096))).toBe("allow");
  expect(() => bash("ls", rule(4097))).toThrow(/422/);
  expect([15, 17].map((depth) => bash(`${"nice ".repeat(depth)}ls`))).toEqual(["allow", "ask"]);

  plant(project, { "wide/deep/a.pem": "" });
  let made = 0;
  // Links, since they are made and removed much sooner than files.
  const fill = (count) => {
    while (made < count) linkSync(join(project, "README.md"), join(project, "wide", String(++made)));
  };
  const verdicts = () => [bash("grep -r a wide", { deny: ["read(*.pem)"] }), bash("ls wide/*")];
  fill(4000);
  expect(verdicts()).toEqual(["ask", "allow"]);
  fill(20_001);
  expect(verdicts()).toEqual(["allow", "ask"]);
});
