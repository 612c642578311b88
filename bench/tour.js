// A guided look at the promise, through the built command, in a scratch home.
import { setTimeout as sleep } from "node:timers/promises";
import { startModel } from "../test/support/model/index.js";
import { Scratch, until } from "../test/support/scratch.js";

const BUILD = "echo run >> runs; sleep 5; echo '42 tests passed'";
const READING_MS = 1600;

const colour = (code, text) =>
  process.stdout.isTTY && !process.env.NO_COLOR ? `\u001b[${code}m${text}\u001b[0m` : text;
const say = (text) => console.log(colour(33, `  * ${text}`));

function agent({ round, text, results }) {
  if (round === 0) return { calls: [{ name: "bash", input: { command: BUILD, background: true } }] };
  if (text.includes("LOST"))
    return {
      text: "The result is unknown. Is the shell well?",
      calls: [{ name: "bash", input: { command: "echo yes" } }],
    };
  if (text.includes("<cp:shell-exit"))
    return `Woken: exit code ${/exit_code="(\d+)"/.exec(text)[1]}, "${text.split("\n").at(-2)}".`;
  return round === 1
    ? "The tests are running. I sleep until they end."
    : `The next command works: "${results[0].text.split("\n")[1]}".`;
}

const model = await startModel(agent);
const wakeful = new Scratch({ config: model.config() });
const finish = () => Promise.all([wakeful.dispose(), model.close()]);
process.on("SIGINT", () => finish().then(() => process.exit(130)));

async function type(...words) {
  console.log(`\n  $ wakeful ${words.map((word) => (word.includes(" ") ? `'${word}'` : word)).join(" ")}`);
  const { stdout, stderr } = await wakeful.cli(words);
  process.stdout.write((stdout + stderr).replace(/^(?=.)/gm, "    "));
  return stdout + stderr;
}

async function scene(title, interfere) {
  console.log(`\n${colour(1, title)}\n  $ wakeful ask --mode auto 'Run the tests'`);
  wakeful.write("runs", "");
  const ask = wakeful.start(["ask", "--mode", "auto", "Run the tests"]);
  for (const stream of [ask.child.stdout, ask.child.stderr]) {
    stream.on("data", (text) => process.stdout.write(text.replace(/^(?=.)/gm, "    ")));
  }
  await until(() => ask.stdout.includes("I sleep") && wakeful.read("runs"));
  const callsBefore = model.count;
  await sleep(READING_MS);
  say(`Asleep. Model calls since then: ${model.count - callsBefore}.`);
  await interfere?.();
  const { code } = await ask.done;
  const notices = model.requests.slice(callsBefore).filter(({ text }) => text.includes("<cp:shell-exit")).length;
  const runs = wakeful.read("runs").split("\n").length - 1;
  say(`Times the command ran: ${runs}. Times the agent was told: ${notices}.`);
  if (code !== 0 || runs !== 1 || notices !== 1) process.exitCode = 1;
  await sleep(READING_MS);
}

try {
  console.log(
    "The model in this tour is scripted, so it needs no key. The daemon, the commands and the kills are real.",
  );
  await scene("1. An agent starts a command, sleeps for free, and is woken once.");
  await scene("2. The same, with the daemon killed midway.", async () =>
    say(`kill -9 ${await wakeful.kill("daemon")} (the daemon)`),
  );
  await scene("3. What cannot be known is called indeterminate.", async () =>
    say(`kill -9 ${await wakeful.kill("keeper")} (the keeper, parent of every command)`),
  );
  await type("shell", "list");

  console.log(`\n${colour(1, "4. A watch waits for what is not an exit.")}`);
  await type("run", "-d", "--name", "api", "sleep 1; echo listening; sleep 60");
  const watched = await type("watch", "--id", "api", "--output", "listening");
  await sleep(READING_MS);

  console.log(`\n${colour(1, "5. A queue gives one report, which names what failed.")}`);
  for (const n of [1, 2, 3]) await type("run", "-d", "--group", "night", `sleep 0.5; test ${n} != 2`);
  const report = await type("shell", "wait", "--group", "night");
  if (!/^listening$/m.test(watched) || !report.includes("1 failed, 2 succeeded")) process.exitCode = 1;
} finally {
  await finish();
}
