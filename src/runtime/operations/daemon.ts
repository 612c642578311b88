import * as z from "zod";
import { ACTOR_NAMES, type ActorStatus } from "#src/runtime/protocol/actors.ts";
import { type Operations, returns } from "./define.ts";

export interface DaemonStatus {
  running: true;
  pid: number;
  keeper_pid: number | null;
  url: string;
  version: string;
  home: string;
  started_at: string;
  actors: ActorStatus[];
  keep_awake: { held: boolean; watches: number; turns: number };
}

export const daemonOperations = {
  daemon_status: {
    description: "Show the daemon, its actors and what keeps the machine awake.",
    handler: "daemon",
    effect: "read",
    callers: "anyone",
    agent: false,
    input: z.strictObject({}),
    output: returns<DaemonStatus>(),
  },
  daemon_stop: {
    description: "Stop the daemon. Commands keep running, and are reported when it is back.",
    handler: "daemon",
    effect: "destructive",
    callers: ["person", "assistant"],
    afterCrash: "repeat",
    agent: false,
    input: z.strictObject({
      kill_commands: z.boolean().default(false).describe("Also end every command, and the keeper"),
      restart: z.boolean().default(false).describe("Let connected clients start it again"),
    }),
    output: returns<{ running: false; pid: number; commands_running: number }>(),
  },
  restart_actor: {
    description: "Terminate an actor, so that the supervisor restarts it.",
    handler: "daemon",
    effect: "destructive",
    callers: ["person", "assistant"],
    afterCrash: "repeat",
    agent: false,
    input: z.strictObject({
      name: z.enum(ACTOR_NAMES).describe("The actor"),
      hang: z.boolean().default(false).describe("Block its thread instead, and leave it to the heartbeat"),
    }),
    output: returns<ActorStatus>(),
  },
} satisfies Operations;
