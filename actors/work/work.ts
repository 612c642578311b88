import type { WorkItem } from "#src/domain/work/item.ts";
import type { Item } from "#src/domain/work/views.ts";
import { Refusal } from "#src/lib/errors.ts";
import type { Call } from "#src/runtime/actor/handlers.ts";
import type { Runtime } from "#src/runtime/actor/runtime.ts";
import type { Caller } from "#src/runtime/protocol/callers.ts";
import { requireStatus } from "./engine/statuses.ts";
import type { Checkout } from "./git/index.ts";
import { Environments } from "./items/environments.ts";
import { itemAround, worktreeOf } from "./items/folders.ts";
import { Items } from "./items/items.ts";
import { type ItemOperation, requireRight } from "./items/rights.ts";
import { fullView, itemView, type WaitReason } from "./items/views.ts";

/** What the actor's handlers and its runner share. */
export class Work {
  readonly runtime: Runtime;
  readonly items: Items;
  readonly environments: Environments;

  constructor(runtime: Runtime) {
    this.runtime = runtime;
    this.items = new Items(runtime, (item, call) => this.environments.hold(item.id, call?.caller));
    this.environments = new Environments(runtime.home);
  }

  /** The item that a caller works in, if any. */
  currentId({ work, env, cwd }: Caller): string | undefined {
    return work?.work_item_id ?? (env.WAKEFUL_WORK_ITEM_ID || itemAround(this.runtime.home, cwd));
  }

  /** The item that a call means, once the caller's right to use the tool on it, and its status, are checked. */
  async open(tool: ItemOperation, id: string | undefined, { caller }: Pick<Call, "caller">): Promise<WorkItem> {
    const meant = id ?? this.currentId(caller);
    if (meant === undefined) {
      throw new Refusal(422, "work_item_id: required outside an item's worktree; wakeful view list shows the ids");
    }
    const item = await this.items.get(meant);
    requireRight(tool, caller, item.id);
    requireStatus(item, tool);
    return item;
  }

  checkoutOf({ id, repo, branch, base_sha: base, head_sha: head, by_products: byProducts }: WorkItem): Checkout {
    const recorded = base && head ? { base, head } : undefined;
    return {
      repo,
      branch,
      recorded,
      byProducts,
      path: worktreeOf(this.runtime.home, id),
      env: this.environments.read(id),
    };
  }

  async waitReasonOf({ status, depends_on, current_node_id, ended_at }: WorkItem): Promise<WaitReason> {
    if (status === "queued") return { slots: this.items.slots };
    if (depends_on.length === 0 || current_node_id !== null || ended_at) return {};
    const dependencies = await this.runtime.query("work.dependencies", depends_on);
    return { waiting_on: dependencies.filter((dependency) => dependency.status !== "completed") };
  }

  /** Tools return an item trimmed, and their command-line twins print all of it. */
  async view(item: WorkItem, { door }: Caller): Promise<Item> {
    return (door === "cli" ? fullView : itemView)(item, await this.waitReasonOf(item));
  }
}
