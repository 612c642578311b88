// Decides whether a tool call may run. docs/permissions.md says the same for users.

import type { Mode } from "#src/domain/sessions/types.ts";
import { physicalPath } from "#src/lib/paths.ts";
import { firstOf } from "#src/lib/wording.ts";
import { type ToolUse, traceCall } from "./calls.ts";
import { accessesIn, findDenial } from "./denials.ts";
import { doubtsAbout, type ShellFunctions } from "./functions.ts";
import { machineOf, mayBeGuardedThere, needsOn, rulesOn } from "./machines.ts";
import { type Need, needsOf } from "./needs.ts";
import { isSecret } from "./places.ts";
import { COMMAND_TOOLS, FILE_TOOLS, HARMLESS_TOOLS, namesTool, parseRules } from "./rules.ts";

export type { ToolUse } from "./calls.ts";

const MAX_REASONS = 3;

export interface Policy {
  mode: Mode;
  allow: string[];
  deny: string[];
  project: string;
  /** The session's own directory, if it is not the project's top. */
  start?: string;
  /** Where the call would run, unless its input names another directory. */
  cwd: string;
  /** Wakeful's home. */
  home: string;
  functions?: ShellFunctions;
}

export type Verdict =
  | { decision: "allow" }
  | { decision: "deny"; reason: string }
  /** `rules` is what "allow for the session" adds. It is empty where no safe rule can be given. */
  | { decision: "ask"; reason: string; rules: string[]; guarded?: true };

const ALLOW: Verdict = { decision: "allow" };
const refuse = (reason: string): Verdict => ({ decision: "deny", reason });

function verdictOn(needs: Need[], mode: Mode): Verdict {
  if (needs.length === 0) return ALLOW;
  const change = needs.find(({ onlyReads }) => !onlyReads);
  if (mode === "read-only" && change) return refuse(`the session is read-only, and ${change.reason}`);
  const reasons = [...new Set(needs.map(({ reason }) => reason))];
  const rules = needs.flatMap(({ rule }) => rule ?? []);
  return {
    decision: "ask",
    reason: firstOf(reasons, MAX_REASONS).join("; "),
    rules: rules.length === needs.length ? [...new Set(rules)] : [],
    ...(needs.some(({ guarded }) => guarded) && { guarded: true }),
  };
}

/** Otherwise a command is at worst asked about, wherever it runs. */
export function mayRefuseCommands({ mode, deny }: Policy): boolean {
  return deny.length > 0 || mode === "read-only" || mode === "contained";
}

/** Throws a Refusal if a rule is malformed. */
export function judge(call: ToolUse, policy: Policy): Verdict {
  const { mode, project, start = project, cwd, home, functions } = policy;
  // The file tools keep Wakeful's credentials closed by themselves, so nothing is left to check.
  if (mode === "auto" && policy.deny.length === 0) return ALLOW;
  const machine = machineOf(call);
  const [allow, deny] = [rulesOn(machine, policy.allow, "allow"), rulesOn(machine, policy.deny, "deny")];
  const { tool } = call;
  const denyRules = parseRules(deny);
  const ban = denyRules.find((rule) => namesTool(rule, tool));
  if (ban) return refuse(`the deny rule ${ban.text} forbids ${tool}`);
  if (HARMLESS_TOOLS.includes(tool)) return ALLOW;

  const toolAllowed = mode === "auto" || parseRules(allow).some((rule) => namesTool(rule, tool));
  const fileTool = FILE_TOOLS.includes(tool);
  if (!fileTool && !COMMAND_TOOLS.includes(tool)) {
    if (toolAllowed && mode !== "read-only") return ALLOW;
    const rule = /^mcp__[\w-]+$/.test(tool) ? tool : undefined;
    return verdictOn([{ reason: `it calls ${tool}, which may change things`, rule }], mode);
  }

  const trace = traceCall(call, cwd, denyRules);
  const denial = findDenial(trace, deny, project, cwd);
  if (denial?.certain) return refuse(denial.reason);
  // Nobody is there to ask in mode auto, so the model is told to put it in a form that can be checked.
  if (mode === "auto") {
    return denial ? refuse(`${denial.reason}; write the command and its paths out plainly, or narrow it`) : ALLOW;
  }
  if (machine !== undefined) {
    const actions = [...doubtsAbout(trace.actions, functions), ...trace.actions];
    const guarded = actions.some((action) => mayBeGuardedThere(action, cwd));
    const needs = needsOn(machine, call, actions, mode === "read-only" ? [] : allow).map((need) => ({
      guarded,
      ...need,
    }));
    return verdictOn(denial ? [{ reason: denial.reason, guarded: true }, ...needs] : needs, mode);
  }
  const closed = ({ use, path }: { use: string; path?: string | undefined }): boolean =>
    use === "read" && path !== undefined && isSecret(physicalPath(path), physicalPath(home));
  if (fileTool && accessesIn(trace).some(closed)) return refuse("that place holds Wakeful's credentials");

  const needs = needsOf([...doubtsAbout(trace.actions, functions), ...trace.actions], {
    mode,
    allow,
    toolAllowed,
    fileTool,
    project,
    start,
    home,
  });
  return verdictOn(denial ? [{ reason: denial.reason, onlyReads: true, guarded: true }, ...needs] : needs, mode);
}

/**
 * Why the deny rules refuse a call by a caller that does its own asking, if they do. For a call that a person may have
 * approved, a mere doubt is no reason.
 */
export function denialOf(
  call: ToolUse,
  policy: Omit<Policy, "mode" | "allow">,
  mayHaveApproved = false,
): string | undefined {
  const verdict = judge(call, { ...policy, mode: mayHaveApproved ? "ask" : "auto", allow: [] });
  return verdict.decision === "deny" ? verdict.reason : undefined;
}
