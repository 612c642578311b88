// The process that runs one round of an outside agent. It is a command of the keeper, so it outlives the daemon.
import { readFileSync } from "node:fs";
import { log, type Round, SetupError } from "./agent.ts";
import { type DriverEnd, LENT_KEY_PREFIX, ORDER_VARIABLE, type Order } from "./contract.ts";
import { Ledger } from "./ledger.ts";

async function drive(round: Round): Promise<DriverEnd> {
  try {
    return round.order.protocol === "claude"
      ? await (await import("./claude.ts")).driveClaude(round)
      : await (await import("./acp.ts")).driveAcp(round);
  } catch (error) {
    if (!(error instanceof SetupError)) throw error;
    log(`${error.message}\n`);
    return { kind: "stopped", stop: "config", reason: error.message };
  }
}

for (const name of Object.keys(process.env).filter((variable) => variable.startsWith(LENT_KEY_PREFIX))) {
  process.env[name.slice(LENT_KEY_PREFIX.length)] = process.env[name];
  delete process.env[name];
}

// The daemon asks for a halt by closing stdin, and the keeper's death closes it too.
const halting = new AbortController();
process.stdin.on("end", () => halting.abort()).resume();

const order: Order = JSON.parse(readFileSync(process.env[ORDER_VARIABLE] ?? "", "utf8"));
const ledger = new Ledger(order.folder);
const end = await drive({ order, ledger, halted: halting.signal });
if (!halting.signal.aborted) ledger.end(order.round, end);
process.stdout.write("", () => process.exit());
