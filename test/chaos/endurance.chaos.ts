import { expect, test } from "vitest";
import { agentScratch, bash } from "../support/sessions.ts";
import { until } from "../support/wakeful.ts";

const ROUNDS = 5000;
const KILLS = 20;

test.each(["anthropic", "openai-responses", "openai-chat"])(
  `one session over %s runs ${ROUNDS} rounds through compactions and ${KILLS} kills, with every request valid`,
  { timeout: 900_000 },
  async (api) => {
    let made = 0;
    const { wakeful, start, show } = await agentScratch(
      ({ text }) => {
        if (text.includes("replaced by a summary, which")) return "A summary.";
        // A kill can cost the reply that was in flight, so it goes on until enough have really run.
        if (made >= ROUNDS + KILLS) return "done";
        return { reasoning: `step ${made}`, calls: [bash(`echo ${made++} >> rounds`)] };
      },
      { api, keep: false, contextWindow: 30_000, price: { input: 0, output: 0 } },
    );
    const session = await start();
    for (let kill = 1; kill <= KILLS; kill++) {
      await until(() => made >= (kill * ROUNDS) / (KILLS + 1), `round ${made} to pass`, 120_000);
      await wakeful.kill("daemon");
    }
    await wakeful.call("session_wait", { session, timeout_s: 300 });
    expect(await show(session)).toMatchObject({ status: "idle", last_text: "done" });
    const ran = wakeful.read("rounds").trim().split("\n");
    const compactions = (await wakeful.events("session.compacted")).length;
    console.log(api, { rounds: ran.length, compactions });
    expect(ran.length).toBeGreaterThanOrEqual(ROUNDS);
    expect(new Set(ran).size).toBe(ran.length);
    expect(await wakeful.events("core.tool.post")).toHaveLength(ran.length);
    expect(compactions).toBeGreaterThanOrEqual(3);
  },
);
