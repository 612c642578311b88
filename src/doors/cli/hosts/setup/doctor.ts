import type { Client } from "#src/doors/client/client.ts";
import { messageOf } from "#src/lib/errors.ts";
import { plural } from "#src/lib/wording.ts";
import { assertNotHidden, findHome } from "#src/runtime/install/home.ts";
import { scheduleChecks } from "../../events/schedules.ts";
import { modelChecks } from "../../models/checks.ts";
import { repoChecks } from "../../repos/checks.ts";
import { printJson, printLine } from "../../terminal/output.ts";
import { style } from "../../terminal/style.ts";
import { workChecks } from "../../work/checks.ts";
import { daemonChecks } from "./daemon-checks.ts";
import { hostChecks } from "./host-checks.ts";

export interface Finding {
  /** `fail` is broken; `warn` works, with a gap. */
  status: "ok" | "warn" | "fail";
  detail: string;
  /** What the person should do. */
  fix?: string;
}

/** A check that throws has failed, with the error as its detail. */
export interface Check {
  name: string;
  run(client: Client): Finding[] | Promise<Finding[]>;
}

/** In the order of the report. */
const CHECKS: Check[] = [
  ...daemonChecks,
  ...scheduleChecks,
  ...modelChecks,
  ...hostChecks,
  ...repoChecks,
  ...workChecks,
];

const MARKS = { ok: style("green", "ok  "), warn: style("yellow", "warn"), fail: style("red", "FAIL") };

/** Resolves to the exit code: 1 if any check failed. */
export async function doctor(client: Client, json: boolean): Promise<number> {
  // From a sandbox, every check would fail or mislead.
  assertNotHidden(findHome());
  const findings: (Finding & { check: string })[] = [];
  for (const { name, run } of CHECKS) {
    try {
      findings.push(...(await run(client)).map((finding) => ({ check: name, ...finding })));
    } catch (error) {
      findings.push({ check: name, status: "fail", detail: messageOf(error) });
    }
  }
  const failed = findings.filter(({ status }) => status === "fail").length;
  if (json) printJson({ ok: failed === 0, checks: findings });
  else {
    const width = Math.max(...findings.map(({ check }) => check.length));
    for (const { status, check, detail, fix } of findings) {
      printLine(`${MARKS[status]}  ${check.padEnd(width)}  ${detail}`);
      if (fix) printLine(`      ${"".padEnd(width)}  ${style("cyan", fix)}`);
    }
    if (failed > 0) printLine(`\n${plural(failed, "check")} failed.`);
  }
  return failed > 0 ? 1 : 0;
}
