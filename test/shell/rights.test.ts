import { describe, expect, test } from "vitest";
import { HAS_PROC, sharedScratch, until } from "../support/wakeful.ts";
import { agent, eventsAbout, filesHolding } from "./support.ts";

const KEY = "sk-made-up-0123456789";
const wakeful = sharedScratch({ config: '[permissions]\ndeny = ["bash(touch *)"]\n' });

describe.concurrent("an agent", () => {
  test("gets no provider key, in its environment or in output", async () => {
    const { bash, call, cwd } = agent(wakeful, { OPENAI_API_KEY: KEY });
    wakeful.write(`${cwd}/key`, `${KEY}\n`);
    expect((await bash("env")).output).not.toContain("OPENAI_API_KEY");
    expect((await bash("seq 2000; head -c 9 key; sleep 0.1; tail -c +10 key")).output).toMatch(/\n\[redacted\]\**\n$/);
    expect(filesHolding(wakeful.home, KEY)).toEqual([]);

    const { id } = await wakeful.call("bash", { command: `cat ${cwd}/key` });
    expect((await wakeful.call("shell_read", { id })).output).toBe(`${KEY}\n`);
    expect(JSON.stringify(await call("shell_wait", { id, until: "sk-" }))).not.toContain(KEY);
    await expect(call("command_output", { id })).rejects.toThrow("403");
  });

  test("gets no key that colours break up, and no event holds one that the person printed", async () => {
    const { bash, call, cwd, nextNotices } = agent(wakeful, { OPENAI_API_KEY: KEY });
    wakeful.write(`${cwd}/key`, `${KEY}\n`);
    const { id } = await bash("grep --color=always -e made -e 45 key", { background: true });
    expect((await nextNotices())[0].text).toMatch(/\n\[redacted\]\**$/);
    expect(atob((await call("command_output", { id })).data)).not.toContain("6789");

    const person = wakeful.connect({ cwd, env: { ...wakeful.env, OPENAI_API_KEY: "sk-the-persons-own" } });
    const printed = await person.call("command_start", { command: "printenv OPENAI_API_KEY" });
    await person.call("shell_wait", { id: printed.id });
    expect(await eventsAbout(wakeful, "shell.watch_exit", printed.id)).toMatchObject([
      { output_tail: "[redacted]********\n" },
    ]);
  });

  test("is bound by deny rules, also in what it types and in pieces", async () => {
    const { bash, call, read } = agent(wakeful);
    await expect(bash("echo a; touch m")).rejects.toThrow("403");
    await expect(call("command_start", { command: ["touch", "m"] })).rejects.toThrow("403");
    const { id } = await call("shell_spawn", { command: 'while read -r line; do echo "$line"; done' });
    const type = (text) => call("command_input", { id, data: btoa(text) });
    await expect(call("shell_write", { id, text: "touch m\n" })).rejects.toThrow("403");
    await expect(
      type("env ")
        .then(() => type("to"))
        .then(() => type("uch m\n")),
    ).rejects.toThrow("403");
    expect(read("m")).toBeUndefined();
    expect((await wakeful.call("bash", { command: "touch m" })).exit_code).toBe(0);
  });

  test("cannot type into the person's command", async () => {
    const { id } = await wakeful.call("command_start", { command: "cat", stdin: "open" });
    await expect(agent(wakeful).call("shell_write", { id, text: "x" })).rejects.toThrow("403");
  });

  const bare = "env -i WAKEFUL_HOME=$WAKEFUL_HOME SCRATCH_ROOT=$SCRATCH_ROOT PATH=$PATH";
  const knownByBrand = [
    ["from an orphan with neither session nor environment", `${bare} setsid -f sh -c 'sleep 0.5; %'`],
    ["from one that drops its brand too", `ulimit -S -x 5; ${bare} setsid -f sh -c 'sleep 0.5; %'`],
  ];
  test.for([
    ["as it is", "%"],
    ["with its environment cleared", `${bare} %`],
    ["in a session of its own", `setsid -w ${bare} %; true`],
    ["from a process that it left behind", `(${bare} % &)`],
    ["from one that left its session", "(setsid % &)"],
    ...(HAS_PROC ? knownByBrand : []),
  ])("lends its own rights to the command line, %s", async ([, shape]) => {
    const { bash, read, cwd } = agent(wakeful);
    wakeful.write(`${cwd}/try`, "#!/bin/sh\nwakeful run 'touch m' > said 2>&1\n", 0o755);
    wakeful.write(`${cwd}/escape`, `#!/bin/bash\n${shape.replace("%", "./try")}\n`, 0o755);
    await bash("./escape");
    expect(await until(() => read("said"))).toContain("403");
  });
});
