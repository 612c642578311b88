import * as z from "zod";
import { WATCH_KINDS, WATCH_STATUSES } from "./types.ts";

export const watchEvents = {
  "watch.fired": z
    .object({ watch_id: z.string(), kind: z.enum(WATCH_KINDS), status: z.enum(WATCH_STATUSES), owner: z.string() })
    .describe("A watch raised a notice. A command's exit has `shell.watch_exit` instead."),
};
