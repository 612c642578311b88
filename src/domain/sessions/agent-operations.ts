// The built-in agent's own tools.
import * as z from "zod";
import { type Operations, returns } from "#src/runtime/operations/define.ts";

export const agentOperations = {
  subagent: {
    description: "Get a task done by a fresh agent with your tools. It sees only the prompt; its commands end with it.",
    handler: "turn-loop",
    effect: "write",
    callers: "actors",
    afterCrash: "repeat",
    agent: "harmless",
    input: z.strictObject({ prompt: z.string().min(1), name: z.string().max(80).optional() }),
    output: returns<{ output: string }>(),
  },
} satisfies Operations;
