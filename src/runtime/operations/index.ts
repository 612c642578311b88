import type * as z from "zod";
import { scheduleOperations } from "#src/domain/automation/operations.ts";
import { shellOperations } from "#src/domain/commands/operations.ts";
import { eventOperations } from "#src/domain/events/operations.ts";
import { toolOperations } from "#src/domain/files/operations.ts";
import { hostOperations } from "#src/domain/inbox/operations.ts";
import { machineOperations } from "#src/domain/machines/operations.ts";
import { modelOperations } from "#src/domain/models/operations.ts";
import { notificationOperations } from "#src/domain/notifications/operations.ts";
import { overviewOperations } from "#src/domain/overview/operations.ts";
import { queueOperations } from "#src/domain/queues/operations.ts";
import { repoOperations } from "#src/domain/repos/operations.ts";
import { reviewOperations } from "#src/domain/review/operations.ts";
import { agentOperations } from "#src/domain/sessions/agent-operations.ts";
import { sessionOperations } from "#src/domain/sessions/operations.ts";
import { watchOperations } from "#src/domain/watches/operations.ts";
import { harnessOperations } from "#src/domain/work/harness-operations.ts";
import { workOperations } from "#src/domain/work/operations.ts";
import { daemonOperations } from "./daemon.ts";
import type { Operation, Returns } from "./define.ts";

/** Everything that can be asked of the daemon, through any door. Tools are listed in this order. */
export const operations = {
  ...shellOperations,
  ...watchOperations,
  ...queueOperations,
  ...machineOperations,
  ...hostOperations,
  ...sessionOperations,
  ...toolOperations,
  ...agentOperations,
  ...eventOperations,
  ...scheduleOperations,
  ...workOperations,
  ...repoOperations,
  ...reviewOperations,
  ...harnessOperations,
  ...modelOperations,
  ...overviewOperations,
  ...notificationOperations,
  ...daemonOperations,
};

type Table = typeof operations;

export type OperationName = keyof Table;
/** What a caller sends. */
export type Input<Name extends OperationName> = z.input<Table[Name]["input"]>;
/** What a handler gets: checked, with defaults filled in. */
export type Parsed<Name extends OperationName> = z.output<Table[Name]["input"]>;
export type Output<Name extends OperationName> = Table[Name]["output"] extends Returns<infer Payload> ? Payload : never;

export type HandledBy<Handler extends Operation["handler"]> = {
  [Name in OperationName]: Table[Name]["handler"] extends Handler ? Name : never;
}[OperationName];
