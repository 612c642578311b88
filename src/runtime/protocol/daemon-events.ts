import * as z from "zod";

export const daemonEvents = {
  "daemon.started": z.object({ pid: z.number(), version: z.string() }).describe("The daemon took over its home."),
  "daemon.stopping": z.object({ restart: z.boolean() }).describe("The daemon was asked to stop or restart."),
  "actor.crashed": z
    .object({ actor: z.string(), reason: z.string(), failed: z.boolean() })
    .describe("An actor threw, hung or was terminated. `failed` means that it did so too often."),
};
