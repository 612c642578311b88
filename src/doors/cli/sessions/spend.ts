// What sessions spend, for people.
import type { CacheUsage, SpendBreakdown } from "#src/domain/sessions/types.ts";
import { dollars, figure, plural } from "#src/lib/wording.ts";
import { table } from "../terminal/table.ts";

const HEADINGS = { by_day: "DAY", by_project: "PROJECT", by_model: "MODEL" } as const;

export const percent = (share: number): string => `${Math.round(share * 100)}%`;

export function showCache({ cache_hit_rate, refreshes, refresh_usd }: CacheUsage): string | undefined {
  if (cache_hit_rate === null) return undefined;
  const warming = refreshes > 0 ? `; ${plural(refreshes, "refresh", "refreshes")} for ${dollars(refresh_usd)}` : "";
  return `${percent(cache_hit_rate)} of input read from it${warming}`;
}

/** A table for each way of splitting it that has at least `leastRows`. */
export function showSpend(spend: SpendBreakdown, leastRows: number): string[] {
  return Object.entries(HEADINGS).flatMap(([key, heading]) => {
    const rows = spend[key as keyof SpendBreakdown].map((row) => [
      dollars(row.cost_usd),
      figure(row.input_tokens),
      figure(row.output_tokens),
      row.cache_hit_rate === null ? "" : percent(row.cache_hit_rate),
      row.name,
    ]);
    return rows.length < leastRows ? [] : table(["SPEND", "TOKENS IN", "OUT", "CACHED", heading], rows);
  });
}
