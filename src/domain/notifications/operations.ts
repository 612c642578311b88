import * as z from "zod";
import { type Operations, returns } from "#src/runtime/operations/define.ts";
import { type NtfySettings, serverUrl, variableName } from "./config.ts";

export interface Phone {
  /** What `[notify.ntfy]` should now hold. */
  settings: Omit<NtfySettings, "topic">;
  topic: string;
  /** The topic that buttons post to, and whether the server lets them. */
  reply_topic: string;
  buttons_work: boolean;
}

const change = { handler: "daemon", effect: "write", afterCrash: "repeat", agent: false } as const;

export const notificationOperations = {
  notify_desktop: {
    ...change,
    description: "Tell the desktop of what the phone reads from the store, unless a terminal or page is following.",
    callers: "actors",
    input: z.strictObject({
      title: z.string(),
      body: z.string(),
      session_id: z.string().optional(),
    }),
    output: returns<{ raised: boolean }>(),
  },
  pair_phone: {
    ...change,
    description: "Keep a topic for the phone, and send a test to it.",
    callers: ["person"],
    input: z.strictObject({
      url: serverUrl.optional().describe("The ntfy server (the present one, or else https://ntfy.sh)"),
      token_env: variableName.optional().describe("The variable that holds an access token for that server"),
      allow: z.boolean().optional().describe("Offer Allow. Whoever can read the topic can press it"),
      new_topic: z.boolean().default(false).describe("Replace the topic, which ends all buttons sent so far"),
    }),
    output: returns<Phone>(),
  },
  unpair_phone: {
    ...change,
    description: "Forget the phone's topic.",
    callers: ["person"],
    input: z.strictObject({}),
    output: returns<{ removed: boolean }>(),
  },
} satisfies Operations;
