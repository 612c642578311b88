import type * as z from "zod";
import type { ActorName } from "#src/runtime/protocol/actors.ts";
import type { CallerKind, WorkBinding } from "#src/runtime/protocol/callers.ts";

export type Toolset = "shell" | "session" | "work";

/**
 * Whether the built-in agent has an operation as a tool. Either every session has it, and permission rules judge a call
 * by the `command` that it runs or the `file` that it names, or pass it as `harmless`. Or only a work item's agents in
 * the listed roles have it, and need no approval.
 */
export type AgentAccess = false | "command" | "file" | "harmless" | readonly WorkBinding["role"][];

/**
 * What a crash midway means. `repeat`: the caller sends it again under the same request id, which a receipt, an id
 * derived from the request's or the operation's nature makes safe. `unknown`: the agent is told that nobody knows.
 */
type AfterCrash = "repeat" | "unknown";

/** What a row says that needs no zod, and so is in the catalogue too. */
export type OperationFacts = {
  /** Read by models and people alike. The first sentence stands alone as a summary. */
  description: string;
  handler: ActorName | "daemon";
  /** Who may call it. `actors` closes it to every outside door. */
  callers: readonly CallerKind[] | "anyone" | "actors";
  agent: AgentAccess;
  /** Offers it as an MCP tool. */
  toolset?: Toolset;
  /** Asks MCP hosts not to hide the tool behind a search. */
  alwaysLoad?: true;
  /** Its result can be what tells the caller that a background command has ended. */
  reportsExit?: true;
  /** It can arm a watch, so the built-in agent may add `then_sleep` to end its turn with the call. */
  canSleep?: true;
  /** Unless it answers with a `warning`, the built-in agent's turn ends with it, which saves the request for a last word. */
  endsTurn?: true;
} & ({ effect: "read"; afterCrash?: AfterCrash } | { effect: "write" | "destructive"; afterCrash: AfterCrash });

export type Operation = OperationFacts & { input: z.ZodType; output: Returns<unknown> };

/** Carries a payload's type, and nothing at run time. */
export interface Returns<Payload> {
  payload?: Payload;
}

export function returns<Payload>(): Returns<Payload> {
  return {};
}

export type Operations = Record<string, Operation>;
