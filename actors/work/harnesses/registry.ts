// The harnesses that can run an agent task: those built in, and those that harnesses.yaml adds.

import { join } from "node:path";
import * as z from "zod";
import { Refusal } from "#src/lib/errors.ts";
import { expandTilde } from "#src/lib/paths.ts";
import { readYaml } from "../yaml-file.ts";
import type { Harness } from "./harness.ts";
import { type OutsideAgent, outsideHarness } from "./outside/harness.ts";
import { wakefulHarness } from "./wakeful/harness.ts";

const BUILT_IN = ["wakeful", "claude"];
/** `item` is how a policy says "the item's own harness". */
const RESERVED = ["wakeful", "item"];

const entry = z.strictObject({
  command: z.array(z.string()).min(1).optional(),
  keys: z.array(z.string()).default([]),
});

const fileSchema = z
  .strictObject({ default: z.string().default("wakeful"), harnesses: z.record(z.string(), entry).default({}) })
  .superRefine((file, context) => {
    const fault = (path: string[], message: string): void => context.addIssue({ code: "custom", path, message });
    for (const [name, { command }] of Object.entries(file.harnesses)) {
      if (RESERVED.includes(name)) fault(["harnesses", name], "that name is taken");
      else if (!command && name !== "claude") fault(["harnesses", name], "needs a command that starts an ACP agent");
    }
    if (!namesIn(file).includes(file.default)) fault(["default"], `must be one of ${namesIn(file).join(", ")}`);
  });

function namesIn({ harnesses }: { harnesses: object }): string[] {
  return [...new Set([...BUILT_IN, ...Object.keys(harnesses)])];
}

/** Refuses with 503 when harnesses.yaml does not load. */
export function loadHarnesses(home: string): z.output<typeof fileSchema> {
  return readYaml(join(home, "harnesses.yaml"))?.parse(fileSchema) ?? fileSchema.parse({});
}

export function harnessNames(home: string): string[] {
  return namesIn(loadHarnesses(home));
}

function agentIn(file: z.output<typeof fileSchema>, name: string): OutsideAgent {
  const { command = ["claude"], keys = [] } = file.harnesses[name] ?? {};
  return { name, protocol: name === "claude" ? "claude" : "acp", command: command.map(expandTilde), keys };
}

/** The outside agents that harnesses.yaml names. */
export function configuredAgents(home: string): OutsideAgent[] {
  const file = loadHarnesses(home);
  const names = new Set([file.default, ...Object.keys(file.harnesses)]);
  return [...names].filter((name) => name !== "wakeful").map((name) => agentIn(file, name));
}

export async function harnessNamed(home: string, name: string): Promise<Harness> {
  if (name === "wakeful") return wakefulHarness;
  const file = loadHarnesses(home);
  if (!namesIn(file).includes(name))
    throw new Refusal(422, `harness: ${name} is not one of ${namesIn(file).join(", ")}`);
  return outsideHarness(agentIn(file, name));
}
