// Holds an ACP agent's tool calls against the task's policy.

import type * as acp from "@agentclientprotocol/sdk/unstable";
import { Client } from "#src/doors/client/client.ts";
import { messageOf } from "#src/lib/errors.ts";
import { isTable } from "#src/lib/objects.ts";
import { log, logCall } from "./agent.ts";
import type { Order } from "./contract.ts";

/** The protocol has kinds where a policy has names, so each kind goes by the name of Claude Code's tool for it. */
const TOOL_OF_KIND: Partial<Record<acp.ToolKind, string>> = {
  execute: "Bash",
  read: "Read",
  edit: "Edit",
  delete: "Edit",
  move: "Edit",
  search: "Grep",
  fetch: "WebFetch",
};

type Call = acp.ToolCallUpdate & { asked?: boolean; logged?: boolean };

export class ToolCalls {
  readonly #order: Order;
  readonly #daemon = new Client({ start: false });
  readonly #open = new Map<string, Call>();

  constructor(order: Order) {
    this.#order = order;
  }

  /** Returns the name of a tool that the policy forbids, if this update shows that the agent used it without asking. */
  update(update: acp.ToolCallUpdate): string | undefined {
    const call = this.#merge(update);
    if (call.status === "pending" || !call.status) return undefined;
    const tool = call.kind ? TOOL_OF_KIND[call.kind] : undefined;
    if (!call.logged)
      logCall(
        tool ?? "",
        call.kind === "execute" ? (call.title ?? "") : (call.locations?.[0]?.path ?? call.title ?? ""),
      );
    call.logged = true;
    if (call.status === "in_progress") return undefined;
    this.#open.delete(call.toolCallId);
    const { allowed_tools, deny_tools } = this.#order;
    const isForbidden = tool && (deny_tools.includes(tool) || allowed_tools?.includes(tool) === false);
    return isForbidden && call.status === "completed" && !call.asked ? tool : undefined;
  }

  /** Never answers "always", which would keep the agent from asking about the next call. */
  async decide({ toolCall, options }: acp.RequestPermissionRequest): Promise<acp.RequestPermissionResponse> {
    const call = this.#merge(toolCall);
    call.asked = true;
    const tool_name = (call.kind && TOOL_OF_KIND[call.kind]) || call.name || call.title || "unknown";
    const { rawInput } = call;
    const input = isTable(rawInput) ? { ...rawInput } : {};
    const answer = await this.#daemon
      .call("permission_request", { tool_name, input, tool_use_id: call.toolCallId })
      .catch((error) => ({ behavior: "deny" as const, message: messageOf(error) }));
    if (answer.behavior === "deny") log(`Denied: ${answer.message}\n`);
    const option = options.find(({ kind }) => kind === (answer.behavior === "allow" ? "allow_once" : "reject_once"));
    return { outcome: option ? { outcome: "selected", optionId: option.optionId } : { outcome: "cancelled" } };
  }

  #merge(update: acp.ToolCallUpdate): Call {
    // An ask about a folder may come as `other`, for a call whose kind is known.
    const given = Object.entries({ ...update, kind: update.kind === "other" ? undefined : update.kind }).filter(
      ([, value]) => value !== null && value !== undefined,
    );
    const call = Object.assign(
      this.#open.get(update.toolCallId) ?? { toolCallId: update.toolCallId },
      Object.fromEntries(given),
    );
    this.#open.set(update.toolCallId, call);
    return call;
  }
}
