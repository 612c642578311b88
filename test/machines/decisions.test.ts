import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { afterAll, afterEach, expect, test, vi } from "vitest";
import { decide } from "../../shell-host/commands/state.ts";
import { MessageReader } from "../../shell-host/machines/link/messages.ts";
import { Mirror } from "../../shell-host/machines/mirror.ts";
import { Outage } from "../../shell-host/machines/outage.ts";
import { arrayIn, directivesOf, optionsIn, tasksOf } from "../../shell-host/machines/slurm/options.ts";
import { endOfTask, stateInLog } from "../../shell-host/machines/slurm/outcome.ts";
import { tracesIn } from "../../shell-host/machines/slurm/queries.ts";
import { changesFor } from "../../shell-host/machines/sync/changes.ts";
import { KeptOutput } from "../../src/domain/output/kept.ts";
import { judge } from "../../src/domain/permissions/index.ts";

const folder = mkdtempSync(join(tmpdir(), "wf-"));
afterAll(() => rmSync(folder, { recursive: true }));
afterEach(() => vi.useRealTimers());

test("messages come out the same however their bytes are cut", () => {
  const bytes = fc.uint8Array({ maxLength: 60 }).map(Buffer.from);
  fc.assert(
    fc.property(bytes, fc.array(bytes), fc.integer({ min: 1, max: 50 }), (noise, bodies, size) => {
      const boundary = Buffer.from("the-boundary");
      const all = Buffer.concat([
        noise,
        boundary,
        ...bodies.flatMap((body) => [Buffer.from("out a\n"), body, boundary]),
      ]);
      const reader = new MessageReader("the-boundary");
      const heard = [];
      for (let at = 0; at < all.length; at += size) heard.push(...reader.read(all.subarray(at, at + size)));
      expect(heard).toEqual(bodies.map((body) => ({ words: ["out", "a"], body })));
    }),
  );
});

test("a mirror holds only true bytes at their true offsets, through gaps and restarts", () => {
  const step = fc.record({
    gap: fc.constantFrom(0, 0, 0, 300, 5000),
    size: fc.integer({ min: 1, max: 900 }),
    restarts: fc.boolean(),
  });
  const bytesAt = (offset, size) => Buffer.from(Array.from({ length: size }, (_, at) => 1 + ((offset + at) % 251)));
  let run = 0;
  fc.assert(
    fc.property(fc.array(step, { maxLength: 12 }), (steps) => {
      const source = { path: join(folder, `log${run++}`), capacity: 2000 };
      const open = () => new Mirror(source.path, source.capacity, false, { secrets: [] });
      let [mirror, total] = [open(), 0];
      for (const { gap, size, restarts } of [{ gap: 0, size: 250 }, ...steps]) {
        if (restarts) [, mirror] = [mirror.close(), open()];
        expect(mirror.add("a", total + gap, bytesAt(total + gap, size), gap > 0)).toBe(true);
        total += gap + size;
        KeptOutput.with(source, (kept) => {
          expect(kept.total).toBe(total);
          for (const { offset, bytes } of [kept.read(0, total), kept.readEnd(0, total)]) {
            expect(bytes.length > 0 && bytes.equals(bytesAt(offset, bytes.length))).toBe(true);
          }
        });
      }
      mirror.close();
    }),
  );
});

test("a sync never touches a file that something else has written", () => {
  const files = fc
    .dictionary(fc.constantFrom("a", "b", "c"), fc.constantFrom("1", "2"))
    .map((each) => new Map(Object.entries(each)));
  fc.assert(
    fc.property(files, files, files, files, (local, remote, sent, arrived) => {
      const manifest = new Map([...arrived].map(([path, stamp]) => [path, [sent.get(path) ?? "0", stamp]]));
      const { send, remove, same, foreign } = changesFor(local, remote, manifest);
      for (const path of [...send, ...remove]) expect([undefined, arrived.get(path)]).toContain(remote.get(path));
      for (const path of same) expect([local.get(path), remote.get(path)]).toEqual(manifest.get(path));
      expect([...send, ...same, ...foreign].sort()).toEqual([...local.keys()].sort());
    }),
  );
});

test("sbatch's options are read as sbatch reads them", () => {
  const script = '#!/bin/sh\r\n\n#SBATCH -a 1-3\n# note\n#SBATCH --array "0-9:4,20%2" # -a 5\nls\n#SBATCH --array=7';
  expect(tasksOf(arrayIn(directivesOf(script).flatMap(optionsIn)))).toEqual(["0", "4", "8", "20"]);
  expect(() => tasksOf("0-99999999999")).toThrow(/100000 tasks/);
  expect(() => tasksOf("1-3:0")).toThrow(/not a list of indices/);
});

test.for([
  ["*** JOB 5 ON n1 CANCELLED AT 2027-01-02T10:00:00 DUE TO TIME LIMIT ***", "timed_out", /time limit/],
  [
    "*** JOB 5 ON n1 CANCELLED AT 2027-01-02T10:00:00 DUE TO NODE FAILURE, SEE SLURMCTLD LOG FOR DETAILS ***",
    "indeterminate",
    /node/,
  ],
  [
    "Detected 1 oom-kill event(s) in StepId=5.batch. Some of your processes may have been killed",
    "exited",
    /out of memory/,
  ],
  [
    "Detected 1 oom_kill event in StepId=5.batch. Some of the step tasks have been OOM Killed.",
    "exited",
    /out of memory/,
  ],
])("a forgotten job is known by its log: %s", ([line, status, terminated]) => {
  const exit = { code: 137, cause: "signalled", leftovers: [] };
  expect(endOfTask({}, { state: stateInLog(line), exit })).toMatchObject({
    status,
    terminated: expect.stringMatching(terminated),
  });
});

test("Slurm's word alone is no success, and does not undo one", () => {
  const exit = { code: 0, cause: "exited", leftovers: [] };
  expect(endOfTask({}, { state: "CANCELLED", exit })).toMatchObject({ status: "exited", exit_code: 0 });
  expect(endOfTask({}, { state: "CANCELLED", exit: { ...exit, code: 143 } }).status).toBe("stopped");
  expect(endOfTask({}, { state: "COMPLETED", has_begun: true }).status).toBe("indeterminate");
});

test("accounting's word is taken where there is one, unless it is of another job with that id", () => {
  const rows = ["7_[2-3]|CANCELLED by 0", "7_1|TIMEOUT", "7_4|RUNNING"].map((row) => `${row}|sbatch /jobs/ours/job\n`);
  expect(tracesIn("ours", `${rows.join("")}7|FAILED|sbatch other.sh\n`)).toEqual([
    { job_id: "7", tasks: "2-3", state: "CANCELLED" },
    { job_id: "7", tasks: "1", state: "TIMEOUT" },
  ]);
});

test("each owner is told once of an outage, after ten minutes", () => {
  vi.useFakeTimers();
  const records = new Map(
    ["a", "a", "b"].map((owner, id) => [
      `${id}`,
      { phase: "running", identity: { owner }, command: { id: `${id}`, machine: "gpu" } },
    ]),
  );
  const told = [];
  const report = async (id, input) => {
    const { record, writes } = decide({ record: records.get(id) }, input, { now: Date.now() });
    records.set(id, record);
    told.push(...writes.filter(([name]) => name === "inbox.put").map(([, { owner }]) => owner));
  };
  const outage = new Outage("gpu", { commands: () => [...records.values()], report });
  const toldAfter = (minutes) => {
    const since = Date.now();
    for (let minute = 0; minute <= minutes; minute++, vi.advanceTimersByTime(60_000)) outage.note(since);
    outage.end();
    return told.splice(0);
  };
  expect([toldAfter(9), toldAfter(30), toldAfter(10)]).toEqual([[], ["a", "b"], ["a", "b"]]);
});

test.for([
  [{ command: "ls" }, { allow: ["bash", "bash@other"] }, { decision: "ask", rules: ["bash@gpu(ls)"] }],
  [{ command: "make all" }, { allow: ["bash@gpu(make *)"] }, { decision: "allow" }],
  [{ command: "make all", on: undefined }, { allow: ["bash@gpu(make *)", "bash@gpu"] }, { decision: "ask" }],
  [{ command: "make >~/.bashrc" }, { allow: ["bash@gpu(make *)"] }, { decision: "ask" }],
  [{ command: "make", sbatch: ["--output=.bashrc"] }, { allow: ["bash@gpu(make *)"] }, { decision: "ask" }],
  [{ command: "#SBATCH -o .bashrc\nmake" }, { allow: ["bash@gpu(make *)"] }, { decision: "ask" }],
  [{ command: "make", sbatch: ["--exclusive", "-t5"] }, { allow: ["bash@gpu(make *)"] }, { decision: "allow" }],
  [{ command: "x=1" }, {}, { decision: "ask" }],
  [{ command: "ls" }, { mode: "read-only", allow: ["bash@gpu"] }, { decision: "deny" }],
  [{ command: "git push" }, { mode: "auto", deny: ["bash(git push)"] }, { decision: "deny" }],
  [{ command: "ls" }, { mode: "auto", deny: ["bash@gpu"] }, { decision: "deny" }],
  [{ command: "ls", on: undefined }, { mode: "auto", deny: ["bash@gpu", "bash@gpu(ls)"] }, { decision: "allow" }],
])("rules and machines: %j under %j", ([input, policy, verdict]) => {
  const place = { project: folder, cwd: folder, home: join(folder, "home") };
  expect(
    judge({ tool: "bash", input: { on: "gpu", ...input } }, { mode: "edit", allow: [], deny: [], ...place, ...policy }),
  ).toMatchObject(verdict);
});
