import { Refusal } from "#src/lib/errors.ts";
import type { Sql } from "#src/runtime/store/domain.ts";
import { idByPrefix } from "#src/runtime/store/prefix.ts";
import type { SessionQueries } from "../stored.ts";
import type { Approval } from "../types.ts";
import { readEntries, readMessages } from "./history.ts";
import { spendBy } from "./spend.ts";
import { chooseSessions, rootsAtRest, totalsOf, viewOf, viewsOf } from "./views.ts";

/** A shorter word that happens to begin an id, such as `db` or `a`, is far more likely a new session's name. */
const MIN_PREFIX_OVER_NAME = 4;

/** Sessions that are idle and have a waking notice. */
const WOKEN = `SELECT id FROM sessions WHERE activity = 'idle'
  AND id IN (SELECT substr(owner, 9) FROM inbox WHERE owner >= 'session:' AND owner < 'session;' AND wakes)`;

/** Sessions that wait, with a prompt cache that they may be keeping warm. */
const WARM = `SELECT id FROM sessions WHERE activity = 'idle' AND state -> '$.context.cache' NOTNULL
  AND id IN (SELECT substr(owner, 9) FROM watches WHERE owner GLOB 'session:*')`;

export function sessionQueries(sql: Sql): SessionQueries {
  const texts = (query: string, ...args: unknown[]): string[] =>
    sql<string>(query)
      .pluck()
      .all(...args);
  const number = (query: string, ...args: unknown[]): number =>
    sql<number>(query)
      .pluck()
      .get(...args) ?? 0;
  const openNamed = (name: string): string | undefined =>
    texts("SELECT id FROM sessions WHERE name = ? AND activity != 'closed'", name)[0];
  const approvals = (query: string, ...args: unknown[]): Approval[] =>
    texts(query, ...args).map((text) => JSON.parse(text));

  return {
    "session.resolve": (reference) => {
      const id =
        openNamed(reference) ??
        texts("SELECT id FROM sessions WHERE name = ? ORDER BY updated_ms DESC LIMIT 1", reference)[0] ??
        idByPrefix(sql, "sessions", reference);
      if (!id) throw new Refusal(404, `unknown session ${reference}; see wakeful session list`);
      return id;
    },
    "session.find_open": (reference) =>
      openNamed(reference) ??
      (reference.length >= MIN_PREFIX_OVER_NAME ? idByPrefix(sql, "sessions", reference) : undefined),
    "session.state": (id) => texts("SELECT state FROM sessions WHERE id = ?", id).map((text) => JSON.parse(text))[0],
    "session.view": (id) => viewOf(sql, id),
    "session.list": (filter) => viewsOf(sql, chooseSessions(sql, filter)),
    "session.choose": (filter) => chooseSessions(sql, filter),
    "session.views": (ids) => viewsOf(sql, ids),
    "session.unknown": (ids) =>
      texts("SELECT value FROM json_each(?) WHERE value NOT IN (SELECT id FROM sessions)", JSON.stringify(ids)),
    "session.at_rest": (ids) => rootsAtRest(sql, ids),
    "session.unfinished": () => texts(`SELECT id FROM sessions WHERE unfinished UNION ${WOKEN} UNION ${WARM}`),
    "session.family": (rootId) => [
      rootId,
      ...texts("SELECT id FROM sessions WHERE root_id = ? AND root_id != id AND activity != 'closed'", rootId),
    ],
    "session.entries": (args) => readEntries(sql, args),
    "session.messages": (args) => readMessages(sql, args),
    "session.news": (args) => ({
      session: viewOf(sql, args.id),
      entries: readEntries(sql, args),
      approvals: approvals("SELECT approval FROM approvals WHERE ? IN (session_id, root_id) ORDER BY rowid", args.id),
    }),
    "session.editor_place": (id) =>
      sql<number>("SELECT position FROM editor_places WHERE session_id = ?").pluck().get(id),
    "session.charges": (args) =>
      sql<{ total: number; today: number }>(
        "SELECT total(charge) AS total, total(charge) FILTER (WHERE day = @day) AS today FROM session_spend WHERE account_id = @account_id",
      ).get(args) as { total: number; today: number },
    "session.daily_charge": (day) => number("SELECT total(charge) FROM session_spend WHERE day = ? AND in_daily", day),
    "session.spend_by": (id) => spendBy(sql, id),
    "session.totals": () => totalsOf(sql),
    "session.turns": () =>
      number(
        `SELECT count(*) FROM (
           SELECT id FROM sessions WHERE unfinished AND activity = 'busy'
             AND id NOT IN (SELECT session_id FROM approvals UNION SELECT root_id FROM approvals)
           UNION ALL ${WOKEN})`,
      ),
    "approval.list": () => approvals("SELECT approval FROM approvals ORDER BY rowid"),
    "approval.get": (reference) => {
      const [approval] = approvals(
        "SELECT approval FROM approvals WHERE id = ?",
        idByPrefix(sql, "approvals", reference) ?? "",
      );
      if (!approval) throw new Refusal(404, `no open approval ${reference}; see wakeful permissions list`);
      return approval;
    },
  };
}
