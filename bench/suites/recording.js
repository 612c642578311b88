// What recording for `session diff` and `undo` adds, as the difference between a session in a large repository and
// one outside git, in alternation.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { git, makeRepo } from "../../test/support/git.js";
import { withAgent } from "../agents/measure.js";
import { wakeful } from "../agents/ours.js";

const FILES = 50_000;
const FILES_PER_FOLDER = 20;
const ROUNDS = 10;
/** No hosted model calls a tool sooner. */
const FIRST_REPLY_MS = 300;

const median = (samples) => samples.toSorted((a, b) => a - b)[samples.length >> 1];

function makeProject(root) {
  for (let n = 0; n < FILES; n++) {
    const folder = join(root, `part${n % 50}`, `folder${Math.floor(n / 50 / FILES_PER_FOLDER)}`);
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, `file${n}.js`), `export const n = ${n % 100};\n`);
  }
  return makeRepo(root);
}

export default function run({ quick }) {
  let turn;
  const script = (request) => {
    const round = turn.requests.push(request) - 1;
    if (round > ROUNDS) return "done";
    const name = `made-${turn.number}-${round}`;
    const byTool = round % 2 === 1;
    const call = byTool ? { name: "write", input: { path: name, content: name } } : wakeful().call(`touch ${name}`);
    return { calls: [call], hold: round === 0 && turn.delayMs ? sleep(turn.delayMs) : undefined };
  };

  return withAgent(wakeful(), script, async (scratch) => {
    const projects = {
      recorded: makeProject(join(scratch.project, "recorded")),
      plain: join(scratch.project, "plain"),
    };
    mkdirSync(projects.plain);
    await sleep(1000);
    git(projects.recorded, "status");
    let number = 0;
    async function time(session, delayMs) {
      turn = { delayMs, number: number++, requests: [] };
      const began = performance.now();
      await scratch.call("ask", { session, prompt: "go", mode: "auto", cwd: projects[session] });
      await scratch.call("session_wait", { session });
      const turnMs = performance.now() - began;
      // A person reads the answer before the next prompt, and the turn's second look ends meanwhile.
      if (session === "recorded") await scratch.call("session_diff", { session });
      const { requests } = turn;
      return { turnMs, rounds: requests.slice(4).map((request, n) => request.at - requests[n + 3].repliedAt) };
    }
    const samples = [];
    async function added(delayMs) {
      const pairs = [];
      for (let n = 0; n < (quick ? 5 : 21); n++)
        pairs.push([await time("recorded", delayMs), await time("plain", delayMs)]);
      samples.push(...pairs);
      return median(pairs.map(([recorded, plain]) => recorded.turnMs - plain.turnMs));
    }
    const row = (name, value, goal, detail) => ({ name, value, unit: "ms", goal, better: "lower", detail });
    const roundMs = (side) => median(samples.flatMap((pair) => pair[side].rounds));
    return [
      row("added to a turn, 50,000 files", await added(FIRST_REPLY_MS), 100, `first reply after ${FIRST_REPLY_MS} ms`),
      row("added to a turn whose model answers at once", await added(0), 100),
      row("added to a later round", roundMs(0) - roundMs(1), 0.5, `one takes ${roundMs(1).toFixed(1)} ms without`),
    ];
  });
}
