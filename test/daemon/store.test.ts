import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { eventsOf, toRuns } from "#src/runtime/protocol/event-log.ts";
import { openDatabase } from "#src/runtime/store/database.ts";
import { Store } from "#src/runtime/store/store.ts";
import { Database } from "../support/sqlite.js";
import { scratch } from "../support/wakeful.ts";

const notice = { channel: "shell-exit", text: "done", wakes: true };
const fired = (kind, session_id, n) => ({
  type: "triggers.fired",
  session_id,
  payload: { kind, source: "t", intent: "observe", data: { n } },
});

test("a refused commit leaves nothing behind, and spares those that share its transaction", async () => {
  const store = new Store(":memory:");
  const outcomes = await Promise.allSettled([
    store.commit({ writes: [["inbox.put", { owner: "host:a", notice }]], runs: toRuns([fired("a")]) }),
    store.commit({
      writes: [
        ["inbox.put", { owner: "host:b", notice }],
        ["inbox.settle", { owner: "host:b", ids: [99], all: true }],
      ],
      runs: toRuns([fired("b")]),
    }),
    store.commit({ writes: [], runs: toRuns([fired("c")]) }),
  ]);
  expect(outcomes.map(({ status }) => status)).toEqual(["fulfilled", "rejected", "fulfilled"]);
  expect(store.query("inbox.list", { owner: "host:b", limit: 9 })).toEqual([]);
  expect(
    store.query("events.page", { after: 0, limit: 9 }).runs.map(({ kind, first_seq }) => [kind, first_seq]),
  ).toEqual([
    ["a", 1],
    ["c", 2],
  ]);
});

test("a watch fires once", async () => {
  const store = new Store(":memory:");
  const fire = ["watch.end", { id: "w", status: "met", notice }];
  const results = await store.commit({
    writes: [["watch.arm", { id: "w", owner: "host:a", condition: { kind: "exit" } }], fire, fire],
    runs: [],
  });
  expect(results.slice(1)).toEqual([true, false]);
  expect(store.query("inbox.list", { owner: "host:a", limit: 9 })).toMatchObject([{ subject: "w" }]);
});

test("paging from any cursor, by any limit and filter, gives each matching event once and in order", async () => {
  const event = fc.tuple(fc.constantFrom("a.x", "a.y", "b"), fc.constantFrom(undefined, "s"));
  const filter = fc.record({
    types: fc.constantFrom(undefined, ["a.*"], ["b"]),
    session_id: fc.constantFrom(undefined, "s"),
  });
  await fc.assert(
    fc.asyncProperty(
      fc.array(event, { maxLength: 40 }),
      fc.nat(20),
      fc.integer({ min: 1, max: 6 }),
      filter,
      async (made, start, limit, wanted) => {
        const store = new Store(":memory:");
        const events = made.toSorted().map(([kind, session], index) => fired(kind, session, index + 1));
        await store.commit({ writes: [], runs: toRuns(events) });
        const read = [];
        for (let page = { next: start, more: true }; page.more; ) {
          page = store.query("events.page", { ...wanted, after: page.next, limit });
          read.push(...page.runs.flatMap(eventsOf));
        }
        const passes = ({ session_id, payload }) =>
          payload.data.n > start &&
          (!wanted.session_id || session_id) &&
          (!wanted.types || payload.kind[0] === wanted.types[0][0]);
        expect(read.map(({ seq, payload }) => [seq, payload.data.n])).toEqual(
          events.filter(passes).map(({ payload }) => [payload.data.n, payload.data.n]),
        );
        store.close();
      },
    ),
    { numRuns: 60 },
  );
});

test("skipping to a rare type misses no event, however much is counted or pruned", async () => {
  const stretch = fc.record({
    kind: fc.constantFrom("a", "b", "c"),
    count: fc.integer({ min: 1, max: 400 }),
    isBurst: fc.boolean(),
    next: fc.constantFrom("nothing", "tally", "prune"),
  });
  const property = fc.asyncProperty(fc.array(stretch, { minLength: 4, maxLength: 12 }), async (stretches) => {
    const store = new Store(":memory:");
    const upkeep = {
      nothing: [],
      tally: [["events.tally"]],
      prune: [["events.tally"], ["events.prune", { after: 0, before_ms: 0, max_bytes: 60_000 }]],
    };
    for (const { kind, count, isBurst, next } of stretches) {
      const events = Array.from({ length: count }, (_, n) => fired(kind, isBurst ? undefined : `s${n}`, n));
      await store.commit({ writes: [], runs: toRuns(events) });
      await store.commit({ writes: upkeep[next], runs: [] });
    }
    const read = (types) => {
      const found = [];
      for (let page = { next: 0, more: true }; page.more; ) {
        page = store.query("events.page", { types, after: page.next, limit: 1000 });
        found.push(...page.runs.flatMap(eventsOf).map(({ seq, payload }) => `${payload.kind}${seq}`));
      }
      return found;
    };
    const all = read(undefined);
    expect(read(["a"])).toEqual(all.filter((event) => event.startsWith("a")));
    expect(read(["b", "c*"])).toEqual(all.filter((event) => !event.startsWith("a")));
  });
  await fc.assert(property, { numRuns: 30 });
});

test("receipts are forgotten a stretch at a time, and only the old ones", async () => {
  const store = new Store(":memory:");
  const ids = Array.from({ length: 4500 }, (_, n) => `r${n}`);
  await store.commit({ writes: ids.map((id) => ["request.record", { id, result: 1 }]), runs: [] });
  async function keptAfterSweep(before_ms) {
    for (let after = ""; after !== null; ) {
      [after] = await store.commit({ writes: [["request.forget", { after, before_ms }]], runs: [] });
    }
    return ids.filter((id) => store.query("request.result", id)).length;
  }
  expect([await keptAfterSweep(1), await keptAfterSweep(Date.now() + 1)]).toEqual([ids.length, 0]);
});

test("documents may come, change and go while the search index is half rebuilt", async () => {
  const store = new Store(":memory:");
  const write = (...writes) => store.commit({ writes, runs: [] });
  const put = (n, content) => [
    "search.put",
    { repo: "/r", source_kind: "artifact", kind: "spec", title: "", path: `${n}.md`, content },
  ];
  const found = (query) => store.query("search.find", { query, limit: 9999 }).length;
  await write(...Array.from({ length: 1200 }, (_, n) => put(n, "walrus")));
  await write(["search.clear_index"], ["search.index_more"]);
  expect(found("walrus")).toBeLessThan(1200);
  const gone = ["search.untrack", { repo: "/r", paths: ["1.md", "1199.md"] }];
  await write(put(0, "otter"), put(1198, "otter"), gone, put(1200, "otter"));
  while ((await write(["search.index_more"]))[0]);
  expect([found("walrus"), found("otter")]).toEqual([1196, 3]);
});

test("migrations run once and in order, a failing one changes nothing, and a newer database is refused", () => {
  const path = join(scratch().root, "test.db");
  const first = "CREATE TABLE t (a); INSERT INTO t VALUES (1)";
  openDatabase(path, { d: { migrations: [first] } }).close();
  expect(() => openDatabase(path, { d: { migrations: [first, "DELETE FROM t", "nonsense"] } })).toThrow(
    "left as it is",
  );
  openDatabase(path, { d: { migrations: [first, "ALTER TABLE t ADD b DEFAULT 2"] } }).close();
  expect(new Database(path).prepare("SELECT * FROM t").all()).toEqual([{ a: 1, b: 2 }]);
  expect(() => openDatabase(path, { d: { migrations: [first] } })).toThrow("newer Wakeful");
});
