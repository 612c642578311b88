import type { Stats } from "#src/domain/overview/stats.ts";
import { dollars, figure } from "#src/lib/wording.ts";
import { showCache, showSpend } from "../sessions/spend.ts";
import { fields, table } from "../terminal/table.ts";

function listed(counts: Record<string, number>): string {
  const some = Object.entries(counts).filter(([, count]) => count > 0);
  return some.map(([name, count]) => `${figure(count)} ${name}`).join(", ") || "none";
}

export function showStats({ events, dropped, hooks, restarts, watches, sessions, spend }: Stats): string {
  const tokens = `${figure(spend.input_tokens)} tokens in, ${figure(spend.output_tokens)} out`;
  const summary = fields({
    sessions: listed(sessions),
    watches,
    spend: `${dollars(spend.cost_usd)} (${dollars(spend.cost_today_usd)} today), ${tokens}`,
    cache: showCache(spend),
    events: `${figure(events.total)}; the log holds ${(events.log_bytes / 2 ** 20).toFixed(1)} MiB`,
    dropped: listed(dropped),
    "hook runs": `${figure(hooks.runs)}, ${figure(hooks.failures)} failed`,
    restarts: listed(restarts),
  });
  const eventRows = Object.entries(events.by_type).map(([type, count]) => [figure(count), type]);
  const hookRows = Object.entries(hooks.by_hook).map(([hook, one]) => [figure(one.runs), figure(one.failures), hook]);
  const hookTable = hookRows.length > 0 ? [table(["RUNS", "FAILED", "HOOK"], hookRows)] : [];
  return [summary, ...showSpend(spend, 1), table(["COUNT", "EVENT"], eventRows), ...hookTable].join("\n\n");
}
