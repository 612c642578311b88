import * as z from "zod";
import { type Operations, returns } from "#src/runtime/operations/define.ts";
import type { Activity, DailySpend, Overview, PanePage, StartChoices, Timeline } from "./types.ts";

const look = { handler: "daemon", effect: "read", agent: false } as const;

export const overviewOperations = {
  overview: {
    ...look,
    description: "Show what needs the person, what is running and what has finished, across all projects.",
    callers: ["person", "assistant"],
    input: z.strictObject({
      cursor: z.string().max(200).optional().describe("From the last answer: wait until something has changed"),
    }),
    output: returns<Overview>(),
  },
  control_plane: {
    ...look,
    description: "Read the newest events as lines for people, with bursts folded.",
    callers: ["person", "assistant"],
    input: z.strictObject({
      filter: z
        .string()
        .max(500)
        .default("")
        .describe("Parts of events' or hooks' names, or globs. Blank is the control plane"),
      after: z.int().min(0).optional().describe("Wait for events after this sequence number"),
    }),
    output: returns<PanePage>(),
  },
  session_timeline: {
    ...look,
    description: "Show a session's latest turns, sleeps and commands, and what would wake it.",
    callers: ["person", "assistant"],
    input: z.strictObject({ session: z.string().min(1).describe("The session's name or id") }),
    output: returns<Timeline>(),
  },
  find_activities: {
    ...look,
    description: "List sessions or commands as rows for people, the newest first.",
    callers: ["person"],
    input: z.strictObject({
      of: z.enum(["sessions", "jobs", "commands"]).describe("Jobs leave out the steps of turns and of work items"),
      words: z.string().max(500).default("").describe("Only those that have all of these"),
      group: z.string().optional().describe("Only this queue's, with those that failed first"),
      limit: z.int().min(1).default(100),
    }),
    output: returns<Activity[]>(),
  },
  dismiss_failures: {
    ...look,
    description: "Take a failed job out of the overview, with the earlier ones of its queue or schedule.",
    effect: "write",
    afterCrash: "repeat",
    callers: ["person"],
    input: z.strictObject({ id: z.string().min(1) }),
    output: returns<{ dismissed: number }>(),
  },
  start_choices: {
    ...look,
    description: "List the folders and models that were used lately or are configured.",
    callers: ["person"],
    input: z.strictObject({}),
    output: returns<StartChoices>(),
  },
  daily_spend: {
    ...look,
    description: "Show what sessions have cost on each of the last 30 days.",
    callers: ["person", "assistant"],
    input: z.strictObject({}),
    output: returns<DailySpend[]>(),
  },
  control_link: {
    ...look,
    description: "Make a link that signs one browser in to the page.",
    callers: ["person"],
    input: z.strictObject({}),
    output: returns<{ url: string; public_url?: string }>(),
  },
} satisfies Operations;
